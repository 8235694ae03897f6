"""The pods of controllers that kube-controller-manager does not have.

Each builder gives the labels, annotations and injected affinities that the real controller and
its webhook give. The test supplies their order: where followers exist only once a leader is
bound, it calls `following` with that leader's pool.
"""

import hashlib
import uuid

from harness import fleet
from harness.api import Object
from harness.pods import APP, GANG, SET
from harness.workloads import annotated, hosts_for, job, labelled, merged, pod, tpu

JOBSET = "jobset.sigs.k8s.io/"
EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"
LWS = "leaderworkerset.sigs.k8s.io/"


def _sha1(text: str) -> str:
    return hashlib.sha1(text.encode()).hexdigest()


def _uid(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


def owned(template: Object, api_version: str, kind: str, name: str, uid: str = "") -> Object:
    """Gives the pod a controller that does not exist.

    The API version must be one that the cluster does not serve. The garbage collector then cannot
    look the owner up, and leaves the pod alone.
    """
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid or _uid(name)}
    return merged(template, {"metadata": {"ownerReferences": [owner | {"controller": True}]}})


def _is(key: str, operator: str, *values: str) -> Object:
    return {"key": key, "operator": operator, "values": list(values)}


def _in_pool(*requirements: Object, **term: Object) -> Object:
    selector = {"matchExpressions": list(requirements)}
    return {"topologyKey": fleet.POOL, "labelSelector": selector, **term}


def _with_affinity(template: Object, beside: Object, *apart_from: Object) -> Object:
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    affinity = {"podAffinity": {required: [beside]}, "podAntiAffinity": {required: [*apart_from]}}
    return merged(template, {"spec": {"affinity": affinity}})


def following(followers: list[Object], pool: str) -> list[Object]:
    """Adds the node selector that JobSet and LeaderWorkerSet add for exclusive topology."""
    return [merged(each, {"spec": {"nodeSelector": {fleet.POOL: pool}}}) for each in followers]


def _job_set_template(
    name: str, index: int, replicas: int, attempt: int, template: Object
) -> Object:
    tags = {
        JOBSET + "jobset-name": name,
        JOBSET + "jobset-uid": _uid(name),
        JOBSET + "replicatedjob-name": "slice",
        JOBSET + "replicatedjob-replicas": replicas,
        JOBSET + "global-replicas": replicas,
        JOBSET + "group-name": "default",
        JOBSET + "group-replicas": replicas,
        JOBSET + "job-index": index,
        JOBSET + "job-group-index": index,
        JOBSET + "job-global-index": index,
        JOBSET + "job-key": _sha1(f"{name}-slice-{index}"),
        JOBSET + "restart-attempt": attempt,
    }
    marks = {APP: f"{name}-{index}", GANG: f"{name}-{index}-{attempt}"}
    if template["metadata"]["annotations"].get("slicepack.io/gang-set-size") != "1":
        marks[SET] = f"{name}-{attempt}"
    return labelled(annotated(template, tags), {**tags, **marks, JOBSET + "priority": 0})


def job_set(
    name: str, replicas: int = 1, template: Object | None = None, attempt: int = 0
) -> list[Object]:
    """A JobSet's child Jobs, for the real Job controller to run. Their apps are NAME-INDEX."""
    return [
        job(f"{name}-slice-{i}", _job_set_template(name, i, replicas, attempt, template or tpu()))
        for i in range(replicas)
    ]


def job_pods(name: str, template: Object, attempt: int = 0, app: str | None = None) -> list[Object]:
    """The pods that an Indexed Job would create: one for each host of its slice."""
    uid = _uid(f"{name}/{attempt}")
    labels = {"batch.kubernetes.io/controller-uid": uid, "batch.kubernetes.io/job-name": name}
    labels = {GANG: name} | template["metadata"]["labels"] | labels
    template = labelled(owned(template, "batch/v1beta1", "Job", name, uid), labels)

    def member(rank: int) -> Object:
        tag = {"batch.kubernetes.io/job-completion-index": rank}
        tagged = labelled(annotated(template, tag), tag)
        return pod(f"{name}-{rank}-try{attempt}", tagged, app or name)

    return [member(rank) for rank in range(hosts_for(template))]


def exclusive_job(name: str, index: int = 0, replicas: int = 1, attempt: int = 0) -> list[Object]:
    """One child Job's pods under exclusive placement, leader first. Their app is NAME-INDEX."""
    child = f"{name}-slice-{index}"
    template = _job_set_template(name, index, replicas, attempt, tpu())
    template = annotated(template, {EXCLUSIVE: fleet.POOL})
    members = job_pods(child, template, attempt, f"{name}-{index}")

    return [exclusive_leader(members[0]), *members[1:]]


def exclusive_leader(leader: Object) -> Object:
    """Adds the affinities of JobSet's webhook, by the pod's own labels and annotations."""
    labels, annotations = leader["metadata"]["labels"], leader["metadata"]["annotations"]
    key, priority = JOBSET + "job-key", JOBSET + "priority"
    ours = labels[key]
    others = _is(key, "Exists"), _is(key, "NotIn", ours), _is(priority, "In", labels[priority])
    scope = {"topologyKey": annotations[EXCLUSIVE], "namespaceSelector": {}}
    return _with_affinity(leader, _in_pool(_is(key, "In", ours)) | scope, _in_pool(*others) | scope)


def leader_worker_group(
    name: str,
    size: int = 4,
    *,
    group: int = 0,
    leader: Object | None = None,
    exclusive: bool = False,
    subgroup_size: int | None = None,
    leader_excluded: bool = False,
) -> list[Object]:
    """One group's pods, leader first; `size` counts the leader. Their app is NAME-GROUP."""
    app = f"{name}-{group}"
    members = []
    for index in range(size):
        template = (leader if index == 0 else None) or tpu()
        # All leaders belong to one StatefulSet, and each group's workers to another.
        member = owned(template, "apps/v1beta2", "StatefulSet", app if index else name)
        labels: dict[str, object] = {
            LWS + "name": name,
            LWS + "group-index": group,
            LWS + "group-key": _sha1(app),
            LWS + "worker-index": index,
            LWS + "template-revision-hash": _sha1(name)[:10],
            "apps.kubernetes.io/pod-index": index or group,
        }
        notes: dict[str, object] = {LWS + "size": size}
        if index:
            notes[LWS + "leader-name"] = app
            if fleet.TPU in (leader or tpu())["spec"]["containers"][0]["resources"].get(
                "limits", {}
            ):
                notes[LWS + "leader-requests-tpus"] = "true"
        gang = app if fleet.ACCELERATOR in template["spec"].get("nodeSelector", {}) else None
        if subgroup_size:
            notes[LWS + "subgroup-size"] = subgroup_size
            policy = "LeaderExcluded" if leader_excluded else "LeaderWorker"
            notes[LWS + "subgroup-policy-type"] = policy
            if index or not leader_excluded:
                subgroup = max(index - size % subgroup_size, 0) // subgroup_size
                labels[LWS + "subgroup-index"] = subgroup
                labels[LWS + "subgroup-key"] = _sha1(f"{app}/{subgroup}")
                gang = gang and f"{app}-{subgroup}"
        if gang:
            labels[GANG] = gang
        if exclusive:
            notes[LWS + "exclusive-topology"] = fleet.POOL
        member = labelled(annotated(member, notes), labels)
        members.append(pod(f"{app}-{index}" if index else app, member, app))

    if exclusive:
        key = LWS + "group-key"
        members[0] = _with_affinity(
            members[0],
            _in_pool(_is(key, "In", _sha1(app))),
            _in_pool(_is(key, "Exists"), _is(key, "NotIn", _sha1(app))),
        )
    return members


def ray_replica(cluster: str, index: int = 0, suffix: str | None = "abcde") -> list[Object]:
    """One multi-host replica of a worker group, with the affinities of GKE's TPU webhook.

    Without a suffix it is an older KubeRay's, where only the webhook marks replicas. The app is
    CLUSTER-INDEX.
    """
    app = f"{cluster}-{index}"
    key = "ray.io/worker-group-replica-name" if suffix else "replicaIndex"
    replica = f"tpu-{suffix}{index}" if suffix else f"tpu-{index}"
    labels = {"ray.io/cluster": cluster, "ray.io/group": "tpu", "ray.io/node-type": "worker"}
    labels |= {key: replica, GANG: f"{cluster}-{replica}"}
    same_cluster = _is("ray.io/cluster", "In", cluster)
    outside = {"matchExpressions": [_is("kubernetes.io/metadata.name", "NotIn", "kube-system")]}
    template = _with_affinity(
        labelled(owned(tpu(), "ray.io/v1", "RayCluster", cluster), labels),
        _in_pool(_is(key, "In", replica), same_cluster),
        _in_pool(_is(key, "NotIn", replica), same_cluster),
        _in_pool(
            _is("ray.io/cluster", "NotIn", cluster), _is(key, "Exists"), namespaceSelector=outside
        ),
    )

    def worker(host: int) -> Object:
        place = {"ray.io/worker-group-replica-index": index, "ray.io/replica-host-index": host}
        return pod(f"{cluster}-{replica}-{host}", labelled(template, place if suffix else {}), app)

    return [worker(host) for host in range(hosts_for(template))]


def jax_job(name: str) -> list[Object]:
    """The workers of a Kubeflow JAXJob."""
    prefix = "training.kubeflow.org/"
    labels = {
        prefix + "job-name": name,
        prefix + "operator-name": "jaxjob-controller",
        prefix + "replica-type": "worker",
        GANG: name,
    }
    template = labelled(owned(tpu(), "kubeflow.org/v1", "JAXJob", name), labels)
    return [
        pod(f"{name}-worker-{i}", labelled(template, {prefix + "replica-index": i}), name)
        for i in range(hosts_for(template))
    ]


def mpi_job(name: str) -> list[Object]:
    """An MPIJob with runLauncherAsWorker, launcher first."""
    prefix = "training.kubeflow.org/"
    labels = {prefix + "job-name": name, prefix + "operator-name": "mpi-operator", GANG: name}

    def member(index: int) -> Object:
        if index:
            role, template = "worker", owned(tpu(), "kubeflow.org/v2beta1", "MPIJob", name)
        else:
            role, template = "launcher", owned(tpu(), "batch/v1beta1", "Job", f"{name}-launcher")
        place = {prefix + "job-role": role, prefix + "replica-index": index}
        return pod(f"{name}-{role}-{index}", labelled(template, {**labels, **place}), name)

    return [member(index) for index in range(hosts_for(tpu()))]


def kueue_group(name: str, templates: list[Object]) -> list[Object]:
    """A Kueue pod group before admission: one gated pod for each template."""
    prefix = "kueue.x-k8s.io/"
    common = {
        "metadata": {
            "labels": {prefix + "pod-group-name": name},
            "annotations": {prefix + "pod-group-total-count": str(len(templates))},
        },
        "spec": {"schedulingGates": [{"name": prefix + "admission"}]},
    }
    return [
        pod(
            f"{name}-{i}", labelled(merged(each, common), {prefix + "pod-group-pod-index": i}), name
        )
        for i, each in enumerate(templates)
    ]
