"""What the TPU driver for dynamic resource allocation publishes, and pods that use it."""

from harness import fleet, workloads
from harness.api import KINDS, Object

DRIVER = "tpu.google.com"
TEMPLATE = "tpus"


def _object(kind: str, name: str, spec: Object) -> Object:
    version = KINDS[kind][0].removeprefix("apis/")
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _is_first_beta() -> bool:
    return KINDS["ResourceClaim"][0].endswith("v1beta1")


def install(**request: object) -> list[Object]:
    """The DeviceClass, and a template that claims all a node's chips unless told otherwise."""
    selector = {"cel": {"expression": f'device.driver == "{DRIVER}"'}}
    exact: Object = {"deviceClassName": DRIVER, **(request or {"allocationMode": "All"})}
    asked = {"name": "tpus"} | (exact if _is_first_beta() else {"exactly": exact})
    return [
        _object("DeviceClass", DRIVER, {"selectors": [selector]}),
        _object("ResourceClaimTemplate", TEMPLATE, {"spec": {"devices": {"requests": [asked]}}}),
    ]


def driven(hosts: list[Object]) -> list[Object]:
    """The hosts without google.com/tpu, and a ResourceSlice for each."""
    offers = []
    for host in hosts:
        name = host["metadata"]["name"]
        chips = int(host["status"]["capacity"].pop(fleet.TPU))
        del host["status"]["allocatable"][fleet.TPU]
        host["metadata"]["labels"][fleet.GKE + "gke-tpu-dra-driver"] = "true"
        basic: Object = {"basic": {}} if _is_first_beta() else {}
        spec = {
            "driver": DRIVER,
            "nodeName": name,
            "pool": {"name": name, "generation": 1, "resourceSliceCount": 1},
            "devices": [{"name": f"chip-{i}"} | basic for i in range(chips)],
        }
        offers.append(_object("ResourceSlice", name, spec))
    return hosts + offers


def template(topology: str = "4x4", **spec: object) -> Object:
    """No admission plugin gives such a pod its toleration."""
    plain = workloads.tpu(topology, chips=0)
    plain["spec"]["containers"][0]["resources"] = {"claims": [{"name": "tpus"}]}
    claims = [{"name": "tpus", "resourceClaimTemplateName": TEMPLATE}]
    tolerations = [{"key": fleet.TPU, "operator": "Exists"}]
    return workloads.merged(
        plain, {"spec": {"resourceClaims": claims, "tolerations": tolerations, **spec}}
    )
