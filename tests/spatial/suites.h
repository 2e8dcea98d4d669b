// The two groups of tests, and what they share.
#ifndef WEFT_TESTS_SPATIAL_SUITES_H
#define WEFT_TESTS_SPATIAL_SUITES_H

#include "fixture.h"
#include "queries.wf.h"
#include "random.h"

// Each returns the number of failures.
int test_against_brute_force(void);
int test_on_tapes(void);

// The faces of a square sheet of up to 16 x 16 vertices, as a new array.
wf_array *sheet_faces(int side);

#endif
