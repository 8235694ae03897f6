"""Pods that are within the documented limits, and as dear to schedule as can be."""

import json
import random

from harness import fleet, workloads
from harness.api import Object

BINS = "bins"


def bins() -> list[Object]:
    return fleet.cpu_pool(BINS, 12, cpu=100)


def lone_member(name: str, template: Object, gangs: int, size: int | None = None) -> Object:
    """The only pod of a set that starts as its pods are created."""
    asks = workloads.asking(
        template, gang=name, gang_set=name, gang_set_size=gangs, start="as-created"
    )
    return workloads.pod(name, workloads.asking(asks, gang_size=size) if size else asks)


def absurd_sets(count: int) -> list[Object]:
    """Each asks for 65,536 pods, unlike any other's."""
    return [
        lone_member(f"absurd-{i}", workloads.cpu((100 + i) / 1000), 1024, 64) for i in range(count)
    ]


def puzzles(count: int) -> list[Object]:
    """Gangs of 36 unlike pods, which add up to just under what the bins have."""
    pods = []
    for number in range(count):
        dice = random.Random(number)
        cores: list[int] = []
        while not 1195 <= sum(cores) < 1200:
            cores = [dice.randint(26, 45) for _ in range(36)]
        name = f"puzzle-{number}"
        for rank, amount in enumerate(cores):
            template = workloads.cpu(amount, nodeSelector={fleet.POOL: BINS})
            member = workloads.asking(template, gang=name, gang_size=36)
            pods.append(workloads.pod(f"{name}-{rank}", member, name))
    return pods


def long_selectors(count: int) -> list[Object]:
    """Each has about 220 KiB of fallback selectors, which no node matches."""

    def pod(number: int) -> Object:
        lists = [",".join(f"{number:x}{rank:x}{i:03x}" for i in range(2000)) for rank in range(16)]
        fallbacks = json.dumps([{"zone": f"in({values})"} for values in lists])
        template = workloads.asking(
            workloads.cpu(), label_selector="{zone: none}", fallback_selectors=fallbacks
        )
        return workloads.pod(f"long-{number}", template)

    return [pod(256 + number) for number in range(count)]


def misfits(count: int) -> list[Object]:
    """Pods that no node has room for, each with 300 anti-affinity terms."""

    def pod(number: int) -> Object:
        terms = [
            {"topologyKey": f"key-{term}", "labelSelector": {"matchLabels": {"n": str(number)}}}
            for term in range(300)
        ]
        rule = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
        return workloads.pod(f"misfit-{number}", workloads.cpu(1000, affinity=rule))

    return [pod(number) for number in range(count)]
