"""What the TPU driver for dynamic resource allocation publishes, and pods that use it."""

from harness import devices, fleet, workloads
from harness.api import Object

DRIVER = "tpu.google.com"
TEMPLATE = "tpus"


def install(**request: object) -> list[Object]:
    """The DeviceClass, and a template that claims all a node's chips unless told otherwise."""
    return [
        devices.device_class(DRIVER, DRIVER),
        devices.claim_template(TEMPLATE, DRIVER, **request),
    ]


def driven(hosts: list[Object]) -> list[Object]:
    """The hosts without google.com/tpu, and a ResourceSlice for each."""
    offers = []
    for host in hosts:
        chips = int(host["status"]["capacity"].pop(fleet.TPU))
        del host["status"]["allocatable"][fleet.TPU]
        host["metadata"]["labels"][fleet.GKE + "gke-tpu-dra-driver"] = "true"
        offers.append(devices.offer(host, DRIVER, {f"chip-{i}": {} for i in range(chips)}))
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
