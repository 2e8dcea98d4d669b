// Arrays over the program's memory, and the program's access to an array's memory.
#include "tape/tape.h"

#include <inttypes.h>

static wf_status apply_strides(wf_context *context, struct layout *root, const int64_t *strides)
{
    bool is_given = false;
    for (int a = 0; a < root->rank; a++)
        is_given |= strides[a] != 0;
    for (int a = 0; is_given && a < root->rank; a++) {
        int64_t limit = (int64_t)POOL_LARGEST / larger(root->axes[a].extent, 1);
        if (strides[a] > limit || strides[a] < -limit)
            return weft_fail(context, WF_ERROR_ARGUMENT, "wf_wrap: the size given by the strides %s overflows",
                             weft_tuple_text(root->rank, strides).text);
        if (strides[a] % (int64_t)weft_dtype_alignment(root->dtype) != 0)
            return weft_fail(context, WF_ERROR_ARGUMENT, "wf_wrap: the strides %s, in bytes, are not aligned for %s",
                             weft_tuple_text(root->rank, strides).text, root->dtype->name);
        if (root->axes[a].extent > 1)
            root->axes[a].stride = strides[a];
    }
    if (weft_strides_overlap(context, root))
        weft_report(context, WF_ERROR_ARGUMENT, "wf_wrap: the strides %s make elements overlap",
                    weft_tuple_text(root->rank, strides).text);
    return context->status;
}

// The layout with addresses for offsets.
static struct layout at_address(struct layout layout, const void *memory)
{
    layout.offset += (int64_t)(intptr_t)memory;
    return layout;
}

static bool is_wrapped(wf_context *context, const struct layout *addresses)
{
    for (struct link *link = context->wrappings.next; link != &context->wrappings; link = link->next) {
        const struct wrapping *other = LINKED(link, struct wrapping, link);
        struct layout taken = at_address(other->storage->root, other->memory);
        if (other->buckets ? weft_buckets_overlap(context, other->buckets, addresses)
                           : weft_layouts_overlap(context, addresses, &taken))
            return true;
    }
    return false;
}

// A write through one of two storages over the same memory would be hidden from the other, and its gradient lost.
static wf_status check_memory(wf_context *context, const char *what, const struct layout *layout, const void *memory)
{
    if (!memory)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s is NULL", what);
    if ((uintptr_t)memory % weft_dtype_alignment(layout->dtype) != 0)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s is not aligned for %s", what, layout->dtype->name);
    struct layout wanted = at_address(*layout, memory);
    if (is_wrapped(context, &wanted))
        weft_report(context, WF_ERROR_ARGUMENT,
                    "%s overlaps memory that is already wrapped: release that array, or take a view of it", what);
    return context->status;
}

wf_array *wf_wrap(wf_context *context, wf_dtype dtype, wf_shape shape, void *elements, const wf_wrap_options *options)
{
    wf_wrap_options given = options ? *options : (wf_wrap_options){0};
    if (weft_check_new_array(context, "wf_wrap", dtype, &shape) != WF_OK)
        return NULL;
    struct layout layout = weft_packed_layout(dtype, shape);
    if (apply_strides(context, &layout, given.strides) != WF_OK ||
        check_memory(context, "wf_wrap: the memory", &layout, elements) != WF_OK)
        return NULL;
    struct layout root = layout;
    root.offset = -weft_layout_range(&layout).begin;
    wf_array *array = weft_array_create(context, &root, (char *)elements - root.offset);
    if (!array)
        return NULL;
    array->storage->wrapping->is_promised = given.writes_only_when_mapped;
    if (!given.gradient)
        return array;
    if (check_memory(context, "wf_wrap: the gradient's memory", &layout, given.gradient) != WF_OK ||
        weft_array_mark(array, (char *)given.gradient - root.offset) != WF_OK) {
        wf_release(array);
        return NULL;
    }
    array->storage->gradient->wrapping->is_promised = given.writes_only_when_mapped;
    return array;
}

// Finds the array's shape, and whether it has gradient memory.
static wf_status survey_buckets(wf_context *context, wf_dtype dtype, const wf_bucket *buckets, int64_t count,
                                wf_shape *shape, bool *has_gradient)
{
    TRY(weft_check_new_array(context, "wf_bucketed", dtype, shape));
    if (count < 0 || (!buckets && count > 0))
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_bucketed: the buckets are NULL, or their number is negative");
    for (int64_t b = 0; b < count; b++) {
        if (buckets[b].count < 0 || __builtin_add_overflow(shape->extent[0], buckets[b].count, &shape->extent[0]))
            return weft_fail(context, WF_ERROR_ARGUMENT,
                             "wf_bucketed: bucket %" PRId64 " cannot have %" PRId64 " elements", b, buckets[b].count);
        *has_gradient |= buckets[b].count > 0 && buckets[b].gradient;
    }
    return weft_check_shape(context, "wf_bucketed", shape, dtype->size);
}

// NULL leaves an error on the context.
static struct buckets *take_buckets(wf_context *context, wf_dtype dtype, const wf_bucket *given, int64_t count,
                                    bool of_gradients)
{
    struct buckets *buckets = weft_buckets_create(context, dtype, given, count, of_gradients);
    for (int64_t b = 0; b < count && context->status == WF_OK; b++) {
        struct layout layout = weft_packed_layout(dtype, WF_SHAPE(given[b].count));
        if (given[b].count > 0)
            check_memory(context, of_gradients ? "wf_bucketed: a bucket's gradient" : "wf_bucketed: a bucket's memory",
                         &layout, of_gradients ? given[b].gradient : given[b].elements);
    }
    if (buckets && weft_buckets_overlap_each_other(buckets))
        weft_report(context, WF_ERROR_ARGUMENT, "wf_bucketed: two buckets overlap");
    if (context->status == WF_OK)
        return buckets;
    weft_buckets_destroy(context, buckets);
    return NULL;
}

wf_array *wf_bucketed(wf_context *context, wf_dtype dtype, const wf_bucket *buckets, int64_t bucket_count)
{
    wf_shape shape = WF_SHAPE(0);
    bool has_gradient = false;
    if (survey_buckets(context, dtype, buckets, bucket_count, &shape, &has_gradient) != WF_OK)
        return NULL;
    struct layout root = weft_packed_layout(dtype, shape);
    struct buckets *taken = take_buckets(context, dtype, buckets, bucket_count, false);
    wf_array *array = taken ? weft_array_create(context, &root, taken->mirror) : NULL;
    if (array) {
        array->storage->wrapping->buckets = taken;
        if (!has_gradient)
            return array;
        taken = take_buckets(context, dtype, buckets, bucket_count, true);
    }
    if (array && taken && weft_array_mark(array, taken->mirror) == WF_OK) {
        array->storage->gradient->wrapping->buckets = taken;
        return array;
    }
    wf_release(array);
    weft_buckets_destroy(context, taken);
    return NULL;
}

static wf_status prepare_to_map(wf_array *array)
{
    TRY(array_status(array));
    wf_context *context = array->context;
    if (array->storage->wrapping && array->storage->wrapping->buckets)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_map: a bucketed array has no one address: use its buckets");
    if (weft_layout_has_table(&array->layout) || !(array->is_packed || array->storage->wrapping))
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_map: the view is not packed: map the whole array");
    TRY(weft_check_writable("wf_map", "array", array, false));
    if (context->tape && weft_tape_follows(context->tape, array))
        return weft_fail(context, WF_ERROR_TAPE,
                         "wf_map: the array carries a gradient, which would not follow what the host does with it: use "
                         "wf_peek or wf_write");
    TRY(weft_array_expose("wf_map", array, true));
    if (context->tape)
        weft_tape_note_map(context->tape, array);
    return weft_storage_protect(context, array->storage, &array->layout);
}

void *wf_map(wf_array *array)
{
    if (prepare_to_map(array) != WF_OK)
        return NULL;
    struct storage *storage = array->storage;
    if (array->context->remote && !storage->wrapping) {
        storage->map_copy = weft_allocate(array->context, array_bytes(array));
        if (!storage->map_copy)
            return NULL;
        weft_array_fetch(array, storage->map_copy);
    } else if (wf_sync(array->context) != WF_OK) { // old contents may still be on their way to a tape
        return NULL;
    }
    storage->mapped = array;
    return storage->map_copy ? storage->map_copy : storage_contents(array->context, storage) + array->layout.offset;
}

static void return_map_copy(wf_array *array)
{
    wf_context *context = array->context;
    struct storage *storage = array->storage;
    weft_transfer_bytes(context, storage_contents(context, storage) + array->layout.offset, storage->map_copy,
                        (struct range){0, (int64_t)array_bytes(array)});
    weft_free(context, storage->map_copy, array_bytes(array));
    storage->map_copy = NULL;
}

static wf_status record_contents(wf_array *array)
{
    wf_context *context = array->context;
    TRY(context->status);
    void *elements = weft_allocate(context, array_bytes(array));
    if (!elements)
        return WF_ERROR_MEMORY;
    weft_array_fetch(array, elements);
    wf_status status = weft_array_write("wf_unmap", array, elements);
    weft_free(context, elements, array_bytes(array));
    return status;
}

wf_status wf_unmap(wf_array *array)
{
    if (!array)
        return WF_ERROR_ARGUMENT;
    wf_context *context = array->context;
    struct storage *storage = array->storage;
    if (storage->mapped != array) {
        weft_report(context, WF_ERROR_ARGUMENT, "wf_unmap: the array is not mapped");
        return context->status;
    }
    storage->mapped = NULL;
    if (storage->map_copy)
        return_map_copy(array);
    storage->rewritten = range_hull(storage->rewritten, array->range);
    storage->writes++;
    if (context->tape && record_contents(array) != WF_OK)
        context->tape->is_spoiled = true;
    return context->status;
}
