// The memory behind an array or a gradient, and the old contents of it that tapes have pinned.
//
// A buffer is a persistent array. Before pinned bytes are overwritten they go into a patch, and version n is the
// contents before patch n. Seeking swaps patches with the buffer, so it can go both ways.
#ifndef WEFT_ARRAY_BUFFER_H
#define WEFT_ARRAY_BUFFER_H

#include "array/layout.h"
#include "core/context.h"

struct buffer {
    char *bytes;
    int64_t origin, size;  // it has memory for these bytes: all its storage's, or a window that is never blank
    int64_t charged;       // to the context's `kept_bytes`
    bool is_blank : 1;     // it stands for zeros, which are not yet in `bytes`
    bool is_foreign : 1;   // `bytes` belongs to the program
    bool is_retired : 1;   // only pins keep it
    bool is_displaced : 1; // a backward pass will seek it back, as it does unless it is retired
    unsigned holds : 28;   // the pins that need its newest version whole, so that it takes no more patches
    int pins;
    struct range pinned;   // the bytes whose present contents a pin may need
    struct vector patches; // of struct patch
    struct vector saved;   // their bytes; on a remote device it has only a size
    size_t undone;         // the number of patches that are swapped in
    struct buffer *next_displaced;
    uint64_t counted; // the serial of the last tally that met it
};

struct patch {
    int64_t offset, size;
    union {
        size_t saved_at;
        struct remote_patch *remote;
    };
};

struct pin {
    struct buffer *buffer; // NULL if nothing is pinned
    size_t version;
};

// A blank buffer, or a foreign one over `memory` if that is not NULL. NULL leaves an error on the context.
struct buffer *weft_buffer_create(wf_context *context, int64_t size, char *memory);

// A buffer with memory for just these bytes, which the caller must set. NULL leaves an error on the context.
struct buffer *weft_buffer_create_window(wf_context *context, struct range window);

static inline struct range buffer_range(const struct buffer *buffer)
{
    return (struct range){buffer->origin, buffer->origin + buffer->size};
}

// Gives up a buffer, which lasts until its last pin goes. NULL is ignored.
void weft_buffer_retire(wf_context *context, struct buffer *buffer);

// Zeroes some of the bytes, or copies them from the same offsets of `source`.
void weft_transfer_bytes(wf_context *context, char *target, const char *source, struct range range);

// The buffer's bytes, holding what it stands for.
static inline char *buffer_contents(wf_context *context, struct buffer *buffer)
{
    if (buffer->is_blank)
        weft_transfer_bytes(context, buffer->bytes, NULL, (struct range){0, buffer->size});
    buffer->is_blank = false;
    return buffer->bytes;
}

// Fills a buffer in host memory from another, except for a box of a packed array.
void weft_buffer_copy_around(struct buffer *target, const struct buffer *source, const struct layout *box);

static inline size_t buffer_version(const struct buffer *buffer)
{
    return buffer->patches.size / sizeof(struct patch);
}

// Keeps the present contents of `range`.
static inline struct pin buffer_pin(struct buffer *buffer, struct range range)
{
    buffer->pins++;
    buffer->pinned = range_hull(buffer->pinned, range);
    return (struct pin){buffer, buffer_version(buffer)};
}

void weft_unpin(wf_context *context, struct pin *pin);

// Keeps the present contents of what is or becomes `pinned`, at a cost of no more than the buffer's size.
static inline struct buffer *buffer_hold(struct buffer *buffer)
{
    buffer->pins++;
    buffer->holds++;
    return buffer;
}

// Ends a hold. NULL is ignored.
void weft_buffer_let_go(wf_context *context, struct buffer *buffer);

// Saves bytes of a buffer that is not blank, before they are overwritten.
wf_status weft_buffer_save(wf_context *context, struct buffer *buffer, int64_t offset, int64_t size);

// Adds a patch that a remote device keeps in this many bytes.
wf_status weft_buffer_keep(wf_context *context, struct buffer *buffer, struct remote_patch *remote, size_t bytes);

// Saves all the elements of a region.
wf_status weft_buffer_patch(wf_context *context, struct buffer *buffer, const struct layout *region);

void weft_buffer_seek(struct buffer *buffer, size_t version);

#endif
