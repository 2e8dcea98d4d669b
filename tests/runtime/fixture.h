// A context for each test, and short ways to make and check arrays of doubles.
#ifndef WEFT_TESTS_FIXTURE_H
#define WEFT_TESTS_FIXTURE_H

#include "kernels.wf.h"
#include "testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The present test's. Its teardown fails if an error is left on it.
extern wf_context *ctx;

int open_context(void **state);
int close_context(void **state);

bool on_gpu(void);
void skip_if_gpu_lacks(int64_t bytes);

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define IN_CONTEXT(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define DOUBLES(...) wf_from_host(ctx, WF_F64, WF_SHAPE(COUNT(((double[]){__VA_ARGS__}))), (double[]){__VA_ARGS__})
#define FLOATS(...) wf_from_host(ctx, WF_F32, WF_SHAPE(COUNT(((float[]){__VA_ARGS__}))), (float[]){__VA_ARGS__})
#define INTS(...) wf_from_host(ctx, WF_I32, WF_SHAPE(COUNT(((int[]){__VA_ARGS__}))), (int[]){__VA_ARGS__})

wf_array *zeros(int64_t count);
wf_array *filled(wf_shape shape, double value);
wf_array *marked(wf_array *array);

// A view of all the elements of a packed array, on one axis.
wf_array *flat(wf_array *array);

// A new array of one element, computed by a launch.
wf_array *dot_of(wf_array *a, wf_array *b);
wf_array *sum_of(wf_array *array);

void check_values(wf_array *array, const double *expected, int64_t count, const char *file, int line);
void check_error(wf_status status, const char *words, const char *file, int line);

#define assert_array(array, expected, count) check_values(array, expected, count, __FILE__, __LINE__)
#define assert_values(array, ...) assert_array(array, ((double[]){__VA_ARGS__}), COUNT(((double[]){__VA_ARGS__})))
#define assert_ok(call) ((void)(call), check_error(WF_OK, "", __FILE__, __LINE__))

// The call leaves this status, and a message with these words. The error is then cleared.
#define assert_refused(call, status, words) ((void)(call), check_error(status, words, __FILE__, __LINE__))

// From 0 up to `bound`.
int random_below(uint64_t *seed, int bound);

#endif
