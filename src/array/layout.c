// Measuring, slicing and traversing layouts.
#include "array/layout.h"

struct layout weft_packed_layout(wf_dtype dtype, wf_shape shape)
{
    struct layout layout = {.dtype = dtype, .rank = shape.rank};
    int64_t stride = (int64_t)dtype->size;
    for (int a = shape.rank - 1; a >= 0; a--) {
        layout.axes[a] = (struct axis){shape.extent[a], stride, NULL};
        stride *= larger(shape.extent[a], 1);
    }
    return layout;
}

wf_shape weft_layout_shape(const struct layout *layout)
{
    wf_shape shape = {layout->rank, {1, 1, 1, 1}};
    for (int a = 0; a < layout->rank; a++)
        shape.extent[a] = layout->axes[a].extent;
    return shape;
}

int64_t weft_layout_count(const struct layout *layout)
{
    int64_t count = 1;
    for (int a = 0; a < layout->rank; a++)
        count *= layout->axes[a].extent;
    return count;
}

bool weft_layout_is_packed(const struct layout *layout)
{
    int64_t stride = (int64_t)layout->dtype->size;
    for (int a = layout->rank - 1; a >= 0; a--) {
        struct axis axis = layout->axes[a];
        if (axis.table || (axis.extent > 1 && axis.stride != stride))
            return weft_layout_count(layout) == 0;
        stride *= axis.extent;
    }
    return true;
}

bool weft_layout_has_table(const struct layout *layout)
{
    for (int a = 0; a < layout->rank; a++)
        if (layout->axes[a].table)
            return true;
    return false;
}

struct range weft_layout_range(const struct layout *layout)
{
    struct range range = {layout->offset, layout->offset + (int64_t)layout->dtype->size};
    for (int a = 0; a < layout->rank; a++) {
        struct axis axis = layout->axes[a];
        if (axis.extent == 0)
            return NO_RANGE;
        int64_t low = axis_offset(axis, 0), high = low;
        for (int64_t i = axis.table ? 1 : axis.extent - 1; i < axis.extent; i++) {
            low = smaller(low, axis_offset(axis, i));
            high = larger(high, axis_offset(axis, i));
        }
        range.begin += low;
        range.end += high;
    }
    return range;
}

static void advance(int64_t *offset, struct axis *axis, int64_t start)
{
    if (axis->table)
        axis->table += start * axis->stride;
    else
        *offset += start * axis->stride;
}

void weft_layout_slice(struct layout *layout, int axis, int64_t start, int64_t count, int64_t step)
{
    struct axis *sliced = &layout->axes[axis];
    if (count > 0)
        advance(&layout->offset, sliced, start);
    if (count > 1)
        sliced->stride *= step;
    sliced->extent = count;
}

void weft_layouts_exchange(struct layout *const *layouts, int count, int axis)
{
    for (int k = 0; k < count; k++) {
        struct axis moved = layouts[k]->axes[axis];
        layouts[k]->axes[axis] = layouts[k]->axes[axis + 1];
        layouts[k]->axes[axis + 1] = moved;
    }
}

// How far apart the axis's first elements lie. One that goes nowhere belongs outside.
static int64_t pace(struct axis axis)
{
    int64_t distance = axis.extent > 1 ? magnitude(axis_offset(axis, 1) - axis_offset(axis, 0)) : 0;
    return distance ? distance : INT64_MAX;
}

void weft_layouts_order(struct layout *const *layouts, int count, int *followed)
{
    const struct axis *axes = layouts[0]->axes;
    for (int sorted = 1; sorted < layouts[0]->rank; sorted++) {
        for (int a = sorted - 1; a >= 0 && pace(axes[a]) < pace(axes[a + 1]); a--) {
            weft_layouts_exchange(layouts, count, a);
            if (followed && (*followed == a || *followed == a + 1))
                *followed = 2 * a + 1 - *followed;
        }
    }
}

// Two layouts without their axes of extent 1, and with neighbouring axes fused where both allow. Innermost first.
struct fused {
    int rank;
    int64_t offset[2];
    struct axis axes[WF_MAX_RANK][2];
};

static bool continues(struct axis inner, struct axis outer)
{
    return !inner.table && !outer.table && outer.stride == inner.stride * inner.extent;
}

static void fuse(struct fused *fused, const struct layout *first, const struct layout *second)
{
    int rank = 0;
    fused->offset[0] = first->offset;
    fused->offset[1] = second->offset;
    fused->axes[0][0] = fused->axes[0][1] = (struct axis){1, (int64_t)first->dtype->size, NULL};
    for (int a = first->rank - 1; a >= 0; a--) {
        struct axis x = first->axes[a], y = second->axes[a];
        if (x.extent == 1) {
            fused->offset[0] += axis_offset(x, 0);
            fused->offset[1] += axis_offset(y, 0);
        } else if (rank > 0 && continues(fused->axes[rank - 1][0], x) && continues(fused->axes[rank - 1][1], y)) {
            fused->axes[rank - 1][0].extent *= x.extent;
            fused->axes[rank - 1][1].extent *= x.extent;
        } else {
            fused->axes[rank][0] = x;
            fused->axes[rank++][1] = y;
        }
    }
    fused->rank = rank > 0 ? rank : 1;
}

static struct run run_at(const struct fused *fused, int side, const int64_t *index, int64_t count)
{
    struct run run = {fused->offset[side], fused->axes[0][side]};
    for (int a = 1; a < fused->rank; a++)
        run.offset += axis_offset(fused->axes[a][side], index[a]);
    advance(&run.offset, &run.axis, index[0]);
    run.axis.extent = count;
    return run;
}

bool weft_traverse(const struct layout *first, const struct layout *second, struct range positions, run_visitor *visit,
                   void *state)
{
    if (range_is_empty(positions))
        return true;
    struct fused fused;
    fuse(&fused, first, second);
    int64_t index[WF_MAX_RANK] = {0};
    for (int64_t rest = positions.begin, a = 0; rest > 0 && a < fused.rank; a++) {
        index[a] = rest % fused.axes[a][0].extent;
        rest /= fused.axes[a][0].extent;
    }
    for (int64_t left = range_size(positions); left > 0;) {
        int64_t count = smaller(left, fused.axes[0][0].extent - index[0]);
        if (!visit(state, run_at(&fused, 0, index, count), run_at(&fused, 1, index, count)))
            return false;
        left -= count;
        index[0] = 0;
        for (int a = 1; a < fused.rank && ++index[a] == fused.axes[a][0].extent; a++)
            index[a] = 0;
    }
    return true;
}

struct bytes_walk {
    int64_t element_size;
    bytes_visitor *visit;
    void *state;
};

static bool visit_bytes(void *state, struct run run, struct run same)
{
    (void)same;
    const struct bytes_walk *walk = state;
    int64_t together = run_is_packed(run, walk->element_size) ? run.axis.extent : 1;
    for (int64_t i = 0; i < run.axis.extent; i += together) {
        int64_t offset = run.offset + axis_offset(run.axis, i);
        if (!walk->visit(walk->state, (struct range){offset, offset + together * walk->element_size}))
            return false;
    }
    return true;
}

bool weft_traverse_bytes(const struct layout *layout, bytes_visitor *visit, void *state)
{
    return traverse_all(layout, visit_bytes, &(struct bytes_walk){(int64_t)layout->dtype->size, visit, state});
}
