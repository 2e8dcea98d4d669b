// Where the elements of any kind of view lie, and the one traversal that visits them.
#ifndef WEFT_ARRAY_LAYOUT_H
#define WEFT_ARRAY_LAYOUT_H

#include "core/range.h"

#include <weft/weft.h>

// Index i lies i * stride bytes along, or table[i * stride] bytes if there is a table.
struct axis {
    int64_t extent, stride;
    const int64_t *table;
};

struct layout {
    wf_dtype dtype;
    int rank;
    bool may_repeat; // two indices may name one element
    int64_t offset;
    struct axis axes[WF_MAX_RANK];
};

static inline int64_t axis_offset(struct axis axis, int64_t index)
{
    return axis.table ? axis.table[index * axis.stride] : index * axis.stride;
}

// Row-major from offset 0.
struct layout weft_packed_layout(wf_dtype dtype, wf_shape shape);

wf_shape weft_layout_shape(const struct layout *layout);
int64_t weft_layout_count(const struct layout *layout);
bool weft_layout_is_packed(const struct layout *layout);
bool weft_layout_has_table(const struct layout *layout);

// The hull of its elements' bytes.
struct range weft_layout_range(const struct layout *layout);

// Keeps `count` indices of one axis: start, start + step, and so on.
void weft_layout_slice(struct layout *layout, int axis, int64_t start, int64_t count, int64_t step);

// Reorders the axes of layouts of one rank alike, so that the first is walked in the order of its memory. `followed`,
// if not NULL, is an axis, and becomes where that went.
void weft_layouts_order(struct layout *const *layouts, int count, int *followed);

// Exchanges an axis of each layout with the next.
void weft_layouts_exchange(struct layout *const *layouts, int count, int axis);

// Elements along one axis, the first of them at `offset + axis_offset(axis, 0)`.
struct run {
    int64_t offset;
    struct axis axis;
};

static inline bool run_is_packed(struct run run, int64_t element_size)
{
    return !run.axis.table && run.axis.stride == element_size;
}

// Gets runs of equal extent from the two layouts. Returning false ends the traversal.
typedef bool run_visitor(void *state, struct run first, struct run second);

// Visits the given row-major positions of two layouts of one shape, in runs as long as both allow. Returns false if the
// visitor did.
bool weft_traverse(const struct layout *first, const struct layout *second, struct range positions, run_visitor *visit,
                   void *state);

static inline bool traverse_all(const struct layout *layout, run_visitor *visit, void *state)
{
    return weft_traverse(layout, layout, (struct range){0, weft_layout_count(layout)}, visit, state);
}

// Gets bytes that hold elements and nothing else. Returning false ends the traversal.
typedef bool bytes_visitor(void *state, struct range bytes);

// Visits all the elements in row-major order, those of a packed run at once. Returns false if the visitor did.
bool weft_traverse_bytes(const struct layout *layout, bytes_visitor *visit, void *state);

// The next three are exact. They return true, with an error on the context, if they run out of memory.

// Whether the layouts share a byte.
bool weft_layouts_overlap(wf_context *context, const struct layout *a, const struct layout *b);

// Whether arbitrary strides make two elements share a byte.
bool weft_strides_overlap(wf_context *context, const struct layout *layout);

// Whether a broadcast or a table names one element twice.
bool weft_layout_repeats(wf_context *context, const struct layout *layout);

#endif
