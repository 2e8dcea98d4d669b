// The kernels of margins.c.
#include <weft/kernel.h>

WF_KERNEL void blur(int n, const float from[][n], const float gain[][n], float to[][n])
{
    int i = wf_tid(0) + 1, j = wf_tid(1) + 1;
    to[i][j] = gain[i][j] * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

WF_KERNEL void triple(int n, const float from[][n], float to[][n])
{
    int i = wf_tid(0), j = wf_tid(1);
    to[i][j] = 3 * from[i][j];
}
