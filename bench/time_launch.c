// Prints the seconds that a launch of one element takes, recorded and differentiated, as the mean over a chain of them.
// time_warp.py does the same in Warp.
#include "../src/core/clock.h"
#include "bandwidth.wf.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHAIN = 1000, REPEATS = 200 };

static double true_slope(double x)
{
    double slope = 1;
    for (int k = 0; k < CHAIN; k++) {
        slope *= 1 - 0.2 * x;
        x *= 1 - 0.1 * x;
    }
    return slope;
}

int main(void)
{
    wf_context *ctx = wf_context_create("cpu");
    wf_array *chain[CHAIN + 1] = {wf_from_host(ctx, WF_F32, WF_SHAPE(1), &(float){1})};
    for (int k = 1; k <= CHAIN; k++)
        chain[k] = wf_zeros(ctx, WF_F32, WF_SHAPE(1));
    wf_require_grad(chain[0]);

    double best = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = seconds_now();
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        for (int k = 0; k < CHAIN; k++)
            shrink(ctx, WF_SHAPE(1), chain[k], chain[k + 1]);
        wf_tape_end(tape);
        wf_backward(tape, chain[CHAIN]);
        wf_tape_destroy(tape);
        best = fmin(best, seconds_now() - start);
    }
    float slope = NAN;
    wf_read(wf_grad(chain[0]), &slope, sizeof slope);
    wf_context_destroy(ctx);
    printf("%g\n", best / CHAIN);
    return fabs(slope / true_slope(1) - 1) < 1e-3 ? EXIT_SUCCESS : EXIT_FAILURE;
}
