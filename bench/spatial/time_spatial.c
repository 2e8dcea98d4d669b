// Times each build and query on the arrays in a folder. Prints its name, its best time in seconds, and the sum of its
// results.
#include "../../src/core/clock.h"
#include "queries.wf.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static wf_array *load(wf_context *context, const char *folder, const char *name, wf_dtype dtype)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.npy", folder, name);
    return wf_load_npy(context, dtype, path);
}

static double sum_of(wf_context *context, wf_array *values)
{
    double sum = 0;
    wf_array *total = wf_zeros(context, WF_F64, WF_SHAPE(1));
    wf_sum(total, values, WF_ALL_AXES);
    wf_read(total, &sum, sizeof sum);
    return sum;
}

// The best of the runs that fit in 0.2 s, and at least two.
#define TIME(name, call)                                                 \
    do {                                                                 \
        double best = INFINITY, end = seconds_now() + 0.2;               \
        for (int round = 0; round < 2 || seconds_now() < end; round++) { \
            double start = seconds_now();                                \
            wf_zero(result);                                             \
            call;                                                        \
            wf_sync(context);                                            \
            best = fmin(best, seconds_now() - start);                    \
        }                                                                \
        printf("%s %g %.9g\n", #name, best, sum_of(context, result));    \
    } while (0)

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: time_spatial FOLDER RADIUS\n", stderr);
        return 2;
    }
    const char *folder = argv[1];
    float radius = strtof(argv[2], NULL);
    wf_context *context = wf_context_create(NULL);
    wf_array *points = load(context, folder, "points", WF_VEC3), *near = load(context, folder, "near", WF_VEC3);
    wf_array *lowers = load(context, folder, "lowers", WF_VEC3), *uppers = load(context, folder, "uppers", WF_VEC3);
    wf_array *vertices = load(context, folder, "vertices", WF_VEC3), *faces = load(context, folder, "faces", WF_VEC3I);
    wf_array *origins = load(context, folder, "origins", WF_VEC3);
    wf_array *directions = load(context, folder, "directions", WF_VEC3);
    wf_array *grid = wf_hash_grid_create(points, radius), *bvh = wf_bvh_create(lowers, uppers);
    wf_array *mesh = wf_mesh_create(vertices, faces), *result = wf_zeros(context, WF_F32, wf_array_shape(points));
    wf_shape queries = wf_array_shape(near);

    TIME(grid_build, wf_hash_grid_rebuild(grid, points, radius));
    TIME(grid_neighbours, density(context, wf_array_shape(points), grid, points, radius, result));
    TIME(bvh_build, wf_bvh_rebuild(bvh, lowers, uppers));
    TIME(bvh_refit, wf_bvh_refit(bvh, lowers, uppers));
    TIME(bvh_boxes, overlaps(context, queries, bvh, near, radius / 2, result));
    TIME(bvh_rays, crossings(context, queries, bvh, origins, directions, result));
    TIME(mesh_build, wf_mesh_rebuild(mesh, vertices, faces));
    TIME(mesh_refit, wf_mesh_refit(mesh, vertices));
    TIME(mesh_closest, closest(context, queries, mesh, vertices, near, result));
    TIME(mesh_rays, cast(context, queries, mesh, vertices, origins, directions, result));
    wf_status status = wf_sync(context);
    wf_context_destroy(context);
    return status != WF_OK;
}
