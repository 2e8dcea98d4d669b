// Sums into one element are exact to a rounding, and are in memory by the time that their thread looks.
#include "sums.wf.h"
#include "testing.h"

enum { MILLION = 1000000 };

static int open_context(void **state)
{
    *state = wf_context_create(NULL);
    return wf_set_threads(*state, 1);
}

static int close_context(void **state)
{
    wf_context_destroy(*state);
    return 0;
}

static void expect_floats(wf_array *array, const float *wanted)
{
    float got[3];
    size_t bytes = (size_t)wf_array_count(array) * sizeof *got;
    assert_int_equal(wf_read(array, got, bytes), WF_OK);
    assert_memory_equal(got, wanted, bytes);
}

static void each_row_is_summed_in_double(void **state)
{
    wf_array *sums = wf_zeros(*state, WF_F32, WF_SHAPE(3));
    sum_rows(*state, WF_SHAPE(3, MILLION), 0.1f, sums);
    expect_floats(sums, (float[]){100000, 100000, 100000});
}

static void one_thread_sums_in_double(void **state)
{
    wf_array *sum = wf_zeros(*state, WF_F32, WF_SHAPE(1));
    sum_in_a_loop(*state, WF_SHAPE(1), MILLION, 0.1f, sum);
    expect_floats(sum, (float[]){100000});
}

// The last element becomes 3 x (a + 1), where a is what it held.
static void an_adjoint_sees_its_own_sums(void **state)
{
    wf_array *x = wf_from_host(*state, WF_F32, WF_SHAPE(1), (float[]){2});
    wf_array *a = wf_from_host(*state, WF_F32, WF_SHAPE(3), (float[]){7, 7, 5});
    wf_require_grad(x);
    wf_require_grad(a);
    wf_tape *tape = wf_tape_begin(*state, NULL);
    chain(*state, WF_SHAPE(1), x, a);
    wf_tape_end(tape);
    wf_backward(tape, wf_slice(a, 0, 2, 3, 1));
    expect_floats(wf_grad(x), (float[]){18});
    expect_floats(wf_slice(wf_grad(a), 0, 2, 3, 1), (float[]){6});
}

static void an_old_value_includes_earlier_sums(void **state)
{
    wf_array *total = wf_zeros(*state, WF_F32, WF_SHAPE(1)), *seen = wf_zeros(*state, WF_F32, WF_SHAPE(1));
    add_then_look(*state, WF_SHAPE(1), total, seen);
    expect_floats(seen, (float[]){2});
    expect_floats(total, (float[]){3});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_is_summed_in_double),
        cmocka_unit_test(one_thread_sums_in_double),
        cmocka_unit_test(an_adjoint_sees_its_own_sums),
        cmocka_unit_test(an_old_value_includes_earlier_sums),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
