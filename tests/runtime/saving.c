// How much a tape keeps: what an adjoint will read, when it is about to be lost, in proportion to what is touched.
#include "fixture.h"

enum { N = 1000, STEPS = 50, ROW = N * sizeof(double) };

TEST(nothing_is_saved_that_no_adjoint_reads)
{
    wf_array *x = marked(filled(WF_SHAPE(N), 1)), *y = zeros(N), *z = zeros(N), *constant = filled(WF_SHAPE(N), 1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(y, x);
    wf_copy(z, constant);
    for (int t = 0; t < STEPS; t++) {
        swap_pair(ctx, WF_SHAPE(N), y, z);
        multiply_by(ctx, WF_SHAPE(N), constant, y);
    }
    wf_tape_end(tape);
    wf_zero(x);
    assert_int_equal(wf_tape_stats(tape).saved_bytes, 0);
    wf_zero(constant);
    assert_int_equal(wf_tape_stats(tape).saved_bytes, ROW);
}

TEST(first_contents_are_kept_once)
{
    wf_array *u = filled(WF_SHAPE(STEPS, N), 1), *row = wf_select(u, 0, 3), *k = filled(WF_SHAPE(N), 1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int t = 0; t < STEPS; t++)
        multiply_by(ctx, WF_SHAPE(N), k, row);
    assert_in_range(wf_tape_stats(tape).saved_bytes, ROW, ROW + 100);
}

TEST(a_row_costs_a_row)
{
    wf_array *k = marked(filled(WF_SHAPE(N), 2)), *u = filled(WF_SHAPE(STEPS, N), 1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int t = 0; t + 1 < STEPS; t++)
        next_row(ctx, WF_SHAPE(N), STEPS, N, t, k, u);
    assert_int_equal(wf_tape_stats(tape).saved_bytes, 0);
    wf_array *loss = sum_of(wf_select(u, 0, 10));
    wf_tape_end(tape);
    size_t before = wf_tape_stats(tape).saved_bytes;
    wf_zero(wf_select(u, 0, 5));
    assert_in_range(wf_tape_stats(tape).saved_bytes - before, ROW, ROW + 100);
    wf_backward(tape, loss);
    assert_int_equal(wf_tape_stats(tape).adjoints, 11);
    assert_values(wf_select(wf_grad(k), 0, 17), 10 * 512);
    assert_values(wf_select(wf_select(u, 0, 5), 0, 17), 0);
}

TEST(a_column_costs_a_column)
{
    wf_array *u = marked(filled(WF_SHAPE(STEPS, N), 2));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    square_column(ctx, WF_SHAPE(STEPS), STEPS, N, 7, u);
    square_column(ctx, WF_SHAPE(STEPS), STEPS, N, 7, u);
    assert_in_range(wf_tape_stats(tape).saved_bytes, 2 * STEPS * 8, 2 * STEPS * 40);
    wf_array *loss = sum_of(flat(u));
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(wf_slice(wf_select(wf_grad(u), 0, 9), 0, 6, 9, 1), 1, 32, 1);
}

TEST(a_point_source_costs_its_points)
{
    wf_array *k = marked(DOUBLES(1, 2)), *u = filled(WF_SHAPE(100 * N), 1), *to = INTS(5, 90 * N);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int t = 0; t < 10; t++)
        scatter_multiply(ctx, WF_SHAPE(2), k, to, u);
    assert_in_range(wf_tape_stats(tape).saved_bytes, 20 * 8, 20 * 40);
    wf_array *loss = sum_of(u);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(k), 10, 10 * 512);
    assert_values(wf_indexed(u, 0, to), 1, 1024);
}

TEST(a_staged_view_costs_its_reach)
{
    wf_array *x = marked(filled(WF_SHAPE(100 * N), 3)), *y = zeros(10);
    wf_array *odd = wf_slice(x, 0, 1, 100 * N, 2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(10), odd, odd, y);
    assert_in_range(wf_tape_stats(tape).saved_bytes, 80, 160);
}

TEST(released_temporaries_hold_no_memory)
{
    wf_array *x = marked(filled(WF_SHAPE(10 * N), 1)), *weights = filled(WF_SHAPE(10 * N), 1), *y = x;
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int t = 0; t < STEPS; t++) {
        wf_array *next = zeros(10 * N);
        scale(ctx, WF_SHAPE(10 * N), y, t == 0 ? 3 : 1, next);
        wf_release(y == x ? NULL : y);
        y = next;
    }
    wf_array *loss = dot_of(y, weights);
    wf_tape_end(tape);
    wf_replay(tape);
    wf_backward(tape, loss);
    assert_values(wf_select(wf_grad(x), 0, 5), 3);
    assert_true(wf_context_memory(ctx).peak_bytes < 10 * 10 * ROW);
}

TEST(short_tapes_do_not_pile_up_behind_an_old_one)
{
    wf_array *u = marked(filled(WF_SHAPE(10, N), 3)), *row = wf_select(u, 0, 2), *k = marked(filled(WF_SHAPE(N), 1));
    wf_tape *old = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(flat(u), flat(u));
    wf_tape_end(old);
    wf_fill(row, &(double){4});
    for (int t = 0; t < 1000; t++) {
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        multiply_by(ctx, WF_SHAPE(N), k, row);
        wf_tape_destroy(tape);
    }
    assert_true(wf_tape_stats(old).saved_bytes < 100 * ROW);
    wf_backward(old, loss);
    assert_values(wf_select(wf_grad(row), 0, 0), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(nothing_is_saved_that_no_adjoint_reads),
        IN_CONTEXT(first_contents_are_kept_once),
        IN_CONTEXT(a_row_costs_a_row),
        IN_CONTEXT(a_column_costs_a_column),
        IN_CONTEXT(a_point_source_costs_its_points),
        IN_CONTEXT(a_staged_view_costs_its_reach),
        IN_CONTEXT(released_temporaries_hold_no_memory),
        IN_CONTEXT(short_tapes_do_not_pile_up_behind_an_old_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
