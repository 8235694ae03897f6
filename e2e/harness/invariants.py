"""What must hold in any settled cluster, judged from pods and node labels alone."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from harness import fleet
from harness.api import Object
from harness.pods import GANG, SET, Pod


def slice_of(pod: Pod, nodes: Mapping[str, Object]) -> str | None:
    """The slice, or the sub-slice if it asks for one, that a bound pod is in."""
    host = nodes.get(pod.node)
    return fleet.slice_of(host, pod.annotations.get(fleet.SLICE_TOPOLOGY)) if host else None


def _grouped(pods: Iterable[Pod], key: Callable[[Pod], str | None]) -> dict[str, list[Pod]]:
    groups = defaultdict(list)
    for pod in pods:
        if name := key(pod):
            groups[f"{pod.namespace}/{name}"].append(pod)
    return groups


def _assigned(pod: Pod) -> str | None:
    return pod.annotations.get("slicepack.io/assigned-gang")


def _split(pods: list[Pod], nodes: Mapping[str, Object]) -> Iterator[str]:
    # A single-host slice is its node, and a gang of those spans many by design.
    placed = [pod for pod in pods if slice_of(pod, nodes) not in (None, pod.node)]
    by_mark = _grouped(placed, lambda pod: pod.labels.get(GANG))
    owners = defaultdict(set)
    for name, members in [*by_mark.items(), *_grouped(placed, _assigned).items()]:
        if len({slice_of(pod, nodes) for pod in members}) > 1:
            yield f"gang {name} is split: {members}"
    for name, members in by_mark.items():
        for pod in members:
            owners[slice_of(pod, nodes)].add(name)
    for slice_name, gangs in owners.items():
        if len(gangs) > 1:
            yield f"slice {slice_name} holds several gangs: {sorted(gangs)}"


def _partial(pods: list[Pod]) -> Iterator[str]:
    gangs = _grouped(pods, lambda pod: pod.labels.get(GANG))
    sets = _grouped(pods, lambda pod: pod.labels.get(SET))
    for name, members in [*gangs.items(), *sets.items()]:
        if len({bool(pod.node) for pod in members}) > 1:
            yield f"{name} is partly bound: {members}"


def violations(
    pods: Iterable[Pod], nodes: Mapping[str, Object], may_be_partial: Collection[str] = ()
) -> list[str]:
    """Split gangs, shared slices, partly bound gangs and sets, and nominations left behind."""
    live = [pod for pod in pods if pod.live and not pod.raw["spec"].get("schedulingGates")]
    return [
        *_split(live, nodes),
        *_partial([pod for pod in live if pod.app not in may_be_partial]),
        *(f"a nomination has leaked: {pod}" for pod in live if pod.nominated),
    ]
