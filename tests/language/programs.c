// Kernels give the values that the C compiler gives for the same source, and the gradients of its differences.
#include "comparing.h"
#include "programs.wf.h"

#include <stdlib.h>

typedef struct program {
    const char *name;
    double (*function)(int lane, const double *x);
    wf_status (*launcher)(wf_context *, wf_shape, int32_t, wf_array *, wf_array *);
} program;

enum { MAX_PROGRAMS = 32, LANES = 131 };

static program programs[MAX_PROGRAMS];
static int program_count;

#define PROGRAM(name)                                                      \
    static double name(int lane, const double *x);                         \
    __attribute__((constructor)) static void add_##name(void)              \
    {                                                                      \
        programs[program_count++] = (program){#name, name, name##_kernel}; \
    }                                                                      \
    static double name(int lane, const double *x)

#include "programs.h"

static double slope(const program *test, int lane, double *x, int input)
{
    const double step = 1e-6, middle = x[input];
    x[input] = middle + step;
    double above = test->function(lane, x);
    x[input] = middle - step;
    double below = test->function(lane, x);
    x[input] = middle;
    return (above - below) / (2 * step);
}

static void agrees_with_c(void **state)
{
    const program *test = *state;
    double x[LANES][INPUTS], gradient[LANES][INPUTS], values[LANES], size = 0;
    uint64_t seed = 1;
    for (int k = 0; k < LANES * INPUTS; k++)
        x[k / INPUTS][k % INPUTS] = next_uniform(&seed, 0.1, 1);
    wf_context *context = wf_context_create(NULL);
    wf_array *inputs = wf_from_host(context, WF_F64, WF_SHAPE(LANES, INPUTS), x);
    wf_seed ones = {wf_zeros(context, WF_F64, WF_SHAPE(LANES)), wf_zeros(context, WF_F64, WF_SHAPE(LANES))};
    wf_fill(ones.weights, &(double){1});
    wf_require_grad(inputs);
    wf_tape *tape = wf_tape_begin(context, NULL);
    test->launcher(context, WF_SHAPE(LANES), LANES, inputs, ones.output);
    wf_tape_end(tape);
    wf_vjp(tape, &ones, 1, false);
    wf_read(ones.output, values, sizeof values);
    wf_read(wf_grad(inputs), gradient, sizeof gradient);
    expect_no_error(context);
    wf_context_destroy(context);

    for (int lane = 0; lane < LANES; lane++) {
        EXPECT_CLOSE(values[lane], test->function(lane, x[lane]), 1e-12, "lane %d", lane);
        for (int k = 0; k < INPUTS; k++) {
            EXPECT_CLOSE(gradient[lane][k], slope(test, lane, x[lane], k), 1e-6, "lane %d, input %d", lane, k);
            size += fabs(gradient[lane][k]);
        }
    }
    assert_true(size > 1);
}

int main(void)
{
    struct CMUnitTest tests[MAX_PROGRAMS] = {0};
    for (int k = 0; k < program_count; k++)
        tests[k] = (struct CMUnitTest){programs[k].name, agrees_with_c, NULL, NULL, &programs[k]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
