// Questions about element types.
#ifndef WEFT_ARRAY_DTYPE_H
#define WEFT_ARRAY_DTYPE_H

#include <weft/weft.h>

// Consecutive scalars of one type within an element.
struct leaf {
    wf_scalar scalar;
    size_t offset;
    int count;
};

static inline bool scalar_is_real(wf_scalar scalar)
{
    return scalar == WF_SCALAR_F16 || scalar == WF_SCALAR_F32 || scalar == WF_SCALAR_F64;
}

// Visits the leaves of an element that begins at `offset`, in order.
void weft_each_leaf(wf_dtype dtype, size_t offset, void (*visit)(void *state, struct leaf leaf), void *state);

// Whether it has a floating-point part, and so can carry a gradient.
bool weft_dtype_is_real(wf_dtype dtype);

// The one type of all its scalars if it has no padding, else WF_SCALAR_COUNT.
wf_scalar weft_dtype_scalar(wf_dtype dtype);

// The size of its largest scalar.
size_t weft_dtype_alignment(wf_dtype dtype);

// Each generated header has its own copy of a struct's dtype, so they are compared by structure.
bool weft_dtypes_match(wf_dtype a, wf_dtype b);

wf_dtype weft_scalar_dtype(wf_scalar scalar);

// Converts one aligned scalar on the host, to F64, from F64, or from I64.
void weft_convert(wf_scalar to, void *target, wf_scalar from, const void *source);

#endif
