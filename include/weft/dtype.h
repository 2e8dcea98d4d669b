// Element types: what one element of an array, or one value passed to a kernel, is made of.
#ifndef WEFT_DTYPE_H
#define WEFT_DTYPE_H

#include <stddef.h>

#define WF_MAX_RANK 4

typedef enum wf_scalar {
    WF_SCALAR_BOOL,
    WF_SCALAR_I8,
    WF_SCALAR_U8,
    WF_SCALAR_I16,
    WF_SCALAR_U16,
    WF_SCALAR_I32,
    WF_SCALAR_U32,
    WF_SCALAR_I64,
    WF_SCALAR_U64,
    WF_SCALAR_F16,
    WF_SCALAR_F32,
    WF_SCALAR_F64,
    WF_SCALAR_COUNT
} wf_scalar;

typedef const struct wf_type *wf_dtype;

// A member of a struct. `count` is 1, or the number of elements of a member that is an array.
typedef struct wf_member {
    const char *name;
    wf_dtype dtype;
    size_t offset, count;
} wf_member;

// Either `rows * columns` packed scalars in row-major order (a vector has one row), or a struct with members.
typedef struct wf_type {
    const char *name; // as C spells it
    size_t size;
    wf_scalar scalar;
    int rows, columns; // 0 for a struct
    int member_count;
    const wf_member *members;
} wf_type;

// The dtype of a type named by one identifier. The header that weftc generates defines it for the structs that its
// kernels take.
#define WF_DTYPE(type) (&wf_dtype_of_##type)

// The bytes that a scalar takes in memory.
static inline size_t wf_scalar_size(wf_scalar scalar)
{
    static const unsigned char sizes[WF_SCALAR_COUNT] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
    return sizes[scalar];
}

#endif
