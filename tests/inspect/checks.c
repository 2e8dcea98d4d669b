// WEFT_CHECK: where each NaN, infinity and race is reported, and what is let through.
#include "fixture.h"
#include "inspected.wf.h"
#include "lines.h"

#include <float.h>
#include <stdio.h>

static int open_checked(void **state)
{
    setenv("WEFT_CHECK", "races,finite", 1);
    return open_context(state);
}

#define CHECKED(name) cmocka_unit_test_setup_teardown(name, open_checked, close_context)

TEST(a_nan_is_traced_to_its_operation)
{
    wf_array *x = wf_reshape(FLOATS(0, 1, 2, 3, 4.5F, 6), WF_SHAPE(2, 3)), *y = wf_zeros(ctx, WF_VEC2, WF_SHAPE(2, 3));
    assert_ok(spread(ctx, WF_SHAPE(2, 3), x, 6, y));
    assert_refused(
        spread(ctx, WF_SHAPE(2, 3), x, 4, y), WF_ERROR_KERNEL,
        at("// the root",
           "spread: sqrt(-0.5) gives nan, which reaches element (1, 1) of 'y', in thread (1, 1) of launch 2"));
    assert_refused(wf_read(y, (wf_vec2[6]){{0}}, 6 * sizeof(wf_vec2)), WF_ERROR_KERNEL, "failed");
    wf_set_checks(ctx, 0);
    assert_ok(spread(ctx, WF_SHAPE(2, 3), x, 4, y));
}

TEST(overflows_are_found)
{
    wf_array *narrow = wf_zeros(ctx, WF_F16, WF_SHAPE(3));
    assert_refused(grow(ctx, WF_SHAPE(3), FLOATS(1, 2, 70000), narrow, FLOATS(0)), WF_ERROR_KERNEL,
                   at("// the half", "grow: 70000 as a wf_half gives inf, which reaches element (2) of 'narrow'"));
    assert_refused(
        grow(ctx, WF_SHAPE(2), FLOATS(1, 60000), narrow, FLOATS(3.4028e38F)), WF_ERROR_KERNEL,
        at("// the total", "grow: 3.4028e+38 + 6e+34 gives inf, which reaches element (0) of 'total', in thread (1)"));
}

// Each term is too small to change a float of that size, but the launch sums them in double first.
TEST(an_overflow_that_one_thread_at_a_time_would_miss_is_still_found)
{
    wf_array *x = wf_zeros(ctx, WF_F32, WF_SHAPE(100)), *narrow = wf_zeros(ctx, WF_F16, WF_SHAPE(100));
    wf_fill(x, &(float){1});
    assert_refused(grow(ctx, WF_SHAPE(100), x, narrow, FLOATS(FLT_MAX)), WF_ERROR_KERNEL,
                   "grow: element (0) of 'total' becomes inf through the order of a sum");
}

TEST(a_nan_from_the_host_is_found_where_it_is_used)
{
    wf_array *x = DOUBLES(1, NAN, 3, 4), *y = zeros(2);
    assert_ok(scale(ctx, WF_SHAPE(2), wf_slice(x, 0, 0, 4, 2), 2, y));
    assert_refused(scale(ctx, WF_SHAPE(2), x, 2, y), WF_ERROR_KERNEL, "scale: element (1) of 'x' is already nan");
    assert_refused(wf_sum(zeros(1), x, 0), WF_ERROR_KERNEL, "becomes nan, from nan in element (1) of");
}

TEST(intended_infinities_and_unused_nans_pass)
{
    wf_array *x = marked(DOUBLES(-1, 0, 3)), *best = zeros(2), *each = zeros(3);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_fill(best, &(double){INFINITY});
    nearest(ctx, WF_SHAPE(3), 3, x, best, each);
    scale(ctx, WF_SHAPE(3), each, 2, zeros(3));
    wf_axpy(each, 2, each);
    wf_tape_end(tape);
    wf_backward(tape, wf_slice(best, 0, 0, 1, 1));
    assert_values(wf_grad(x), -1, 1, 0);
    assert_refused(multiply(ctx, WF_SHAPE(3), each, zeros(3), zeros(3)), WF_ERROR_KERNEL, "inf * 0 gives nan");
}

// sqrt(x * x) has the gradient 0 at 0, by way of an infinite adjoint.
static wf_array *magnitudes(wf_array *x)
{
    wf_array *squares = zeros(2), *roots = zeros(2);
    multiply(ctx, WF_SHAPE(2), x, x, squares);
    root(ctx, WF_SHAPE(2), squares, roots);
    return roots;
}

TEST(an_infinite_adjoint_that_is_cancelled_passes)
{
    wf_array *x = marked(DOUBLES(0, -3));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = sum_of(magnitudes(x));
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 0, -1);
}

TEST(a_nan_in_an_adjoint_is_told_from_a_cancelled_infinity)
{
    wf_array *x = marked(DOUBLES(5, 0)), *scaled = zeros(2), *y = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    scale(ctx, WF_SHAPE(2), x, 3, scaled);
    doubled(ctx, WF_SHAPE(2), scaled, y);
    wf_array *loss = sum_of(magnitudes(y));
    wf_axpy(loss, 1, sum_of(y));
    wf_tape_end(tape);
    for (int run = 0; run < 2; run++) {
        assert_refused(wf_backward(tape, loss), WF_ERROR_KERNEL,
                       at("// the rule", "doubled: in the adjoint, 0 / 0 gives nan, which reaches the gradient of "
                                         "element (1) of 'x', in thread (1) of launch 2 of the tape"));
        assert_values(wf_grad(x), 0, 0);
        wf_replay(tape);
    }
}

TEST(an_adjoint_is_traced_through_its_stack_and_journal)
{
    wf_array *x = marked(DOUBLES(1, 2, 3.5, 4));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *y = zeros(4);
    walk(ctx, WF_SHAPE(4), x, 6, INTS(0), y);
    wf_array *loss = sum_of(y);
    wf_tape_end(tape);
    assert_refused(wf_backward(tape, loss), WF_ERROR_KERNEL,
                   at("// the walk", "walk: in the adjoint of sqrt, 1 / 0 gives inf, which reaches the gradient of "
                                     "element (2) of 'x', in thread (2) of launch 1"));
}

TEST(an_exploding_gradient_is_found_where_it_overflows)
{
    wf_array *x = marked(DOUBLES(0));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int t = 0; t < 10; t++)
        scale(ctx, WF_SHAPE(1), x, 0x1p300, x);
    wf_tape_end(tape);
    wf_backward(tape, x);
    assert_non_null(strstr(wf_error(ctx), "scale: in the adjoint of mul, "));
    assert_refused(0, WF_ERROR_KERNEL, "launch 7 of the tape");
}

TEST(a_tape_that_recomputes_is_searched_too)
{
    enum { LENGTH = 1024, STEPS = 60 };
    wf_array *x = marked(filled(WF_SHAPE(LENGTH), 0)), *y = filled(WF_SHAPE(LENGTH), 1), *roots = zeros(LENGTH);
    wf_tape *tape = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = sizeof(double[16][LENGTH])});
    for (int t = 0; t < STEPS; t++) {
        multiply_by(ctx, WF_SHAPE(LENGTH), y, x);
        if (t == 20) {
            root(ctx, WF_SHAPE(LENGTH), x, roots);
            wf_axpy(x, 1, roots);
        }
        add_product(ctx, WF_SHAPE(LENGTH), x, x, y);
    }
    wf_array *loss = sum_of(x);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_true(wf_tape_stats(tape).repeated > 0);
    assert_non_null(strstr(wf_error(ctx), "root: in the adjoint of sqrt, 1 / 0 gives inf"));
    assert_refused(0, WF_ERROR_KERNEL, "launch 42 of the tape");
}

static bool invert(const wf_call *call)
{
    const double *x = call->arrays[0].data;
    *(double *)call->arrays[1].data = 1 / *x;
    return true;
}

static bool invert_adjoint(const wf_call *call)
{
    const double *x = call->arrays[0].data;
    *(double *)call->arrays[0].gradient -= *(double *)call->arrays[1].gradient / (*x * *x);
    return true;
}

TEST(ops_and_own_steps_are_checked)
{
    static const wf_step_array arrays[] = {{"x", WF_F64, WF_READS, false}, {"y", WF_F64, WF_WRITES, false}};
    static const wf_step step = {"invert", 2, arrays, .forward = invert, .adjoint = invert_adjoint};
    assert_refused(wf_axpy(DOUBLES(1, 1e308), 2, DOUBLES(1, 1e308)), WF_ERROR_KERNEL, "wf_axpy: element (1) of");
    assert_refused(wf_run_step(ctx, &step, WF_SHAPE(1), (wf_array *[]){DOUBLES(0), zeros(1)}, NULL), WF_ERROR_KERNEL,
                   "invert: element (0) of 'y' becomes inf, from finite numbers, before launch 1");
    wf_array *x = marked(DOUBLES(1e-200)), *scaled = zeros(1), *y = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    scale(ctx, WF_SHAPE(1), x, 1, scaled);
    wf_run_step(ctx, &step, WF_SHAPE(1), (wf_array *[]){scaled, y}, NULL);
    wf_tape_end(tape);
    assert_refused(wf_backward(tape, y), WF_ERROR_KERNEL,
                   "invert: the adjoint makes -inf of the gradient of element (0) of 'x', after launch 1 of the tape");
    assert_refused(wf_vjp(tape, &(wf_seed){x, DOUBLES(NAN)}, 1, false), WF_ERROR_KERNEL, "seed are not finite");
}

TEST(races_are_found_with_no_tape)
{
    wf_array *x = DOUBLES(2, 3, 4);
    assert_ok(scatter_multiply(ctx, WF_SHAPE(3), x, INTS(2, 0, 1), zeros(3)));
    assert_refused(scatter_multiply(ctx, WF_SHAPE(3), x, INTS(1, 0, 1), zeros(3)), WF_ERROR_RACE, "element (1) of 'y'");
    wf_set_checks(ctx, WF_CHECK_FINITE);
    assert_ok(scatter_multiply(ctx, WF_SHAPE(3), x, INTS(1, 0, 1), zeros(3)));
}

TEST(unknown_checks_are_refused)
{
    assert_refused(wf_set_checks(ctx, 4), WF_ERROR_ARGUMENT, "WF_CHECK_FINITE");
    setenv("WEFT_CHECK", "finite,race", 1);
    wf_context *other = wf_context_create("cpu");
    assert_non_null(strstr(wf_error(other), "WEFT_CHECK is 'finite,race', but must be"));
    wf_context_destroy(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CHECKED(a_nan_is_traced_to_its_operation),
        CHECKED(overflows_are_found),
        CHECKED(an_overflow_that_one_thread_at_a_time_would_miss_is_still_found),
        CHECKED(a_nan_from_the_host_is_found_where_it_is_used),
        CHECKED(intended_infinities_and_unused_nans_pass),
        CHECKED(an_infinite_adjoint_that_is_cancelled_passes),
        CHECKED(a_nan_in_an_adjoint_is_told_from_a_cancelled_infinity),
        CHECKED(an_adjoint_is_traced_through_its_stack_and_journal),
        CHECKED(an_exploding_gradient_is_found_where_it_overflows),
        CHECKED(a_tape_that_recomputes_is_searched_too),
        CHECKED(ops_and_own_steps_are_checked),
        CHECKED(races_are_found_with_no_tape),
        CHECKED(unknown_checks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
