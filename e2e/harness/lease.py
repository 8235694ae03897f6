"""A Lease that the test writes, so that leadership changes at a chosen moment."""

from datetime import UTC, datetime

from harness.cluster import Cluster


class Lease:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "l"}}
        (self._lease,) = cluster.add(lease)

    def flags(self, identity: str) -> list[str]:
        """For a slicepack that leads while the holder is IDENTITY_ANYTHING."""
        return [f"--lease={self._cluster.namespace}/l", f"--lease-identity={identity}"]

    def give(self, holder: str, seconds: int = 3600) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": holder, "leaseDurationSeconds": seconds, "renewTime": now}
        self._cluster.api.patch(self._lease, {"spec": spec})
