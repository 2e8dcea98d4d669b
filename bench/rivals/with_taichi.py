"""The workloads in Taichi: a field has a row for each step, since an adjoint needs every value to be written only once.

A step is a list of stages, each a loop over a function. They are compiled twice, and the faster form is timed: as
parallel loops with a call for each step, and as one serial kernel, which needs no atomics and no calls.
"""

import os
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cases import Case, Prepared

os.environ |= {"TI_SKIP_VERSION_CHECK": "ON", "ENABLE_TAICHI_HEADER_PRINT": "0"}  # the check would use the network
import taichi as ti

Field = Any
Stage = tuple[int, Any]  # the length of the loop, and a ti.func of the step and the index


class Program:
    """The fields and stages of one evaluation. All that is summed into, and every gradient, is cleared each time."""

    def __init__(self, case: Case, gradients: tuple[str, ...]) -> None:
        self.case, self.gradients = case, gradients
        self.inputs: dict[str, Field] = {}
        self.to_zero: list[Field] = []
        self.before: list[Stage] = []
        self.step: list[Stage] = []
        self.after: list[Stage] = []
        self.loss = ti.field(float, (), needs_grad=True)

    def field(
        self,
        shape: Any,
        element: tuple[int, ...] = (),
        is_summed: bool = False,
        is_real: bool = True,
        needs_grad: bool = True,
    ) -> Field:
        kind: Any = (ti.field, ti.Vector.field, ti.Matrix.field)[len(element)]
        field = kind(*element, dtype=float if is_real else int, shape=shape, needs_grad=needs_grad)
        self.to_zero += [field] * is_summed + [field.grad] * needs_grad
        return field

    def input(self, name: str, *element: int) -> Field:
        rows = self.case[name].reshape(-1, *element)
        is_real, needs_grad = rows.dtype.kind == "f", name in self.gradients
        self.inputs[name] = self.field(len(rows), element, is_real=is_real, needs_grad=needs_grad)
        return self.inputs[name]

    def history(self, size: int, *element: int, is_summed: bool = False, lead: int = 1) -> Field:
        return self.field((self.case["steps"] + lead, size), element, is_summed)

    def state(self, name: str, *element: int, lead: int = 1) -> Field:
        """A history whose first `lead` rows are an input."""
        first = self.input(name, *element)
        history = self.history(first.shape[0], *element, lead=lead)

        @self.stage(first.shape[0], self.before)
        def start(_: int, i: int) -> None:
            for t in ti.static(range(lead)):
                history[t, i] = first[i]

        return history

    def stage(self, count: int, stages: list[Stage] | None = None) -> Callable[[Any], None]:
        return lambda body: (self.step if stages is None else stages).append((count, ti.func(body)))

    def misfit(self, history: Field, *element: int) -> None:
        target, last, loss = self.input("target", *element), history.shape[0] - 1, self.loss

        @self.stage(target.shape[0], self.after)
        def add(_: int, i: int) -> None:
            d = history[last, i] - target[i]
            if ti.static(len(element)):
                loss[None] += d.norm_sqr()
            else:
                loss[None] += d * d


def in_parallel(stages: list[Stage], repeats: int) -> list[tuple[Any, int]]:
    @ti.kernel
    def once(t: int):  # type: ignore[no-untyped-def]  # Taichi refuses "-> None" on a kernel
        for count, body in ti.static(stages):
            for i in range(count):
                body(t, i)

    return [(once, t) for t in range(repeats) if stages]


def in_series(stages: list[Stage], repeats: int) -> list[tuple[Any, int]]:
    """An adjoint reverses neither the outermost loop nor the order of inner ones, so a turn runs only one stage."""
    kinds = len(stages)

    @ti.kernel
    def whole(_: int):  # type: ignore[no-untyped-def]
        ti.loop_config(serialize=True)
        for _once in range(1):
            for turn in range(repeats * kinds):
                for kind in ti.static(range(kinds)):
                    for i in range(ti.select(turn % kinds == kind, stages[kind][0], 0)):
                        stages[kind][1](turn // kinds, i)

    return [(whole, 0)] if stages else []


def prepare(
    simulation: Callable[[Program, Case], None], case: Case, gradients: tuple[str, ...], device: str = "cpu"
) -> Prepared:
    real = ti.f64 if case[gradients[0]].dtype == np.float64 else ti.f32
    ti.init(arch=getattr(ti, device), default_fp=real, enable_fallback=False, log_level=ti.ERROR)
    p = Program(case, gradients)
    simulation(p, case)
    for name, field in p.inputs.items():
        field.from_numpy(case[name].reshape(field.to_numpy().shape))

    @ti.kernel
    def clear(is_serial: ti.template()):  # type: ignore[no-untyped-def,valid-type]
        for field in ti.static(p.to_zero):
            ti.loop_config(serialize=is_serial)
            for row in range(field.shape[0]):
                if ti.static(len(field.shape) == 1):
                    field[row] = 0
                else:
                    for column in range(field.shape[1]):
                        field[row, column] = 0
        p.loss[None] = 0
        p.loss.grad[None] = 1

    def evaluate(calls: list[tuple[Any, int]], is_serial: bool) -> None:
        clear(is_serial)
        for kernel, t in calls:
            kernel(t)
        for kernel, t in reversed(calls):
            kernel.grad(t)
        ti.sync()

    forms = []
    for form in (in_parallel, in_series) if device == "cpu" else (in_parallel,):
        calls = form(p.before, 1) + form(p.step, case["steps"]) + form(p.after, 1)
        forms.append(partial(evaluate, calls, form is in_series))
    return Prepared(
        min(forms, key=lambda form: min(timeit.repeat(form, number=1, repeat=3))),
        lambda _: [p.loss.to_numpy(), *(p.inputs[name].grad.to_numpy() for name in gradients)],
    )


@ti.func
def laplacian(u: ti.template(), t: int, k: int, n: ti.template()):  # type: ignore[no-untyped-def,valid-type]
    return u[t, k - n] + u[t, k + n] + u[t, k - 1] + u[t, k + 1] - 4 * u[t, k]


def wave(p: Program, c: Case) -> None:
    n, c2, u = c["n"], p.input("c2"), p.state("u0", lead=2)

    @p.stage(n - 2)
    def row(t: int, i: int) -> None:
        for j in range(1, n - 1):
            k = (i + 1) * n + j
            here = u[t + 1, k]
            u[t + 2, k] = 2 * here - u[t, k] + c2[k] * laplacian(u, t + 1, k, n)

    p.misfit(u)


def integrate(p: Program, x: Field, v: Field, f: Field, gravity: float) -> None:
    inv_mass, dt = p.input("inv_mass"), p.case["dt"]

    @p.stage(x.shape[1])
    def point(t: int, i: int) -> None:
        u = v[t, i] + (f[t, i] * inv_mass[i] + ti.Vector([0, ti.select(inv_mass[i] > 0, gravity, 0), 0])) * dt
        v[t + 1, i] = u
        x[t + 1, i] = x[t, i] + u * dt


def cloth(p: Program, c: Case) -> None:
    x, v, f = p.state("x", 3), p.state("v", 3), p.history(len(c["x"]), 3, is_summed=True)
    first, second, rest = p.input("first"), p.input("second"), p.input("rest")

    @p.stage(len(c["rest"]))
    def spring(t: int, s: int) -> None:
        a, b = first[s], second[s]
        d = x[t, a] - x[t, b]
        length = d.norm()
        direction = d * (1 / length)
        force = direction * (c["stiffness"] * (length - rest[s]) + c["damping"] * direction.dot(v[t, a] - v[t, b]))
        f[t, a] -= force
        f[t, b] += force

    integrate(p, x, v, f, -9.8)
    p.misfit(x, 3)


def nbody(p: Program, c: Case) -> None:
    n, dt, x, v, mass = c["n"], c["dt"], p.state("x", 3), p.state("v", 3), p.input("mass")
    pull = p.history(n, 3, is_summed=True)

    @p.stage(n)
    def body(t: int, i: int) -> None:
        for j in range(n):  # a sum in a local would be stacked for each j
            d = x[t, j] - x[t, i]
            inv_r = ti.rsqrt(d.norm_sqr() + c["softening"])
            pull[t, i] += d * (mass[j] * inv_r * inv_r * inv_r)

    @p.stage(n)
    def move(t: int, i: int) -> None:
        u = v[t, i] + pull[t, i] * dt
        v[t + 1, i] = u
        x[t + 1, i] = x[t, i] + u * dt

    p.misfit(x, 3)


def fem(p: Program, c: Case) -> None:
    x, v, f = p.state("x", 3), p.state("v", 3), p.history(len(c["x"]), 3, is_summed=True)
    tets, rest_inverse, volume, mu = p.input("tets", 4), p.input("rest_inverse", 3, 3), p.input("volume"), p.input("mu")

    @p.stage(c["m"])
    def element(t: int, e: int) -> None:
        R, tet, m = rest_inverse[e], tets[e], mu[e]
        origin = x[t, tet[0]]
        e0, e1, e2 = x[t, tet[1]] - origin, x[t, tet[2]] - origin, x[t, tet[3]] - origin
        F0, F1, F2 = [e0 * R[0, j] + e1 * R[1, j] + e2 * R[2, j] for j in ti.static(range(3))]  # by columns
        J = F0.dot(F1.cross(F2))
        stretch, squeeze = -volume[e] * m, volume[e] * (m - c["lambda"] * ti.log(J)) / J
        P0, P1 = F0 * stretch + F1.cross(F2) * squeeze, F1 * stretch + F2.cross(F0) * squeeze
        P2 = F2 * stretch + F0.cross(F1) * squeeze
        H0, H1, H2 = [P0 * R[k, 0] + P1 * R[k, 1] + P2 * R[k, 2] for k in ti.static(range(3))]
        f[t, tet[0]] -= H0 + H1 + H2
        f[t, tet[1]] += H0
        f[t, tet[2]] += H1
        f[t, tet[3]] += H2

    integrate(p, x, v, f, 0.0)
    p.misfit(x, 3)


def mpm(p: Program, c: Case) -> None:
    n, dt, x, v = c["n"], c["dt"], p.state("x", 2), p.state("v", 2)
    C, F = p.state("C", 2, 2), p.state("F", 2, 2)
    grid, velocity = p.history(n * n, 3, is_summed=True), p.history(n * n, 2)

    @ti.func
    def locate(here: ti.template()):  # type: ignore[no-untyped-def,valid-type]
        base = ti.cast(here * n - 0.5, int)
        q = here * n - base
        return (
            base[0] * n + base[1],
            q,
            ti.Matrix.rows([0.5 * (1.5 - q) ** 2, 0.75 - (q - 1) ** 2, 0.5 * (q - 0.5) ** 2]),
        )

    @p.stage(len(c["x"]))
    def to_grid(t: int, k: int) -> None:
        node, offset, w = locate(x[t, k])
        G = F[t, k] + dt * (C[t, k] @ F[t, k])
        F[t + 1, k] = G
        pressure = c["lambda"] * ti.log(G.determinant()) - c["mu"]
        stress = c["mu"] * (G @ G.transpose()) + pressure * ti.Matrix.identity(float, 2)
        affine = C[t, k] * (1 / n) - (4 * dt * n) * stress
        u = v[t, k] - affine @ offset
        for i, j in ti.static(ti.ndrange(3, 3)):
            momentum = u + affine @ ti.Vector([i, j])
            grid[t, node + i * n + j] += w[i, 0] * w[j, 1] * ti.Vector([momentum[0], momentum[1], 1.0])

    @p.stage(n * n)
    def on_grid(t: int, k: int) -> None:
        scale = 1 / (grid[t, k][2] + 1e-3)
        fall = grid[t, k][1] * scale - 9.8 * dt
        velocity[t, k] = ti.Vector([grid[t, k][0] * scale, ti.select(k % n < 3, ti.max(fall, 0.0), fall)])

    @p.stage(len(c["x"]))
    def to_particles(t: int, k: int) -> None:
        node, offset, w = locate(x[t, k])
        mean, moments = ti.Vector.zero(float, 2), ti.Matrix.zero(float, 2, 2)
        for i, j in ti.static(ti.ndrange(3, 3)):
            share = w[i, 0] * w[j, 1] * velocity[t, node + i * n + j]
            mean += share
            moments += share.outer_product(ti.Vector([i, j]))
        v[t + 1, k] = mean
        C[t + 1, k] = 4 * n * (moments - mean.outer_product(offset))
        x[t + 1, k] = x[t, k] + dt * mean

    p.misfit(x, 2)


def rollout(p: Program, c: Case) -> None:
    batch, dt, force, first_angle, loss = c["batch"], c["dt"], p.input("force"), p.input("first_angle"), p.loss
    c["steps"] = c["horizon"]
    state, cost = p.history(batch, 4), p.field(batch, is_summed=True)  # a state is x, v, angle, spin

    @p.stage(batch, p.before)
    def start(_: int, b: int) -> None:
        state[0, b] = ti.Vector([0.0, 0.0, first_angle[b], 0.0])

    @p.stage(batch)
    def step(t: int, b: int) -> None:
        old, u = state[t, b], force[t * batch + b]
        sin, cos = ti.sin(old[2]), ti.cos(old[2])
        push = (u + 0.05 * old[3] * old[3] * sin) * (1 / 1.1)
        torque = (9.8 * sin - cos * push) / (2 / 3 - 0.05 / 1.1 * cos * cos)
        v, spin = old[1] + dt * (push - 0.05 / 1.1 * torque * cos), old[3] + dt * torque
        x = old[0] + dt * v
        state[t + 1, b] = ti.Vector([x, v, old[2] + dt * spin, spin])
        cost[b] += dt * (1 - cos + 0.1 * x * x + 0.001 * u * u)

    @p.stage(batch, p.after)
    def total(_: int, b: int) -> None:
        loss[None] += cost[b]


def heat(p: Program, c: Case) -> None:
    n, u, conductivity = c["n"], p.state("u"), p.input("conductivity")

    @p.stage(n**3)
    def cell(t: int, k: int) -> None:
        place = ti.Vector([k // (n * n), k // n % n, k % n])
        here = u[t, k]
        inflow = 0.0
        if place.min() > 0 and place.max() < n - 1:
            for shift in ti.static((1, -1, n, -n, n * n, -n * n)):
                inflow += (conductivity[k] + conductivity[k + shift]) * (u[t, k + shift] - here)
        u[t + 1, k] = here + 0.5 * c["dt"] * inflow

    p.misfit(u)


def smoke(p: Program, c: Case) -> None:
    n, density, wind = c["n"], p.state("density"), p.input("wind", 2)

    @p.stage(n * n)
    def cell(t: int, k: int) -> None:
        back = wind[k] * -c["dt"]
        cells = ti.floor(back, int)
        i, j = (ti.Vector([k // n, k]) + cells) % n
        down, across = back - cells
        near, far, beside = i * n, (i + 1) % n * n, (j + 1) % n
        low = ti.math.mix(density[t, near + j], density[t, near + beside], across)
        high = ti.math.mix(density[t, far + j], density[t, far + beside], across)
        density[t + 1, k] = ti.math.mix(low, high, down)

    p.misfit(density)


def seismic(p: Program, c: Case) -> None:
    n, m, source, loss = c["n"], c["m"], c["row"] * c["n"] + c["column"], p.loss
    speed, sponge, wavelet, target = (p.input(name) for name in ("speed", "sponge", "wavelet", "target"))
    receivers, u = p.input("receivers", 2), p.history(n * n, lead=2)

    @p.stage(n - 2)
    def row(t: int, i: int) -> None:
        for j in range(1, n - 1):
            k = (i + 1) * n + j
            here = u[t + 1, k]
            u[t + 2, k] = here + sponge[k] * (here - u[t, k]) + speed[k] * speed[k] * laplacian(u, t + 1, k, n)

    @p.stage(1)
    def inject(t: int, _: int) -> None:
        u[t + 2, source] += wavelet[t]

    @p.stage(c["steps"] * m, p.after)
    def listen(_: int, k: int) -> None:
        loss[None] += (u[k // m + 2, receivers[k % m][0] * n + receivers[k % m][1]] - target[k]) ** 2


def dose(p: Program, c: Case) -> None:
    n, x, v, plate = c["n"], p.state("x", 2), p.state("v", 2), p.field((1, c["n"] ** 2), is_summed=True)

    @p.stage(len(c["x"]))
    def deposit(t: int, k: int) -> None:
        u = v[t, k] * (1 - c["drag"]) + c["turn"] * ti.Vector([-v[t, k][1], v[t, k][0]])
        here = x[t, k] + u
        v[t + 1, k], x[t + 1, k] = u, here
        cell = ti.cast(here, int)
        w = ti.Matrix.rows([1 - (here - cell), here - cell])
        for i, j in ti.static(ti.ndrange(2, 2)):
            plate[0, (cell[0] + i) * n + cell[1] + j] += c["drag"] * u.norm_sqr() * w[i, 0] * w[j, 1]

    p.misfit(plate)


def film(p: Program, c: Case) -> None:
    x, f = p.state("x", 3), p.history(len(c["x"]), 3, is_summed=True)
    triangles, tension, mobility = p.input("triangles", 3), p.input("tension"), p.input("mobility")

    @p.stage(len(c["tension"]))
    def face(t: int, e: int) -> None:
        i, j, k = triangles[e]
        ab, ac = x[t, j] - x[t, i], x[t, k] - x[t, i]
        normal = 0.5 * tension[e] * ab.cross(ac).normalized()
        on_b, on_c = normal.cross(ac), ab.cross(normal)
        f[t, i] -= on_b + on_c
        f[t, j] += on_b
        f[t, k] += on_c

    @p.stage(len(c["x"]))
    def move(t: int, i: int) -> None:
        x[t + 1, i] = x[t, i] + mobility[i] * f[t, i]

    p.misfit(x, 3)
