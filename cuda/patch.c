// The old contents of part of a buffer, in device memory.
#include "gpu.h"

#include <string.h>

// The source is the packed old contents. The target lies `offset` bytes into the buffer, wherever that is by now.
struct patch_on_gpu {
    struct remote_patch patch;
    wf_context *context;
    struct walk walk;
    struct span target, source;
    int64_t offset;
    int item;
    char *block;
    size_t block_bytes;
    // A list of offsets may name an element twice, so it cannot be swapped in place. The present contents go here.
    char *twin;
};

static void move_between(const struct patch_on_gpu *patch, int kind, struct span target, struct span source)
{
    struct move move;
    memset(&move, 0, sizeof move);
    move.walk = patch->walk;
    move.target = target;
    move.source = source;
    move.kind = kind;
    move.item = patch->item;
    weft_gpu_move(patch->context, &move);
}

static struct span within(const struct patch_on_gpu *patch, char *bytes)
{
    struct span span = patch->target;
    span.bytes = bytes + patch->offset;
    return span;
}

static void swap(struct remote_patch *remote, char *bytes)
{
    struct patch_on_gpu *patch = (struct patch_on_gpu *)remote;
    struct span old = patch->source;
    if (patch->twin) {
        patch->source.bytes = patch->twin;
        patch->twin = old.bytes;
        move_between(patch, MOVE_COPY, patch->source, within(patch, bytes));
    }
    move_between(patch, patch->twin ? MOVE_COPY : MOVE_SWAP, within(patch, bytes), old);
}

static void destroy(struct remote_patch *remote)
{
    struct patch_on_gpu *patch = (struct patch_on_gpu *)remote;
    weft_gpu_free(patch->context, patch->block, patch->block_bytes);
    weft_free(patch->context, patch, sizeof *patch);
}

// A patch that the buffer keeps, and that is empty until it gets a walk.
static struct patch_on_gpu *create(wf_context *context, struct buffer *buffer, size_t bytes)
{
    struct patch_on_gpu *patch = weft_allocate(context, sizeof *patch);
    if (!patch)
        return NULL;
    *patch = (struct patch_on_gpu){
        {swap, destroy}, context, .block = weft_gpu_allocate(context, bytes), .block_bytes = bytes};
    if (patch->block && weft_buffer_keep(context, buffer, &patch->patch, bytes) == WF_OK)
        return patch;
    destroy(&patch->patch);
    return NULL;
}

// Its block begins with the offsets of `count` elements from `offset` in the buffer.
static struct patch_on_gpu *create_listed(wf_context *context, struct buffer *buffer, wf_dtype dtype, int64_t count,
                                          int64_t offset)
{
    int64_t size = (int64_t)dtype->size, item = (int64_t)weft_dtype_alignment(dtype);
    struct patch_on_gpu *patch = create(context, buffer, (size_t)(count * ((int64_t)sizeof(int64_t) + 2 * size)));
    if (!patch)
        return NULL;
    patch->walk = (struct walk){count * size / item, 2, {size / item, count}};
    patch->target = (struct span){NULL, {item}, {NULL, (const int64_t *)patch->block}};
    patch->source = (struct span){patch->block + count * (int64_t)sizeof(int64_t), {item, size}, {NULL}};
    patch->twin = patch->source.bytes + count * size;
    patch->item = (int)item;
    patch->offset = offset;
    return patch;
}

// The tables of a view may go before the patch does.
static wf_status patch_listed(wf_context *context, struct buffer *buffer, const struct layout *region)
{
    struct layout list = weft_packed_layout(WF_I64, weft_layout_shape(region));
    struct move move;
    if (!weft_gpu_describe(context, &move, (struct place){buffer->bytes, &list}, (struct place){buffer->bytes, region},
                           1, 1, 0))
        return WF_ERROR_MEMORY;
    struct patch_on_gpu *patch =
        create_listed(context, buffer, region->dtype, move.walk.count, move.source.bytes - buffer->bytes);
    if (!patch)
        return WF_ERROR_MEMORY;
    move.kind = MOVE_OFFSETS;
    move.target.bytes = patch->block;
    weft_gpu_move(context, &move);
    move_between(patch, MOVE_COPY, patch->source, within(patch, buffer->bytes));
    return context->status;
}

// A wrapped buffer may move to memory of Weft's own, which is no less aligned.
wf_status weft_gpu_patch(wf_context *context, struct buffer *buffer, const struct layout *region)
{
    if (weft_layout_count(region) == 0)
        return WF_OK;
    if (weft_layout_has_table(region) || region->may_repeat)
        return patch_listed(context, buffer, region);
    struct layout packed = weft_packed_layout(region->dtype, weft_layout_shape(region));
    struct patch_on_gpu *patch = create(context, buffer, (size_t)weft_layout_range(&packed).end);
    if (!patch)
        return WF_ERROR_MEMORY;
    struct move move;
    int widest = (uintptr_t)buffer->bytes % 16 ? (int)weft_dtype_alignment(region->dtype) : 16;
    patch->item = weft_gpu_describe(context, &move, (struct place){buffer->bytes, region},
                                    (struct place){patch->block, &packed}, region->dtype->size, widest, 0);
    patch->walk = move.walk;
    patch->target = move.target;
    patch->source = move.source;
    patch->offset = move.target.bytes - buffer->bytes;
    move_between(patch, MOVE_COPY, patch->source, move.target);
    return context->status;
}

// What a thread leaves unused of the list names the first element in reach, which is harmless to save.
int64_t *weft_gpu_begin_sparse_save(wf_context *context, struct sparse_save *save, const struct operand *operand,
                                    int64_t count)
{
    const struct layout *layout = &operand->array->layout;
    struct buffer *buffer = operand->array->storage->buffer;
    size_t bytes = (size_t)range_size(operand->write);
    *save = (struct sparse_save){NULL, operand->write, weft_gpu_allocate(context, bytes)};
    save->patch = save->before ? create_listed(context, buffer, layout->dtype, count, layout->offset) : NULL;
    if (!save->patch)
        return NULL;
    weft_transfer_bytes(context, save->before, buffer->bytes + save->range.begin, (struct range){0, (int64_t)bytes});
    struct layout list = weft_packed_layout(WF_I64, WF_SHAPE(count)), one = list;
    int64_t first = save->range.begin - layout->offset;
    one.axes[0].stride = 0;
    weft_gpu_transfer(context, TRANSFER_COPY, (struct place){save->patch->block, &list},
                      (struct place){(char *)&first, &one});
    return (int64_t *)save->patch->block;
}

void weft_gpu_end_sparse_save(wf_context *context, const struct sparse_save *save)
{
    if (save->patch)
        move_between(save->patch, MOVE_COPY, save->patch->source,
                     within(save->patch, save->before - save->range.begin));
    weft_gpu_free(context, save->before, (size_t)range_size(save->range));
}
