// The kernels of accesses.h.
#include "accesses.h"

#include <weft/kernel.h>

#define KERNEL(name, body, type)                                                                                    \
    WF_KERNEL void name##_##type(int n, const int at[ROWS][n], const int on[ROWS][n], const type x[ROWS][WIDE * n], \
                                 type y[ROWS][WIDE * n])                                                            \
    {                                                                                                               \
        typedef type real __attribute__((unused));                                                                  \
        __attribute__((unused)) int i = wf_tid(0), j = wf_tid(1), k = at[i][j];                                     \
        if (on[i][j])                                                                                               \
            body;                                                                                                   \
    }
EACH_REAL(KERNEL)
