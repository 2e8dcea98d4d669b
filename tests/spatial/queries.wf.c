// Kernels that show what each query finds, and two small simulations.
#include <weft/kernel.h>
#include <weft/spatial.h>

// These two count each item that a thread finds, leaving out `skipped`, until it has `most`.
#define COUNT(item)            \
    {                          \
        if ((item) == skipped) \
            continue;          \
        found[i][item]++;      \
        if (--most == 0)       \
            break;             \
    }

WF_KERNEL void find_neighbours(int n, const wf_hash_grid *grid, const wf_vec3 *points, const wf_vec3 *centres,
                               float radius, int skipped, int most, int found[][n])
{
    int i = wf_tid(0);
    WF_FOR_NEIGHBOURS (j, grid, points, centres[i], radius)
        COUNT(j)
}

WF_KERNEL void find_boxes(int n, const wf_bvh *bvh, const wf_vec3 *first, const wf_vec3 *second, bool is_ray,
                          float limit, int skipped, int most, int found[][n])
{
    int i = wf_tid(0);
    if (is_ray) {
        WF_FOR_RAY_BOXES (item, bvh, first[i], second[i], limit)
            COUNT(item)
    } else {
        WF_FOR_OVERLAPS (item, bvh, first[i], second[i])
            COUNT(item)
    }
}

WF_KERNEL void find_faces(const wf_bvh *mesh, const wf_vec3 *vertices, const wf_vec3 *origins,
                          const wf_vec3 *directions, bool is_ray, float limit, int *faces, wf_vec4 *found)
{
    int i = wf_tid(0);
    wf_mesh_point at = is_ray ? wf_mesh_ray(mesh, vertices, origins[i], directions[i], limit)
                              : wf_mesh_closest(mesh, vertices, origins[i], limit);
    faces[i] = at.face;
    found[i] = wf_stop_gradient((wf_vec4){at.point.x, at.point.y, at.point.z, at.distance});
}

WF_KERNEL void repel(const wf_hash_grid *grid, const wf_vec2d *x, double radius, wf_vec2d *moved)
{
    int i = wf_hash_grid_point(grid, wf_tid(0));
    wf_vec2d sum = x[i];
    WF_FOR_NEIGHBOURS (j, grid, x, x[i], radius)
        sum += (x[i] - x[j]) * (radius * radius - wf_dot(x[i] - x[j], x[i] - x[j]));
    moved[i] += sum;
}

// Each point moves towards the mesh and pulls at it. Which face has a closest point on an edge is of no account.
WF_KERNEL void attract(const wf_bvh *mesh, const wf_vec3d *vertices, wf_vec3d *x, wf_vec3d *moved, double *loss)
{
    int i = wf_tid(0);
    wf_mesh_pointd near = wf_mesh_closest(mesh, vertices, x[i], INFINITY);
    wf_mesh_pointd below = wf_mesh_ray(mesh, vertices, x[i], (wf_vec3d){0, 0, -2}, 1);
    loss[0] += near.distance + below.distance + below.normal.x;
    for (int k = 0; k < 3; k++)
        moved[near.corners[k]] += (x[i] - near.point) * near.weights[k] / 64;
    x[i] += (near.point - x[i]) / 16;
}
