// A random program as it is run with Weft.
#ifndef WEFT_TESTS_SESSION_H
#define WEFT_TESTS_SESSION_H

#include "program.h"

#include <weft/weft.h>

typedef struct session {
    const program *program;
    wf_context *context;
    wf_tape *tape; // NULL if the run was not recorded
    wf_array *arrays[MOST_ARRAYS], *loss;
    void *memory[MOST_ARRAYS]; // of the wrapped ones
    wf_kernel kernels[MOST_STEPS], duals[MOST_STEPS];
} session;

// `path` is a value of WEFT_PATH.
void run_session(session *self, const program *program, const char *path, bool records);
void close_session(session *self);

// Fills a `contents` with the arrays' values, or with their gradients and zeros for those that are not marked.
void read_values(session *self, double *values);
void read_gradients(session *self, double *gradients);

// Gives the arrays that the tape does not create their first contents again.
void restore_arrays(session *self);

// Overwrites all arrays, and releases some that are not marked.
void spoil_arrays(session *self);

#endif
