// A workload's inputs in double precision, and its loss computed from them in plain C, without Weft.
#ifndef WEFT_TESTS_PROBLEM_H
#define WEFT_TESTS_PROBLEM_H

#include "scene.h"

typedef struct table {
    const char *name;
    wf_shape shape;
    size_t count; // of scalars
    double *values;
} table;

typedef struct problem {
    uint64_t random_state;
    int table_count;
    table tables[SCENE_MAX_ENTRIES];
} problem;

// A seeded random number that a float holds exactly.
double uniform(problem *p, double low, double high);

// A new input of zeros, with `width` scalars to an element.
double *add_table(problem *p, const char *name, wf_shape shape, int width);
double *add_uniform(problem *p, const char *name, wf_shape shape, int width, double low, double high);
void add_number(problem *p, const char *name, double value);

// Gives each input the value that Weft will see.
void round_to_float(problem *p);
void problem_free(problem *p);

const table *table_of(const problem *p, const char *name);
double number_of(const problem *p, const char *name);

// The caller frees these.
double *copy_of(const problem *p, const char *name);
double *zeros(size_t count);

// The squared distance of `state` from the input "target".
double misfit(const problem *p, const double *state);

// A scene_loader whose source is a problem.
wf_array *load_table(wf_context *ctx, wf_dtype dtype, const char *name, const void *source);

typedef struct reference {
    const char *workload;
    // No size is a multiple of a vector's width. A large problem has work for many threads; the other fills no vector.
    void (*make)(problem *p, bool is_large);
    double (*loss)(const problem *p);
} reference;

extern const reference wave_reference, cloth_reference, nbody_reference, fem_reference, mpm_reference,
    rollout_reference;

#endif
