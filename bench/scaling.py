"""Ten times the input may cost twelve times the time and memory."""
from collections.abc import Callable, Iterator, Sequence

import workload
from directories import RENDER, check_every_site_has, new_fleet
from harness import Bench, Command, Cost, Row, check, megabytes, need, verdict
from streams import IMAGES, LABELS, NEW_IMAGE

MOST = 12
HEAD = "apiVersion: {}\nkind: {}\nmetadata:\n  name: {}\n"
OWN = "fn.kweave.dev/v1alpha1"


def growth(work: str, size: int, cost_of: Callable[[int], Cost]) -> Row:
    small, large = cost_of(size), cost_of(10 * size)
    ratios = {"time": large.seconds / small.seconds}
    if large.memory and small.memory:
        ratios["memory"] = large.memory / small.memory
    return Row(work.format(f"{10 * size:,}"), str(large), f"a tenth {small}",
               ", ".join(f"{ratio:.1f}× the {name}" for name, ratio in ratios.items()),
               megabytes(large.memory), f"{MOST}× or less", verdict(max(ratios.values()) <= MOST))


def filtered(bench: Bench, pipeline: Sequence[Command], text: str, mark: str, count: int) -> Cost:
    """The cost of a pipeline whose output must hold `mark` so many times."""
    output = bench.root / "output.yaml"
    cost = bench.measure(*pipeline, stdin=bench.write("input.yaml", text), stdout=output)
    found = output.read_text().count(mark)
    check(found == count, f"{mark!r} is in the output {found} times, not {count}")
    return cost


def lines(template: str, count: int) -> str:
    return "".join(template.format(number) + "\n" for number in range(count))


def more_apps(bench: Bench) -> Iterator[Row]:
    """Images and labels on 1,000 and 10,000 apps."""
    yield growth("Images and labels, {} apps", bench.size(1_000),
                 lambda apps: filtered(bench, [IMAGES, LABELS], workload.stream(apps), NEW_IMAGE, apps))


def more_sites(bench: Bench) -> Iterator[Row]:
    """Placement, and the whole render, on 200 and 2,000 sites."""
    need("kweave")

    def cost_of(command: Command, directory: str, sites: int) -> Cost:
        cost = bench.measure(command, before=lambda: new_fleet(bench, sites))
        check_every_site_has(bench, directory, sites)
        return cost

    place = ["kweave", "eval", "place", "fleet"]
    yield growth("Place, {} sites", bench.size(200), lambda sites: cost_of(place, "deployments", sites))
    yield growth("Render, {} sites", bench.size(200), lambda sites: cost_of(RENDER, "clusters", sites))


def more_rules(bench: Bench) -> Iterator[Row]:
    """2,000 and 20,000 image rules, and as many allow entries, each with a resource of its own."""
    def images(count: int) -> Cost:
        rules = lines("  - {{name: shop/app-{0}, newTag: changed}}", count)
        config = bench.write("config.yaml", HEAD.format(OWN, "Images", "rules") + f"spec:\n  images:\n{rules}")
        pod = "---\n" + HEAD.format("v1", "Pod", "app-{0}") + "spec:\n  containers:\n  - image: shop/app-{0}:1.0"
        return filtered(bench, [["kweave-images", "--config", config]], lines(pod, count), ":changed", count)

    def selector(count: int) -> Cost:
        spec = "spec:\n  resourceSelector:\n    allow:\n" + lines("    - groupKind: Kind{0}.example.com", count)
        config = bench.write("config.yaml", HEAD.format(OWN, "Labels", "rules") + spec)
        resources = lines("---\n" + HEAD.format("example.com/v1", "Kind{0}", "app"), count)
        return filtered(bench, [[*LABELS, "--config", config]], resources, "release: stable", count)

    yield growth("Images, {} rules and pods", bench.size(2_000), images)
    yield growth("Labels, {} allow entries and kinds", bench.size(2_000), selector)


def more_keys(bench: Bench) -> Iterator[Row]:
    """10,000 and 100,000 keys in one mapping, labelled, merged and gathered."""
    def labels(count: int) -> Cost:
        spec = "spec:\n  labels:\n" + lines("    new-{0}: changed", count)
        config = bench.write("config.yaml", HEAD.format(OWN, "Labels", "keys") + spec)
        service = HEAD.format("v1", "Service", "keys") + "  labels:\n" + lines("    old-{0}: kept", count)
        return filtered(bench, [["kweave-labels", "--config", config]], service, ": changed", count)

    def merge(count: int) -> Cost:
        head = HEAD.format("v1", "ConfigMap", "keys")
        target = head + "data:\n" + lines("  key-{0}: old", count)
        source = head + "  annotations:\n    nephio.org/merge: Override\ndata:\n" + lines("  key-{0}: changed", count)
        return filtered(bench, [["kweave-merge"]], f"{target}---\n{source}", ": changed", count)

    def metadata(count: int) -> Cost:
        site = HEAD.format("metadata.nephio.org/v1alpha1", "Site", "keys") + "spec:\n" + lines("  key-{0}: a", count)
        return filtered(bench, [["kweave-metadata"]], site, "Site.key-", count)

    for name, cost_of in [("Labels", labels), ("Merge", merge), ("Metadata", metadata)]:
        yield growth(name + ", {} keys in one mapping", bench.size(10_000), cost_of)


GROUPS = {"more-apps": more_apps, "more-sites": more_sites, "more-rules": more_rules, "more-keys": more_keys}
