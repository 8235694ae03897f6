"""A throw-away certificate authority, tokens and kubeconfig files."""

import secrets
import ssl
import subprocess
from pathlib import Path

import yaml

from harness.api import Object
from harness.tools import program

# All may do anything. The last is a second identity for slicepack, to rotate to.
USERS = ("admin", "controllers", "kube-scheduler", "slicepack", "slicepack-next")


class Credentials:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.ca, self._ca_key = self._request("ca", "/CN=slicepack-test-ca")
        self.cert, self.key = self.issue("server", "/CN=kube-apiserver")
        self.tls = ssl.create_default_context(cafile=self.ca)
        self.tokens = {user: secrets.token_hex(16) for user in USERS}
        self.token_file = folder / "tokens.csv"
        self.token_file.write_text(
            "".join(
                f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items()
            )
        )

    def _request(self, name: str, subject: str, *flags: str) -> tuple[Path, Path]:
        cert, key = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        command = [str(program("openssl")), "req", "-x509", "-noenc", "-days", "30"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", subject]
        command += ["-keyout", str(key), "-out", str(cert), *flags]
        subprocess.run(command, check=True, capture_output=True)
        return cert, key

    def issue(self, name: str, subject: str) -> tuple[Path, Path]:
        """A certificate and key, for a loopback server or for "/O=system:masters/CN=someone"."""
        return self._request(
            name,
            subject,
            *("-CA", str(self.ca), "-CAkey", str(self._ca_key)),
            *("-addext", "basicConstraints=critical,CA:FALSE"),
            *("-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"),
        )

    def kubeconfig(
        self, name: str, server: str, user: Object | None = None, namespace: str = "default"
    ) -> Path:
        """Writes NAME.kubeconfig. `user` is that file's user entry; by default, NAME's token."""
        cluster = {"server": server, "certificate-authority": str(self.ca)}
        context = {"cluster": "local", "user": name, "namespace": namespace}
        content = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": name, "user": user or {"token": self.tokens[name]}}],
            "contexts": [{"name": "local", "context": context}],
        }
        path = self._folder / f"{name}.kubeconfig"
        path.touch(0o600)
        path.write_text(yaml.safe_dump(content))
        return path
