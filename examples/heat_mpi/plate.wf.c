// Heat in a strip of a plate with cold edges. A strip's arrays have a border of one cell: halo rows, and the edges.
#include <weft/kernel.h>

// Any number gives a conductivity at which the time step is stable.
WF_KERNEL void conductivity_of(int n, const float unknown[][n], float k[][n])
{
    k[wf_tid(0)][wf_tid(1)] = 0.24f / (1 + expf(-unknown[wf_tid(0)][wf_tid(1)]));
}

// Stripes of heat across the plate, in a direction of their own for each experiment.
WF_KERNEL void warm(int n, int first_row, float angle, float u[][n])
{
    int i = wf_tid(0) + 1, j = wf_tid(1) + 1;
    u[i][j] = sinf(0.3f * (cosf(angle) * (float)(first_row + i) + sinf(angle) * (float)j));
}

WF_KERNEL void conduct(int n, const float k[][n], const float u[][n], float next[][n])
{
    const int down[] = {-1, 1, 0, 0}, across[] = {0, 0, -1, 1};
    int i = wf_tid(0) + 1, j = wf_tid(1) + 1;
    float inflow = 0;
    for (int side = 0; side < 4; side++) {
        int p = i + down[side], q = j + across[side];
        inflow += (k[i][j] + k[p][q]) / 2 * (u[p][q] - u[i][j]);
    }
    next[i][j] = u[i][j] + inflow;
}

WF_KERNEL void compare(int n, const float u[][n], const float measured[][n], float *loss)
{
    int i = wf_tid(0) + 1, j = wf_tid(1) + 1;
    loss[0] += (u[i][j] - measured[i][j]) * (u[i][j] - measured[i][j]);
}
