"""slicepack's commands, as a user runs them."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.cluster import Cluster
from harness.process import child_environment
from harness.tools import slicepack_program
from harness.wait import until


def run(
    *arguments: str, code: int = 0, command: Sequence[str | Path] = (), **env: str
) -> subprocess.CompletedProcess[str]:
    """Asserts the exit code. Further keywords are environment variables."""
    line = [*(command or [slicepack_program()]), *arguments]
    done = subprocess.run(line, capture_output=True, text=True, env={**child_environment(), **env})
    assert done.returncode == code, done.stdout + done.stderr
    return done


def as_admin(cluster: Cluster) -> list[str]:
    return [f"--kubeconfig={cluster.plane.kubeconfig}"]


def as_user(cluster: Cluster, *rules: tuple[str, str], everywhere: bool = False) -> str:
    """The flag for a user whose context is the test's namespace.

    Each rule is verbs and resources, as `kubectl create role` takes them. They hold in that
    namespace alone, unless `everywhere`.
    """
    kind = "clusterrole" if everywhere else "role"
    account = f"{cluster.namespace}:user"
    cluster.kubectl("create", "serviceaccount", "user")
    for i, (verbs, resources) in enumerate(rules):
        name = f"user-{i}"
        cluster.kubectl("create", kind, name, f"--verb={verbs}", f"--resource={resources}")
        binding = [f"--{kind}={name}", f"--serviceaccount={account}"]
        cluster.kubectl("create", f"{kind}binding", name, *binding)
    verb, resource = (each.split(",")[0] for each in rules[-1])
    question = ["auth", "can-i", verb, resource, f"--as=system:serviceaccount:{account}"]
    until(lambda: cluster.kubectl(*question), "the rights to take effect")
    user = {"token": cluster.kubectl("create", "token", "user").strip()}
    plane = cluster.plane
    return (
        f"--kubeconfig={plane.credentials.kubeconfig('user', plane.url, user, cluster.namespace)}"
    )
