// Each element op as a kernel.
#include "pairs.h"

#include <weft/kernel.h>

#define SHAPE_1(count) [count]
#define SHAPE_2(count) [(count) / 2][2]
#define SHAPE_3(count) [(count) / 4][2][2]
#define SHAPE_4(count) [(count) / 8][2][2][2]
#define AT_1(t) [t]
#define AT_2(t) [(t) / 2][(t) % 2]
#define AT_3(t) [(t) / 4][(t) / 2 % 2][(t) % 2]
#define AT_4(t) [(t) / 8][(t) / 4 % 2][(t) / 2 % 2][(t) % 2]

#define ATOMIC(op, n, name, T)                                                             \
    WF_KERNEL void op##n##_##name(const T in SHAPE_##n(THREADS), T out SHAPE_##n(THREADS)) \
    {                                                                                      \
        wf_atomic_##op(&out AT_##n(wf_tid(0) / 4), in AT_##n(wf_tid(0)));                  \
    }

#define KERNELS(n, name, T, atomics)                                                          \
    WF_KERNEL void store##n##_##name(const T in SHAPE_##n(THREADS), T out SHAPE_##n(THREADS)) \
    {                                                                                         \
        out AT_##n(wf_tid(0)) = in AT_##n(wf_tid(0));                                         \
    }                                                                                         \
    atomics(ATOMIC, n, name, T)

EACH_CASE(KERNELS)
