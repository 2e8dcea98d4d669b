"""Time the loss and the gradients of one workload in one rival, and print one line of JSON."""

import argparse
import ctypes
import importlib
import importlib.metadata
import json
import resource
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import cases
import reference
from rivals import PACKAGES


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks, so that a rival which allocates in each call is not timed on page faults."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for setting, value in ((trim_threshold, -1), (mmap_max, 0), (arena_max, 1)):
            mallopt(setting, value)


def relative_error(got: cases.Array, want: cases.Array) -> float:
    return float(np.linalg.norm(got.reshape(want.shape) - want) / np.linalg.norm(want))


def median_seconds(evaluate: Callable[[], Any], duration: float = 1.0) -> tuple[float, Any]:
    """With the last result."""
    for _ in range(2):
        evaluate()
    times: list[float] = []
    deadline = time.perf_counter() + duration
    while len(times) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        result = evaluate()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def measure(rival: str, name: str, size: str, device: str, derivative: str) -> dict[str, object]:
    """The protocol is the one that time_weft.c follows."""
    workload, folder = cases.WORKLOADS[name], reference.cached(name, size, derivative)
    keep_freed_memory()
    arrays = {path.stem: np.load(path) for path in folder.iterdir()}
    expected = [arrays.pop(result) for result in workload.results(derivative)]
    port = importlib.import_module(f"rivals.with_{rival}")

    start = time.perf_counter()
    product = {} if derivative == "grad" else {"derivative": derivative}  # which only JAX's port takes
    evaluate, to_numpy = port.prepare(getattr(port, name), cases.as_case(arrays), workload.gradients, device, **product)
    evaluate()
    first_call = time.perf_counter() - start
    seconds, result = median_seconds(evaluate)

    # The last evaluation is the one checked, so that anything left over between evaluations shows.
    loss_error, *errors = (relative_error(got, want) for got, want in zip(to_numpy(result), expected, strict=True))
    return {
        "version": importlib.metadata.version(PACKAGES[rival]),
        "seconds": seconds,
        "first_call_seconds": first_call,
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "loss_error": loss_error,
        "gradient_error": float(np.max(errors)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rival", choices=PACKAGES)
    parser.add_argument("workload", choices=cases.WORKLOADS)
    parser.add_argument("size", choices=cases.SIZES)
    parser.add_argument("--device", choices=cases.DEVICES, default="cpu")
    parser.add_argument("--derivative", choices=cases.DERIVATIVES, default="grad")
    args = parser.parse_args()
    print(json.dumps(measure(args.rival, args.workload, args.size, args.device, args.derivative)))


if __name__ == "__main__":
    main()
