"""`kweave live` on many sites of one API server, against a `kubectl diff` for each."""
import json
import random
import statistics
from collections import Counter
from collections.abc import Iterator

import api_server
import workload
from harness import Bench, Cost, Row, check, need, speed_row

SAMPLE = 20


def write_fleet(bench: Bench, sites: list[str]) -> None:
    """Each site has a Namespace of its own, with a Deployment, a Service and a ConfigMap."""
    head, topology = workload.HEAD, workload.TOPOLOGY
    bench.write("fleet/fleet.yaml", head.format("fn.kweave.dev/v1alpha1", "Fleet", "bench") + "  autoApprove: true\n")
    for site in sites:
        metadata = head.format("metadata.nephio.org/v1alpha1", "Site", "metadata") + "  tier: edge\n"
        bench.write(f"fleet/sites/{site}/site.yaml", metadata)
    bench.write("fleet/templates/app/v1/workload.yaml", "---\n".join([
        "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: _\n",
        workload.APP.format(i=0, team=0).replace("  namespace: team-0\n", ""),
        "apiVersion: workload.plugin.nephio.org/v1alpha1\nkind: Namespace\nmetadata:\n  name: namespace\n"
        "  annotations:\n    fn.kweave.dev/expand: \"true\"\nspec:\n  namespace: \"{{ site.id }}\"\n",
    ]))
    bench.write("fleet/topologies/edge/placement.yaml", "---\n".join([
        head.format(topology, "Template", "app") + "  templateId: app:v1\n",
        head.format(topology, "Sites", "edge") + "  select:\n    metadata:\n      Site.tier: edge\n",
        head.format(topology, "Placement", "edge") + "  templates:\n  - template: app\n    sites: [edge]\n",
    ]))
    bench.run(["kweave", "-C", "fleet", "render"])


def live(bench: Bench) -> Iterator[Row]:
    """live on 1,000 sites of one API server, against a kubectl diff for each, from a sample."""
    need("kweave", *api_server.TOOLS)
    sites, output = [f"site-{number}" for number in range(bench.size(1_000))], bench.root / "output"
    write_fleet(bench, sites)
    with api_server.api_server(bench.root / "server") as server:
        # kubectl gets a kubeconfig with one context, so that it does not pay for reading a thousand.
        one, whole = bench.write("one", server.kubeconfig(["one"])), bench.write("whole", server.kubeconfig(sites))
        kubectl = ["kubectl", "--kubeconfig", str(one), "--context=one", f"--cache-dir={bench.root / 'cache'}"]
        bench.run([*kubectl, "apply", "--server-side", "-R", "-f", "fleet/clusters"])

        # No controller runs, so no Deployment is ready, and `live` also looks for the pods of each.
        ours = bench.measure(["env", f"KUBECONFIG={whole}", "kweave", "-C", "fleet", "live", "-o", "json"], stdout=output)
        healths = Counter(entry["health"] for entry in json.loads(output.read_text()))
        check(healths == {"Progressing": len(sites)}, f"live finds {healths}")

        sample = random.Random(1).sample(sites, min(SAMPLE, len(sites)))
        times = [bench.run([*kubectl, "diff", "--server-side", "-R", "-f", f"fleet/clusters/{site}"]) for site in sample]
    theirs = Cost(statistics.median(times) * len(sites), None)
    peer = f"`kubectl diff` for each, from {len(sample)}:"
    yield speed_row(f"live, {len(sites):,} sites of one API server", ours, peer, theirs, at_least=10)


GROUPS = {"live": live}
