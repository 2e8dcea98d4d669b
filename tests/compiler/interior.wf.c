// The kernels of interior.c.
#include "interior.h"

#include <weft/kernel.h>

WF_KERNEL void compare(edges given, int *outcomes)
{
    int j = wf_tid(0);
    outcomes[j] = OUTCOMES;
}

WF_KERNEL void fetch(int down, int along, const int from[][64], int to[][64])
{
    int i = wf_tid(0), j = wf_tid(1);
    to[i][j] = from[i + down][j + along];
}

WF_KERNEL void fold_edges(int rows, int n, int shift, const float from[rows][n], float to[rows][n])
{
    int i = wf_tid(0), j = wf_tid(1);
#define TAKE(weight, row, column) +(weight) * from[row][column]
    to[i][j] = FOLDED(TAKE);
}

WF_KERNEL void wrap(int shift, int period, int *remainders, int *quotients, int *wrapped)
{
    int j = wf_tid(0);
    wrapped[j] = ((j + shift) % period + period) % period;
    remainders[j] = (j + shift) % period;
    quotients[j] = (j + shift) / period;
}
