"""Admission policies that refuse slicepack's writes."""

from collections.abc import Callable

from harness import workloads
from harness.api import ApiError, Object, path_to
from harness.cluster import Cluster
from harness.pods import Pod
from harness.wait import until

_POLICIES = "/apis/admissionregistration.k8s.io/v1/validatingadmission"


def forbid_deleting(cluster: Cluster, pod: Pod, message: str) -> None:
    _require(cluster, "DELETE", "pods", f"oldObject.metadata.name != '{pod.name}'", message)
    path = f"{path_to(pod.raw)}?dryRun=All"
    _wait_refused(lambda: cluster.api.send("DELETE", path), message)


def forbid_binding(cluster: Cluster, prefix: str, message: str) -> None:
    """For the pods whose names start so."""
    _require(cluster, "CREATE", "pods/binding", f"!request.name.startsWith('{prefix}')", message)
    pod: Object = {"kind": "Pod", "metadata": {"name": prefix, "namespace": cluster.namespace}}
    binding = {"metadata": {"name": prefix}, "target": {"name": "any"}}
    path = f"{path_to(pod, 'binding')}?dryRun=All"
    _wait_refused(lambda: cluster.api.send("POST", path, binding), message)


def forbid_creating(cluster: Cluster, *names: str) -> None:
    """Keeps a controller from making these of its pods."""
    message = "this pod may not exist"
    _require(cluster, "CREATE", "pods", f"!(object.metadata.name in {list(names)})", message)
    path = f"/api/v1/namespaces/{cluster.namespace}/pods?dryRun=All"
    pod = workloads.pod(names[0], workloads.cpu())
    _wait_refused(lambda: cluster.api.send("POST", path, pod), message)


def forbid_changing(cluster: Cluster, job: Object, message: str) -> None:
    _require(cluster, "UPDATE", "jobs", "false", message, "batch")
    path = f"{path_to(job)}?dryRun=All"
    _wait_refused(lambda: cluster.api.send("PATCH", path, {"spec": {"suspend": True}}), message)


def _require(
    cluster: Cluster, operation: str, resource: str, expression: str, message: str, group: str = ""
) -> None:
    name = operation.lower()
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "operations": [operation]}
    policy: Object = {
        "matchConstraints": {"resourceRules": [rule | {"resources": [resource]}]},
        "validations": [{"expression": expression, "message": message}],
    }
    binding: Object = {"policyName": name, "validationActions": ["Deny"]}
    for plural, spec in {"policies": policy, "policybindings": binding}.items():
        cluster.api.request("POST", _POLICIES + plural, {"metadata": {"name": name}, "spec": spec})


def _wait_refused(attempt: Callable[[], object], message: str) -> None:
    def refused() -> bool:
        try:
            attempt()
        except ApiError as error:
            return message in str(error)
        return False

    until(refused, "the policy to take effect")
