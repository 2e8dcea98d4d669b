// What the C that `weftc --print-adjoint` writes needs. It is for reading and for experiments, so it aborts if it runs
// out of memory.
#ifndef WEFT_PRINTED_ADJOINT_H
#define WEFT_PRINTED_ADJOINT_H

#include <stdlib.h>
#include <weft/scalar.h>
#include <weft/types.h>

// Not in ISO C, so <math.h> may leave them out.
float exp10f(float x);
double exp10(double x);

// The scalar that lies some bytes into an element.
#define WF_AT(type, element, bytes) (*(type *)((char *)&(element) + (bytes)))

// A stack of scalars, each with the place that it came from. A zeroed one is empty.
typedef struct wf_trail {
    struct wf_trail_entry {
        void *place;
        size_t size;
        uint64_t bits;
    } *entries;
    int64_t count, capacity;
} wf_trail;

static inline void wf_trail_add(wf_trail *trail, void *place, size_t size)
{
    if (trail->count == trail->capacity) {
        trail->capacity = 2 * trail->capacity + 64;
        void *grown = realloc(trail->entries, (size_t)trail->capacity * sizeof *trail->entries);
        if (!grown)
            abort();
        trail->entries = grown;
    }
    struct wf_trail_entry *entry = &trail->entries[trail->count++];
    *entry = (struct wf_trail_entry){place, size, 0};
    memcpy(&entry->bits, place, size);
}

static inline void *wf_trail_take(wf_trail *trail, void *place)
{
    const struct wf_trail_entry *entry = &trail->entries[--trail->count];
    return memcpy(place ? place : entry->place, &entry->bits, entry->size);
}

static inline void wf_trail_free(wf_trail *trail)
{
    free(trail->entries);
}

#define WF_PUSH(stack, type, value) wf_trail_add(&(stack), &(type){value}, sizeof(type))
#define WF_POP(stack, type) (*(type *)wf_trail_take(&(stack), &(type){0}))

// An assignment that WF_UNDO takes back, with all others since the journal had that count.
#define WF_SET(journal, place, value) (wf_trail_add(&(journal), &(place), sizeof(place)), (place) = (value))
#define WF_UNDO(journal, mark)       \
    while ((journal).count > (mark)) \
    wf_trail_take(&(journal), NULL)

#endif
