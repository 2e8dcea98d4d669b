"""Time plain C at -O3 -march=native with OpenMP: a workload's own kernels forwards, and the machine's limits.

Prints one line of JSON. It has a process of its own so that no idle OpenMP thread disturbs another measurement.
"""

import argparse
import ctypes
import json
import re
import subprocess
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import cases
import counts
import reference
from time_rival import median_seconds, relative_error

HERE = Path(__file__).resolve().parent
FLAGS = ["-O3", "-march=native", "-fopenmp", "-fno-math-errno", "-fenable-matrix", "-Wno-pass-failed", "-Wno-psabi"]


class NamedArray(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("rows", ctypes.c_size_t),
        ("bytes", ctypes.c_size_t),
    )


class Problem(ctypes.Structure):
    _fields_ = (("inputs", ctypes.POINTER(NamedArray)), ("unused", ctypes.c_void_p))


def kernel_file(workload: str) -> Path:
    return next(HERE.glob(f"*/{workload}.wf.c"))


def build(clang: str, folder: Path) -> Path:
    """Only Clang reads the kernels' vectors and matrices."""
    source = "".join(kernel_file(name).read_text() for name in cases.WORKLOADS)
    inline = r"static inline __attribute__((always_inline)) void \1(const int grid_point[3], "
    (folder / "kernels.h").write_text(re.sub(r"WF_KERNEL void (\w+)\(", inline, source))
    library, includes = folder / "plain.so", [f"-I{folder}", f"-I{HERE.parent}/include"]
    files = sorted(HERE.glob("plain/*.c"))
    subprocess.run([clang, *FLAGS, *includes, "-shared", "-fPIC", *files, "-lm", "-o", library], check=True)
    return library


def aligned(size: int) -> cases.Array:
    """Bytes that start a cache line."""
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size]


def in_clang_layout(name: str, array: cases.Array) -> cases.Array:
    """Clang pads a wf_vec3, and keeps a matrix by columns."""
    if not array.ndim:
        array = array.astype(np.float64).reshape(1)
    elif array.shape[1:] == (3,) and array.dtype.kind == "f" and name != "w1":  # which is float[WIDTH][3]
        array = np.pad(array, ((0, 0), (0, 1)))
    elif array.shape[1:] in ((2, 2), (3, 3)):
        array = array.swapaxes(1, 2)
    copy = aligned(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def forward(library: ctypes.CDLL, name: str, inputs: dict[str, cases.Array], loss: cases.Array) -> dict[str, float]:
    """The better of one thread and all, as a programmer would choose."""
    arrays = {key: in_clang_layout(key, array) for key, array in inputs.items()}
    table = [NamedArray(key.encode(), a.ctypes.data, len(a), a.nbytes) for key, a in arrays.items()]
    threads = library.omp_get_max_threads()
    memory = aligned((2 + threads) * sum(a.nbytes for a in arrays.values()) + threads * 2**20)
    function = library[f"plain_{name}"]
    function.restype = ctypes.c_double
    evaluate = partial(function, Problem((NamedArray * len(table))(*table), memory.ctypes.data))
    times, errors = [], []
    for count in (1, threads):
        library.omp_set_num_threads(count)
        seconds, result = median_seconds(evaluate, 0.3)
        times.append(seconds)
        errors.append(relative_error(np.array(result), loss))
    return {"seconds": min(times), "loss_error": float(np.max(errors))}


def best_rate(work: Callable[[], float]) -> float:
    return work() / min(timeit.repeat(work, number=1, repeat=5))


def limits(library: ctypes.CDLL, footprint: int) -> dict[str, float]:
    """The bandwidth is that over as much memory as the case holds, so a case that fits in a cache is judged by it."""
    library.stream.restype = library.multiply_add.restype = ctypes.c_double
    data = aligned(footprint // 4 * 4).view(np.float32)
    data[:] = 0
    stream = partial(
        library.stream, ctypes.c_void_p(data.ctypes.data), ctypes.c_size_t(len(data)), 2**28 // footprint + 1
    )
    return {"bytes_a_second": best_rate(stream), "operations_a_second": best_rate(partial(library.multiply_add, 2**21))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="what build() made")
    parser.add_argument("workload", choices=cases.WORKLOADS)
    parser.add_argument("size", choices=cases.SIZES)
    args = parser.parse_args()
    library, inputs = ctypes.CDLL(args.library), cases.WORKLOADS[args.workload].build(args.size)
    loss = np.load(reference.cached(args.workload, args.size) / "loss.npy")
    work = counts.count(args.workload, inputs)
    results = forward(library, args.workload, inputs, loss) | limits(library, work.footprint)
    print(json.dumps(results | work._asdict()))


if __name__ == "__main__":
    main()
