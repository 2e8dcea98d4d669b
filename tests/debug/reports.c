// Watches, the HTML report's data, and the DOT graph.
#include "capture.h"
#include "fixture.h"

#include <weft/check.h>

#define PATH "debug_reports.out"

struct log {
    int count;
    wf_adjoint_summary summaries[64];
};

static void keep(const wf_adjoint_summary *summary, void *user)
{
    struct log *log = user;
    log->summaries[log->count++ % COUNT(log->summaries)] = *summary;
}

#define assert_summary(summary, ...)                                                                          \
    assert_values(                                                                                            \
        DOUBLES((summary).launch, (summary).norm, (summary).least, (summary).greatest, (summary).non_finite), \
        __VA_ARGS__)

TEST(a_watch_sees_a_view_once_for_each_launch_though_the_pass_starts_over)
{
    wf_array *x = marked(DOUBLES(4, 0, 16)), *y = zeros(3), *weights = DOUBLES(-6, NAN, 16), *loss = zeros(1);
    wf_array *ends = wf_slice(y, 0, 0, 3, 2);
    struct log of_x = {0}, of_ends = {0}, of_weights = {0};
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_watch(tape, x, "x", keep, &of_x);
    wf_watch(tape, ends, "ends", keep, &of_ends);
    wf_watch(tape, weights, "weights", keep, &of_weights);
    wf_release(ends);
    root(ctx, WF_SHAPE(3), x, y);
    dot(ctx, WF_SHAPE(3), y, weights, loss);
    wf_tape_end(tape);
    assert_ok(wf_backward(tape, loss));
    assert_values(DOUBLES(of_x.count, of_ends.count, of_weights.count), 3, 2, 0);
    assert_null(of_x.summaries[0].step);
    assert_string_equal(of_x.summaries[2].step, "root");
    assert_summary(of_x.summaries[1], 2, 0, 0, 0, 0);
    assert_summary(of_x.summaries[2], 1, 2.5, -1.5, 2, 1);
    assert_summary(of_ends.summaries[1], 2, hypot(6, 16), -6, 16, 0);

    wf_watch(tape, weights, "%s", NULL, NULL);
    capture output = begin_capture();
    wf_backward(tape, loss);
    assert_non_null(strstr(end_capture(&output), "adj %s is not computed"));
    assert_refused(wf_watch(tape, INTS(1), "n", NULL, NULL), WF_ERROR_ARGUMENT, "no floating-point part");
    assert_refused(wf_watch(tape, x, NULL, NULL, NULL), WF_ERROR_ARGUMENT, "the name is NULL");
}

TEST(a_watch_and_a_check_see_through_a_memory_budget)
{
    wf_array *k = marked(filled(WF_SHAPE(256), 2)), *y = filled(WF_SHAPE(256), 1);
    struct log log = {0};
    wf_tape *tape = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = 32 << 10});
    for (int t = 0; t < 40; t++)
        multiply_by(ctx, WF_SHAPE(256), k, y);
    wf_array *loss = sum_of(y);
    wf_tape_end(tape);
    wf_watch(tape, y, "y", keep, &log);
    assert_ok(wf_gradcheck(tape, loss, &(wf_gradcheck_options){.directions = 1}, NULL));
    assert_ok(wf_backward(tape, loss));
    assert_true(wf_tape_stats(tape).repeated > 0);
    assert_int_equal(log.count, 41);
    for (int t = 0; t < 40; t++)
        assert_summary(log.summaries[t + 1], 41 - t, ldexp(16, t), ldexp(1, t), ldexp(1, t), 0);
}

// ---- Files

static char text[1 << 18];

// Removes the file too.
static void read_text(void)
{
    FILE *file = fopen(PATH, "r");
    if (!file)
        abort();
    size_t length = fread(text, 1, sizeof text - 1, file);
    text[length] = '\0';
    assert_true(feof(file));
    fclose(file);
    remove(PATH);
}

static int occurrences(const char *words)
{
    int count = 0;
    for (const char *next = text; (next = strstr(next, words)); next++)
        count++;
    return count;
}

#define assert_once(words) assert_int_equal(occurrences(words), 1)

// Each step makes a new array.
static wf_tape *record_powers(int steps, double factor, wf_array **loss)
{
    wf_array *k = marked(DOUBLES(factor)), *y = DOUBLES(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_tape_measure(tape);
    for (int t = 0; t < steps; t++) {
        wf_array *next = zeros(1);
        multiply(ctx, WF_SHAPE(1), y, k, next);
        wf_release(y);
        y = next;
    }
    wf_tape_end(tape);
    *loss = y;
    return tape;
}

TEST(repeated_steps_and_their_arrays_are_folded)
{
    wf_array *loss;
    wf_tape *tape = record_powers(3000, 1, &loss);
    wf_backward(tape, loss);
    assert_ok(wf_save_dot(tape, PATH));
    read_text();
    assert_once("multiply &times;3000");
    assert_once("y &times;2999");
    assert_int_equal(occurrences("label="), 7);

    assert_ok(wf_save_report(tape, PATH));
    read_text();
    assert_once("\"name\":\"multiply\"");
    assert_once("\"count\":3000,\"first\":1,\"last\":5999");
    assert_int_equal(occurrences("\"forward\":0,"), 0);
    assert_once("\"saved\":23992},\n"); // the factors that were released
    assert_in_range(occurrences("\"1000e-3\"]"), 500, 1001);
    assert_int_equal(occurrences("http"), 2); // the policy that forbids it, and the namespace of SVG
    assert_refused(wf_save_report(tape, "no such folder/report.html"), WF_ERROR_FILE, "cannot save 'no such folder");
    assert_refused(wf_save_dot(tape, NULL), WF_ERROR_ARGUMENT, "the path is NULL");
}

TEST(the_variable_reports_the_last_pass_with_its_norms)
{
    wf_context_destroy(ctx);
    setenv("WEFT_REPORT", PATH, 1);
    open_context(NULL);
    unsetenv("WEFT_REPORT");
    wf_array *loss;
    wf_tape *unused = record_powers(1, 1, &loss), *tape = record_powers(4, 1e150, &loss);
    wf_backward(tape, loss);
    wf_tape_destroy(unused);
    read_text();
    assert_once("\"launchCount\":4");
    assert_once(",7,4,0,\"1000e147\"]");
    assert_once(",5,3,0,\"1000e297\"]");
    assert_int_equal(occurrences(",3,2,1,"), 2);

    wf_tape_destroy(record_powers(2, 1, &loss));
    read_text();
    assert_once("\"launchCount\":2");
}

static bool negate(const wf_call *call)
{
    double *x = call->arrays[0].gradient ? call->arrays[0].gradient : call->arrays[0].data;
    x[0] = -x[0];
    x[1] = call->arrays[0].gradient ? x[1] : -x[1];
    return true;
}

TEST(names_stay_text_and_a_jacobian_leaves_a_heat_map)
{
    static const wf_step_array updated = {"<!--&amp;\n", WF_F64, WF_UPDATES, false};
    static const wf_step step = {"</script>\"\\", 1, &updated, .forward = negate, .adjoint = negate};
    wf_array *x = marked(DOUBLES(2, 3));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_run_step(ctx, &step, WF_SHAPE(1), &x, NULL);
    wf_tape_end(tape);
    assert_refused(wf_gradcheck_jacobian(tape, x, x, NULL, NULL), WF_ERROR_CHECK, "in row 1");
    assert_ok(wf_save_report(tape, PATH));
    read_text();
    assert_int_equal(occurrences("</script>"), 2);
    assert_once("<!--");
    assert_once("\"\\u003c/script\\u003e\\u0022\\u005c\"");
    assert_once("\"verdict\":\"wrong\"");
    assert_once("[1,1,\"100000000000e-11\",\"-100000000000e-11\",\"20e-1\"]");
    assert_ok(wf_save_dot(tape, PATH));
    read_text();
    assert_once("label=\"</script>\\\"\\\\\"");
    assert_once("label=\"<!--&amp;amp; \\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_watch_sees_a_view_once_for_each_launch_though_the_pass_starts_over),
        IN_CONTEXT(a_watch_and_a_check_see_through_a_memory_budget),
        IN_CONTEXT(repeated_steps_and_their_arrays_are_folded),
        IN_CONTEXT(the_variable_reports_the_last_pass_with_its_norms),
        IN_CONTEXT(names_stay_text_and_a_jacobian_leaves_a_heat_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
