#!/usr/bin/env python3
"""The inputs.  workload.py stream APPS > FILE   |   workload.py fleet SITES DIR"""
import pathlib
import sys

APP = """\
# Service {i}, owned by team {team}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-{i}
  namespace: team-{team}
  labels:
    app.kubernetes.io/name: app-{i}
  annotations:
    example.com/owner: "team-{team}@example.com"
spec:
  replicas: 2 # raised by the autoscaler
  selector:
    matchLabels:
      app.kubernetes.io/name: app-{i}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: app-{i}
    spec:
      initContainers:
      - name: migrate
        image: shop/migrate:1.0
        command: ["migrate", "--wait"]
      containers:
      - name: app
        image: shop/web:1.0
        ports:
        - containerPort: 8080
          name: http
        env:
        - name: LOG_LEVEL
          value: info
        - name: SHARD
          value: "{i}"
        resources:
          requests: {{cpu: 100m, memory: 128Mi}}
          limits:
            memory: 256Mi
        readinessProbe:
          httpGet:
            path: /ready
            port: http
      - name: proxy
        image: envoyproxy/envoy:v1.30.1
---
apiVersion: v1
kind: Service
metadata:
  name: app-{i}
  namespace: team-{team}
spec:
  selector:
    app.kubernetes.io/name: app-{i}
  ports:
  - port: 80
    targetPort: http
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-{i}
  namespace: team-{team}
data:
  app.properties: |
    pool.size=16
    cache.ttl=300
    feature.search=true
"""
HEAD = "apiVersion: {}\nkind: {}\nmetadata:\n  name: {}\nspec:\n"
TOPOLOGY = "topology.nephio.org/v1alpha1"


def stream(apps: int) -> str:
    return "---\n".join(APP.format(i=i, team=i % 20) for i in range(apps))


def fleet(sites: int, root: pathlib.Path) -> None:
    """Three templates placed on every site, each with a namespace and a site-specific value."""
    def write(path: str, *documents: str) -> None:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("---\n".join(documents))

    write("fleet.yaml", HEAD.format("fn.kweave.dev/v1alpha1", "Fleet", "bench") + "  autoApprove: true\n")
    for i in range(sites):
        write(f"sites/region-{i % 50}/site-{i}/site.yaml",
              HEAD.format("metadata.nephio.org/v1alpha1", "Site", "metadata") + f"  tier: edge\n  region: region-{i % 50}\n")
    for t in range(3):
        write(f"templates/app-{t}/v1/workload.yaml",
              "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: _\n",
              APP.format(i=t, team=t).replace(f"  namespace: team-{t}\n", ""),
              "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: site\n  annotations:\n"
              "    fn.kweave.dev/expand: \"true\"\ndata:\n  region: \"{{ site.metadata['Site.region'] }}\"\n",
              HEAD.format("workload.plugin.nephio.org/v1alpha1", "Namespace", "namespace") + f"  namespace: app-{t}\n")
    write("topologies/edge/placement.yaml",
          *(HEAD.format(TOPOLOGY, "Template", f"app-{t}") + f"  templateId: app-{t}:v1\n" for t in range(3)),
          HEAD.format(TOPOLOGY, "Sites", "edge") + "  select:\n    metadata:\n      Site.tier: edge\n",
          HEAD.format(TOPOLOGY, "Placement", "edge") + "  templates:\n"
          + "".join(f"  - template: app-{t}\n    sites: [edge]\n" for t in range(3)))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["stream", apps]:
            sys.stdout.write(stream(int(apps)))
        case ["fleet", sites, directory]:
            fleet(int(sites), pathlib.Path(directory))
        case _:
            sys.exit(__doc__)
