// The five planted faults of docs/debugging.md. Each is found by one call or one variable, and in the right place.
#include "capture.h"
#include "faults.wf.h"
#include "fixture.h"
#include "lines.h"

#include <weft/check.h>

static void reopen_with_check(const char *check)
{
    wf_context_destroy(ctx);
    setenv("WEFT_CHECK", check, 1);
    open_context(NULL);
    unsetenv("WEFT_CHECK");
}

TEST(a_wrong_adjoint_is_found_by_gradcheck)
{
    wf_array *x = marked(FLOATS(-1, 0, 2, 1)), *loss = FLOATS(0);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int t = 0; t < 12; t++)
        push(ctx, WF_SHAPE(4), x, 0.1F);
    wf_sum(loss, x, 0);
    wf_tape_end(tape);

    int first_past_5 = 1;
    for (double fastest = 2; fastest <= 5; first_past_5++)
        fastest += log1p(exp(fastest)) / 10;
    wf_gradcheck_report report;
    assert_refused(wf_gradcheck(tape, loss, NULL, &report), WF_ERROR_CHECK,
                   at("// the wrong rule", "push, call 11, launch 11 of the tape: the adjoint of component 0 of "
                                           "element 2 of 'x' is wrong"));
    assert_int_equal(report.launch, first_past_5);
    assert_ptr_equal(report.array, x);
    assert_true(fabs(report.gradient - 1.1 * 1.1) < 1e-6 && report.error > 1e-4 && report.error < 1e-3);
}

static void polar(const double *x, double *y, void *user)
{
    (void)user;
    y[0] = x[0] * cos(x[1]);
    y[1] = x[0] * sin(x[1]);
}

static void polar_jacobian(const double *x, double *jacobian, void *user)
{
    (void)user;
    jacobian[0] = cos(x[1]);
    jacobian[1] = x[0] * sin(x[1]); // the minus is missing
    jacobian[2] = sin(x[1]);
    jacobian[3] = x[0] * cos(x[1]);
}

TEST(a_wrong_sign_is_found_by_check_jacobian)
{
    wf_check_report report;
    assert_int_equal(wf_check_jacobian(polar, polar_jacobian, 2, 2, (double[]){2, 0.5}, NULL, &report), WF_ERROR_CHECK);
    assert_values(DOUBLES(report.verdict, report.row, report.column, report.claimed, report.reference),
                  WF_VERDICT_WRONG, 0, 1, 2 * sin(0.5), -2 * sin(0.5));
    assert_non_null(strstr(report.message, "the derivative of result 0 by x[1] is wrong"));
}

static wf_array *differentiate_penalty(void)
{
    wf_array *x = FLOATS(1, 2, -3, 4), *power = marked(FLOATS(2)), *loss = FLOATS(0);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    relax(ctx, WF_SHAPE(4), x, FLOATS(0, 0, 0, 0), 0.1F);
    penalty(ctx, WF_SHAPE(4), x, power, loss);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    return power;
}

TEST(a_nan_born_in_an_adjoint_is_found_by_check_finite)
{
    float slope = 0;
    assert_ok(wf_read(wf_grad(differentiate_penalty()), &slope, sizeof slope));
    assert_true(isnan(slope));
    reopen_with_check("finite");
    differentiate_penalty();
    assert_non_null(strstr(wf_error(ctx), "'power', in thread (2) of launch 2 of the tape"));
    assert_refused(0, WF_ERROR_KERNEL, at("// the NaN", "penalty: in the adjoint of pow, log(-3) gives nan"));
}

static wf_status deposit_twice_in_one_cell(void)
{
    return deposit(ctx, WF_SHAPE(4), FLOATS(1, 2, 3, 4), INTS(0, 2, 1, 2), FLOATS(0, 0, 0));
}

TEST(a_race_is_found_by_check_races)
{
    assert_ok(deposit_twice_in_one_cell());
    reopen_with_check("races");
    deposit_twice_in_one_cell();
    assert_non_null(strstr(wf_error(ctx), "element (2) of 'density'"));
    assert_true(strstr(wf_error(ctx), "thread (1)") || strstr(wf_error(ctx), "thread (3)"));
    assert_refused(0, WF_ERROR_RACE, at("// the race", "deposit: a race"));
}

// In the middle of the run the step is too long for the stiffest element. That one is at rest, so no value shows it.
TEST(an_exploding_gradient_is_found_by_a_watch)
{
    wf_array *first = marked(FLOATS(1, 0)), *x = FLOATS(0, 0), *stiffness = FLOATS(1, 16), *loss = FLOATS(0);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(x, first);
    for (int t = 0; t < 6; t++)
        relax(ctx, WF_SHAPE(2), x, stiffness, t == 2 || t == 3 ? 1 : 1 / 32.0F);
    wf_sum(loss, x, 0);
    wf_tape_end(tape);

    wf_watch(tape, x, "x", NULL, NULL);
    capture output = begin_capture();
    wf_backward(tape, loss);
    assert_non_null(strstr(end_capture(&output),
                           "adj x before relax (launch 5): norm 0.971205, least 0.25, greatest 0.938477, non-finite 0\n"
                           "adj x before relax (launch 4): norm 3.75, least -3.75, greatest 0, non-finite 0\n"
                           "adj x before relax (launch 3): norm 56.25, least 0, greatest 56.25, non-finite 0\n"
                           "adj x before relax (launch 2): norm 28.125, least 0, greatest 28.125, non-finite 0\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_wrong_adjoint_is_found_by_gradcheck),
        IN_CONTEXT(a_wrong_sign_is_found_by_check_jacobian),
        IN_CONTEXT(a_nan_born_in_an_adjoint_is_found_by_check_finite),
        IN_CONTEXT(a_race_is_found_by_check_races),
        IN_CONTEXT(an_exploding_gradient_is_found_by_a_watch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
