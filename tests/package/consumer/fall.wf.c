// Balls that fall through air, and how far they end from a target.
#include <weft/kernel.h>

WF_KERNEL void step(wf_vec3 *x, wf_vec3 *v, float dt)
{
    int i = wf_tid(0);
    v[i] += (wf_vec3){0.0f, -9.8f, 0.0f} * dt - 0.1f * wf_length(v[i]) * v[i] * dt;
    x[i] += v[i] * dt;
}

WF_KERNEL void miss(const wf_vec3 *x, wf_vec3 target, float *loss)
{
    wf_vec3 d = x[wf_tid(0)] - target;
    wf_atomic_add(&loss[0], wf_dot(d, d));
}
