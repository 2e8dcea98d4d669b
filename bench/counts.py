"""The least work that each workload's loss and gradients take, counted from its kernels' source."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import cases
from cases import Array, Case

FUNCTION = 20  # the operations in a sine, a cosine, exp, log or tanh. A division or a root counts as one.
PASSES = 3  # an adjoint is taken to need two operations for each forward one


class Work(NamedTuple):
    history: int  # bytes that an adjoint reads and that the simulation overwrites
    footprint: int  # bytes of the inputs, the gradients and the history
    traffic: int  # bytes moved, if the inputs are read, the gradients written and the history both, each once
    operations: int  # on floats; one on doubles counts twice, since a vector holds half as many


def samples(c: Case) -> int:
    """How many the rays of `march` take in all, as near as the nearest cell's density tells."""
    transmittance, total = np.ones(len(c["origin"])), 0
    for distance in range(2 * c["n"]):
        p = c["origin"] + distance * c["direction"]
        is_live = ((p >= 0) & (p < c["n"] - 1)).all(1) & (transmittance > 0.01)
        transmittance[is_live] *= np.exp(-c["density"][tuple(np.rint(p[is_live]).astype(int).T)])
        total += int(is_live.sum())
    return total


# For one step: the bytes of history, with the arrays that they are of, and the forward operations.
STEPS: dict[str, Callable[[Case], tuple[int, int]]] = {
    "wave": lambda c: (c["u0"].nbytes, 9 * c["u0"].size),  # cur
    "cloth": lambda c: (2 * c["x"].nbytes, 33 * len(c["rest"]) + 16 * len(c["x"])),  # x, v
    "nbody": lambda c: (c["x"].nbytes, 20 * c["n"] ** 2),  # x
    "fem": lambda c: (c["x"].nbytes, (205 + FUNCTION) * c["m"] + 13 * len(c["x"])),  # x
    # x, v, C and F of each particle; momentum, mass and velocity of each node
    "mpm": lambda c: (48 * len(c["x"]) + 20 * c["n"] ** 2, (404 + FUNCTION) * len(c["x"]) + 6 * c["n"] ** 2),
    "rollout": lambda c: (0, (34 + 2 * FUNCTION) * c["force"].size),
    "heat": lambda c: (c["u"].nbytes, 26 * (c["n"] - 2) ** 3),  # u
    "smoke": lambda c: (c["density"].nbytes, 18 * c["density"].size),  # density
    "graph": lambda c: (c["phase"].nbytes, (3 + FUNCTION) * len(c["coupling"]) + 2 * len(c["phase"])),  # phase
    "march": lambda c: (0, (44 + FUNCTION) * samples(c)),
    "neural": lambda c: (0, (2 * (c["w1"].size + c["w2"].size + c["w3"].size) + 32 * FUNCTION) * len(c["x"])),
    "seismic": lambda c: (c["speed"].nbytes, 11 * (c["n"] - 2) ** 2),  # cur
    "dose": lambda c: (2 * c["x"].nbytes, 30 * len(c["x"])),  # x, v
    "film": lambda c: (c["x"].nbytes, 68 * len(c["tension"]) + 6 * len(c["x"])),  # x
}


def count(name: str, inputs: dict[str, Array]) -> Work:
    workload, c = cases.WORKLOADS[name], cases.as_case(inputs)
    history, operations = (c["steps"] * amount for amount in STEPS[name](c))
    operations += 3 * c["target"].size if "target" in c else 0
    ends = sum(array.nbytes for array in inputs.values()) + sum(inputs[key].nbytes for key in workload.gradients)
    width = np.dtype(workload.real).itemsize // 4
    return Work(history, ends + history, ends + 2 * history, PASSES * width * operations)
