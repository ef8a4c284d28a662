"""Expressions take time in proportion to the sites and to the expanded resources."""
from collections.abc import Iterator

from harness import Bench, Cost, Row, check, need
from scaling import growth

TOPOLOGY = "topology.nephio.org/v1alpha1"
EXPANDED = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {name}
  annotations:
    fn.kweave.dev/expand: "true"
data:
  value: "result {{{{ {expression} }}}}"
"""
ADDRESS = "'10.0.0.0/8' | cidrsubnet(16, site.metadata['Site.number']) | cidrhost(1)"


def resource(api_version: str, kind: str, name: str, rest: str) -> str:
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}\n"


def render(bench: Bench, sites: int, files: dict[str, list[str]], directory: str, results: list[str]) -> Cost:
    """The cost of a new fleet's first render, which must write just these results below the directory."""
    def new_fleet() -> None:
        bench.remove("fleet")
        bench.write("fleet/fleet.yaml", resource("fn.kweave.dev/v1alpha1", "Fleet", "bench", ""))
        for number in range(sites):
            site = resource("metadata.nephio.org/v1alpha1", "Site", "metadata", f"spec: {{number: {number}}}")
            bench.write(f"fleet/sites/site-{number}/site.yaml", site)
        for name, documents in files.items():
            bench.write(f"fleet/{name}", "---\n".join(documents))

    cost: Cost = bench.measure(["kweave", "render", "fleet"], before=new_fleet)
    lines = [line for file in (bench.root / "fleet" / directory).rglob("*.yaml") for line in file.read_text().splitlines()]
    found = [line.split("result ")[1].strip("\"'") for line in lines if line.startswith("  value: ")]
    check(sorted(found) == sorted(results), f"{directory} holds other results than expected: {found[:3]}")
    return cost


def more_expressions(bench: Bench) -> Iterator[Row]:
    """Expressions on ten times the sites, ten times the resources, and ten times both."""
    need("kweave")
    every_site = resource(TOPOLOGY, "Sites", "all", "spec: {select: {}}")
    placement = [
        resource(TOPOLOGY, "Template", "app", "spec: {templateId: app}"),
        every_site,
        resource(TOPOLOGY, "Placement", "all", "spec: {templates: [{template: app, sites: [all]}]}"),
    ]

    def sites(count: int) -> Cost:
        template = [EXPANDED.format(name="address", expression=ADDRESS)]
        files = {"templates/app/app.yaml": template, "topologies/all/placement.yaml": placement}
        return render(bench, count, files, "clusters", [f"10.{n // 256}.{n % 256}.1" for n in range(count)])

    def resources(count: int) -> Cost:
        table = "data:\n" + "".join(f"  key-{n}: value-{n}\n" for n in range(count))
        template = [resource("v1", "ConfigMap", "table", table)]
        for n in range(count):
            expression = f"get('', 'v1', 'ConfigMap', 'table').data['key-{n}']"
            template.append(EXPANDED.format(name=f"reader-{n}", expression=expression))
        files = {"templates/app/app.yaml": template, "topologies/all/placement.yaml": placement}
        return render(bench, 1, files, "clusters", [f"value-{n}" for n in range(count)])

    def both(count: int) -> Cost:
        peers = [EXPANDED.format(name=f"peer-{n}", expression=f"sites[{n}].id") for n in range(count)]
        files = {"topologies/all/peers.yaml": [every_site, *peers]}
        return render(bench, count, files, "topologies", [f"site-{n}" for n in range(count)])

    yield growth("Expressions, one on each of {} sites", bench.size(200), sites)
    yield growth("Expressions, {} resources that call get", bench.size(500), resources)
    yield growth("Expressions, {} resources over as many sites", bench.size(500), both)


GROUPS = {"more-expressions": more_expressions}
