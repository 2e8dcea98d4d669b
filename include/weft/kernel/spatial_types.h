// The layouts of the spatial structures, on which the host's builders and the kernels' queries agree.
#ifndef WEFT_KERNEL_SPATIAL_TYPES_H
#define WEFT_KERNEL_SPATIAL_TYPES_H

// One word of a grid. The words are a header, the points' indices sorted by bucket, and for each bucket and one more
// the position at which its points start. Cell (x, y, z) has the bucket (x + y * Y_STRIDE + z * Z_STRIDE) & MASK, so
// the points of a row of cells lie together.
typedef struct wf_hash_grid {
    int32_t word;
} wf_hash_grid;

enum {
    WF_GRID_COUNT,
    WF_GRID_MASK,
    WF_GRID_Y_STRIDE,
    WF_GRID_Z_STRIDE,
    WF_GRID_SPAN,     // two cells that are closer than this on every axis have different buckets
    WF_GRID_DIGITS,   // the cells in a unit of length are DIGITS times two to the power of EXPONENT
    WF_GRID_EXPONENT, //
    WF_GRID_HEADER
};

// It never falls as the coordinate rises, and it is the same on every device.
static inline int32_t wf_detail_cell(float coordinate, float cells_per_unit)
{
    const float limit = 0x1p29f;
    float scaled = coordinate * cells_per_unit;
    scaled = scaled > -limit ? scaled : -limit;
    scaled = scaled < limit ? scaled : limit;
    int32_t whole = (int32_t)scaled;
    return whole - (scaled < (float)whole);
}

// One element of a hierarchy of n items, which has n + 1. The tree is binary, balanced, and numbered from left to
// right: a node whose lowest set bit is b has the children that are b / 2 away, and odd nodes are leaves. So a
// traversal needs no stack, and damaged contents cannot make it loop.
//
// Element k has the boxes of the children of node 2k, and leaf 2k - 1. Nodes from 2n on have no right child, and share
// element n. Element 0 has n as its item, and the root as its first corner. An empty box has lower > upper.
typedef struct wf_bvh {
    wf_vec3 left_lower, left_upper, right_lower, right_upper;
    wf_vec3i corners; // of a triangle, or -1
    int32_t item;
} wf_bvh;

#endif
