"""kweave images on a repository, against grep and kustomize."""
import os
from collections.abc import Iterator

from harness import NOTHING, Bench, Cost, Row, check, memory_row, need, time_row

LIST = ["kweave", "images", "list", "repository"]
KUSTOMIZATION = "resources:\n- deployment.yaml\n- service.yaml\n- settings.yaml\n"
OVERLAY = "resources:\n- ../base\nimages:\n- name: registry.example.com/team/app-{i}\n  newTag: 2.{i}.0\n"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-{i}
  labels:
    app.kubernetes.io/name: app-{i}
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: app-{i}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: app-{i}
    spec:
      containers:
      - name: app
        image: registry.example.com/team/app-{i}:1.0.0
        args: [--listen=0.0.0.0:8080, --reloader=quay.io/shop/reloader:0.9]
        envFrom:
        - configMapRef: {{name: app-{i}}}
        ports:
        - containerPort: 8080
        resources:
          requests: {{cpu: 100m, memory: 128Mi}}
"""
SERVICE = """\
apiVersion: v1
kind: Service
metadata:
  name: app-{i}
spec:
  selector:
    app.kubernetes.io/name: app-{i}
  ports:
  - {{port: 80, targetPort: 8080}}
"""
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app-{i}\ndata:\n  LOG_LEVEL: info\n  DATABASE: db-{i}:5432\n"
FILES = {
    "base/kustomization.yaml": KUSTOMIZATION,
    "base/deployment.yaml": DEPLOYMENT,
    "base/service.yaml": SERVICE,
    "base/settings.yaml": SETTINGS,
    "prod/kustomization.yaml": OVERLAY,
}


def list_images(bench: Bench, files: int) -> Cost:
    """Writes a repository of apps, each a base and an overlay, and times listing it."""
    apps, output = files // len(FILES), bench.root / "output"
    for number in range(apps):
        for name, text in FILES.items():
            bench.write(f"repository/team-{number % 20}/app-{number}/{name}", text.format(i=number))
    cost: Cost = bench.measure(LIST, stdout=output)
    rows = len(output.read_text().splitlines()) - 1
    check(rows == 3 * apps, f"the list has {rows} places, not {3 * apps}")
    return cost


def repository(bench: Bench) -> Iterator[Row]:
    """kweave images list on 5,000 files against grep -r, and on ten times as many."""
    need("kweave", "grep")
    files = bench.size(5_000)
    small = list_images(bench, files)
    ours, grep = bench.in_turns(([LIST], NOTHING), ([["grep", "-r", "image", "repository"]], NOTHING))
    yield time_row(f"List images, {files:,} files", ours, "grep -r image", grep, at_most=3)
    large = list_images(bench, 10 * files)
    yield time_row(f"List images, {10 * files:,} files", large, f"{files:,} files", small,
                   at_most=1.2, scale=0.1, unit="the time per file")


def many_overlays(bench: Bench, count: int) -> Cost:
    """As many overlays as their one base has images. Each overlay bumps one."""
    top = f"overlays-{count}"
    bench.write(f"{top}/base/apps.yaml", "---\n".join(DEPLOYMENT.format(i=number) for number in range(count)))
    bench.write(f"{top}/base/kustomization.yaml", "resources: [apps.yaml]\n")
    for number in range(count):
        bench.write(f"{top}/{number}/kustomization.yaml", OVERLAY.format(i=number))
    cost: Cost = bench.measure(["kweave", "images", "mirror", "--to", "mirror.example.com", "--diff", top])
    return cost


def overlays(bench: Bench) -> Iterator[Row]:
    """The memory for 2,000 overlays of a base with 2,000 images, against a tenth of both."""
    count = bench.size(2_000)
    small, large = many_overlays(bench, count // 10), many_overlays(bench, count)
    yield memory_row(f"Mirror {count:,} overlays of {count:,} images", large, at_most=12 * (small.memory or 0))


def proof(bench: Bench) -> Iterator[Row]:
    """A bump with --prove, against the builds that it needs."""
    need("kustomize", "xargs")
    apps, output = bench.size(200), bench.root / "output"
    for number in range(apps):
        for name, text in FILES.items():
            bench.write(f"repository/app-{number}/{name}", text.format(i=number))
    prove = ["kweave", "images", "set", "quay.io/shop/reloader=:1.0", "--prove", "--diff", "repository"]
    bench.run(prove, stdout=output)
    check(f"{apps} environments built" in output.read_text(), "not every overlay was built")
    twice = bench.write("overlays", "".join(f"repository/app-{number}/prod\n" for number in range(apps)) * 2)
    ours, builds = bench.in_turns(([prove], twice), ([["xargs", "-n1", f"-P{os.cpu_count()}", "kustomize", "build"]], twice))
    yield time_row(f"Prove a bump of {apps} overlays", ours, "their builds", builds, at_most=1.2)


GROUPS = {"repository": repository, "overlays": overlays, "proof": proof}
