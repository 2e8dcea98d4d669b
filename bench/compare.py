"""Time the loss and the gradients of each workload in Weft and in its rivals, and print one table."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import cases
import reference
from rivals import PACKAGES, has_port

HERE = Path(__file__).resolve().parent
WEFT = "weft"
TIME_LIMIT = 1800  # seconds for one library on one case, most of which a rival may spend compiling
WEFT_TOLERANCE = 1e-3
RIVAL_TOLERANCE = 1e-2  # they are allowed fast maths


class Measurement(NamedTuple):
    version: str
    seconds: float
    first_call_seconds: float
    peak_rss_mb: float
    loss_error: float
    gradient_error: float
    tape_bytes: int = 0  # Weft's
    unit_seconds: float = 0  # beside a product of Weft's: a forward run for a JVP, a gradient for an HVP
    recorded_seconds: float = 0  # and the product after a new recording


Outcome = Measurement | str  # or why there is none
Results = dict[str, dict[str, Outcome]]  # by case, then by library


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def install(rivals: list[str], device: str) -> None:
    """One at a time, so that a rival which this machine cannot have fails alone. JAX also gives the reference."""
    for rival in dict.fromkeys(["jax", *rivals]):
        note(f"Installing or updating {PACKAGES[rival]}")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--upgrade"]
        extra = "[cuda13]" if (rival, device) == ("jax", "cuda") else ""
        subprocess.run([*pip, PACKAGES[rival] + extra], check=False)


def measure(command: list[str], tolerance: float) -> Outcome:
    try:
        process = subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT, check=False)
    except subprocess.TimeoutExpired:
        return f"no result in {TIME_LIMIT} s"
    if process.returncode:
        return " ".join([f"exit status {process.returncode}.", *process.stderr.strip().splitlines()[-1:]])
    result = Measurement(**json.loads(process.stdout.splitlines()[-1]))
    if not (result.loss_error <= tolerance and result.gradient_error <= tolerance):
        return f"wrong result: loss error {result.loss_error:.1e}, gradient error {result.gradient_error:.1e}"
    return result


def measure_case(args: argparse.Namespace, workload: str, size: str) -> dict[str, Outcome]:
    device = ["--device", args.device, *(["--derivative", args.derivative] if args.derivative != "grad" else [])]
    replay = ["--replay"] if args.device == "cuda" else []  # a graph, as JAX and Warp have
    folder = reference.cached(workload, size, args.derivative)
    outcomes = {WEFT: measure([args.weft, workload, str(folder), *device, *replay], WEFT_TOLERANCE)}
    for rival in (rival for rival in args.rivals if has_port(rival, workload)):
        command = [sys.executable, str(HERE / "time_rival.py"), rival, workload, size, *device]
        outcomes[rival] = measure(command, RIVAL_TOLERANCE)
    return outcomes


def speedups(outcomes: dict[str, Outcome]) -> dict[str, float]:
    """The fastest rival's time over each library's. Empty if no rival ran."""
    times = {library: result.seconds for library, result in outcomes.items() if isinstance(result, Measurement)}
    rivals = [seconds for library, seconds in times.items() if library != WEFT]
    return {library: min(rivals) / seconds for library, seconds in times.items() if rivals}


def print_table(results: Results) -> None:
    layout = "{:<15} {:<7} {:>10} {:>10} {:>15} {:>24}"
    print(layout.format("case", "library", "time, ms", "peak, MiB", "gradient error", "speed over fastest rival"))
    for case, outcomes in results.items():
        ratios = speedups(outcomes)
        for library, result in outcomes.items():
            label = case if library == WEFT else ""
            if isinstance(result, str):
                print(f"{label:<15} {library:<7} failed: {result}")
                continue
            figures = f"{result.seconds * 1e3:.3f}", f"{result.peak_rss_mb:.0f}", f"{result.gradient_error:.1e}"
            print(layout.format(label, library, *figures, f"{ratios[library]:.2f}" if ratios else "-"))


def print_costs(results: Results, derivative: str) -> None:
    layout = "{:<15} {:>22} {:>38}"
    unit = "forward runs" if derivative == "jvp" else "gradients"
    print("\n" + layout.format("case", f"cost in {unit}", "speed over JAX, recording each time"))
    for case, outcomes in results.items():
        weft, jax = outcomes[WEFT], outcomes.get("jax")
        if isinstance(weft, Measurement):
            speed = f"{jax.seconds / weft.recorded_seconds:.2f}" if isinstance(jax, Measurement) else "-"
            print(layout.format(case, f"{weft.seconds / weft.unit_seconds:.2f}", speed))


def print_summary(results: Results) -> None:
    ratios = [ratio[WEFT] for ratio in map(speedups, results.values()) if WEFT in ratio]
    if ratios:
        print(
            f"\nWeft's speed over the fastest rival, in {len(ratios)} of {len(results)} cases: "
            f"geometric mean {statistics.geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}"
        )
    versions = {
        library: result.version
        for outcomes in results.values()
        for library, result in outcomes.items()
        if isinstance(result, Measurement)
    }
    print("Versions:", ", ".join(f"{library} {version}" for library, version in versions.items()))


def make_parser(command: str, description: str) -> argparse.ArgumentParser:
    """With the arguments that targets.py also takes."""

    def rival_list(text: str) -> list[str]:
        names = [] if text == "none" else list(dict.fromkeys(text.split(",")))
        if unknown := [name for name in names if name not in PACKAGES]:
            raise argparse.ArgumentTypeError(f"unknown rival {unknown[0]!r}: choose from {', '.join(PACKAGES)}")
        return names

    parser = argparse.ArgumentParser(prog=command, description=description)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(cases.WORKLOADS)} (all)")
    parser.add_argument("--size", choices=cases.SIZES, help="only this size")
    parser.add_argument("--rivals", type=rival_list, default=",".join(PACKAGES), help="%(default)s (all), or none")
    parser.add_argument("--no-install", action="store_true", help="use the rivals as they are installed")
    parser.add_argument("--weft", required=True, help=argparse.SUPPRESS)
    return parser


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    args = parser.parse_args()
    if unknown := [name for name in args.workloads if name not in cases.WORKLOADS]:
        parser.error(f"unknown workload {unknown[0]!r}: choose from {', '.join(cases.WORKLOADS)}")
    if args.derivative != "grad":
        args.rivals = [rival for rival in args.rivals if rival == "jax"]
    return args


def main() -> None:
    parser = make_parser("./run bench", __doc__)
    parser.add_argument("--device", choices=cases.DEVICES, default="cpu")
    parser.add_argument("--derivative", choices=cases.DERIVATIVES, default="grad", help="products meet only JAX")
    args = parse_arguments(parser)
    if not args.no_install:
        install(args.rivals, args.device)
    results: Results = {}
    for workload in args.workloads or cases.WORKLOADS:
        for size in [args.size] if args.size else cases.SIZES[: 3 if args.device == "cuda" else 2]:
            note(f"Timing {workload} {size}")
            results[f"{workload} {size}"] = measure_case(args, workload, size)
    print_table(results)
    if args.derivative != "grad":
        print_costs(results, args.derivative)
    print_summary(results)
    if any(isinstance(outcomes[WEFT], str) for outcomes in results.values()):
        sys.exit("Weft failed a case")


if __name__ == "__main__":
    main()
