// Checking the derivatives of a tape, or of any C function, against differences. Link Weft::check.
#ifndef WEFT_CHECK_H
#define WEFT_CHECK_H

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

// From best to worst.
typedef enum wf_verdict {
    WF_VERDICT_AGREES,
    WF_VERDICT_KINK,     // there is no finite derivative there
    WF_VERDICT_ROUNDING, // rounding, or the order of threads, moves the derivative as far: a branch flips, or the
                         // problem is ill-conditioned
    WF_VERDICT_WRONG,
} wf_verdict;

// ---- Tapes
// These leave arrays, gradients and the tape as they were.

// A zeroed struct means the defaults.
typedef struct wf_gradcheck_options {
    // The relative error that counts as agreement. The default follows the coarsest type that a gradient passes
    // through: 1e-10 for double, 1e-4 for float and 1e-2 for wf_half.
    double tolerance;
    int64_t most_entries; // an array of up to this many numbers has each of them checked; 64 by default, none if -1
    int directions;       // a larger one is checked along this many random directions; 3 by default
    uint64_t seed;        // of the directions
    bool jvp, hvp;        // wf_gradcheck also checks that function, if the gradient agrees
} wf_gradcheck_options;

// What a comparison is of. An entry of WF_DERIVATIVE_HVP is one of the Hessian's product with a random direction.
typedef enum wf_derivative { WF_DERIVATIVE_GRADIENT, WF_DERIVATIVE_JVP, WF_DERIVATIVE_HVP } wf_derivative;

// The first launch at fault, or else the comparison with the worst verdict and, among those, the largest error.
typedef struct wf_gradcheck_report {
    wf_verdict verdict;
    wf_derivative derivative;

    const char *kernel; // or hand-written step; NULL if no one launch is at fault
    const char *file;   // where the kernel is defined; NULL for a hand-written step
    int line;
    int64_t launch; // among the tape's launches, from 1; for a hand-written step, how many came before it
    int64_t call;   // among those of the same kernel or step, from 1

    // The launch's argument and its adjoint, or else a marked array and its gradient.
    wf_array *array;  // NULL if the program holds no handle to it
    const char *name; // what the launch calls it, or else the first step to use it
    int64_t element;  // row-major; -1 for a random direction that agrees
    int component;    // among the element's scalars
    double gradient;  // from the backward pass, or from the product
    double reference; // from differences
    double error;     // relative to the larger of the two

    int64_t row;         // the scalar of the output that was differentiated; 0 for a loss
    double loss;         // that scalar, as the reference computes it; NaN if a fault was found before it was reached
    int64_t comparisons; // entries and directions of the marked arrays
} wf_gradcheck_report;

// Runs the tape again at 256 bits, from its first contents, and compares the differences of `loss` with its gradient by
// each marked array. Each launch with a WF_ADJOINT, and each hand-written step, is also checked alone. `options` and
// `report` may be NULL.
//
// WF_OK means that they agree, and WF_ERROR_CHECK that the report has another verdict. It is WF_ERROR_TAPE if the first
// contents of an array are lost, or if the tape has a step that the reference cannot run.
wf_status wf_gradcheck(wf_tape *tape, wf_array *loss, const wf_gradcheck_options *options, wf_gradcheck_report *report);

// The next two set a row-major matrix of `bytes` in all, with a row for each scalar of `output` and a column for each
// scalar of `input`, which is a marked array or a view of one. On failure its entries are NaN.

// The Jacobian from one backward pass for each row.
wf_status wf_jacobian_by_adjoints(wf_tape *tape, wf_array *output, wf_array *input, double *jacobian, size_t bytes);

// The Jacobian from one run at 256 bits for each column.
wf_status wf_jacobian_by_differences(wf_tape *tape, wf_array *output, wf_array *input, double *jacobian, size_t bytes);

// Compares those two in every entry, and reports as wf_gradcheck does. The tape's HTML report then has a heat map.
wf_status wf_gradcheck_jacobian(wf_tape *tape, wf_array *output, wf_array *input, const wf_gradcheck_options *options,
                                wf_gradcheck_report *report);

// ---- Plain C functions
// These need no context and no weftc. `x` has `n` numbers, and a function has `m` results. WF_OK means that the
// derivative agrees, and WF_ERROR_CHECK that the report has another verdict. `options` may be NULL. If `report` is, the
// message of a failure goes to stderr.

typedef double (*wf_scalar_function)(const double *x, void *user);

// Sets the results of a function, a gradient, or a row-major Jacobian of m rows. They are zero on entry.
typedef void (*wf_vector_function)(const double *x, double *results, void *user);

// Sets the product of the Jacobian at `x`, or of its transpose, with a vector. It is zero on entry.
typedef void (*wf_product_function)(const double *x, const double *vector, double *product, void *user);

// A zeroed struct means the defaults.
typedef struct wf_check_options {
    void *user;           // for the functions
    double tolerance;     // the relative error that counts as agreement; 1e-8 by default
    int64_t most_entries; // up to this `n`, each column is checked; 256 by default, none if -1
    int directions;       // past it, this many random directions are; 3 by default
    uint64_t seed;        // of directions and weights
} wf_check_options;

// The comparison with the worst verdict, and among those the one with the largest error.
typedef struct wf_check_report {
    wf_verdict verdict;
    int64_t row, column; // the result and the input; -1 for a random combination of them
    double claimed;      // from the derivative under test
    double reference;    // from differences, or from the other product
    double uncertainty;  // the estimated absolute error of `reference`
    double error;        // relative to the larger of the two
    double order;        // wf_check_taylor: the power of the step as which the remainder shrinks
    int64_t evaluations; // of the function
    char message[256];   // "" if it agrees
} wf_check_report;

// Compares a gradient with central differences, which are extrapolated from steps that suit the function.
wf_status wf_check_gradient(wf_scalar_function function, wf_vector_function gradient, int64_t n, const double *x,
                            const wf_check_options *options, wf_check_report *report);

// The same for a Jacobian.
wf_status wf_check_jacobian(wf_vector_function function, wf_vector_function jacobian, int64_t m, int64_t n,
                            const double *x, const wf_check_options *options, wf_check_report *report);

// The same for a vector-Jacobian product, which takes `m` weights and gives `n` numbers.
wf_status wf_check_vjp(wf_vector_function function, wf_product_function vjp, int64_t m, int64_t n, const double *x,
                       const wf_check_options *options, wf_check_report *report);

// Checks that f(x + h d) - f(x) - h gradient . d shrinks at least as h squared, along random directions d.
wf_status wf_check_taylor(wf_scalar_function function, wf_vector_function gradient, int64_t n, const double *x,
                          const wf_check_options *options, wf_check_report *report);

// Checks that w . jvp(v) = vjp(w) . v for random v and w. For a linear operator and its transpose, `x` may be NULL.
wf_status wf_check_dot_product(wf_product_function jvp, wf_product_function vjp, int64_t m, int64_t n, const double *x,
                               const wf_check_options *options, wf_check_report *report);

#ifdef __cplusplus
}
#endif

#endif
