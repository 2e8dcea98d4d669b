// The passes that take a kernel from the front end's IR to the functions that a back end emits.
#ifndef WEFTC_COMPILE_H
#define WEFTC_COMPILE_H

#include "ir/ir.h"

// As wf_gap. It is empty if it has no arrays.
typedef struct gap {
    uint64_t arrays;
    source_position position;
    const char *reason;
} gap;

typedef struct compiled_kernel {
    const ir_kernel *kernel;
    int rank;
    unsigned traits;
    wf_array_parameter *arrays;         // with no dtype
    uint64_t real_inputs, real_outputs; // the arrays whose floating-point scalars it loads, and writes
    ir_function *forward;
    ir_function *adjoint, *count_ties; // NULL if it has none
    ir_function *reach;
    struct compiled_kernel *dual; // NULL if it has none
    gap adjoint_gap, dual_gap;
} compiled_kernel;

// Prints the IR after the pass named `dump`, if that is not NULL.
compiled_kernel compile_kernel(ir_kernel *kernel, bool tangents, const char *dump);

// The names of the passes, in order and separated by spaces.
extern const char pass_names[];

#endif
