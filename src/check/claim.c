// Finds why a gradient and a measured slope differ, and in which entry.
#include "check/claim.h"

#define ROUNDINGS 8

struct comparison weft_claim_project(const struct claim *claim, struct range scalars, double reference)
{
    long double sum = 0, squares = 0;
    for (int64_t k = scalars.begin; k < scalars.end; k++) {
        long double term = (long double)claim->gradient[k] * claim->direction[k];
        sum += term;
        squares += term * term;
    }
    return (struct comparison){claim->project ? claim->project(claim, scalars) : (double)sum, reference,
                               fmax((double)sqrtl(squares), fabs(reference))};
}

static bool explains(struct claim *claim, struct range scalars, struct manner manner, struct comparison comparison)
{
    return MARGIN * distance(claim->measure(claim, scalars, manner), comparison.reference) >=
           comparison_error(comparison);
}

wf_verdict weft_claim_find_cause(struct claim *claim, struct range scalars, struct comparison comparison)
{
    if (explains(claim, scalars, (struct manner){.is_reversed = true}, comparison))
        return WF_VERDICT_KINK;
    for (uint64_t rounding = 1; rounding <= ROUNDINGS; rounding++)
        if (explains(claim, scalars, (struct manner){.rounding = rounding}, comparison))
            return WF_VERDICT_ROUNDING;
    return WF_VERDICT_WRONG;
}

static struct comparison compare(struct claim *claim, struct range scalars)
{
    return weft_claim_project(claim, scalars, claim->measure(claim, scalars, (struct manner){0}));
}

// Slopes add up, so only one half is measured, unless the other would be lost in the subtraction.
int64_t weft_claim_narrow_down(struct claim *claim, struct range scalars, struct comparison *comparison)
{
    bool is_measured = true;
    while (range_size(scalars) > 1) {
        int64_t middle = scalars.begin + range_size(scalars) / 2;
        struct range low = {scalars.begin, middle}, high = {middle, scalars.end};
        struct comparison first = compare(claim, low);
        double rest = comparison->reference - first.reference;
        struct comparison second = isfinite(rest) ? weft_claim_project(claim, high, rest) : compare(claim, high);
        is_measured = comparison_error(first) >= comparison_error(second);
        scalars = is_measured ? low : high;
        *comparison = is_measured ? first : second;
    }
    if (!is_measured)
        *comparison = compare(claim, scalars);
    double weight = claim->direction[scalars.begin];
    *comparison = entry_comparison(claim->project ? comparison->gradient / weight : claim->gradient[scalars.begin],
                                   comparison->reference / weight);
    return scalars.begin;
}
