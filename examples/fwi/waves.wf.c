// Sound in a square of rock, inside a sponge that takes the echoes.
#include "survey.h"
#include <weft/kernel.h>

static float damping_at(int index)
{
    float depth = fmaxf((float)(SPONGE - wf_min(index, SIDE - 1 - index)), 0) / SPONGE;
    return 0.25f * depth * depth;
}

// `other` holds the pressure of the step before, and gets that of the step after.
WF_KERNEL void propagate(const float speed[SIDE][SIDE], const float now[SIDE][SIDE], float other[SIDE][SIDE])
{
    int i = wf_tid(0) + 1, j = wf_tid(1) + 1;
    float laplacian = now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1] - 4 * now[i][j];
    float damping = damping_at(i) + damping_at(j);
    other[i][j] = (2 * now[i][j] - (1 - damping) * other[i][j] + speed[i][j] * speed[i][j] * laplacian) / (1 + damping);
}

// The source is a Ricker wavelet, with a period of 36 steps.
WF_KERNEL void fire(wf_vec2i source, int t, float pressure[SIDE][SIDE])
{
    float phase = (float)(M_PI * (t - 40) / 36);
    pressure[source.y][source.x] += (1 - 2 * phase * phase) * expf(-phase * phase);
}

WF_KERNEL void sample(const wf_vec2i *receivers, const float pressure[SIDE][SIDE], int t,
                      float traces[STEPS][RECEIVERS])
{
    int k = wf_tid(0);
    traces[t][k] = pressure[receivers[k].y][receivers[k].x];
}

WF_KERNEL void compare(const float traces[STEPS][RECEIVERS], const float observed[STEPS][RECEIVERS], double *misfit)
{
    float error = traces[wf_tid(0)][wf_tid(1)] - observed[wf_tid(0)][wf_tid(1)];
    misfit[0] += error * error;
}
