// What more a device has if its memory is not the host's, and its work runs after the calls that ask for it.
//
// Its transfers take places in host memory too, and finish with those before they return.
#ifndef WEFT_CORE_REMOTE_H
#define WEFT_CORE_REMOTE_H

#include "core/device.h"

// No block of its memory is smaller.
#define REMOTE_LEAST_BLOCK 512

struct buffer;
struct descent;
struct vector;

// Old contents of a buffer that the device keeps.
struct remote_patch {
    void (*swap)(struct remote_patch *patch, char *bytes);
    void (*destroy)(struct remote_patch *patch);
};

struct remote {
    // As weft_allocate and weft_free. A block may be freed while work on it is still queued.
    void *(*allocate)(wf_context *context, size_t bytes);
    void (*free)(wf_context *context, void *block, size_t bytes);
    void (*trim)(wf_context *context);
    int64_t (*available)(wf_context *context); // the bytes that are free on the device
    // Finishes all work, and reports what failed.
    void (*wait)(wf_context *context);
    // The work between these is likely to come again, with the same addresses.
    void (*begin_batch)(wf_context *context);
    void (*end_batch)(wf_context *context);

    // Whether kernels can use memory of the program's.
    bool (*reaches)(wf_context *context, const void *memory);
    // Finishes with memory that it reaches.
    void (*unwrap)(wf_context *context, void *memory);
    // The host is about to free these tables of layouts.
    void (*forget_tables)(wf_context *context, const void *tables, size_t bytes);
    // Turns the notes of a launch into what the CPU keeps as `launch_call.memory`, in host memory.
    wf_status (*recall)(wf_context *context, const void *notes, size_t bytes, int64_t threads, struct vector *recalled);
    // Saves a region with weft_buffer_keep.
    wf_status (*patch)(wf_context *context, struct buffer *buffer, const struct layout *region);
    // A failure leaves an error on the context.
    void (*descend)(wf_context *context, const struct descent *descent);
};

// Puts a context that is on the CPU on the named device, unless that is the CPU. `close` puts it back.
wf_status weft_open_remote(wf_context *context, const char *name);
// The same for a name that begins with "cuda".
wf_status weft_cuda_open(wf_context *context, const char *name);

// Spoils all that the step at this time on the context's clock, and those after it, have written or recorded.
void weft_fail_since(wf_context *context, uint64_t clock);

// Zeroes the blank arrays that the program holds, and sets `zeroes_at_once`.
void weft_zero_at_once(wf_context *context);

#endif
