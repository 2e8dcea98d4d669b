// What the tests that launch kernels share.
#ifndef WEFT_TESTS_COMPARING_H
#define WEFT_TESTS_COMPARING_H

#include "testing.h"

#include <math.h>
#include <weft/weft.h>

// Seeded, and uniform from `low` to `high`.
static inline double next_uniform(uint64_t *seed, double low, double high)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * ldexp((double)(*seed >> 11U), -53);
}

// Within `tolerance` times the larger of 1 and the expected magnitude.
#define EXPECT_CLOSE(actual, expected, tolerance, ...)                                       \
    do {                                                                                     \
        double got = (actual), wanted = (expected);                                          \
        if (got != wanted && !(fabs(got - wanted) <= (tolerance) * fmax(1, fabs(wanted)))) { \
            print_error(__VA_ARGS__);                                                        \
            fail_msg(": got %.17g, expected %.17g", got, wanted);                            \
        }                                                                                    \
    } while (0)

static inline void expect_no_error(wf_context *context)
{
    if (wf_sync(context) != WF_OK)
        fail_msg("%s", wf_error(context));
}

#endif
