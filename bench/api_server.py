"""A real kube-apiserver with its etcd, on loopback. It stores objects, runs no pods and calls no webhooks."""
import contextlib
import http.client
import json
import socket
import ssl
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TOOLS = ("etcd", "kube-apiserver", "kubectl", "openssl")
TOKEN = "kweave-test"
PATIENCE_SECONDS = 300
# The server closes a connection that has been idle for 90 s.
LONGEST_IDLE_SECONDS = 30
# Without their controllers and services, these would refuse objects.
IDLE_PLUGINS = "ServiceAccount,ResourceQuota,MutatingAdmissionWebhook,ValidatingAdmissionWebhook,ValidatingAdmissionPolicy"


class ApiServer:
    def __init__(self, home: Path, port: int) -> None:
        self.url = f"https://127.0.0.1:{port}"
        self.certificate = home / "apiserver.crt"
        self.port = port
        self.connection: http.client.HTTPSConnection | None = None
        self.last_use = 0.0

    def request(self, method: str, path: str, body: object = None, kind: str = "application/json") -> tuple[int, Any]:
        """The status and the JSON of the reply."""
        if self.connection is None or time.monotonic() - self.last_use > LONGEST_IDLE_SECONDS:
            context = ssl.create_default_context(cafile=self.certificate)
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            self.connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=context)
        try:
            headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": kind}
            self.connection.request(method, path, None if body is None else json.dumps(body), headers)
            reply = self.connection.getresponse()
            text = reply.read()
        except OSError:
            self.connection = None
            raise
        self.last_use = time.monotonic()
        return reply.status, json.loads(text) if text.startswith(b"{") else None

    def kubeconfig(self, contexts: list[str]) -> str:
        """Each context has entries of its own, as it would if it had a cluster of its own."""
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        return json.dumps({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster} for name in contexts],
            "users": [{"name": name, "user": {"token": TOKEN}} for name in contexts],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in contexts],
        })

    def is_ready(self) -> bool:
        try:
            return all(self.request("GET", path)[0] == 200 for path in ["/readyz", "/api/v1/namespaces/default"])
        except OSError:
            return False


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def api_server(home: Path) -> Iterator[ApiServer]:
    home.mkdir(parents=True)
    client, peer, port = free_ports(3)
    etcd, peers = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
    (home / "tokens").write_text(f"{TOKEN},admin,1,system:masters\n")
    subprocess.run("openssl ecparam -name prime256v1 -genkey -noout -out key".split(), cwd=home, check=True)
    commands = [
        f"etcd --data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd} --advertise-client-urls={etcd} "
        f"--listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}",
        f"kube-apiserver --etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 "
        f"--secure-port={port} --cert-dir=. --token-auth-file=tokens --service-account-key-file=key "
        "--service-account-signing-key-file=key --service-account-issuer=https://127.0.0.1 --allow-privileged "
        f"--service-cluster-ip-range=10.0.0.0/16 --endpoint-reconciler-type=none --disable-admission-plugins={IDLE_PLUGINS}",
    ]
    with open(home / "log", "wb") as log:
        processes = [subprocess.Popen(command.split(), cwd=home, stdout=log, stderr=log) for command in commands]
    try:
        server, deadline = ApiServer(home, port), time.monotonic() + PATIENCE_SECONDS
        while not server.is_ready():
            if time.monotonic() > deadline or any(process.poll() is not None for process in processes):
                raise RuntimeError(f"the API server did not start:\n{(home / 'log').read_text()[-2000:]}")
            time.sleep(0.5)
        yield server
    finally:
        for process in processes:
            process.kill()
            process.wait()
