"""Gangs and single pods under kube-scheduler's rules: volumes, ports, affinity and spread."""

import collections

import pytest

from harness import fleet, operators, rules
from harness import workloads as w
from harness.api import Object
from harness.cluster import Cluster
from harness.fault_proxy import FaultProxy, Refuse
from harness.pods import APP
from harness.rules import ZONE
from harness.wait import next_second, until

HIGH = w.priority_class("high", 100)


def zonal_slices(*zones: str) -> list[Object]:
    return [host for zone in zones for host in fleet.tpu_pool(zone, labels={ZONE: zone[0]})]


def foreign(name: str, node: str, template: Object | None = None) -> Object:
    """A running pod of another scheduler."""
    placed = {"spec": {"nodeName": node, "schedulerName": "default-scheduler"}}
    return w.merged(w.pod(name, template), placed)


def never_refused(cluster: Cluster, app: str) -> bool:
    """Whether each pod was only ever nominated to the node that it got."""
    nodes = {pod.uid: pod.node for pod in cluster.bound(app)}
    return all(pod.nominated == nodes[pod.uid] for pod in cluster.history(app) if pod.nominated)


def test_an_urgent_gang_evicts_only_in_its_volumes_zone(cluster: Cluster) -> None:
    cluster.add(zonal_slices("a", "b"), HIGH, rules.bound_claim("data", "b"))
    cluster.start()
    cluster.add(w.gang("in-b", w.tpu(nodeSelector={ZONE: "b"})))
    cluster.wait_whole("in-b")
    next_second()
    cluster.add(w.gang("in-a"))
    cluster.wait_whole("in-a")
    cluster.add(w.gang("urgent", w.tpu(priorityClassName="high", **rules.mounting("data"))))
    assert cluster.wait_whole("urgent") == "b"
    assert cluster.evicted() == {"in-b": 4}


def test_a_gang_passes_over_slices_where_its_host_port_is_taken(cluster: Cluster) -> None:
    agent = rules.with_host_port(w.cpu(), 8471)
    cluster.add(fleet.slices(8), [foreign(f"agent-{i}", f"pool-{i}-2", agent) for i in range(7)])
    cluster.start()
    template = rules.with_host_port(w.tpu(), 8471)
    cluster.add(w.gang("first", template))
    assert cluster.wait_whole("first") == "pool-7"
    assert never_refused(cluster, "first")

    cluster.add(w.gang("second", template))
    cluster.wait_gang("second", "waiting", "host port 8471/TCP is taken by pod .*/agent-0")
    cluster.delete(cluster.pods("agent-3"))
    assert cluster.wait_whole("second") == "pool-3"


def test_workers_start_with_a_leader_that_is_created_after_them(cluster: Cluster) -> None:
    cluster.add(fleet.slices(2))
    cluster.start()
    by_role = {"labelSelector": {"matchLabels": {"role": "leader"}}}
    leader = w.labelled(w.gang("train")[0], {"role": "leader"})
    cluster.add(w.gang("train", w.tpu(**rules.near("", fleet.POOL, **by_role)))[1:])
    cluster.wait_pending("train", 3)
    cluster.add(leader)
    cluster.wait_whole("train")
    assert never_refused(cluster, "train")


def test_a_gang_is_spread_as_its_constraints_demand(cluster: Cluster) -> None:
    cluster.add(*(fleet.cpu_pool(zone, 2, labels={ZONE: zone}) for zone in "abc"))
    cluster.start()
    cluster.add(w.gang("gang", w.cpu(1, **rules.spread("gang", ZONE, fleet.HOSTNAME)), 12))
    nodes = collections.Counter(pod.node for pod in cluster.wait_bound("gang", 12))
    assert list(nodes.values()) == [2] * 6
    assert never_refused(cluster, "gang")


def test_a_waiter_wakes_when_a_namespace_or_a_pod_elsewhere_changes(cluster: Cluster) -> None:
    cluster.add(zonal_slices("a"), fleet.cpu_pool("cpu", 1, labels={ZONE: "a"}))
    namespace = {"kind": "Namespace", "metadata": {"name": cluster.namespace}}
    cluster.api.patch(namespace, {"metadata": {"labels": {"noisy": "yes"}}})
    noisy = {"namespaceSelector": {"matchLabels": {"noisy": "yes"}}}
    cluster.add(foreign("hermit", "cpu-0", w.cpu(**rules.away_from("train", ZONE, **noisy))))
    cluster.start()
    cluster.add(w.gang("train", w.tpu(**rules.near("cache", ZONE))))
    cluster.wait_gang("train", "waiting", "anti-affinity of pod .*/hermit")
    cluster.api.patch(namespace, {"metadata": {"labels": {"noisy": None}}})
    cluster.wait_gang("train", "waiting", "meets the pod's affinity")
    cluster.add(foreign("cache", "cpu-0"))
    cluster.wait_whole("train")


def test_pods_that_block_only_by_a_rule_are_evicted_and_no_others(cluster: Cluster) -> None:
    once = rules.bound_claim("once", modes=["ReadWriteOncePod"])
    cluster.add(zonal_slices("a"), fleet.cpu_pool("cpu", 1, labels={ZONE: "a"}), HIGH, once)
    cluster.start()
    on_host = w.cpu(nodeSelector={fleet.HOSTNAME: "a-1"}, tolerations=w.TOLERATE_ALL)
    cluster.add(
        w.pod("port", rules.with_host_port(on_host, 8471)),
        w.pod("bystander", on_host),
        w.pod("hermit", w.cpu(**rules.away_from("urgent", ZONE))),
        w.pod("user", w.cpu(**rules.mounting("once"))),
    )
    until(lambda: len(cluster.bound()) == 4, "the pods to be bound")
    members = w.gang("urgent", rules.with_host_port(w.tpu(priorityClassName="high"), 8471))
    # kube-scheduler 1.34 does not wake a pod when one that repelled it goes, so another goes last.
    cluster.kubelet.hold("port")
    cluster.add(w.merged(members[0], {"spec": rules.mounting("once")}), members[1:])
    cluster.wait_gone("hermit", "user")
    cluster.kubelet.release()
    cluster.wait_whole("urgent")
    assert cluster.evicted() == {"port": 1, "hermit": 1, "user": 1}


def test_an_exclusive_job_avoids_a_pool_where_another_has_a_pod(cluster: Cluster) -> None:
    other = {"jobset.sigs.k8s.io/job-key": "other", "jobset.sigs.k8s.io/priority": 0}
    cluster.add(fleet.slices(2), foreign("stray", "pool-0-0", w.labelled(w.cpu(), other)))
    cluster.start()
    cluster.add(operators.exclusive_job("train"))
    assert cluster.wait_whole("train-0") == "pool-1"
    assert never_refused(cluster, "train-0")


def test_a_gang_waits_for_room_under_an_attach_limit(cluster: Cluster) -> None:
    cluster.add(fleet.slices(1), rules.attach_limit("pool-0-1", 1))
    cluster.add(rules.bound_claim("data"), rules.bound_claim("other"))
    cluster.add(foreign("holder", "pool-0-1", w.cpu(**rules.mounting("other"))))
    cluster.start()
    cluster.add(w.gang("train", w.tpu(**rules.mounting("data"))))
    cluster.wait_gang("train", "waiting", f"pool-0-1: at its limit .* {rules.DRIVER}")
    cluster.delete(cluster.pods("holder"))
    cluster.wait_whole("train")


@pytest.mark.parametrize("migrated", ["", "kubernetes.io/gce-pd"], ids=["bare", "migrated"])
def test_an_in_tree_disk_counts_against_its_drivers_limit_whatever_the_csi_node_says(
    cluster: Cluster, migrated: str
) -> None:
    driver = "pd.csi.storage.gke.io"
    limit = rules.attach_limit("pool-0-1", 1, driver)
    if migrated:
        limit = w.annotated(limit, {"storage.alpha.kubernetes.io/migrated-plugins": migrated})
    volume = w.merged(rules.volume("data"), {"spec": {"csi": {"driver": driver}}})
    in_tree = w.cpu(volumes=[{"name": "old", "gcePersistentDisk": {"pdName": "old"}}])
    cluster.add(fleet.slices(1), limit, volume, rules.claim("data"))
    cluster.add(foreign("holder", "pool-0-1", in_tree))
    cluster.start()
    cluster.add(w.gang("train", w.tpu(**rules.mounting("data"))))
    cluster.wait_pending("train", 4, "exceed max volume count")
    cluster.wait_gang("train", "waiting", f"pool-0-1: at its limit .* {driver}")
    cluster.delete(cluster.pods("holder"))
    cluster.wait_whole("train")


def test_a_single_pod_leaves_a_reserved_port_alone(cluster: Cluster) -> None:
    cluster.add(fleet.slices(1))
    cluster.start()
    members = w.gang("train", rules.with_host_port(w.tpu(), 8471))
    cluster.add(members[0])
    cluster.wait_reserved("train", 1)
    cluster.add(w.pod("agent", rules.with_host_port(w.cpu(tolerations=w.TOLERATE_ALL), 8471)))
    cluster.wait_pending("agent", 1, "host port 8471/TCP is taken by a pod that is planned")
    cluster.delete(members[0])
    cluster.wait_bound("agent", 1)


def test_single_pods_that_spread_and_repel_are_all_bound(cluster: Cluster) -> None:
    cluster.add(*(fleet.cpu_pool(zone, 4, labels={ZONE: zone}) for zone in "abc"))
    cluster.start()
    template = w.cpu(**rules.spread("web", ZONE), **rules.away_from("web", fleet.HOSTNAME))
    cluster.add(w.deployment("web", w.labelled(template, {APP: "web"}), 12))
    assert len({pod.node for pod in cluster.wait_bound("web", 12)}) == 12


def test_without_the_right_to_watch_volumes_kube_scheduler_decides(
    cluster: Cluster, proxy: FaultProxy
) -> None:
    proxy.inject(r"^GET \S*/(namespaces\?|persistentvolume|storage\.k8s\.io)", Refuse(403))
    cluster.add(zonal_slices("a", "b"), rules.bound_claim("data", "b"))
    cluster.start(kubeconfig=proxy.kubeconfig())
    cluster.add(w.gang("train", w.tpu(**rules.mounting("data"))))
    assert cluster.wait_whole("train") == "b"
    lines = cluster.slicepack.log().splitlines()
    warnings = [line for line in lines if '"warning","message":"going without"' in line]
    assert len(warnings) == 7, warnings
