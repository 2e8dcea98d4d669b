// Holds each way of reaching memory against the C compiler, with full, ragged and holed vectors. The maps are linear
// and the numbers small integers, so values and gradients are exact.
#include "accesses.h"
#include "accesses.wf.h"
#include "random.h"
#include "testing.h"

#include <string.h>

enum { MAX_N = 53, MAX_CELLS = ROWS * WIDE * MAX_N };

typedef void (*thread_function)(int64_t n, int64_t i, int64_t j, int64_t k, const double *x, double *y);
typedef wf_status (*launcher)(wf_context *, wf_shape, int, wf_array *, wf_array *, wf_array *, wf_array *);

#define THREAD(name, body, unused)                                                                  \
    static void name(int64_t n, int64_t i, int64_t j, int64_t k, const double *cells, double *sums) \
    {                                                                                               \
        typedef double real __attribute__((__unused__));                                            \
        const double(*x)[WIDE * n] = (const double(*)[WIDE * n]) cells;                             \
        double(*y)[WIDE * n] = (double(*)[WIDE * n]) sums;                                          \
        (void)j, (void)k;                                                                           \
        body;                                                                                       \
    }
EACH_PATTERN(THREAD, _)

typedef struct pattern {
    thread_function thread;
    launcher launch;
    wf_dtype dtype;
} pattern;

typedef struct scene {
    int n, at[ROWS * MAX_N], on[ROWS * MAX_N];
    double x[MAX_CELLS], weights[MAX_CELLS];
} scene;

static void apply(const pattern *self, const scene *given, const double *x, double *y)
{
    memset(y, 0, sizeof(double[MAX_CELLS]));
    for (int t = 0; t < ROWS * given->n; t++)
        if (given->on[t])
            self->thread(given->n, t / given->n, t % given->n, given->at[t], x, y);
}

static wf_array *upload(wf_context *context, wf_dtype dtype, int n, const double *cells)
{
    float narrow[MAX_CELLS];
    for (int c = 0; c < MAX_CELLS; c++)
        narrow[c] = (float)cells[c];
    return wf_from_host(context, dtype, WF_SHAPE(ROWS, (int64_t)WIDE * n),
                        dtype == WF_F32 ? (const void *)narrow : cells);
}

static void expect_cells(wf_array *array, const double *wanted)
{
    union {
        float narrow[MAX_CELLS];
        double wide[MAX_CELLS];
    } got;
    int64_t count = wf_array_count(array);
    assert_int_equal(wf_read(array, &got, (size_t)count * wf_array_dtype(array)->size), WF_OK);
    bool any = false;
    for (int c = 0; c < count; c++) {
        double cell = wf_array_dtype(array) == WF_F32 ? got.narrow[c] : got.wide[c];
        if (cell != wanted[c])
            fail_msg("cell %d of %d is %g, not %g", c, (int)count, cell, wanted[c]);
        any |= cell != 0;
    }
    assert_true(any);
}

static void check(const pattern *self, const scene *given)
{
    static double y[MAX_CELLS], unit[MAX_CELLS], gradient[MAX_CELLS];
    int n = given->n;
    for (int c = 0; c < ROWS * WIDE * n; c++) {
        unit[c] = 1;
        apply(self, given, unit, y);
        unit[c] = gradient[c] = 0;
        for (int r = 0; r < ROWS * WIDE * n; r++)
            gradient[c] += y[r] * given->weights[r];
    }
    apply(self, given, given->x, y);

    wf_context *context = wf_context_create(NULL);
    wf_array *x = upload(context, self->dtype, n, given->x);
    wf_seed seed = {upload(context, self->dtype, n, unit), upload(context, self->dtype, n, given->weights)};
    wf_array *at = wf_from_host(context, WF_I32, WF_SHAPE(ROWS, n), given->at);
    wf_array *on = wf_from_host(context, WF_I32, WF_SHAPE(ROWS, n), given->on);
    wf_require_grad(x);
    wf_tape *tape = wf_tape_begin(context, NULL);
    self->launch(context, WF_SHAPE(ROWS, n), n, at, on, x, seed.output);
    wf_tape_end(tape);
    wf_vjp(tape, &seed, 1, false);
    expect_cells(seed.output, y);
    expect_cells(wf_grad(x), gradient);
    wf_context_destroy(context);
}

static void agrees_with_c(void **state)
{
    static const int sizes[] = {7, 32, MAX_N};
    static scene given;
    uint64_t seed = 1;
    for (int trial = 0; trial < 6; trial++) {
        given.n = sizes[trial / 2];
        for (int t = 0; t < ROWS * given.n; t++) {
            given.at[t] = (int)(random_unit(&seed) * given.n);
            given.on[t] = trial % 2 || random_unit(&seed) < 0.6;
        }
        for (int c = 0; c < MAX_CELLS; c++) {
            given.x[c] = (int)(random_unit(&seed) * 19) - 9;
            given.weights[c] = (int)(random_unit(&seed) * 19) - 9;
        }
        check(*state, &given);
    }
}

int main(void)
{
#define LISTED(pattern_name, body, type)                 \
    {#pattern_name " " #type, agrees_with_c, NULL, NULL, \
     &(pattern){pattern_name, pattern_name##_##type, WF_DTYPE(type)}},
    const struct CMUnitTest tests[] = {EACH_REAL(LISTED)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
