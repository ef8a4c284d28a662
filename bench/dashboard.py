"""The dashboard of a large fleet: its size, the time to write it, and its speed in Chromium."""
import json
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from directories import RENDER, TEMPLATES, new_fleet
from harness import MB, Bench, Cost, Row, Skipped, check, megabytes, need, time_row, verdict

BROWSER_TESTS = Path(__file__).resolve().parent.parent / "tests/browser"


def change_everything(bench: Bench, sites: int) -> None:
    """Every deployment awaits approval, and a third of them for a value that differs on each site."""
    new_fleet(bench, sites)
    bench.run(RENDER)
    root = bench.root / "fleet"
    edits = {"fleet.yaml": ("autoApprove: true", "autoApprove: false"),
             "templates/app-0/v1/workload.yaml": ("value: info", "value: debug"),
             "templates/app-1/v1/workload.yaml": ("shop/web:1.0", "shop/web:2.0"),
             "templates/app-2/v1/workload.yaml": ("site.metadata['Site.region']", "site.id")}
    for name, (old, new) in edits.items():
        (root / name).write_text((root / name).read_text().replace(old, new))
    bench.run(RENDER)


def browser_rows(bench: Bench, sites: int) -> Iterator[Row]:
    need("chromium", "node")
    if not (BROWSER_TESTS / "node_modules").is_dir():
        raise Skipped("run `npm ci` in tests/browser")
    output, runs = bench.root / "timing.json", []
    for _ in range(bench.runs):
        bench.run(["node", BROWSER_TESTS / "timing.js", shutil.which("chromium") or "", "page.html"], stdout=output)
        runs.append(json.loads(output.read_text()))
    headline, found = runs[0]["headline"], runs[0]["found"]
    check(headline == f"{TEMPLATES * sites:,} deployments await approval", f"the overview says {headline!r}")
    check(found.startswith(f"{len(range(7, sites, 50))} of "), f"the search found {found!r}")

    first = statistics.median(run["firstView"] for run in runs)
    slowest = statistics.median(max(run["filters"]) for run in runs)
    yield Row("Its first view, in Chromium", str(Cost(first, None)), target="2 s or less", verdict=verdict(first <= 2))
    yield Row("The slowest of five filters", str(Cost(slowest, None)), target="200 ms or less", verdict=verdict(slowest <= 0.2))


def dashboard(bench: Bench) -> Iterator[Row]:
    """kweave dashboard on 30,000 changed deployments, against kweave review, and its page in Chromium."""
    need("kweave")
    sites = bench.size(10_000)
    change_everything(bench, sites)
    review = bench.measure(["kweave", "-C", "fleet", "review"])
    ours = bench.measure(["kweave", "-C", "fleet", "dashboard", "--output", "../page.html"])
    yield time_row(f"Dashboard, {TEMPLATES * sites:,} changed deployments", ours, "kweave review", review, at_most=1.5)
    size = (bench.root / "page.html").stat().st_size
    yield Row("Its file", megabytes(size), target="under 10 MB", verdict=verdict(size < 10 * MB))
    yield from browser_rows(bench, sites)


GROUPS = {"dashboard": dashboard}
