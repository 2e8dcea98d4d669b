// A weakly compressible fluid of smoothed particles.
#include <weft/kernel.h>
#include <weft/spatial.h>

#include "tank.h"

static const float dt = 0.002f, gravity = 4, stiffness = 120, viscosity = 12, wall_stiffness = 20000;

// The fluid resists being squeezed, but not being torn.
WF_KERNEL void find_pressure(const wf_hash_grid *grid, const wf_vec2 *x, float *pressure)
{
    int i = wf_tid(0);
    float density = 0, at_rest = (float)M_PI / 4 * (REACH / SPACING) * (REACH / SPACING);
    WF_FOR_NEIGHBOURS (j, grid, x, x[i], REACH) {
        float weight = 1 - wf_dot(x[j] - x[i], x[j] - x[i]) / (REACH * REACH);
        density += weight * weight * weight;
    }
    pressure[i] = stiffness * wf_max(density / at_rest - 1, 0);
}

static wf_vec2 wind_at(const wf_vec2 wind[KNOTS][KNOTS], wf_vec2 place)
{
    wf_vec2 scaled = wf_clamp(place, (wf_vec2)0, (wf_vec2)0.999f) * (KNOTS - 1), share = scaled - wf_floor(scaled);
    wf_vec2i k = wf_to_int(scaled);
    return wf_lerp(wf_lerp(wind[k.y][k.x], wind[k.y][k.x + 1], share.x),
                   wf_lerp(wind[k.y + 1][k.x], wind[k.y + 1][k.x + 1], share.x), share.y);
}

WF_KERNEL void accelerate(const wf_hash_grid *grid, const wf_vec2 *x, const wf_vec2 *v, const float *pressure,
                          const wf_vec2 wind[SPELLS][KNOTS][KNOTS], int spell, wf_vec2 *a)
{
    int i = wf_tid(0);
    wf_vec2 outside = x[i] - wf_clamp(x[i], (wf_vec2)0.02f, (wf_vec2)0.98f);
    wf_vec2 sum = wind_at(wind[spell], x[i]) - (wf_vec2){0, gravity} - wall_stiffness * outside;
    WF_FOR_NEIGHBOURS (j, grid, x, x[i], REACH) {
        wf_vec2 away = (x[i] - x[j]) / REACH;
        float weight = 1 - wf_dot(away, away);
        sum += weight * weight * ((pressure[i] + pressure[j]) * away + viscosity * (v[j] - v[i]));
    }
    a[i] = sum;
}

WF_KERNEL void advance(const wf_vec2 *a, wf_vec2 *x, wf_vec2 *v)
{
    int i = wf_tid(0);
    v[i] += a[i] * dt;
    x[i] += v[i] * dt;
}

// The mean squared distance from the ring, and a price on leaving the fluid to one side of it.
WF_KERNEL void miss(const wf_vec2 *x, float *loss, wf_vec2 *imbalance)
{
    wf_vec2 offset = x[wf_tid(0)] - 0.5f;
    float gap = wf_length(offset) - RING_RADIUS;
    loss[0] += gap * gap / PARTICLES;
    imbalance[0] += 0.5f * offset / PARTICLES;
}
