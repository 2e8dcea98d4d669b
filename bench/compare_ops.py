"""Times Weft's array ops beside memset, memcpy, NumPy and Warp, and prints a Markdown table with each one's target."""

import argparse
import importlib
import importlib.util
import math
import subprocess
import time
from collections.abc import Callable

import numpy as np

SIDES = {"small": 128, "large": 4096}

# The bytes that an op must read and write, as a multiple of one array's. memcpy has 2.
TRAFFIC = {
    "strided_copy": 3,
    "transposed_copy": 2,
    "indexed_copy": 3,
    "sum": 1,
    "strided_sum": 2,
    "column_sums": 1,
    "row_sums": 1,
    "inner": 2,
    "scan": 2,
}

Cases = dict[str, Callable[[], object]]


def best_time(run: Callable[[], object], side: int) -> float:
    """The best of the batches that fit in 0.3 s, as in ops/time_ops.c."""
    batch = (1 << 20) // side**2 + 1
    best, end, rounds = math.inf, time.perf_counter() + 0.3, 0
    while rounds < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(batch):
            run()
        best = min(best, (time.perf_counter() - start) / batch)
        rounds += 1
    return best


def numpy_cases(side: int) -> Cases:
    source, target, wide = (np.full(n * side**2, 0.5, np.float32) for n in (1, 1, 2))
    strided, square, square_target = wide[::2], source.reshape(side, side), target.reshape(side, side)
    indices, row = np.random.default_rng(1).permutation(side**2), np.zeros(side, np.float32)
    return {
        "strided_copy": lambda: np.copyto(target, strided),
        "transposed_copy": lambda: np.copyto(square_target, square.T),
        "indexed_copy": lambda: source.take(indices, out=target, mode="clip"),
        "sum": source.sum,
        "strided_sum": strided.sum,
        "column_sums": lambda: square.sum(0, out=row),
        "row_sums": lambda: square.sum(1, out=row),
        "inner": lambda: source.dot(target),
        "scan": lambda: source.cumsum(out=target),
    }


def warp_cases(side: int) -> Cases:
    if not importlib.util.find_spec("warp"):
        return {}
    wp = importlib.import_module("warp")
    wp.config.log_level = wp.LOG_WARNING
    source, target, wide = (wp.full(n * side**2, 0.5, dtype=wp.float32, device="cpu") for n in (1, 1, 2))
    strided, square, square_target = wide[::2], source.reshape((side, side)), target.reshape((side, side))
    indices = wp.array(np.random.default_rng(1).permutation(side**2), dtype=wp.int32, device="cpu")
    indexed, transposed = wp.indexedarray(source, [indices]), square.transpose()
    total, row, column = (wp.zeros(shape, dtype=wp.float32, device="cpu") for shape in (1, (1, side), (side, 1)))
    return {
        "strided_copy": lambda: wp.copy(target, strided),
        "transposed_copy": lambda: wp.copy(square_target, transposed),
        "indexed_copy": lambda: wp.copy(target, indexed),
        "sum": lambda: wp.utils.array_sum(source, out=total),
        "column_sums": lambda: wp.utils.array_sum(square, out=row, axis=0),
        "row_sums": lambda: wp.utils.array_sum(square, out=column, axis=1),
        "inner": lambda: wp.utils.array_inner(source, target, out=total),
        "scan": lambda: wp.utils.array_scan(source, target),
    }


def print_row(size: str, name: str, times: list[float], comparison: str, is_met: bool | None) -> None:
    cells = [f"{t * 1e6:.{2 if t < 1e-4 else 0}f}" if math.isfinite(t) else "" for t in times]
    verdict = {None: "", True: "met", False: "**missed**"}[is_met]
    print("| " + " | ".join([size, name.replace("_", " "), *cells, comparison, verdict]) + " |", flush=True)


def compare(program: str, size: str, side: int) -> None:
    output = subprocess.run([program, str(side)], check=True, capture_output=True, text=True).stdout
    weft = {name: float(seconds) for name, seconds in map(str.split, output.splitlines())}
    for name, base in (("fill", "memset"), ("copy", "memcpy")):
        ratio = weft[base] / weft[name]
        print_row(size, name, [weft[name], math.inf, math.inf], f"{ratio:.2f} of {base}", ratio >= 0.9)
    rivals = [numpy_cases(side), warp_cases(side)]
    for name, traffic in TRAFFIC.items():
        times = [best_time(cases[name], side) if name in cases else math.inf for cases in rivals]
        lead, bandwidth = min(times) / weft[name], traffic / 2 * weft["memcpy"] / weft[name]
        comparison = f"{lead:.1f} times the faster; {bandwidth:.2f} of bandwidth"
        print_row(size, name, [weft[name], *times], comparison, lead >= 2 or bandwidth >= 0.8)
    for name in ("light_kernel", "heavy_kernel"):
        strided = weft[f"{name}_strided"]
        comparison = f"{strided / weft[name]:.1f} times as long as packed"
        print_row(size, f"{name}, strided", [strided, math.inf, math.inf], comparison, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", required=True, help="the program time_ops")
    parser.add_argument("--size", choices=SIDES, help="only this size")
    arguments = parser.parse_args()
    print("| Size | Op | Weft, µs | NumPy, µs | Warp, µs | Weft's speed | Target |\n|---|---|--:|--:|--:|---|---|")
    for size, side in SIDES.items():
        if arguments.size in {None, size}:
            compare(arguments.weft, size, side)


if __name__ == "__main__":
    main()
