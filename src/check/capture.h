// What the adjoints of some steps took and gave in a backward pass.
#ifndef WEFT_CHECK_CAPTURE_H
#define WEFT_CHECK_CAPTURE_H

#include "check/pullback.h"
#include "check/reference.h"

// Each holds one of the operand's ranges, or is NULL.
struct captured_operand {
    char *contents; // the read range, as the adjoint saw it
    char *taken;    // the gradient before the adjoint, over all that the step touches of a storage that it writes
    char *given;    // the gradient after it, over the read range of a source
};

// A zeroed one with a reference is empty.
struct captures {
    struct observer observer;
    struct reference *reference;
    struct map steps; // from the address of a step to that of its captured operands
    struct heap heap;
    size_t bytes;
    struct buffer *set_aside[WF_MAX_ARRAYS];
};

// Makes room for a step, which the next pass will fill.
wf_status weft_captures_add(struct captures *captures, const struct step *step);

wf_status weft_captures_fill(struct captures *captures, const struct pullback *pullback);

// NULL if the step was not added.
struct captured_operand *weft_captures_find(const struct captures *captures, const struct step *step);

void weft_captures_clear(struct captures *captures);

// All that the step touches of an operand's storage.
struct range weft_touched_range(const struct step *step, int operand);

#endif
