// Faults that were found, most by the random programs, each shrunk to a few lines.
#include "fixture.h"
#include "found.wf.h"

TEST(a_gradient_passes_through_scratch_that_nothing_later_reads)
{
    wf_array *x = marked(DOUBLES(2, 5)), *y = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    through_scratch(ctx, WF_SHAPE(2), x, INTS(0, 1), zeros(2), y);
    wf_array *loss = sum_of(y);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 12, 30);
}

// A changed bit outside the column made the tape think that the program had written to its wrapped memory.
TEST(merging_sums_leaves_a_negative_zero_between_them_alone)
{
    enum { ROWS = 4, THREADS = 1 << 20 };
    for (int threads = 2; threads <= 7; threads += 5) {
        float singles[ROWS][2] = {[1] = {-0.0f}};
        double doubles[ROWS][2] = {[1] = {-0.0}};
        wf_array *first = wf_wrap(ctx, WF_F32, WF_SHAPE(ROWS, 2), singles, NULL);
        wf_array *second = wf_wrap(ctx, WF_F64, WF_SHAPE(ROWS, 2), doubles, NULL);
        wf_set_threads(ctx, threads);
        assert_ok(count_in_column(ctx, WF_SHAPE(THREADS), ROWS, first, second));
        wf_release(first);
        wf_release(second);
        assert_true(singles[1][1] * ROWS == THREADS && doubles[1][1] * ROWS == THREADS);
        assert_true(signbit(singles[1][0]) && signbit(doubles[1][0]));
    }
}

TEST(what_only_a_custom_adjoint_reads_is_saved)
{
    wf_array *x = marked(DOUBLES(2, 5)), *limits = filled(WF_SHAPE(4000), 3), *y = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    clip_gradient(ctx, WF_SHAPE(2), x, limits, y);
    wf_fill_scalar(wf_slice(limits, 0, 1000, 1002, 1), 7);
    wf_array *loss = sum_of(y);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 3, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_gradient_passes_through_scratch_that_nothing_later_reads),
        IN_CONTEXT(merging_sums_leaves_a_negative_zero_between_them_alone),
        IN_CONTEXT(what_only_a_custom_adjoint_reads_is_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
