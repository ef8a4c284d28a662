"""Ten times as many overrides, approvals, baseline entries, policies, schemas and images in a layout."""
import hashlib
import json
from collections.abc import Iterator

from directories import RENDER, TEMPLATES, new_fleet
from harness import Bench, Cost, Row, check, need
from operating import IN_FLEET, replace
from scaling import HEAD, growth, lines
from shipping import SHIP, commit, git, start_git

OVERRIDE = "  annotations: {nephio.org/merge: Override}\n"
POLICY = """\
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: policy-{0}}}
spec:
  matchConstraints:
    resourceRules:
    - {{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}}
  validations:
  - {{expression: "object.metadata.name != 'refused-{0}'"}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{name: policy-{0}}}
spec: {{policyName: policy-{0}, validationActions: [Warn]}}"""


def more_overrides(bench: Bench) -> Iterator[Row]:
    """One override on each of 200 and 2,000 sites, and as many on one site."""
    need("kweave")

    def cost_of(sites: int, each: int) -> Cost:
        def write() -> None:
            new_fleet(bench, sites)
            for site in range(sites):
                for number in range(each):
                    directory = f"fleet/overrides/region-{site % 50}/site-{site}/edge-app-0"
                    head = HEAD.format("v1", "ConfigMap", f"own-{number}") + "  namespace: app-0\n"
                    bench.write(f"{directory}/{number}.yaml", f"{head}---\n{head}{OVERRIDE}data: {{a: overridden}}\n")

        cost = bench.measure(RENDER, before=write)
        found = sum(file.read_text().count("overridden") for file in bench.root.glob("fleet/clusters/**/*.yaml"))
        check(found == sites * each, f"{found} overrides have arrived, not {sites * each}")
        return cost

    yield growth("Overrides, one on each of {} sites", bench.size(200), lambda count: cost_of(count, 1))
    yield growth("Overrides, {} on one site", bench.size(200), lambda count: cost_of(1, count))


def more_approvals(bench: Bench) -> Iterator[Row]:
    """A ship of 200 and 2,000 sites, with as many files that each approve one deployment, and one that approves all."""
    need("kweave", "git")

    def cost_of(sites: int) -> Cost:
        new_fleet(bench, sites)
        replace(bench.root / "fleet/fleet.yaml", "autoApprove: true", "autoApprove: false")
        start_git(bench)
        bench.run([*SHIP, "--init"])
        bench.run([*IN_FLEET, "approve", "region-0/site-0/edge-app-0"])
        [file] = bench.root.glob("fleet/approvals/*")
        for number in range(1, sites):
            text = file.read_text().replace("region-0/site-0/", f"region-{number % 50}/site-{number}/")
            bench.write(f"stale/{number}.yaml", text.replace(file.stem, f"stale-{number}"))
        bench.run([*IN_FLEET, "approve", "*"])
        for stale in bench.root.glob("stale/*"):
            stale.rename(file.with_name(stale.name))
        commit(bench)
        empty = git(bench, "rev-parse", "shipped")
        cost = bench.measure(SHIP, before=lambda: git(bench, "branch", "-f", "shipped", empty))
        found = git(bench, "ls-tree", "-r", "--name-only", "shipped", "clusters").count("/workload.yaml")
        check(found == TEMPLATES * sites, f"the branch holds {found} deployments, not {TEMPLATES * sites}")
        return cost

    yield growth("Approvals, {} files and sites", bench.size(200), cost_of)


def validated(bench: Bench, resources: str, options: list[str], said: str, count: int) -> Cost:
    """The cost of `kweave validate`, which must say `said` so many times."""
    bench.write("resources.yaml", resources)
    output = bench.root / "output"
    cost = bench.measure(["sh", "-c", 'exec kweave validate resources.yaml "$@" 2>&1', "sh", *options], stdout=output)
    check(output.read_text().count(said) == count, f"{said!r} is not said {count} times: {output.read_text()[-500:]}")
    return cost


def more_checks(bench: Bench) -> Iterator[Row]:
    """kweave validate with ten times as many errors in its baseline, policies, schemas, and fields in one schema."""
    need("kweave")

    def baseline(count: int) -> Cost:
        wrong = lines("---\n" + HEAD.format("v1", "ConfigMap", "app-{0}") + "date: {{}}", count)
        bench.write("resources.yaml", wrong)
        bench.run(["kweave", "validate", "resources.yaml", "--write-baseline", "baseline"])
        return validated(bench, wrong, ["--baseline", "baseline"], f"Checked {count} resources", 1)

    def policies(count: int) -> Cost:
        bench.write("policies.yaml", lines(POLICY, count))
        resources = lines("---\n" + HEAD.format("v1", "ConfigMap", "app-{0}"), 20) + "---\n"
        resources += HEAD.format("v1", "ConfigMap", f"refused-{count - 1}")
        return validated(bench, resources, ["--policy", "policies.yaml"], "warning: ", 1)

    def schemas(kinds: int, fields: int) -> Cost:
        properties = {f"field{number}": {"type": "string"} for number in range(fields)}
        spec = {"type": "object", "additionalProperties": False, "properties": properties}
        for number in range(kinds):
            bench.write(f"schemas/example.com/kind{number}_v1.json", json.dumps({"properties": {"spec": spec}}))
        resource = "---\n" + HEAD.format("example.com/v1", "Kind{0}", "app") + "spec:\n" + lines("  field{0}: a", fields)
        return validated(bench, lines(resource, kinds), ["--strict", "--schemas", "schemas"], f"Checked {kinds} ", 1)

    yield growth("A baseline of {} errors", bench.size(2_000), baseline)
    yield growth("{} policies", bench.size(200), policies)
    yield growth("{} schemas", bench.size(1_000), lambda count: schemas(count, 5))
    yield growth("A schema of {} fields", bench.size(5_000), lambda count: schemas(1, count))


def more_layout(bench: Bench) -> Iterator[Row]:
    """A copy of 200 and 2,000 images from one OCI layout to another."""
    need("kweave")

    def blob(kind: str, **fields: object) -> dict[str, object]:
        text = json.dumps(fields)
        digest = hashlib.sha256(text.encode()).hexdigest()
        bench.write(f"from/blobs/sha256/{digest}", text)
        return {"mediaType": f"application/vnd.oci.image.{kind}.v1+json", "digest": f"sha256:{digest}", "size": len(text)}

    def image(number: int) -> dict[str, object]:
        manifest = blob("manifest", schemaVersion=2, config=blob("config", author=str(number)), layers=[])
        return {**manifest, "annotations": {"org.opencontainers.image.ref.name": f"example.com/app-{number}:1"}}

    def cost_of(count: int) -> Cost:
        bench.write("from/oci-layout", '{"imageLayoutVersion": "1.0.0"}')
        bench.write("from/index.json", json.dumps({"schemaVersion": 2, "manifests": list(map(image, range(count)))}))
        output = bench.root / "output"
        copy = ["kweave", "images", "copy", "--from-layout", "from", "--to", "oci:to"]
        cost = bench.measure(copy, before=lambda: bench.remove("to"), stdout=output)
        check(f"{count} images copied" in output.read_text(), f"kweave says: {output.read_text()[-500:]}")
        return cost

    yield growth("A layout of {} images", bench.size(200), cost_of)


GROUPS = {"more-overrides": more_overrides, "more-approvals": more_approvals, "more-checks": more_checks,
          "more-layout": more_layout}
