// A context's memory. Blocks are kept by size class and handed out again newest first, so a warm program asks the
// system for nothing and finds its blocks in cache.
#ifndef WEFT_CORE_POOL_H
#define WEFT_CORE_POOL_H

#include <weft/weft.h>

#define POOL_ALIGNMENT 64
#define POOL_LARGEST ((size_t)1 << 46)
#define POOL_CLASSES 304 // eight to each doubling, up to POOL_LARGEST

struct pool {
    void *idle[POOL_CLASSES];        // each idle block begins with the address of the next
    uint64_t last_use[POOL_CLASSES]; // what `misses` was then
    uint64_t misses;
    bool is_tight; // a tape has reached its budget
    wf_memory_stats stats;
};

// The class of blocks that hold this many bytes, and the size of a class.
static inline int weft_size_class(size_t bytes)
{
    size_t last = bytes - (bytes > 0);
    int shift = 63 - __builtin_clzll(last | 512) - 3;
    return (shift - 6) * 8 + (int)(last >> shift);
}

static inline size_t weft_class_size(int size_class)
{
    return size_class < 8 ? (size_t)(size_class + 1) << 6 : (size_t)(size_class % 8 + 9) << (size_class / 8 + 5);
}

// Uninitialised memory, or NULL with an error on the context.
void *weft_allocate(wf_context *context, size_t bytes);

// `bytes` is what the block was allocated with. NULL is ignored.
void weft_free(wf_context *context, void *block, size_t bytes);

// Straight from the system and for free(), so any thread may call it. It reports no error.
void *weft_system_allocate(size_t bytes);

// Bytes that grow at the end. A zeroed one is empty.
struct vector {
    char *bytes;
    size_t size, capacity;
};

// Makes room for more bytes and returns them, or NULL with an error on the context.
void *weft_vector_extend(wf_context *context, struct vector *vector, size_t bytes);

// The same for a step's notes, which lie in the device's memory.
void *weft_notes_extend(wf_context *context, struct vector *notes, size_t bytes);

static inline void vector_clear(wf_context *context, struct vector *vector)
{
    if (!vector->bytes)
        return;
    weft_free(context, vector->bytes, vector->capacity);
    *vector = (struct vector){0};
}

#endif
