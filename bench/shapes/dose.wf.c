// Charged particles that circle in a magnetic field and leave their energy on a plate: a scatter into an array far
// larger than the launch, in double. Lengths are in cells, and no particle reaches the edge.
//
// The dose starts at zero, and each step is dose_deposit. The loss is dose_misfit. Gradients: the first v.
#include <weft/kernel.h>

WF_KERNEL void dose_deposit(int n, wf_vec2d *x, wf_vec2d *v, double turn, double drag, double dose[n][n])
{
    int p = wf_tid(0);
    v[p] += turn * (wf_vec2d){-v[p].y, v[p].x} - drag * v[p];
    x[p] += v[p];

    int i = (int)x[p].x, j = (int)x[p].y;
    double s = x[p].x - i, t = x[p].y - j, energy = drag * wf_dot(v[p], v[p]);
    dose[i][j] += energy * (1 - s) * (1 - t);
    dose[i][j + 1] += energy * (1 - s) * t;
    dose[i + 1][j] += energy * s * (1 - t);
    dose[i + 1][j + 1] += energy * s * t;
}

WF_KERNEL void dose_misfit(int n, const double dose[n][n], const double target[n][n], double *loss)
{
    int i = wf_tid(0), j = wf_tid(1);
    double d = dose[i][j] - target[i][j];
    wf_atomic_add(&loss[0], d * d);
}
