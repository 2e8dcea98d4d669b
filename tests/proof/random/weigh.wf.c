// Adds an array to the loss of a random program, with a different weight for nearly every scalar.
#include <weft/kernel.h>

#define WEIGH(name, type, sum)                                                        \
    WF_KERNEL void name(const type *a, int salt, double *loss)                        \
    {                                                                                 \
        type x = a[wf_tid(0)];                                                        \
        wf_atomic_add(&loss[0], (sum) * (0.5 + (wf_tid(0) * 37 + salt) % 64 / 64.0)); \
    }
#define WEIGH_ALL(real, suffix)                                             \
    WEIGH(weigh_scalar##suffix, real, x)                                    \
    WEIGH(weigh_vec2##suffix, wf_vec2##suffix, x.x - 0.7 * x.y)             \
    WEIGH(weigh_vec3##suffix, wf_vec3##suffix, x.x - 0.7 * x.y + 1.3 * x.z) \
    WEIGH(weigh_mat22##suffix, wf_mat22##suffix, x[0][0] - 0.7 * x[0][1] + 1.3 * x[1][0] + 0.8 * x[1][1])
WEIGH_ALL(float, )
WEIGH_ALL(double, d)
