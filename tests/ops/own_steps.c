// Hand-written kernels and host functions on the tape.
#include "fixture.h"

#include <weft/ops.h>

// total += scale * x[i]^2, over a grid.
static bool add_squares(const wf_call *call)
{
    for (int64_t i = call->begin; i < call->end; i++) {
        double x = wf_load1_f64(&call->arrays[0], i);
        wf_atomic_add1_f64(&call->arrays[1], 0, *(const double *)call->values * x * x);
    }
    return true;
}

static bool add_squares_adjoint(const wf_call *call)
{
    for (int64_t i = call->begin; i < call->end; i++) {
        double x = wf_load1_f64(&call->arrays[0], i), adjoint = 0;
        wf_adj_atomic_add1_f64(&call->arrays[1], NULL, 0, &adjoint);
        wf_adj_load1_f64(&call->arrays[0], NULL, i, 2 * *(const double *)call->values * x * adjoint);
    }
    return true;
}

static const wf_step_array squares_arrays[] = {{"x", WF_F64, WF_READS, false}, {"total", WF_F64, WF_ADDS, false}};
static const wf_step squares = {
    "squares", 2, squares_arrays, sizeof(double), true, .forward = add_squares, .adjoint = add_squares_adjoint};

// y = 1 / x, as a solver is: its adjoint reads the result, and works in the result's gradient. It fails at 0.
static bool invert(const wf_call *call)
{
    const double *x = call->arrays[0].data;
    double *y = call->arrays[1].data;
    for (int64_t i = 0; i < call->arrays[0].extent[0]; i++) {
        if (x[i] == 0)
            return false;
        y[i] = 1 / x[i];
    }
    return true;
}

static bool invert_adjoint(const wf_call *call)
{
    const double *y = call->arrays[1].data;
    double *by_x = call->arrays[0].gradient, *by_y = call->arrays[1].gradient;
    for (int64_t i = 0; i < call->arrays[0].extent[0]; i++) {
        by_y[i] *= -y[i] * y[i];
        by_x[i] += by_y[i];
    }
    return !call->arrays[0].data;
}

static const wf_step_array inverse_arrays[] = {{"x", WF_F64, WF_READS, true}, {"y", WF_F64, WF_WRITES, false}};
static const wf_step inverse = {"inverse", 2, inverse_arrays, .forward = invert, .adjoint = invert_adjoint};

// x[0] *= x[1]
static bool scale_first(const wf_call *call)
{
    double *x = call->arrays->data;
    x[0] *= x[1];
    return true;
}

static bool scale_first_adjoint(const wf_call *call)
{
    const double *x = call->arrays->data;
    double *gradient = call->arrays->gradient;
    gradient[1] += x[0] * gradient[0];
    gradient[0] *= x[1];
    return true;
}

static const wf_step_array product_array = {"x", WF_F64, WF_UPDATES, false};
static const wf_step product = {"product", 1, &product_array, .forward = scale_first, .adjoint = scale_first_adjoint};

static wf_status run_inverse(const wf_step *step, wf_array *x, wf_array *y)
{
    return wf_run_step(ctx, step, WF_SHAPE(1), (wf_array *[]){x, y}, NULL);
}

TEST(a_kernel_runs_in_parallel_and_replays)
{
    wf_set_threads(ctx, 4);
    wf_array *x = marked(DOUBLES(3)), *loss = zeros(1);
    double scale = 0.5;
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_zero(loss);
    wf_run_step(ctx, &squares, WF_SHAPE(100000), (wf_array *[]){wf_broadcast(x, WF_SHAPE(100000)), loss}, &scale);
    wf_tape_end(tape);
    scale = 7;
    wf_fill_scalar(x, 2);
    wf_backward(tape, loss);
    assert_values(loss, 450000);
    assert_values(wf_grad(x), 300000);
    wf_replay(tape);
    wf_backward(tape, loss);
    assert_values(loss, 100000 * 0.5 * 4);
    assert_values(wf_grad(x), 200000);
}

TEST(a_host_function_keeps_its_result_through_any_view)
{
    for (int form = 0; form < 4; form++) {
        wf_array *x = marked(DOUBLES(2, 4)), *room = zeros(100);
        wf_array *y = (wf_array *[]){zeros(2), wf_slice(room, 0, 5, 7, 1), wf_slice(room, 0, 9, 3, -3), x}[form];
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        run_inverse(&inverse, x, y);
        wf_array *loss = dot_of(y, DOUBLES(4, 32));
        wf_fill_scalar(y, 9);
        wf_tape_end(tape);
        wf_backward(tape, loss);
        assert_values(loss, 10);
        assert_values(wf_grad(x), -1, -2);
    }
}

TEST(an_update_sees_the_old_contents)
{
    wf_array *x = marked(DOUBLES(3, 5));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_run_step(ctx, &product, WF_SHAPE(1), &x, NULL);
    wf_run_step(ctx, &product, WF_SHAPE(1), (wf_array *[]){wf_slice(x, 0, 1, -1, -1)}, NULL);
    wf_tape_end(tape);
    wf_backward(tape, wf_select(x, 0, 1));
    assert_values(x, 15, 75);
    assert_values(wf_grad(x), 25, 30);
}

TEST(failures_and_missing_adjoints_are_errors)
{
    wf_array *x = marked(DOUBLES(2)), *y = DOUBLES(6);
    wf_step forward_only = inverse;
    forward_only.adjoint = NULL;
    assert_refused(run_inverse(&inverse, INTS(1), y), WF_ERROR_ARGUMENT, "'x' must have dtype double");
    assert_refused(run_inverse(&inverse, x, NULL), WF_ERROR_ARGUMENT, "'y' is NULL");
    assert_refused(run_inverse(NULL, x, y), WF_ERROR_ARGUMENT, "needs a name");
    assert_values(y, 6);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    run_inverse(&forward_only, x, y);
    wf_tape_end(tape);
    assert_refused(wf_backward(tape, y), WF_ERROR_TAPE, "has no adjoint");
    wf_tape_destroy(tape);
    assert_refused(run_inverse(&inverse, DOUBLES(0), y), WF_ERROR_KERNEL, "forward function failed");
    assert_refused(wf_copy(x, y), WF_ERROR_KERNEL, "failed");
    wf_array *strided = wf_slice(zeros(4), 0, 0, 4, 2);
    assert_refused(run_inverse(&inverse, DOUBLES(1, 0), strided), WF_ERROR_KERNEL, "forward function failed");
    assert_refused(wf_sum(x, strided, 0), WF_ERROR_KERNEL, "failed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {IN_CONTEXT(a_kernel_runs_in_parallel_and_replays),
                                       IN_CONTEXT(a_host_function_keeps_its_result_through_any_view),
                                       IN_CONTEXT(an_update_sees_the_old_contents),
                                       IN_CONTEXT(failures_and_missing_adjoints_are_errors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
