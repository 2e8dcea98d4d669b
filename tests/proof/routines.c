// The checkers for plain C functions find planted faults, and raise no false alarm on awkward functions.
#define _GNU_SOURCE
#include "random.h"
#include "testing.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/check.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static wf_check_report report;

static void assert_report(wf_status status, wf_verdict verdict, int64_t row, int64_t column, const char *words)
{
    if (report.verdict != verdict || !strstr(report.message, words))
        fail_msg("verdict %d: '%s'", report.verdict, report.message);
    assert_int_equal(status, verdict == WF_VERDICT_AGREES ? WF_OK : WF_ERROR_CHECK);
    assert_int_equal(report.row, row);
    assert_int_equal(report.column, column);
}

// ---- Functions of one number

// clang-format off
#define EACH_CURVE(X)                                                                     \
    X(0, 1.3, exp(x), exp(x))                                                             \
    X(1, 1e-20, exp(x) - 1, exp(x))                                                       \
    X(2, 1e-12, log(x), 1 / x)                                                            \
    X(3, 3e15, sqrt(x), 0.5 / sqrt(x))                                                    \
    X(4, 1, sin(128 * M_PI * x), 128 * M_PI * cos(128 * M_PI * x))                        \
    X(5, 1.0001, x + exp(-1e7 * (x - 1) * (x - 1)), 1 - 2e7 * (x - 1) * exp(-1e7 * (x - 1) * (x - 1))) \
    X(6, 1.001, fabs(x - 1), 1)                                                           \
    X(7, 0, sin(x), cos(x))                                                               \
    X(8, 0.999, acos(x), -1 / sqrt(1 - x * x))                                            \
    X(9, 2e-9, tanh(x * 1e9), 1e9 / pow(cosh(x * 1e9), 2))                                \
    X(10, 0.7, (1e4 + x * x) - 1e4, 2 * x)                                                \
    X(11, 700, exp(x), exp(x))                                                            \
    X(12, -1e-9, fmax(x, 0), 0)                                                           \
    X(13, 0.4, sin(x) * sin(x) + cos(x) * cos(x), 0)                                      \
    X(14, 1, (x - 1) * (x - 1) * x, (x - 1) * (3 * x - 1))                                \
    X(15, 0, fmax(x, 0), 0)                                                               \
    X(16, 0, sqrt(x), 0)                                                                  \
    X(17, 0.7, sinf((float)x), cos(x))
#define POINT(index, point, value, slope) point,
#define VALUE(index, point, value, slope) value,
#define SLOPE(index, point, value, slope) slope,
// clang-format on

enum { FIRST_FLAT = 12, FIRST_KINK = 15, IN_FLOAT = 17 };
static const double points[] = {EACH_CURVE(POINT)};

struct curve {
    int index;
    double fault;
};

static double curve_value(const double *input, void *user)
{
    double x = *input;
    return (double[]){EACH_CURVE(VALUE)}[((struct curve *)user)->index];
}

static void curve_slope(const double *input, double *slope, void *user)
{
    double x = *input;
    *slope = (double[]){EACH_CURVE(SLOPE)}[((struct curve *)user)->index] * (1 + ((struct curve *)user)->fault);
}

static wf_status check_curve(__typeof__(wf_check_gradient) *check, int index, double fault, double tolerance)
{
    wf_check_options options = {.user = &(struct curve){index, fault}, .tolerance = tolerance};
    return check(curve_value, curve_slope, 1, &points[index], &options, &report);
}

TEST(the_step_suits_the_function_and_the_estimate_holds)
{
    for (int k = 0; k < FIRST_KINK; k++) {
        assert_report(check_curve(wf_check_gradient, k, 0, 0), WF_VERDICT_AGREES, 0, 0, "");
        assert_true(fabs(report.reference - report.claimed) <= 4 * report.uncertainty + 1e-15 * fabs(report.claimed));
        assert_report(check_curve(wf_check_taylor, k, 0, 0), WF_VERDICT_AGREES, 0, -1, "");
        if (k < FIRST_FLAT)
            assert_report(check_curve(wf_check_gradient, k, 1e-7, 0), WF_VERDICT_WRONG, 0, 0, "by x[0] is wrong");
    }
}

TEST(kinks_and_coarse_rounding_are_not_called_wrong)
{
    for (int k = FIRST_KINK; k < IN_FLOAT; k++) {
        assert_report(check_curve(wf_check_gradient, k, 0, 0), WF_VERDICT_KINK, 0, 0, "no finite derivative");
        assert_report(check_curve(wf_check_taylor, k, 0, 0), WF_VERDICT_KINK, 0, -1, "no finite");
    }
    assert_report(check_curve(wf_check_gradient, IN_FLOAT, 0, 0), WF_VERDICT_ROUNDING, 0, 0, "too coarse");
    assert_report(check_curve(wf_check_gradient, IN_FLOAT, 0, 1e-4), WF_VERDICT_AGREES, 0, 0, "");
    assert_report(check_curve(wf_check_gradient, IN_FLOAT, 1e-3, 0), WF_VERDICT_WRONG, 0, 0, "is wrong");
    assert_report(check_curve(wf_check_taylor, IN_FLOAT, 0, 0), WF_VERDICT_AGREES, 0, -1, "");
}

TEST(the_remainder_of_a_wrong_gradient_is_of_first_order)
{
    assert_report(check_curve(wf_check_taylor, 0, 0, 0), WF_VERDICT_AGREES, 0, -1, "");
    assert_true(fabs(report.order - 2) < 0.05);
    assert_report(check_curve(wf_check_taylor, 0, 1e-5, 0), WF_VERDICT_WRONG, 0, -1, "not 2");
    assert_true(fabs(report.order - 1) < 0.05);
}

// ---- A chain of n - 1 results: y[i] = x[i] sin(x[i + 1])

struct chain {
    int64_t n, flawed_row;
    double fault; // in that row's entry by x[row + 1]
};

static void chain_values(const double *x, double *y, void *user)
{
    for (int64_t i = 0; i + 1 < ((struct chain *)user)->n; i++)
        y[i] = x[i] * sin(x[i + 1]);
}

static double by_next(const double *x, int64_t row, const struct chain *chain)
{
    return x[row] * cos(x[row + 1]) * (row == chain->flawed_row ? 1 + chain->fault : 1);
}

static void chain_jacobian(const double *x, double *jacobian, void *user)
{
    for (int64_t i = 0, n = ((struct chain *)user)->n; i + 1 < n; i++) {
        jacobian[i * n + i] = sin(x[i + 1]);
        jacobian[i * n + i + 1] = by_next(x, i, user);
    }
}

static void chain_vjp(const double *x, const double *weights, double *product, void *user)
{
    for (int64_t i = 0; i + 1 < ((struct chain *)user)->n; i++) {
        product[i] += weights[i] * sin(x[i + 1]);
        product[i + 1] += weights[i] * by_next(x, i, user);
    }
}

static void chain_jvp(const double *x, const double *vector, double *product, void *user)
{
    for (int64_t i = 0; i + 1 < ((struct chain *)user)->n; i++)
        product[i] = vector[i] * sin(x[i + 1]) + vector[i + 1] * x[i] * cos(x[i + 1]);
}

static wf_status check_chain(int way, struct chain chain, const double *x)
{
    wf_check_options options = {.user = &chain};
    int64_t n = chain.n;
    return way == 0   ? wf_check_jacobian(chain_values, chain_jacobian, n - 1, n, x, &options, &report)
           : way == 1 ? wf_check_vjp(chain_values, chain_vjp, n - 1, n, x, &options, &report)
                      : wf_check_dot_product(chain_jvp, chain_vjp, n - 1, n, x, &options, &report);
}

TEST(the_entry_at_fault_is_named)
{
    double x[300];
    uint64_t seed = 1;
    for (int i = 0; i < 300; i++)
        x[i] = 0.5 + random_unit(&seed) / 2;
    for (int turn = 0; turn < 6; turn++) {
        int64_t n = turn < 3 ? 7 : 300, row = n * 2 / 3;
        assert_int_equal(check_chain(turn % 3, (struct chain){n, row, 0}, x), WF_OK);
        assert_true(report.claimed != 0 && report.evaluations < 1000);
        assert_report(check_chain(turn % 3, (struct chain){n, row, 1e-5}, x), WF_VERDICT_WRONG, row, row + 1, "wrong");
        assert_true(fabs(report.reference - x[row] * cos(x[row + 1])) < 1e-12 && fabs(report.error - 1e-5) < 1e-9);
        assert_report(check_chain(turn % 3, (struct chain){n, row, NAN}, x), WF_VERDICT_WRONG, turn % 3 ? -1 : row,
                      row + 1, "nan");
    }
}

TEST(bad_arguments_are_named)
{
    const struct {
        int64_t n;
        const double *x;
        double tolerance;
        const char *words;
    } cases[] = {{1, NULL, 0, "is NULL"},
                 {0, points, 0, "at least one"},
                 {1, points, -1, "negative"},
                 {INT64_MAX, points, 0, "out of memory"},
                 {1, &(double){NAN}, 0, "result 0 of the function is nan"}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        wf_check_options options = {.user = &(struct curve){0, 0}, .tolerance = cases[k].tolerance};
        assert_int_not_equal(wf_check_gradient(curve_value, curve_slope, cases[k].n, cases[k].x, &options, &report),
                             WF_OK);
        assert_non_null(strstr(report.message, cases[k].words));
    }
    assert_int_equal(wf_check_vjp(chain_values, NULL, 1, 2, points, NULL, &report), WF_ERROR_ARGUMENT);
}

// ---- Progress

static double slow_value(const double *x, void *user)
{
    usleep(16000);
    return curve_value(x, user);
}

TEST(a_long_check_shows_progress_on_a_terminal)
{
    int reader = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK), kept = dup(STDERR_FILENO);
    int terminal = reader < 0 || unlockpt(reader) != 0 ? -1 : open(ptsname(reader), O_WRONLY | O_NOCTTY);
    if (terminal < 0 || kept < 0) {
        skip();
        return;
    }
    dup2(terminal, STDERR_FILENO);
    wf_check_gradient(slow_value, curve_slope, 1, points, &(wf_check_options){.user = &(struct curve){0, 0}}, NULL);
    dup2(kept, STDERR_FILENO);
    char text[512] = "";
    assert_true(read(reader, text, sizeof text - 1) > 0);
    assert_non_null(strstr(text, "wf_check_gradient: taking differences, 0%"));
    close(terminal);
    close(reader);
    close(kept);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_step_suits_the_function_and_the_estimate_holds),
        cmocka_unit_test(kinks_and_coarse_rounding_are_not_called_wrong),
        cmocka_unit_test(the_remainder_of_a_wrong_gradient_is_of_first_order),
        cmocka_unit_test(the_entry_at_fault_is_named),
        cmocka_unit_test(bad_arguments_are_named),
        cmocka_unit_test(a_long_check_shows_progress_on_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
