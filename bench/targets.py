"""Measure every target for speed and memory on the CPU in one run, and print the results as Markdown."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cases
import compare
import reference
import report
import time_plain
from compare import HERE, WEFT, Measurement
from rivals import has_port


def output(*command: str | Path, **variables: str) -> Any:
    """The last line that a command prints, as JSON."""
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=os.environ | variables)
    return json.loads(process.stdout.splitlines()[-1])


def checked(result: dict[str, Any], what: str) -> dict[str, Any]:
    if not all(result.get(key, 0) <= compare.WEFT_TOLERANCE for key in ("loss_error", "gradient_error")):
        sys.exit(f"{what} gives a wrong result: {result}")
    return result


def instruction_set(version: str) -> str:
    return re.split(r"[(,]", version)[1]


def measure_case(args: argparse.Namespace, plain: Path, workload: str, size: str) -> report.Case:
    what, folder = f"{workload} {size}", reference.cached(workload, size)
    compare.note(f"Timing {what}")

    def weft(*options: str, **variables: str) -> dict[str, Any]:
        return checked(output(args.weft, workload, folder, "--device", "cpu", *options, **variables), f"Weft's {what}")

    outcomes = compare.measure_case(args, workload, size)
    own = outcomes[WEFT]
    if isinstance(own, str):
        sys.exit(f"Weft failed {what}: {own}")
    c = checked(output(sys.executable, HERE / "time_plain.py", plain, workload, size), f"Plain C's {what}")
    return report.Case(
        workload=workload,
        size=size,
        times={name: result.seconds for name, result in outcomes.items() if isinstance(result, Measurement)},
        versions={name: result.version for name, result in outcomes.items() if isinstance(result, Measurement)},
        failures={name: result for name, result in outcomes.items() if isinstance(result, str)},
        forward=weft("--forward", "--seconds", "0.3")["seconds"],
        plain=c["seconds"],
        by_threads=[weft("--threads", count, "--seconds", "0.5")["seconds"] for count in "12" if size == "large"],
        avx2=weft(WEFT_ISA="avx2")["seconds"] if instruction_set(own.version) == "avx512" else None,
        tape_bytes=own.tape_bytes,
        history_bytes=c["history"],
        memory_limit=c["traffic"] / c["bytes_a_second"],
        operations=c["operations"],
        peak=c["operations_a_second"],
    )


def build_seconds(build: Path, workload: str, chosen_set: str, folder: Path) -> float:
    """weftc, then the C compiler with the build's own commands, on one core. There is no CUDA, as in Warp's time."""
    commands: list[list[str | Path]] = [
        [build / "adjoint/weftc", "-I", HERE.parent / "include", "-o", folder, time_plain.kernel_file(workload)]
    ]
    files = {Path(entry["file"]).name: entry for entry in json.loads((build / "compile_commands.json").read_text())}
    for part, generated in (("host", "host"), (chosen_set, "cpu")):
        words = shlex.split(files[f"{workload}.wf.{part}.c"]["command"])
        options = [word for word in words[: words.index("-o")] if word != "-DWF_WITH_CUDA"]
        commands.append([*options, "-o", folder / "object.o", "-c", folder / f"{workload}.wf.{generated}.c"])
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, check=True)
    return time.perf_counter() - start


def measure(args: argparse.Namespace, folder: Path) -> report.Run:
    build, workloads = Path(args.weft).parent.parent, args.workloads or list(cases.WORKLOADS)
    plain = time_plain.build(cmake_variable(build, "WEFT_CLANG"), folder)
    sizes = [args.size] if args.size else cases.SIZES[:2]
    measured = [measure_case(args, plain, workload, size) for workload in workloads for size in sizes]
    if "warp" not in args.rivals:
        return report.Run(measured, {}, None)

    compare.note("Timing builds and launches")
    warp, chosen_set = (sys.executable, HERE / "time_warp.py"), instruction_set(measured[0].versions[WEFT])
    builds = {
        workload: (build_seconds(build, workload, chosen_set, folder), output(*warp, workload))
        for workload in workloads
        if has_port("warp", workload)
    }
    return report.Run(measured, builds, (output(build / "bench/time_launch"), output(*warp)))


def cmake_variable(build: Path, variable: str) -> str:
    return re.findall(rf"^{variable}:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)[0]


def main() -> None:
    parser = compare.make_parser("./run bench targets", __doc__)
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw Weft's speed over the fastest rival")
    parser.set_defaults(device="cpu", derivative="grad")
    args = compare.parse_arguments(parser)
    if not args.no_install:
        compare.install(args.rivals, args.device)
    with tempfile.TemporaryDirectory() as folder:
        run = measure(args, Path(folder))
    print(report.markdown(run))
    if args.chart:
        args.chart.write_text(report.chart(run))


if __name__ == "__main__":
    main()
