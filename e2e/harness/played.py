"""What an operator creates for an object that the API server has stored.

operators.py builds pods that have no such object. The tests of the real operators check that these
have the labels of theirs.
"""

from harness.api import Object
from harness.operators import EXCLUSIVE, JOBSET, LWS, exclusive_leader, owned
from harness.workloads import annotated, labelled, pod

KUBEFLOW = "training.kubeflow.org/"


def _child(owner: Object, item: Object) -> Object:
    metadata = owner["metadata"]
    return owned(item, owner["apiVersion"], owner["kind"], metadata["name"], metadata["uid"])


def _pod(name: str, template: Object) -> Object:
    labels = template.get("metadata", {}).get("labels", {})
    return labelled(pod(name, template), labels)


def child_jobs(job_set: Object, *parts: str) -> list[Object]:
    """The Jobs of these replicated jobs; by default, of those that depend on no other."""
    name = job_set["metadata"]["name"]
    jobs = []
    for part in job_set["spec"]["replicatedJobs"]:
        if part["name"] not in parts if parts else "dependsOn" in part:
            continue
        for index in range(part["replicas"]):
            tags = {
                JOBSET + "jobset-name": name,
                JOBSET + "jobset-uid": job_set["metadata"]["uid"],
                JOBSET + "replicatedjob-name": part["name"],
                JOBSET + "replicatedjob-replicas": part["replicas"],
                JOBSET + "job-index": index,
                JOBSET + "restart-attempt": 0,
            }
            spec = part["template"]["spec"]
            template = labelled(annotated(spec["template"], tags), tags)
            job = {
                "apiVersion": "batch/v1",
                "kind": "Job",
                "metadata": {"name": f"{name}-{part['name']}-{index}"},
                "spec": spec | {"completionMode": "Indexed", "template": template},
            }
            jobs.append(_child(job_set, job))
    return jobs


def exclusive_jobs(job_set: Object, part: str) -> list[Object]:
    """As `child_jobs`, but the Job controller leaves their pods to `exclusive_pods`."""
    (replicated,) = (each for each in job_set["spec"]["replicatedJobs"] if each["name"] == part)
    jobs = child_jobs(job_set, part)
    for job in jobs:
        job["spec"]["managedBy"] = "e2e.test/played"
        for source in (job_set, replicated["template"]):
            if key := source.get("metadata", {}).get("annotations", {}).get(EXCLUSIVE):
                job["spec"]["template"] = annotated(job["spec"]["template"], {EXCLUSIVE: key})
    return jobs


def exclusive_pods(job: Object, priority: int = 0) -> list[Object]:
    """A stored Job's pods, leader first. JobSet admits the others only once that is bound."""
    name = job["metadata"]["name"]
    marks = {JOBSET + "job-key": job["metadata"]["uid"], JOBSET + "priority": priority}
    template = _child(job, labelled(job["spec"]["template"], marks))
    members = []
    for rank in range(job["spec"]["parallelism"]):
        tag = {"batch.kubernetes.io/job-completion-index": rank}
        members.append(_pod(f"{name}-{rank}", labelled(annotated(template, tag), tag)))
    return [exclusive_leader(members[0]), *members[1:]]


def group_pods(leader_worker_set: Object) -> list[Object]:
    """The pods of a LeaderWorkerSet's first group, leader first."""
    name = leader_worker_set["metadata"]["name"]
    group = leader_worker_set["spec"]["leaderWorkerTemplate"]
    members = []
    for index in range(group["size"]):
        template = group.get(
            "workerTemplate" if index else "leaderTemplate", group["workerTemplate"]
        )
        labels = {"name": name, "group-index": 0, "group-key": name, "worker-index": index}
        template = labelled(template, {LWS + key: value for key, value in labels.items()})
        template = annotated(template, {LWS + "size": group["size"]})
        template = owned(template, "apps/v1beta2", "StatefulSet", f"{name}-0" if index else name)
        members.append(_pod(f"{name}-0-{index}" if index else f"{name}-0", template))
    return members


def kubeflow_pods(job: Object) -> list[Object]:
    name, kind = job["metadata"]["name"], job["kind"].lower()
    (roles,) = (value for key, value in job["spec"].items() if key.endswith("ReplicaSpecs"))
    pods = []
    for role, spec in roles.items():
        labels = {"job-name": name}
        if kind == "mpijob":
            labels |= {"operator-name": "mpi-operator", "job-role": role.lower()}
        else:
            labels |= {"operator-name": f"{kind}-controller", "replica-type": role.lower()}
        for index in range(spec["replicas"]):
            tags = {KUBEFLOW + key: v for key, v in (labels | {"replica-index": index}).items()}
            template = _child(job, labelled(spec["template"], tags))
            pods.append(_pod(f"{name}-{role.lower()}-{index}", template))
    return pods


def ray_pods(cluster: Object) -> list[Object]:
    name = cluster["metadata"]["name"]

    def member(suffix: str, group: Object, labels: Object) -> Object:
        labels = {"ray.io/cluster": name} | labels
        return _pod(f"{name}-{suffix}", _child(cluster, labelled(group["template"], labels)))

    head = {"ray.io/group": "headgroup", "ray.io/node-type": "head"}
    pods = [member("head", cluster["spec"]["headGroupSpec"], head)]
    for group in cluster["spec"]["workerGroupSpecs"]:
        for replica in range(group["replicas"]):
            for host in range(group["numOfHosts"]):
                labels = {
                    "ray.io/group": group["groupName"],
                    "ray.io/node-type": "worker",
                    "ray.io/worker-group-replica-name": f"{group['groupName']}-{replica}",
                    "ray.io/worker-group-replica-index": replica,
                    "ray.io/replica-host-index": host,
                }
                pods.append(member(f"{group['groupName']}-worker-{replica}-{host}", group, labels))
    return pods
