// Memory that is given back all at once.
#ifndef WEFT_CORE_HEAP_H
#define WEFT_CORE_HEAP_H

#include "core/context.h"

// A zeroed one is empty.
struct heap {
    struct chunk *chunks;
    char *next, *end;
};

// Zeroed memory. NULL leaves an error on the context.
void *weft_heap_allocate(wf_context *context, struct heap *heap, size_t count, size_t size);
void weft_heap_clear(wf_context *context, struct heap *heap);

#endif
