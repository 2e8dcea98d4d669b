// Memory that the program owns, and mapped arrays.
#include "fixture.h"

static const wf_wrap_options promise = {.writes_only_when_mapped = true};

TEST(kernels_work_in_the_programs_memory)
{
    double x[2] = {2, 3}, y[2] = {0}, gradient[2] = {9, 9};
    wf_array *a = wf_wrap(ctx, WF_F64, WF_SHAPE(2), x, &(wf_wrap_options){.gradient = gradient});
    wf_array *b = wf_wrap(ctx, WF_F64, WF_SHAPE(2), y, NULL);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(2), a, a, b);
    assert_true(y[0] == 4 && y[1] == 9);
    wf_array *loss = dot_of(a, b);
    wf_tape_end(tape);
    x[0] = y[1] = -1;
    wf_backward(tape, loss);
    assert_true(gradient[0] == 12 && gradient[1] == 27 && x[0] == -1);
    wf_vjp(tape, &(wf_seed){loss, DOUBLES(2)}, 1, true);
    assert_values(wf_grad(a), 36, 81);
    wf_zero(b);
    assert_true(y[0] == 0);
    wf_release(a);
    wf_release(b);
}

TEST(strides_leave_the_gaps_alone)
{
    double memory[15], gradient[15];
    for (int i = 0; i < 15; i++)
        memory[i] = gradient[i] = -1;
    wf_array *x = wf_wrap(ctx, WF_F64, WF_SHAPE(3, 3), memory + 6, &(wf_wrap_options){{32, -24}, gradient + 6, false});
    wf_fill(x, &(double){3});
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    square_column(ctx, WF_SHAPE(3), 3, 3, 1, x);
    wf_array *loss = sum_of(wf_select(x, 0, 2));
    wf_tape_end(tape);
    wf_backward(tape, loss);
    double values[] = {3, -1, -1, 9, 3, -1, 3, 9, 3, -1, 3, 9, -1, -1, 3};
    double slopes[] = {0, -1, -1, 0, 0, -1, 0, 0, 1, -1, 0, 6, -1, -1, 1};
    assert_memory_equal(memory, values, sizeof values);
    assert_memory_equal(gradient, slopes, sizeof slopes);
    wf_release(x);
}

TEST(a_constant_may_change_between_launches)
{
    double k = 2;
    wf_array *x = marked(DOUBLES(1)), *y = zeros(1), *factor = wf_wrap(ctx, WF_F64, WF_SHAPE(1), &k, NULL);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(1), factor, x, y);
    k = 5;
    multiply_by(ctx, WF_SHAPE(1), factor, y);
    wf_tape_end(tape);
    k = 100;
    wf_backward(tape, y);
    assert_values(wf_grad(x), 10);
    assert_refused(wf_replay(tape), WF_ERROR_TAPE, "unannounced");
    wf_release(factor);
}

TEST(a_gradient_carrier_may_not_change_unannounced)
{
    double value = 0;
    wf_array *x = marked(DOUBLES(3)), *y = wf_wrap(ctx, WF_F64, WF_SHAPE(1), &value, NULL);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(y, x);
    value *= 2;
    assert_refused(dot_of(y, y), WF_ERROR_TAPE, "changed unannounced");
    assert_refused(wf_map(y), WF_ERROR_TAPE, "carries a gradient");
    assert_refused(wf_tape_end(tape), WF_ERROR_TAPE, "changed unannounced");
    assert_refused(wf_backward(tape, y), WF_ERROR_TAPE, "spoiled");
    wf_release(y);
}

TEST(a_promise_saves_nothing_until_a_map)
{
    double values[100] = {2, 3};
    wf_array *x = marked(wf_wrap(ctx, WF_F64, WF_SHAPE(100), values, &promise)), *first = wf_select(x, 0, 0);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(x, x);
    wf_tape_end(tape);
    assert_int_equal(wf_tape_stats(tape).saved_bytes, on_gpu() ? sizeof values : 0); // a GPU needs a copy to read
    *(double *)wf_map(first) = 7;
    assert_refused(wf_zero(x), WF_ERROR_ARGUMENT, "is mapped");
    assert_refused(wf_unmap(x), WF_ERROR_ARGUMENT, "not mapped");
    wf_unmap(first);
    assert_ptr_equal(wf_map(x), values);
    values[1] = 8;
    wf_unmap(x);
    wf_backward(tape, loss);
    assert_values(wf_slice(wf_grad(x), 0, 0, 2, 1), 4, 6);
    assert_true(values[0] == 7 && values[1] == 8);
    wf_release(first);
    wf_release(x);
}

TEST(unmap_is_recorded_as_a_write)
{
    wf_array *x = marked(DOUBLES(1)), *k = zeros(1), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_zero(loss);
    for (int t = 1; t < 3; t++) {
        *(double *)wf_map(k) = 10 * t;
        wf_unmap(k);
        dot(ctx, WF_SHAPE(1), x, k, loss);
    }
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 30);
}

TEST(released_memory_is_never_touched)
{
    for (int promised = 0; promised < 2; promised++) {
        double *k = malloc(sizeof *k);
        *k = 5;
        wf_array *x = marked(DOUBLES(1)), *factor = wf_wrap(ctx, WF_F64, WF_SHAPE(1), k, promised ? &promise : NULL);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        wf_array *loss = dot_of(x, factor);
        wf_tape_end(tape);
        wf_release(factor);
        *(volatile double *)k = NAN;
        free(k);
        wf_backward(tape, loss);
        assert_values(wf_grad(x), 5);
        wf_replay(tape);
        assert_values(loss, 5);
    }
}

TEST(a_replay_sees_whether_the_program_reset_its_state)
{
    double value = 1;
    wf_array *k = DOUBLES(2), *y = wf_wrap(ctx, WF_F64, WF_SHAPE(1), &value, NULL);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply_by(ctx, WF_SHAPE(1), k, y);
    wf_tape_end(tape);
    assert_refused(wf_replay(tape), WF_ERROR_TAPE, "last run's result");
    value = 7;
    wf_replay(tape);
    assert_true(value == 14);
    wf_release(y);
}

TEST(memory_is_wrapped_once)
{
    static double memory[8];
    wf_wrap_options every_other = {.strides = {16}};
    assert_ok(wf_wrap(ctx, WF_F64, WF_SHAPE(4), memory, &every_other));
    assert_refused(wf_wrap(ctx, WF_F64, WF_SHAPE(2), memory + 1, NULL), WF_ERROR_ARGUMENT, "already wrapped");
    assert_refused(wf_wrap(ctx, WF_F64, WF_SHAPE(1), memory + 1, &(wf_wrap_options){.gradient = memory + 1}),
                   WF_ERROR_ARGUMENT, "already wrapped");
    assert_ok(wf_wrap(ctx, WF_F64, WF_SHAPE(4), memory + 1, &every_other));
    assert_refused(wf_wrap(ctx, WF_F64, WF_SHAPE(2, 2), memory, &(wf_wrap_options){.strides = {8, 8}}),
                   WF_ERROR_ARGUMENT, "make elements overlap");
    assert_refused(wf_wrap(ctx, WF_F64, WF_SHAPE(2), memory, &(wf_wrap_options){.strides = {1}}), WF_ERROR_ARGUMENT,
                   "not aligned");
    assert_refused(wf_wrap(ctx, WF_F64, WF_SHAPE(2), NULL, NULL), WF_ERROR_ARGUMENT, "is NULL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(kernels_work_in_the_programs_memory),
        IN_CONTEXT(strides_leave_the_gaps_alone),
        IN_CONTEXT(a_constant_may_change_between_launches),
        IN_CONTEXT(a_gradient_carrier_may_not_change_unannounced),
        IN_CONTEXT(a_promise_saves_nothing_until_a_map),
        IN_CONTEXT(unmap_is_recorded_as_a_write),
        IN_CONTEXT(released_memory_is_never_touched),
        IN_CONTEXT(a_replay_sees_whether_the_program_reset_its_state),
        IN_CONTEXT(memory_is_wrapped_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
