// Kuramoto oscillators on a graph with a few hubs: each thread loops over a list, and the lists are of uneven length.
// The edges of node i are those from start[i] up to start[i + 1].
//
// Each step makes the next phases from the last. The loss is graph_misfit of the last phases.
// Gradients: frequency, and coupling.
#include <weft/kernel.h>

WF_KERNEL void graph_step(const int *start, const int *neighbour, const float *coupling, const float *frequency,
                          const float *phase, float dt, float *next)
{
    int i = wf_tid(0);
    float rate = frequency[i];
    for (int edge = start[i]; edge < start[i + 1]; edge++)
        rate += coupling[edge] * sinf(phase[neighbour[edge]] - phase[i]);
    next[i] = phase[i] + dt * rate;
}

WF_KERNEL void graph_misfit(const float *phase, const float *target, float *loss)
{
    int i = wf_tid(0);
    float d = phase[i] - target[i];
    wf_atomic_add(&loss[0], d * d);
}
