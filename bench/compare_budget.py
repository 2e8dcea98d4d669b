"""Times the wave workload against its memory budget, beside JAX with checkpoints placed by hand, in Markdown tables."""

import argparse
import functools
import importlib
import json
import math
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import cases

SIDE = 707  # the state, two fields of floats, is 4 MB
MOST_LEVELS = 4
SECONDS = 4.0  # as in time_budget.c


def wave_arrays(side: int, steps: int) -> dict[str, cases.Array]:
    return cases.WORKLOADS["wave"]._replace(small=(side, steps)).build("small")


def time_weft(program: str, arrays: dict[str, cases.Array], budget: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.save(Path(folder, f"{name}.npy"), array)
        gradient = Path(folder, "gradient.npy")
        output = subprocess.check_output([program, "wave", folder, str(int(budget)), gradient])
        return json.loads(output) | {"gradient": np.load(gradient)}


def fewest_repeats(steps: int, checkpoints: int) -> int:
    """The binomial optimum: the steps that are run again, after the first time."""
    runs = 1
    while math.comb(checkpoints + runs, runs) < steps:
        runs += 1
    return runs * steps - math.comb(checkpoints + runs, runs - 1) - (steps - 1)


def factorings(number: int, count: int) -> Iterator[tuple[int, ...]]:
    if count == 1:
        yield (number,)
        return
    for first in range(2, number):
        if number % first == 0:
            yield from ((first, *rest) for rest in factorings(number // first, count - 1))


def time_jax(arrays: dict[str, cases.Array], budget: float) -> dict[str, Any] | None:
    """With the fewest levels of checkpointed scans whose temporary memory, as XLA counts it, is within the budget."""
    jax, with_jax = importlib.import_module("jax"), importlib.import_module("rivals.with_jax")
    case = cases.as_case(arrays)
    inputs = jax.device_put([case[name] for name in ("c2", "u0", "target")])
    for levels in range(1, MOST_LEVELS + 1):
        # An outer scan keeps two fields for each turn, and the innermost keeps one.
        lengths = min(factorings(case["steps"], levels), key=lambda f: 2 * sum(f) - f[-1], default=(case["steps"],))
        loop = functools.partial(with_jax.simulate_nested, lengths=lengths)

        def loss(c2: Any, u0: Any, target: Any, loop: Any = loop) -> Any:
            return with_jax.wave(case | {"c2": c2, "u0": u0, "target": target}, loop)

        compiled = jax.jit(jax.value_and_grad(loss), compiler_options=with_jax.FAST).lower(*inputs).compile()
        peak = compiled.memory_analysis().temp_size_in_bytes
        if peak <= budget:
            times: list[float] = []
            while sum(times) < SECONDS:
                start = time.perf_counter()
                gradient = np.asarray(compiled(*inputs)[1])
                times.append(time.perf_counter() - start)
            return {"seconds": min(times), "peak": peak, "lengths": lengths, "gradient": gradient}
    return None


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def compare(program: str, steps: int, megabytes: list[int]) -> None:
    print(f"\n{steps} steps of a 4 MB state\n")
    print_row("Budget, MB", "Weft, s", "Peak, MB", "JAX, s", "Peak, MB", "JAX's scans", "Weft's lead", "Difference")
    print_row(*["--:"] * 8)
    arrays = wave_arrays(SIDE, steps)
    for budget in megabytes:
        weft, jax = time_weft(program, arrays, budget * 1e6), time_jax(arrays, budget * 1e6)
        cells = [budget, f"{weft['seconds']:.2f}", f"{weft['peak'] / 1e6:.0f}"]
        if jax:
            difference = np.linalg.norm(weft["gradient"] - jax["gradient"]) / np.linalg.norm(jax["gradient"])
            cells += [f"{jax['seconds']:.2f}", f"{jax['peak'] / 1e6:.0f}", " x ".join(map(str, jax["lengths"]))]
            cells += [f"{jax['seconds'] / weft['seconds']:.1f}", f"{difference:.0e}"]
        print_row(*cells)


def run_long(program: str) -> None:
    print("\nLong runs, with a budget of 50 states\n")
    print_row("State", "Steps", "Time, s", "Peak, MB", "Resident, MB", "Repeated", "Over the optimum")
    print_row(*["--:"] * 7)
    for side, steps in ((SIDE, 10_000), (16, 10_000), (16, 100_000), (16, 1_000_000)):
        state = 2 * 4 * side**2
        weft = time_weft(program, wave_arrays(side, steps), 50 * state)
        size = f"{state / 1e6:.0f} MB" if state > 1e6 else f"{state / 1e3:.0f} KB"
        peaks = (f"{weft[name] / 1e6:.0f}" for name in ("peak", "resident"))
        ratio = weft["repeated"] / fewest_repeats(steps, 50)
        print_row(size, steps, f"{weft['seconds']:.3g}", *peaks, weft["repeated"], f"{ratio:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", required=True, help="the program time_budget")
    parser.add_argument("--only", choices=("jax", "long"), help="only the comparison, or only the long runs")
    parser.add_argument("--steps", type=int, default=1000, help="of the comparison")
    parser.add_argument("--budgets", type=int, nargs="+", default=[130, 200, 400, 2400], help="in MB")
    arguments = parser.parse_args()
    if arguments.only != "long":
        compare(arguments.weft, arguments.steps, arguments.budgets)
    if arguments.only != "jax":
        run_long(arguments.weft)


if __name__ == "__main__":
    main()
