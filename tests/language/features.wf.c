// Kernels for what the C compiler cannot stand in for: vectors, arrays, adjoints and checks.
#include "particle.h"

#include <weft/kernel.h>

// `zero` keeps the compiler from working the answers out.
WF_KERNEL void vectors(int zero, int *finished)
{
    wf_vec4 v = {1 + zero, 2, 3};
    wf_expect_eq(v.wzyx, (wf_vec4){0, 3, 2, 1});
    v.xy = v.yx;
    v.zw += 10;
    v.wzy.x = 7;
    v[zero + 1] *= 5;
    wf_expect_eq(v, (wf_vec4){2, 5, 13, 7});
    wf_expect_eq((8 / v)[zero] + (-v).y + v.xxy.z, 4);
    wf_vec4 *pointer = &v;
    pointer->x++;
    *wf_component(pointer, zero + 3) = -1;
    wf_expect_eq(v.xw, (wf_vec2){3, -1});

    wf_vec3i cell = wf_to_int(wf_floor((wf_vec3d){-0.5 + zero, 7.9, 9}));
    wf_expect_eq(cell / 2 + cell % 4 + (cell << 1), (wf_vec3i){-3, 20, 23});
    wf_expect_eq(wf_to_float(wf_clamp(cell, 0, 8)), (wf_vec3){0, 7, 8});
    wf_expect_eq(wf_dot(cell, wf_abs(cell)), 129);

    wf_mat22 m = wf_from_rows(v.xy, v.zw);
    m[zero][1] -= 1;
    m *= m;
    wf_expect_eq(wf_to_double(m / 2 + 1), wf_from_rows((wf_vec2d){31.5, 5}, (wf_vec2d){14, 27.5}));
    wf_expect_eq(m[zero + 1][zero], 26);

    const int count = 2;
    wf_vec2 pairs[count], spread[] = {{1}, 2 + zero, v.xy};
    pairs[zero] = spread[zero + 1] + spread[zero] * spread[2];
    wf_expect_eq(pairs[0], (wf_vec2){5, 2});
    wf_expect_eq(sizeof v.xyz + sizeof(wf_vec3[2]) + sizeof pairs + sizeof(wf_transform), 12 + 24 + 16 + 28);
    *finished = 1;
}

static float weigh(const material *m, int k)
{
    return m->weights[k] * (float)m->stiffness;
}

WF_KERNEL void age_particles(material extra, const particle *before, particle *after, float *total)
{
    int i = wf_tid(0);
    particle p = before[i];
    p.age += (int16_t)(extra.kind + sizeof p);
    p.materials[i % 2].weights[i % 3] *= extra.weights[2];
    if (p.is_free)
        p.position *= p.shape[0][1];
    after[i] = p;
    after[i].position.z = weigh(&before[i].materials[i / 2 % 2], i % 3);
    total[0] += after[i].position.x + after[i].position.z;
}

WF_KERNEL void components(const float *x, wf_vec3 *sums, wf_mat22 *largest, int *counts)
{
    int i = wf_tid(0);
    wf_atomic_add(wf_component(&sums[0], i % 3), x[i]);
    wf_atomic_sub(&sums[1], (wf_vec3){x[i], 1, 0});
    wf_atomic_max(wf_component(&largest[0], i % 4), x[i]);
    counts[i % 2]++;
}

WF_KERNEL void halves(const float *x, wf_half gain, wf_half *stored, float *y)
{
    int i = wf_tid(0);
    wf_half h = x[i];
    stored[i] = h * gain;
    y[i] = h + 0.5f;
}

typedef struct reading {
    float value;
    int step;
} reading;

static reading quantize(wf_vec2 v, int steps)
{
    int step = (int)(v.x * v.y * steps);
    return (reading){(float)step / steps, step};
}

// Straight through the rounding, and scaled by the step to show that the function can be called.
WF_ADJOINT(quantize) static void quantize_adjoint(wf_vec2 v, int steps, reading adj_result, wf_vec2 *adj_v)
{
    *adj_v += adj_result.value * v.yx * quantize(v, steps).step;
}

WF_KERNEL void quantized(const wf_vec2 *v, int repeats, float *loss)
{
    for (int k = 1; k <= repeats; k++)
        *loss += 2 * quantize(v[wf_tid(0)] * k, 4).value;
}

static int only_if_positive(int x)
{
    if (x > 0)
        return x;
}

static float first_cell(int columns, const float cells[][columns])
{
    return cells[0][0];
}

// Thread 3 fails in the way that `fault` chooses.
WF_KERNEL void faults(int fault, int rows, int columns, const float table[rows][columns], float *out)
{
    int i = wf_tid(0), bad = i == 3;
    float local[2][3] = {{0}}, other = 1, *pointer = bad ? NULL : &other;
    wf_vec3 v = 1;
    switch (fault) {
    case 0:
        assert(i != 3 && "why");
        break;
    case 1:
        wf_expect_eq(10 + bad, 10);
        break;
    case 2:
        wf_expect_near(v + (wf_vec3){0.125f, 0.5f * bad}, v, 0.25);
        break;
    case 3:
        other = local[0][2 + bad];
        break;
    case 4:
        other = v[-bad];
        break;
    case 5:
        other = *pointer;
        break;
    case 6:
        other = (&other)[bad];
        break;
    case 7:
        other = (float)(7 % !bad);
        break;
    case 8:
        other = (float)only_if_positive(!bad);
        break;
    case 9:
        other = first_cell(columns + bad, table);
        break;
    case 10:
        other = (&table[0][columns - 1])[bad];
        break;
    case 11:
        other = (float)(local[1] - local[!bad]);
        break;
    default:
        break;
    }
    out[i] = other;
}
