// A context that has joined all ranks, for each test.
#ifndef WEFT_TESTS_RANKS_H
#define WEFT_TESTS_RANKS_H

#include "fixture.h"

#include <weft/mpi.h>

// `next` and `previous` go round in a ring.
extern int rank, size, last, next, previous;

int join(void **state);

#define JOINED(name) cmocka_unit_test_setup_teardown(name, join, close_context)

// Sums it over the ranks, in place.
wf_array *total_of(wf_array *part);

// Each rank sends two numbers to the next, which multiplies them by the factors and the weights for its part of the
// loss.
wf_tape *record_product(wf_array *x, wf_array *factor, wf_array *weights, wf_array **loss);

int test_gradients(void);
int test_errors(void);

#endif
