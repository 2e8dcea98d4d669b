// Memory that lives as long as the compilation.
#include "support/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 18 };

struct arena_chunk {
    struct arena_chunk *previous;
    alignas(max_align_t) char bytes[];
};

void *arena_allocate(arena *memory, size_t bytes)
{
    bytes = (bytes + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (!memory->next || bytes > (size_t)(memory->end - memory->next)) {
        size_t capacity = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        struct arena_chunk *chunk = calloc(1, sizeof *chunk + capacity);
        if (!chunk) {
            fputs("weftc: error: out of memory\n", stderr);
            exit(EXIT_FAILURE);
        }
        chunk->previous = memory->chunks;
        *memory = (arena){chunk, chunk->bytes, chunk->bytes + capacity};
    }
    memory->next += bytes;
    return memory->next - bytes;
}

void arena_free(arena *memory)
{
    while (memory->chunks) {
        struct arena_chunk *chunk = memory->chunks;
        memory->chunks = chunk->previous;
        free(chunk);
    }
    *memory = (arena){0};
}

char *arena_vformat(arena *memory, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, copy) + 1;
    va_end(copy);
    char *text = arena_allocate(memory, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(memory, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_make_room(arena *memory, void *items, int count, int *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 4;
    void *larger = arena_allocate(memory, (size_t)*capacity * item_size);
    return count ? memcpy(larger, items, (size_t)count * item_size) : larger;
}
