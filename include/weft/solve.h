// Implicit solves. Each is one step on a tape, and is differentiated at its solution, not through its iterations.
#ifndef WEFT_SOLVE_H
#define WEFT_SOLVE_H

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

// Sets `result`, which starts as zeros, from `x`, by launches and array ops. It is called once, and what it submits is
// kept to be run in each iteration. So it cannot look at any array's contents. Other arrays that it reads get
// gradients, and others that it writes are scratch, of which the solve uses copies. Returns WF_OK, or fails the solve.
typedef wf_status (*wf_operator)(wf_array *result, wf_array *x, void *user);

// A zeroed struct means the defaults. They hold for the solves of derivatives too.
typedef struct wf_solve_options {
    // The relative residual to reach. The default is 1e-13, or 1e-6 for floats; if rounding stops the residual short of
    // that, 1e-8 or 1e-3 will do.
    double tolerance;
    int64_t most_iterations; // the default is 10,000
} wf_solve_options;

typedef struct wf_solve_report {
    int64_t iterations;
    double residual; // relative to the norm of `b`, or for a fixed point to that of the solution
} wf_solve_report;

// In these two, `x` holds a first guess and gets the solution. Its scalars are all float or all double. A solve that
// does not converge is a WF_ERROR_SOLVE, and leaves `x` as it was. `options` and `report` may be NULL.

// Solves apply(x) = b by conjugate gradients. The operator must be linear, symmetric and positive definite. `b` may be
// `x` itself.
wf_status wf_solve_cg(wf_array *x, wf_array *b, wf_operator apply, void *user, const wf_solve_options *options,
                      wf_solve_report *report);

// Solves x = apply(x) by applying the operator over and over. It must be a contraction near the solution.
wf_status wf_solve_fixed_point(wf_array *x, wf_operator apply, void *user, const wf_solve_options *options,
                               wf_solve_report *report);

#ifdef __cplusplus
}
#endif

#endif
