"""The workloads in JAX: one jitted value_and_grad over lax.scan. In float64 they are also the reference."""

import os
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.ad_checkpoint import checkpoint_name

from cases import Case, Prepared, lattice

Simulation = Callable[[Case], Array]
Vector = list[Array]  # one array to a component, which XLA vectorises best
Matrix = list[Vector]

# A loop over little data becomes one kernel. XLA takes this setting only from the environment.
SMALL_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000"
os.environ["XLA_FLAGS"] = f"{SMALL_LOOPS} {os.environ.get('XLA_FLAGS', '')}"
FAST = {
    "xla_cpu_enable_fast_math": True,
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_copy_insertion_use_region_analysis": True,
}
CAREFUL = {"xla_cpu_experimental_ynn_fusion_type": ""}  # these fusions can give wrong gradients in jax 0.10
IN_BOUNDS = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def is_real(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def prepare(
    simulation: Simulation,
    case: Case,
    gradients: tuple[str, ...],
    device: str = "cpu",
    options: dict[str, Any] = FAST,
    derivative: str = "grad",
) -> Prepared:
    """Real arrays are arguments of the compiled function. Scalars and index arrays are its constants."""
    reals = {name: a for name, a in case.items() if is_real(a)}
    jax.config.update("jax_enable_x64", any(a.dtype == np.float64 for a in reals.values()))
    jax.config.update("jax_platforms", "cpu" if device == "cpu" else None)
    others = jax.device_put(reals, jax.devices(device)[0])
    wanted = [others.pop(name) for name in gradients]

    def loss(wanted: list[Array], others: dict[str, Array]) -> Array:
        return simulation(case | others | dict(zip(gradients, wanted, strict=True)))

    def product(wanted: list[Array], others: dict[str, Array]) -> Any:
        directions = [others[f"direction_{name}"] for name in gradients]
        if derivative == "jvp":
            return jax.jvp(lambda point: loss(point, others), [wanted], [directions])
        (value, _), (_, hvp) = jax.jvp(lambda point: jax.value_and_grad(loss)(point, others), [wanted], [directions])
        return value, hvp

    compiled = jax.jit(jax.value_and_grad(loss) if derivative == "grad" else product, compiler_options=options)
    return Prepared(
        lambda: jax.block_until_ready(compiled(wanted, others)),
        lambda results: [np.asarray(array) for array in jax.tree.leaves(results)],
    )


def reference(simulation: Simulation, case: Case, gradients: tuple[str, ...], derivative: str) -> list[np.ndarray]:
    wide = {name: a.astype(np.float64) for name, a in case.items() if is_real(a)}
    evaluate, to_numpy = prepare(simulation, case | wide, gradients, jax.default_backend(), CAREFUL, derivative)
    return to_numpy(evaluate())


def simulate(step: Callable[..., Any], steps: int, *state: Any, recompute: bool = True) -> Any:
    """With `recompute`, the backward pass keeps only the states and the values named "kept"."""
    if recompute:
        step = jax.checkpoint(step, prevent_cse=False, policy=jax.checkpoint_policies.save_only_these_names("kept"))
    return lax.scan(lambda state, _: (step(*state), None), state, length=steps)[0]


def simulate_nested(step: Callable[..., Any], steps: int, *state: Any, lengths: tuple[int, ...] = ()) -> Any:
    """Scans of these lengths within each other. The outer ones keep only their states, and the innermost keeps all."""
    if len(lengths) < 2:
        return simulate(step, steps, *state, recompute=False)
    return simulate(
        lambda *state: simulate_nested(step, steps // lengths[0], *state, lengths=lengths[1:]), lengths[0], *state
    )


def take(array: Array, index: Array) -> Array:
    return jnp.asarray(array).at[index].get(**IN_BOUNDS)


def add(array: Array, index: Array, values: Array) -> Array:
    return array.at[index].add(values, **IN_BOUNDS)


def dot(a: Vector, b: Vector) -> Array:
    return sum(p * q for p, q in zip(a, b, strict=True))


def advance(x: Vector, v: Vector, dt: float) -> Vector:
    return [p + q * dt for p, q in zip(x, v, strict=True)]


def misfit(x: Array, target: Array) -> Array:
    return jnp.sum((x - target) ** 2)


def wave(c: Case, loop: Callable[..., Any] = simulate_nested) -> Array:
    c2 = c["c2"][1:-1, 1:-1]

    def step(prev: Array, u: Array) -> tuple[Array, Array]:
        laplacian = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
        return u, jnp.pad(2 * u[1:-1, 1:-1] - prev[1:-1, 1:-1] + c2 * laplacian, 1)

    _, u = loop(step, c["steps"], c["u0"], c["u0"])
    return misfit(u, c["target"])


def cloth(c: Case) -> Array:
    a, b = lax.optimization_barrier((c["first"], c["second"]))  # or XLA folds them into many copies
    inv_mass, dt = c["inv_mass"], c["dt"]
    zero, gravity = jnp.zeros_like(inv_mass), (0.0, jnp.where(inv_mass > 0, -9.8, 0.0), 0.0)

    def step(x: Vector, v: Vector) -> tuple[Vector, Vector]:
        d, dv = ([take(q, a) - take(q, b) for q in vector] for vector in (x, v))
        square = dot(d, d)
        inverse = lax.rsqrt(square)
        scale = (c["stiffness"] * (square * inverse - c["rest"]) + c["damping"] * inverse * dot(d, dv)) * inverse
        f = [add(zero, b, q * scale) - add(zero, a, q * scale) for q in d]
        v = advance(v, [q * inv_mass + g for q, g in zip(f, gravity, strict=True)], dt)
        return advance(x, v, dt), v

    x, _ = simulate(step, c["steps"], list(c["x"].T), list(c["v"].T), recompute=len(a) > 10_000)
    return misfit(jnp.stack(x, 1), c["target"])


def nbody(c: Case) -> Array:
    on_cpu = jax.default_backend() == "cpu"
    block = min(256, c["n"] // 2) if on_cpu else min(4096, c["n"])  # bodies pulled at a time

    def step(x: Array, v: Array) -> tuple[Array, Array]:
        def pull(here: Array) -> Array:
            d = [x[k][None] - here[k][:, None] for k in range(3)]
            inv_r = lax.rsqrt(dot(d, d) + c["softening"])
            if not on_cpu:  # one fused reduction, which stores no pairs
                return jnp.stack([(along * (inv_r * inv_r * inv_r * c["mass"])).sum(1) for along in d])
            sources = jnp.concatenate([x, jnp.ones_like(x[:1])]) * c["mass"]
            sums = (inv_r * inv_r * inv_r) @ sources.T
            return sums.T[:3] - here * sums[:, 3]  # slicing sums.T for both is slower

        pulls = lax.map(jax.checkpoint(pull, prevent_cse=False), x.reshape(3, -1, block).swapaxes(0, 1))
        v = v + pulls.swapaxes(0, 1).reshape(3, -1) * c["dt"]
        return x + v * c["dt"], v

    x, _ = simulate(step, c["steps"], c["x"].T, c["v"].T, recompute=False)
    return misfit(x, c["target"].T)


def fem(c: Case) -> Array:
    corners, mu, dt, axes = list(c["tets"].T), c["mu"], c["dt"], range(3)
    R = [[c["rest_inverse"][:, i, j] for j in axes] for i in axes]

    def step(x: Array, v: Array) -> tuple[Array, Array]:
        origin, *others = (jnp.unstack(take(x, corner), axis=1) for corner in corners)
        F = [[sum((others[k][i] - origin[i]) * R[k][j] for k in axes) for j in axes] for i in axes]
        cofactor = [[F[i - 2][j - 2] * F[i - 1][j - 1] - F[i - 2][j - 1] * F[i - 1][j - 2] for j in axes] for i in axes]
        J = dot(F[0], cofactor[0])
        squeeze = (c["lambda"] * jnp.log(J) - mu) / J
        P = [[-c["volume"] * (mu * F[i][j] + squeeze * cofactor[i][j]) for j in axes] for i in axes]
        H = [jnp.stack([dot(P[i], R[k]) for i in axes], 1) for k in axes]
        f = jnp.zeros_like(x)
        for corner, force in zip(corners, [-sum(H), *H], strict=True):
            f = add(f, corner, force)
        v = v + f * (c["inv_mass"][:, None] * dt)
        return x + v * dt, v

    x, _ = simulate(step, c["steps"], c["x"], c["v"])
    return misfit(x, c["target"])


def mpm(c: Case) -> Array:
    n, dt, axes = c["n"], c["dt"], range(2)
    stencil = [(i, j) for i in range(3) for j in range(3)]
    floor = jnp.arange(n * n) % n < 3

    def step(x: Vector, v: Vector, C: Matrix, F: Matrix) -> tuple[Vector, Vector, Matrix, Matrix]:
        base = [(q * n - 0.5).astype(jnp.int32) for q in x]
        offset = [q * n - b for q, b in zip(x, base, strict=True)]
        wx, wy = ([0.5 * (1.5 - q) ** 2, 0.75 - (q - 1) ** 2, 0.5 * (q - 0.5) ** 2] for q in offset)
        nodes = [base[0] * n + base[1] + (i * n + j) for i, j in stencil]
        weights = [wx[i] * wy[j] for i, j in stencil]

        F = [[F[i][j] + dt * (C[i][0] * F[0][j] + C[i][1] * F[1][j]) for j in axes] for i in axes]
        pressure = c["lambda"] * jnp.log(F[0][0] * F[1][1] - F[0][1] * F[1][0]) - c["mu"]
        stress = [[c["mu"] * dot(F[i], F[j]) + (pressure if i == j else 0) for j in axes] for i in axes]
        affine = [[C[i][j] / n - 4 * dt * n * stress[i][j] for j in axes] for i in axes]
        grid = jnp.zeros((n * n, 3), x[0].dtype)
        for (i, j), node, weight in zip(stencil, nodes, weights, strict=True):
            momentum = [weight * (v[k] + dot(affine[k], [i - offset[0], j - offset[1]])) for k in axes]
            grid = add(grid, node, jnp.stack([*momentum, weight], 1))

        grid = checkpoint_name(grid, "kept")
        mass = grid[:, 2] + 1e-3
        fall = grid[:, 1] / mass - 9.8 * dt
        velocity = grid[:, 0] / mass, jnp.where(floor & (fall < 0), 0, fall)

        shares = [[weight * take(u, node) for node, weight in zip(nodes, weights, strict=True)] for u in velocity]
        v = [sum(share) for share in shares]
        moments = [
            [sum(q * at[j] for q, at in zip(share, stencil, strict=True) if at[j]) for j in axes] for share in shares
        ]
        C = [[4 * n * (moments[i][j] - v[i] * offset[j]) for j in axes] for i in axes]
        return advance(x, v, dt), v, C, F

    C, F = ([[c[name][:, i, j] for j in axes] for i in axes] for name in "CF")
    x, *_ = simulate(step, c["steps"], list(c["x"].T), list(c["v"].T), C, F)
    return misfit(jnp.stack(x, 1), c["target"])


def rollout(c: Case) -> Array:
    dt, zero = c["dt"], jnp.zeros_like(c["first_angle"])

    def step(state: Vector, u: Array) -> tuple[Vector, None]:
        x, v, angle, spin, cost = state
        sin, cos = jnp.sin(angle), jnp.cos(angle)
        push = (u + 0.05 * spin * spin * sin) / 1.1
        torque = (9.8 * sin - cos * push) / (2 / 3 - 0.05 / 1.1 * cos * cos)
        v, spin = v + dt * (push - 0.05 / 1.1 * torque * cos), spin + dt * torque
        x, angle = x + dt * v, angle + dt * spin
        return [x, v, angle, spin, cost + dt * (1 - cos + 0.1 * x * x + 0.001 * u * u)], None

    step = jax.checkpoint(step, prevent_cse=False, policy=lambda op, *_, **__: op in (lax.sin_p, lax.cos_p))
    state, _ = lax.scan(step, [zero, zero, c["first_angle"], zero, zero], c["force"])
    return state[-1].sum()


def lerp(a: Array, b: Array, t: Array) -> Array:
    return a + (b - a) * t


def heat(c: Case) -> Array:
    """The flow through each face is worked out once, for the cells on both sides."""

    def sides(field: Array, axis: int) -> list[Array]:
        inner = [slice(1, -1)] * 3
        return [field[(*inner[:axis], side, *inner[axis + 1 :])] for side in (slice(1, None), slice(-1))]

    faces = [0.5 * c["dt"] * jnp.add(*sides(c["conductivity"], axis)) for axis in range(3)]

    def step(u: Array) -> tuple[Array]:
        inflow = sum(jnp.diff(face * jnp.subtract(*sides(u, axis)), axis=axis) for axis, face in enumerate(faces))
        return (u + jnp.pad(inflow, 1),)

    return misfit(simulate(step, c["steps"], c["u"])[0], c["target"])


def smoke(c: Case) -> Array:
    """The wind is steady, so the places and the weights are worked out once."""
    n, back = c["n"], -c["dt"] * c["wind"].reshape(-1, 2).T
    cells = jnp.floor(back)
    (i, j), (s, t) = (jnp.indices((n, n)).reshape(2, -1) + cells.astype(jnp.int32)) % n, back - cells
    corners = [row * n + column for row in (i, (i + 1) % n) for column in (j, (j + 1) % n)]

    def step(density: Array) -> tuple[Array]:
        q = [take(density, corner) for corner in corners]
        return (lerp(lerp(q[0], q[1], t), lerp(q[2], q[3], t), s),)

    return misfit(simulate(step, c["steps"], c["density"].ravel())[0], c["target"].ravel())


def graph(c: Case) -> Array:
    """One element to an edge."""
    owner = np.repeat(np.arange(len(c["phase"]), dtype=np.int32), np.diff(c["start"]))
    owner, neighbour = lax.optimization_barrier((owner, c["neighbour"]))

    def step(phase: Array) -> tuple[Array]:
        pull = c["coupling"] * jnp.sin(take(phase, neighbour) - take(phase, owner))
        return (phase + c["dt"] * add(c["frequency"], owner, pull),)

    return misfit(simulate(step, c["steps"], c["phase"], recompute=False)[0], c["target"])


def march(c: Case) -> Array:
    """Every ray takes all the samples that the longest can need, and those past its end count for nothing."""
    n, density = c["n"], c["density"].ravel()
    distances = jnp.arange(n + n // 8, dtype=density.dtype)[:, None]
    p = [start + distances * along for start, along in zip(c["origin"].T, c["direction"].T, strict=True)]
    is_inside = (p[0] < n - 1) & (p[1] >= 0) & (p[1] < n - 1) & (p[2] >= 0) & (p[2] < n - 1)
    i, j, k = cell = [q.astype(jnp.int32) for q in p]
    first = jnp.where(is_inside, (i * n + j) * n + k, 0)
    values = [take(density, first + offset) for offset in lattice(2, 2, 2) @ (n * n, n, 1)]
    for q, whole in zip(p[::-1], cell[::-1], strict=True):
        values = [lerp(a, b, q - whole) for a, b in zip(values[::2], values[1::2], strict=True)]

    def step(state: Vector, sample: Vector) -> tuple[Vector, None]:
        (transmittance, radiance), (opacity, light) = state, sample
        absorbed = jnp.where(transmittance > 0.01, transmittance * opacity, 0)
        return [transmittance - absorbed, radiance + absorbed * light], None

    zero = jnp.zeros_like(c["target"])
    (_, radiance), _ = lax.scan(step, [zero + 1, zero], [jnp.where(is_inside, 1 - jnp.exp(-values[0]), 0), p[1] / n])
    return misfit(radiance, c["target"])


def neural(c: Case) -> Array:
    hidden = jnp.tanh(c["w1"] @ c["x"].T + c["b1"][:, None])
    return misfit(c["w3"] @ jnp.tanh(c["w2"] @ hidden + c["b2"][:, None]), c["target"])


def seismic(c: Case) -> Array:
    c2, sponge = c["speed"][1:-1, 1:-1] ** 2, c["sponge"][1:-1, 1:-1]

    def step(state: Vector, source: Array) -> tuple[Vector, Array]:
        prev, u = state
        here = u[1:-1, 1:-1]
        laplacian = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * here
        new = jnp.pad(here + sponge * (here - prev[1:-1, 1:-1]) + c2 * laplacian, 1)
        new = add(new, (c["row"], c["column"]), source)
        return [u, new], take(new, tuple(c["receivers"].T))

    _, traces = lax.scan(step, [jnp.zeros_like(c["speed"])] * 2, c["wavelet"])
    return misfit(traces, c["target"])


def dose(c: Case) -> Array:
    """The paths do not depend on the dose, so one scatter serves all steps."""
    n, turn, drag = c["n"], c["turn"], c["drag"]

    def step(state: Matrix, _: None) -> tuple[Matrix, Vector]:
        x, v = state
        v = [v[0] - turn * v[1] - drag * v[0], v[1] + turn * v[0] - drag * v[1]]
        x = advance(x, v, 1)
        return [x, v], [*x, drag * dot(v, v)]

    _, (x, y, energy) = lax.scan(step, [list(c["x"].T), list(c["v"].T)], length=c["steps"])
    i, j = x.astype(jnp.int32), y.astype(jnp.int32)
    s, t = x - i, y - j
    shares = jnp.stack([energy * a * b for a in (1 - s, s) for b in (1 - t, t)], -1)
    cells = (i * n + j)[..., None] + np.array([0, 1, n, n + 1], np.int32)
    return misfit(add(jnp.zeros(n * n, x.dtype), cells, shares), c["target"].ravel())


def film(c: Case) -> Array:
    corners = list(c["triangles"].T)

    def cross(a: Vector, b: Vector) -> Vector:
        return [a[k - 2] * b[k - 1] - a[k - 1] * b[k - 2] for k in range(3)]

    def step(x: Array) -> tuple[Array]:
        p = [take(x, corner) for corner in corners]
        edges = [jnp.unstack(p[k - 2] - p[k - 1], axis=1) for k in range(3)]  # each faces its corner
        normal = cross(edges[1], edges[2])
        scale = 0.5 * c["tension"] * lax.rsqrt(dot(normal, normal))
        f = jnp.zeros_like(x)
        for corner, edge in zip(corners, edges, strict=True):
            f = add(f, corner, jnp.stack(cross([q * scale for q in normal], edge), 1))
        return (x + c["mobility"][:, None] * f,)

    return misfit(simulate(step, c["steps"], c["x"])[0], c["target"])
