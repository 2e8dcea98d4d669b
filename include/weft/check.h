// Checking gradients against finite differences at 256 bits. Link Weft::check.
#ifndef WEFT_CHECK_H
#define WEFT_CHECK_H

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

// A zeroed struct means the defaults.
typedef struct wf_gradcheck_options {
    // The relative error that counts as agreement. The default follows the coarsest type that a gradient passes
    // through: 1e-10 for double, 1e-4 for float and 1e-2 for wf_half.
    double tolerance;
    int64_t most_entries; // an array of up to this many numbers has each of them checked; 64 by default, none if -1
    int directions;       // a larger one is checked along this many random directions; 3 by default
    uint64_t seed;        // of the directions
} wf_gradcheck_options;

// From best to worst.
typedef enum wf_verdict {
    WF_VERDICT_AGREES,
    WF_VERDICT_KINK,     // the loss has no finite derivative there
    WF_VERDICT_ROUNDING, // rounding, or the order of threads, moves the derivative as far: a branch flips, or the
                         // problem is ill-conditioned
    WF_VERDICT_WRONG,
} wf_verdict;

// The comparison with the worst verdict, and among those the one with the largest error.
typedef struct wf_gradcheck_report {
    wf_verdict verdict;
    wf_array *array;  // the marked array, or a view of it if the program has released that
    const char *name; // what the first step to use it calls it
    int64_t element;  // row-major, in the marked array; -1 for a random direction that agrees
    int component;    // among the element's scalars
    double gradient;  // from wf_backward
    double reference; // from differences
    double error;     // relative to the larger of the two

    double loss;         // as the reference computes it
    int64_t comparisons; // entries and directions
} wf_gradcheck_report;

// Runs the tape again at 256 bits, from its first contents, and compares the differences of `loss` with its gradient by
// each marked array. Arrays, gradients and the tape stay as they were. `options` and `report` may be NULL.
//
// WF_OK means that they agree, and WF_ERROR_CHECK that the report has another verdict. It is WF_ERROR_TAPE if an array
// that the tape only read has been overwritten since, or if the tape has a step that the reference cannot run.
wf_status wf_gradcheck(wf_tape *tape, wf_array *loss, const wf_gradcheck_options *options, wf_gradcheck_report *report);

#ifdef __cplusplus
}
#endif

#endif
