// Heat flowing through a cube of uneven conductivity, whose faces keep their temperature: a 3-D stencil, in double.
//
// Each step makes the next field from the last. The loss is heat_misfit of the last field.
// Gradients: the first u, and conductivity.
#include <weft/kernel.h>

WF_KERNEL void heat_step(int n, const double u[n][n][n], const double conductivity[n][n][n], double dt,
                         double next[n][n][n])
{
    int i = wf_tid(0), j = wf_tid(1), k = wf_tid(2);
    double here = u[i][j][k];
    if (i == 0 || j == 0 || k == 0 || i == n - 1 || j == n - 1 || k == n - 1) {
        next[i][j][k] = here;
        return;
    }
    double c = conductivity[i][j][k], inflow = 0.0;
    for (int side = -1; side <= 1; side += 2) {
        inflow += (c + conductivity[i + side][j][k]) * (u[i + side][j][k] - here);
        inflow += (c + conductivity[i][j + side][k]) * (u[i][j + side][k] - here);
        inflow += (c + conductivity[i][j][k + side]) * (u[i][j][k + side] - here);
    }
    next[i][j][k] = here + 0.5 * dt * inflow;
}

WF_KERNEL void heat_misfit(int n, const double u[n][n][n], const double target[n][n][n], double *loss)
{
    int i = wf_tid(0), j = wf_tid(1), k = wf_tid(2);
    double d = u[i][j][k] - target[i][j][k];
    wf_atomic_add(&loss[0], d * d);
}
