// Kernels for the tests of tangents. Each is small enough to differentiate twice on paper.
#define _GNU_SOURCE // for exp10
#include <weft/kernel.h>

#include "../runtime/body.h"
#include "ir/primitive.h"

WF_KERNEL void times_square(const double *a, double *x)
{
    int i = wf_tid(0);
    x[i] *= a[i] * a[i];
}

// Row by row, where a slope is infinite, or a tangent or an operand is zero and its own derivative is not.
WF_KERNEL void awkward(const double *x, double *y)
{
    y[0] = sqrt(fmax(x[0], 0)) + x[0] * x[0];
    y[1] = exp(x[1] * x[1]);
    y[2] = pow(x[2], x[3]);
    y[3] = x[4] * (sqrt(x[4]) * x[4]);
}

WF_KERNEL void peak(const double *factor, const int *to, double *x, double *best)
{
    int i = wf_tid(0);
    x[i] *= factor[i];
    wf_atomic_max(&best[to[i]], x[i]);
}

WF_KERNEL void take_slot(const double *x, int *counts, double *y)
{
    int i = wf_tid(0), side = x[i] > 0, slot = wf_atomic_add(&counts[side], 1);
    y[2 * slot + side] = x[i] * x[i];
}

// It reads what it wrote, and takes two slots.
WF_KERNEL void read_back(const int *at, int *count, double *x, double *y)
{
    y[wf_atomic_add(&count[0], 1)] = x[0];
    x[at[0]] *= x[0];
    y[wf_atomic_add(&count[0], 1)] = x[0];
}

WF_KERNEL void running_sum(const double *x, double *total, double *y)
{
    y[wf_tid(0)] = wf_atomic_add(&total[0], x[wf_tid(0)]);
}

WF_KERNEL void inertia(const body *bodies, double *total)
{
    body b = bodies[wf_tid(0)];
    wf_print(b.id);
    total[0] += b.id * b.mass * b.place.y * b.place.y;
}

// Rounds, but is differentiated as x * x.
static double rough(double x, int steps)
{
    return round(x * x * steps) / steps;
}

WF_ADJOINT(rough) static void rough_adjoint(double x, int steps, double adj_result, double *adj_x)
{
    *adj_x += 2 * x * adj_result;
}

WF_TANGENT(rough) static double rough_tangent(double x, int steps, double tan_x)
{
    return 2 * x * tan_x;
}

static double one_way(double x)
{
    return x;
}

WF_ADJOINT(one_way) static void one_way_adjoint(double x, double adj_result, double *adj_x)
{
    *adj_x += adj_result;
}

WF_KERNEL void custom(const double *x, const double *other, double *y)
{
    int i = wf_tid(0);
    y[i] = rough(x[i], 1) * one_way(other[i]) + wf_gradient(rough, x[i], 1);
}

// Its adjoint is right. Its tangent is twice too large if `fault` is 1, and has no derivative of its own if that is 2.
static double cube(double x, int fault)
{
    return x * x * x;
}

WF_ADJOINT(cube) static void cube_adjoint(double x, int fault, double adj_result, double *adj_x)
{
    *adj_x += 3 * x * x * adj_result;
}

WF_TANGENT(cube) static double cube_tangent(double x, int fault, double tan_x)
{
    return (fault == 1 ? 6 : 3) * (fault == 2 ? wf_stop_gradient(x * x) : x * x) * tan_x;
}

WF_KERNEL void cubes(const double *x, int faulty, int fault, double *total)
{
    total[0] += cube(x[wf_tid(0)], wf_tid(0) == faulty ? fault : 0);
}

typedef struct spring {
    wf_vec2d end;
    int power;
    double rest;
} spring;

// stiffness (length - rest) to a power, by a loop and a local array that only the launch can settle.
static double energy(spring s, const double *stiffness)
{
    double powers[4] = {*stiffness};
    for (int k = 1; k <= s.power; k++)
        powers[k] = powers[k - 1] * (wf_length(s.end) - s.rest);
    return powers[s.power];
}

WF_KERNEL void pull(const double *x, int power, double *force)
{
    spring slopes = wf_gradient(energy, ((spring){{x[0], x[1]}, power, x[2]}), &x[3]);
    force[0] = slopes.end.x;
    force[1] = slopes.end.y;
    force[2] = slopes.rest + slopes.power;
}

static double slope_of_tanh(double x)
{
    return wf_gradient(tanh, x);
}

// The inner x is a constant to the outer wf_gradient.
static double times_slope(double y, double x)
{
    return y * slope_of_tanh(x + y);
}

WF_KERNEL void nested(const double *x, double *y)
{
    y[0] = wf_gradient(times_slope, x[0], x[0]);
}

// The cosine of the angle of the rotation.
WF_KERNEL void turn(const wf_mat22d *m, double *y)
{
    wf_mat22d rotation, stretch;
    wf_polar(m[0], &rotation, &stretch);
    y[0] = rotation[0][0];
}

static double largest_value(wf_mat22d m)
{
    wf_mat22d u, v;
    wf_vec2d values;
    wf_svd(m, &u, &values, &v);
    return values.x;
}

WF_KERNEL void stretch(const wf_mat22d *m, double *y)
{
    y[0] = largest_value(m[0]);
}

WF_KERNEL void stress(const wf_mat22d *m, double *y)
{
    y[0] = wf_gradient(largest_value, m[0])[0][0];
}

static double apply(double a, double b, int row)
{
#define OPERATION(...)
#define FUNCTION(id, name, arity, ...) \
    case OP_##id:                      \
        return CALL##arity(name);
#define CALL1(name) name(a)
#define CALL2(name) name(a, b)
    switch (row) {
#include "ir/primitives.def"
    case OP_DIV:
        return a / b;
    case OP_SQRT:
        return sqrt(a);
    default:
        return 1 / sqrt(a);
    }
}

// Its second derivatives need the third of a row of the table.
WF_KERNEL void slope_of_row(const double *x, int row, double *y)
{
    y[0] = wf_gradient(apply, x[0], x[1], row);
}

#define FOUR(a) const double *a##0, const double *a##1, const double *a##2, const double *a##3
WF_KERNEL void crowded(FOUR(a), FOUR(b), FOUR(c), FOUR(d), FOUR(e), FOUR(f), FOUR(g), FOUR(h), double *y)
{
    y[0] = a0[0];
}

// Makes a rotation by 2 x about one axis, and takes it halfway and apart.
WF_KERNEL void half_cosines(const double *x, double *y)
{
    wf_quatd q = wf_quat_from_rotation_vector((wf_vec3d){2 * x[0], 0, 0});
    y[0] = wf_slerp((wf_quatd){.w = 1}, q, 0.5).w + wf_quat_to_rotation_vector(q).x;
}
