"""The objects of dynamic resource allocation, in the version that the cluster serves."""

from collections.abc import Mapping

from harness.api import KINDS, Object


def _object(kind: str, name: str, spec: Object) -> Object:
    version = KINDS[kind][0].removeprefix("apis/")
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _is_first_beta() -> bool:
    return KINDS["ResourceClaim"][0].endswith("v1beta1")


def selectors(expression: str) -> list[Object]:
    return [{"cel": {"expression": expression}}]


def device_class(name: str, driver: str) -> Object:
    return _object("DeviceClass", name, {"selectors": selectors(f'device.driver == "{driver}"')})


def claim_template(name: str, of_class: str, **request: object) -> Object:
    """Further keywords are the request's fields. Without any, it is for all a node's devices."""
    exact: Object = {"deviceClassName": of_class, **(request or {"allocationMode": "All"})}
    asked = {"name": name} | (exact if _is_first_beta() else {"exactly": exact})
    return _object("ResourceClaimTemplate", name, {"spec": {"devices": {"requests": [asked]}}})


def offer(host: Object, driver: str, devices: Mapping[str, Object]) -> Object:
    """A node's ResourceSlice. `devices` has each one's fields, by its name."""
    node = host["metadata"]["name"]
    spec = {
        "driver": driver,
        "nodeName": node,
        "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
        "devices": [
            {"name": name} | ({"basic": fields} if _is_first_beta() else fields)
            for name, fields in devices.items()
        ],
    }
    return _object("ResourceSlice", f"{node}-{driver}", spec)


def taint_rule(name: str, taint: Object, **selector: str) -> Object:
    """It needs a control plane with `device_taints`."""
    return _object("DeviceTaintRule", name, {"deviceSelector": selector, "taint": taint})
