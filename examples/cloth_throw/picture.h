// Draws the first throw and the best one side by side, above the loss of each iteration.
#ifndef CLOTH_THROW_PICTURE_H
#define CLOTH_THROW_PICTURE_H

#include "room.h"
#include <stdbool.h>
#include <weft/weft.h>

enum { POSES = 91 };

typedef struct pose {
    wf_vec3 x[SIDE][SIDE];
} pose;

// The cloth at even intervals, from its release to the end.
typedef struct flight {
    pose poses[POSES];
    float loss;
} flight;

// Says why on stderr if it fails.
bool save_picture(const char *path, const flight *before, const flight *after, const float *losses, int iterations);

#endif
