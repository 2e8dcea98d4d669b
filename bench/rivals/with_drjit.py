"""The workloads in Dr.Jit: the state is evaluated once a step, and dr.freeze replays the kernels untraced.

Where it can, a step gathers and scatters whole packets of 4 or 8 numbers, which is about twice as fast.
"""

import importlib
import math
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import TypeAlias

import drjit as dr
import numpy as np

from cases import Case, Prepared, lattice

Array: TypeAlias = dr.ArrayBase
Input: TypeAlias = Array | list[Array]


def upload(ad: ModuleType, array: np.ndarray) -> Input:
    """A flat array, or one for each component if the last axes are those of a vector or a matrix."""
    kind = {"float32": ad.Float, "float64": ad.Float64, "int32": ad.Int32}[array.dtype.name]
    components = math.prod(length for length in array.shape[1:] if length <= 4)
    flat = [kind(np.ascontiguousarray(column)) for column in array.reshape(-1, components).T]
    flat = [ad.UInt32(column) for column in flat] if kind is ad.Int32 else flat
    return flat if components > 1 else flat[0]


def download(value: Input) -> np.ndarray:
    return np.stack([column.numpy() for column in value], -1) if isinstance(value, list) else value.numpy()


def prepare(
    simulation: Callable[[ModuleType, Case], Array], case: Case, gradients: tuple[str, ...], device: str = "cpu"
) -> Prepared:
    ad = importlib.import_module({"cpu": "drjit.llvm.ad", "cuda": "drjit.cuda.ad"}[device])
    if sum(map(np.size, case.values())) < 2**15:
        dr.set_thread_count(0)  # on a small case, waking the workers for each kernel costs more than it saves
    inputs = {name: upload(ad, a) for name, a in case.items() if isinstance(a, np.ndarray)}
    dr.make_opaque(inputs)

    @dr.freeze
    def loss_and_gradients(arrays: dict[str, Input]) -> list[Input]:
        wanted = {name: dr.detach(arrays[name]) for name in gradients}
        dr.enable_grad(wanted)
        loss = simulation(ad, case | arrays | wanted)
        dr.backward(loss)
        results = [dr.detach(loss), *map(dr.grad, wanted.values())]
        dr.eval(results)
        return results

    def evaluate() -> list[Input]:
        results = loss_and_gradients(inputs)
        dr.sync_thread()
        return results

    return Prepared(evaluate, lambda results: [download(value) for value in results])


class Barrier(dr.CustomOp):
    """The identity, evaluating its values going forwards and their gradients going backwards."""

    def eval(self, values: tuple[Array, ...]) -> tuple[Array, ...]:
        dr.eval(values)
        return values

    def backward(self) -> None:
        gradients = self.grad_out()
        dr.eval(gradients)
        self.set_grad_in("values", gradients)


def barrier(*values: Array) -> tuple[Array, ...]:
    """Ends a step. With dr.eval alone, the backward kernels would grow with the number of steps."""
    return dr.custom(Barrier, values)


def gathered(parameter: Array) -> Array:
    """The parameter read by a gather, so that its gradient is added up by the kernel that scatters the others."""
    Index = dr.uint32_array_t(parameter)
    lanes = dr.arange(Index, len(parameter)) + dr.opaque(Index, 0)  # opaque, or the gather is optimised away
    return dr.gather(type(parameter), parameter, lanes, mode=dr.ReduceMode.NoConflicts)


def summed_loop(ad: ModuleType, term: Callable[..., Array], begin: Array, end: Array, *per_lane: Array) -> Array:
    """The sum of term(k, *per_lane) for begin <= k < end, of the same type as per_lane[0].

    `term` is called again in the backward pass, so it must not read variables that are rebound later.
    """

    def body(k: Array, total: Array, *per_lane: Array) -> tuple[Array, ...]:
        return k + 1, total + term(k, *per_lane), *per_lane

    state = ad.UInt32(begin), dr.zeros(type(per_lane[0]), dr.width(per_lane[0])), *dr.copy(per_lane)
    # max_iterations=-1 declares a plain sum, whose derivative needs no stored iterations.
    return dr.while_loop(state, lambda k, *_: k < end, body, mode="symbolic", max_iterations=-1)[1]


def misfit(x: Array, target: Input) -> Array:
    return dr.sum(dr.square(x - type(x)(target)), axis=None)


def wave(ad: ModuleType, c: Case) -> Array:
    n, prev, cur, c2 = c["n"], c["u0"], c["u0"], c["c2"]
    k = dr.arange(ad.UInt32, n * n)
    inside = (k // n - 1 < n - 2) & (k % n - 1 < n - 2)  # unsigned, so row and column 0 wrap around
    for _ in range(c["steps"]):
        # Permute makes an adjoint overwrite, so each gather reads `cur * 1`: the same data, a gradient of its own.
        shifts = k - n, k + n, k - 1, k + 1
        around = sum(dr.gather(ad.Float, cur * 1, at, inside, mode=dr.ReduceMode.Permute) for at in shifts)
        prev, cur, c2 = barrier(cur, dr.select(inside, 2 * cur - prev + c2 * (around - 4 * cur), 0), c2)
    return misfit(cur, c["target"])


def cloth(ad: ModuleType, c: Case) -> Array:
    Vec, a, b, dt = ad.Array3f, c["first"], c["second"], c["dt"]
    x, v, gravity = Vec(c["x"]), Vec(c["v"]), Vec(0, dr.select(c["inv_mass"] > 0, -9.8, 0), 0)
    for _ in range(c["steps"]):
        table = dr.ravel(ad.ArrayXf(*x, *v, 0, 0))
        first, second = (dr.gather(ad.ArrayXf, table, end, shape=(8, len(end))) for end in (a, b))
        d, dv = (Vec([first[k] - second[k] for k in range(at, at + 3)]) for at in (0, 3))
        length = dr.norm(d)
        direction = d * dr.rcp(length)
        tension = c["stiffness"] * (length - gathered(c["rest"])) + c["damping"] * dr.dot(direction, dv)
        force, f = ad.Array4f(*(direction * tension), 0), dr.zeros(ad.Float, 4 * dr.width(x))
        dr.scatter_add(f, -force, a)
        dr.scatter_add(f, force, b)
        v = v + (dr.unravel(ad.Array4f, f).xyz * c["inv_mass"] + gravity) * dt
        x, v = barrier(x + v * dt, v)
    return misfit(x, c["target"])


def nbody(ad: ModuleType, c: Case) -> Array:
    n, dt, x, v = c["n"], c["dt"], ad.Array3f(c["x"]), ad.Array3f(c["v"])

    def pull(table: Array, j: Array, here: Array) -> Array:
        other = dr.gather(ad.Array4f, table, j)
        d = other.xyz - here
        inv_r = dr.rsqrt(dr.squared_norm(d) + c["softening"])
        return d * (other.w * inv_r * inv_r * inv_r)

    for _ in range(c["steps"]):
        table = dr.ravel(ad.Array4f(*x, c["mass"]))
        v = v + summed_loop(ad, partial(pull, table), dr.zeros(ad.UInt32, n), ad.UInt32(n), x) * dt
        x, v = barrier(x + v * dt, v)
    return misfit(x, c["target"])


def fem(ad: ModuleType, c: Case) -> Array:
    R, dt, axes, x, v = c["rest_inverse"], c["dt"], range(3), ad.Array3f(c["x"]), ad.Array3f(c["v"])
    for _ in range(c["steps"]):
        table, mu = dr.ravel(ad.Array4f(*x, 0)), gathered(c["mu"])
        origin, *others = (dr.gather(ad.Array4f, table, corner).xyz for corner in c["tets"])
        F = [sum((others[k] - origin) * R[3 * k + j] for k in axes) for j in axes]  # matrices are lists of columns
        cofactor = [dr.cross(F[j - 2], F[j - 1]) for j in axes]
        J = dr.dot(F[0], cofactor[0])
        stretch, squeeze = -c["volume"] * mu, c["volume"] * (mu - c["lambda"] * dr.log(J)) / J
        P = [F[j] * stretch + cofactor[j] * squeeze for j in axes]
        H = [sum(P[j] * R[3 * k + j] for j in axes) for k in axes]
        f = dr.zeros(ad.Float, len(table))
        forces: list[Array] = [-sum(H), *H]
        for corner, force in zip(c["tets"], forces, strict=True):
            dr.scatter_add(f, ad.Array4f(*force, 0), corner)
        v = v + dr.unravel(ad.Array4f, f).xyz * (c["inv_mass"] * dt)
        x, v = barrier(x + v * dt, v)
    return misfit(x, c["target"])


def mpm(ad: ModuleType, c: Case) -> Array:
    Vec, Mat, n, dt = ad.Array2f, ad.Matrix2f, c["n"], c["dt"]
    x, v, C, F = Vec(c["x"]), Vec(c["v"]), Mat(*c["C"]), Mat(*c["F"])
    floor = dr.arange(ad.UInt32, n * n) % n < 3
    for _ in range(c["steps"]):
        base = ad.Array2u(dr.detach(x) * n - 0.5)
        offset = x * n - Vec(base)
        w = 0.5 * dr.square(1.5 - offset), 0.75 - dr.square(offset - 1), 0.5 * dr.square(offset - 0.5)
        stencil = [
            (base.x * n + base.y + (i * n + j), w[i].x * w[j].y, Vec(i, j) - offset) for i in range(3) for j in range(3)
        ]
        F = F + dt * (C @ F)
        stress = c["mu"] * (F @ F.T) + Mat(c["lambda"] * dr.log(dr.det(F)) - c["mu"])
        affine = C * (1 / n) - (4 * dt * n) * stress
        grid = dr.zeros(ad.Float, 4 * n * n)
        for node, weight, to_node in stencil:
            dr.scatter_add(grid, ad.Array4f(*(weight * (v + affine @ to_node)), weight, 0), node)
        dr.eval(grid, F)

        grid = dr.unravel(ad.Array4f, grid)
        u = grid.xy / (grid.z + 1e-3) - Vec(0, 9.8 * dt)
        velocity = dr.ravel(Vec(u.x, dr.select(floor & (u.y < 0), 0, u.y)))

        v, C = Vec(0), Mat(0)
        for node, weight, to_node in stencil:
            share = weight * dr.gather(Vec, velocity, node)
            v, C = v + share, C + Mat(share.x * to_node, share.y * to_node)
        x, v, C, F = barrier(x + dt * v, v, 4 * n * C, F)
    return misfit(x, c["target"])


def rollout(ad: ModuleType, c: Case) -> Array:
    """The whole horizon is unrolled, and never evaluated on the way."""
    batch, dt, angle = c["batch"], c["dt"], c["first_angle"]
    lane = dr.arange(ad.UInt32, batch)
    x = v = spin = cost = ad.Float(0)
    for t in range(c["horizon"]):
        u = dr.gather(ad.Float, c["force"], lane + t * batch, mode=dr.ReduceMode.Permute)
        sin, cos = dr.sincos(angle)
        push = (u + 0.05 * spin * spin * sin) * (1 / 1.1)
        torque = (9.8 * sin - cos * push) / (2 / 3 - 0.05 / 1.1 * cos * cos)
        v, spin = v + dt * (push - 0.05 / 1.1 * torque * cos), spin + dt * torque
        x, angle = x + dt * v, angle + dt * spin
        cost = cost + dt * (1 - cos + 0.1 * x * x + 0.001 * u * u)
    return dr.sum(cost)


def smoke(ad: ModuleType, c: Case) -> Array:
    """The wind is steady, so the places and the weights are worked out once."""
    n, density, back = c["n"], c["density"], ad.Array2f(c["wind"]) * -c["dt"]
    k, cells = dr.arange(ad.Int32, n * n), dr.floor(dr.detach(back))
    i, j = (ad.UInt32(place + ad.Int32(shift) + n) % n for place, shift in zip((k // n, k % n), cells, strict=True))
    corners = [row * n + column for row in (i, (i + 1) % n) for column in (j, (j + 1) % n)]
    dr.eval(corners)
    s, t = barrier(*(back - cells))
    for _ in range(c["steps"]):
        q = [dr.gather(ad.Float, density, corner) for corner in corners]
        density, s, t = barrier(dr.lerp(dr.lerp(q[0], q[1], t), dr.lerp(q[2], q[3], t), s), s, t)
    return misfit(density, c["target"])


def graph(ad: ModuleType, c: Case) -> Array:
    """One lane to an edge. Finding each edge's node is timed, but done once for all steps."""
    phase, nodes = c["phase"], len(c["phase"])
    firsts = dr.zeros(ad.UInt32, len(c["neighbour"]) + 1)
    dr.scatter_add(firsts, 1, dr.gather(ad.UInt32, c["start"], dr.arange(ad.UInt32, nodes) + 1))
    owner = dr.gather(ad.UInt32, dr.cumsum(firsts), dr.arange(ad.UInt32, len(c["neighbour"])))
    dr.eval(owner)
    for _ in range(c["steps"]):
        lag = dr.gather(ad.Float, phase, c["neighbour"]) - dr.gather(ad.Float, phase, owner)
        rate = dr.zeros(ad.Float, nodes)
        dr.scatter_add(rate, gathered(c["coupling"]) * dr.sin(lag), owner)
        (phase,) = barrier(phase + c["dt"] * (c["frequency"] + rate))
    return misfit(phase, c["target"])


def march(ad: ModuleType, c: Case) -> Array:
    """The longest march is unrolled, under masks. A table holds the eight corners of each cell as one packet."""
    n, origin, direction = c["n"], ad.Array3f(c["origin"]), ad.Array3f(c["direction"])
    cells = dr.arange(ad.UInt32, n**3 - n * n - n - 1)
    corners = (cells + int(offset) for offset in lattice(2, 2, 2) @ (n * n, n, 1))
    table = dr.ravel(ad.ArrayXf([dr.gather(ad.Float, c["density"], at) for at in corners]))
    transmittance, radiance = ad.Float(1), ad.Float(0)
    for distance in range(n + n // 8):
        p = origin + distance * direction
        is_live = dr.all((p >= 0) & (p < n - 1)) & (transmittance > 0.01)
        cell = ad.Array3u(p)
        first = (cell.x * n + cell.y) * n + cell.z
        values = list(dr.gather(ad.ArrayXf, table, first, is_live, shape=(8, len(first))))
        for t in reversed(list(p - ad.Array3f(cell))):
            values = [dr.lerp(a, b, t) for a, b in zip(values[::2], values[1::2], strict=True)]
        absorbed = transmittance * (1 - dr.exp(-values[0]))
        transmittance, radiance = transmittance - absorbed, radiance + absorbed * (p.y * (1 / n))
    return misfit(barrier(radiance)[0], c["target"])


def dose(ad: ModuleType, c: Case) -> Array:
    """All steps are unrolled into one kernel."""
    Vec, n = ad.Array2f64, c["n"]
    x, v, plate = Vec(c["x"]), Vec(c["v"]), dr.zeros(ad.Float64, n * n)
    for _ in range(c["steps"]):
        v = v * (1 - c["drag"]) + c["turn"] * Vec(-v.y, v.x)
        x = x + v
        cell, energy = ad.Array2u(dr.detach(x)), c["drag"] * dr.squared_norm(v)
        w = 1 - (x - Vec(cell)), x - Vec(cell)
        for i, j in lattice(2, 2).tolist():
            node = cell.x * n + cell.y + (i * n + j)
            dr.scatter_add(plate, energy * w[i].x * w[j].y, node, mode=dr.ReduceMode.Direct)
    return misfit(plate, c["target"])


def film(ad: ModuleType, c: Case) -> Array:
    x = ad.Array3f(c["x"])
    for _ in range(c["steps"]):
        table = dr.ravel(ad.Array4f(*x, 0))
        origin, *others = (dr.gather(ad.Array4f, table, corner).xyz for corner in c["triangles"])
        ab, ac = (other - origin for other in others)
        normal = dr.normalize(dr.cross(ab, ac)) * (0.5 * gathered(c["tension"]))
        on_b, on_c, f = dr.cross(normal, ac), dr.cross(ab, normal), dr.zeros(ad.Float, len(table))
        for corner, force in zip(c["triangles"], (-on_b - on_c, on_b, on_c), strict=True):
            dr.scatter_add(f, ad.Array4f(*force, 0), corner)
        (x,) = barrier(x + dr.unravel(ad.Array4f, f).xyz * c["mobility"])
    return misfit(x, c["target"])
