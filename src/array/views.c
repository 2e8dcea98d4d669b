// Views: other layouts over an array's storage.
#include "array/array.h"

#include <inttypes.h>
#include <string.h>

#define REFUSE(array, ...) (weft_report((array)->context, WF_ERROR_ARGUMENT, __VA_ARGS__), (wf_array *)NULL)

static wf_status check_axis(const char *function, const wf_array *array, int axis)
{
    TRY(array_status(array));
    if (axis < 0 || axis >= array->layout.rank)
        return weft_fail(array->context, WF_ERROR_ARGUMENT, "%s: there is no axis %d in an array of rank %d", function,
                         axis, array->layout.rank);
    return WF_OK;
}

static wf_status check_index(const char *function, const wf_array *array, int axis, int64_t index)
{
    int64_t extent = array->layout.axes[axis].extent;
    if (index < 0 || index >= extent)
        return weft_fail(array->context, WF_ERROR_ARGUMENT,
                         "%s: index %" PRId64 " is out of range for axis %d, of extent %" PRId64, function, index, axis,
                         extent);
    return WF_OK;
}

wf_array *wf_slice(wf_array *array, int axis, int64_t start, int64_t stop, int64_t step)
{
    if (check_axis("wf_slice", array, axis) != WF_OK)
        return NULL;
    if (step == 0)
        return REFUSE(array, "wf_slice: the step is 0");
    struct layout layout = array->layout;
    int64_t extent = layout.axes[axis].extent, first = step > 0 ? 0 : -1;
    if (smaller(start, stop) < first || larger(start, stop) > first + extent)
        return REFUSE(array, "wf_slice: %" PRId64 " to %" PRId64 " is out of range for axis %d, of extent %" PRId64,
                      start, stop, axis, extent);
    bool is_empty = step > 0 ? stop <= start : stop >= start;
    weft_layout_slice(&layout, axis, start, is_empty ? 0 : (stop - start + (step > 0 ? -1 : 1)) / step + 1, step);
    return weft_view_create(array, &layout);
}

wf_array *wf_select(wf_array *array, int axis, int64_t index)
{
    if (check_axis("wf_select", array, axis) != WF_OK || check_index("wf_select", array, axis, index) != WF_OK)
        return NULL;
    struct layout layout = array->layout;
    layout.offset += axis_offset(layout.axes[axis], index);
    layout.axes[axis] = (struct axis){1, (int64_t)layout.dtype->size, NULL};
    if (layout.rank > 1)
        memmove(&layout.axes[axis], &layout.axes[axis + 1], (size_t)(--layout.rank - axis) * sizeof *layout.axes);
    return weft_view_create(array, &layout);
}

// Takes axes from the innermost outwards, fusing the old ones until each new extent divides what is at hand.
static bool restride(const struct layout *old, struct layout *reshaped)
{
    struct axis left = {1, 0, NULL};
    int next = old->rank - 1;
    for (int a = 0; a < old->rank; a++)
        if (old->axes[a].extent == 1)
            reshaped->offset += axis_offset(old->axes[a], 0);
    for (int a = reshaped->rank - 1; a >= 0; a--) {
        int64_t extent = reshaped->axes[a].extent;
        for (; left.extent % extent != 0; next--) {
            struct axis outer = old->axes[next];
            if (outer.extent == 1)
                continue;
            if (left.extent == 1)
                left = outer;
            else if (!left.table && !outer.table && outer.stride == left.stride * left.extent)
                left.extent *= outer.extent;
            else
                return false;
        }
        if (extent == 1)
            continue;
        if (left.table && left.extent != extent)
            return false;
        reshaped->axes[a] = (struct axis){extent, left.stride, left.table};
        left = (struct axis){left.extent / extent, left.stride * extent, NULL};
    }
    return true;
}

wf_array *wf_reshape(wf_array *array, wf_shape shape)
{
    if (!array || weft_check_new_array(array->context, "wf_reshape", array->layout.dtype, &shape) != WF_OK)
        return NULL;
    struct layout layout = weft_packed_layout(array->layout.dtype, shape);
    layout.offset = array->layout.offset;
    layout.may_repeat = array->layout.may_repeat;
    if (weft_layout_count(&layout) != array->count)
        return REFUSE(array, "wf_reshape: the shape %s does not hold %" PRId64 " elements",
                      weft_tuple_text(shape.rank, shape.extent).text, array->count);
    if (array->count > 0 && !restride(&array->layout, &layout))
        return REFUSE(array, "wf_reshape: no strides give this view the shape %s: copy it into a new array first",
                      weft_tuple_text(shape.rank, shape.extent).text);
    return weft_view_create(array, &layout);
}

wf_array *wf_transposed(wf_array *array, int first_axis, int second_axis)
{
    if (check_axis("wf_transposed", array, first_axis) != WF_OK ||
        check_axis("wf_transposed", array, second_axis) != WF_OK)
        return NULL;
    struct layout layout = array->layout;
    layout.axes[first_axis] = array->layout.axes[second_axis];
    layout.axes[second_axis] = array->layout.axes[first_axis];
    return weft_view_create(array, &layout);
}

wf_array *wf_broadcast(wf_array *array, wf_shape shape)
{
    if (!array || weft_check_new_array(array->context, "wf_broadcast", array->layout.dtype, &shape) != WF_OK)
        return NULL;
    struct layout layout = array->layout;
    layout.rank = shape.rank;
    int added = shape.rank - array->layout.rank;
    bool fits = added >= 0;
    for (int a = 0; fits && a < shape.rank; a++) {
        layout.axes[a] = a < added ? (struct axis){1, 0, NULL} : array->layout.axes[a - added];
        if (layout.axes[a].extent == shape.extent[a])
            continue;
        fits = layout.axes[a].extent == 1;
        layout.offset += fits ? axis_offset(layout.axes[a], 0) : 0;
        layout.axes[a] = (struct axis){shape.extent[a], 0, NULL};
        layout.may_repeat = true;
    }
    if (!fits)
        return REFUSE(array, "wf_broadcast: the shape %s cannot be repeated into %s",
                      weft_tuple_text(array->layout.rank, wf_array_shape(array).extent).text,
                      weft_tuple_text(shape.rank, shape.extent).text);
    return weft_view_create(array, &layout);
}

static int64_t integer_at(const char *bytes, wf_scalar scalar, int64_t position)
{
    uint64_t value = 0;
    size_t size = wf_scalar_size(scalar);
    memcpy(&value, bytes + (size_t)position * size, size);
    bool is_signed = scalar == WF_SCALAR_I8 || scalar == WF_SCALAR_I16 || scalar == WF_SCALAR_I32;
    size_t unused = is_signed ? 64 - 8 * size : 0;
    return (int64_t)(value << unused) >> unused;
}

// The indices are fetched into the table and widened in place, from the last one back.
static wf_status make_table(wf_array *array, int axis, wf_array *indices, struct vector *table)
{
    TRY(weft_array_expose("wf_indexed", indices, true));
    if (!weft_vector_extend(array->context, table, (size_t)indices->count * sizeof(int64_t)))
        return WF_ERROR_MEMORY;
    weft_array_fetch(indices, table->bytes);
    for (int64_t i = indices->count - 1; i >= 0; i--) {
        int64_t index = integer_at(table->bytes, indices->layout.dtype->scalar, i);
        TRY(check_index("wf_indexed", array, axis, index));
        ((int64_t *)table->bytes)[i] = axis_offset(array->layout.axes[axis], index);
    }
    return WF_OK;
}

wf_array *wf_indexed(wf_array *array, int axis, wf_array *indices)
{
    if (!array && indices)
        return REFUSE(indices, "wf_indexed: the array is NULL");
    if (check_axis("wf_indexed", array, axis) != WF_OK)
        return NULL;
    if (!indices || indices->context != array->context)
        return REFUSE(array, "wf_indexed: the indices %s", indices ? "belong to another context" : "are NULL");
    wf_dtype dtype = indices->layout.dtype;
    if (indices->layout.rank != 1 || dtype->rows * dtype->columns != 1 || indices->is_real ||
        dtype->scalar == WF_SCALAR_BOOL)
        return REFUSE(array, "wf_indexed: the indices must be a 1-D array of integers, not a %d-D array of %s",
                      indices->layout.rank, dtype->name);
    wf_shape shape = wf_array_shape(array);
    shape.extent[axis] = indices->count;
    struct vector table = {0};
    wf_array *view = NULL;
    if (weft_check_shape(array->context, "wf_indexed", &shape, array->layout.dtype->size) == WF_OK &&
        make_table(array, axis, indices, &table) == WF_OK) {
        struct layout layout = array->layout;
        layout.axes[axis] = (struct axis){indices->count, 1, (const int64_t *)table.bytes};
        layout.may_repeat = true;
        view = weft_view_create(array, &layout);
    }
    if (view)
        view->table = table;
    else
        vector_clear(array->context, &table);
    return view;
}

static bool find_member(wf_dtype dtype, const char *name, wf_member *found)
{
    for (int m = 0; m < dtype->member_count; m++) {
        *found = dtype->members[m];
        if (strcmp(found->name, name) == 0)
            return true;
    }
    static const char *const components[] = {"x", "y", "z", "w"};
    for (int c = 0; dtype->rows == 1 && dtype->columns > 1 && c < smaller(dtype->columns, 4); c++) {
        *found =
            (wf_member){components[c], weft_scalar_dtype(dtype->scalar), (size_t)c * wf_scalar_size(dtype->scalar), 1};
        if (strcmp(found->name, name) == 0)
            return true;
    }
    return false;
}

wf_array *wf_field(wf_array *array, const char *name)
{
    if (array_status(array) != WF_OK)
        return NULL;
    if (!name)
        return REFUSE(array, "wf_field: the name is NULL");
    struct layout layout = array->layout;
    wf_member member;
    if (!find_member(layout.dtype, name, &member))
        return REFUSE(array, "wf_field: %s has no member '%s'", layout.dtype->name, name);
    if (member.count != 1 && layout.rank == WF_MAX_RANK)
        return REFUSE(array, "wf_field: the array member '%s' would make the rank more than %d", name, WF_MAX_RANK);
    if (member.count != 1)
        layout.axes[layout.rank++] = (struct axis){(int64_t)member.count, (int64_t)member.dtype->size, NULL};
    layout.dtype = member.dtype;
    layout.offset += (int64_t)member.offset;
    return weft_view_create(array, &layout);
}
