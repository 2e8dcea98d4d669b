// The passes that improve a function without changing what it means.
#ifndef WEFTC_OPTIMIZE_H
#define WEFTC_OPTIMIZE_H

#include "ir/flow.h"

// Turns locals into SSA values, folds branches, unrolls short loops, hoists and removes dead code, until nothing
// changes. It changes no bit of any result.
ir_function *simplify(ir_function *function);

// Moves what does not change out of loops, and integer arithmetic out of branches, where equal values can meet.
void hoist(ir_function *function);

// What each value and instruction is needed for: nothing, the gradients of some arrays, or ALL_ARRAYS.
flow find_needs(const ir_function *function);
// Returns how many instructions are left.
int remove_dead_code(ir_function *function);

// Settles whether each `+=` is atomic, and refuses an array that is used in two ways. Fills in `usage`.
ir_function *classify_arrays(ir_function *function, wf_array_parameter *arrays);

// Where a thread uses just one element of an array, keeps it in locals between one load and one store or update.
ir_function *cache_elements(ir_function *function);

// Forms multiply-adds and reciprocal square roots. This changes roundings, so it comes before differentiation.
ir_function *fuse(ir_function *function);
// Forms multiply-adds in the arithmetic on adjoints alone.
ir_function *fuse_adjoints(ir_function *function);

// Skips the atomic minima and maxima that would change nothing.
ir_function *filter_extremes(const ir_function *function);

// For vector lanes along `lane_axis`: joins accesses to consecutive elements into one that runs past its element.
ir_function *widen(const ir_function *function, int lane_axis);
// Likewise, in place: marks the loops that are spread, and gives each the outer values that it uses through IR_SPREAD.
ir_function *spread_lists(ir_function *function, int lane_axis);

#endif
