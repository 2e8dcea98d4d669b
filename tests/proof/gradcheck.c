// wf_gradcheck finds planted faults, raises no false alarm, and says when it cannot tell.
#include "fixture.h"
#include "gradcheck.wf.h"

#include <weft/check.h>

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
    for (int element = 17; element < 300; element += 50) {
        assert_refused(check_flawed_floats(300, element, 1e-3f), WF_ERROR_CHECK, "is wrong");
        assert_values(DOUBLES(report.element, report.component, report.reference), element, 2, 3);
    }
}

// The logistic map. Each step adds the squares of all but the first element, times `weight`, to the loss.
static void check_logistic_map(double rate, int steps, int first_flawed, double weight)
{
    wf_array *x = marked(DOUBLES(0.2, 0.3, 0.4, 0.6)), *y = zeros(4), *part = zeros(1), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int call = 1; call <= steps; call++) {
        multiply(ctx, WF_SHAPE(4), x, x, y);
        wf_axpy(y, -1, x);
        scale(ctx, WF_SHAPE(4), y, -rate, x);
        wf_zero(part);
        flawed_doubles(ctx, WF_SHAPE(1), wf_slice(x, 0, 3, 0, -2), call >= first_flawed ? 1e-9 : 0, part);
        wf_axpy(loss, call >= first_flawed ? weight : 1, part);
    }
    check(tape, loss);
    wf_release(x);
}

TEST(the_first_launch_at_fault_is_named_however_little_it_weighs)
{
    assert_ok(check_logistic_map(2.9, 9, 10, 1));
    assert_null(report.kernel);
    assert_refused(check_logistic_map(2.9, 9, 7, 1e-12), WF_ERROR_CHECK,
                   "flawed_doubles, call 7, launch 21 of the tape: the adjoint of component 0 of element 0 of 'x'");
    assert_string_equal(report.kernel, "flawed_doubles");
    assert_non_null(strstr(report.file, "gradcheck.wf.c"));
    double x = 0.6;
    for (int call = 1; call <= 7; call++)
        x = 2.9 * x * (1 - x);
    assert_values(DOUBLES(report.line, report.launch, report.call, report.reference * 1e12, round(report.error * 1e11)),
                  25, 21, 7, 2 * x, 100);
}

TEST(chaos_neither_feigns_a_fault_nor_hides_one)
{
    assert_refused(check_logistic_map(3.99, 90, 91, 1), WF_ERROR_CHECK, "rounding");
    assert_refused(check_logistic_map(3.99, 90, 88, 1), WF_ERROR_CHECK, "call 88");
    assert_int_equal(report.verdict, WF_VERDICT_WRONG);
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
    assert_refused(wf_gradcheck(tape, loss, &(wf_gradcheck_options){.most_entries = -1}, &report), WF_ERROR_CHECK,
                   "rounding");
    assert_values(DOUBLES(report.element, report.gradient, report.reference), 1, 1, 5);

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
    assert_string_equal(report.kernel, "root");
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

TEST(inputs_that_adjoints_kept_may_have_changed_since)
{
    double memory[] = {2, 3};
    wf_array *x = marked(filled(WF_SHAPE(100), 2)), *k = filled(WF_SHAPE(100), 3), *y = zeros(2);
    wf_array *wrapped = wf_wrap(ctx, WF_F64, WF_SHAPE(2), memory, NULL);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(2), x, wrapped, y);
    multiply_by(ctx, WF_SHAPE(2), y, x);
    multiply_by(ctx, WF_SHAPE(2), y, wf_slice(x, 0, 98, 100, 1));
    multiply_by(ctx, WF_SHAPE(100), x, k);
    wf_array *loss = dot_of(x, k);
    wf_tape_end(tape);
    wf_zero(wf_slice(x, 0, 40, 45, 1));
    wf_zero(k);
    memory[1] = 50;
    assert_ok(wf_gradcheck(tape, loss, NULL, &report));
    assert_values(DOUBLES(report.loss), 3 * (96 * 4 + 2 * 64 + 2 * 144));
    wf_release(wrapped);
}

TEST(a_tape_that_cannot_be_run_again_is_refused)
{
    wf_array *x = marked(DOUBLES(2)), *k = DOUBLES(3), *y = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(y, k);
    wf_array *loss = dot_of(x, y);
    assert_refused(wf_gradcheck(tape, loss, NULL, NULL), WF_ERROR_TAPE, "still recording");
    wf_tape_end(tape);
    wf_fill(k, &(double){4});
    assert_refused(wf_gradcheck(tape, loss, NULL, NULL), WF_ERROR_TAPE,
                   "'source' of wf_copy was written after it ended");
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

// ---- Hand-written steps

struct blemish {
    double factor; // of the adjoint of x[1]
    bool has_kink;
};

// y = sqrt(x) u, or |x - 1| u with a kink; total += x u; u = u u.
static bool blend(const wf_call *call)
{
    const double *x = call->arrays[0].data;
    double *u = call->arrays[1].data, *y = call->arrays[2].data, *total = call->arrays[3].data;
    for (int64_t i = call->begin; i < call->end; i++) {
        if (x[i] < 0)
            return false;
        y[i] = (((const struct blemish *)call->values)->has_kink ? fabs(x[i] - 1) : sqrt(x[i])) * u[i];
        *total += x[i] * u[i];
        u[i] *= u[i];
    }
    return true;
}

static bool blend_adjoint(const wf_call *call)
{
    const struct blemish *blemish = call->values;
    const double *x = call->arrays[0].data, *u = call->arrays[1].data;
    double *adj_x = call->arrays[0].gradient, *adj_u = call->arrays[1].gradient;
    const double *adj_y = call->arrays[2].gradient, *adj_total = call->arrays[3].gradient;
    for (int64_t i = call->begin; i < call->end; i++) {
        double value = blemish->has_kink ? fabs(x[i] - 1) : sqrt(x[i]);
        double slope = blemish->has_kink ? (x[i] > 1) - (x[i] < 1) : 0.5 / value;
        adj_x[i] += (slope * adj_y[i] + *adj_total) * u[i] * (i == 1 ? blemish->factor : 1);
        adj_u[i] = 2 * u[i] * adj_u[i] + value * adj_y[i] + x[i] * *adj_total;
    }
    return true;
}

static void check_blend(struct blemish second_call)
{
    static const wf_step_array arrays[] = {{"x", WF_F64, WF_READS, false},
                                           {"u", WF_F64, WF_UPDATES, false},
                                           {"y", WF_F64, WF_WRITES, true},
                                           {"total", WF_F64, WF_ADDS, false}};
    static const wf_step step = {
        "blend", 4, arrays, sizeof(struct blemish), .forward = blend, .adjoint = blend_adjoint};
    wf_array *x = marked(DOUBLES(1e-6, 2, 1)), *u = marked(DOUBLES(0.9, 1.1, -0.7)), *y = zeros(3),
             *loss = DOUBLES(1e6);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int call = 1; call <= 3; call++) {
        wf_run_step(ctx, &step, WF_SHAPE(3), (wf_array *[]){x, u, y, loss},
                    call == 2 ? &second_call : &(struct blemish){1, false});
        dot(ctx, WF_SHAPE(3), y, u, loss);
    }
    check(tape, loss);
    wf_release(x);
    wf_release(u);
}

TEST(a_hand_written_step_is_differenced)
{
    assert_ok(check_blend((struct blemish){1, false}));
    assert_true(report.comparisons == 6 && report.gradient != 0);
    assert_refused(check_blend((struct blemish){1 + 1e-9, false}), WF_ERROR_CHECK,
                   "blend, call 2: the adjoint of component 0 of element 1 of 'x' is wrong");
    assert_null(report.file);
    assert_refused(check_blend((struct blemish){1, true}), WF_ERROR_CHECK, "element 2 of 'x' cannot be confirmed");
    assert_int_equal(report.verdict, WF_VERDICT_KINK);
}

static bool sine(const wf_call *call)
{
    for (int64_t i = call->begin; i < call->end; i++)
        ((float *)call->arrays[0].data)[i] = sinf(((float *)call->arrays[0].data)[i]);
    return true;
}

static bool sine_adjoint(const wf_call *call)
{
    for (int64_t i = call->begin; i < call->end; i++)
        ((float *)call->arrays[0].gradient)[i] *= cosf(((float *)call->arrays[0].data)[i]) * *(float *)call->values;
    return true;
}

TEST(a_tenth_of_a_percent_is_found_in_a_hand_written_step)
{
    static const wf_step_array updated = {"x", WF_F32, WF_UPDATES, false};
    static const wf_step step = {"sine", 1, &updated, sizeof(float), true, .forward = sine, .adjoint = sine_adjoint};
    float angles[100];
    for (int is_flawed = 0; is_flawed < 2; is_flawed++) {
        for (int i = 0; i < 100; i++)
            angles[i] = (float)i / 40 - 1;
        wf_array *x = marked(wf_from_host(ctx, WF_F32, WF_SHAPE(100), angles)), *loss = FLOATS(0);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        for (int call = 1; call <= 5; call++)
            wf_run_step(ctx, &step, WF_SHAPE(100), &x, &(float){is_flawed && call == 4 ? 1.001f : 1});
        sum_floats(ctx, WF_SHAPE(100), x, loss);
        assert_refused(check(tape, loss), is_flawed ? WF_ERROR_CHECK : WF_OK, is_flawed ? "sine, call 4" : "");
        wf_release(x);
    }
}

// ---- Jacobians

TEST(both_jacobians_are_the_true_one)
{
    wf_array *x = marked(DOUBLES(2, 3, 5, 7)), *y = zeros(3), *some = wf_slice(x, 0, 2, -1, -1);
    wf_fill(wf_grad(x), &(double){9});
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    neighbours(ctx, WF_SHAPE(3), x, y);
    wf_tape_end(tape);
    double entries[9];
    for (int way = 0; way < 2; way++) {
        __typeof__(wf_jacobian_by_adjoints) *find = way ? wf_jacobian_by_differences : wf_jacobian_by_adjoints;
        assert_ok(find(tape, y, some, entries, sizeof entries));
        assert_values(wf_from_host(ctx, WF_F64, WF_SHAPE(9), entries), 0, 2, 3, 3, 5, 0, 7, 0, 0);
        assert_refused(find(tape, y, x, entries, sizeof entries), WF_ERROR_ARGUMENT, "3 rows of 4 doubles take 96");
        assert_true(isnan(entries[8]));
        assert_refused(find(tape, y, y, entries, sizeof entries), WF_ERROR_TAPE, "not given to wf_require_grad");
        assert_refused(find(tape, zeros(3), some, entries, sizeof entries), WF_ERROR_TAPE, "did not use the output");
    }
    assert_ok(wf_gradcheck_jacobian(tape, y, x, NULL, &report));
    assert_int_equal(report.comparisons, 12);
    assert_values(wf_grad(x), 9, 9, 9, 9);
    assert_refused(wf_gradcheck(tape, y, NULL, NULL), WF_ERROR_ARGUMENT, "must be one number");
}

TEST(a_jacobian_check_names_the_row_and_the_launch)
{
    wf_array *x = marked(DOUBLES(2, 3, 5, 7)), *y = zeros(3);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int row = 0; row < 3; row++)
        flawed_doubles(ctx, WF_SHAPE(1), wf_select(x, 0, row + 1), row == 1 ? 1e-9 : 0, wf_select(y, 0, row));
    wf_tape_end(tape);
    assert_refused(wf_gradcheck_jacobian(tape, y, x, NULL, &report), WF_ERROR_CHECK, "launch 2 of the tape: in row 1,");
    assert_values(DOUBLES(report.row, report.reference, report.loss), 1, 10, 25);
}

static int open_with_no_room(void **state)
{
    setenv("WEFT_TAPE_ROOM", "1", 1);
    int failure = open_context(state);
    unsetenv("WEFT_TAPE_ROOM");
    return failure;
}

#define WITH_NO_ROOM(name) {#name "_with_no_room", name, open_with_no_room, close_context, NULL}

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
        WITH_NO_ROOM(narrow_types_slots_and_the_library_agree),
        WITH_NO_ROOM(slots_are_followed_in_a_launch_without_an_adjoint),
        WITH_NO_ROOM(inputs_that_adjoints_kept_may_have_changed_since),
        IN_CONTEXT(slots_are_followed_in_a_launch_without_an_adjoint),
        IN_CONTEXT(it_starts_from_the_first_contents_and_changes_nothing),
        IN_CONTEXT(the_first_launch_at_fault_is_named_however_little_it_weighs),
        IN_CONTEXT(chaos_neither_feigns_a_fault_nor_hides_one),
        IN_CONTEXT(inputs_that_adjoints_kept_may_have_changed_since),
        IN_CONTEXT(a_hand_written_step_is_differenced),
        IN_CONTEXT(a_tenth_of_a_percent_is_found_in_a_hand_written_step),
        IN_CONTEXT(both_jacobians_are_the_true_one),
        IN_CONTEXT(a_jacobian_check_names_the_row_and_the_launch),
        IN_CONTEXT(a_tape_that_cannot_be_run_again_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
