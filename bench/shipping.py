"""Fleets with a shipped branch, against the same fleet in the tree and against a smaller one."""
import itertools
import json
import subprocess
from collections.abc import Iterator

from directories import RENDER, TEMPLATES, new_fleet
from harness import MB, Bench, Cost, Row, check, memory_row, need, time_row

SHIP = ["kweave", "-C", "fleet", "ship"]
SITE = "region-7/site-7"
SETTINGS = {"user.name": "bench", "user.email": "bench@example.com", "commit.gpgSign": "false", "gc.auto": "0"}


def git(bench: Bench, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=bench.root / "fleet", capture_output=True, text=True)
    check(done.returncode == 0, f"git {arguments}: {done.stderr}")
    return done.stdout.strip()


def commit(bench: Bench) -> None:
    git(bench, "add", "-A")
    git(bench, "commit", "-qm", "change")


def start_git(bench: Bench) -> None:
    git(bench, "init", "-q", "-b", "main")
    for key, value in SETTINGS.items():
        git(bench, "config", key, value)


def first_ship(bench: Bench, sites: int) -> Cost:
    new_fleet(bench, sites)
    start_git(bench)
    bench.run([*SHIP, "--init"])
    commit(bench)
    git(bench, "repack", "-adq")
    empty, packs = git(bench, "rev-parse", "shipped"), bench.root / "fleet/.git/objects/pack"
    known = set(packs.iterdir())

    def forget_last_run() -> None:
        git(bench, "branch", "-f", "shipped", empty)
        for file in set(packs.iterdir()) - known:
            file.unlink()

    cost = bench.measure(SHIP, before=forget_last_run)
    found = git(bench, "ls-tree", "-r", "--name-only", "shipped", "clusters").count("/workload.yaml")
    check(found == TEMPLATES * sites, f"the branch holds {found} deployments, not {TEMPLATES * sites}")
    return cost


def shipping(bench: Bench) -> Iterator[Row]:
    """kweave ship and the questions about one site, on 10,000 sites, against render and git status in the tree."""
    need("kweave", "git")
    sites, output = bench.size(10_000), bench.root / "output"
    render = bench.measure(RENDER, before=lambda: new_fleet(bench, sites))
    start_git(bench)
    commit(bench)
    bench.run(["git", "-C", "fleet", "status"])
    git_status = bench.measure(["git", "-C", "fleet", "status"])
    objects = git(bench, "rev-parse", "HEAD:clusters")

    first = first_ship(bench, sites)
    check(git(bench, "rev-parse", "shipped:clusters") == objects, "the two kinds of fleet have different objects")
    yield time_row(f"First ship, {TEMPLATES * sites:,} deployments", first, "render", render, at_most=1)
    yield memory_row("That ship", first, at_most=300 * MB)

    site, moves = bench.root / f"fleet/sites/{SITE}/site.yaml", itertools.count(1)
    original = site.read_text()

    def change(name: str, text: str) -> None:
        bench.write(f"fleet/{name}", text)
        commit(bench)

    moved = bench.measure(SHIP, before=lambda: change(f"sites/{SITE}/site.yaml", original.replace("region-7", f"moved-{next(moves)}")))
    changed = git(bench, "diff", "--name-only", "shipped~1", "shipped", "--", "clusters").splitlines()
    check(len(changed) == TEMPLATES, f"one site's change has changed {changed[:5]}")
    yield time_row("Ship, one site changed", moved, "git status in the tree", git_status, at_most=1)
    tip = git(bench, "rev-parse", "shipped")
    readme = bench.measure(SHIP, before=lambda: change("README.md", f"Note {next(moves)}\n"))
    check(git(bench, "rev-parse", "shipped") == tip, "a README was shipped")
    yield time_row("Ship, only a README changed", readme, "the same", git_status, at_most=1)

    for question in (["status", "--id", f"{SITE}/*"], ["why", SITE], ["show", SITE], ["log", SITE]):
        cost = bench.measure(["kweave", "-C", "fleet", *question], stdout=output)
        check(all(f"app-{number}" in output.read_text() for number in range(TEMPLATES)), f"{question} leaves a deployment out")
        yield time_row(f"{question[0]} of one site", cost, "the same", git_status, at_most=1)


def million(bench: Bench) -> Iterator[Row]:
    """The first ship of 1,000,000 deployments, against that of 30,000."""
    need("kweave", "git")
    few, many, output = bench.size(10_000), 1_000 if bench.is_quick else 333_333, bench.root / "output"
    small, large = first_ship(bench, few), first_ship(bench, many)
    bench.run(["kweave", "-C", "fleet", "status", "--id", f"{SITE}/*", "-o", "json"], stdout=output)
    check([row["state"] for row in json.loads(output.read_text())] == ["Scheduled"] * TEMPLATES, "the site has not shipped")
    yield time_row(f"First ship, {TEMPLATES * many:,} deployments", large, f"{TEMPLATES * few:,}", small, at_most=40)
    yield memory_row("That ship", large, at_most=4_000 * MB)


GROUPS = {"shipping": shipping, "million": million}
