// Bad calls and failed launches: each names its cause, sticks, and loses nothing.
#include "fixture.h"

TEST(a_launch_checks_its_arguments)
{
    wf_array *x = DOUBLES(1, 2), *y = DOUBLES(3, 4), *u = filled(WF_SHAPE(2, 2), 1);
    assert_refused(scale(ctx, WF_SHAPE(2), INTS(1, 2), 1, y), WF_ERROR_ARGUMENT,
                   "scale: 'x' must have dtype double, not int32_t");
    assert_refused(scale(ctx, WF_SHAPE(2), u, 1, y), WF_ERROR_ARGUMENT, "'x' must have rank 1, but has shape (2, 2)");
    assert_refused(scale(ctx, WF_SHAPE(2), NULL, 1, y), WF_ERROR_ARGUMENT, "'x' is NULL");
    assert_refused(next_row(ctx, WF_SHAPE(2), 3, 2, 0, x, u), WF_ERROR_ARGUMENT,
                   "'u' is declared with extent 3 on axis 0");
    assert_refused(cross_product(ctx, WF_SHAPE(4), 2, 2, u, u), WF_ERROR_ARGUMENT, "wf_tid(1)");
    assert_refused(scale(ctx, WF_SHAPE(-1), x, 1, y), WF_ERROR_ARGUMENT, "negative");
    assert_refused(scale(ctx, WF_SHAPE((int64_t)1 << 31), x, 1, y), WF_ERROR_ARGUMENT, "wf_tid");
    wf_context *other = wf_context_create("cpu");
    assert_refused(scale(ctx, WF_SHAPE(2), wf_zeros(other, WF_F64, WF_SHAPE(2)), 1, y), WF_ERROR_ARGUMENT,
                   "another context");
    assert_int_equal(wf_sync(other), WF_OK);
    wf_context_destroy(other);
    assert_values(y, 3, 4);
}

TEST(arrays_check_theirs)
{
    wf_array *x = DOUBLES(1, 2);
    assert_refused(wf_zeros(ctx, WF_F32, WF_SHAPE(INT64_MAX / 2, 4)), WF_ERROR_ARGUMENT, "overflows");
    assert_refused(wf_zeros(ctx, WF_F32, WF_SHAPE((int64_t)1 << 50)), WF_ERROR_MEMORY, "out of memory");
    assert_refused(wf_zeros(ctx, WF_F32, WF_SHAPE(1, 1, 1, 1, 1)), WF_ERROR_ARGUMENT, "rank is 5");
    assert_refused(wf_zeros(ctx, NULL, WF_SHAPE(1)), WF_ERROR_ARGUMENT, "dtype is NULL");
    assert_refused(wf_from_host(ctx, WF_F32, WF_SHAPE(1), NULL), WF_ERROR_ARGUMENT, "is NULL");
    assert_refused(wf_write(x, (double[]){0}, 8), WF_ERROR_ARGUMENT, "given 8 bytes");
    assert_refused(wf_copy(x, zeros(3)), WF_ERROR_ARGUMENT, "shapes differ: (2) and (3)");
    assert_refused(wf_copy(x, INTS(1, 2)), WF_ERROR_ARGUMENT, "dtypes differ");
    assert_refused(wf_copy(NULL, x), WF_ERROR_ARGUMENT, "is NULL");
    assert_refused(wf_fill(x, NULL), WF_ERROR_ARGUMENT, "is NULL");
    assert_refused(wf_require_grad(INTS(1)), WF_ERROR_ARGUMENT, "no floating-point part");
    assert_refused(wf_set_threads(ctx, -1), WF_ERROR_ARGUMENT, "-1");
    assert_values(x, 1, 2);
}

static void count_call(wf_status status, const char *message, void *calls)
{
    *(int *)calls += status == WF_ERROR_ARGUMENT && strstr(message, "negative");
}

TEST(the_first_error_sticks_and_its_nulls_are_accepted)
{
    int calls = 0;
    double value = 0;
    wf_array *x = DOUBLES(1);
    wf_set_error_handler(ctx, count_call, &calls);
    wf_array *bad = zeros(-1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    assert_null(tape);
    assert_null(wf_grad(marked(wf_slice(bad, 0, 0, 1, 1))));
    assert_int_equal(wf_zero(x), WF_ERROR_ARGUMENT);
    assert_int_equal(scale(ctx, WF_SHAPE(1), bad, 1, x), WF_ERROR_ARGUMENT);
    assert_true(wf_tape_end(tape) && wf_backward(tape, bad) && wf_replay(tape) && wf_read(bad, &value, sizeof value));
    assert_true(isnan(value));
    wf_tape_destroy(tape);
    wf_release(bad);
    assert_int_equal(calls, 1);
    wf_set_error_handler(ctx, NULL, NULL);
    assert_refused(0, WF_ERROR_ARGUMENT, "wf_zeros: the shape (-1) has a negative extent");
    assert_values(x, 1);
    assert_null(wf_zeros(NULL, WF_F32, WF_SHAPE(1)));
}

TEST(a_wild_index_fails_the_launch_and_spoils_its_tape)
{
    wf_array *x = marked(DOUBLES(1, 2)), *y = zeros(3), *z = zeros(6), *even = wf_slice(z, 0, 0, 6, 2);
    double values[6];
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(x, x);
    gather(ctx, WF_SHAPE(3), x, INTS(0, 2000000000, -5), y);
    wf_sync(ctx);
    assert_non_null(strstr(wf_error(ctx), "kernels.wf.c:"));
    assert_refused(0, WF_ERROR_KERNEL,
                   "gather: index 2000000000 is out of range for axis 0 of 'x', of extent 2, in thread (1)");
    wf_tape_end(tape);
    assert_refused(wf_backward(tape, loss), WF_ERROR_TAPE, "spoiled");
    assert_refused(wf_read(y, values, 3 * sizeof *values), WF_ERROR_KERNEL, "a launch that failed");
    assert_refused(scale(ctx, WF_SHAPE(3), y, 1, z), WF_ERROR_KERNEL, "a launch that failed");
    wf_zero(y);
    assert_values(y, 0, 0, 0);

    assert_refused(scale(ctx, WF_SHAPE(3), x, 1, even), WF_ERROR_KERNEL, "index 2");
    assert_refused(wf_read(z, values, sizeof values), WF_ERROR_KERNEL, "a launch that failed");
    wf_zero(even);
    assert_values(z, 0, 0, 0, 0, 0, 0);
}

TEST(a_division_by_zero_fails_the_launch)
{
    assert_refused(divide(ctx, WF_SHAPE(3), INTS(1, 2, 0), INTS(0, 0, 0)), WF_ERROR_KERNEL, "by zero, in thread (2)");
}

TEST(certain_races_are_refused)
{
    wf_array *x = DOUBLES(1, 2), *y = DOUBLES(3, 4, 5, 6), *u = filled(WF_SHAPE(6, 6), 1);
    assert_refused(write_first(ctx, WF_SHAPE(2), x, y), WF_ERROR_RACE, "same element of 'y'");
    assert_refused(scale(ctx, WF_SHAPE(2, 2), x, 1, y), WF_ERROR_RACE, "same element of 'y'");
    assert_refused(swap_pair(ctx, WF_SHAPE(2), y, y), WF_ERROR_RACE, "'a' and 'b' share an element");
    assert_refused(swap_pair(ctx, WF_SHAPE(6), wf_select(u, 0, 2), wf_select(u, 1, 3)), WF_ERROR_RACE,
                   "share an element");
    assert_refused(scale(ctx, WF_SHAPE(2), x, 1, wf_indexed(y, 0, INTS(1, 1))), WF_ERROR_RACE, "duplicate");
    assert_values(y, 3, 4, 5, 6);
    write_first(ctx, WF_SHAPE(1), x, y);
    swap_pair(ctx, WF_SHAPE(2), wf_slice(y, 0, 0, 4, 2), wf_slice(y, 0, 1, 4, 2));
    swap_pair(ctx, WF_SHAPE(2), wf_indexed(y, 0, INTS(3, 0)), wf_slice(y, 0, 1, 3, 1));
    assert_values(y, 6, 5, 4, 1);
}

TEST(other_races_are_found_while_recording)
{
    wf_tape_begin(ctx, NULL);
    assert_ok(scatter_multiply(ctx, WF_SHAPE(3), zeros(3), INTS(2, 0, 1), zeros(3)));
    assert_refused(scatter_multiply(ctx, WF_SHAPE(3), zeros(3), INTS(2, 0, 2), zeros(3)), WF_ERROR_RACE,
                   "element (2) of 'y'");
    assert_refused(shift_in_place(ctx, WF_SHAPE(2), zeros(3)), WF_ERROR_RACE, "element (1) of 'y'");
}

TEST(an_unknown_device_or_instruction_set_is_a_lasting_error)
{
    wf_context *absent = wf_context_create("abacus");
    wf_clear_error(absent);
    assert_null(wf_zeros(absent, WF_F32, WF_SHAPE(1)));
    assert_int_equal(wf_sync(absent), WF_ERROR_DEVICE);
    assert_non_null(strstr(wf_error(absent), "'abacus'"));
    wf_context_destroy(absent);

    setenv("WEFT_ISA", "mmx", 1);
    absent = wf_context_create("cpu");
    setenv("WEFT_ISA", wf_instruction_set(ctx), 1);
    assert_non_null(strstr(wf_error(absent), "WEFT_ISA is 'mmx'"));
    wf_context_destroy(absent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_launch_checks_its_arguments),
        IN_CONTEXT(arrays_check_theirs),
        IN_CONTEXT(the_first_error_sticks_and_its_nulls_are_accepted),
        IN_CONTEXT(a_wild_index_fails_the_launch_and_spoils_its_tape),
        IN_CONTEXT(a_division_by_zero_fails_the_launch),
        IN_CONTEXT(certain_races_are_refused),
        IN_CONTEXT(other_races_are_found_while_recording),
        IN_CONTEXT(an_unknown_device_or_instruction_set_is_a_lasting_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
