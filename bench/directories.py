"""The kweave command on directories, against kpt, cp and find."""
import itertools
from collections.abc import Iterator

import workload
from harness import (ONE_THREAD, Bench, Command, Cost, Data, Row, check, check_same_data, data, digest, memory_row,
                     need, speed_row, time_row)
from streams import NEW_IMAGE

RENDER = ["kweave", "render", "fleet"]
TEMPLATES = 3
KPTFILE = f"""\
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: apps
pipeline:
  mutators:
  - exec: kweave-images
    configMap:
      shop/web: {NEW_IMAGE}
  - exec: kweave-labels
    configMap:
      release: stable
"""


def new_fleet(bench: Bench, sites: int) -> None:
    bench.remove("fleet")
    workload.fleet(sites, bench.root / "fleet")


def check_every_site_has(bench: Bench, directory: str, sites: int) -> None:
    found = len(list((bench.root / "fleet" / directory).glob("*/*/edge-app-*")))
    check(found == TEMPLATES * sites, f"{directory} holds {found} deployments, not {TEMPLATES * sites}")


def package(bench: Bench) -> Iterator[Row]:
    """kweave render on 1,000 apps, against kpt fn render with the same Kptfile."""
    need("kweave", "kpt", "yq")
    apps = [workload.APP.format(i=number, team=number % 20) for number in range(bench.size(1_000))]

    def new_package() -> None:
        bench.remove("apps")
        bench.write("apps/Kptfile", KPTFILE)
        for number, app in enumerate(apps):
            bench.write(f"apps/app-{number}.yaml", app)

    def render(command: Command) -> tuple[Cost, list[Data]]:
        return bench.measure(command, before=new_package), data(*sorted(bench.root.glob("apps/*.yaml")))

    ours, our_data = render(["kweave", "render", "apps"])
    theirs, their_data = render(["kpt", "fn", "render", "--allow-exec", "apps"])
    check(NEW_IMAGE in str(our_data), "kweave changed nothing")
    check_same_data(our_data, their_data, "kpt")
    yield speed_row(f"Render, {len(apps):,} apps", ours, "kpt fn render", theirs, at_least=50)


def fleet(bench: Bench) -> Iterator[Row]:
    """kweave render on 10,000 sites, anew and again, against cp -r of the result."""
    need("kweave")
    sites, root = bench.size(10_000), bench.root / "fleet"
    first = bench.measure(RENDER, before=lambda: new_fleet(bench, sites))
    check_every_site_has(bench, "clusters", sites)
    copy = bench.measure(["cp", "-r", "fleet", "copy"], before=lambda: bench.remove("copy"))
    yield time_row(f"Render, {sites:,} sites, {TEMPLATES * sites:,} deployments", first, "cp -r", copy, at_most=2)
    yield memory_row("That render", first, at_most=1 << 30)

    again = bench.measure(RENDER)
    check(digest(root) == digest(bench.root / "copy"), "a second render changed something")
    yield time_row("Again, nothing changed", again, "cp -r", copy, at_most=1)

    site, moves = root / "sites/region-0/site-0/site.yaml", itertools.count(1)
    original = site.read_text()
    changed = bench.measure(RENDER, before=lambda: site.write_text(original.replace("region-0", f"moved-{next(moves)}")))
    followers = [path for path in root.glob("clusters/region-0/site-0/*/*") if f"moved-{bench.runs}" in path.read_text()]
    check(len(followers) == TEMPLATES, f"{len(followers)} of the site's {TEMPLATES} deployments followed its change")
    yield time_row("Again, one site changed", changed, "cp -r", copy, at_most=1)


def query(bench: Bench) -> Iterator[Row]:
    """A query by two keys over 10,000 rendered sites, against find -ls."""
    need("kweave")
    sites, output = bench.size(10_000), bench.root / "output"
    new_fleet(bench, sites)
    bench.run(RENDER)
    bench.run(["kweave", "index", "fleet"])
    ours = bench.measure(["kweave", "query", "sites", "Site.tier=edge,Site.region=region-7", "-C", "fleet"], stdout=output)
    found = sorted(word for word in output.read_text().split() if "/site-" in word)
    check(found == sorted(f"region-7/site-{number}" for number in range(7, sites, 50)), f"the query found {found[:5]}…")
    theirs = bench.measure(["find", "fleet", "-ls"], stdout=output)
    yield time_row(f"Query by two keys, {sites:,} sites", ours, "find -ls", theirs, at_most=2)


def fleet_threads(bench: Bench) -> Iterator[Row]:
    """A fleet's files after a render on one thread and on all."""
    need("kweave")
    sites = max(bench.size(2_000), 100)

    def render(command: Command) -> tuple[Cost, bytes]:
        return bench.measure(command, before=lambda: new_fleet(bench, sites)), digest(bench.root / "fleet")

    (on_many, many), (on_one, one) = render(RENDER), render(ONE_THREAD + RENDER)
    check_every_site_has(bench, "clusters", sites)
    check(many == one, "the files depend on the number of threads")
    yield Row(f"Render, {sites:,} sites", str(on_many), f"one thread {on_one}", target="the same bytes", verdict="met")


GROUPS = {"package": package, "fleet": fleet, "query": query, "fleet-threads": fleet_threads}
