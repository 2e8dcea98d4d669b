// A soap film that shrinks under its surface tension: a mesh whose triangles and vertices are in shuffled order.
//
// Each step: zero f, film_forces, film_move. The loss is film_misfit of the last x.
// Gradients: the first x, and tension.
#include <weft/kernel.h>

WF_KERNEL void film_forces(const int triangles[][3], const float *tension, const wf_vec3 *x, wf_vec3 *f)
{
    int t = wf_tid(0);
    int a = triangles[t][0], b = triangles[t][1], c = triangles[t][2];
    wf_vec3 normal = 0.5f * tension[t] * wf_normalize(wf_cross(x[b] - x[a], x[c] - x[a]));
    f[a] += wf_cross(normal, x[b] - x[c]);
    f[b] += wf_cross(normal, x[c] - x[a]);
    f[c] += wf_cross(normal, x[a] - x[b]);
}

WF_KERNEL void film_move(const wf_vec3 *f, const float *mobility, wf_vec3 *x)
{
    int i = wf_tid(0);
    x[i] += mobility[i] * f[i];
}

WF_KERNEL void film_misfit(const wf_vec3 *x, const wf_vec3 *target, float *loss)
{
    int i = wf_tid(0);
    wf_vec3 d = x[i] - target[i];
    wf_atomic_add(&loss[0], wf_dot(d, d));
}
