// Applies any floating-point row of the table of primitives, on vector lanes and on scalars.
#define _GNU_SOURCE // for exp10
#include "ir/primitive.h"

#include <weft/kernel.h>

// How a kernel asks for each OPERATION. `f` is the suffix of the type in <math.h>. Only derivatives have the last
// three.
#define WRITTEN_ADD(f) (a + b)
#define WRITTEN_SUB(f) (a - b)
#define WRITTEN_MUL(f) (a * b)
#define WRITTEN_DIV(f) (a / b)
#define WRITTEN_NEG(f) (-a)
#define WRITTEN_ABS(f) fabs##f(a)
#define WRITTEN_MIN(f) fmin##f(a, b)
#define WRITTEN_MAX(f) fmax##f(a, b)
#define WRITTEN_COPYSIGN(f) copysign##f(a, b)
#define WRITTEN_FMA(f) fma##f(a, b, c)
#define WRITTEN_MULADD(f) (a * b + c)
#define WRITTEN_SQRT(f) sqrt##f(a)
#define WRITTEN_RSQRT(f) (1 / sqrt##f(a))
#define WRITTEN_FLOOR(f) floor##f(a)
#define WRITTEN_CEIL(f) ceil##f(a)
#define WRITTEN_TRUNC(f) trunc##f(a)
#define WRITTEN_ROUND(f) round##f(a)
#define WRITTEN_RINT(f) rint##f(a)
#define WRITTEN_ROUND_TO_HALF(f) ((wf_half)a)
#define WRITTEN_STOP_GRADIENT(f) wf_stop_gradient(a)
#define WRITTEN_SCALE WRITTEN_MUL
#define WRITTEN_SCALE_ADD WRITTEN_MULADD
#define WRITTEN_CHAIN WRITTEN_MUL

#define CASE(id, value) \
    if (row == OP_##id) \
        result = value;
#define CASE_REALS(id, f) CASE(id, WRITTEN_##id(f))
#define CASE_NUMBERS CASE_REALS
#define CASE_INTEGERS(id, f)
#define CASE_BITS(id, f)
#define CASE_COMPARES(id, f)
#define CASE_SELECTS(id, f)
#define CASE_CONVERTS(id, f)
#define OPERANDS_1 a
#define OPERANDS_2 a, b

static float apply_float(int row, float a, float b, float c)
{
    float result = 0;
#define OPERATION(id, name, arity, signature, ...) CASE_##signature(id, f)
#define FUNCTION(id, name, arity, ...) CASE(id, name##f(OPERANDS_##arity))
#include "ir/primitives.def"
#undef OPERATION
#undef FUNCTION
    return result;
}

static double apply_double(int row, double a, double b, double c)
{
    double result = 0;
#define OPERATION(id, name, arity, signature, ...) CASE_##signature(id, )
#define FUNCTION(id, name, arity, ...) CASE(id, name(OPERANDS_##arity))
#include "ir/primitives.def"
    return result;
}

#define KERNELS(real)                                                                         \
    WF_KERNEL void on_##real##_lanes(int row, int n, const real operands[3][n], real *result) \
    {                                                                                         \
        int i = wf_tid(0);                                                                    \
        result[i] = apply_##real(row, operands[0][i], operands[1][i], operands[2][i]);        \
    }                                                                                         \
    WF_KERNEL void on_##real##_scalars(int row, real a, real b, real c, real *result)         \
    {                                                                                         \
        result[wf_tid(0)] = apply_##real(row, a, b, c);                                       \
    }
KERNELS(float)
KERNELS(double)
