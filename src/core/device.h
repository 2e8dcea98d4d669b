// All that arrays and tapes know of a device.
#ifndef WEFT_CORE_DEVICE_H
#define WEFT_CORE_DEVICE_H

#include <weft/abi.h>
#include <weft/weft.h>

struct layout;
struct launch_call;

// Elements in memory. The layout's offsets count from `bytes`.
struct place {
    char *bytes;
    const struct layout *layout;
};

// What a transfer does to each element of its target.
enum transfer {
    TRANSFER_ZERO, // takes no source
    TRANSFER_COPY,
    TRANSFER_ADD,
    TRANSFER_ADD_REAL, // leaves all but floating-point scalars alone, as gradients need
    TRANSFER_MIN,
    TRANSFER_MAX,
};

// Packed elements that a launch updated by min or max, on the way back.
struct ties {
    wf_dtype dtype;
    int64_t count;
    const char *before, *after;
    char *gradient; // becomes the share of the value that was there before
    char *shares;   // the number of tied contributions; becomes the share of each
};

struct device {
    wf_status (*open)(wf_context *context);
    void (*close)(wf_context *context);
    // Between places of one dtype and shape that do not overlap.
    void (*transfer)(wf_context *context, enum transfer transfer, struct place target, struct place source);
    bool (*finds_nan)(wf_context *context, struct place place);
    void (*share_ties)(wf_context *context, const struct ties *ties);
    wf_status (*launch)(wf_context *context, struct launch_call *call);
};

extern const struct device weft_cpu_device;

#endif
