// The context, which holds all state that changes, and its sticky error.
#ifndef WEFT_CORE_CONTEXT_H
#define WEFT_CORE_CONTEXT_H

#include "core/device.h"
#include "core/list.h"
#include "core/peers.h"
#include "core/pool.h"
#include "core/remote.h"
#include "inspect/inspection.h"

struct wf_context {
    wf_status status;
    const struct device *device; // NULL if it could not be opened
    void *device_state;
    int threads;
    wf_isa isa;
    wf_path path;           // that launches take unless they need the general one
    bool has_careful_duals; // they need it

    struct inspection inspection;
    char *report_path;        // $WEFT_REPORT, or NULL
    uint64_t reported_serial; // of the tape that was last written there

    // A remote device is opened on top of the CPU, whose state stays.
    const struct remote *remote; // NULL on the CPU
    void *remote_state;
    int remote_number; // among the machine's GPUs
    wf_memory_stats remote_stats;
    uint64_t clock;      // counts steps and backward passes
    uint64_t settled_at; // the clock when the device was last waited for
    bool zeroes_at_once; // no array that the program holds is left blank

    wf_tape *tape;   // the one that is recording, paused or replaying
    uint64_t serial; // the last one given out
    struct link arrays, tapes, marked, wrappings;
    int64_t kept_bytes; // that only tapes need: old contents, patches and notes
    int64_t tape_room;  // $WEFT_TAPE_ROOM: if not 0, what a tape tries to keep within, whatever its budget

    // Other threads change these two.
    int leases;             // of its memory, that are out
    struct lease *returned; // and not yet collected

    struct peers *peers; // NULL unless it has joined other processes

    struct pool pool;
    wf_error_handler handler;
    void *handler_user;
    char message[1024];
};

// Sets the context's error unless it has one.
__attribute__((format(printf, 3, 4), cold)) void weft_report(wf_context *context, wf_status status, const char *format,
                                                             ...);

// The same, as an expression whose value is `status`.
#define weft_fail(context, status, ...) (weft_report(context, status, __VA_ARGS__), (status))

// Returns from the calling function with a status other than WF_OK.
#define TRY(call)                  \
    do {                           \
        wf_status tried_ = (call); \
        if (tried_ != WF_OK)       \
            return tried_;         \
    } while (0)

// What a public function returns at once.
static inline wf_status context_status(const wf_context *context)
{
    return context ? context->status : WF_ERROR_ARGUMENT;
}

// Memory for elements, on the context's device.
static inline void *device_allocate(wf_context *context, size_t bytes)
{
    return context->remote ? context->remote->allocate(context, bytes) : weft_allocate(context, bytes);
}

// What a block of that many bytes takes of the memory.
static inline int64_t device_block_size(const wf_context *context, int64_t bytes)
{
    bytes = context->remote && bytes < REMOTE_LEAST_BLOCK ? REMOTE_LEAST_BLOCK : bytes;
    return (int64_t)weft_class_size(weft_size_class((size_t)bytes));
}

static inline void device_free(wf_context *context, void *block, size_t bytes)
{
    (context->remote ? context->remote->free : weft_free)(context, block, bytes);
}

// A few numbers in brackets, for a message.
struct tuple_text {
    char text[WF_MAX_RANK * 22 + 3];
};

struct tuple_text weft_tuple_text(int count, const int64_t *numbers);

// A number, with as few digits as tell it from its neighbours, and no sign on a NaN.
struct real_text {
    char text[32];
};

struct real_text weft_real_text(double value, wf_scalar type);

// The indices of a row-major position.
struct tuple_text weft_point_text(int rank, const int64_t *extent, int64_t position);

#endif
