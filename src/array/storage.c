// The life of a storage, and how it changes buffers.
#include "array/storage.h"

#include "tape/tape.h"

#include <string.h>

// Below this size a patch's bookkeeping costs more than a copy.
#define SMALL_STORAGE 256

// Patches may outweigh their buffer by this much. Renaming then lets them go with the tapes that need them.
#define MOST_PATCHED 8

struct storage *weft_storage_create(wf_context *context, const struct layout *root, char *memory)
{
    struct storage *storage = weft_allocate(context, sizeof *storage);
    if (!storage)
        return NULL;
    *storage = (struct storage){.size = weft_layout_range(root).end, .handles = 1, .references = 1, .root = *root};
    storage->buffer = weft_buffer_create(context, storage->size, memory);
    if (storage->buffer && memory)
        storage->wrapping = weft_allocate(context, sizeof *storage->wrapping);
    if (!storage->buffer || (memory && !storage->wrapping)) {
        weft_buffer_retire(context, storage->buffer);
        weft_free(context, storage, sizeof *storage);
        return NULL;
    }
    if (memory) {
        *storage->wrapping = (struct wrapping){.storage = storage, .memory = memory};
        storage->wrapping->is_out_of_reach = context->remote && !context->remote->reaches(context, memory);
        list_append(&context->wrappings, &storage->wrapping->link);
    }
    return storage;
}

void weft_storage_unreference(wf_context *context, struct storage *storage)
{
    if (--storage->references == 0)
        weft_free(context, storage, sizeof *storage);
}

void weft_storage_shed(wf_context *context, struct storage *storage)
{
    if (storage->handles > 0 || storage->holders > 0)
        return;
    weft_buffer_retire(context, storage->buffer);
    storage->buffer = NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the device writes through the place
void weft_copy_region(wf_context *context, char *target, const char *source, const struct layout *region)
{
    context->device->transfer(context, TRANSFER_COPY, (struct place){target, region},
                              (struct place){(char *)source, region});
}

// Moves a foreign buffer into memory of its own.
static wf_status adopt(wf_context *context, struct storage *storage)
{
    struct buffer *buffer = storage->buffer;
    char *copy = device_allocate(context, (size_t)buffer->size);
    if (!copy)
        return WF_ERROR_MEMORY;
    weft_copy_region(context, copy, buffer->bytes, &storage->root);
    buffer->bytes = copy;
    buffer->is_foreign = false;
    return WF_OK;
}

static void unwrap(wf_context *context, struct storage *storage)
{
    struct wrapping *wrapping = storage->wrapping;
    bool is_needed = storage->holders > 0 || storage->buffer->pins > 0;
    if (is_needed && wrapping->buckets)
        weft_buckets_gather(wrapping->buckets, &storage->root);
    if (wrapping->foreign)
        weft_buffer_retire(context, wrapping->foreign);
    else if (is_needed && adopt(context, storage) != WF_OK)
        weft_spoil_tapes(context);
    if (wrapping_is_on_device(context, wrapping))
        context->remote->unwrap(context, wrapping->memory);
    weft_buckets_destroy(context, wrapping->buckets);
    if (wrapping->let_go)
        wrapping->let_go(wrapping->owner);
    list_remove(&wrapping->link);
    weft_free(context, wrapping, sizeof *wrapping);
    storage->wrapping = NULL;
}

void weft_storage_unmark(wf_context *context, struct storage *storage)
{
    if (!storage->gradient)
        return;
    list_remove(&storage->marked);
    weft_storage_drop_handle(context, storage->gradient);
    weft_storage_unreference(context, storage->gradient);
    storage->gradient = NULL;
}

void weft_storage_drop_handle(wf_context *context, struct storage *storage)
{
    if (--storage->handles > 0)
        return;
    weft_storage_unmark(context, storage);
    if (storage->wrapping)
        unwrap(context, storage);
    weft_storage_shed(context, storage);
}

bool weft_storage_prefers_renaming(const struct storage *storage, int64_t written)
{
    const struct buffer *buffer = storage->buffer;
    return 2 * written >= storage->size || storage->size <= SMALL_STORAGE || buffer->holds > 0 ||
           (int64_t)(buffer->saved.size + buffer->patches.size) > MOST_PATCHED * storage->size;
}

struct buffer *weft_storage_copy(wf_context *context, const struct storage *storage, const struct buffer *buffer,
                                 struct range range)
{
    if (buffer->is_blank)
        return weft_buffer_create(context, storage->size, NULL);
    // The bytes between the elements of the program's memory are not Weft's to read.
    bool has_gaps = buffer->is_foreign && !weft_layout_is_packed(&storage->root);
    range = has_gaps ? buffer_range(buffer) : range_common(range, buffer_range(buffer));
    struct buffer *copy = weft_buffer_create_window(context, range);
    if (copy && has_gaps)
        weft_copy_region(context, copy->bytes, buffer->bytes, &storage->root);
    else if (copy)
        weft_transfer_bytes(context, copy->bytes, buffer->bytes, range);
    return copy;
}

wf_status weft_storage_rename(wf_context *context, struct storage *storage)
{
    struct buffer *old = storage->buffer;
    struct buffer *renamed = old->is_foreign ? weft_buffer_create(context, storage->size, old->bytes)
                                             : weft_storage_copy(context, storage, old, buffer_range(old));
    if (!renamed || (old->is_foreign && adopt(context, storage) != WF_OK)) {
        weft_buffer_retire(context, renamed);
        return WF_ERROR_MEMORY;
    }
    weft_buffer_retire(context, old);
    storage->buffer = renamed;
    return WF_OK;
}

wf_status weft_storage_protect(wf_context *context, struct storage *storage, const struct layout *region)
{
    if (!range_meets(storage->buffer->pinned, weft_layout_range(region)))
        return WF_OK;
    if (weft_storage_prefers_renaming(storage, weft_layout_count(region) * (int64_t)region->dtype->size))
        return weft_storage_rename(context, storage);
    return weft_buffer_patch(context, storage->buffer, region);
}

struct comparison {
    const char *first, *second;
};

static bool are_equal(void *state, struct range bytes)
{
    const struct comparison *comparison = state;
    return memcmp(comparison->first + bytes.begin, comparison->second + bytes.begin, (size_t)range_size(bytes)) == 0;
}

static bool differs_remotely(wf_context *context, const char *memory, const char *shadow, const struct layout *region)
{
    struct layout packed = weft_packed_layout(region->dtype, weft_layout_shape(region));
    size_t bytes = (size_t)weft_layout_range(&packed).end;
    char *both = weft_allocate(context, 2 * bytes);
    for (size_t k = 0; both && k < 2; k++)
        context->device->transfer(context, TRANSFER_COPY, (struct place){both + k * bytes, &packed},
                                  (struct place){(char *)(k ? shadow : memory), region});
    bool differs = !both || memcmp(both, both + bytes, bytes) != 0;
    weft_free(context, both, 2 * bytes);
    return differs;
}

bool weft_wrapping_differs(wf_context *context, const struct wrapping *wrapping, const char *shadow,
                           const struct layout *region)
{
    if (context->remote)
        return differs_remotely(context, wrapped_memory(wrapping, region), shadow, region);
    struct comparison comparison = {wrapped_memory(wrapping, region), shadow};
    return !weft_traverse_bytes(region, are_equal, &comparison);
}

static wf_status create_shadow(wf_context *context, struct storage *storage, const struct layout *region)
{
    struct wrapping *wrapping = storage->wrapping;
    struct buffer *shadow = weft_buffer_create(context, storage->size, NULL);
    if (!shadow)
        return WF_ERROR_MEMORY;
    weft_copy_region(context, shadow->bytes, wrapped_memory(wrapping, region), region);
    shadow->is_blank = false;
    wrapping->foreign = storage->buffer;
    storage->buffer = shadow;
    return WF_OK;
}

wf_status weft_storage_shadow(wf_context *context, struct storage *storage)
{
    return storage_needs_shadow(storage) && !storage_is_shadowed(storage)
               ? create_shadow(context, storage, &storage->root)
               : WF_OK;
}

wf_status weft_storage_shadow_briefly(wf_context *context, struct storage *storage, const struct layout *region)
{
    struct wrapping *wrapping = storage->wrapping;
    if (wrapping->has_brief_shadow)
        weft_copy_region(context, storage->buffer->bytes, wrapped_memory(wrapping, region), region);
    if (wrapping->foreign)
        return WF_OK;
    TRY(create_shadow(context, storage, region));
    wrapping->has_brief_shadow = true;
    return WF_OK;
}

void weft_storage_unshadow(wf_context *context, struct storage *storage)
{
    if (!storage_is_shadowed(storage))
        return;
    weft_buffer_retire(context, storage->buffer);
    storage->buffer = storage->wrapping->foreign;
    storage->wrapping->foreign = NULL;
    storage->wrapping->has_brief_shadow = false;
}
