// Memory that is given back all at once.
#include "core/heap.h"

#include "core/range.h"

#include <string.h>

#define FIRST_CHUNK 2048
#define LARGEST_CHUNK (1 << 20)

struct chunk {
    struct chunk *previous;
    size_t size;
};

void *weft_heap_allocate(wf_context *context, struct heap *heap, size_t count, size_t size)
{
    size_t bytes = (count * size + sizeof(struct chunk) - 1) / sizeof(struct chunk) * sizeof(struct chunk);
    if (!heap->chunks || bytes > (size_t)(heap->end - heap->next)) {
        size_t room = heap->chunks ? (size_t)smaller(2 * (int64_t)heap->chunks->size, LARGEST_CHUNK) : FIRST_CHUNK;
        room = (size_t)larger((int64_t)room, (int64_t)(bytes + sizeof(struct chunk)));
        struct chunk *chunk = weft_allocate(context, room);
        if (!chunk)
            return NULL;
        *chunk = (struct chunk){heap->chunks, room};
        *heap = (struct heap){chunk, (char *)(chunk + 1), (char *)chunk + room};
    }
    heap->next += bytes;
    return memset(heap->next - bytes, 0, bytes);
}

void weft_heap_clear(wf_context *context, struct heap *heap)
{
    for (struct chunk *chunk = heap->chunks, *previous; chunk; chunk = previous) {
        previous = chunk->previous;
        weft_free(context, chunk, chunk->size);
    }
    *heap = (struct heap){0};
}
