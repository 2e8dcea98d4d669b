// The kernels of docs/debugging.md, with their planted faults. The tests find a line by its comment.
#include <weft/kernel.h>

static float softplus(float x)
{
    return log1pf(expf(x));
}

WF_ADJOINT(softplus) static void softplus_adjoint(float x, float adj_result, float *adj_x)
{
    *adj_x += x > 5 ? adj_result : adj_result / (1 + expf(-x)); // the slope is not yet 1 at 5
}

WF_KERNEL void push(float *x, float dt) // the wrong rule
{
    x[wf_tid(0)] += softplus(x[wf_tid(0)]) * dt;
}

WF_KERNEL void penalty(const float *x, const float *power, float *loss)
{
    loss[0] += powf(x[wf_tid(0)], power[0]); // the NaN
}

WF_KERNEL void deposit(const float *x, const int *cell, float *density)
{
    int c = cell[wf_tid(0)];
    density[c] = 0.9f * density[c] + x[wf_tid(0)]; // the race
}

WF_KERNEL void relax(float *x, const float *stiffness, float dt)
{
    x[wf_tid(0)] -= stiffness[wf_tid(0)] * x[wf_tid(0)] * dt;
}
