"""Validation, review and why on a large fleet, against the commands that they build on."""
import json
from collections.abc import Iterator
from pathlib import Path

from directories import RENDER, TEMPLATES, check_every_site_has, new_fleet
from harness import Bench, Cost, Row, check, need, time_row

IN_FLEET = ["kweave", "-C", "fleet"]


def replace(file: Path, old: str, new: str) -> None:
    check(old in file.read_text(), f"{old} is not in {file}")
    file.write_text(file.read_text().replace(old, new))


def validation(bench: Bench) -> Iterator[Row]:
    """A render of 10,000 sites with validate: true, anew and again, against one without."""
    need("kweave")
    sites = bench.size(10_000)

    def new_validating_fleet() -> None:
        new_fleet(bench, sites)
        replace(bench.root / "fleet/fleet.yaml", "spec:\n", "spec:\n  validate: true\n")

    plain, plain_again = bench.measure(RENDER, before=lambda: new_fleet(bench, sites)), bench.measure(RENDER)
    checked, checked_again = bench.measure(RENDER, before=new_validating_fleet), bench.measure(RENDER)
    check_every_site_has(bench, "clusters", sites)
    yield time_row(f"Render with validation, {TEMPLATES * sites:,} deployments", checked, "without", plain, at_most=1.3)
    yield time_row("Again, nothing changed", checked_again, "without", plain_again, at_most=1.3)


def operating(bench: Bench) -> Iterator[Row]:
    """review and why on 10,000 rendered sites, against a render that changes nothing and status."""
    need("kweave")
    sites, output = bench.size(10_000), bench.root / "output"
    new_fleet(bench, sites)
    bench.run(RENDER)
    status = bench.measure([*IN_FLEET, "status"], stdout=output)
    why = bench.measure([*IN_FLEET, "why", "region-7/site-7"], stdout=output)
    check(output.read_text().count(") reaches ") == TEMPLATES, "why does not list the site's deployments")
    yield time_row(f"why, {TEMPLATES * sites:,} deployments", why, "status", status, at_most=1)

    def review(work: str, expected: list[int], render: Cost) -> Row:
        cost = bench.measure([*IN_FLEET, "review", "-o", "json"], stdout=output)
        sizes = [len(group["deployments"]) for group in json.loads(output.read_text())["groups"]]
        check(sizes == expected, f"the groups have {sizes[:5]} deployments, not {expected}")
        return time_row(work, cost, "a render that changes nothing", render, at_most=2)

    settled = bench.measure(RENDER)
    yield review("review, nothing changed", [], settled)
    replace(bench.root / "fleet/fleet.yaml", "autoApprove: true", "autoApprove: false")
    for number, template in enumerate(sorted(bench.root.glob("fleet/templates/*/v1/workload.yaml")), 1):
        replace(template, "shop/web:1.0", "shop/web:2.0")
        if number in (1, TEMPLATES):
            yield review(f"review, a new image for {number * sites:,}, not yet rendered", [sites] * number, settled)
    bench.run(RENDER)
    yield review(f"review, {TEMPLATES * sites:,} await approval", [sites] * TEMPLATES, bench.measure(RENDER))


GROUPS = {"validation": validation, "operating": operating}
