"""Running and timing commands, reading their output as data, and the rows of the table."""
import functools
import hashlib
import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import IO, Any

Command = Sequence[str | Path]
# A YAML or JSON document.
Data = Any

MB = 1e6
NOTHING = Path(os.devnull)
ONE_THREAD = ["env", "RAYON_NUM_THREADS=1"]
# Other programs go by these names too: what `--version` must say, and what to install.
VARIANTS = {"yq": ("mikefarah", "Mike Farah's yq"), "time": ("GNU", "GNU time")}


class Skipped(Exception):
    """Something that the measurement needs is missing."""


class Failed(Exception):
    """A command failed, or its output is wrong."""


@functools.cache
def is_installed(program: str) -> bool:
    if not shutil.which(program):
        return False
    if program not in VARIANTS:
        return True
    version = subprocess.run([program, "--version"], capture_output=True, text=True)
    return VARIANTS[program][0] in version.stdout + version.stderr


def need(*programs: str) -> None:
    for program in programs:
        if not is_installed(program):
            raise Skipped(f"{VARIANTS[program][1] if program in VARIANTS else program} is not on the PATH")


def check(condition: object, complaint: str) -> None:
    if not condition:
        raise Failed(complaint)


def data(*files: Path) -> list[Data]:
    """The documents of YAML or JSON files, as yq reads them."""
    done = subprocess.run(["yq", "--output-format=json", "--indent=0", ".", *files], capture_output=True)
    check(done.returncode == 0, f"yq cannot read {files[0]}: {done.stderr.decode()}")
    return [document for document in map(json.loads, done.stdout.splitlines()) if document is not None]


def check_same_data(ours: list[Data], theirs: list[Data], peer: str) -> None:
    check(len(ours) == len(theirs), f"kweave gives {len(ours)} resources and {peer} {len(theirs)}")
    for our, their in zip(ours, theirs, strict=True):
        check(our == their, f"kweave and {peer} differ:\n{json.dumps(our)[:2000]}\n{json.dumps(their)[:2000]}")


def digest(directory: Path) -> bytes:
    """Of the names and bytes of a directory's YAML files."""
    total = hashlib.sha256()
    for path in sorted(directory.rglob("*.yaml")):
        total.update(bytes(path.relative_to(directory)) + hashlib.sha256(path.read_bytes()).digest())
    return total.digest()


@dataclass
class Cost:
    seconds: float
    # The peak resident bytes of the pipeline's largest process, if they were measured.
    memory: int | None

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" if self.seconds >= 1 else f"{self.seconds * 1000:.1f} ms"


@dataclass
class Row:
    work: str
    kweave: str = ""
    against: str = ""
    ratio: str = ""
    memory: str = ""
    target: str = ""
    verdict: str = ""

    HEADER = "| Work | kweave | Against | Ratio | Peak memory | Target | Result |\n" + "|---" * 7 + "|"

    def __str__(self) -> str:
        return "| " + " | ".join(astuple(self)) + " |"


def megabytes(count: float | None) -> str:
    return "" if count is None else f"{count / MB:.1f} MB"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def speed_row(work: str, ours: Cost, peer: str, theirs: Cost, at_least: float | None = None) -> Row:
    ratio = theirs.seconds / ours.seconds
    target = (f"{at_least}× or more", verdict(ratio >= at_least)) if at_least else ()
    return Row(work, str(ours), f"{peer} {theirs}", f"{ratio:.1f}× the speed", megabytes(ours.memory), *target)


def time_row(
    work: str, ours: Cost, peer: str, theirs: Cost, at_most: float, scale: float = 1, unit: str = "the time"
) -> Row:
    ratio = ours.seconds / theirs.seconds * scale
    return Row(work, str(ours), f"{peer} {theirs}", f"{ratio:.2f}× {unit}", megabytes(ours.memory),
               f"{at_most}× or less", verdict(ratio <= at_most))


def memory_row(work: str, ours: Cost, at_most: float) -> Row:
    result = "skipped: GNU time is not on the PATH" if ours.memory is None else verdict(ours.memory <= at_most)
    return Row(work, memory=megabytes(ours.memory), target=f"{megabytes(at_most)} or less", verdict=result)


@dataclass
class Bench:
    """The settings of a run, and the empty directory in which commands run."""

    root: Path
    is_quick: bool
    runs: int
    manifests: Path | None

    def size(self, full: int) -> int:
        return full // 100 if self.is_quick else full

    def write(self, name: str, text: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def remove(self, name: str) -> None:
        shutil.rmtree(self.root / name, ignore_errors=True)

    def run(self, *pipeline: Command, stdin: Path = NOTHING, stdout: Path = NOTHING) -> float:
        """Runs commands joined by pipes, without a shell, and gives the seconds they took."""
        errors = self.root / "stderr"
        with open(stdin, "rb") as first, open(stdout, "wb") as sink, open(errors, "wb") as log:
            source: IO[bytes] = first
            processes, start = [], time.perf_counter()
            for number, command in enumerate(pipeline, 1):
                out = sink if number == len(pipeline) else subprocess.PIPE
                processes.append(subprocess.Popen(command, stdin=source, stdout=out, stderr=log, cwd=self.root))
                source.close()
                source = processes[-1].stdout or source
            codes = [process.wait() for process in processes]
            seconds = time.perf_counter() - start
        if any(codes):
            raise Failed(f"{pipeline} exited {codes}:\n{errors.read_text()[-2000:]}")
        return seconds

    def measure(
        self, *pipeline: Command, before: Callable[[], object] | None = None, stdin: Path = NOTHING, stdout: Path = NOTHING
    ) -> Cost:
        """`before` prepares each run, outside the time."""
        # A child of this process would inherit its peak memory, so GNU time starts each command.
        reports = [self.root / f"memory-{number}" for number in range(len(pipeline))] if is_installed("time") else []
        if reports:
            timed = zip(reports, pipeline, strict=True)
            pipeline = tuple(["time", "-f", "%M", "-o", str(report), *map(str, command)] for report, command in timed)
        times, peaks = [], []
        for _ in range(self.runs):
            if before:
                before()
            if not self.is_quick:
                os.sync()
            times.append(self.run(*pipeline, stdin=stdin, stdout=stdout))
            peaks += [int(report.read_text()) * 1024 for report in reports]
        return Cost(statistics.median(times), max(peaks, default=None))

    def in_turns(self, *jobs: tuple[Sequence[Command], Path]) -> list[Cost]:
        """The median time of each pipeline on its input. They take turns, so that all meet the same load."""
        output = self.root / "output.yaml"
        rounds = [[self.run(*pipeline, stdin=source, stdout=output) for pipeline, source in jobs] for _ in range(5 * self.runs)]
        return [Cost(statistics.median(times), None) for times in zip(*rounds)]
