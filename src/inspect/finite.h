// WF_CHECK_FINITE. Steps run as usual and their results are surveyed. Only a launch that leaves a NaN or an infinity is
// then interpreted, from copies of what it overwrote, to find the operation.
#ifndef WEFT_INSPECT_FINITE_H
#define WEFT_INSPECT_FINITE_H

#include "core/map.h"
#include "launch/launch.h"

// How a NaN or an infinity arose, in words that the launch's number completes.
struct finding {
    const struct step *step; // NULL if there is none
    char text[900];
};

struct search {
    uint64_t wanted; // the operands of the present step in which, or in whose gradients, none should arise
    struct finding finding;

    // In a backward pass.
    struct vector findings;
    struct map origins; // from the address of a slot to its gradient's finding, counted from 1
};

// These two stand in for a step type's functions.
wf_status weft_run_finite(wf_context *context, struct step *step, struct step_call *call);
wf_status weft_search_adjoint(wf_context *context, struct step *step, struct step_call *call);

// After a backward pass: if a marked array's gradient is not finite, has the pass repeated, and reports why.
void weft_check_gradients_finite(const char *function, wf_tape *tape, void (*repeat)(void *pass), void *pass);

// Stands in for the device's `launch` during a search, and sets its finding.
wf_status weft_launch_traced(wf_context *context, struct launch_call *call);

// The scalars of some elements that are not finite.
struct survey {
    int64_t count;
    int64_t element; // the first with a NaN, or else the first with an infinity
    double value;
};

// Of packed elements in host memory. If `before` is not NULL, an infinity that it has too does not count.
struct survey weft_survey(wf_dtype dtype, const char *elements, const char *before, int64_t count);

#endif
