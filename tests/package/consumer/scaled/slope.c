// Prints the slope of the kernel `scale`. It is both C and C++.
#include "scale.wf.h"
#include <stdio.h>
#include <weft/check.h>

int main(void)
{
    wf_context *ctx = wf_context_create(NULL);
    wf_array *x = wf_zeros(ctx, WF_F32, WF_SHAPE(1));
    wf_require_grad(x);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    scale(ctx, WF_SHAPE(1), x);
    wf_tape_end(tape);
    wf_gradcheck(tape, x, NULL, NULL);
    wf_backward(tape, x);

    float slope;
    wf_read(wf_grad(x), &slope, sizeof slope);
    printf("%g\n", slope);
    wf_context_destroy(ctx);
    return 0;
}
