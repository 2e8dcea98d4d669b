"""The workloads in Warp: a wp.Tape over fresh arrays for every step, replayed as one captured graph.

Grids are flat, because indexing in two dimensions is slower on the CPU.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import warp as wp

from cases import Case, Prepared

wp.config.log_level = wp.LOG_WARNING
OPTIONS = {"fast_math": True, "optimization_level": 3}
wp.set_module_options(OPTIONS)


class Program:
    """The arrays and launches of one evaluation, collected before anything is timed."""

    def __init__(self, case: Case, gradients: tuple[str, ...]) -> None:
        self.case, self.gradients = case, gradients
        self.inputs: dict[str, wp.array] = {}
        self.launches: list[tuple[wp.Kernel, int, tuple[Any, ...]]] = []
        self.to_zero: list[wp.array] = []

    def input(self, name: str, dtype: type = float) -> wp.array:
        rows = self.case[name].reshape(-1, *getattr(dtype, "_shape_", ()))
        array = self.inputs[name] = wp.array(rows, dtype=dtype, requires_grad=name in self.gradients)
        if array.requires_grad:
            self.to_zero.append(array.grad)
        return array

    def stored(self, size: int, dtype: type = float) -> wp.array:
        """An array that a kernel assigns in full. The adjoint of an assignment clears its gradient."""
        return wp.zeros(size, dtype=dtype, requires_grad=True)

    def like(self, *arrays: wp.array) -> list[wp.array]:
        return [self.stored(len(array), array.dtype) for array in arrays]

    def summed(self, size: int, dtype: type = float) -> wp.array:
        """An array that kernels add to. It and its gradient are cleared in every evaluation."""
        array = self.stored(size, dtype)
        self.to_zero += [array, array.grad]
        return array

    def launch(self, kernel: wp.Kernel, dim: int, *arguments: Any) -> None:
        self.launches.append((kernel, dim, arguments))

    def misfit(self, state: wp.array, real: type = float) -> wp.array:
        loss, kernel = self.summed(1, real), field_misfit if state.dtype in (wp.float32, wp.float64) else point_misfit
        self.launch(kernel, len(state), state, self.input("target", state.dtype), loss)
        return loss


def prepare(
    simulation: Callable[[Program, Case], wp.array], case: Case, gradients: tuple[str, ...], device: str = "cpu"
) -> Prepared:
    wp.set_device(device)
    program = Program(case, gradients)
    loss = simulation(program, case)
    for module in {kernel.module for kernel, _, _ in program.launches}:
        wp.load_module(module, device=device)
    seed = wp.ones_like(loss, requires_grad=False)
    with wp.ScopedCapture() as capture:
        for array in program.to_zero:
            array.zero_()
        with wp.Tape() as tape:
            for kernel, dim, arguments in program.launches:
                wp.launch(kernel, dim, arguments)
        tape.backward(grads={loss: seed})

    def evaluate() -> None:
        wp.capture_launch(capture.graph)
        wp.synchronize_device()

    def to_numpy(_: None) -> list[np.ndarray]:
        return [loss.numpy(), *(program.inputs[name].grad.numpy() for name in gradients)]

    return Prepared(evaluate, to_numpy)


@wp.kernel
def field_misfit(u: wp.array[Any], target: wp.array[Any], loss: wp.array[Any]) -> None:
    i = wp.tid()
    d = u[i] - target[i]
    wp.atomic_add(loss, 0, d * d)


@wp.kernel
def point_misfit(x: wp.array[Any], target: wp.array[Any], loss: wp.array[Any]) -> None:
    i = wp.tid()
    wp.atomic_add(loss, 0, wp.length_sq(x[i] - target[i]))


for scalar in (wp.float32, wp.float64):
    wp.overload(field_misfit, [wp.array[scalar]] * 3)
for vector in (wp.vec2, wp.vec3):
    wp.overload(point_misfit, [wp.array[vector], wp.array[vector], wp.array[float]])


@wp.kernel
def wave_step(n: int, prev: wp.array[float], cur: wp.array[float], c2: wp.array[float], out: wp.array[float]) -> None:
    k = wp.tid() + n
    j = k % n
    if j > 0 and j < n - 1:
        centre = cur[k]
        out[k] = 2.0 * centre - prev[k] + c2[k] * (cur[k - n] + cur[k + n] + cur[k - 1] + cur[k + 1] - 4.0 * centre)


def wave(p: Program, c: Case) -> wp.array:
    n, c2 = c["n"], p.input("c2")
    prev = cur = p.input("u0")
    for _ in range(c["steps"]):
        out = p.stored(n * n)  # the edges stay zero, and nothing reads their gradient
        p.launch(wave_step, n * (n - 2), n, prev, cur, c2, out)
        prev, cur = cur, out
    return p.misfit(cur)


@wp.kernel
def cloth_springs(
    x: wp.array[wp.vec3], v: wp.array[wp.vec3], first: wp.array[int], second: wp.array[int], rest: wp.array[float],
    stiffness: float, damping: float, f: wp.array[wp.vec3],
) -> None:  # fmt: skip
    s = wp.tid()
    a, b = first[s], second[s]
    d = x[a] - x[b]
    length = wp.length(d)
    direction = d * (1.0 / length)
    force = direction * (stiffness * (length - rest[s]) + damping * wp.dot(direction, v[a] - v[b]))
    wp.atomic_sub(f, a, force)
    wp.atomic_add(f, b, force)


@wp.kernel
def integrate(
    x: wp.array[wp.vec3], v: wp.array[wp.vec3], f: wp.array[wp.vec3], inv_mass: wp.array[float], gravity: wp.vec3,
    dt: float, x_out: wp.array[wp.vec3], v_out: wp.array[wp.vec3],
) -> None:  # fmt: skip
    i = wp.tid()
    w = inv_mass[i]
    u = v[i] + (f[i] * w + gravity) * wp.where(w > 0.0, dt, 0.0)
    v_out[i] = u
    x_out[i] = x[i] + u * dt


def cloth(p: Program, c: Case) -> wp.array:
    x, v, inv_mass = p.input("x", wp.vec3), p.input("v", wp.vec3), p.input("inv_mass")
    springs = p.input("first", int), p.input("second", int), p.input("rest")
    for _ in range(c["steps"]):
        f, out = p.summed(len(x), wp.vec3), p.like(x, v)
        p.launch(cloth_springs, len(c["rest"]), x, v, *springs, c["stiffness"], c["damping"], f)
        p.launch(integrate, len(x), x, v, f, inv_mass, wp.vec3(0.0, -9.8, 0.0), c["dt"], *out)
        x, v = out
    return p.misfit(x)


@wp.kernel
def nbody_step(
    x: wp.array[wp.vec3], v: wp.array[wp.vec3], mass: wp.array[float], softening: float, dt: float,
    x_out: wp.array[wp.vec3], v_out: wp.array[wp.vec3],
) -> None:  # fmt: skip
    i = wp.tid()
    here = x[i]
    pull = wp.vec3()
    for j in range(x.shape[0]):  # not replayed backwards, which is safe for a sum that is only used linearly
        d = x[j] - here
        inv_r = 1.0 / wp.sqrt(wp.dot(d, d) + softening)
        pull += d * (mass[j] * inv_r * inv_r * inv_r)
    u = v[i] + pull * dt
    v_out[i] = u
    x_out[i] = here + u * dt


def nbody(p: Program, c: Case) -> wp.array:
    x, v, mass = p.input("x", wp.vec3), p.input("v", wp.vec3), p.input("mass")
    for _ in range(c["steps"]):
        out = p.like(x, v)
        p.launch(nbody_step, len(x), x, v, mass, c["softening"], c["dt"], *out)
        x, v = out
    return p.misfit(x)


@wp.kernel
def fem_forces(
    tets: wp.array[wp.vec4i], rest_inverse: wp.array[wp.mat33], volume: wp.array[float], mu: wp.array[float],
    lam: float, x: wp.array[wp.vec3], f: wp.array[wp.vec3],
) -> None:  # fmt: skip
    t = wp.tid()
    tet, R, m = tets[t], rest_inverse[t], mu[t]
    origin = x[tet[0]]
    # Everything is transposed, so that the columns of the C kernel's matrices are rows.
    F = wp.transpose(R) * wp.matrix_from_rows(x[tet[1]] - origin, x[tet[2]] - origin, x[tet[3]] - origin)
    H = R * (F * m + wp.transpose(wp.inverse(F)) * (lam * wp.log(wp.determinant(F)) - m)) * -volume[t]
    for k in range(3):
        wp.atomic_add(f, tet[k + 1], H[k])
    wp.atomic_sub(f, tet[0], H[0] + H[1] + H[2])


def fem(p: Program, c: Case) -> wp.array:
    x, v, inv_mass = p.input("x", wp.vec3), p.input("v", wp.vec3), p.input("inv_mass")
    mesh = p.input("tets", wp.vec4i), p.input("rest_inverse", wp.mat33), p.input("volume"), p.input("mu")
    for _ in range(c["steps"]):
        f, out = p.summed(len(x), wp.vec3), p.like(x, v)
        p.launch(fem_forces, c["m"], *mesh, c["lambda"], x, f)
        p.launch(integrate, len(x), x, v, f, inv_mass, wp.vec3(), c["dt"], *out)
        x, v = out
    return p.misfit(x)


@wp.func
def spline_weights(offset: float) -> wp.vec3:
    a, b, c = 1.5 - offset, offset - 1.0, offset - 0.5
    return wp.vec3(0.5 * a * a, 0.75 - b * b, 0.5 * c * c)


@wp.kernel
def mpm_to_grid(
    side: int, x: wp.array[wp.vec2], v: wp.array[wp.vec2], C: wp.array[wp.mat22], F: wp.array[wp.mat22], mu: float,
    lam: float, dt: float, F_out: wp.array[wp.mat22], grid: wp.array[wp.vec3],
) -> None:  # fmt: skip
    p = wp.tid()
    n = float(side)
    cell = x[p] * n
    bi, bj = int(cell[0] - 0.5), int(cell[1] - 0.5)
    offset = cell - wp.vec2(float(bi), float(bj))
    wx, wy = spline_weights(offset[0]), spline_weights(offset[1])
    Cp, Fp = C[p], F[p]
    G = Fp + dt * (Cp * Fp)
    F_out[p] = G
    stress = mu * (G * wp.transpose(G)) + (lam * wp.log(wp.determinant(G)) - mu) * wp.identity(2, float)
    A = Cp * (1.0 / n) - (4.0 * dt * n) * stress
    u = v[p] - A * offset
    corner, di, dj = wp.vec3(u[0], u[1], 1.0), wp.vec3(A[0, 0], A[1, 0], 0.0), wp.vec3(A[0, 1], A[1, 1], 0.0)
    for i in range(3):
        for j in range(3):
            share = (wx[i] * wy[j]) * (corner + di * float(i) + dj * float(j))
            wp.atomic_add(grid, (bi + i) * side + bj + j, share)


@wp.kernel
def mpm_grid(side: int, grid: wp.array[wp.vec3], dt: float, velocity: wp.array[wp.vec2]) -> None:
    k = wp.tid()
    node = grid[k]  # momentum and mass
    scale = 1.0 / (node[2] + 1e-3)
    fall = node[1] * scale - 9.8 * dt
    velocity[k] = wp.vec2(node[0] * scale, wp.where(k % side < 3 and fall < 0.0, 0.0, fall))


@wp.kernel
def mpm_to_particles(
    side: int, velocity: wp.array[wp.vec2], dt: float, x: wp.array[wp.vec2],
    x_out: wp.array[wp.vec2], v_out: wp.array[wp.vec2], C_out: wp.array[wp.mat22],
) -> None:  # fmt: skip
    p = wp.tid()
    n = float(side)
    here = x[p]
    cell = here * n
    bi, bj = int(cell[0] - 0.5), int(cell[1] - 0.5)
    offset = cell - wp.vec2(float(bi), float(bj))
    wx, wy = spline_weights(offset[0]), spline_weights(offset[1])
    mean, di, dj = wp.vec2(), wp.vec2(), wp.vec2()
    for i in range(3):
        for j in range(3):
            share = (wx[i] * wy[j]) * velocity[(bi + i) * side + bj + j]
            mean += share
            di += share * float(i)
            dj += share * float(j)
    v_out[p] = mean
    C_out[p] = (4.0 * n) * (wp.matrix_from_cols(di, dj) - wp.outer(mean, offset))
    x_out[p] = here + dt * mean


def mpm(p: Program, c: Case) -> wp.array:
    x, v, C, F = p.input("x", wp.vec2), p.input("v", wp.vec2), p.input("C", wp.mat22), p.input("F", wp.mat22)
    n, dt = c["n"], c["dt"]
    for _ in range(c["steps"]):
        grid, velocity, out = p.summed(n * n, wp.vec3), p.stored(n * n, wp.vec2), p.like(x, v, C, F)
        p.launch(mpm_to_grid, len(x), n, x, v, C, F, c["mu"], c["lambda"], dt, out[3], grid)
        p.launch(mpm_grid, n * n, n, grid, dt, velocity)
        p.launch(mpm_to_particles, len(x), n, velocity, dt, x, *out[:3])
        x, v, C, F = out
    return p.misfit(x)


@wp.kernel
def rollout_start(first_angle: wp.array[float], state: wp.array[wp.vec4]) -> None:
    b = wp.tid()
    state[b] = wp.vec4(0.0, 0.0, first_angle[b], 0.0)


@wp.kernel
def rollout_step(
    row: int, force: wp.array[float], dt: float, state: wp.array[wp.vec4], out: wp.array[wp.vec4],
    cost: wp.array[float],
) -> None:  # fmt: skip
    b = wp.tid()
    old, u = state[b], force[row + b]  # a state is x, v, angle, spin
    s, c = wp.sin(old[2]), wp.cos(old[2])
    push = (u + 0.05 * old[3] * old[3] * s) * (1.0 / 1.1)
    torque = (9.8 * s - c * push) / (2.0 / 3.0 - 0.05 / 1.1 * c * c)
    v, spin = old[1] + dt * (push - 0.05 / 1.1 * torque * c), old[3] + dt * torque
    x = old[0] + dt * v
    out[b] = wp.vec4(x, v, old[2] + dt * spin, spin)
    cost[b] += dt * (1.0 - c + 0.1 * x * x + 0.001 * u * u)


@wp.kernel
def total(cost: wp.array[float], loss: wp.array[float]) -> None:
    wp.atomic_add(loss, 0, cost[wp.tid()])


def rollout(p: Program, c: Case) -> wp.array:
    """One launch to a time step: Warp does not replay a dynamic loop backwards, so the states must be stored."""
    batch, force = c["batch"], p.input("force")
    state, cost, loss = p.stored(batch, wp.vec4), p.summed(batch), p.summed(1)
    p.launch(rollout_start, batch, p.input("first_angle"), state)
    for t in range(c["horizon"]):
        out = p.stored(batch, wp.vec4)
        p.launch(rollout_step, batch, t * batch, force, c["dt"], state, out, cost)
        state = out
    p.launch(total, batch, cost, loss)
    return loss


@wp.kernel
def smoke_advect(n: int, density: wp.array[float], wind: wp.array[wp.vec2], dt: float, out: wp.array[float]) -> None:
    k = wp.tid()
    back = wind[k] * -dt
    down, across = wp.floor(back[0]), wp.floor(back[1])
    i0, j0 = (k // n + int(down) + n) % n, (k + int(across) + n) % n
    i1, j1 = wp.where(i0 == n - 1, 0, i0 + 1), wp.where(j0 == n - 1, 0, j0 + 1)
    low = wp.lerp(density[i0 * n + j0], density[i0 * n + j1], back[1] - across)
    high = wp.lerp(density[i1 * n + j0], density[i1 * n + j1], back[1] - across)
    out[k] = wp.lerp(low, high, back[0] - down)


def smoke(p: Program, c: Case) -> wp.array:
    density, wind = p.input("density"), p.input("wind", wp.vec2)
    for _ in range(c["steps"]):
        out = p.stored(len(density))
        p.launch(smoke_advect, len(out), c["n"], density, wind, c["dt"], out)
        density = out
    return p.misfit(density)


@wp.kernel
def graph_step(
    start: wp.array[int], neighbour: wp.array[int], coupling: wp.array[float], frequency: wp.array[float],
    phase: wp.array[float], dt: float, out: wp.array[float],
) -> None:  # fmt: skip
    i = wp.tid()
    here, pull = phase[i], wp.float32(0.0)
    for edge in range(start[i], start[i + 1]):
        pull += coupling[edge] * wp.sin(phase[neighbour[edge]] - here)
    out[i] = here + dt * (frequency[i] + pull)


def graph(p: Program, c: Case) -> wp.array:
    edges = p.input("start", int), p.input("neighbour", int), p.input("coupling")
    phase, frequency = p.input("phase"), p.input("frequency")
    for _ in range(c["steps"]):
        out = p.stored(len(phase))
        p.launch(graph_step, len(out), *edges, frequency, phase, c["dt"], out)
        phase = out
    return p.misfit(phase)


@wp.kernel
def dose_deposit(
    n: int, x: wp.array[wp.vec2d], v: wp.array[wp.vec2d], turn: wp.float64, drag: wp.float64,
    x_out: wp.array[wp.vec2d], v_out: wp.array[wp.vec2d], plate: wp.array[wp.float64],
) -> None:  # fmt: skip
    p = wp.tid()
    old = v[p]
    u = old + turn * wp.vec2d(-old[1], old[0]) - drag * old
    here = x[p] + u
    v_out[p] = u
    x_out[p] = here
    i, j, energy = int(here[0]), int(here[1]), drag * wp.dot(u, u)
    far, t = energy * (here[0] - wp.float64(i)), here[1] - wp.float64(j)
    near = energy - far
    wp.atomic_add(plate, i * n + j, near - near * t)
    wp.atomic_add(plate, i * n + j + 1, near * t)
    wp.atomic_add(plate, i * n + j + n, far - far * t)
    wp.atomic_add(plate, i * n + j + n + 1, far * t)


def dose(p: Program, c: Case) -> wp.array:
    x, v, plate = p.input("x", wp.vec2d), p.input("v", wp.vec2d), p.summed(c["n"] ** 2, wp.float64)
    for _ in range(c["steps"]):
        out = p.like(x, v)
        p.launch(dose_deposit, len(x), c["n"], x, v, c["turn"], c["drag"], *out, plate)
        x, v = out
    return p.misfit(plate, wp.float64)
