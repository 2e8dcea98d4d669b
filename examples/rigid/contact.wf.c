// A rigid brick whose corners press into a triangle mesh.
#include <weft/kernel.h>
#include <weft/spatial.h>

#include "brick.h"

static const float dt = 0.001f, gravity = 9.8f;

static wf_vec3 spin_of(body b, wf_vec3 half_size)
{
    wf_vec3 squares = half_size * half_size, inertia = (squares.yzx + squares.zxy) / 3;
    return wf_rotate(b.pose.q, wf_rotate(wf_conjugate(b.pose.q), b.angular_momentum) / inertia);
}

// One thread for each corner. Friction is Coulomb's, smoothed below a speed of 0.1.
WF_KERNEL void touch(const wf_bvh *ground, const wf_vec3 *vertices, const brick *kind, const body *now,
                     wf_vec3 wrench[2])
{
    wf_vec3 arm = wf_rotate(now->pose.q, corner_of(kind->half_size, wf_tid(0))), corner = now->pose.p + arm;
    wf_mesh_point nearest = wf_mesh_closest(ground, vertices, corner, 0.1f);
    float depth = wf_dot(nearest.normal, nearest.point - corner);
    if (nearest.face < 0 || depth <= 0)
        return;
    wf_vec3 velocity = now->velocity + wf_cross(spin_of(*now, kind->half_size), arm);
    float rising = wf_dot(velocity, nearest.normal);
    float push = kind->stiffness * depth * wf_max(1 - kind->damping * rising, 0);
    wf_vec3 slip = velocity - rising * nearest.normal;
    wf_vec3 force = push * (nearest.normal - kind->friction * slip / sqrtf(wf_dot(slip, slip) + 0.01f));
    wrench[0] += force;
    wrench[1] += wf_cross(arm, force);
}

WF_KERNEL void advance(const brick *kind, const wf_vec3 wrench[2], body *now)
{
    body b = now[wf_tid(0)];
    b.velocity += (wrench[0] - (wf_vec3){0, 0, gravity}) * dt;
    b.angular_momentum += wrench[1] * dt;
    b.pose.p += b.velocity * dt;
    b.pose.q = wf_normalize(wf_mul(wf_quat_from_rotation_vector(spin_of(b, kind->half_size) * dt), b.pose.q));
    now[wf_tid(0)] = b;
}

// A camera sees where the corners are.
WF_KERNEL void film(const brick *kind, const body *now, int frame, wf_vec3 path[][8])
{
    path[frame][wf_tid(0)] = wf_transform_point(now->pose, corner_of(kind->half_size, wf_tid(0)));
}
