// The *core* of a grid is the box in which the indices that a kernel makes from its point neither wrap nor clamp, and
// pass their checks. There a periodic or clamped stencil is a plain one.
#ifndef WEFTC_CORE_H
#define WEFTC_CORE_H

#include "ir/ir.h"

// constant + factor * symbol
typedef struct amount {
    int64_t constant, factor;
    ir_value *symbol; // an argument or an extent of the source function; NULL if the factor is 0
} amount;

// In the core, wf_tid(axis) + offset is at least the limit, or at most.
typedef struct core_wall {
    int axis; // -1 for the offset alone, so that there is no core unless it holds
    amount offset, limit;
    bool is_upper;
} core_wall;

typedef struct core {
    ir_function *function; // that does there what the source does
    LIST(core_wall) walls;
} core;

core find_core(const ir_function *source);

// Threads away from a grid's edges are taken to lie above a small constant, and below anything else. A wrong guess
// only leaves none.
typedef struct usual_side {
    bool is_above, outcome;
    int gap; // 1 if the bound itself gives the other outcome, else 0
} usual_side;

// For a comparison of the point, on `side` 0 or 1, with a bound on the other.
usual_side guess_side(const ir_instruction *comparison, int side);

#endif
