"""Times Weft's spatial builds and queries beside Warp's on the CPU, and prints a Markdown table."""

import argparse
import math
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rivals.warp_spatial import warp_cases

SIZES = {"small": 10_000, "large": 500_000}  # points, boxes and triangles
QUERIES = 10_000
NEIGHBOURS = 30

Scene = dict[str, NDArray[np.generic]]


def bumpy_torus(around: NDArray[np.float64], across: NDArray[np.float64]) -> NDArray[np.float64]:
    tube = 0.13 + 0.02 * np.sin(9 * around) * np.sin(5 * across)
    ring = 0.33 + tube * np.cos(across)
    return 0.5 + np.stack([ring * np.cos(around), ring * np.sin(around), tube * np.sin(across)], -1).reshape(-1, 3)


def make_scene(count: int, radius: float) -> Scene:
    """All lies in the unit cube. Points, boxes and queries come in random order."""
    random = np.random.default_rng(1)
    side = math.isqrt(count // 4)
    i, j = np.meshgrid(np.arange(2 * side), np.arange(side), indexing="ij")
    a, b, c, d = ((i + di) % (2 * side) * side + (j + dj) % side for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1)))
    points, half = random.random((count, 3)), random.uniform(0.05, 0.25, (count, 3)) * radius
    origins = random.normal(size=(QUERIES, 3))
    origins = 0.5 + origins / np.linalg.norm(origins, axis=1, keepdims=True)
    reals = {
        "points": points,
        "lowers": points - half,
        "uppers": points + half,
        "vertices": bumpy_torus(np.pi * i / side, 2 * np.pi * j / side),
        "near": bumpy_torus(*random.uniform(0, 2 * np.pi, (2, QUERIES))) + random.normal(0, 0.02, (QUERIES, 3)),
        "origins": origins,
        "directions": random.uniform(0.2, 0.8, (QUERIES, 3)) - origins,
    }
    scene: Scene = {name: values.astype(np.float32) for name, values in reals.items()}
    return scene | {"faces": np.stack([a, b, c, a, c, d], -1).reshape(-1, 3).astype(np.int32)}


def best_time(run: Callable[[], object]) -> float:
    """The best of the runs that fit in 0.2 s, and at least two, as in spatial/time_spatial.c."""
    best, end, rounds = math.inf, time.perf_counter() + 0.2, 0
    while rounds < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        best = min(best, time.perf_counter() - start)
        rounds += 1
    return best


def time_weft(program: str, scene: Scene, radius: float) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, values in scene.items():
            np.save(Path(folder) / f"{name}.npy", values)
        output = subprocess.run([program, folder, repr(radius)], check=True, stdout=subprocess.PIPE, text=True).stdout
    return {name: (float(seconds), float(total)) for name, seconds, total in map(str.split, output.splitlines())}


def compare(program: str, size: str, count: int) -> None:
    radius = (3 * NEIGHBOURS / (4 * math.pi * count)) ** (1 / 3)
    scene = make_scene(count, radius)
    weft = time_weft(program, scene, radius)
    rival: dict[str, dict[str, float]] = {name: {} for name in weft}
    for name, variant, run, total in warp_cases(scene, radius):
        rival[name][variant] = best_time(run)
        if total and not math.isclose(total(), weft[name][1], rel_tol=1e-3):
            raise SystemExit(f"{name}: the results add up to {weft[name][1]} in Weft, and {total()} in Warp")
    for name, (seconds, _) in weft.items():
        best, variant = min((best, variant) for variant, best in rival[name].items())
        lead = f"{best / seconds:.1f}" + ("" if best >= 2 * seconds else ", **missed**")
        print(f"| {size} | {name.replace('_', ' ')} | {seconds * 1e3:.3g} | {best * 1e3:.3g} | {variant} | {lead} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", required=True, help="the program time_spatial")
    parser.add_argument("--size", choices=SIZES, help="only this size")
    arguments = parser.parse_args()
    print("| Size | Task | Weft, ms | Warp, ms | Warp's best builder | Weft's lead |\n|---|---|--:|--:|---|--:|")
    for size, count in SIZES.items():
        if arguments.size in {None, size}:
            compare(arguments.weft, size, count)


if __name__ == "__main__":
    main()
