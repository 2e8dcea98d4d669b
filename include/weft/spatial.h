// Spatial queries: a hash grid of points, and a bounding-volume hierarchy of boxes or of a mesh's triangles. The host
// gets the functions that build them, and a kernel file gets the queries. docs/spatial.md is the reference.
//
// Each structure is an ordinary array, which is passed to kernels and released like any other. It carries no gradient.
// Building it is a step that a tape records, replays and repeats.
#ifndef WEFT_SPATIAL_H
#define WEFT_SPATIAL_H

#include <weft/types.h>

#include <weft/kernel/spatial_types.h>

#ifdef WEFT_KERNEL

#include <weft/kernel/hash_grid.h>

#define WF_REAL float
#define WF_TYPE(name) name
#define WF_MATH(name) name##f
#define WF_CONVERT wf_detail_to_float
#define WF_SLACK 0x1p-21f // a few roundings
#include <weft/kernel/bvh.h>

#define WF_REAL double
#define WF_TYPE(name) name##d
#define WF_MATH(name) name
#define WF_CONVERT wf_to_double
#define WF_SLACK 0x1p-50
#include <weft/kernel/bvh.h>

// Loops that declare an int, and run their body once for each thing found. The other arguments are evaluated once.

// Each j for which points[j] is within `radius` of `centre`. The grid must have been built from `points`.
#define WF_FOR_NEIGHBOURS(j, grid, points, centre, radius)                                                       \
    for (__auto_type wf_search_##j = wf_detail_search(grid, points, centre, radius);                             \
         wf_detail_next_row(&wf_search_##j.rows);)                                                               \
        for (int j = 0; wf_detail_next_point(&wf_search_##j.rows, &j); wf_search_##j.rows.position++)            \
            if (!wf_detail_is_near(wf_search_##j.all[j] - wf_search_##j.middle, wf_search_##j.squared_radius)) { \
            } else

// Each item whose box meets that from `lower` to `upper`.
#define WF_FOR_OVERLAPS(item, bvh, lower, upper) WF_FOR_ITEMS(item, bvh, wf_detail_box(lower, upper))

// Each item whose box holds origin + t * direction, for some t from 0 to `limit`.
#define WF_FOR_RAY_BOXES(item, bvh, origin, direction, limit) \
    WF_FOR_ITEMS(item, bvh, wf_detail_ray(origin, direction, limit))

#define WF_FOR_ITEMS(item, bvh, probe)                                                          \
    for (__auto_type wf_search_##item = wf_detail_search(bvh, probe); wf_search_##item.is_open; \
         wf_search_##item.is_open = false)                                                      \
        for (int item = 0; wf_detail_next_item(&wf_search_##item, &item);)

#else

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

extern const wf_type wf_dtype_of_wf_hash_grid, wf_dtype_of_wf_bvh;

// The most points, boxes or triangles in one structure.
#define WF_MAX_SPATIAL_ITEMS (1 << 28)

// A new grid of a 1-D array of WF_VEC2, WF_VEC3, WF_VEC2D or WF_VEC3D. The best cell size is the radius of the queries.
wf_array *wf_hash_grid_create(wf_array *points, double cell_size);

// Builds the grid again, from equally many points.
wf_status wf_hash_grid_rebuild(wf_array *grid, wf_array *points, double cell_size);

// A new hierarchy of boxes, whose corners are two 1-D arrays of WF_VEC3.
wf_array *wf_bvh_create(wf_array *lowers, wf_array *uppers);

// Builds the hierarchy again, from equally many boxes.
wf_status wf_bvh_rebuild(wf_array *bvh, wf_array *lowers, wf_array *uppers);

// The same, but it keeps the boxes' grouping. That is quicker, and slows queries once neighbours have moved apart.
wf_status wf_bvh_refit(wf_array *bvh, wf_array *lowers, wf_array *uppers);

// A new hierarchy of triangles. `vertices` is a 1-D array of WF_VEC3 or WF_VEC3D, and `faces` one of WF_VEC3I.
wf_array *wf_mesh_create(wf_array *vertices, wf_array *faces);

// Builds the hierarchy again, from equally many faces.
wf_status wf_mesh_rebuild(wf_array *mesh, wf_array *vertices, wf_array *faces);

// Fits the hierarchy to vertices that have moved, as wf_bvh_refit does.
wf_status wf_mesh_refit(wf_array *mesh, wf_array *vertices);

#ifdef __cplusplus
}
#endif

#endif
#endif
