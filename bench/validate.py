"""kweave validate, against kubeconform."""
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Data, Row, check, need, speed_row
from workload import APP

TYPES = Path(__file__).resolve().parent.parent / "functions/validate/src/built_in/types.txt"
SCALARS = {"bool": ["boolean"], "int32": ["integer"], "int64": ["integer"], "number": ["number"],
           "intOrString": ["integer", "string"], "quantity": ["number", "string"]}
CERTIFICATE = """\
apiVersion: example.com/v1
kind: Certificate
metadata:
  name: app-{i}
  namespace: team-{team}
spec:
  secretName: app-{i}-tls
  dnsNames: [app-{i}.example.com, www.app-{i}.example.com]
  issuerRef: {{kind: ClusterIssuer, name: public}}
"""


def strict(required: list[str], **properties: Data) -> Data:
    schema = {"type": "object", "additionalProperties": False, "properties": properties}
    # kubeconform takes a schema with an empty `required` for none at all.
    return {**schema, "required": required} if required else schema


def built_in_schema(shape: str, types: dict[str, list[str]]) -> Data:
    """A schema in the form of kubeconform's `standalone-strict` ones, which it would otherwise download."""
    shape = shape.split("@")[0]
    if shape.startswith("[]"):
        return {"type": ["array", "null"], "items": built_in_schema(shape[2:], types)}
    if shape.startswith("{}"):
        return {"type": ["object", "null"], "additionalProperties": built_in_schema(shape[2:], types)}
    if shape in types:
        fields = dict(field.split(":") for field in types[shape])
        return strict([], **{name: built_in_schema(inner, types) for name, inner in fields.items()})
    return {} if shape == "any" else {"type": [*SCALARS.get(shape, ["string"]), "null"]}


def write_schemas(bench: Bench) -> None:
    types = {words[0]: words[2:] for words in map(str.split, TYPES.read_text().splitlines()[1:])}
    for name in "apps.v1.Deployment", "core.v1.Service", "core.v1.ConfigMap":
        bench.write(f"built-in/{name.split('.')[2].lower()}.json", json.dumps(built_in_schema(name, types)))
    text = {"type": "string"}
    spec = strict(["secretName", "issuerRef"], secretName=text,
                  dnsNames={"type": "array", "items": {"type": "string", "pattern": "^[a-z0-9.-]+$"}},
                  issuerRef=strict(["name"], name=text, kind={"type": "string", "enum": ["Issuer", "ClusterIssuer"]}))
    schema = strict(["spec"], apiVersion=text, kind=text, metadata={"type": "object"}, spec=spec)
    bench.write("schemas/example.com/certificate_v1.json", json.dumps(schema))


def validate(bench: Bench) -> Iterator[Row]:
    """kweave validate on 10,000 resources with their schemas on disk, against kubeconform."""
    need("kweave", "kubeconform")
    write_schemas(bench)
    app = f"{APP}---\n{CERTIFICATE}"
    count, output = bench.size(10_000), bench.root / "output"
    apps = [app.format(i=number, team=number % 20) for number in range(count // app.count("apiVersion:"))]
    bench.write("stream/all.yaml", "---\n".join(apps))
    for number, text in enumerate(apps):
        bench.write(f"files/team-{number % 20}/app-{number}.yaml", text)
    ours = ["kweave", "validate", "--strict", "--schemas", "schemas"]
    theirs = ["kubeconform", "-strict", "-summary", "-n", str(os.cpu_count()),
              "-schema-location", "built-in/{{.ResourceKind}}.json",
              "-schema-location", "schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"]
    for field in "replicas", "dnsNames":
        bench.write("wrong/app.yaml", apps[0].replace(field, field.upper()))
        for command in ours, theirs:
            done = subprocess.run([*command, "wrong"], cwd=bench.root, capture_output=True, text=True)
            check(done.returncode == 1 and field.upper() in done.stdout + done.stderr, f"{command[0]} passes {field.upper()}")
    for directory, form in ("stream", "one file"), ("files", f"{len(apps):,} files"):
        kweave = bench.measure([*ours, directory], stdout=output)
        check(f"Checked {count} resources" in output.read_text(), f"kweave says: {output.read_text()}")
        kubeconform = bench.measure([*theirs, directory], stdout=output)
        check(f"Valid: {count}," in output.read_text(), f"kubeconform says: {output.read_text()}")
        yield speed_row(f"Validate {count:,} resources in {form}", kweave, "kubeconform", kubeconform, at_least=10)


GROUPS = {"validate": validate}
