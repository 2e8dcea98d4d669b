// What an array and all its views share: a present buffer, a gradient, and what tapes know of them.
#ifndef WEFT_ARRAY_STORAGE_H
#define WEFT_ARRAY_STORAGE_H

#include "array/buckets.h"
#include "array/buffer.h"

struct storage {
    struct buffer *buffer; // NULL once nobody can ask for the contents
    int64_t size;
    struct range ruined;       // what a failed launch left
    const wf_array *mapped;    // the view that wf_map was given
    struct wrapping *wrapping; // set if the memory is the program's

    struct slot *slot; // valid for the tape with this serial
    uint64_t slot_serial;
    uint64_t left_by;       // the serial of the last tape that read its first contents and overwrote them
    struct range rewritten; // what has been written since that tape's run
    uint64_t writes;        // how often it has been written

    uint64_t written_at;    // on the context's clock
    struct range unsettled; // what has been written since the device was last waited for
    char *map_copy;         // what wf_map gave out in place of a remote device's memory

    int handles;    // arrays that the program holds
    int holders;    // tapes that would read the contents in a replay
    int references; // all that point here

    struct storage *gradient; // set if it is marked; this counts as a handle
    struct link marked;
    struct layout root; // all its elements, each once
};

// A tape cannot pin memory that may change unseen. So while one records, steps work on a shadow of it.
struct wrapping {
    struct link link;
    struct storage *storage;
    char *memory;                // where offset 0 is
    bool is_promised;            // it changes only when mapped, and so needs no shadow
    bool is_out_of_reach;        // of the device, so every step works on a shadow
    bool has_brief_shadow;       // for one step that no tape records
    struct buffer *foreign;      // the buffer over `memory`, while `storage->buffer` is a shadow
    struct buckets *buckets;     // set if `memory` is only a mirror of these
    int leases;                  // to other libraries
    bool is_own;                 // it is Weft's, and wrapped only while it has leases
    void (*let_go)(void *owner); // if not NULL, called when Weft is done with the memory
    void *owner;
};

// The wrapped memory, up to date in a region.
static inline char *wrapped_memory(const struct wrapping *wrapping, const struct layout *region)
{
    if (wrapping->buckets)
        weft_buckets_gather(wrapping->buckets, region);
    return wrapping->memory;
}

// A storage with one handle and one reference, over `memory` if that is not NULL. The root's bytes begin at offset 0.
struct storage *weft_storage_create(wf_context *context, const struct layout *root, char *memory);

void weft_storage_unreference(wf_context *context, struct storage *storage);
void weft_storage_drop_handle(wf_context *context, struct storage *storage);

// Drops its gradient, if it has one.
void weft_storage_unmark(wf_context *context, struct storage *storage);

// Gives up the buffer if there is neither a handle nor a holder.
void weft_storage_shed(wf_context *context, struct storage *storage);

// Whether a write of this many pinned bytes is better met by a new buffer than by a patch.
bool weft_storage_prefers_renaming(const struct storage *storage, int64_t written);

// A new buffer with some bytes of one that is or was the storage's. NULL leaves an error on the context.
struct buffer *weft_storage_copy(wf_context *context, const struct storage *storage, const struct buffer *buffer,
                                 struct range range);

// Leaves the old contents to the pins, and goes on with a copy.
wf_status weft_storage_rename(wf_context *context, struct storage *storage);

// Saves what pins need before all of `region` is overwritten.
wf_status weft_storage_protect(wf_context *context, struct storage *storage, const struct layout *region);

// The bytes in which the host should read a region.
static inline char *region_contents(wf_context *context, struct storage *storage, const struct layout *region)
{
    return storage->wrapping ? wrapped_memory(storage->wrapping, region) : buffer_contents(context, storage->buffer);
}

static inline char *storage_contents(wf_context *context, struct storage *storage)
{
    return region_contents(context, storage, &storage->root);
}

static inline void storage_note_write(const wf_context *context, struct storage *storage, struct range write)
{
    if (!context->remote)
        return;
    storage->unsettled = range_hull(storage->written_at > context->settled_at ? storage->unsettled : NO_RANGE, write);
    storage->written_at = context->clock;
}

static inline bool wrapping_is_on_device(const wf_context *context, const struct wrapping *wrapping)
{
    return context->remote && (!wrapping->is_out_of_reach || (wrapping->buckets && wrapping->buckets->copier));
}

static inline bool storage_needs_shadow(const struct storage *storage)
{
    return storage->wrapping && (!storage->wrapping->is_promised || storage->wrapping->is_out_of_reach);
}

static inline bool storage_is_shadowed(const struct storage *storage)
{
    return storage->wrapping && storage->wrapping->foreign;
}

// Copies the region from one block with the storage's layout to another.
void weft_copy_region(wf_context *context, char *target, const char *source, const struct layout *region);

// Whether the program's memory differs from `shadow` in the region.
bool weft_wrapping_differs(wf_context *context, const struct wrapping *wrapping, const char *shadow,
                           const struct layout *region);

// Both do nothing unless the storage needs a shadow, or has one.
wf_status weft_storage_shadow(wf_context *context, struct storage *storage);
void weft_storage_unshadow(wf_context *context, struct storage *storage);

// Unless a tape has given it a whole shadow, gives it one for a step, and brings the region there.
wf_status weft_storage_shadow_briefly(wf_context *context, struct storage *storage, const struct layout *region);

#endif
