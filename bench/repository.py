"""kweave images on a repository, against grep."""
from collections.abc import Iterator

from harness import Bench, Cost, Row, check, need, time_row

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
    cost: Cost = bench.measure(["kweave", "images", "list", "repository"], stdout=output)
    rows = len(output.read_text().splitlines()) - 1
    check(rows == 3 * apps, f"the list has {rows} places, not {3 * apps}")
    return cost


def repository(bench: Bench) -> Iterator[Row]:
    """kweave images list on 5,000 files against grep -r, and on ten times as many."""
    need("kweave", "grep")
    files = bench.size(5_000)
    small = list_images(bench, files)
    grep = bench.measure(["grep", "-r", "image", "repository"], stdout=bench.root / "output")
    yield time_row(f"List images, {files:,} files", small, "grep -r image", grep, at_most=3)
    large = list_images(bench, 10 * files)
    yield time_row(f"List images, {10 * files:,} files", large, f"{files:,} files", small,
                   at_most=1.2, scale=0.1, unit="the time per file")


GROUPS = {"repository": repository}
