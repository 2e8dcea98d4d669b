// Conjugate gradients and fixed points, against a direct solve in MPFR and against closed forms.
#include "fixture.h"
#include "heat.wf.h"

#include <mpfr.h>
#include <weft/check.h>
#include <weft/solve.h>

enum { N = 12, BITS = 256, MOST_STEPS = 20 };

#define DT 0.25

// ---- The rod

struct rod {
    double first[N], conductivity[N + 1];
    int steps;
    wf_array *u0, *k, *u, *before, *loss;
    wf_solve_report report;
};

static struct rod rod;

// The sum of the squares of the last temperatures, by Gaussian elimination, with one input moved by 2^-100.
static void exact_loss(mpfr_t loss, const double *moved, int sign)
{
    mpfr_t u[N], k[N + 1], pivot[N], term;
    mpfr_init2(term, BITS);
    for (int i = 0; i <= N; i++) {
        mpfr_init2(k[i], BITS);
        mpfr_set_si_2exp(k[i], moved == &rod.conductivity[i] ? sign : 0, -100, MPFR_RNDN);
        mpfr_add_d(k[i], k[i], rod.conductivity[i], MPFR_RNDN);
        mpfr_mul_d(k[i], k[i], DT, MPFR_RNDN);
    }
    for (int i = 0; i < N; i++) {
        mpfr_inits2(BITS, u[i], pivot[i], NULL);
        mpfr_set_si_2exp(u[i], moved == &rod.first[i] ? sign : 0, -100, MPFR_RNDN);
        mpfr_add_d(u[i], u[i], rod.first[i], MPFR_RNDN);
        mpfr_add(pivot[i], k[i], k[i + 1], MPFR_RNDN);
        mpfr_add_ui(pivot[i], pivot[i], 1, MPFR_RNDN);
        if (i > 0) {
            mpfr_sqr(term, k[i], MPFR_RNDN);
            mpfr_div(term, term, pivot[i - 1], MPFR_RNDN);
            mpfr_sub(pivot[i], pivot[i], term, MPFR_RNDN);
        }
    }
    for (int t = 0; t < rod.steps; t++) {
        for (int i = 1; i < N; i++) {
            mpfr_div(term, k[i], pivot[i - 1], MPFR_RNDN);
            mpfr_fma(u[i], term, u[i - 1], u[i], MPFR_RNDN);
        }
        for (int i = N - 1; i >= 0; i--) {
            if (i < N - 1)
                mpfr_fma(u[i], k[i + 1], u[i + 1], u[i], MPFR_RNDN);
            mpfr_div(u[i], u[i], pivot[i], MPFR_RNDN);
        }
    }
    mpfr_set_zero(loss, 1);
    for (int i = 0; i < N; i++) {
        mpfr_fma(loss, u[i], u[i], loss, MPFR_RNDN);
        mpfr_clears(u[i], pivot[i], k[i], NULL);
    }
    mpfr_clears(k[N], term, NULL);
}

static double exact_slope(const double *input)
{
    MPFR_DECL_INIT(above, BITS);
    MPFR_DECL_INIT(below, BITS);
    exact_loss(above, input, 1);
    exact_loss(below, input, -1);
    mpfr_sub(above, above, below, MPFR_RNDN);
    return ldexp(mpfr_get_d(above, MPFR_RNDN), 99);
}

static void check_rod(void)
{
    MPFR_DECL_INIT(loss, BITS);
    exact_loss(loss, NULL, 0);
    assert_values(rod.loss, mpfr_get_d(loss, MPFR_RNDN));
    double by_first[N], by_conductivity[N + 1];
    for (int i = 0; i <= N; i++)
        by_conductivity[i] = exact_slope(&rod.conductivity[i]);
    for (int i = 0; i < N; i++)
        by_first[i] = exact_slope(&rod.first[i]);
    assert_true(fabs(by_conductivity[0]) > 1e-3 && fabs(by_first[0]) > 1e-3);
    assert_array(wf_grad(rod.k), by_conductivity, N + 1);
    assert_array(wf_grad(rod.u0), by_first, N);
}

static void open_rod(int steps)
{
    rod.steps = steps;
    for (int i = 0; i <= N; i++)
        rod.conductivity[i] = 0.6 + 0.3 * cos(2.0 * i);
    for (int i = 0; i < N; i++)
        rod.first[i] = 1 + sin(0.9 * i);
    rod.u0 = marked(wf_from_host(ctx, WF_F64, WF_SHAPE(N), rod.first));
    rod.k = marked(wf_from_host(ctx, WF_F64, WF_SHAPE(N + 1), rod.conductivity));
    rod.u = zeros(N);
    rod.before = zeros(N);
}

static wf_status conduct(wf_array *result, wf_array *x, void *conductivity)
{
    return implicit_heat(ctx, WF_SHAPE(N), N, x, conductivity, DT, result);
}

// Richardson's iteration for the same equation, by way of a temporary.
static wf_status relax(wf_array *result, wf_array *x, void *conductivity)
{
    wf_array *excess = zeros(N);
    conduct(excess, x, conductivity);
    wf_axpy(excess, -1, rod.before);
    wf_axpy(result, 1, x);
    wf_axpy(result, -0.7, excess);
    wf_release(excess);
    return WF_OK;
}

static wf_tape *record_rod(bool by_fixed_point, size_t budget)
{
    wf_tape *tape = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = budget});
    wf_copy(rod.u, rod.u0);
    for (int t = 0; t < rod.steps; t++) {
        if (by_fixed_point && wf_copy(rod.before, rod.u) == WF_OK)
            wf_solve_fixed_point(rod.u, relax, rod.k, NULL, &rod.report);
        else
            wf_solve_cg(rod.u, rod.u, conduct, rod.k, NULL, &rod.report);
    }
    rod.loss = zeros(1);
    wf_inner(rod.loss, rod.u, rod.u, 0);
    wf_tape_end(tape);
    return tape;
}

TEST(implicit_heat_agrees_with_a_direct_solve)
{
    for (int by_fixed_point = 0; by_fixed_point < 2; by_fixed_point++) {
        open_rod(2);
        wf_tape *tape = record_rod(by_fixed_point, 0);
        assert_true(rod.report.iterations > 5 && rod.report.residual <= 1e-13);
        assert_int_equal(wf_tape_stats(tape).steps, 3 + (1 + by_fixed_point) * rod.steps);
        wf_backward(tape, rod.loss);
        check_rod();
        assert_ok(wf_gradcheck(tape, rod.loss, &(wf_gradcheck_options){.most_entries = -1, .directions = 1}, NULL));

        rod.conductivity[3] = 1.5;
        wf_write(rod.k, rod.conductivity, sizeof rod.conductivity);
        wf_replay(tape);
        wf_zero(rod.k);
        wf_backward(tape, rod.loss);
        check_rod();
    }
}

TEST(a_budget_repeats_solves_to_the_same_bits)
{
    double roomy[N + 1], tight[N + 1];
    open_rod(on_gpu() ? 12 : MOST_STEPS);
    wf_tape *tape = record_rod(false, 0);
    wf_backward(tape, rod.loss);
    wf_read(wf_grad(rod.k), roomy, sizeof roomy);
    tape = record_rod(false, on_gpu() ? 5500 : 1500);
    assert_in_range(wf_tape_stats(tape).saved_bytes, 1, 1000);
    wf_backward(tape, rod.loss);
    check_rod();
    wf_read(wf_grad(rod.k), tight, sizeof tight);
    if (!on_gpu())
        assert_memory_equal(roomy, tight, sizeof roomy);
}

TEST(a_warm_start_that_takes_no_iteration_has_the_whole_gradient)
{
    for (int by_fixed_point = 0; by_fixed_point < 2; by_fixed_point++) {
        open_rod(1);
        wf_solve_cg(rod.u, rod.u0, conduct, rod.k, &(wf_solve_options){.tolerance = 1e-14}, NULL);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        wf_copy(rod.before, rod.u0);
        rod.report.iterations = -1;
        if (by_fixed_point)
            wf_solve_fixed_point(rod.u, relax, rod.k, NULL, &rod.report);
        else
            wf_solve_cg(rod.u, rod.before, conduct, rod.k, NULL, &rod.report);
        rod.loss = dot_of(rod.u, rod.u);
        wf_tape_end(tape);
        assert_int_equal(rod.report.iterations, 0);
        wf_backward(tape, rod.loss);
        check_rod();
    }
}

// The second derivative is the difference of two exact slopes, 2^-16 apart.
TEST(tangents_and_second_derivatives_pass_through_solves)
{
    for (int by_fixed_point = 0; by_fixed_point < (on_gpu() ? 1 : 2); by_fixed_point++) {
        open_rod(2);
        wf_tape *tape = record_rod(by_fixed_point, 0);
        wf_array *direction = zeros(N + 1), *slope = zeros(1), *by_first = zeros(N), *by_conductivity = zeros(N + 1);
        wf_fill_scalar(wf_slice(direction, 0, 1, 2, 1), 1);
        wf_jvp(tape, &(wf_tangent){rod.k, direction}, 1, &(wf_tangent){rod.loss, slope}, 1);
        assert_values(slope, exact_slope(&rod.conductivity[1]));
        wf_hvp(tape, rod.loss, &(wf_tangent){rod.k, direction}, 1,
               (wf_tangent[]){{rod.u0, by_first}, {rod.k, by_conductivity}}, 2);
        double found[2][N + 1], *inputs[] = {rod.first, rod.conductivity};
        wf_read(by_first, found[0], N * sizeof(double));
        assert_ok(wf_read(by_conductivity, found[1], sizeof found[1]));
        for (int i = 0; i < 6; i++) {
            double middle = rod.conductivity[1], *input = &inputs[i % 2][i / 2], curvature = 0;
            for (int sign = -1; sign <= 1; sign += 2) {
                rod.conductivity[1] = middle + ldexp(sign, -17);
                curvature += ldexp(sign * exact_slope(input), 16);
            }
            rod.conductivity[1] = middle;
            assert_true(fabs(curvature) > 1e-4 && fabs(found[i % 2][i / 2] - curvature) < 1e-9);
        }
    }
}

// ---- Closed forms

// x = rate x + 1, elementwise.
static wf_status approach(wf_array *result, wf_array *x, void *rate)
{
    wf_fill_scalar(result, 1);
    return add_product(ctx, wf_array_shape(x), rate, x, result);
}

TEST(memory_does_not_grow_with_the_iterations)
{
    size_t peaks[2];
    for (int turn = 0; turn < 2; turn++) {
        assert_false(close_context(NULL) || open_context(NULL));
        double rate = turn ? (on_gpu() ? 0.5 : 0.95) : 0.01, x = 1 / (1 - rate);
        wf_array *rates = marked(DOUBLES(rate)), *solution = zeros(1);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        wf_solve_fixed_point(solution, approach, rates, &(wf_solve_options){.tolerance = 1e-14}, &rod.report);
        wf_tape_end(tape);
        wf_backward(tape, solution);
        assert_values(wf_grad(rates), x * x);
        assert_true(turn == (rod.report.iterations > 40));
        peaks[turn] = wf_context_memory(ctx).peak_bytes;
    }
    assert_in_range(peaks[1], 1, on_gpu() ? 2 * peaks[0] : peaks[0]);
}

// x = sqrt(a + x), with scratch of the program's that the operator adds to.
static wf_status nest_root(wf_array *result, wf_array *x, void *a)
{
    wf_axpy(a, 1, x);
    return root(ctx, wf_array_shape(x), a, result);
}

TEST(a_nonlinear_map_may_use_views_and_scratch)
{
    wf_array *table = marked(DOUBLES(9, 9, 9, 9, 2, 9, 6, 9)), *both = DOUBLES(1, 7, 1, 7);
    wf_array *x = wf_slice(both, 0, 0, 4, 2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_solve_fixed_point(x, nest_root, wf_slice(table, 0, 4, 8, 2), NULL, NULL);
    wf_array *loss = sum_of(both);
    wf_tape_end(tape);
    assert_values(both, 2, 7, 3, 7);
    assert_values(table, 9, 9, 9, 9, 2, 9, 6, 9);
    wf_backward(tape, loss);
    assert_values(wf_grad(table), 0, 0, 0, 0, 1 / 3.0, 0, 1 / 5.0, 0);
    assert_ok(wf_gradcheck(tape, loss, NULL, NULL));
    assert_refused(wf_jvp(tape, &(wf_tangent){table, table}, 1, &(wf_tangent){loss, zeros(1)}, 1), WF_ERROR_TAPE,
                   "root was built without tangents");
}

static wf_status scale_by(wf_array *result, wf_array *x, void *factor)
{
    return wf_axpy_array(result, factor, x);
}

// x = 1 + x / factor, of which the division is a solve too.
static wf_status divide_and_add(wf_array *result, wf_array *x, void *factor)
{
    wf_array *quotient = wf_zeros(ctx, wf_array_dtype(x), wf_array_shape(x));
    wf_solve_cg(quotient, x, scale_by, factor, NULL, NULL);
    wf_fill_scalar(result, 1);
    wf_axpy(result, 1, quotient);
    wf_release(quotient);
    return WF_OK;
}

TEST(solves_nest_and_take_vectors_of_floats)
{
    wf_array *factor = marked(DOUBLES(5)), *x = wf_zeros(ctx, WF_VEC2, WF_SHAPE(2, 1)), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_solve_fixed_point(x, divide_and_add, factor, NULL, NULL);
    wf_inner(loss, x, x, WF_ALL_AXES);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    double slope = 0;
    assert_ok(wf_read(wf_grad(factor), &slope, sizeof slope));
    assert_true(fabs(slope - 4 * 2 * 1.25 * -1 / 16) < 1e-5);
    wf_array *tangent = zeros(1);
    wf_jvp(tape, &(wf_tangent){factor, DOUBLES(1)}, 1, &(wf_tangent){loss, tangent}, 1);
    assert_ok(wf_read(tangent, &slope, sizeof slope));
    assert_true(fabs(slope - 4 * 2 * 1.25 * -1 / 16) < 1e-5);
}

// ---- Failures

// The matrix [[1, entry], [0, 1]].
static wf_status shear(wf_array *result, wf_array *x, void *entry)
{
    wf_array *top = wf_slice(result, 0, 0, 1, 1), *bottom = wf_slice(x, 0, 1, 2, 1);
    wf_copy(result, x);
    wf_axpy_array(top, entry, bottom);
    wf_release(top);
    wf_release(bottom);
    return WF_OK;
}

TEST(failure_to_converge_is_an_error_that_changes_nothing)
{
    open_rod(1);
    wf_array *x = DOUBLES(3, 4), *b = DOUBLES(1, 0);
    wf_solve_options brief = {.most_iterations = 3};
    assert_refused(wf_solve_cg(rod.u, rod.u0, conduct, rod.k, &brief, &rod.report), WF_ERROR_SOLVE,
                   "after 3 iterations");
    assert_true(rod.report.residual > 1e-6);
    assert_refused(wf_solve_cg(rod.u, rod.u0, conduct, rod.k, &(wf_solve_options){.tolerance = 1e-30}, NULL),
                   WF_ERROR_SOLVE, "rounding allows no less");
    assert_refused(wf_solve_cg(x, b, scale_by, DOUBLES(-1), NULL, NULL), WF_ERROR_SOLVE, "not positive definite");
    assert_refused(wf_solve_fixed_point(x, approach, DOUBLES(1, 1), &brief, NULL), WF_ERROR_SOLVE, "did not converge");
    assert_refused(wf_solve_fixed_point(x, approach, DOUBLES(1e99, 0), NULL, NULL), WF_ERROR_SOLVE, "an infinity");
    assert_values(x, 3, 4);

    // These two start at their solutions, so only the gradient's solve can fail.
    wf_array *entry = marked(DOUBLES(1.5)), *rate = marked(DOUBLES(2)), *repelling = DOUBLES(-1);
    wf_copy(x, b);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_solve_cg(x, b, shear, entry, &(wf_solve_options){.most_iterations = 20}, NULL);
    wf_solve_fixed_point(repelling, approach, rate, &brief, NULL);
    wf_array *loss = sum_of(x);
    assert_ok(wf_tape_end(tape));
    assert_refused(wf_backward(tape, loss), WF_ERROR_SOLVE, "wf_solve_cg: the solve for the gradient");
    assert_refused(wf_backward(tape, repelling), WF_ERROR_SOLVE, "wf_solve_fixed_point: the solve for the gradient");
}

static wf_status misbehave(wf_array *result, wf_array *x, void *way)
{
    double seen;
    switch (*(const int *)way) {
    case 0:
        return wf_peek(x, &seen, sizeof seen);
    case 1:
        return wf_copy(x, result);
    case 2:
        return WF_OK;
    case 3:
        return neighbours(ctx, WF_SHAPE(1), x, result);
    default:
        return WF_ERROR_FILE;
    }
}

TEST(bad_arguments_and_operators_are_refused)
{
    static const struct {
        wf_status status;
        const char *words;
    } faults[] = {{WF_ERROR_TAPE, "cannot see an array's contents"},
                  {WF_ERROR_ARGUMENT, "writes its argument"},
                  {WF_ERROR_ARGUMENT, "does not write"},
                  {WF_ERROR_KERNEL, "index 1 is out of range"},
                  {WF_ERROR_FILE, "the operator failed"}};
    wf_array *x = DOUBLES(1);
    for (int way = 0; way < COUNT(faults); way++)
        assert_refused(wf_solve_fixed_point(x, misbehave, &way, NULL, NULL), faults[way].status, faults[way].words);
    assert_refused(wf_solve_cg(x, NULL, scale_by, x, NULL, NULL), WF_ERROR_ARGUMENT, "NULL");
    assert_refused(wf_solve_cg(x, zeros(2), scale_by, x, NULL, NULL), WF_ERROR_ARGUMENT, "shapes differ");
    assert_refused(wf_solve_cg(x, x, NULL, x, NULL, NULL), WF_ERROR_ARGUMENT, "operator is NULL");
    assert_refused(wf_solve_fixed_point(INTS(1), approach, x, NULL, NULL), WF_ERROR_ARGUMENT, "floats or of doubles");
    assert_refused(wf_solve_fixed_point(x, approach, x, &(wf_solve_options){.tolerance = NAN}, NULL), WF_ERROR_ARGUMENT,
                   "tolerance");
    assert_values(x, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(implicit_heat_agrees_with_a_direct_solve),
        IN_CONTEXT(a_budget_repeats_solves_to_the_same_bits),
        IN_CONTEXT(a_warm_start_that_takes_no_iteration_has_the_whole_gradient),
        IN_CONTEXT(tangents_and_second_derivatives_pass_through_solves),
        IN_CONTEXT(memory_does_not_grow_with_the_iterations),
        IN_CONTEXT(a_nonlinear_map_may_use_views_and_scratch),
        IN_CONTEXT(solves_nest_and_take_vectors_of_floats),
        IN_CONTEXT(failure_to_converge_is_an_error_that_changes_nothing),
        IN_CONTEXT(bad_arguments_and_operators_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
