// Holds the short cuts that follow from a thread's point against the C compiler, wherever in a vector their edges fall.
#include "interior.h"
#include "interior.wf.h"
#include "testing.h"

#include <string.h>

enum { LENGTH = 83, FAR = 1000 };

static void comparisons_turn_where_c_says(void **state)
{
    (void)state;
    wf_context *context = wf_context_create(NULL);
    wf_array *outcomes = wf_zeros(context, WF_I32, WF_SHAPE(LENGTH));
    for (int chosen = 0; chosen < COMPARISONS; chosen++) {
        for (int edge = -LENGTH; edge <= 3 * LENGTH; edge++) {
            edges given;
            int got[LENGTH];
            for (int k = 0; k < COMPARISONS; k++)
                given.p[k] = k == chosen ? edge : FAR;
            compare(context, WF_SHAPE(LENGTH), given, outcomes);
            assert_int_equal(wf_read(outcomes, got, sizeof got), WF_OK);
            for (int j = 0; j < LENGTH; j++)
                assert_int_equal(got[j], OUTCOMES);
        }
    }
    wf_context_destroy(context);
}

static void a_bad_index_is_caught_anywhere(void **state)
{
    (void)state;
    static const struct {
        int down, along;
        const char *message;
    } cases[] = {{0, 1, "index 64 is out of range for axis 1 of 'from', of extent 64, in thread (0, 63)"},
                 {0, 32, "index 64 is out of range for axis 1 of 'from', of extent 64, in thread (0, 32)"},
                 {0, -1, "index -1 is out of range for axis 1 of 'from', of extent 64, in thread (0, 0)"},
                 {0, INT32_MAX, "index 2147483647 is out of range for axis 1"},
                 {1, 0, "index 3 is out of range for axis 0 of 'from', of extent 3, in thread (2, 0)"},
                 {-1, 0, "index -1 is out of range for axis 0 of 'from', of extent 3, in thread (0, 0)"}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        wf_context *context = wf_context_create(NULL);
        wf_set_error_handler(context, NULL, NULL);
        wf_shape shape = WF_SHAPE(3, 64);
        fetch(context, shape, cases[k].down, cases[k].along, wf_zeros(context, WF_I32, shape),
              wf_zeros(context, WF_I32, shape));
        assert_int_equal(wf_sync(context), WF_ERROR_KERNEL);
        if (!strstr(wf_error(context), cases[k].message))
            fail_msg("%s", wf_error(context));
        wf_context_destroy(context);
    }
}

static void indices_wrap_as_in_c(void **state)
{
    (void)state;
    static const int periods[] = {1, 2, 7, 16, 17, 49, -5, 1 << 29, (1 << 29) + 1, 715827883, INT32_MAX};
    wf_context *context = wf_context_create(NULL);
    wf_array *remainders = wf_zeros(context, WF_I32, WF_SHAPE(LENGTH)),
             *quotients = wf_zeros(context, WF_I32, WF_SHAPE(LENGTH)),
             *wrapped = wf_zeros(context, WF_I32, WF_SHAPE(LENGTH));
    for (size_t k = 0; k < sizeof periods / sizeof *periods; k++) {
        for (int trial = 0; trial < 7 * LENGTH; trial++) {
            int64_t shift = (int64_t)(trial / LENGTH - 3) * periods[k] - trial % LENGTH;
            if (shift <= INT32_MIN || shift > INT32_MAX - LENGTH)
                continue;
            int left[LENGTH], times[LENGTH], places[LENGTH];
            wrap(context, WF_SHAPE(LENGTH), (int)shift, periods[k], remainders, quotients, wrapped);
            wf_read(wrapped, places, sizeof places);
            wf_read(remainders, left, sizeof left);
            assert_int_equal(wf_read(quotients, times, sizeof times), WF_OK);
            for (int j = 0; j < LENGTH; j++) {
                assert_int_equal(left[j], (j + shift) % periods[k]);
                assert_int_equal(places[j], (int)((unsigned)left[j] + (unsigned)periods[k]) % periods[k]);
                assert_int_equal(times[j], (j + shift) / periods[k]);
            }
        }
    }
    wf_context_destroy(context);
}

// All numbers are small integers, so every sum is exact.
static void check_folded(wf_context *context, int n, int shift)
{
    enum { rows = 5, MOST = rows * LENGTH };
    float from[MOST], got[MOST], gradient[MOST], wanted[MOST] = {0}, wanted_gradient[MOST] = {0};
    for (int k = 0; k < MOST; k++)
        from[k] = (float)(k * k % 31 + 1);
#define ADD(weight, row, column)                                \
    wanted[i * n + j] += (weight) * from[(row) * n + (column)], \
        wanted_gradient[(row) * n + (column)] += (weight) * from[i * n + j],
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < n; j++)
            FOLDED(ADD)(void) 0;
    wf_shape shape = WF_SHAPE(rows, n);
    wf_array *source = wf_from_host(context, WF_F32, shape, from), *target = wf_zeros(context, WF_F32, shape);
    wf_require_grad(source);
    wf_tape *tape = wf_tape_begin(context, NULL);
    fold_edges(context, shape, rows, n, shift, source, target);
    wf_tape_end(tape);
    wf_vjp(tape, &(wf_seed){target, source}, 1, false);
    size_t bytes = (size_t)n * rows * sizeof *got;
    wf_read(target, got, bytes);
    assert_int_equal(wf_read(wf_grad(source), gradient, bytes), WF_OK);
    assert_memory_equal(got, wanted, bytes);
    assert_memory_equal(gradient, wanted_gradient, bytes);
    wf_tape_destroy(tape);
}

static void a_stencil_wraps_and_clamps_as_in_c(void **state)
{
    (void)state;
    wf_context *context = wf_context_create(NULL);
    for (int n = 1; n <= LENGTH; n++)
        for (int shift = -20; shift <= 20; shift += 4)
            check_folded(context, n, shift);
    wf_context_destroy(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comparisons_turn_where_c_says), cmocka_unit_test(a_bad_index_is_caught_anywhere),
        cmocka_unit_test(indices_wrap_as_in_c), cmocka_unit_test(a_stencil_wraps_and_clamps_as_in_c)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
