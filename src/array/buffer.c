// Buffers, their pins and their patches.
#include "array/buffer.h"

#include <string.h>

struct buffer *weft_buffer_create(wf_context *context, int64_t size, char *memory)
{
    char *bytes = memory ? memory : device_allocate(context, (size_t)size);
    struct buffer *buffer = bytes ? weft_allocate(context, sizeof *buffer) : NULL;
    if (!buffer) {
        device_free(context, memory ? NULL : bytes, (size_t)size);
        return NULL;
    }
    *buffer = (struct buffer){.bytes = bytes, .size = size, .is_blank = !memory, .is_foreign = memory != NULL};
    return buffer;
}

struct buffer *weft_buffer_create_window(wf_context *context, struct range window)
{
    struct buffer *buffer = weft_buffer_create(context, range_size(window), NULL);
    if (buffer) {
        buffer->origin = window.begin;
        buffer->bytes -= window.begin;
        buffer->is_blank = false;
    }
    return buffer;
}

static void destroy(wf_context *context, struct buffer *buffer)
{
    context->kept_bytes -= buffer->charged;
    if (!buffer->is_foreign)
        device_free(context, buffer->bytes + buffer->origin, (size_t)buffer->size);
    weft_free(context, buffer, sizeof *buffer);
}

// Patches that may still grow are charged for the moment at which they move to twice the room.
static void charge(wf_context *context, struct buffer *buffer)
{
    size_t room = buffer->patches.capacity + buffer->saved.capacity;
    int64_t bytes = (int64_t)(buffer->is_retired ? room : 3 * room);
    if (context->remote)
        bytes = (int64_t)(buffer->saved.size + buffer_version(buffer) * REMOTE_LEAST_BLOCK);
    if (buffer->is_retired)
        bytes += device_block_size(context, buffer->size);
    context->kept_bytes += bytes - buffer->charged;
    buffer->charged = bytes;
}

void weft_buffer_retire(wf_context *context, struct buffer *buffer)
{
    if (!buffer)
        return;
    buffer->is_retired = true;
    if (buffer->pins == 0)
        destroy(context, buffer);
    else
        charge(context, buffer);
}

static void drop_patches(wf_context *context, struct buffer *buffer)
{
    const struct patch *patches = (const struct patch *)buffer->patches.bytes;
    if (patches && (buffer->pins > 0 || !buffer->is_retired))
        weft_buffer_seek(buffer, buffer_version(buffer));
    for (size_t k = 0; patches && context->remote && k < buffer_version(buffer); k++)
        patches[k].remote->destroy(patches[k].remote);
    vector_clear(context, &buffer->patches);
    vector_clear(context, &buffer->saved);
    buffer->saved.size = 0;
    charge(context, buffer);
}

void weft_unpin(wf_context *context, struct pin *pin)
{
    struct buffer *buffer = pin->buffer;
    pin->buffer = NULL;
    if (!buffer || --buffer->pins > (int)buffer->holds)
        return;
    if (buffer->patches.bytes || buffer->saved.bytes)
        drop_patches(context, buffer);
    if (buffer->pins > 0)
        return;
    buffer->pinned = NO_RANGE;
    if (buffer->is_retired)
        destroy(context, buffer);
}

void weft_buffer_let_go(wf_context *context, struct buffer *buffer)
{
    if (buffer)
        buffer->holds--;
    weft_unpin(context, &(struct pin){buffer, 0});
}

// NOLINTNEXTLINE(readability-non-const-parameter): the device writes through the place
void weft_transfer_bytes(wf_context *context, char *target, const char *source, struct range range)
{
    struct layout bytes = {.dtype = WF_U8, .rank = 1, .offset = range.begin, .axes = {{range_size(range), 1, NULL}}};
    context->device->transfer(context, source ? TRANSFER_COPY : TRANSFER_ZERO, (struct place){target, &bytes},
                              (struct place){(char *)source, &bytes});
}

wf_status weft_buffer_save(wf_context *context, struct buffer *buffer, int64_t offset, int64_t size)
{
    size_t saved_at = buffer->saved.size;
    char *saved = weft_vector_extend(context, &buffer->saved, (size_t)size);
    struct patch *patch = saved ? weft_vector_extend(context, &buffer->patches, sizeof *patch) : NULL;
    if (!patch)
        return WF_ERROR_MEMORY;
    memcpy(saved, buffer->bytes + offset, (size_t)size);
    *patch = (struct patch){offset, size, {saved_at}};
    buffer->pinned = range_without(buffer->pinned, (struct range){offset, offset + size});
    charge(context, buffer);
    return WF_OK;
}

wf_status weft_buffer_keep(wf_context *context, struct buffer *buffer, struct remote_patch *remote, size_t bytes)
{
    struct patch *patch = weft_vector_extend(context, &buffer->patches, sizeof *patch);
    if (!patch)
        return WF_ERROR_MEMORY;
    *patch = (struct patch){.remote = remote};
    buffer->saved.size += bytes;
    charge(context, buffer);
    return WF_OK;
}

struct patching {
    wf_context *context;
    struct buffer *buffer;
    int64_t element_size;
};

static bool save_run(void *state, struct run run, struct run same)
{
    (void)same;
    struct patching *patching = state;
    int64_t together = run_is_packed(run, patching->element_size) ? run.axis.extent : 1;
    for (int64_t i = 0; i < run.axis.extent; i += together)
        if (weft_buffer_save(patching->context, patching->buffer, run.offset + axis_offset(run.axis, i),
                             together * patching->element_size) != WF_OK)
            return false;
    return true;
}

wf_status weft_buffer_patch(wf_context *context, struct buffer *buffer, const struct layout *region)
{
    struct patching patching = {context, buffer, (int64_t)region->dtype->size};
    buffer_contents(context, buffer);
    if (!context->remote)
        return traverse_all(region, save_run, &patching) ? WF_OK : WF_ERROR_MEMORY;
    TRY(context->remote->patch(context, buffer, region));
    if (weft_layout_is_packed(region))
        buffer->pinned = range_without(buffer->pinned, weft_layout_range(region));
    return WF_OK;
}

static void swap_patch(struct buffer *buffer, size_t index)
{
    struct patch patch = ((const struct patch *)buffer->patches.bytes)[index];
    if (!buffer->saved.bytes) {
        patch.remote->swap(patch.remote, buffer->bytes);
        return;
    }
    char *restrict present = buffer->bytes + patch.offset, *restrict saved = buffer->saved.bytes + patch.saved_at;
    for (int64_t i = 0; i < patch.size; i++) {
        char byte = present[i];
        present[i] = saved[i];
        saved[i] = byte;
    }
}

void weft_buffer_seek(struct buffer *buffer, size_t version)
{
    size_t newest = buffer_version(buffer);
    while (newest - buffer->undone > version)
        swap_patch(buffer, newest - ++buffer->undone);
    while (newest - buffer->undone < version)
        swap_patch(buffer, newest - buffer->undone--);
}

struct gaps {
    char *target;
    const char *source;
    int64_t done;
};

static bool copy_gap_before(void *state, struct range skipped)
{
    struct gaps *gaps = state;
    memcpy(gaps->target + gaps->done, gaps->source + gaps->done, (size_t)(skipped.begin - gaps->done));
    gaps->done = skipped.end;
    return true;
}

void weft_buffer_copy_around(struct buffer *target, const struct buffer *source, const struct layout *box)
{
    struct gaps gaps = {target->bytes, source->bytes, 0};
    weft_traverse_bytes(box, copy_gap_before, &gaps);
    copy_gap_before(&gaps, (struct range){target->size, target->size});
}
