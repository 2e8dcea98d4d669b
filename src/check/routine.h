// One check of plain C functions, as its parts share it.
#ifndef WEFT_CHECK_ROUTINE_H
#define WEFT_CHECK_ROUTINE_H

#include "check/claim.h"
#include "check/extrapolate.h"
#include "check/progress.h"

// The functions under test, of which any may be NULL, and the point.
struct subject {
    const char *checker;
    wf_scalar_function scalar;
    wf_vector_function vector, jacobian;
    wf_product_function jvp, vjp;
    int64_t m, n;
    const double *x;
};

// One comparison.
struct outcome {
    wf_verdict verdict;
    int64_t row, column;
    struct comparison comparison;
    double uncertainty;
};

struct routine {
    struct line line; // over the subject's function
    struct subject subject;
    wf_check_options options;
    wf_check_report report;
    wf_status failure; // that kept the check from being made
    struct outcome worst;
    bool has_compared;
    struct progress progress;

    double *direction, *gradient; // of n numbers
    double *weights, *column;     // of m
    double *scratch;              // of m + n
    struct slope *slopes;         // of m
};

// Returns whether the check can go on. It must be closed either way.
bool weft_routine_open(struct routine *routine, struct subject subject, bool has_functions,
                       const wf_check_options *options);
wf_status weft_routine_close(struct routine *routine, wf_check_report *report);

__attribute__((format(printf, 3, 4))) void weft_routine_fail(struct routine *routine, wf_status status,
                                                             const char *format, ...);

// Makes `direction` random, in proportion to the inputs.
void weft_routine_aim(struct routine *routine);

// Makes `weights` random, and `gradient` their vector-Jacobian product.
void weft_routine_weigh(struct routine *routine);

// Sets the slopes along the part of `direction` in a range.
void weft_routine_difference(struct routine *routine, struct range inputs);

// Copies the entries in a range, and zeroes the others.
static inline void keep_range(double *target, const double *source, int64_t count, struct range kept)
{
    for (int64_t k = 0; k < count; k++)
        target[k] = k >= kept.begin && k < kept.end ? source[k] : 0;
}

// Among errors that the differences cannot resolve, the relative size means nothing.
static inline double severity(struct outcome outcome)
{
    return comparison_error(outcome.comparison) > outcome.uncertainty ? relative_error(outcome.comparison) : 0;
}

static inline bool is_worse(struct outcome outcome, struct outcome other)
{
    return outcome.verdict > other.verdict || (outcome.verdict == other.verdict && severity(outcome) > severity(other));
}

bool weft_routine_is_worst(const struct routine *routine, struct outcome outcome);
void weft_routine_report(struct routine *routine, struct outcome outcome);

// Given the true `column` of the Jacobian, finds the row in which the vector-Jacobian product departs from it.
void weft_routine_find_row(struct routine *routine, struct outcome *outcome);

#endif
