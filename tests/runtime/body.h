// A struct with padding and members of several types, for kernels and the host.
#ifndef WEFT_TESTS_BODY_H
#define WEFT_TESTS_BODY_H

#include <weft/types.h>

typedef struct body {
    int id;
    double mass;
    wf_vec3 place;
    float pair[2];
} body;

#endif
