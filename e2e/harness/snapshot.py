"""Puts objects that were read from another cluster into this one, as restoring a backup does."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime

from harness.api import KINDS, Object
from harness.cluster import Cluster
from harness.wait import until

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
# Where the API server does not store a kind under its plural.
_FOLDERS = {"Node": "minions", "Slice": "accelerator.gke.io/slices"}


def restore(cluster: Cluster, items: Sequence[Object]) -> None:
    """Writes straight to etcd, as the API server would give each object a new UID and age.

    All times move by the same amount, so that the latest is now. It makes the namespaces, and
    leaves kube-scheduler stopped until `cluster.start`.
    """
    plane = cluster.plane
    # The Job controller would replace the pods that it has not seen yet.
    plane.controllers.kill()
    cluster.scheduler.kill()
    for namespace in {each["metadata"].get("namespace") for each in items} - {None}:
        cluster.add_namespace(namespace)
    plane.etcd.write((_key(each), json.dumps(each).encode()) for each in _as_of_now(items))

    def are_cached() -> bool:
        kinds = {each["kind"] for each in items}
        cached = [each for kind in kinds for each in cluster.api.list(kind, resourceVersion="0")]
        missing = set(map(_key, items)) - set(map(_key, cached))
        assert not missing, missing
        return True

    until(are_cached, "the API server's cache to have the objects")
    plane.controllers.start()


def _key(item: Object) -> str:
    kind, metadata = item["kind"], item["metadata"]
    parts = [_FOLDERS.get(kind, KINDS[kind][1]), metadata.get("namespace"), metadata["name"]]
    return "/".join(["/registry", *filter(None, parts)])


def _as_of_now(items: Sequence[Object]) -> list[Object]:
    text = json.dumps(items)
    shift = datetime.now(UTC) - datetime.fromisoformat(max(_TIME.findall(text)))

    def shifted(time: re.Match[str]) -> str:
        return (datetime.fromisoformat(time[0]) + shift).strftime("%Y-%m-%dT%H:%M:%SZ")

    return list(json.loads(_TIME.sub(shifted, text)))
