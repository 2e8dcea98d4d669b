// wf_print and printf in kernels: what they show, in which order, and how often.
#include "capture.h"
#include "fixture.h"
#include "formats.h"
#include "inspected.wf.h"

#define assert_prints(calls, expected)                          \
    do {                                                        \
        capture printed = begin_capture();                      \
        calls;                                                  \
        wf_sync(ctx);                                           \
        assert_string_equal(end_capture(&printed), (expected)); \
    } while (0)

TEST(every_type_is_printed)
{
    wf_array *x = marked(wf_from_host(ctx, WF_F32, WF_SHAPE(1), &(float){1.5F})),
             *loss = wf_zeros(ctx, WF_F32, WF_SHAPE(1));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    assert_prints(
        show_types(ctx, WF_SHAPE(1), x, loss),
        "100% naïve \"text\" ?\?/ %s\\\n-7\n4294967295\n18446744073709551615\ntrue\n1.5\n0.1\n[0.1, -inf, nan]\n"
        "[1, -2]\n[[1, 2], [3, 4]]\n{x = 0, y = 0, z = 0.6, w = 0.8}\n"
        "{p = [1, 2, 3], q = {x = 0, y = 0, z = 0, w = 1}}\n{place = [1.5, 2], counts = [3, -4], is_set = true}\n");
    wf_tape_end(tape);
    assert_prints(wf_backward(tape, loss),
                  "adj: {place = [2, 1.5], counts = [0, 0], is_set = false}\n"
                  "adj: {p = [0, 0, 0], q = {x = 0, y = 0, z = 0, w = 0}}\nadj: {x = 0, y = 0, z = 0, w = 0}\n"
                  "adj: [[0, 0], [0, 0]]\nadj: [0, 0, 0]\nadj: 0\nadj: 0\n");
}

TEST(printf_agrees_with_the_c_library)
{
    int n = -300;
    double real = -1234.56789;
    int64_t wide = -((int64_t)1 << 40);
    char expected[512];
    snprintf(expected, sizeof expected, FORMATS(n, real, wide));
    assert_prints(show_formats(ctx, WF_SHAPE(1), n, real, wide), expected);
}

static wf_array *ramp(int rows)
{
    wf_array *x = filled(WF_SHAPE(rows, 3), 1), *sums = wf_zeros(ctx, WF_F64, WF_SHAPE(rows, 3));
    wf_inclusive_scan(sums, x, WF_ALL_AXES);
    return sums;
}

TEST(lines_come_in_thread_order_from_any_number_of_workers)
{
    enum { ROWS = 30000 };
    wf_array *x = ramp(ROWS), *loss = zeros(1);
    wf_set_print_threads(ctx, "29999, (15000:15002, 1:), (:2, 0)");
    for (int threads = 1; threads <= 7; threads += 3) {
        wf_set_threads(ctx, threads);
        assert_prints(show_threads(ctx, WF_SHAPE(ROWS, 3), x, 1, loss),
                      "(0, 0) has 1.\n(1, 0) has 4.\n(15000, 1) has 45002..\n(15000, 2) has 45003...\n"
                      "(15001, 1) has 45005..\n(15001, 2) has 45006...\n"
                      "(29999, 0) has 89998.\n(29999, 1) has 89999..\n(29999, 2) has 90000...\n");
    }
}

// The value's later use is 10 value^2, whose slope is 20 value, although the compiler knows the square from earlier.
TEST(adjoints_come_once_and_last_launch_first)
{
    wf_array *x = marked(ramp(2)), *loss = zeros(1), *scaled = wf_zeros(ctx, WF_F64, WF_SHAPE(2, 3));
    wf_set_print_threads(ctx, "(:, 0)");
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_axpy(scaled, 2, x);
    assert_prints((show_threads(ctx, WF_SHAPE(2, 3), x, 0, loss), show_threads(ctx, WF_SHAPE(2, 3), scaled, 0, loss)),
                  "(0, 0) has 1\n(1, 0) has 4\n(0, 0) has 2\n(1, 0) has 8\n");
    wf_tape_end(tape);
    assert_prints(wf_backward(tape, loss),
                  "adj: (0, 0) has 40\nadj: (1, 0) has 160\nadj: (0, 0) has 20\nadj: (1, 0) has 80\n");
    assert_values(wf_grad(x), 110, 220, 330, 440, 550, 660);
}

TEST(a_pass_that_is_searched_for_a_nan_prints_once)
{
    wf_array *x = marked(ramp(1)), *loss = zeros(1);
    wf_set_checks(ctx, WF_CHECK_FINITE);
    wf_set_print_threads(ctx, "(0, 2)");
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    assert_prints(show_threads(ctx, WF_SHAPE(1, 3), x, 0, loss), "(0, 2) has 3..\n");
    wf_tape_end(tape);
    assert_prints(wf_vjp(tape, &(wf_seed){loss, DOUBLES(1e308)}, 1, false), "adj: (0, 2) has inf\n");
    assert_refused(0, WF_ERROR_KERNEL, "gives inf");
}

TEST(recomputation_prints_nothing)
{
    enum { ROWS = 400, STEPS = 40 };
    wf_array *x = marked(filled(WF_SHAPE(ROWS, 3), 1)), *ones = filled(WF_SHAPE(3 * ROWS), 1), *loss = zeros(1);
    wf_array *all = flat(x);
    wf_set_print_threads(ctx, "(0, 0)");
    capture printed = begin_capture();
    wf_tape *tape = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = sizeof(double[12][3 * ROWS])});
    for (int t = 0; t < STEPS; t++) {
        multiply_by(ctx, WF_SHAPE(3 * ROWS), ones, all);
        show_threads(ctx, WF_SHAPE(ROWS, 3), x, 0, loss);
    }
    wf_tape_end(tape);
    wf_backward(tape, loss);
    wf_sync(ctx);
    const char *next = end_capture(&printed);
    assert_true(wf_tape_stats(tape).repeated > 0);
    for (int k = 0; k < 2 * STEPS; k++) {
        const char *line = k < STEPS ? "(0, 0) has 1\n" : "adj: (0, 0) has 20\n";
        assert_memory_equal(next, line, strlen(line));
        next += strlen(line);
    }
    assert_string_equal(next, "");
}

TEST(the_environment_chooses_threads)
{
    wf_context_destroy(ctx);
    setenv("WEFT_PRINT", "( 1 , 1 )", 1);
    open_context(NULL);
    unsetenv("WEFT_PRINT");
    wf_array *x = ramp(2), *loss = zeros(1);
    assert_prints(show_threads(ctx, WF_SHAPE(2, 3), x, 0, loss), "(1, 1) has 5.\n");
    wf_set_print_threads(ctx, "none");
    assert_prints(show_threads(ctx, WF_SHAPE(2, 3), x, 0, loss), "");
    wf_set_print_threads(ctx, NULL);
    assert_prints(show_threads(ctx, WF_SHAPE(1, 2), x, 0, loss), "(0, 0) has 1\n(0, 1) has 2.\n");
}

TEST(bad_choices_are_refused)
{
    static const char *const choices[] = {"-1",
                                          "1,",
                                          "1 2",
                                          "(1",
                                          "()",
                                          "(1,2,3,4,5)",
                                          "1:2:3",
                                          "first",
                                          "99999999999999999999",
                                          "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16"};
    for (int k = 0; k < COUNT(choices); k++)
        assert_refused(wf_set_print_threads(ctx, choices[k]), WF_ERROR_ARGUMENT, choices[k]);
}

// The product by 1 needs the sum that the printing launch makes, so that launch is repeated.
TEST(a_repeated_launch_prints_nothing)
{
    enum { STEPS = 12 };
    wf_array *x = marked(filled(WF_SHAPE(1, 3), 1)), *loss = zeros(1), *sum = wf_zeros(ctx, WF_F64, WF_SHAPE(1, 3));
    wf_array *first = flat(x), *seen = zeros(1);
    wf_set_print_threads(ctx, "(0, 0)");
    wf_tape *tape = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = on_gpu() ? 8000 : 1000});
    char expected[512] = "";
    for (int t = 1; t <= STEPS; t++) {
        char line[32];
        snprintf(line, sizeof line, "(0, 0) has %d\n", t);
        wf_axpy(sum, 1, x);
        assert_prints(show_threads(ctx, WF_SHAPE(1, 3), sum, 0, seen), line);
        multiply_by(ctx, WF_SHAPE(1), first, seen);
        snprintf(strchr(expected, '\0'), 32, "adj: (0, 0) has %d\n", 20 * (STEPS + 1 - t));
    }
    wf_copy(loss, seen);
    wf_tape_end(tape);
    assert_prints(wf_backward(tape, loss), expected);
    assert_true(wf_tape_stats(tape).repeated > STEPS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(every_type_is_printed),
        IN_CONTEXT(a_repeated_launch_prints_nothing),
        IN_CONTEXT(printf_agrees_with_the_c_library),
        IN_CONTEXT(lines_come_in_thread_order_from_any_number_of_workers),
        IN_CONTEXT(adjoints_come_once_and_last_launch_first),
        IN_CONTEXT(a_pass_that_is_searched_for_a_nan_prints_once),
        IN_CONTEXT(recomputation_prints_nothing),
        IN_CONTEXT(the_environment_chooses_threads),
        IN_CONTEXT(bad_choices_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
