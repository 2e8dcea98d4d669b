// Creating, checking, marking and releasing arrays.
#include "array/array.h"

#include "tape/tape.h"

// Small enough that a sum of a few offsets cannot overflow.
#define LARGEST_SIZE ((int64_t)1 << 60)

wf_status weft_check_shape(wf_context *context, const char *what, const wf_shape *shape, size_t item_size)
{
    if (shape->rank < 1 || shape->rank > WF_MAX_RANK)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the rank is %d, but must be 1 to %d", what, shape->rank,
                         WF_MAX_RANK);
    int64_t size = (int64_t)item_size;
    for (int a = 0; a < shape->rank; a++) {
        if (shape->extent[a] < 0)
            return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the shape %s has a negative extent", what,
                             weft_tuple_text(shape->rank, shape->extent).text);
        if (__builtin_mul_overflow(size, larger(shape->extent[a], 1), &size) || size > LARGEST_SIZE)
            return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the size of the shape %s overflows", what,
                             weft_tuple_text(shape->rank, shape->extent).text);
    }
    return WF_OK;
}

wf_status weft_check_new_array(wf_context *context, const char *function, wf_dtype dtype, const wf_shape *shape)
{
    TRY(context_status(context));
    if (!dtype)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the dtype is NULL", function);
    if (dtype->size == 0)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the dtype %s has no size", function, dtype->name);
    return weft_check_shape(context, function, shape, dtype->size);
}

wf_status weft_check_alike(const char *function, const wf_array *first, const wf_array *second)
{
    wf_context *context = first->context;
    if (!second)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: an array is NULL", function);
    if (second->context != context)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the arrays belong to different contexts", function);
    return weft_check_same_form(function, first, second);
}

wf_status weft_check_same_form(const char *function, const wf_array *first, const wf_array *second)
{
    wf_context *context = first->context;
    if (!weft_dtypes_match(first->layout.dtype, second->layout.dtype))
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the dtypes differ: %s and %s", function,
                         first->layout.dtype->name, second->layout.dtype->name);
    wf_shape a = wf_array_shape(first), b = wf_array_shape(second);
    for (int axis = 0; axis < WF_MAX_RANK; axis++)
        if (a.rank != b.rank || a.extent[axis] != b.extent[axis])
            return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the shapes differ: %s and %s", function,
                             weft_tuple_text(a.rank, a.extent).text, weft_tuple_text(b.rank, b.extent).text);
    return WF_OK;
}

wf_status weft_check_argument(wf_context *context, const char *function, const char *name, wf_dtype dtype,
                              const wf_array *array)
{
    if (!array || array->context != context)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: '%s' %s", function, name,
                         array ? "belongs to another context" : "is NULL");
    if (!weft_dtypes_match(array->layout.dtype, dtype))
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: '%s' must have dtype %s, not %s", function, name, dtype->name,
                         array->layout.dtype->name);
    return WF_OK;
}

wf_status weft_check_outputs_apart(const char *function, const char *first_name, const wf_array *first,
                                   const char *second_name, const wf_array *second)
{
    if (arrays_meet(first, second) && weft_layouts_overlap(first->context, &first->layout, &second->layout))
        weft_report(first->context, WF_ERROR_RACE, "%s: the outputs '%s' and '%s' share an element", function,
                    first_name, second_name);
    return first->context->status;
}

wf_status weft_check_usable(const char *function, const char *name, const wf_array *array, struct range read)
{
    if (array->storage->mapped)
        return weft_fail(array->context, WF_ERROR_ARGUMENT, "%s: '%s' is mapped: call wf_unmap first", function, name);
    if (range_meets(array->storage->ruined, read))
        return weft_fail(array->context, WF_ERROR_KERNEL,
                         "%s: '%s' holds the output of a launch that failed: fill, copy or write over it first",
                         function, name);
    return WF_OK;
}

wf_status weft_check_writable(const char *function, const char *name, wf_array *array, bool accumulates)
{
    struct layout *layout = &array->layout;
    if (!layout->may_repeat)
        return WF_OK;
    for (int a = 0; a < layout->rank; a++)
        if (layout->axes[a].stride == 0 && layout->axes[a].extent > 1)
            return weft_fail(array->context, WF_ERROR_ARGUMENT, "%s: '%s' is a broadcast, which cannot be written",
                             function, name);
    if (accumulates)
        return WF_OK;
    if (weft_layout_repeats(array->context, layout)) {
        weft_report(array->context, WF_ERROR_RACE,
                    "%s: '%s' has duplicate indices, so an element would be written twice", function, name);
        return array->context->status;
    }
    layout->may_repeat = false;
    return WF_OK;
}

// Takes over a handle and a reference to the storage.
static wf_array *create_handle(wf_context *context, struct storage *storage, const struct layout *layout)
{
    wf_array *array = weft_allocate(context, sizeof *array);
    if (!array) {
        weft_storage_drop_handle(context, storage);
        weft_storage_unreference(context, storage);
        return NULL;
    }
    *array = (wf_array){.context = context,
                        .storage = storage,
                        .references = 1,
                        .is_packed = weft_layout_is_packed(layout),
                        .is_real = weft_dtype_is_real(layout->dtype),
                        .shape = weft_layout_shape(layout),
                        .layout = *layout,
                        .count = weft_layout_count(layout),
                        .range = weft_layout_range(layout)};
    int64_t bytes = (int64_t)array_bytes(array);
    array->is_solid =
        !layout->may_repeat && (bytes == range_size(array->range) ||
                                bytes == weft_layout_count(&storage->root) * (int64_t)storage->root.dtype->size);
    list_append(&context->arrays, &array->link);
    return array;
}

wf_array *weft_array_create(wf_context *context, const struct layout *root, char *memory)
{
    struct storage *storage = weft_storage_create(context, root, memory);
    return storage ? create_handle(context, storage, root) : NULL;
}

wf_array *weft_view_over(wf_array *array, struct storage *storage, const struct layout *layout)
{
    storage->handles++;
    storage->references++;
    wf_array *view = create_handle(array->context, storage, layout);
    if (view && weft_layout_has_table(&array->layout)) {
        view->table_source = array->table.bytes ? array : array->table_source;
        view->table_source->references++;
    }
    return view;
}

wf_array *weft_view_create(wf_array *array, const struct layout *layout)
{
    return weft_view_over(array, array->storage, layout);
}

void weft_array_destroy(wf_array *array)
{
    wf_context *context = array->context;
    if (array->table_source)
        array_unreference(array->table_source);
    if (context->remote && array->table.bytes)
        context->remote->forget_tables(context, array->table.bytes, array->table.size);
    vector_clear(context, &array->table);
    weft_storage_unreference(context, array->storage);
    weft_free(context, array, sizeof *array);
}

static void drop_handle(wf_array *array)
{
    if (array->gradient)
        drop_handle(array->gradient);
    if (array->storage->mapped == array)
        wf_unmap(array);
    list_remove(&array->link);
    weft_storage_drop_handle(array->context, array->storage);
    array_unreference(array);
}

void wf_release(wf_array *array)
{
    if (array && !array->is_borrowed)
        drop_handle(array);
}

wf_dtype wf_array_dtype(const wf_array *array)
{
    return array ? array->layout.dtype : NULL;
}

wf_shape wf_array_shape(const wf_array *array)
{
    return array ? array->shape : (wf_shape){0};
}

int64_t wf_array_count(const wf_array *array)
{
    return array ? array->count : 0;
}

wf_status weft_array_mark(wf_array *array, char *memory)
{
    wf_context *context = array->context;
    struct storage *storage = array->storage;
    if (!array->is_real)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_require_grad: %s has no floating-point part",
                         array->layout.dtype->name);
    if (storage->gradient)
        return WF_OK;
    if (context->tape)
        return weft_fail(context, WF_ERROR_TAPE,
                         "wf_require_grad: a tape is recording: mark the array before it begins");
    storage->gradient = weft_storage_create(context, &storage->root, memory);
    if (!storage->gradient)
        return WF_ERROR_MEMORY;
    list_append(&context->marked, &storage->marked);
    return WF_OK;
}

void weft_array_unmark(wf_array *array)
{
    if (array->gradient)
        drop_handle(array->gradient);
    array->gradient = NULL;
    weft_storage_unmark(array->context, array->storage);
}

wf_status wf_require_grad(wf_array *array)
{
    TRY(array_status(array));
    return weft_array_mark(array, NULL);
}

wf_array *wf_grad(wf_array *array)
{
    if (array_status(array) != WF_OK)
        return NULL;
    if (!array->storage->gradient) {
        weft_report(array->context, WF_ERROR_TAPE, "wf_grad: the array was not given to wf_require_grad");
        return NULL;
    }
    if (array->gradient)
        return array->gradient;
    array->gradient = weft_view_over(array, array->storage->gradient, &array->layout);
    if (array->gradient) {
        array->gradient->is_borrowed = true;
        list_remove(&array->gradient->link);
        list_clear(&array->gradient->link);
    }
    return array->gradient;
}
