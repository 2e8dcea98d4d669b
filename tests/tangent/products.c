// wf_jvp, wf_hvp, wf_hessian and wf_gradient, against derivatives worked out on paper.
#include "capture.h"
#include "duals.wf.h"
#include "fixture.h"
#include "ir/primitive.h"

#include <weft/check.h>

static wf_array *like(wf_array *array)
{
    return wf_zeros(ctx, wf_array_dtype(array), wf_array_shape(array));
}

static wf_array *jvp(wf_tape *tape, wf_array *input, wf_array *direction, wf_array *output)
{
    wf_tangent result = {output, like(output)};
    wf_jvp(tape, &(wf_tangent){input, direction}, 1, &result, 1);
    return result.tangent;
}

static wf_array *hvp(wf_tape *tape, wf_array *loss, wf_array *input, wf_array *direction)
{
    wf_tangent result = {input, like(input)};
    wf_hvp(tape, loss, &(wf_tangent){input, direction}, 1, &result, 1);
    return result.tangent;
}

static wf_array *hessian(wf_tape *tape, wf_array *loss, wf_array *input, int size)
{
    wf_array *result = filled(WF_SHAPE(size, size), -1);
    wf_hessian(tape, loss, &input, 1, result);
    return result;
}

static wf_array *total_of(wf_array *array)
{
    wf_array *total = zeros(1);
    wf_sum(total, array, WF_ALL_AXES);
    return total;
}

#define RECORD(...)                               \
    ({                                            \
        wf_tape *new_ = wf_tape_begin(ctx, NULL); \
        __VA_ARGS__;                              \
        wf_tape_end(new_);                        \
        new_;                                     \
    })

// The loss is x0 a0^4 + x1 a1^4.
TEST(products_start_from_the_first_contents_and_change_nothing)
{
    wf_array *a = marked(DOUBLES(2, 3)), *x = marked(DOUBLES(5, 7)), *loss, *bystander = marked(DOUBLES(1));
    wf_tape *tape =
        RECORD(times_square(ctx, WF_SHAPE(2), a, x), times_square(ctx, WF_SHAPE(2), a, x), loss = total_of(x));
    wf_backward(tape, loss);
    wf_fill_scalar(wf_grad(bystander), 9);
    wf_fill_scalar(x, -1);
    wf_array *direction = DOUBLES(1, -1), *both = zeros(16);
    assert_values(jvp(tape, a, direction, x), 160, -756);
    assert_values(jvp(tape, x, direction, loss), -65);
    assert_values(jvp(tape, wf_slice(a, 0, 1, 2, 1), DOUBLES(2), a), 0, 2);
    assert_values(hvp(tape, loss, a, direction), 240, -756);
    assert_values(hvp(tape, loss, x, direction), 0, 0);
    wf_hessian(tape, loss, (wf_array *[]){a, x}, 2, wf_reshape(both, WF_SHAPE(4, 4)));
    assert_values(both, 240, 0, 32, 0, 0, 756, 0, 108, 32, 0, 0, 0, 0, 108, 0, 0);
    size_t used = wf_context_memory(ctx).used_bytes;
    wf_tangent in_place = {a, direction};
    wf_hvp(tape, loss, &in_place, 1, &in_place, 1);
    assert_int_equal(wf_context_memory(ctx).used_bytes, used);
    assert_values(direction, 240, -756);
    assert_values(x, -1, -1);
    assert_values(wf_grad(x), 16, 81);
    assert_values(wf_grad(bystander), 9);
    wf_backward(tape, loss);
    assert_values(wf_grad(a), 160, 756);
}

TEST(inputs_that_change_afterwards_are_kept_or_refused)
{
    double memory[] = {2};
    wf_array *wrapped = wf_wrap(ctx, WF_F64, WF_SHAPE(1), memory, NULL), *a = DOUBLES(3), *x = marked(DOUBLES(1));
    wf_tape *tape = RECORD(times_square(ctx, WF_SHAPE(1), wrapped, x), times_square(ctx, WF_SHAPE(1), a, x));
    memory[0] = 100;
    assert_values(jvp(tape, x, DOUBLES(1), x), 36);
    wf_release(wrapped);
    wf_array *view = flat(a);
    wf_release(a);
    assert_values(jvp(tape, x, DOUBLES(1), x), 36);
    wf_zero(view);
    assert_refused(jvp(tape, x, DOUBLES(1), x), WF_ERROR_TAPE, "written after it ended");
}

// runtime/kernels.wf.c is built without tangents.
TEST(a_kernel_needs_tangents_only_if_one_passes_through_it)
{
    wf_array *x = marked(DOUBLES(2, 3)), *y = zeros(2), *other = marked(DOUBLES(1)), *loss;
    wf_tape *tape =
        RECORD(wf_copy(y, x), scale(ctx, WF_SHAPE(1), DOUBLES(4), 2, y), times_square(ctx, WF_SHAPE(2), x, y),
               scale(ctx, WF_SHAPE(1), other, 3, zeros(1)), loss = total_of(y));
    assert_values(jvp(tape, x, DOUBLES(1, 1), y), 32, 27);
    assert_values(hvp(tape, loss, x, DOUBLES(1, 1)), 16, 18);
    assert_refused(jvp(tape, other, DOUBLES(1), y), WF_ERROR_TAPE, "scale was built without tangents");
    assert_values(y, 32, 27);
}

TEST(zero_times_infinity_is_zero_and_hides_no_second_derivative)
{
    wf_array *x = marked(DOUBLES(-1, 0, 2, 0, 0)), *y = zeros(4), *loss;
    wf_tape *tape = RECORD(awkward(ctx, WF_SHAPE(1), x, y), loss = total_of(y));
    assert_values(jvp(tape, x, DOUBLES(1, 1, 1, 1, 1), y), -2, 0, log(2), 0);
    assert_values(hvp(tape, loss, x, DOUBLES(1, 1, 1, 0, 1)), 2, 2, 0, 0.5, 0);
}

// The first maximum ties two products with the array's own value, and nothing reaches the third.
TEST(tied_extremes_share_their_tangents)
{
    wf_array *all = marked(DOUBLES(2, 3, 1, 5, 3, 2, 4, 1, 6, 0, 8)), *loss;
    wf_array *factor = wf_slice(all, 0, 0, 4, 1), *x = wf_slice(all, 0, 4, 8, 1), *best = wf_slice(all, 0, 8, 11, 1);
    wf_tape *tape = RECORD(peak(ctx, WF_SHAPE(4), factor, INTS(0, 0, 1, 1), x, best), loss = total_of(best));
    wf_array *direction = DOUBLES(1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12);
    assert_values(jvp(tape, all, direction, best), (13 + 22 + 10) / 3.0, 44, 12);
    assert_values(jvp(tape, all, direction, x), 13, 22, 19, 44);
    assert_values(hvp(tape, loss, all, direction), 5 / 3.0, 2, 0, 8, 1 / 3.0, 2 / 3.0, 0, 4, 0, 0, 0);
}

// Along x itself, the tangent of each square is twice that square, in whichever slot it landed.
TEST(slots_are_those_of_the_recording)
{
    enum { THREADS = 40000 };
    static double expected[2 * THREADS];
    wf_array *x = marked(filled(WF_SHAPE(THREADS), 1)), *y = zeros(2 * THREADS), *loss;
    wf_inclusive_scan(x, x, 0);
    wf_set_threads(ctx, 3);
    wf_tape *tape = RECORD(take_slot(ctx, WF_SHAPE(THREADS), x, INTS(0, 0), y), loss = total_of(y));
    wf_read(y, expected, sizeof expected);
    for (int k = 0; k < 2 * THREADS; k++)
        expected[k] *= 2;
    wf_set_threads(ctx, 1);
    assert_array(jvp(tape, x, x, y), expected, 2 * THREADS);
    assert_values(total_of(hvp(tape, loss, x, x)), THREADS * (THREADS + 1.0));
}

TEST(a_thread_sees_the_tangents_of_its_own_writes)
{
    wf_array *x = marked(DOUBLES(3)), *y = zeros(2);
    wf_tape *tape = RECORD(read_back(ctx, WF_SHAPE(1), INTS(0), INTS(0), x, y));
    assert_values(jvp(tape, x, DOUBLES(1), y), 1, 6);
    assert_values(hvp(tape, x, x, DOUBLES(1)), 2);
}

// The loss is the sum of a^1200. With no budget, the product would keep 2.4 MB.
TEST(products_keep_to_the_tapes_budget)
{
    enum { COUNT = 500, STEPS = 300, BUDGET = 1 << 20 };
    wf_array *a = marked(filled(WF_SHAPE(COUNT), 1)), *x = filled(WF_SHAPE(COUNT), 1), *y = zeros(2L * COUNT);
    wf_array *counts = INTS(0, 0), *ones = filled(WF_SHAPE(COUNT), 1);
    wf_tape *tape = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = BUDGET});
    for (int t = 0; t < STEPS; t++)
        times_square(ctx, WF_SHAPE(COUNT), a, x);
    take_slot(ctx, WF_SHAPE(COUNT), x, counts, y);
    wf_array *loss = total_of(y);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(jvp(tape, a, ones, loss), 4.0 * STEPS * COUNT);
    assert_values(total_of(hvp(tape, loss, a, ones)), 4.0 * STEPS * (4 * STEPS - 1) * COUNT);
    assert_true(on_gpu() || wf_context_memory(ctx).peak_bytes < 2UL * BUDGET);
}

// Stands for a sum that rounds differently each time: it gives 1, then -1, and so on.
static bool waver(const wf_call *call)
{
    static int calls;
    *(double *)call->arrays[0].data = calls++ % 2 ? -1 : 1;
    return true;
}

TEST(a_thread_that_strays_to_another_counter_is_an_error)
{
    static const wf_step_array arrays[] = {{"x", WF_F64, WF_WRITES, false}, {"tan_x", WF_F64, WF_WRITES, false}};
    static const wf_step dual = {"wavering", 2, arrays, .forward = waver};
    static const wf_step wavering = {"wavering", 1, arrays, .forward = waver, .dual = &dual};
    wf_array *x = marked(DOUBLES(1, 2)), *y = zeros(8), *first = wf_slice(x, 0, 0, 1, 1);
    wf_tape *tape =
        RECORD(wf_run_step(ctx, &wavering, WF_SHAPE(1), &first, NULL), take_slot(ctx, WF_SHAPE(2), x, INTS(3, 0), y));
    assert_refused(jvp(tape, x, DOUBLES(1, 1), y), WF_ERROR_TAPE, "cannot keep to its recorded slots");
}

TEST(structs_have_tangents_and_nothing_prints_again)
{
    wf_array *bodies =
        marked(wf_from_host(ctx, WF_DTYPE(body), WF_SHAPE(1), &(body){.id = 7, .mass = 2, .place = {0, 3, 0}}));
    wf_array *loss = zeros(1);
    capture printed = begin_capture();
    wf_tape *tape = RECORD(inertia(ctx, WF_SHAPE(1), bodies, loss));
    wf_array *slope = jvp(tape, bodies, bodies, loss), *second = zeros(16);
    wf_hessian(tape, loss, (wf_array *[]){wf_field(bodies, "mass"), wf_field(bodies, "place")}, 2,
               wf_reshape(second, WF_SHAPE(4, 4)));
    wf_sync(ctx);
    assert_string_equal(end_capture(&printed), "7\n");
    assert_values(slope, 3 * 126);
    assert_values(second, 0, 0, 42, 0, 0, 0, 0, 0, 42, 0, 28, 0, 0, 0, 0, 0);
}

TEST(a_custom_adjoint_needs_a_custom_tangent)
{
    wf_array *x = marked(DOUBLES(1.5)), *y = zeros(1);
    wf_tape *tape = RECORD(custom(ctx, WF_SHAPE(1), x, DOUBLES(5), y));
    assert_values(y, 2 * 5 + 3);
    assert_values(jvp(tape, x, DOUBLES(1), y), 3 * 5 + 2);
    assert_values(hvp(tape, y, x, DOUBLES(1)), 2 * 5);
    tape = RECORD(custom(ctx, WF_SHAPE(1), DOUBLES(5), x, y));
    assert_refused(jvp(tape, x, DOUBLES(1), y), WF_ERROR_TAPE, "has a WF_ADJOINT but no WF_TANGENT");
}

// y = x * x
static bool square(const wf_call *call)
{
    const double *x = call->arrays[0].data;
    *(double *)call->arrays[1].data = *x * *x;
    return true;
}

static bool square_dual(const wf_call *call)
{
    *(double *)call->arrays[3].data = 2 * *(double *)call->arrays[0].data * *(double *)call->arrays[2].data;
    return square(call);
}

static double adjoint_in(const wf_view *view)
{
    return view->gradient ? *(double *)view->gradient : 0;
}

static bool square_dual_adjoint(const wf_call *call)
{
    const wf_view *x = &call->arrays[0], *tan_x = &call->arrays[2];
    double by_y = adjoint_in(&call->arrays[1]), by_tangent = adjoint_in(&call->arrays[3]);
    if (x->gradient)
        *(double *)x->gradient += 2 * *(double *)x->data * by_y + 2 * *(double *)tan_x->data * by_tangent;
    if (tan_x->gradient)
        *(double *)tan_x->gradient += 2 * *(double *)x->data * by_tangent;
    return true;
}

TEST(a_step_of_the_programs_own_needs_a_dual)
{
    static const wf_step_array arrays[] = {{"x", WF_F64, WF_READS, false},
                                           {"y", WF_F64, WF_WRITES, false},
                                           {"tan_x", WF_F64, WF_READS, false},
                                           {"tan_y", WF_F64, WF_WRITES, false}};
    wf_step dual = {"square's dual", 4, arrays, .forward = square_dual},
            step = {"square", 2, arrays, .forward = square};
    wf_array *x = marked(DOUBLES(3)), *one = DOUBLES(1), *twice[] = {x, x};
    wf_tape *tape =
        RECORD(wf_run_step(ctx, &step, WF_SHAPE(1), twice, NULL), wf_run_step(ctx, &step, WF_SHAPE(1), twice, NULL));
    assert_refused(jvp(tape, x, one, x), WF_ERROR_TAPE, "has no dual");
    step.dual = &step;
    assert_refused(jvp(tape, x, one, x), WF_ERROR_ARGUMENT, "and 4 arrays");
    step.dual = &dual;
    assert_values(jvp(tape, x, one, x), 108);
    assert_refused(hvp(tape, x, x, one), WF_ERROR_TAPE, "has no adjoint");
    dual.adjoint = square_dual_adjoint;
    assert_values(hvp(tape, x, x, one), 108);
    wf_tape_destroy(tape);
}

// The energy is k (length - rest)^3, at an end of (3, 4), a rest length of 3 and k = 10.
TEST(a_force_from_an_energy_has_derivatives_of_its_own)
{
    wf_array *x = marked(DOUBLES(3, 4, 3, 10)), *force = zeros(3), *by_rest = wf_slice(force, 0, 2, 3, 1);
    wf_tape *tape = RECORD(pull(ctx, WF_SHAPE(1), x, 3, force));
    assert_values(force, 72, 96, -120);
    wf_backward(tape, by_rest);
    assert_values(wf_grad(x), -72, -96, 120, -12);
    assert_values(jvp(tape, x, DOUBLES(0, 0, 1, 0), force), -72, -96, 120);
    assert_values(hvp(tape, by_rest, x, DOUBLES(0, 0, 1, 0)), 36, 48, -60, 12);
}

// It computes t'(2x) + x t''(2x) for t = tanh, which is 1 - 8 x^2 near zero.
TEST(gradients_nest)
{
    wf_array *x = marked(DOUBLES(0)), *y = zeros(1);
    wf_tape *tape = RECORD(nested(ctx, WF_SHAPE(1), x, y));
    assert_values(y, 1);
    assert_values(hvp(tape, y, x, DOUBLES(1)), -16);
}

static wf_array *matrix(double a, double b, double c, double d)
{
    return wf_from_host(ctx, WF_MAT22D, WF_SHAPE(1), (double[]){a, b, c, d});
}

// The cosine is p / hypot(p, q), for the trace p and q = m[1][0] - m[0][1].
TEST(the_polar_decomposition_has_second_derivatives_even_at_the_identity)
{
    wf_array *m = marked(matrix(1, 0, 0, 1)), *y = zeros(1);
    wf_tape *tape = RECORD(turn(ctx, WF_SHAPE(1), m, y));
    assert_values(hessian(tape, y, m, 4), 0, 0, 0, 0, 0, -0.25, 0.25, 0, 0, 0.25, -0.25, 0, 0, 0, 0, 0);
    wf_copy(m, matrix(1, -1, 3, 2));
    wf_replay(tape);
    double by_pp = -3 * 3 * 16 / 3125.0, by_pq = 4 * (2 * 9 - 16) / 3125.0;
    assert_values(hvp(tape, y, m, matrix(1, 0, 0, 0)), by_pp, -by_pq, by_pq, by_pp);
}

TEST(singular_values_have_one_derivative)
{
    wf_array *m = marked(matrix(3, 0, 0, 2)), *y = zeros(1), *direction = matrix(5, 6, 7, 8);
    wf_tape *tape = RECORD(stretch(ctx, WF_SHAPE(1), m, y));
    assert_values(jvp(tape, m, direction, y), 5);
    assert_refused(hvp(tape, y, m, direction), WF_ERROR_TAPE, "can be differentiated only once");
    tape = RECORD(stress(ctx, WF_SHAPE(1), m, y));
    assert_values(y, 1);
    assert_refused(wf_backward(tape, y), WF_ERROR_TAPE, "can be differentiated only once");
    assert_refused(jvp(tape, m, direction, y), WF_ERROR_TAPE, "can be differentiated only once");
}

// The result is cos(x / 2) + 2 x. The angles lie on either side of where the series end.
TEST(rotations_are_smooth_where_there_is_none)
{
    const double angles[] = {0, 0.009, 0.02, 0.09, 0.7};
    for (int k = 0; k < COUNT(angles); k++) {
        wf_array *x = marked(DOUBLES(angles[k])), *y = zeros(1);
        wf_tape *tape = RECORD(half_cosines(ctx, WF_SHAPE(1), x, y));
        assert_values(hvp(tape, y, x, DOUBLES(1)), -cos(angles[k] / 2) / 4);
    }
}

// A formula for a slope can be right at zero, and yet have the wrong derivative there.
TEST(every_slope_can_be_differentiated_twice_more)
{
    const double points[][2] = {{0.3, 1.7}, {1.6, 0.7}, {0, 2}, {0.4, 0}};
    for (int row = OP_SIN - 3; row < OP_COUNT; row++) {
        int id = row >= OP_SIN ? row : (int[]){OP_DIV, OP_SQRT, OP_RSQRT}[OP_SIN - 1 - row], smooth = 0;
        for (int k = 0; k < COUNT(points); k++) {
            wf_array *x = marked(DOUBLES(points[k][0], points[k][1])), *y = zeros(1);
            wf_tape *tape = RECORD(slope_of_row(ctx, WF_SHAPE(1), x, id, y));
            wf_gradcheck_report report;
            smooth += wf_gradcheck(tape, y, &(wf_gradcheck_options){.jvp = true, .hvp = true}, &report) == WF_OK;
            if (report.verdict == WF_VERDICT_WRONG)
                fail_msg("row %d at point %d: %s", id, k, wf_error(ctx));
            wf_clear_error(ctx);
            wf_release(x);
        }
        assert_true(smooth > 0);
    }
}

// Each entry is checked, and then random directions are.
TEST(gradcheck_finds_the_product_and_the_entry_at_fault)
{
    wf_array *x = marked(DOUBLES(1, 2, 3, 4, 5));
    for (int trial = 0; trial < 6; trial++) {
        int fault = trial % 3;
        wf_array *loss = zeros(1);
        wf_tape *tape = RECORD(cubes(ctx, WF_SHAPE(5), x, 3, fault, loss));
        wf_gradcheck_report report;
        wf_gradcheck(tape, loss, &(wf_gradcheck_options){.most_entries = -(trial / 3), .jvp = true, .hvp = true},
                     &report);
        if (fault == 0) {
            check_error(WF_OK, "", __FILE__, __LINE__);
            assert_int_equal(report.comparisons, trial ? 9 : 15);
            continue;
        }
        check_error(WF_ERROR_CHECK, fault == 1 ? "from wf_jvp" : "from wf_hvp", __FILE__, __LINE__);
        assert_int_equal(report.verdict, WF_VERDICT_WRONG);
        assert_int_equal(report.derivative, fault == 1 ? WF_DERIVATIVE_JVP : WF_DERIVATIVE_HVP);
        assert_int_equal(report.element, 3);
        assert_true(fabs(report.gradient - (fault == 1 ? 96 : 0)) < 1e-9 && fabs(report.reference) > 40);
    }
}

TEST(bad_requests_are_refused)
{
    wf_array *x = marked(DOUBLES(1, 2)), *a = DOUBLES(3, 4), *loss, *y = zeros(2);
    wf_tape *tape = RECORD(times_square(ctx, WF_SHAPE(2), a, x), loss = total_of(x));
    assert_refused(jvp(tape, a, y, x), WF_ERROR_TAPE, "not given to wf_require_grad");
    assert_refused(jvp(tape, x, y, a), WF_ERROR_TAPE, "depend on no array");
    assert_refused(jvp(tape, x, loss, x), WF_ERROR_ARGUMENT, "the shapes differ");
    assert_refused(jvp(tape, x, NULL, x), WF_ERROR_ARGUMENT, "is NULL");
    assert_refused(jvp(tape, x, y, INTS(1)), WF_ERROR_ARGUMENT, "no floating-point part");
    assert_refused(wf_jvp(tape, &(wf_tangent){x, y}, 1, NULL, 0), WF_ERROR_ARGUMENT, "there are no results");
    assert_refused(hvp(tape, x, x, y), WF_ERROR_ARGUMENT, "one number");
    assert_refused(hvp(NULL, loss, x, y), WF_ERROR_ARGUMENT, "the tape is NULL");
    assert_refused(hessian(tape, loss, x, 3), WF_ERROR_ARGUMENT, "must have shape (2, 2)");
    assert_refused(hessian(tape, loss, a, 2), WF_ERROR_TAPE, "not given to wf_require_grad");
    tape = RECORD(running_sum(ctx, WF_SHAPE(2), x, loss, y));
    assert_refused(jvp(tape, x, a, y), WF_ERROR_TAPE, "depends on the order of the threads");
#define EIGHT x, x, x, x, x, x, x, x
    tape = RECORD(crowded(ctx, WF_SHAPE(1), EIGHT, EIGHT, EIGHT, EIGHT, y));
    assert_refused(jvp(tape, x, a, y), WF_ERROR_TAPE, "more than 64 arrays");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(products_start_from_the_first_contents_and_change_nothing),
        IN_CONTEXT(inputs_that_change_afterwards_are_kept_or_refused),
        IN_CONTEXT(a_kernel_needs_tangents_only_if_one_passes_through_it),
        IN_CONTEXT(zero_times_infinity_is_zero_and_hides_no_second_derivative),
        IN_CONTEXT(tied_extremes_share_their_tangents),
        IN_CONTEXT(slots_are_those_of_the_recording),
        IN_CONTEXT(a_thread_sees_the_tangents_of_its_own_writes),
        IN_CONTEXT(products_keep_to_the_tapes_budget),
        IN_CONTEXT(a_thread_that_strays_to_another_counter_is_an_error),
        IN_CONTEXT(structs_have_tangents_and_nothing_prints_again),
        IN_CONTEXT(a_custom_adjoint_needs_a_custom_tangent),
        IN_CONTEXT(a_step_of_the_programs_own_needs_a_dual),
        IN_CONTEXT(a_force_from_an_energy_has_derivatives_of_its_own),
        IN_CONTEXT(gradients_nest),
        IN_CONTEXT(the_polar_decomposition_has_second_derivatives_even_at_the_identity),
        IN_CONTEXT(singular_values_have_one_derivative),
        IN_CONTEXT(rotations_are_smooth_where_there_is_none),
        IN_CONTEXT(every_slope_can_be_differentiated_twice_more),
        IN_CONTEXT(gradcheck_finds_the_product_and_the_entry_at_fault),
        IN_CONTEXT(bad_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
