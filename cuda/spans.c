// Layouts as kernels see them, and the copies of their tables in device memory.
#include "gpu.h"

#include <string.h>

struct mirror {
    struct link link;
    struct axis axis;
    int64_t *table;
    uint64_t multiples; // all its offsets, ORed
};

static void destroy_mirror(wf_context *context, struct mirror *mirror)
{
    list_remove(&mirror->link);
    weft_gpu_free(context, mirror->table, (size_t)mirror->axis.extent * sizeof(int64_t));
    weft_free(context, mirror, sizeof *mirror);
}

void weft_gpu_forget_tables(wf_context *context, const void *tables, size_t bytes)
{
    struct link *all = &gpu_of(context)->mirrors;
    for (struct link *link = all->next, *next; link != all; link = next) {
        next = link->next;
        struct mirror *mirror = LINKED(link, struct mirror, link);
        if ((uintptr_t)mirror->axis.table - (uintptr_t)tables < bytes)
            destroy_mirror(context, mirror);
    }
}

static struct mirror *create_mirror(wf_context *context, struct axis axis)
{
    size_t bytes = (size_t)axis.extent * sizeof(int64_t);
    struct mirror *mirror = weft_allocate(context, sizeof *mirror);
    if (!mirror)
        return NULL;
    *mirror = (struct mirror){.axis = axis, .table = weft_gpu_allocate(context, bytes)};
    list_append(&gpu_of(context)->mirrors, &mirror->link);
    int64_t *packed = mirror->table ? weft_allocate(context, bytes) : NULL;
    for (int64_t i = 0; packed && i < axis.extent; i++)
        mirror->multiples |= (uint64_t)(packed[i] = axis_offset(axis, i));
    bool is_whole = packed && weft_gpu_upload(context, mirror->table, packed, bytes) == WF_OK;
    weft_free(context, packed, bytes);
    if (!is_whole)
        destroy_mirror(context, mirror);
    return is_whole ? mirror : NULL;
}

static const struct mirror *find_mirror(wf_context *context, struct axis axis)
{
    struct link *all = &gpu_of(context)->mirrors;
    for (struct link *link = all->previous; link != all; link = link->previous) {
        const struct mirror *mirror = LINKED(link, struct mirror, link);
        if (memcmp(&mirror->axis, &axis, sizeof axis) == 0)
            return mirror;
    }
    return create_mirror(context, axis);
}

static bool continues(const struct walk *walk, const struct span *span, struct axis outer)
{
    int64_t last = walk->rank - 1;
    return !outer.table && !span->table[last] && outer.stride == span->stride[last] * walk->extent[last];
}

// Adds an axis outside the others, or makes the outermost longer. ORs its offsets into `multiples`.
static bool add_axis(wf_context *context, struct move *move, const struct axis axes[2], uint64_t *multiples)
{
    struct walk *walk = &move->walk;
    struct span *spans[] = {&move->target, &move->source};
    if (axes[0].extent == 1) {
        for (int side = 0; side < 2; side++)
            spans[side]->bytes += axis_offset(axes[side], 0);
        return true;
    }
    if (continues(walk, spans[0], axes[0]) && continues(walk, spans[1], axes[1])) {
        walk->extent[walk->rank - 1] *= axes[0].extent;
        return true;
    }
    for (int side = 0; side < 2; side++) {
        const struct mirror *mirror = axes[side].table ? find_mirror(context, axes[side]) : NULL;
        if (axes[side].table && !mirror)
            return false;
        spans[side]->table[walk->rank] = mirror ? mirror->table : NULL;
        spans[side]->stride[walk->rank] = mirror ? 0 : axes[side].stride;
        *multiples |= mirror ? mirror->multiples : (uint64_t)axes[side].stride;
    }
    walk->extent[walk->rank++] = axes[0].extent;
    return true;
}

static void drop_innermost(struct move *move)
{
    size_t rest = (size_t)--move->walk.rank;
    memmove(move->walk.extent, move->walk.extent + 1, rest * sizeof *move->walk.extent);
    for (int side = 0; side < 2; side++) {
        struct span *span = side ? &move->source : &move->target;
        memmove(span->stride, span->stride + 1, rest * sizeof *span->stride);
        memmove((void *)span->table, (void *)(span->table + 1), rest * sizeof *span->table);
    }
}

// The innermost axis starts out as single bytes.
int weft_gpu_describe(wf_context *context, struct move *move, struct place target, struct place source, size_t bytes,
                      int item, int fallback)
{
    memset(move, 0, sizeof *move);
    move->walk = (struct walk){1, 1, {(int64_t)bytes}};
    move->target = (struct span){target.bytes + target.layout->offset, {1}, {NULL}};
    move->source = (struct span){source.bytes + source.layout->offset, {1}, {NULL}};
    uint64_t multiples = (uint64_t)item;
    for (int a = target.layout->rank - 1; a >= 0; a--)
        if (!add_axis(context, move, (struct axis[]){target.layout->axes[a], source.layout->axes[a]}, &multiples))
            return 0;
    multiples |= (uint64_t)move->walk.extent[0] | (uintptr_t)move->target.bytes | (uintptr_t)move->source.bytes;
    int widest = (int)(multiples & -multiples);
    item = widest < item && fallback ? fallback : widest;
    move->walk.extent[0] /= item;
    move->target.stride[0] = move->source.stride[0] = item;
    if (move->walk.extent[0] == 1 && move->walk.rank > 1)
        drop_innermost(move);
    for (int a = 0; a < move->walk.rank; a++)
        move->walk.count *= move->walk.extent[a];
    return item;
}
