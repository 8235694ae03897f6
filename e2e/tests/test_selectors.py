"""Label selectors, fallbacks, bundles and placement strategies."""

from collections import Counter

import pytest

from harness import fleet
from harness import workloads as w

RACK = "example.com/rack"
DISK = "example.com/disk"


def racks(*sizes, cpu=8):
    """Racks a, b, ... with this many nodes each."""
    return [
        node
        for name, size in zip("abcdef", sizes, strict=False)
        for node in fleet.cpu_pool(name, size, cpu=cpu, labels={RACK: name})
    ]


def nodes_of(pods):
    return [pod.node for pod in pods]


def racks_of(pods):
    return Counter(pod.node.partition("-")[0] for pod in pods)


def pinned(name, count):
    """As Ray does it: the pods name no topology, and each bundle names the slice."""
    bundles = [{"ray.io/tpu-slice-name": "slice-b"}] * count
    return w.gang(name, w.asking(w.tpu(None), bundle_label_selectors=bundles), size=count)


def test_bundles_pinned_by_slice_name_land_on_that_slice_or_nowhere(cluster):
    singles = fleet.tpu_pool("single", "2x2", hosts=6)
    cluster.add(singles, fleet.tpu_pool("slice-a"), fleet.tpu_pool("slice-b"))
    cluster.start()
    cluster.add(pinned("five", 5))
    cluster.wait_gang("five", "infeasible")
    cluster.wait_pending("five", 5, "infeasible")

    cluster.add(pinned("four", 4))
    assert cluster.wait_whole("four") == "slice-b"
    assert not any(pod.node or pod.nominated for pod in cluster.history("five"))


def test_rays_names_for_hardware_select_nodes_that_have_only_gkes_labels(cluster):
    spot = {fleet.GKE + "gke-spot": "true"}
    cluster.add(
        fleet.tpu_pool("a-on-demand"),
        fleet.tpu_pool("b-smaller", "2x4", labels=spot),
        fleet.tpu_pool("c-older", accelerator="tpu-v5-lite-podslice", labels=spot),
        fleet.tpu_pool("d-wanted", labels=spot),
    )
    cluster.start()
    anywhere = w.tpu(None)
    del anywhere["spec"]["nodeSelector"]

    def submit(name, market):
        selector = {
            "ray.io/accelerator-type": "TPU-V6E",
            "ray.io/market-type": market,
            "ray.io/tpu-pod-type": "v6e-16",
        }
        cluster.add(w.gang(name, w.asking(anywhere, label_selector=selector), size=4))

    submit("first", "spot")
    assert cluster.wait_whole("first") == "d-wanted"
    submit("second", "spot")
    cluster.wait_gang("second", "waiting", "1 is in use")
    submit("steady", "on-demand")
    assert cluster.wait_whole("steady") == "a-on-demand"


def test_each_expression_selects_the_nodes_that_it_should(cluster):
    disks = {"ssd": {DISK: "ssd"}, "hdd": {DISK: "hdd"}, "empty": {DISK: ""}, "none": {}}
    cluster.add([fleet.node(name, labels=labels) for name, labels in disks.items()])
    cluster.start()
    cases = {
        "ssd": {"ssd"},
        "!ssd": {"hdd", "empty", "none"},
        "In( ssd , hdd )": {"ssd", "hdd"},
        "!in(ssd,hdd)": {"empty", "none"},
        "exists()": {"ssd", "hdd", "empty"},
        "!exists()": {"none"},
        "": {"empty"},
    }
    for number, (expression, nodes) in enumerate(cases.items()):
        # A node each, so that a gang of one more has nowhere to go if only these nodes match.
        spread = {fleet.HOSTNAME: "STRICT_SPREAD"}
        template = w.asking(w.cpu(0.1), label_selector={DISK: expression}, topology_strategy=spread)
        cluster.add(w.gang(f"all-{number}", template, len(nodes)))
        cluster.add(w.gang(f"more-{number}", template, len(nodes) + 1))
    for number, nodes in enumerate(cases.values()):
        assert set(nodes_of(cluster.wait_bound(f"all-{number}", len(nodes)))) == nodes
        cluster.wait_gang(f"more-{number}", "infeasible")


def test_node_selector_affinity_and_label_selector_are_all_required(cluster):
    cluster.add(racks(3, 3))
    cluster.start()
    not_first = {"key": fleet.HOSTNAME, "operator": "NotIn", "values": ["b-0"]}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [not_first]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    template = w.cpu(1, nodeSelector={RACK: "b"}, affinity=affinity)
    template = w.asking(template, label_selector={"ray.io/node-id": "!b-2"})
    cluster.add(w.pods("single", 3, template), w.gang("gang", template, 3))
    assert set(nodes_of(cluster.wait_bound("single", 3) + cluster.wait_bound("gang", 3))) == {"b-1"}


def test_a_single_pod_takes_the_first_fallback_that_has_room(cluster):
    cluster.add(racks(1, 1, 1, 1))
    cluster.start()
    fallbacks = [{RACK: "nowhere"}, {RACK: "a"}, {RACK: "b"}]
    template = w.asking(w.cpu(8), label_selector={RACK: "c"}, fallback_selectors=fallbacks)
    for node in ("c-0", "a-0", "b-0"):
        cluster.add(w.pod(f"to-{node}", template))
        assert nodes_of(cluster.wait_bound(f"to-{node}", 1)) == [node]

    cluster.add(w.pod("last", template))
    cluster.wait_pending("last", 1, "slicepack: ")
    cluster.finish("to-a-0")
    assert nodes_of(cluster.wait_bound("last", 1)) == ["a-0"]


def test_a_gang_falls_back_as_a_whole(cluster):
    cluster.add(racks(4, 4))
    cluster.start()
    template = w.asking(w.cpu(8), label_selector={RACK: "b"}, fallback_selectors=[{RACK: "a"}])
    cluster.add(w.gang("first", template, 3))
    assert racks_of(cluster.wait_bound("first", 3)) == {"b": 3}
    cluster.add(w.gang("second", template, 3))
    assert racks_of(cluster.wait_bound("second", 3)) == {"a": 3}


@pytest.mark.parametrize(
    ("strategy", "size", "counts"),
    [
        ("STRICT_PACK", 3, [3]),
        ("STRICT_PACK", 5, None),
        ("PACK", 5, [1, 4]),
        ("STRICT_SPREAD", 3, [1, 1, 1]),
        ("STRICT_SPREAD", 4, None),
        ("SPREAD", 6, [2, 2, 2]),
    ],
)
def test_strategies_on_racks(cluster, strategy, size, counts):
    cluster.add(racks(4, 3, 2), fleet.cpu_pool("unracked", 6))
    cluster.start()
    cluster.add(w.gang("gang", w.asking(w.cpu(8), topology_strategy={RACK: strategy}), size))
    if counts is None:
        cluster.wait_gang("gang", "infeasible", strategy)
        cluster.wait_pending("gang", size)
        return
    used = racks_of(cluster.wait_bound("gang", size))
    assert "unracked" not in used
    assert len(used) == len(counts)
    if strategy == "STRICT_PACK":
        assert used == {"b": 3}, "the tightest rack that fits"
    elif strategy != "PACK":
        assert sorted(used.values()) == counts


def test_strategies_at_three_levels_at_once(cluster):
    for rack, blocks in {"a": [2, 1], "b": [1, 3, 2, 1]}.items():
        for block, size in enumerate(blocks):
            labels = {RACK: rack, fleet.SUB_BLOCK: f"{rack}{block}"}
            cluster.add(fleet.gpu_pool(f"{rack}{block}", size, labels=labels))
    cluster.start()
    levels = {RACK: "STRICT_PACK", fleet.SUB_BLOCK: "PACK", fleet.HOSTNAME: "STRICT_SPREAD"}
    cluster.add(w.gang("gang", w.asking(w.cpu(1, gpus=1), topology_strategy=levels), 5))
    pods = cluster.wait_bound("gang", 5)
    assert len(set(nodes_of(pods))) == 5
    assert racks_of(pods) == {"b1": 3, "b2": 2}


def test_members_of_4_3_and_3_cores_fit_nodes_of_6_and_4(cluster):
    cluster.add(fleet.node("six", cpu=6), fleet.node("four", cpu=4))
    cluster.start()
    cluster.add([w.gang("gang", w.cpu(cores), 3)[rank] for rank, cores in enumerate([4, 3, 3])])
    assert nodes_of(cluster.wait_bound("gang", 3)) == ["four", "six", "six"]


def test_a_bundle_that_fits_anywhere_leaves_the_ssd_node_to_the_one_that_needs_it(cluster):
    cluster.add(fleet.node("fast", cpu=8, labels={DISK: "ssd"}), fleet.node("plain", cpu=4))
    cluster.start()
    asks = {
        "bundle_label_selectors": [{}, {DISK: "ssd"}],
        "topology_strategy": {fleet.HOSTNAME: "STRICT_SPREAD"},
    }
    for rank, cores in enumerate([2, 1]):
        cluster.add(w.gang("gang", w.asking(w.cpu(cores), **asks), 2)[rank])
    assert nodes_of(cluster.wait_bound("gang", 2)) == ["plain", "fast"]


def test_a_jobs_bundles_follow_its_completion_indexes(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    hosts = ["pool-0-2", "pool-0-0", "pool-0-3", "pool-0-1"]
    bundles = [{"ray.io/node-id": host} for host in hosts]
    cluster.add(w.job("train", w.asking(w.tpu(), bundle_label_selectors=bundles)))
    assert nodes_of(cluster.wait_bound("train")) == hosts
