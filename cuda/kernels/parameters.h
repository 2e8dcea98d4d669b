// The parameters of libweft's own kernels, as the host and the GPU both see them.
#ifndef WEFT_CUDA_PARAMETERS_H
#define WEFT_CUDA_PARAMETERS_H

#include <weft/cuda/abi.h>

#define WALK_RANK (WF_MAX_RANK + 1) // the pieces of an element make one more axis
#define LITERAL_BYTES 256
#define MOST_ZEROED 4

// The axes of a walk over memory, innermost first.
struct walk {
    int64_t count, rank, extent[WALK_RANK];
};

// Where the items of a walk lie: index i is i * stride bytes along, or table[i] bytes if the axis has a table.
struct span {
    char *bytes;
    int64_t stride[WALK_RANK];
    const int64_t *table[WALK_RANK];
};

enum move_kind {
    MOVE_COPY,
    MOVE_SWAP,
    MOVE_OFFSETS, // the target gets the source's offsets, as int64_t
    MOVE_ADD,
    MOVE_ADD_ATOMICALLY,
};

#define FOUR_FLOATS WF_SCALAR_COUNT

struct move {
    struct walk walk;
    struct span target, source; // a source with no bytes lies in `literal`
    int kind;
    int item; // its bytes; in a sum, its wf_scalar or FOUR_FLOATS
    __attribute__((aligned(16))) char literal[LITERAL_BYTES];
};

// Packed memory that is aligned to 16 bytes. The pattern has `period` words of 16.
struct fill {
    char *target[MOST_ZEROED];
    int64_t bytes[MOST_ZEROED];
    int64_t period;
    __attribute__((aligned(16))) char pattern[LITERAL_BYTES];
};

// One leaf of each element of a `struct ties`.
struct tie_shares {
    const char *before, *after;
    char *gradient, *shares;
    int64_t count, stride, width, scalar;
};

// The scalars of a place, in row-major order.
struct sequence {
    struct walk walk;
    struct span span;
    int scalar, repeats;
};

// A `struct formula`, whose lines along the middle axis are cut into pieces.
struct folding {
    struct sequence target, first, second; // with no bytes, `second` is `constant`
    int64_t outer, length, inner, pieces, piece_length;
    int64_t *partial; // [outer][pieces][inner]: if not NULL, gets each piece's fold, or has what a scan starts from
    double constant;
    int term, fold;
    bool adds, is_real, is_unsigned, by_blocks;
};

#endif
