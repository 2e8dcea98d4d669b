// Walks through a bounding-volume hierarchy. <weft/spatial.h> includes it once for float and once for double.
//
// A walk gives only integers, so an adjoint repeats it, and neither differentiates it nor stacks its trips.

#ifndef WEFT_KERNEL_BVH_WALK
#define WEFT_KERNEL_BVH_WALK

typedef struct wf_detail_walk {
    const wf_bvh *bvh;
    int node;    // 0 at the end
    int pending; // the lowest set bit of each node that was passed over, and is still to be visited
} wf_detail_walk;

WF_FUNCTION wf_vec3 wf_detail_to_float(wf_vec3 v)
{
    return v;
}

WF_FUNCTION wf_detail_walk wf_detail_walk_from_root(const wf_bvh *bvh, bool is_worthwhile)
{
    return (wf_detail_walk){bvh, is_worthwhile ? bvh[0].corners.x : 0};
}

WF_FUNCTION bool wf_detail_is_at_branch(wf_detail_walk walk)
{
    return (walk.node > 0) & !(walk.node & 1);
}

WF_FUNCTION const wf_bvh *wf_detail_branch(wf_detail_walk walk)
{
    return &walk.bvh[wf_min(walk.node >> 1, walk.bvh[0].item)];
}

WF_FUNCTION const wf_bvh *wf_detail_leaf(const wf_bvh *bvh, int node)
{
    return &bvh[(node + 1) >> 1];
}

// Goes to a child if it wants one, and otherwise to the last node that it passed over.
WF_FUNCTION void wf_detail_step(wf_detail_walk *walk, bool wants_left, bool wants_right, bool prefers_right)
{
    int node = walk->node, half = (node & -node) >> 1, bit = walk->pending & -walk->pending;
    int child = (wants_right & (prefers_right | !wants_left)) ? node + half : node - half;
    bool descends = wants_left | wants_right;
    walk->node = descends ? child : ((node & -2 * bit) | bit) ^ 2 * bit;
    walk->pending ^= descends ? (wants_left & wants_right) ? half : 0 : bit;
}

#endif

#define WF_VECTOR3 WF_TYPE(wf_vec3)
#define WF_BOX WF_TYPE(wf_detail_box_probe)
#define WF_RAY WF_TYPE(wf_detail_ray_probe)

// Quicker than wf_min and wf_max. Each gives `b` if `a` is NaN.
WF_FUNCTION WF_REAL wf_detail_lesser(WF_REAL a, WF_REAL b)
{
    return a < b ? a : b;
}

WF_FUNCTION WF_REAL wf_detail_greater(WF_REAL a, WF_REAL b)
{
    return a > b ? a : b;
}

WF_FUNCTION bool wf_detail_is_finite(WF_VECTOR3 v)
{
    return (WF_MATH(fabs)(v.x) < INFINITY) & (WF_MATH(fabs)(v.y) < INFINITY) & (WF_MATH(fabs)(v.z) < INFINITY);
}

// ---- Probes. wf_detail_meets says whether one meets a box, and sets how far it must go to do so.

typedef struct WF_BOX {
    WF_VECTOR3 lower, upper;
    bool is_valid;
} WF_BOX;

WF_FUNCTION WF_BOX wf_detail_box(WF_VECTOR3 lower, WF_VECTOR3 upper)
{
    return (WF_BOX){lower, upper, (lower.x <= upper.x) & (lower.y <= upper.y) & (lower.z <= upper.z)};
}

WF_FUNCTION bool wf_detail_meets(WF_BOX box, WF_VECTOR3 lower, WF_VECTOR3 upper, WF_REAL *gap)
{
    bool meets = lower.x <= upper.x;
    for (int k = 0; k < 3; k++)
        meets = meets & (lower[k] <= box.upper[k]) & (box.lower[k] <= upper[k]);
    *gap = 0;
    return meets;
}

typedef struct WF_RAY {
    WF_VECTOR3 origin, direction, inverse;
    WF_REAL limit;
    bool is_valid;
} WF_RAY;

WF_FUNCTION WF_RAY wf_detail_ray(WF_VECTOR3 origin, WF_VECTOR3 direction, WF_REAL limit)
{
    return (WF_RAY){origin, direction, 1 / direction, wf_detail_lesser(limit, (WF_REAL)__FLT_MAX__),
                    wf_detail_is_finite(origin) & wf_detail_is_finite(direction) & (limit >= 0)};
}

// A ray that runs in one of the box's faces gives NaN for that axis, which then sets no bound. The slack covers all
// rounding, so no box is missed.
WF_FUNCTION bool wf_detail_meets(WF_RAY ray, WF_VECTOR3 lower, WF_VECTOR3 upper, WF_REAL *gap)
{
    WF_REAL entry = 0, exit = ray.limit;
    for (int k = 0; k < 3; k++) {
        bool falls = ray.inverse[k] < 0;
        entry = wf_detail_greater(((falls ? upper[k] : lower[k]) - ray.origin[k]) * ray.inverse[k], entry);
        exit = wf_detail_lesser(((falls ? lower[k] : upper[k]) - ray.origin[k]) * ray.inverse[k], exit);
    }
    *gap = entry;
    return (lower.x <= upper.x) & (entry * (1 - 2 * WF_SLACK) <= exit);
}

// Takes a walk from a branch to one of the children that a probe meets, the nearer first.
#define WF_DESCENT(PROBE)                                                                                            \
    WF_FUNCTION void wf_detail_descend(wf_detail_walk *walk, PROBE probe)                                            \
    {                                                                                                                \
        const wf_bvh *at = wf_detail_branch(*walk);                                                                  \
        WF_REAL left, right;                                                                                         \
        bool wants_left = wf_detail_meets(probe, WF_CONVERT(at->left_lower), WF_CONVERT(at->left_upper), &left);     \
        bool wants_right = wf_detail_meets(probe, WF_CONVERT(at->right_lower), WF_CONVERT(at->right_upper), &right); \
        wf_detail_step(walk, wants_left, wants_right, right < left);                                                 \
    }                                                                                                                \
    WF_FUNCTION bool wf_detail_find_leaf(wf_detail_walk *walk, PROBE probe)                                          \
    {                                                                                                                \
        while (wf_detail_is_at_branch(*walk))                                                                        \
            wf_detail_descend(walk, probe);                                                                          \
        return walk->node > 0;                                                                                       \
    }

// What WF_FOR_ITEMS needs.
#define WF_ITEMS(PROBE, SEARCH)                                                      \
    WF_DESCENT(PROBE)                                                                \
    typedef struct SEARCH {                                                          \
        wf_detail_walk walk;                                                         \
        PROBE probe;                                                                 \
        bool is_open;                                                                \
    } SEARCH;                                                                        \
    WF_FUNCTION SEARCH wf_detail_search(const wf_bvh *bvh, PROBE probe)              \
    {                                                                                \
        return (SEARCH){wf_detail_walk_from_root(bvh, probe.is_valid), probe, true}; \
    }                                                                                \
    WF_FUNCTION bool wf_detail_next_item(SEARCH *search, int *item)                  \
    {                                                                                \
        if (!wf_detail_find_leaf(&search->walk, search->probe))                      \
            return false;                                                            \
        *item = wf_detail_leaf(search->walk.bvh, search->walk.node)->item;           \
        wf_detail_step(&search->walk, false, false, false);                          \
        return true;                                                                 \
    }
WF_ITEMS(WF_BOX, WF_TYPE(wf_detail_box_search))
WF_ITEMS(WF_RAY, WF_TYPE(wf_detail_ray_search))

#include <weft/kernel/mesh.h>

#undef WF_ITEMS
#undef WF_DESCENT
#undef WF_RAY
#undef WF_BOX
#undef WF_VECTOR3
#undef WF_REAL
#undef WF_TYPE
#undef WF_MATH
#undef WF_CONVERT
#undef WF_SLACK
