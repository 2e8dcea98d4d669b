// wf_gradcheck finds planted faults, raises no false alarm, and says when it cannot tell.
#include "fixture.h"
#include "gradcheck.wf.h"

#include <weft/check.h>

#define FLOATS(...) wf_from_host(ctx, WF_F32, WF_SHAPE(COUNT(((float[]){__VA_ARGS__}))), (float[]){__VA_ARGS__})

static wf_gradcheck_report report;

static void check(wf_tape *tape, wf_array *loss)
{
    wf_tape_end(tape);
    wf_gradcheck(tape, loss, NULL, &report);
}

static void check_flawed_floats(int count, int flawed, float fault)
{
    wf_array *x = wf_zeros(ctx, WF_VEC3, WF_SHAPE(count)), *loss = FLOATS(0);
    wf_fill(x, &(wf_vec3){0.3f, -0.7f, 1.5f});
    wf_require_grad(x);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    flawed_floats(ctx, WF_SHAPE(count), x, flawed, fault, loss);
    check(tape, loss);
    assert_ptr_equal(report.array, x);
    wf_release(x);
}

TEST(a_tenth_of_a_percent_is_found_in_float)
{
    assert_ok(check_flawed_floats(5, 3, 0));
    assert_int_equal(report.comparisons, 15);
    assert_refused(check_flawed_floats(5, 3, 1e-3f), WF_ERROR_CHECK, "component 2 of element 3 of 'x' is wrong");
    assert_int_equal(report.verdict, WF_VERDICT_WRONG);
    assert_values(DOUBLES(report.reference, round(report.gradient * 1e5), round(report.error * 1e5)), 3, 300300, 100);
}

TEST(a_random_direction_leads_to_the_entry)
{
    assert_ok(check_flawed_floats(300, 217, 0));
    assert_int_equal(report.comparisons, 3);
    assert_int_equal(report.element, -1);
    assert_refused(check_flawed_floats(300, 217, 0.1f), WF_ERROR_CHECK, "component 2 of element 217 of 'x' is wrong");
    assert_values(DOUBLES(report.reference), 3);
}

TEST(a_billionth_is_found_in_double_at_any_scale)
{
    for (int exponent = -15; exponent <= 15; exponent += 15) {
        wf_array *x = marked(DOUBLES(pow(10, exponent))), *loss = zeros(1);
        for (int is_flawed = 0; is_flawed < 2; is_flawed++) {
            wf_tape *tape = wf_tape_begin(ctx, NULL);
            flawed_doubles(ctx, WF_SHAPE(1), x, is_flawed * 1e-9, loss);
            assert_refused(check(tape, loss), is_flawed ? WF_ERROR_CHECK : WF_OK, is_flawed ? "is wrong" : "");
        }
        wf_release(x);
    }
}

TEST(rounding_is_told_from_a_wrong_rule)
{
    wf_array *x = marked(FLOATS(1e-9f, 1)), *loss = FLOATS(0);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    flip(ctx, WF_SHAPE(1), x, loss);
    assert_refused(check(tape, loss), WF_ERROR_CHECK, "rounding");
    assert_values(DOUBLES(report.verdict, report.gradient, report.reference), WF_VERDICT_ROUNDING, 1, 5);

    wf_write(x, (float[]){1e-6f, 1}, 2 * sizeof(float));
    tape = wf_tape_begin(ctx, NULL);
    cancel(ctx, WF_SHAPE(1), x, loss);
    assert_refused(check(tape, loss), WF_ERROR_CHECK, "rounding");
}

TEST(an_infinite_slope_is_a_kink)
{
    wf_array *x = marked(DOUBLES(0)), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    root(ctx, WF_SHAPE(1), x, loss);
    assert_refused(check(tape, loss), WF_ERROR_CHECK, "no finite derivative");
    assert_int_equal(report.verdict, WF_VERDICT_KINK);
}

TEST(the_conventions_at_kinks_and_ties_agree)
{
    wf_array *x = marked(DOUBLES(1, 2, 2, 2, 0)), *best = marked(DOUBLES(2)), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    at_kinks(ctx, WF_SHAPE(1), x, loss);
    greatest(ctx, WF_SHAPE(5), x, INTS(0, 0, 0, 0, 0), best);
    dot(ctx, WF_SHAPE(1), best, best, loss);
    dot(ctx, WF_SHAPE(1), wf_select(x, 0, 4), wf_select(x, 0, 4), loss);
    assert_ok(check(tape, loss));
    assert_values(loss, report.loss);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), -2, 2.5, 3.5, 1, 0);
}

TEST(narrow_types_slots_and_the_library_agree)
{
    wf_array *x = marked(FLOATS(0.3f, 0.6f, 0.9f)), *loss = FLOATS(0);
    wf_array *halves = wf_zeros(ctx, WF_F16, WF_SHAPE(3)), *signs = wf_zeros(ctx, WF_I8, WF_SHAPE(3));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    through_halves(ctx, WF_SHAPE(3), x, halves, signs);
    sum_halves(ctx, WF_SHAPE(3), halves, signs, loss);
    assert_ok(check(tape, loss));
    assert_true(fabs(report.loss - (56 * pow(sin(0.9), 2) - 100 * pow(sin(0.6), 2))) < 1e-4);

    wf_array *y = zeros(6), *z = marked(DOUBLES(2, 3, 5));
    tape = wf_tape_begin(ctx, NULL);
    two_slots(ctx, WF_SHAPE(3), z, INTS(0, 0), y);
    loss = dot_of(y, DOUBLES(1, 2, 4, 8, 16, 32));
    assert_ok(check(tape, loss));
    assert_values(loss, report.loss);

    wf_mat22d matrix = {{{2, 0.3}, {0.5, 1.1}}};
    wf_array *m = marked(wf_from_host(ctx, WF_MAT22D, WF_SHAPE(1), &matrix));
    tape = wf_tape_begin(ctx, NULL);
    decompose(ctx, WF_SHAPE(1), m, loss);
    assert_ok(check(tape, loss));
    assert_values(loss, report.loss);
}

TEST(slots_are_followed_in_a_launch_without_an_adjoint)
{
    wf_array *x = marked(DOUBLES(1, 2, 4, 8, 16, 32)), *y = zeros(6);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    two_slots(ctx, WF_SHAPE(3), DOUBLES(2, 3, 5), INTS(0, 0), y);
    assert_ok(check(tape, dot_of(x, y)));
}

TEST(it_starts_from_the_first_contents_and_changes_nothing)
{
    wf_array *x = marked(filled(WF_SHAPE(100), 2)), *head = wf_slice(x, 0, 0, 3, 1);
    wf_fill(wf_grad(x), &(double){9});
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply_by(ctx, WF_SHAPE(3), head, head);
    multiply_by(ctx, WF_SHAPE(3), head, wf_slice(x, 0, 90, 84, -2));
    wf_array *loss = sum_of(x);
    wf_tape_end(tape);
    size_t used = wf_context_memory(ctx).used_bytes;
    wf_tape_statistics before = wf_tape_stats(tape);
    assert_ok(wf_gradcheck(tape, loss, NULL, &report));
    wf_tape_statistics after = wf_tape_stats(tape);
    assert_memory_equal(&before, &after, sizeof before);
    assert_int_equal(wf_context_memory(ctx).used_bytes, used);
    assert_values(DOUBLES(report.loss), 224);
    assert_values(head, 4, 4, 4);
    assert_values(wf_grad(head), 9, 9, 9);
    wf_backward(tape, loss);
    assert_values(wf_grad(head), 12, 12, 12);
}

TEST(a_tape_that_cannot_be_run_again_is_refused)
{
    wf_array *x = marked(DOUBLES(2)), *k = DOUBLES(3), *y = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(x, k);
    assert_refused(wf_gradcheck(tape, loss, NULL, NULL), WF_ERROR_TAPE, "still recording");
    wf_tape_end(tape);
    wf_fill(k, &(double){4});
    assert_refused(wf_gradcheck(tape, loss, NULL, NULL), WF_ERROR_TAPE, "written after it ended");
    wf_replay(tape);
    assert_ok(wf_gradcheck(tape, loss, NULL, NULL));
    assert_refused(wf_gradcheck(tape, NULL, NULL, NULL), WF_ERROR_ARGUMENT, "the loss is NULL");
    assert_refused(wf_gradcheck(NULL, loss, NULL, NULL), WF_ERROR_ARGUMENT, "the tape is NULL");
    assert_refused(wf_gradcheck(tape, loss, &(wf_gradcheck_options){.tolerance = -1}, NULL), WF_ERROR_ARGUMENT,
                   "negative");

    tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(1), x, k, y);
    wf_tape_pause(tape);
    wf_zero(k);
    wf_tape_resume(tape);
    assert_refused(check(tape, y), WF_ERROR_TAPE, "unrecorded during the recording");
}

static bool do_nothing(const wf_call *call)
{
    return call != NULL;
}

TEST(a_step_that_does_not_say_what_it_computes_is_refused)
{
    static const wf_step_array updated = {"x", WF_F64, WF_UPDATES, false};
    static const wf_step idle = {"idle", 1, &updated, .forward = do_nothing, .adjoint = do_nothing};
    wf_array *x = marked(DOUBLES(2));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_run_step(ctx, &idle, WF_SHAPE(1), &x, NULL);
    assert_refused(check(tape, dot_of(x, x)), WF_ERROR_TAPE, "cannot run the step idle");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_tenth_of_a_percent_is_found_in_float),
        IN_CONTEXT(a_random_direction_leads_to_the_entry),
        IN_CONTEXT(a_billionth_is_found_in_double_at_any_scale),
        IN_CONTEXT(rounding_is_told_from_a_wrong_rule),
        IN_CONTEXT(an_infinite_slope_is_a_kink),
        IN_CONTEXT(the_conventions_at_kinks_and_ties_agree),
        IN_CONTEXT(narrow_types_slots_and_the_library_agree),
        IN_CONTEXT(slots_are_followed_in_a_launch_without_an_adjoint),
        IN_CONTEXT(it_starts_from_the_first_contents_and_changes_nothing),
        IN_CONTEXT(a_step_that_does_not_say_what_it_computes_is_refused),
        IN_CONTEXT(a_tape_that_cannot_be_run_again_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
