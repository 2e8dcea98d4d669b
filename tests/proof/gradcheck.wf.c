// The kernels of gradcheck.c.
#include <weft/kernel.h>

// Their adjoints are too large by the fraction `fault`.
#define FLAWED(real, name)                                                                     \
    static real name##_square(real x, real fault)                                              \
    {                                                                                          \
        return x * x + 0 * fault;                                                              \
    }                                                                                          \
    WF_ADJOINT(name##_square)                                                                  \
    static void name##_adjoint(real x, real fault, real adjoint, real *adj_x, real *adj_fault) \
    {                                                                                          \
        *adj_x += 2 * x * (1 + fault) * adjoint;                                               \
        *adj_fault = 0;                                                                        \
    }
FLAWED(float, single)
FLAWED(double, twofold)

WF_KERNEL void flawed_floats(const wf_vec3 *x, int flawed, float fault, float *loss)
{
    wf_vec3 v = x[wf_tid(0)];
    wf_atomic_add(&loss[0], v.x * v.y + single_square(v.z, wf_tid(0) == flawed ? fault : 0));
}

WF_KERNEL void flawed_doubles(const double *x, double fault, double *loss)
{
    wf_atomic_add(&loss[0], twofold_square(x[wf_tid(0)], fault));
}

// In float, a tiny x[0] is lost in the sum.
WF_KERNEL void flip(const float *x, float *loss)
{
    loss[0] = x[1] + x[0] > x[1] ? 5 * x[1] : x[1];
}

WF_KERNEL void cancel(const float *x, float *loss)
{
    float difference = (x[1] + x[0]) - x[1];
    loss[0] = difference * difference;
}

WF_KERNEL void at_kinks(const double *x, double *loss)
{
    double zero = x[0] - 1;
    loss[0] = fabs(zero) + fmax(x[1], x[2]) + floor(x[1]) + fmod(x[1], x[0]) + hypot(zero, zero) +
              x[2] * wf_stop_gradient(x[2]) + (x[1] > x[2] ? 9 * x[1] : 0);
}

WF_KERNEL void through_halves(const float *x, wf_half *y, int8_t *signs)
{
    y[wf_tid(0)] = (wf_half)sinf(x[wf_tid(0)]);
    signs[wf_tid(0)] = (int8_t)(-100 * wf_tid(0));
}

WF_KERNEL void sum_halves(const wf_half *y, const int8_t *signs, float *loss)
{
    wf_atomic_add(&loss[0], (float)y[wf_tid(0)] * (float)y[wf_tid(0)] * signs[wf_tid(0)]);
}

// Lanes take their slots in another order than one thread after another would.
WF_KERNEL void two_slots(const double *x, int *count, double *y)
{
    int i = wf_tid(0);
    wf_atomic_add(&count[1], 1);
    y[wf_atomic_add(&count[0], 1)] = x[i] * x[i];
    y[wf_atomic_add(&count[0], 1)] = x[i];
}

WF_KERNEL void decompose(const wf_mat22d *m, double *loss)
{
    wf_mat22d r, stretch;
    wf_polar(m[0], &r, &stretch);
    loss[0] = r[0][1] + stretch[1][0];
}
