// What the brick's kernels and its program share. Its mass is 1, and z points up.
#ifndef RIGID_BRICK_H
#define RIGID_BRICK_H

#include <weft/types.h>

typedef struct body {
    wf_transform pose;
    wf_vec3 velocity, angular_momentum;
} body;

typedef struct brick {
    wf_vec3 half_size;
    float stiffness, damping, friction;
} brick;

// Corners 0 to 7 in the brick's own frame: each bit of the number is the sign on one axis.
static inline wf_vec3 corner_of(wf_vec3 half_size, int corner)
{
    return (wf_vec3){corner & 1 ? half_size.x : -half_size.x, corner & 2 ? half_size.y : -half_size.y,
                     corner & 4 ? half_size.z : -half_size.z};
}

#endif
