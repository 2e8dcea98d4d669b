// Memory that lives as long as the compilation, and the lists and strings built on it.
#ifndef WEFTC_ARENA_H
#define WEFTC_ARENA_H

#include <stdarg.h>
#include <stddef.h>

typedef struct arena {
    struct arena_chunk *chunks;
    char *next, *end;
} arena;

// Zeroed memory. Ends the program if there is none.
void *arena_allocate(arena *memory, size_t bytes);
void arena_free(arena *memory);
char *arena_format(arena *memory, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_vformat(arena *memory, const char *format, va_list arguments);

// Returns `items`, or a larger copy if it has no room for one more.
void *arena_make_room(arena *memory, void *items, int count, int *capacity, size_t item_size);

#define ARENA_NEW(memory, type, count) ((type *)arena_allocate(memory, sizeof(type) * (size_t)(count)))

// A list that grows. A zeroed one is empty.
#define LIST(type)           \
    struct {                 \
        type *items;         \
        int count, capacity; \
    }

#define LIST_ADD(memory, list, ...)                                                                                 \
    do {                                                                                                            \
        __typeof__(*(list).items) added_item = __VA_ARGS__;                                                         \
        (list).items = (__typeof__((list).items))arena_make_room(memory, (void *)(list).items, (list).count,        \
                                                                 &(list).capacity, sizeof(__typeof__(added_item))); \
        (list).items[(list).count++] = added_item;                                                                  \
    } while (0)

#endif
