// Rays marched through a cloud that is lit from above: each stops when it leaves the box or can see no further.
// Lengths are in cells, and each ray starts inside the box.
//
// One launch over the rays gives the loss. Gradients: density.
#include <weft/kernel.h>

static bool is_inside(wf_vec3 p, float side)
{
    return p.x >= 0.0f && p.y >= 0.0f && p.z >= 0.0f && p.x < side && p.y < side && p.z < side;
}

static float sample(int n, const float field[n][n][n], wf_vec3 p)
{
    int i = (int)p.x, j = (int)p.y, k = (int)p.z;
    wf_vec3 t = p - (wf_vec3){(float)i, (float)j, (float)k};
    float planes[2];
    for (int side = 0; side < 2; side++) {
        float low = wf_lerp(field[i + side][j][k], field[i + side][j][k + 1], t.z);
        float high = wf_lerp(field[i + side][j + 1][k], field[i + side][j + 1][k + 1], t.z);
        planes[side] = wf_lerp(low, high, t.y);
    }
    return wf_lerp(planes[0], planes[1], t.x);
}

WF_KERNEL void march(int n, const float density[n][n][n], const wf_vec3 *origin, const wf_vec3 *direction,
                     const float *target, float *loss)
{
    int ray = wf_tid(0);
    float transmittance = 1.0f, radiance = 0.0f;
    for (float distance = 0.0f; transmittance > 0.01f; distance += 1.0f) {
        wf_vec3 p = origin[ray] + distance * direction[ray];
        if (!is_inside(p, (float)(n - 1)))
            break;
        float absorbed = transmittance * (1.0f - expf(-sample(n, density, p)));
        radiance += absorbed * p.y / (float)n;
        transmittance -= absorbed;
    }
    float d = radiance - target[ray];
    wf_atomic_add(&loss[0], d * d);
}
