// A square cloth of particles and springs, in air, above a floor and a round table. Each particle has mass 1.
#include "room.h"
#include <weft/kernel.h>

#define STIFFNESS 12000.0f
#define DAMPING 45.0f
#define DRAG 1.0f
#define CONTACT_STIFFNESS 20000.0f
#define CONTACT_RANGE 0.02f

// The throw is the velocity of each corner. The rest of the cloth moves in between.
WF_KERNEL void release(const wf_vec3 corners[2][2], wf_vec3 v[SIDE][SIDE])
{
    int i = wf_tid(0), j = wf_tid(1);
    float s = (float)i / (SIDE - 1), t = (float)j / (SIDE - 1);
    wf_vec3 near = (1 - t) * corners[0][0] + t * corners[0][1];
    wf_vec3 far = (1 - t) * corners[1][0] + t * corners[1][1];
    v[i][j] = (1 - s) * near + s * far;
}

// The pull of a neighbour that is `apart` from a particle and moves at `drift` from it.
static wf_vec3 spring(wf_vec3 apart, wf_vec3 drift, float rest, float stiffness)
{
    float length = wf_length(apart);
    wf_vec3 direction = apart / length;
    return direction * (stiffness * (length - rest) + DAMPING * wf_dot(direction, drift)) + 0.25f * DAMPING * drift;
}

// The push and the friction of a surface at `distance`. Both grow smoothly from zero, so that they have gradients.
static wf_vec3 contact(float distance, wf_vec3 normal, wf_vec3 v)
{
    float depth = fmaxf(CONTACT_RANGE - distance, 0.0f);
    float pressure = depth * depth / (depth + CONTACT_RANGE);
    return CONTACT_STIFFNESS * pressure * normal - 150.0f * pressure / (pressure + 0.002f) * v;
}

// The table top is what lies within half its thickness of a flat disc.
static wf_vec3 table_contact(wf_vec3 x, wf_vec3 v)
{
    const float rim = TABLE_THICKNESS / 2, disc = TABLE_RADIUS - rim;
    wf_vec3 level = {x.x - TABLE_X, 0.0f, x.z - TABLE_Z};
    float radius = fmaxf(wf_length(level), disc);
    wf_vec3 away = level * (1.0f - disc / radius) + (wf_vec3){0.0f, x.y - (TABLE_HEIGHT - rim), 0.0f};
    float distance = wf_length(away) + 1e-6f;
    return contact(distance - rim, away / distance, v);
}

WF_KERNEL void accelerate(const wf_vec3 x[SIDE][SIDE], const wf_vec3 v[SIDE][SIDE], wf_vec3 a[SIDE][SIDE])
{
    const float spacing = CLOTH_WIDTH / (SIDE - 1);
    int i = wf_tid(0), j = wf_tid(1);
    wf_vec3 here = x[i][j], speed = v[i][j];
    wf_vec3 sum = (wf_vec3){0.0f, -9.8f, 0.0f} - DRAG * speed;
    for (int k = 0; k < 9; k++) {
        int p = i + k / 3 - 1, q = j + k % 3 - 1;
        if (k == 4 || p < 0 || p >= SIDE || q < 0 || q >= SIDE)
            continue;
        // Weak diagonal springs let the cloth shear, and so drape.
        int is_diagonal = k % 2 == 0;
        float rest = is_diagonal ? 1.41421356f * spacing : spacing;
        sum += spring(x[p][q] - here, v[p][q] - speed, rest, is_diagonal ? 0.1f * STIFFNESS : STIFFNESS);
    }
    a[i][j] = sum + contact(here.y, (wf_vec3){0.0f, 1.0f, 0.0f}, speed) + table_contact(here, speed);
}

WF_KERNEL void advance(const wf_vec3 a[SIDE][SIDE], float dt, wf_vec3 x[SIDE][SIDE], wf_vec3 v[SIDE][SIDE])
{
    int i = wf_tid(0), j = wf_tid(1);
    v[i][j] += a[i][j] * dt;
    x[i][j] += v[i][j] * dt;
}

// The mean squared distance of the particles from their places.
WF_KERNEL void miss(const wf_vec3 x[SIDE][SIDE], const wf_vec3 target[SIDE][SIDE], float *loss)
{
    int i = wf_tid(0), j = wf_tid(1);
    wf_vec3 d = x[i][j] - target[i][j];
    wf_atomic_add(&loss[0], wf_dot(d, d) / (SIDE * SIDE));
}
