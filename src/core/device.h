// All that arrays and tapes know of a device.
#ifndef WEFT_CORE_DEVICE_H
#define WEFT_CORE_DEVICE_H

#include "core/formula.h"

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

// Arithmetic on places, each taken as the row-major sequence of its scalars, whatever its shape: `first` and `second`
// as [outer][length][inner], and so is `target`, but with a length of 1 for a sum, a minimum or a maximum.
//
// No dtype is a struct. The target is not empty, names no element twice, and overlaps no source. A source's scalars are
// converted to double if either source is floating-point, else to 64-bit integers, which wrap; a term of two floats
// that is not folded may be found in float. Results are converted by the rules in array/convert.h. They are the same
// bits on every run.
struct formula {
    enum term term;
    enum fold fold;
    bool adds; // the result is added to the target; never with FOLD_MIN or FOLD_MAX
    int64_t outer, length, inner;
    struct place target, first, second;
    // Each scalar of a source stands for this many in a row: 1, or more for a source whose elements are scalars.
    int first_repeats, second_repeats;
    double constant; // stands for `second` if that has no layout; whole unless `first` is floating-point
};

struct device {
    wf_status (*open)(wf_context *context);
    void (*close)(wf_context *context);
    // Between places of one dtype and shape that do not overlap.
    void (*transfer)(wf_context *context, enum transfer transfer, struct place target, struct place source);
    bool (*finds_nan)(wf_context *context, struct place place);
    void (*share_ties)(wf_context *context, const struct ties *ties);
    wf_status (*launch)(wf_context *context, struct launch_call *call);
    wf_status (*evaluate)(wf_context *context, const struct formula *formula);
    // Runs one of a hand-written step's functions over the whole of `call`, whose views point to this device's memory.
    // The host function is never NULL. WF_ERROR_KERNEL, with no message yet, means that the function returned false.
    wf_status (*call)(wf_context *context, const wf_step *step, bool is_adjoint, const wf_call *call);
};

extern const struct device weft_cpu_device;

#endif
