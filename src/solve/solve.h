// A solve as a step. Operand 0 is x, 1 is b if it has one, and the rest are what the operator reads.
#ifndef WEFT_SOLVE_SOLVE_H
#define WEFT_SOLVE_SOLVE_H

#include "solve/operator.h"

struct solve {
    struct step step; // its notes are the solution, packed
    struct captured_operator operation;
    bool is_linear; // by conjugate gradients
    wf_solve_options options;
    wf_solve_report *report; // for the first run
};

extern const struct step_type weft_solve_type;

// One run of the iterations, on arrays that no tape knows.
struct solver {
    struct solve *solve;
    // The operator's derivative at CELL_X, transposed, stands in for it. `x` then starts as zeros, and the marked cells
    // end with their gradients for the weights `x`.
    bool is_adjoint;
    wf_array *point; // of that derivative
    wf_array *x, *b; // a fixed point has `b` added to it, unless that is NULL
    wf_solve_report report;
};

wf_status weft_iterate(struct solver *solver);

// The relative residual that it aims for.
double weft_solve_tolerance(const struct solve *solve);

static inline int64_t solve_most_iterations(const struct solve *solve)
{
    return solve->options.most_iterations ? solve->options.most_iterations : 10000;
}

// A solve of either kind, under this name in messages.
wf_status weft_solve(const char *function, wf_array *x, wf_array *b, wf_operator apply, void *user,
                     const wf_solve_options *options, wf_solve_report *report);

wf_status weft_solve_dual(wf_context *context, const struct step *step, wf_array *const *values,
                          wf_array *const *tangents);

#endif
