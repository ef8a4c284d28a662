"""The functions as filters, against yq, kustomize and cat."""
import json
import re
import shutil
import statistics
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import workload
from harness import (MB, ONE_THREAD, Bench, Command, Cost, Data, Failed, Row, Skipped, check,
                     check_same_data, data, memory_row, need, speed_row, time_row)

NEW_IMAGE = "registry.example.com/shop/web:2.0"
IMAGES = ["kweave-images", f"shop/web={NEW_IMAGE}"]
LABELS = ["kweave-labels", "release=stable"]
# They understand no YAML, and mark the practical limit.
SEDS = [["sed", f"s,shop/web:1.0,{NEW_IMAGE},"], ["sed", r"s/labels:$/&\n    release: stable/"]]

# The quickest way to say it to yq: only the paths that the generated apps have.
YQ_EDITS = f"""
with(select(.kind == "Deployment");
  (.spec.template.spec.containers[].image | select(. == "shop/web:1.0")) = "{NEW_IMAGE}"
  | .metadata.labels.release = "stable" | .spec.template.metadata.labels.release = "stable")
| with(select(.kind == "Service"); .metadata.labels.release = "stable")
"""
# Real manifests have more kinds. The built-in ones left out here would show as a difference.
REAL_KINDS = r"^v1/(Pod|Service)$|^apps/v1/(Deployment|DaemonSet|ReplicaSet|StatefulSet)$|^batch/|\.cnrm\."
YQ_REAL_EDITS = """
with(select((.apiVersion + "/" + .kind | test("{kinds}"))
            and .metadata.annotations["config.kubernetes.io/local-config"] != "true");
  (.. | select(key == "image" and kind == "scalar") | select(test("^{name}([:@]|$)"))) = "{image}"
  | .metadata.labels.benchmark = "stable"
  | (select(.kind != "Job" and .kind != "Pod") | .spec | select(. != null) | ..
     | select(key == "metadata" and kind == "map" and (path | contains(["volumeClaimTemplates"]) | not))
    ).labels.benchmark = "stable")
"""
KUSTOMIZATION = """\
resources: [apps.yaml]
images: [{name: shop/web, newName: registry.example.com/shop/web, newTag: "2.0"}]
labels: [{pairs: {release: stable}, includeTemplates: true}]
sortOptions: {order: fifo}
"""


def against_yq(bench: Bench, source: Path, pipeline: Sequence[Command], expression: str) -> tuple[Cost, Cost]:
    ours, theirs = bench.root / "kweave.yaml", bench.root / "yq.yaml"
    our_cost = bench.measure(*pipeline, stdin=source, stdout=ours)
    their_cost = bench.measure(["yq", expression], stdin=source, stdout=theirs)
    check(ours.read_bytes() != source.read_bytes(), "kweave changed nothing")
    check_same_data(data(ours), data(theirs), "yq")
    return our_cost, their_cost


def stream(bench: Bench) -> Iterator[Row]:
    """Images and labels on 10,000 apps, against yq and sed, and their peak memory."""
    need("yq")
    apps = bench.size(10_000)
    source = bench.write("apps.yaml", workload.stream(apps))
    size = source.stat().st_size
    ours, theirs = against_yq(bench, source, [IMAGES, LABELS], YQ_EDITS)
    yield speed_row(f"Images and labels, {apps:,} apps, {size / MB:.1f} MB", ours, "yq", theirs, at_least=60)
    yield memory_row("The larger of those two processes", ours, at_most=2 * size + 10 * MB)

    ours, seds = bench.in_turns(([IMAGES, LABELS], source), (SEDS, source))
    yield time_row("The same, against two seds", ours, "sed", seds, at_most=1)

    # No function reaches this group, so all that is left is to read the YAML, find no fault in it, and write it.
    idle = bench.write("idle.yaml", re.sub(r"apiVersion: .*", "apiVersion: example.com/v1", source.read_text()))
    floor, seds = bench.in_turns(([LABELS, LABELS], idle), (SEDS, source))
    yield Row("Two functions with nothing to edit", str(floor), f"sed {seds}", f"{floor.seconds / seds.seconds:.2f}× the time")


def as_resource_list(text: str) -> str:
    items = "".join("- " + textwrap.indent(document, "  ")[2:] for document in text.split("---\n"))
    return f"apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n{items}"


def forms(bench: Bench) -> Iterator[Row]:
    """The same resources as a ResourceList, in YAML and in JSON, against the stream."""
    need("yq")
    text, output = workload.stream(bench.size(10_000)), bench.root / "output.yaml"
    plain = bench.write("apps.yaml", text)
    bench.run(IMAGES, LABELS, stdin=plain, stdout=output)
    wanted = data(output)
    as_list = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": data(plain)}
    for form, content, is_json in [
        ("YAML", as_resource_list(text), False),
        ("indented JSON", json.dumps(as_list, indent=2), True),
        ("compact JSON", json.dumps(as_list, separators=(",", ":")), True),
    ]:
        source = bench.write("input", content)
        cost = bench.measure(IMAGES, LABELS, stdin=source, stdout=output)
        result = json.loads(output.read_bytes()) if is_json else data(output)[0]
        check_same_data(result["items"], wanted, "the stream")
        ours, baseline = bench.in_turns(([IMAGES, LABELS], source), ([IMAGES, LABELS], plain))
        yield time_row(f"A ResourceList in {form}, {len(content) / MB:.1f} MB", ours, "the stream", baseline,
                       at_most=1.2, scale=len(text) / len(content), unit="the time per byte")
        yield memory_row("The larger of its two processes", cost, at_most=2 * len(content) + 10 * MB)


def static(bench: Bench) -> Iterator[Row]:
    """The binaries of the container images, as scripts/build-static leaves them in target/static."""
    directory = Path(__file__).resolve().parent.parent / "target/static"
    pipeline = [[str(directory / program), setting] for program, setting in [IMAGES, LABELS]]
    if not all(Path(program).exists() for program, _ in pipeline):
        raise Skipped("run `scripts/build-static target/static images labels` first")
    text = workload.stream(bench.size(10_000))
    for form, content in [("a stream", text), ("a ResourceList", as_resource_list(text))]:
        source = bench.write("input", content)
        theirs, ours = bench.in_turns((pipeline, source), ([IMAGES, LABELS], source))
        yield time_row(f"The images' binaries on {form}", theirs, "the installed ones", ours, at_most=1.2)
        cost = bench.measure(*pipeline, stdin=source, stdout=bench.root / "output.yaml")
        yield memory_row("The larger of those two processes", cost, at_most=2 * len(content) + 10 * MB)


def resource_files(directory: Path) -> Iterator[tuple[str, list[Data]]]:
    """The text and documents of each file that holds nothing but resources."""
    for path in sorted(directory.rglob("*.y*ml")):
        try:
            documents = data(path)
        except Failed:
            continue
        if documents and all(isinstance(d, dict) and "apiVersion" in d and "kind" in d for d in documents):
            yield path.read_text().removesuffix("\n") + "\n", documents


def manifests(bench: Bench) -> Iterator[Row]:
    """The same edits on the files of --manifests, joined into one stream, against yq."""
    need("yq")
    if not bench.manifests:
        raise Skipped("no --manifests directory")
    files = list(resource_files(bench.manifests))
    pods = [d["spec"]["template"]["spec"] for _, documents in files for d in documents
            if (d["apiVersion"], d["kind"]) == ("apps/v1", "Deployment") and "template" in d.get("spec", {})]
    images = (container.get("image", "") for pod in pods for container in pod.get("containers", []))
    names = Counter(match[1] for image in images if (match := re.fullmatch(r"([a-z0-9./_-]+):[\w.-]+", image)))
    check(names, f"no Deployment under {bench.manifests} has a tagged image")
    [(name, _)] = names.most_common(1)

    source = bench.write("manifests.yaml", "---\n".join(text for text, _ in files))
    pipeline = [["kweave-images", f"{name}={NEW_IMAGE}"], ["kweave-labels", "benchmark=stable"]]
    expression = YQ_REAL_EDITS.format(kinds=REAL_KINDS, name=name, image=NEW_IMAGE)
    ours, theirs = against_yq(bench, source, pipeline, expression)
    work = f"Images and labels, {len(files)} real files, {source.stat().st_size / MB:.1f} MB"
    yield speed_row(work, ours, "yq", theirs, at_least=25)


def kustomize(bench: Bench) -> Iterator[Row]:
    """Images and labels on 1,000 apps, against kustomize's own transformers."""
    need("kustomize", "yq")
    apps, ours, theirs = bench.size(1_000), bench.root / "kweave.yaml", bench.root / "kustomize.yaml"
    source = bench.write("apps.yaml", workload.stream(apps))
    bench.write("kustomization.yaml", KUSTOMIZATION)
    our_cost = bench.measure(IMAGES, [*LABELS, "allKinds=true"], stdin=source, stdout=ours)
    their_cost = bench.measure(["kustomize", "build"], stdout=theirs)
    check_same_data(data(ours), data(theirs), "kustomize")
    yield speed_row(f"Images and labels, {apps:,} apps", our_cost, "kustomize", their_cost)


def startup(bench: Bench) -> Iterator[Row]:
    """Each everyday filter on one app, against cat."""
    source, output = bench.write("app.yaml", workload.stream(1)), bench.root / "output.yaml"
    for (program, setting), mark in [(IMAGES, NEW_IMAGE), (LABELS, "release: stable")]:
        # Full paths, so that neither pays for a search of the PATH; in turns, so that both meet the same load.
        commands = [[shutil.which("cat") or "cat"], [shutil.which(program) or program, setting]]
        rounds = [[bench.run(command, stdin=source, stdout=output) for command in commands]
                  for _ in range(bench.size(1_000))]
        check(mark in output.read_text(), f"{program} changed nothing")
        theirs, ours = (Cost(statistics.median(times), None) for times in zip(*rounds))
        yield time_row(f"{program}, one app", ours, "cat", theirs, at_most=2)


def stream_threads(bench: Bench) -> Iterator[Row]:
    """A stream's output on one thread and on all."""
    source = bench.write("apps.yaml", workload.stream(bench.size(10_000)))
    pipeline, many, one = [IMAGES, [*LABELS, "runId=auto"]], bench.root / "many.yaml", bench.root / "one.yaml"
    on_many = bench.measure(*pipeline, stdin=source, stdout=many)
    on_one = bench.measure(*(ONE_THREAD + command for command in pipeline), stdin=source, stdout=one)
    check(many.read_bytes() == one.read_bytes(), "the output depends on the number of threads")
    yield Row("Images, labels and run ID", str(on_many), f"one thread {on_one}", target="the same bytes", verdict="met")


GROUPS = {"stream": stream, "forms": forms, "static": static, "manifests": manifests, "kustomize": kustomize, "startup": startup,
          "stream-threads": stream_threads}
