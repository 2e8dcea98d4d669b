// Runs one random program in several ways, and compares the results.
#ifndef WEFT_TESTS_JUDGE_H
#define WEFT_TESTS_JUDGE_H

#include "program.h"

typedef struct finding {
    char fault[1200];  // empty if there is none
    bool is_undecided; // rounding, the order of threads or a kink hides whether some result is right
    bool has_gradient; // from an adjoint of one of the random kernels, or at least not just from the loss's weights
    bool has_repeated; // some launch, under a tight budget
} finding;

// Whether its values stay in a range where they can be compared.
bool is_tame(const program *self);

finding judge(const program *self, precision precision, bool has_tangents);

#endif
