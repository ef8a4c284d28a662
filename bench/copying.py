"""Copies between two real registries on loopback, against crane."""
import gzip
import hashlib
import json
import random
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from harness import Bench, Cost, Failed, Row, check, need, time_row

OCI = "application/vnd.oci.image"
PLATFORMS = ["amd64", "arm64"]


@contextmanager
def registry(bench: Bench, name: str) -> Iterator[str]:
    """Gives the host of a new, empty registry."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    host = "{}:{}".format(*address)
    storage = {"filesystem": {"rootdirectory": str(bench.root / name)}}
    config = bench.write(f"{name}.json", json.dumps({"version": "0.1", "storage": storage, "http": {"addr": host}}))
    with subprocess.Popen(["docker-registry", "serve", config], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(address)
            yield host
        finally:
            server.kill()
    bench.remove(name)


def wait_for(address: tuple[str, int]) -> None:
    for _ in range(600):
        with socket.socket() as client:
            if client.connect_ex(address) == 0:
                return
        time.sleep(0.05)
    raise Failed("the registry did not start")


def write_image(layout: Path, seed: int, layer_size: int) -> None:
    """An image of two platforms. Each has a base layer that all images share, and two of its own."""
    (layout / "blobs/sha256").mkdir(parents=True)

    def blob(kind: str, content: bytes) -> dict[str, object]:
        digest = hashlib.sha256(content).hexdigest()
        (layout / "blobs/sha256" / digest).write_bytes(content)
        return {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    def manifest(kind: str, **fields: object) -> dict[str, object]:
        return blob(kind, json.dumps({"schemaVersion": 2, "mediaType": f"{OCI}.{kind}", **fields}).encode())

    images = []
    for architecture in PLATFORMS:
        platform = {"architecture": architecture, "os": "linux"}
        contents = [random.Random(f"{architecture} {name}").randbytes(layer_size) for name in ("base", seed, -seed)]
        layers = [blob("layer.v1.tar+gzip", gzip.compress(content, 0, mtime=0)) for content in contents]
        config = blob("config.v1+json", json.dumps({**platform, "author": str(seed)}).encode())
        images.append({**manifest("manifest.v1+json", config=config, layers=layers), "platform": platform})
    index = {"schemaVersion": 2, "manifests": [manifest("index.v1+json", manifests=images)]}
    (layout / "index.json").write_text(json.dumps(index))
    (layout / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')


def copying(bench: Bench) -> Iterator[Row]:
    """images copy of 10 images of two platforms into an empty registry, against crane copy for each."""
    need("kweave", "crane", "docker-registry")
    names = [f"shop/app-{number}:1" for number in range(2 if bench.is_quick else 10)]
    layer_size, digests = bench.size(10_000_000), bench.root / "digests"
    with registry(bench, "source") as source:
        for seed, name in zip(count(1), names):
            write_image(bench.root / "layout", seed, layer_size)
            bench.run(["crane", "push", "layout", f"{source}/{name}"])
            bench.remove("layout")
        containers = [{"image": f"{source}/{name}"} for name in names]
        bench.write("repo/pod.json", json.dumps(
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "all"}, "spec": {"containers": containers}}))

        def digests_in(prefix: str) -> str:
            bench.run(["sh", "-ec", 'for name; do crane digest "$0/$name"; done', prefix, *names], stdout=digests)
            return digests.read_text()

        def anew_and_again(is_ours: bool) -> tuple[Cost, Cost]:
            times = []
            for _ in range(bench.runs):
                with registry(bench, "target") as target:
                    prefix = f"{target}/{source.replace(':', '-')}"
                    each = 'to=$1; shift; for name; do crane copy "$0/$name" "$to/$name"; done'
                    ours = ["kweave", "images", "copy", "--to", target, "repo"]
                    command = ours if is_ours else ["sh", "-ec", each, source, prefix, *names]
                    times.append((bench.run(command), bench.run(command)))
                    check(digests_in(prefix) == digests_in(source), "the copies have other digests")
            anew, again = (Cost(sorted(seconds)[len(seconds) // 2], None) for seconds in zip(*times, strict=True))
            return anew, again

        (anew, again), (crane, crane_again) = anew_and_again(is_ours=True), anew_and_again(is_ours=False)
    size = (2 * len(names) + 1) * len(PLATFORMS) * layer_size
    yield time_row(f"images copy, {len(names)} images of {size / 1e6:.0f} MB", anew, "crane copy", crane, at_most=1)
    yield time_row("Again, with all of them there", again, "crane copy", crane_again, at_most=1)


GROUPS = {"copying": copying}
