// Smoke carried by a steady wind over a periodic square: interpolation at computed places, with integer wrapping.
//
// Each step makes the next density from the last. The loss is smoke_misfit of the last density. Gradients: wind.
#include <weft/kernel.h>

static int wrap(int index, int n)
{
    return (index % n + n) % n;
}

WF_KERNEL void smoke_advect(int n, const float density[n][n], const wf_vec2 wind[n][n], float dt, float next[n][n])
{
    int i = wf_tid(0), j = wf_tid(1);
    wf_vec2 back = -dt * wind[i][j];
    wf_vec2 cells = wf_floor(back), t = back - cells;
    int i0 = wrap(i + (int)cells.x, n), i1 = (i0 + 1) % n;
    int j0 = wrap(j + (int)cells.y, n), j1 = (j0 + 1) % n;
    float low = wf_lerp(density[i0][j0], density[i0][j1], t.y);
    float high = wf_lerp(density[i1][j0], density[i1][j1], t.y);
    next[i][j] = wf_lerp(low, high, t.x);
}

WF_KERNEL void smoke_misfit(int n, const float density[n][n], const float target[n][n], float *loss)
{
    int i = wf_tid(0), j = wf_tid(1);
    float d = density[i][j] - target[i][j];
    wf_atomic_add(&loss[0], d * d);
}
