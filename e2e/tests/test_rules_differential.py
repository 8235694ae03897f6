"""slicepack's model of kube-scheduler's rules, against kube-scheduler.

SLICEPACK_RULE_SEEDS=1000:1400 draws other clusters.
"""

import collections
import json
import os

import pytest

from harness import operators, random_rules
from harness.api import Object, in_parallel
from harness.cluster import Cluster
from harness.offers import Offers
from harness.random_rules import Case
from harness.wait import TIMEOUT, until

SEEDS = range(*map(int, os.environ.get("SLICEPACK_RULE_SEEDS", "0:200").split(":")))

# kube-scheduler's words for each rule. The draw must make it use them all.
REFUSALS = [
    "didn't have free ports",
    "didn't match pod affinity rules",
    "didn't match pod anti-affinity rules",
    "didn't satisfy existing pods anti-affinity rules",
    "didn't match pod topology spread constraints",
    "missing required label",
    "node affinity",
    "no available volume zone",
    "exceed max volume count",
    "ReadWriteOncePod",
    "not found",
    "unbound immediate",
    "is being deleted",
    "was not created for pod",
    "Insufficient cpu",
]


def create(cluster: Cluster, cases: list[Case]) -> dict[str, Object]:
    """Returns the probes as the API server has admitted them, by name."""
    cluster.kubelet.starts_pods = False
    cluster.kubelet.hold(random_rules.TERMINATING)
    cluster.add(random_rules.shared_objects())
    objects = [item for case in cases for item in case.objects]
    cluster.add_large_fleet([item for item in objects if item["kind"] == "Node"])
    cluster.add([item for item in objects if item["kind"] != "Node"])
    in_parallel(
        lambda change: cluster.api.patch(change[0], {"status": change[1]}, "status"),
        [change for case in cases for change in case.statuses],
    )
    in_parallel(cluster.api.delete, [item for case in cases for item in case.deletions])
    admitted = cluster.add([probe for case in cases for probe in case.probes])
    probes = {probe["metadata"]["name"]: probe for probe in admitted}
    cluster.add(
        operators.owned(claim, "v1", "Pod", name, probes[name]["metadata"]["uid"])
        for case in cases
        for name, claim in case.owned_claims.items()
    )
    return probes


def ask_kube_scheduler(
    cluster: Cluster, names: set[str]
) -> tuple[dict[str, set[str]], dict[str, str]]:
    """The nodes that it offers for each pod, and what it says of the others."""

    def verdicts() -> dict[str, str]:
        said = {p.name: p.message for p in cluster.pods() if p.name in names and p.unschedulable}
        assert len(said) == len(names), f"it has tried {len(said)} of {len(names)}"
        return said

    with Offers() as offers:
        cluster.run_scheduler(offers.profile())
        messages = until(verdicts, "kube-scheduler to try every pod", 3 * TIMEOUT)
        cluster.scheduler.kill()
        return {name: offers.by_pod.get(name, set()) for name in names}, messages


@pytest.mark.large
def test_slicepack_allows_exactly_the_nodes_that_kube_scheduler_offers(cluster: Cluster) -> None:
    # Each scheduler starts on the finished cluster, so that no cache can be behind.
    cluster.scheduler.kill()
    cluster.plane.controllers.kill()
    cases = [random_rules.draw_case(seed, cluster.plane.minor_version) for seed in SEEDS]
    probes = create(cluster, cases)
    offered, messages = ask_kube_scheduler(cluster, set(probes))
    cluster.slicepack.configure({"nominate": False})
    cluster.slicepack.restart()

    differences = []
    outcomes = collections.Counter[str]()
    for case in cases:
        for name in (probe["metadata"]["name"] for probe in case.probes):
            call = {"Pod": probes[name], "NodeNames": case.nodes}
            reply = cluster.slicepack.call("/filter", call).json()
            ours, theirs = set(reply["NodeNames"] or []), offered[name]
            # Where it cannot tell, it must leave the choice to kube-scheduler.
            agree = ours >= theirs if name in case.unmodelled else ours == theirs
            if not agree:
                differences.append(
                    f"{name}: kube-scheduler offers {sorted(theirs)} ({messages[name]}), slicepack "
                    f"answers {reply}, for {json.dumps(probes[name]['spec'])}"
                )
            share = "none" if not theirs else "all" if len(theirs) == len(case.nodes) else "some"
            outcomes["unmodelled" if name in case.unmodelled else share] += 1
    print(dict(outcomes))
    assert not differences, f"{len(differences)} differ:\n" + "\n".join(differences[:5])

    assert outcomes["some"] > len(probes) / 3, outcomes
    unused = [text for text in REFUSALS if not any(text in each for each in messages.values())]
    assert not unused
    cluster.plane.wipe_workloads()
