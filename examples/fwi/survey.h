// The sizes of the survey, for the kernels and the host. Lengths are in cells, and times in steps.
#ifndef SURVEY_H
#define SURVEY_H

enum { SIDE = 104, SPONGE = 16, SHOTS = 8, RECEIVERS = 64, STEPS = 320 };

#endif
