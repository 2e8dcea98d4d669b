// Size classes, and the blocks that fill them.
#include "array/buffer.h"
#include "array/lease.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define STAGGERED_SIZE ((size_t)8 << 10)
#define HUGE_PAGE ((size_t)2 << 20)
#define IDLE_ALLOWANCE ((size_t)32 << 20)
#define TIGHT_IDLE_PARTS 32

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

void *weft_system_allocate(size_t bytes)
{
    if (bytes > POOL_LARGEST)
        return NULL;
    if (bytes < HUGE_PAGE)
        return aligned_alloc(POOL_ALIGNMENT, round_up(bytes, POOL_ALIGNMENT));
    void *block = aligned_alloc(HUGE_PAGE, round_up(bytes, HUGE_PAGE));
#ifdef MADV_HUGEPAGE
    if (block)
        madvise(block, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return block;
}

// Large blocks would all start at one offset in a page, and so fight for the same cache sets. Each is moved along by a
// different amount, and the address to free is kept just before it.
static void *new_block(const struct pool *pool, size_t size)
{
    if (size < STAGGERED_SIZE)
        return weft_system_allocate(size);
    size_t offset = POOL_ALIGNMENT + pool->misses % 13 * (size < HUGE_PAGE ? 320 : 4096 + 320);
    char *start = weft_system_allocate(size + offset);
    if (!start)
        return NULL;
    ((void **)(start + offset))[-1] = start;
    ASAN_POISON_MEMORY_REGION(start, offset);
    return start + offset;
}

static void *pop_idle(struct pool *pool, int size_class)
{
    void **block = (void **)pool->idle[size_class];
    ASAN_UNPOISON_MEMORY_REGION(block, sizeof *block);
    pool->idle[size_class] = *block;
    pool->stats.idle_bytes -= weft_class_size(size_class);
    return (void *)block;
}

static void free_idle(struct pool *pool, int size_class)
{
    void **block = (void **)pop_idle(pool, size_class);
    if (weft_class_size(size_class) < STAGGERED_SIZE) {
        free((void *)block);
        return;
    }
    ASAN_UNPOISON_MEMORY_REGION(block - 1, sizeof *block);
    free(block[-1]);
}

// Frees the classes that have gone unused for longest.
static void trim(struct pool *pool, size_t allowed)
{
    while (pool->stats.idle_bytes > allowed) {
        int stalest = -1;
        for (int size_class = 0; size_class < POOL_CLASSES; size_class++)
            if (pool->idle[size_class] && (stalest < 0 || pool->last_use[size_class] < pool->last_use[stalest]))
                stalest = size_class;
        while (stalest >= 0 && pool->idle[stalest] && pool->stats.idle_bytes > allowed)
            free_idle(pool, stalest);
    }
}

void wf_context_trim(wf_context *context)
{
    if (!context)
        return;
    weft_collect_leases(context);
    if (context->remote)
        context->remote->trim(context);
    trim(&context->pool, 0);
}

static void *miss(struct pool *pool, size_t size)
{
    pool->misses++;
    bool is_sparing = pool->is_tight && size >= STAGGERED_SIZE;
    trim(pool, is_sparing ? pool->stats.used_bytes / TIGHT_IDLE_PARTS : pool->stats.peak_bytes + IDLE_ALLOWANCE);
    void *block = new_block(pool, size);
    if (block || pool->stats.idle_bytes == 0)
        return block;
    trim(pool, 0);
    return new_block(pool, size);
}

void *weft_allocate(wf_context *context, size_t bytes)
{
    struct pool *pool = &context->pool;
    int size_class = weft_size_class(bytes);
    void *block = NULL;
    if (bytes <= POOL_LARGEST)
        block = pool->idle[size_class] ? pop_idle(pool, size_class) : miss(pool, weft_class_size(size_class));
    if (!block) {
        weft_report(context, WF_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes, with %zu in use", bytes,
                    pool->stats.used_bytes);
        return NULL;
    }
    pool->last_use[size_class] = pool->misses;
    pool->stats.used_bytes += weft_class_size(size_class);
    if (pool->stats.used_bytes > pool->stats.peak_bytes)
        pool->stats.peak_bytes = pool->stats.used_bytes;
    ASAN_POISON_MEMORY_REGION(block, weft_class_size(size_class));
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    return block;
}

void weft_free(wf_context *context, void *block, size_t bytes)
{
    if (!block)
        return;
    struct pool *pool = &context->pool;
    int size_class = weft_size_class(bytes);
    ASAN_UNPOISON_MEMORY_REGION(block, sizeof block);
    *(void **)block = pool->idle[size_class];
    ASAN_POISON_MEMORY_REGION(block, weft_class_size(size_class));
    pool->idle[size_class] = block;
    pool->stats.used_bytes -= weft_class_size(size_class);
    pool->stats.idle_bytes += weft_class_size(size_class);
}

void *weft_vector_extend(wf_context *context, struct vector *vector, size_t bytes)
{
    size_t size = vector->size + bytes;
    if (size > vector->capacity || !vector->bytes) {
        size_t capacity = size > 2 * vector->capacity ? size : 2 * vector->capacity;
        char *grown = weft_allocate(context, capacity);
        if (!grown)
            return NULL;
        if (vector->bytes)
            memcpy(grown, vector->bytes, vector->size);
        weft_free(context, vector->bytes, vector->capacity);
        vector->bytes = grown;
        vector->capacity = capacity;
    }
    vector->size = size;
    return vector->bytes + size - bytes;
}

void *weft_notes_extend(wf_context *context, struct vector *notes, size_t bytes)
{
    if (!context->remote)
        return weft_vector_extend(context, notes, bytes);
    struct vector grown = {device_allocate(context, notes->size + bytes), notes->size + bytes, notes->size + bytes};
    if (!grown.bytes)
        return NULL;
    weft_transfer_bytes(context, grown.bytes, notes->bytes, (struct range){0, (int64_t)notes->size});
    device_free(context, notes->bytes, notes->capacity);
    *notes = grown;
    return grown.bytes + grown.size - bytes;
}
