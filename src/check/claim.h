// A gradient under test, beside a way to measure the true slope along any direction.
#ifndef WEFT_CHECK_CLAIM_H
#define WEFT_CHECK_CLAIM_H

#include "core/range.h"
#include "inspect/program.h"

#include <math.h>
#include <weft/check.h>

// A cause explains an error that is at most this many times as large as the change that it makes.
#define MARGIN 8

// How to measure. A zeroed one is exact.
struct manner {
    bool is_reversed;  // step the other way, which gives another slope at a kink
    uint64_t rounding; // see struct arithmetic
};

// It begins a larger struct. The lists are by scalar.
struct claim {
    // Along the part of `direction` in a range.
    double (*measure)(struct claim *self, struct range scalars, struct manner manner);
    int64_t count;
    double *gradient, *direction;
    // If not NULL, it gives the slope that is claimed, and `gradient` only tells how large that should be.
    double (*project)(const struct claim *self, struct range scalars);
};

struct comparison {
    double gradient, reference;
    double size; // that an error is relative to
};

// Of either sign and from 1/2 to 1, so that no entry of a direction gets much less weight than another.
static inline double random_weight(uint64_t *seed)
{
    double draw = scrambled(++*seed);
    return (draw + copysign(1, draw)) / 2;
}

// Infinite if either is not finite.
static inline double distance(double a, double b)
{
    return isfinite(a - b) ? fabs(a - b) : INFINITY;
}

static inline double largest_finite(const double *numbers, int64_t count)
{
    double largest = 0;
    for (int64_t k = 0; k < count; k++)
        largest = isfinite(numbers[k]) ? fmax(largest, fabs(numbers[k])) : largest;
    return largest;
}

static inline double comparison_error(struct comparison comparison)
{
    return distance(comparison.gradient, comparison.reference);
}

static inline double relative_error(struct comparison comparison)
{
    double error = comparison_error(comparison);
    return error > 0 && isfinite(error) ? error / comparison.size : error;
}

static inline struct comparison entry_comparison(double gradient, double reference)
{
    return (struct comparison){gradient, reference, fmax(fabs(gradient), fabs(reference))};
}

static inline bool is_within(struct comparison comparison, double tolerance, double floor)
{
    return isfinite(comparison_error(comparison)) &&
           comparison_error(comparison) <= tolerance * comparison.size + floor;
}

// Sets the claimed slope beside one that was measured.
struct comparison weft_claim_project(const struct claim *claim, struct range scalars, double reference);

// Why a comparison failed.
wf_verdict weft_claim_find_cause(struct claim *claim, struct range scalars, struct comparison comparison);

// Returns the scalar that has most of the error, and makes the comparison that of its own derivative.
int64_t weft_claim_narrow_down(struct claim *claim, struct range scalars, struct comparison *comparison);

#endif
