"""The builds and queries of spatial/ in Warp, with each of its two builders for the CPU."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import warp as wp

wp.config.log_level = wp.LOG_WARNING
wp.set_module_options({"fast_math": True, "optimization_level": 3, "enable_backward": False})

# A task's name, the builder, what to time, and for a query the sum of its results.
Case = tuple[str, str, Callable[[], object], Callable[[], float] | None]


@wp.kernel
def density(grid: wp.uint64, points: wp.array[wp.vec3], radius: float, result: wp.array[float]) -> None:
    i = wp.hash_grid_point_id(grid, wp.tid())
    centre = points[i]
    total = wp.float32(0.0)
    for j in wp.hash_grid_query(grid, centre, radius):
        q = 1.0 - wp.length_sq(points[j] - centre) / (radius * radius)
        if q >= 0.0:
            total += q * q * q
    result[i] = total


@wp.kernel
def overlaps(bvh: wp.uint64, centres: wp.array[wp.vec3], reach: float, result: wp.array[float]) -> None:
    i = wp.tid()
    total = wp.int32(0)
    item = wp.int32(0)
    search = wp.bvh_query_aabb(bvh, centres[i] - wp.vec3(reach), centres[i] + wp.vec3(reach))
    while wp.bvh_query_next(search, item):
        total += item & 7
    result[i] = float(total)


@wp.kernel
def crossings(
    bvh: wp.uint64, origins: wp.array[wp.vec3], directions: wp.array[wp.vec3], result: wp.array[float]
) -> None:
    i = wp.tid()
    total = wp.int32(0)
    item = wp.int32(0)
    search = wp.bvh_query_ray(bvh, origins[i], directions[i])
    while wp.bvh_query_next(search, item):
        total += item & 7
    result[i] = float(total)


@wp.kernel
def closest(mesh: wp.uint64, points: wp.array[wp.vec3], result: wp.array[float]) -> None:
    i = wp.tid()
    found = wp.mesh_query_point_no_sign(mesh, points[i], 10.0)
    result[i] = wp.length(wp.mesh_eval_position(mesh, found.face, found.u, found.v) - points[i])


@wp.kernel
def cast(mesh: wp.uint64, origins: wp.array[wp.vec3], directions: wp.array[wp.vec3], result: wp.array[float]) -> None:
    i = wp.tid()
    found = wp.mesh_query_ray(mesh, origins[i], directions[i], 10.0)
    result[i] = wp.where(found.result, found.t, 10.0)


def query(name: str, builder: str, kernel: wp.Kernel, count: int, *inputs: object) -> Case:
    result = wp.zeros(count, dtype=float)
    launch = wp.launch(kernel, count, [*inputs, result], record_cmd=True)
    return name, builder, launch.launch, lambda: float(result.numpy().sum(dtype=float))


def warp_cases(scene: dict[str, Any], radius: float) -> Iterator[Case]:
    wp.set_device("cpu")
    points, lowers, uppers, vertices, near, origins, directions = (
        wp.array(scene[name], dtype=wp.vec3)
        for name in ("points", "lowers", "uppers", "vertices", "near", "origins", "directions")
    )
    faces = wp.array(scene["faces"].ravel(), dtype=wp.int32)
    grid = wp.HashGrid(*[math.ceil(1 / radius) + 2] * 3)  # the smallest table without collisions
    yield "grid_build", "", partial(grid.build, points, radius), None
    yield query("grid_neighbours", "", density, len(points), grid.id, points, radius)
    for builder in ("sah", "median"):
        bvh = wp.Bvh(lowers, uppers, constructor=builder)
        yield "bvh_build", builder, partial(bvh.rebuild, builder), None
        yield "bvh_refit", builder, bvh.refit, None
        yield query("bvh_boxes", builder, overlaps, len(near), bvh.id, near, radius / 2)
        yield query("bvh_rays", builder, crossings, len(near), bvh.id, origins, directions)
        make_mesh = partial(wp.Mesh, vertices, faces, bvh_constructor=builder)
        mesh = make_mesh()
        yield "mesh_build", builder, make_mesh, None
        yield "mesh_refit", builder, mesh.refit, None
        yield query("mesh_closest", builder, closest, len(near), mesh.id, near)
        yield query("mesh_rays", builder, cast, len(near), mesh.id, origins, directions)
