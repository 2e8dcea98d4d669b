"""Print the seconds that Warp takes for a launch of one element, or to compile a workload's kernels from cold."""

import argparse
import tempfile
import time
import timeit

import warp as wp

import cases
from rivals import with_warp

CHAIN = 1000


@wp.kernel
def shrink(x: wp.array[float], y: wp.array[float]) -> None:
    i = wp.tid()
    y[i] = x[i] * (1.0 - 0.1 * x[i])


def launch_seconds() -> float:
    """As in time_launch.c. Nothing is captured, since recording is what is measured."""
    chain = [wp.ones(1, dtype=float, requires_grad=True) for _ in range(CHAIN + 1)]

    def differentiate() -> None:
        with wp.Tape() as tape:
            for k in range(CHAIN):
                wp.launch(shrink, 1, (chain[k], chain[k + 1]))
        tape.backward(chain[-1])

    return min(timeit.repeat(differentiate, number=1, repeat=10)) / CHAIN


def compile_seconds(name: str) -> float:
    """The workload's kernels are declared again in a module of their own, with Warp's default options."""
    workload = cases.WORKLOADS[name]
    case = cases.as_case(workload.build("small"))
    program, module = with_warp.Program(case, workload.gradients), wp.get_module(name)
    getattr(with_warp, name)(program, case)
    launched = {kernel: arguments for kernel, _, arguments in program.launches}
    copies = {wp.kernel(kernel.func, module=module): arguments for kernel, arguments in launched.items()}
    for kernel, arguments in copies.items():
        if kernel.is_generic:
            wp.overload(kernel, kernel.infer_argument_types(arguments))
    start = time.perf_counter()
    wp.load_module(module)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", choices=cases.WORKLOADS, help="whose kernels to compile")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        wp.config.kernel_cache_dir = cache
        wp.set_device("cpu")
        print(compile_seconds(args.workload) if args.workload else launch_seconds())


if __name__ == "__main__":
    main()
