// Random programs: launches of random kernels, fills and copies, on views of a few arrays.
#ifndef WEFT_TESTS_PROGRAM_H
#define WEFT_TESTS_PROGRAM_H

#include "kernel.h"

enum { MOST_STEPS = 7, MOST_ARRAYS = MOST_STEPS * MOST_PARAMETERS, MOST_EXTENT = 1024, MOST_SCALARS = 1 << 19 };

// It has one axis. Its scalars lie from `offset` on in a `contents`.
typedef struct array {
    element element;
    int count, offset;
    bool is_marked, is_weighed; // the loss is a weighted sum of some arrays
    bool is_wrapped, is_inner;  // it is created during the recording
    bool holds_slots;
} array;

// The scalars of all arrays, in doubles whatever their type.
typedef double contents[MOST_SCALARS];

// Made in this order: a component, a slice, a reshape, a cut of `pads`, a transposition, and indices on axis 0.
typedef struct view {
    int array;
    element element;
    int component;   // or -1
    int start, step; // a step of 0 is a broadcast
    int rank, extents[2], pads[2];
    bool is_transposed, is_indexed;
    int indices[MOST_EXTENT];
} view;

typedef enum action { LAUNCH, COPY, FILL, ZERO } action;

typedef struct step {
    action action;
    bool is_dropped; // while a failing program is shrunk
    const kernel *kernel;
    int grid[2];
    launch_values values; // a fill's number is the factor
    double cost_factor;   // misleads the runtime, which divides only costly launches and journals only cheap ones
    int view_count;
    view views[MOST_PARAMETERS];
} step;

typedef struct program {
    int threads, step_count, array_count, scalar_count;
    bool takes_slots;
    step steps[MOST_STEPS];
    array arrays[MOST_ARRAYS];
    contents first;
} program;

void random_program(program *self, uint64_t *seed, const kernel *kernels, int kernel_count);
void print_program(const program *self);

static inline int view_count(const view *self)
{
    return self->extents[0] * self->extents[1];
}

// Where in a `contents` the element at this row-major position begins.
int view_offset(const program *whole, const view *self, int position);

// Runs the program with the kernels that the C compiler built. If `found` is not NULL, threads take the slots that it
// has. Unless `jolt` is 0, each launch's inputs get errors of a few units in the last place.
void run_model(const program *self, const double *found, uint64_t jolt, double *last);

// Between the scalars of a `contents` and those in memory.
void put_scalar(element type, void *memory, int position, double value);
double get_scalar(element type, const void *memory, int position);

#endif
