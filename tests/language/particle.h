// Structs that features.c shares with its kernels.
#ifndef WEFT_TESTS_PARTICLE_H
#define WEFT_TESTS_PARTICLE_H

#include <weft/types.h>

typedef struct material {
    uint8_t kind;
    double stiffness;
    float weights[3];
} material;

typedef struct particle {
    bool is_free;
    wf_vec3 position;
    material materials[2];
    int16_t age;
    wf_mat22 shape;
} particle;

#endif
