"""Replacements and namespace, against kustomize and at ten times the size."""
import json
from collections.abc import Iterator
from typing import Any

import workload
from harness import Bench, Cost, Row, check, check_same_data, data, need, speed_row
from scaling import filtered, growth

NAMESPACE = ["kweave-namespace", "namespace=production"]
REPLACEMENTS = ["kweave-replacements", "--config", "replacements.json"]


def write_replacements(bench: Bench, apps: int) -> list[dict[str, Any]]:
    """Each app's Service gives its name to the app's Deployment, and one Service its port to them all."""
    own = [{
        "source": {"kind": "Service", "name": f"app-{app}"},
        "targets": [{
            "select": {"kind": "Deployment", "name": f"app-{app}"},
            "fieldPaths": ["spec.template.spec.containers.[name=app].env.[name=LOG_LEVEL].value"],
        }],
    } for app in range(apps)]
    shared = {
        "source": {"kind": "Service", "name": "app-0", "fieldPath": "spec.ports.0.port"},
        "targets": [{
            "select": {"kind": "Deployment"},
            "fieldPaths": ["spec.template.spec.containers.[name=app].ports.0.containerPort"],
        }],
    }
    replacements: list[dict[str, Any]] = [*own, shared]
    config = {"apiVersion": "fn.kpt.dev/v1alpha1", "kind": "ApplyReplacements", "replacements": replacements}
    bench.write("replacements.json", json.dumps(config))
    return replacements


def against_kustomize(bench: Bench, name: str, command: list[str], settings: dict[str, Any]) -> Row:
    need("kustomize", "yq")
    apps, ours, theirs = bench.size(1_000), bench.root / "kweave.yaml", bench.root / "kustomize.yaml"
    source = bench.write("apps.yaml", workload.stream(apps))
    kustomization = {"resources": ["apps.yaml"], "sortOptions": {"order": "fifo"}, **settings}
    bench.write("kustomization.yaml", json.dumps(kustomization))
    our_cost = bench.measure(command, stdin=source, stdout=ours)
    their_cost = bench.measure(["kustomize", "build"], stdout=theirs)
    check(ours.read_bytes() != source.read_bytes(), "kweave changed nothing")
    check_same_data(data(ours), data(theirs), "kustomize")
    return speed_row(f"{name}, {apps:,} apps", our_cost, "kustomize", their_cost, at_least=50)


def replacements(bench: Bench) -> Iterator[Row]:
    """A replacement for each of 1,000 apps and one for all, against kustomize; then ten times as many."""
    def cost_of(apps: int) -> Cost:
        write_replacements(bench, apps)
        return filtered(bench, [REPLACEMENTS], workload.stream(apps), "value: app-", apps)

    settings = {"replacements": write_replacements(bench, bench.size(1_000))}
    yield against_kustomize(bench, "Replacements", REPLACEMENTS, settings)
    yield growth("Replacements, {} apps", bench.size(1_000), cost_of)


def namespace(bench: Bench) -> Iterator[Row]:
    """1,000 apps moved to one namespace, against kustomize; then ten times as many."""
    def cost_of(apps: int) -> Cost:
        return filtered(bench, [NAMESPACE], workload.stream(apps), "namespace: production", 3 * apps)

    yield against_kustomize(bench, "Namespace", NAMESPACE, {"namespace": "production"})
    yield growth("Namespace, {} apps", bench.size(1_000), cost_of)


GROUPS = {"replacements": replacements, "namespace": namespace}
