// A backward Euler step of heat in a rod whose ends are held at zero. Conductivity i lies between points i - 1 and i.
#include <weft/kernel.h>

WF_KERNEL void implicit_heat(int n, const double u[n], const double k[n + 1], double dt, double before[n])
{
    int i = wf_tid(0);
    double left = i > 0 ? u[i - 1] : 0, right = i < n - 1 ? u[i + 1] : 0;
    before[i] = u[i] + dt * (k[i] * (u[i] - left) + k[i + 1] * (u[i] - right));
}
