// Arrays as hand-written code sees them, and the program's own steps on a tape. C, C++ and CUDA can include it.
#ifndef WEFT_VIEW_H
#define WEFT_VIEW_H

#include <stdbool.h>
#include <stdint.h>
#include <weft/dtype.h>

// One chunk of a bucketed array: `count` packed elements, and as many for their gradients or NULL.
typedef struct wf_bucket {
    void *elements;
    int64_t count;
    void *gradient;
} wf_bucket;

// Where the elements of an array of any kind lie. Index i on an axis first becomes indices[axis][i], if that axis has
// indices. The element is then at `data` plus the sum of index times stride or, with buckets, at that position of the
// buckets laid end to end.
typedef struct wf_view {
    void *data, *gradient; // the gradient has the same layout, or is NULL
    int rank;
    int64_t extent[WF_MAX_RANK];
    int64_t stride[WF_MAX_RANK]; // in bytes
    const int64_t *indices[WF_MAX_RANK];
    const wf_bucket *buckets;
    const int64_t *bucket_starts; // the position of each bucket's first element
    int64_t bucket_count;
} wf_view;

typedef enum wf_role {
    WF_READS,   // the step only reads the array
    WF_WRITES,  // it sets every element, and reads none before setting it
    WF_UPDATES, // it may read and write any element
    WF_ADDS,    // it only adds to elements
} wf_role;

typedef struct wf_step_array {
    const char *name;
    wf_dtype dtype;
    wf_role role;
    bool is_unread_by_adjoint; // spares the tape from keeping the contents: the adjoint gets NULL for `data`
} wf_step_array;

// One call of a step's function. The views are packed in row-major order.
typedef struct wf_call {
    const wf_view *arrays;
    const void *values;
    int64_t grid[WF_MAX_RANK]; // axes past the grid's rank have extent 1
    int64_t begin, end;        // the row-major positions in the grid that this call covers
    void *stream;              // for a CUDA function: the CUstream on which to queue its work
} wf_call;

// Returns false to fail the step.
typedef bool (*wf_step_function)(const wf_call *call);

// A hand-written operation and its adjoint. It must outlast the tapes that record it.
typedef struct wf_step {
    const char *name;
    int array_count;
    const wf_step_array *arrays;
    size_t values_size;
    bool is_parallel; // several threads call the host functions at once, each with a part of the grid
    // `forward` has no side effects and always gives the same results, so a tape may call it again in place of keeping
    // them.
    bool is_repeatable;
    bool stops_gradient; // what it writes is constant, as after wf_stop_gradient, so it needs no adjoint
    wf_step_function forward, adjoint;
    // Called on the host in place of those two if the context is on a GPU. The array of views and `values` are in host
    // memory, and the views point to device memory.
    wf_step_function cuda_forward, cuda_adjoint;
    // For wf_jvp and wf_hvp: a step that does the same, and also finds tangents. It takes these arrays, and then the
    // tangent of each that has a floating-point part. Only wf_hvp needs its adjoint.
    const struct wf_step *dual;
} wf_step;

#endif
