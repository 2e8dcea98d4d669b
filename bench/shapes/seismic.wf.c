// One shot of a seismic survey: a point source and a line of receivers, so tiny launches between large ones.
//
// The field starts at rest. Each step: seismic_step over the inner points, seismic_inject on one thread, and
// seismic_listen over the receivers. The loss is seismic_misfit of the traces. Gradients: speed, and wavelet.
#include <weft/kernel.h>

WF_KERNEL void seismic_step(int n, const float prev[n][n], const float cur[n][n], const float speed[n][n],
                            const float sponge[n][n], float next[n][n])
{
    int i = wf_tid(0) + 1, j = wf_tid(1) + 1;
    float laplacian = cur[i - 1][j] + cur[i + 1][j] + cur[i][j - 1] + cur[i][j + 1] - 4.0f * cur[i][j];
    next[i][j] = cur[i][j] + sponge[i][j] * (cur[i][j] - prev[i][j]) + speed[i][j] * speed[i][j] * laplacian;
}

WF_KERNEL void seismic_inject(int n, int t, const float *wavelet, int row, int column, float u[n][n])
{
    u[row][column] += wavelet[t];
}

WF_KERNEL void seismic_listen(int n, int m, int t, const float u[n][n], const int receivers[m][2], float traces[][m])
{
    int r = wf_tid(0);
    traces[t][r] = u[receivers[r][0]][receivers[r][1]];
}

WF_KERNEL void seismic_misfit(int m, const float traces[][m], const float target[][m], float *loss)
{
    int t = wf_tid(0), r = wf_tid(1);
    float d = traces[t][r] - target[t][r];
    wf_atomic_add(&loss[0], d * d);
}
