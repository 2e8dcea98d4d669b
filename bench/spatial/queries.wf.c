// One kernel for each query. bench/compare_spatial.py has the same in Warp.
#include <weft/kernel.h>
#include <weft/spatial.h>

WF_KERNEL void density(const wf_hash_grid *grid, const wf_vec3 *points, float radius, float *result)
{
    int i = wf_hash_grid_point(grid, wf_tid(0));
    float sum = 0;
    WF_FOR_NEIGHBOURS (j, grid, points, points[i], radius) {
        wf_vec3 d = points[j] - points[i];
        float q = 1 - wf_dot(d, d) / (radius * radius);
        sum += q * q * q;
    }
    result[i] += sum;
}

WF_KERNEL void overlaps(const wf_bvh *bvh, const wf_vec3 *centres, float reach, float *result)
{
    int i = wf_tid(0), sum = 0;
    WF_FOR_OVERLAPS (item, bvh, centres[i] - reach, centres[i] + reach)
        sum += item & 7;
    result[i] = sum;
}

WF_KERNEL void crossings(const wf_bvh *bvh, const wf_vec3 *origins, const wf_vec3 *directions, float *result)
{
    int i = wf_tid(0), sum = 0;
    WF_FOR_RAY_BOXES (item, bvh, origins[i], directions[i], INFINITY)
        sum += item & 7;
    result[i] = sum;
}

WF_KERNEL void closest(const wf_bvh *mesh, const wf_vec3 *vertices, const wf_vec3 *points, float *result)
{
    int i = wf_tid(0);
    result[i] = wf_mesh_closest(mesh, vertices, points[i], 10).distance;
}

WF_KERNEL void cast(const wf_bvh *mesh, const wf_vec3 *vertices, const wf_vec3 *origins, const wf_vec3 *directions,
                    float *result)
{
    int i = wf_tid(0);
    result[i] = wf_mesh_ray(mesh, vertices, origins[i], directions[i], 10).distance;
}
