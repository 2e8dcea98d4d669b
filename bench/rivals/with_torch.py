"""The workloads in PyTorch: autograd over a Python loop of steps made with torch.compile."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from cases import Case, Prepared

State = tuple[Tensor, ...]
compiled = torch.compile(dynamic=False, fullgraph=True, options={"cpp_wrapper": True})


def prepare(
    simulation: Callable[[Case], Tensor], case: Case, gradients: tuple[str, ...], device: str = "cpu"
) -> Prepared:
    arrays = {name: torch.tensor(a, device=device) for name, a in case.items() if isinstance(a, np.ndarray)}
    c = case | {name: a if a.is_floating_point() else a.long() for name, a in arrays.items()}
    wanted = [c[name].requires_grad_() for name in gradients]

    def evaluate() -> list[Tensor]:
        loss = simulation(c)
        results = [loss.detach(), *torch.autograd.grad(loss, wanted)]
        if loss.is_cuda:
            torch.cuda.synchronize()
        return results

    return Prepared(evaluate, lambda results: [tensor.cpu().numpy() for tensor in results])


@compiled
def repeat(step: Callable[..., State], c: Case, state: State, count: int) -> State:
    for _ in range(count):
        state = step(c, *state)
    return state


def tracked(*state: Tensor) -> State:
    """A first state that requires gradients as the later ones do, so that one compiled graph serves them all."""
    return tuple(s if s.requires_grad else s.detach().requires_grad_() for s in state)


def simulate(step: Callable[..., State], c: Case, *state: Tensor, fuse: int = 1) -> State:
    """Take every step, `fuse` of them to a compiled call: on small cases the calls cost more than the work."""
    state = tracked(*state)
    for done in range(0, c["steps"], fuse):
        state = repeat(step, c, state, min(fuse, c["steps"] - done))
    return state


def take(x: Tensor, index: Tensor) -> Tensor:
    return x.gather(1, index.expand(len(x), -1))


def add(x: Tensor, index: Tensor, values: Tensor) -> Tensor:
    return x.scatter_add(1, index.expand(len(x), -1), values)


def misfit(x: Tensor, target: Tensor) -> Tensor:
    return (x - target).square().sum()


def rows(table: Tensor) -> Tensor:
    """Structure of arrays: the table with its first axis moved last."""
    return table.movedim(0, -1).contiguous()


fixed_rows = cache(rows)  # for tables that neither change nor want a gradient


def wave_step(c: Case, prev: Tensor, cur: Tensor) -> State:
    u = torch.nn.functional.pad(cur, (1, 1, 1, 1))
    laplacian = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * cur
    return cur, 2 * cur - prev + c["c2"] * laplacian


def wave(c: Case) -> Tensor:
    u0, c2 = (c[name][1:-1, 1:-1].contiguous() for name in ("u0", "c2"))
    _, u = simulate(wave_step, c | {"c2": c2}, u0, u0.clone(), fuse=20 if c["n"] <= 64 else 4)
    return misfit(torch.nn.functional.pad(u, (1, 1, 1, 1)), c["target"])


def cloth_step(c: Case, x: Tensor, v: Tensor) -> State:
    a, b = c["first"], c["second"]
    d, dv = take(x, a) - take(x, b), take(v, a) - take(v, b)
    length = (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]).sqrt()
    along = (d[0] * dv[0] + d[1] * dv[1] + d[2] * dv[2]) / length
    force = d * ((c["stiffness"] * (length - c["rest"]) + c["damping"] * along) / length)
    f = add(add(torch.zeros_like(x), a, -force), b, force)
    v = v + (f * c["inv_mass"] + c["gravity"]) * c["dt"]
    return x + v * c["dt"], v


def cloth(c: Case) -> Tensor:
    gravity = c["x"].new_tensor([[0], [-9.8], [0]]) * (c["inv_mass"] > 0)
    fuse = 4 if len(c["x"]) <= 1024 else 1
    x, _ = simulate(cloth_step, c | {"gravity": gravity}, rows(c["x"]), rows(c["v"]), fuse=fuse)
    return misfit(x.T, c["target"])


def nbody(c: Case) -> Tensor:
    """Eager, which is the faster here: distances and sums are matrix products, over 256 bodies at a time."""
    x, v = rows(c["x"]), rows(c["v"])
    one = torch.ones_like(x[:1])
    for _ in range(c["steps"]):
        square = x.square().sum(0, keepdim=True)
        left, right = torch.cat([x, square + c["softening"], one]).T, torch.cat([-2 * x, one, square])
        sources = torch.cat([x, one]) * c["mass"]
        sums = torch.cat([sources @ ((block @ right).rsqrt() ** 3).T for block in left.split(256)], 1)
        v = v + (sums[:3] - x * sums[3]) * c["dt"]
        x = x + v * c["dt"]
    return misfit(x.T, c["target"])


def fem_step(c: Case, x: Tensor, v: Tensor) -> State:
    R, mu, axes = c["rest_inverse"], c["mu"], range(3)
    origin, *others = (take(x, corner).unbind() for corner in c["tets"])
    F = [[sum((others[k][i] - origin[i]) * R[k, j] for k in axes) for j in axes] for i in axes]
    cofactor = [[F[i - 2][j - 2] * F[i - 1][j - 1] - F[i - 2][j - 1] * F[i - 1][j - 2] for j in axes] for i in axes]
    J: Tensor = sum(F[0][j] * cofactor[0][j] for j in axes)
    stretch, squeeze = -c["volume"] * mu, c["volume"] * (mu - c["lambda"] * J.log()) / J
    P = [[stretch * F[i][j] + squeeze * cofactor[i][j] for j in axes] for i in axes]
    H = [torch.stack([sum(P[i][j] * R[k, j] for j in axes) for i in axes]) for k in axes]
    f = torch.zeros_like(x)
    for corner, force in zip(c["tets"], [-sum(H), *H], strict=True):
        f = add(f, corner, force)
    v = v + f * (c["inv_mass"] * c["dt"])
    return x + v * c["dt"], v


def fem(c: Case) -> Tensor:
    mesh = {name: fixed_rows(c[name]) for name in ("tets", "rest_inverse")}
    x, _ = simulate(fem_step, c | mesh, rows(c["x"]), rows(c["v"]))
    return misfit(x.T, c["target"])


def mpm_step(c: Case, x: Tensor, v: Tensor, C: Tensor, F: Tensor) -> State:
    n, dt, stencil, eye = c["n"], c["dt"], c["stencil"], c["eye"]
    base = (x * n - 0.5).long()
    offset = x * n - base
    w = torch.stack([0.5 * (1.5 - offset) ** 2, 0.75 - (offset - 1) ** 2, 0.5 * (offset - 0.5) ** 2])
    weight = (w[:, None, 0] * w[None, :, 1]).flatten(0, 1)
    node = (base[0] * n + base[1] + stencil[0] * n + stencil[1]).flatten()
    to_node = stencil - offset[:, None]
    F = F + dt * (C[:, :1] * F[0] + C[:, 1:] * F[1])
    J = F[0, 0] * F[1, 1] - F[0, 1] * F[1, 0]
    stress = c["mu"] * (F[:, :1] * F[:, 0] + F[:, 1:] * F[:, 1]) + (c["lambda"] * J.log() - c["mu"]) * eye
    affine = C / n - 4 * dt * n * stress
    share = weight * (v[:, None] + affine[:, :1] * to_node[0] + affine[:, 1:] * to_node[1])
    momentum = add(x.new_zeros(2, n * n), node, share.flatten(1))
    mass = add(x.new_zeros(1, n * n), node, weight.view(1, -1))
    ux, uy = momentum / (mass + 1e-3)
    uy = uy - 9.8 * dt
    u = torch.stack([ux, torch.where(c["floor"] & (uy < 0), 0, uy)])
    share = weight * take(u, node).view(2, 9, -1)
    v = share.sum(1)
    return x + dt * v, v, 4 * n * (share[:, None] * to_node).sum(2), F


def mpm(c: Case) -> Tensor:
    n, device = c["n"], c["x"].device
    nine = torch.arange(9, device=device)[:, None]
    constants = {
        "stencil": torch.stack([nine // 3, nine % 3]),
        "eye": torch.eye(2, device=device)[..., None],
        "floor": torch.arange(n * n, device=device) % n < 3,
    }
    x, *_ = simulate(mpm_step, c | constants, *(rows(c[name]) for name in "xvCF"))
    return misfit(x.T, c["target"])


@compiled
def rollout_steps(dt: float, forces: Tensor, *state: Tensor) -> State:
    x, v, angle, spin, cost = state
    for u in forces.unbind():
        sin, cos = angle.sin(), angle.cos()
        push = (u + 0.05 * spin * spin * sin) * (1 / 1.1)
        torque = (9.8 * sin - cos * push) / (2 / 3 - 0.05 / 1.1 * cos * cos)
        v = v + dt * (push - 0.05 / 1.1 * torque * cos)
        spin = spin + dt * torque
        x, angle = x + dt * v, angle + dt * spin
        cost = cost + dt * (1 - cos + 0.1 * x * x + 0.001 * u * u)
    return x, v, angle, spin, cost


def rollout(c: Case) -> Tensor:
    x, v, spin, cost = (torch.zeros_like(c["first_angle"]) for _ in range(4))
    state = tracked(x, v, c["first_angle"], spin, cost)
    for forces in c["force"].split(20 if c["batch"] <= 1024 else 1):
        state = rollout_steps(c["dt"], forces, *state)
    return state[-1].sum()


def heat_step(c: Case, u: Tensor) -> State:
    inner, k = slice(1, -1), c["conductivity"]
    centre, inflow = (inner,) * 3, torch.zeros(())
    for axis in range(3):
        for side in (slice(None, -2), slice(2, None)):
            other = (*centre[:axis], side, *centre[axis + 1 :])
            inflow = inflow + (k[centre] + k[other]) * (u[other] - u[centre])
    return (u + torch.nn.functional.pad(0.5 * c["dt"] * inflow, (1,) * 6),)


def heat(c: Case) -> Tensor:
    return misfit(simulate(heat_step, c, c["u"], fuse=5 if c["n"] < 32 else 1)[0], c["target"])


@compiled
def neural(c: Case) -> Tensor:
    def tanh(x: Tensor) -> Tensor:
        return 2 * torch.sigmoid(2 * x) - 1

    hidden = tanh(c["w1"] @ c["x"].T + c["b1"][:, None])
    return misfit(c["w3"] @ tanh(c["w2"] @ hidden + c["b2"][:, None]), c["target"])
