"""The results of targets.py as Markdown tables and as a chart."""

import math
import re
import statistics
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from compare import WEFT

NAMES = {WEFT: "Weft", "jax": "JAX", "warp": "Warp", "drjit": "Dr.Jit", "torch": "PyTorch", "taichi": "Taichi"}
LEAD = 2  # the target for each case


class Case(NamedTuple):
    """Times are in seconds."""

    workload: str
    size: str
    times: dict[str, float]  # of the loss and the gradients, by library
    versions: dict[str, str]
    failures: dict[str, str]
    forward: float
    plain: float
    by_threads: list[float]  # on one thread and on two, for a large case
    avx2: float | None  # where the other times are with AVX-512
    tape_bytes: int
    history_bytes: int
    memory_limit: float  # the time that its traffic takes at the machine's bandwidth
    operations: int
    peak: float  # operations a second, as measured beside this case

    @property
    def name(self) -> str:
        return f"{self.workload} {self.size}"

    @property
    def rival(self) -> str | None:
        return min((name for name in self.times if name != WEFT), key=self.times.__getitem__, default=None)


class Run(NamedTuple):
    cases: list[Case]
    builds: dict[str, tuple[float, float]]  # Weft's seconds and Warp's, by workload
    launch: tuple[float, float] | None

    @property
    def peak(self) -> float:
        return max(c.peak for c in self.cases)


def lead(c: Case) -> float | None:
    return c.times[c.rival] / c.times[WEFT] if c.rival else None


def over_plain(c: Case) -> float:
    return c.plain / c.forward


def scaling(c: Case) -> float | None:
    return c.by_threads[0] / c.by_threads[1] if c.by_threads else None


def tape_ratio(c: Case) -> float | None:
    """A tape that needs no history has a ratio only if it keeps something all the same."""
    return c.tape_bytes / c.history_bytes if c.history_bytes else math.inf if c.tape_bytes else None


def narrow_ratio(c: Case) -> float | None:
    return c.times[WEFT] / c.avx2 if c.avx2 else None


def figure(value: float | None, scale: float = 1) -> str:
    """Three significant digits, with no exponent."""
    return "-" if value is None else f"{float(f'{value * scale:.3g}'):g}"


def table(headings: list[str], rows: Iterable[list[str]], alignment: str = "--:") -> str:
    lines = [headings, ["---", *[alignment] * (len(headings) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def verdict(what: str, bound: float, values: dict[str, float], is_ceiling: bool = False) -> list[str]:
    target = f"at {'most' if is_ceiling else 'least'} {bound:g}"
    if not values:
        return [what, target, "not measured", "-"]
    worst = (max if is_ceiling else min)(values, key=values.__getitem__)
    met = sum(value <= bound if is_ceiling else value >= bound for value in values.values())
    return [what, target, figure(values[worst]) + (f" ({worst})" if worst else ""), f"{met} of {len(values)}"]


def targets_table(run: Run) -> str:
    def each(ratio: Callable[[Case], float | None]) -> dict[str, float]:
        return {c.name: value for c in run.cases if (value := ratio(c)) is not None}

    leads = each(lead)
    rows = [
        verdict("Loss and gradients: speed over the fastest rival", LEAD, leads),
        verdict("Its geometric mean", 4, {"": statistics.geometric_mean(leads.values())} if leads else {}),
        verdict("Forward alone: speed over plain C", 1, each(over_plain)),
        verdict("Two threads: speed over one", 1.8, each(scaling)),
        verdict(
            "A launch of one element: speed over Warp", 30, {"": run.launch[1] / run.launch[0]} if run.launch else {}
        ),
        verdict("The tape's bytes over those that adjoints read", 1.25, each(tape_ratio), is_ceiling=True),
        verdict("Building a file: speed over Warp", 1, {name: warp / own for name, (own, warp) in run.builds.items()}),
        verdict("AVX2: speed over AVX-512", 0.6, each(narrow_ratio)),
    ]
    return table(["What", "Target", "Worst", "Met in"], rows, "---")


def times_table(run: Run) -> str:
    libraries = [name for name in NAMES if any(name in c.times | c.failures for c in run.cases)]

    def cell(c: Case, library: str) -> str:
        return "failed" if library in c.failures else figure(c.times.get(library), 1e3)

    rows = ([c.name, *(cell(c, library) for library in libraries), figure(lead(c))] for c in run.cases)
    return table(["Loss and gradients, ms", *(NAMES[library] for library in libraries), "Lead"], rows)


def details_table(run: Run) -> str:
    def from_limit(c: Case) -> str:
        seconds, limit = max((c.memory_limit, "memory"), (c.operations / run.peak, "arithmetic"))
        return f"{c.times[WEFT] / seconds:.1f} ({limit})"

    columns: dict[str, Callable[[Case], str]] = {
        "Forward, ms": lambda c: figure(c.forward, 1e3),
        "Plain C, ms": lambda c: figure(c.plain, 1e3),
        "Two threads over one": lambda c: figure(scaling(c)),
        "Tape, MB": lambda c: figure(c.tape_bytes, 1e-6),
        "Adjoints read, MB": lambda c: figure(c.history_bytes, 1e-6),
        "Time over the limit": from_limit,
    }
    if any(c.avx2 for c in run.cases):
        columns["AVX2 over AVX-512"] = lambda c: figure(narrow_ratio(c))
    return table(["Case", *columns], ([c.name, *(cell(c) for cell in columns.values())] for c in run.cases))


def markdown(run: Run) -> str:
    parts = [targets_table(run), times_table(run), details_table(run)]
    if run.builds:
        rows = (
            [NAMES[name], *(figure(pair[k]) for pair in run.builds.values())] for k, name in enumerate((WEFT, "warp"))
        )
        parts.append(table(["Build, s", *run.builds], rows))
    if run.launch:
        own, warp = (figure(seconds, 1e6) for seconds in run.launch)
        parts.append(f"A launch of one element, recorded and differentiated, takes {own} µs. Warp's takes {warp} µs.")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    versions = {NAMES[name]: version for c in run.cases for name, version in c.versions.items()}
    machine = [*processor, f"a measured peak of {run.peak / 1e9:.0f} GFLOP/s"]
    parts.append(f"{', '.join(machine)}. {', '.join(f'{name} {version}' for name, version in versions.items())}.")
    parts += [f"{NAMES[name]} failed {c.name}: {why}" for c in run.cases for name, why in c.failures.items()]
    return "\n\n".join(parts)


def chart(run: Run) -> str:
    """A bar for each case, in a panel for each size."""
    leads = {c.name: (value, NAMES[c.rival]) for c in run.cases if c.rival and (value := lead(c))}
    workloads = list(dict.fromkeys(c.workload for c in run.cases))
    sizes = list(dict.fromkeys(c.size for c in run.cases))
    left, top, pitch, panel, longest = 70, 56, 20, 330, 230
    unit = longest / max([LEAD, *(value for value, _ in leads.values())])
    width, bottom = left + panel * len(sizes), top + pitch * len(workloads)

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'

    shapes = [text(10, 20, "Weft's speed over the fastest rival", 'font-size="14" font-weight="bold"')]
    shapes += [text(left - 8, top + pitch * row + 14, name, 'text-anchor="end"') for row, name in enumerate(workloads)]
    for column, size in enumerate(sizes):
        start = left + panel * column
        shapes.append(text(start, top - 10, f"{size.capitalize()} cases", 'font-weight="bold"'))
        for row, workload in enumerate(workloads):
            if (name := f"{workload} {size}") in leads:
                (value, rival), y = leads[name], top + pitch * row
                shapes.append(f'<rect x="{start}" y="{y + 3}" width="{value * unit:.1f}" height="14" fill="#5b93c9"/>')
                shapes.append(text(start + max(value, LEAD) * unit + 6, y + 14, f"{value:.1f}&#215; {rival}"))
        for mark in (1, LEAD):
            shapes.append(
                f'<path d="M{start + mark * unit:.1f} {top}V{bottom + 3}" stroke="#444" stroke-dasharray="2"/>'
            )
            shapes.append(text(start + mark * unit, bottom + 16, str(mark), 'text-anchor="middle"'))
    frame = f'width="{width}" height="{bottom + 26}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif" font-size="12" fill="#222">'
    return "\n".join([opening, f'<rect {frame} fill="white"/>', *shapes, "</svg>\n"])
