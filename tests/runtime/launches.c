// Launches large enough to be divided, on 1, 2 and 7 threads and at ragged sizes, against plain loops.
#include "fixture.h"

enum { N = 100003, BINS = 1001 };

static const int thread_counts[] = {1, 2, 7};
static double values[N + 1], weights[N + 1], expected[N + 1], slopes[N + 1];
static int indices[N];

// Resets the data and sets the next thread count. Returns false when there is none.
static bool start_turn(int turn)
{
    uint64_t seed = 1;
    for (int i = 0; i <= N; i++) {
        values[i] = random_below(&seed, 2001) / 1000.0 - 1;
        weights[i] = random_below(&seed, 2001) / 1000.0 - 1;
        indices[i % N] = random_below(&seed, BINS);
        expected[i] = slopes[i] = 0;
    }
    if (turn == COUNT(thread_counts))
        return false;
    assert_ok(wf_set_threads(ctx, thread_counts[turn]));
    return true;
}

static wf_array *array_of(const double *elements, int count)
{
    return wf_from_host(ctx, WF_F64, WF_SHAPE(count), elements);
}

static wf_array *index_array(void)
{
    return wf_from_host(ctx, WF_I32, WF_SHAPE(N), indices);
}

// Ends the tape, weighs `y`, and checks both arrays. On the CPU, a second pass must give the same bits.
static void check(wf_tape *tape, wf_array *x, wf_array *y)
{
    static double first[N + 1], second[N + 1];
    size_t bytes = (size_t)wf_array_count(x) * sizeof(double);
    wf_tape_end(tape);
    wf_seed seed = {y, wf_from_host(ctx, WF_F64, wf_array_shape(y), weights)};
    wf_vjp(tape, &seed, 1, false);
    assert_array(y, expected, wf_array_count(y));
    assert_array(wf_grad(x), slopes, wf_array_count(x));
    wf_read(wf_grad(x), first, bytes);
    wf_replay(tape);
    wf_vjp(tape, &seed, 1, false);
    assert_ok(wf_read(wf_grad(x), second, bytes));
    if (on_gpu())
        assert_array(wf_grad(x), slopes, wf_array_count(x));
    else
        assert_memory_equal(first, second, bytes);
}

TEST(neighbouring_reads_cross_workers)
{
    for (int turn = 0; start_turn(turn); turn++) {
        for (int i = 0; i < N; i++) {
            expected[i] = values[i] * values[i + 1];
            slopes[i] += weights[i] * values[i + 1];
            slopes[i + 1] += weights[i] * values[i];
        }
        wf_array *x = marked(array_of(values, N + 1)), *y = zeros(N);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        neighbours(ctx, WF_SHAPE(N), x, y);
        check(tape, x, y);
    }
}

static void check_stencil(int rows, int n)
{
    for (int turn = 0; start_turn(turn); turn++) {
        for (int k = n; k < (rows - 1) * n; k++) {
            for (int step = 1; step <= n && k % n > 0 && k % n < n - 1; step += n - 1) {
                expected[k] += values[k - step] * values[k + step];
                slopes[k - step] += weights[k] * values[k + step];
                slopes[k + step] += weights[k] * values[k - step];
            }
        }
        wf_array *x = marked(wf_from_host(ctx, WF_F64, WF_SHAPE(rows, n), values)),
                 *y = wf_zeros(ctx, WF_F64, WF_SHAPE(rows, n));
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        cross_product(ctx, WF_SHAPE(rows, n), rows, n, x, y);
        check(tape, x, y);
    }
}

TEST(stencils_of_any_proportions)
{
    check_stencil(317, 311);
    check_stencil(3, 33331);
    check_stencil(17, 5879);
    check_stencil(33331, 3);
}

TEST(two_inputs_alias_one_gradient)
{
    for (int turn = 0; start_turn(turn); turn++) {
        for (int i = 0; i < N / 2; i++) {
            expected[i] = values[i] * values[i + N / 3];
            slopes[i] += weights[i] * values[i + N / 3];
            slopes[i + N / 3] += weights[i] * values[i];
        }
        wf_array *x = marked(array_of(values, N)), *y = zeros(N / 2);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        multiply(ctx, WF_SHAPE(N / 2), x, wf_slice(x, 0, N / 3, N, 1), y);
        check(tape, x, y);
    }
}

TEST(gathers_sum_their_gradients)
{
    for (int turn = 0; start_turn(turn); turn++) {
        for (int i = 0; i < N; i++) {
            expected[i] = values[indices[i]] * values[indices[i]];
            slopes[indices[i]] += 2 * weights[i] * values[indices[i]];
        }
        wf_array *x = marked(array_of(values, 9 * BINS)), *y = zeros(N);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        gather(ctx, WF_SHAPE(N), x, index_array(), y);
        check(tape, x, y);
    }
}

TEST(scatters_sum_their_values)
{
    for (int turn = 0; start_turn(turn); turn++) {
        int counts[BINS] = {0}, found[BINS];
        for (int i = 0; i < N; i++) {
            expected[indices[i]] += values[i] * values[i];
            slopes[i] = 2 * weights[indices[i]] * values[i];
            counts[indices[i]]++;
        }
        wf_array *x = marked(array_of(values, N)), *tally = wf_zeros(ctx, WF_I32, WF_SHAPE(BINS));
        histogram(ctx, WF_SHAPE(N), index_array(), tally);
        wf_read(tally, found, sizeof found);
        assert_memory_equal(found, counts, sizeof counts);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        wf_array *y = zeros(BINS);
        scatter_add(ctx, WF_SHAPE(N), x, index_array(), y);
        check(tape, x, y);
    }
}

TEST(maxima_tie_across_workers)
{
    for (int turn = 0; start_turn(turn); turn++) {
        int ties[BINS] = {0};
        for (int i = 0; i < N; i++) {
            values[i] = round(20 * values[i]) - 100;
            expected[indices[i]] = fmax(expected[indices[i]] ? expected[indices[i]] : -INFINITY, values[i]);
        }
        for (int i = 0; i < N; i++)
            ties[indices[i]] += values[i] == expected[indices[i]];
        for (int i = 0; i < N; i++)
            slopes[i] = values[i] == expected[indices[i]] ? weights[indices[i]] / ties[indices[i]] : 0;
        wf_array *x = marked(array_of(values, N));
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        wf_array *y = filled(WF_SHAPE(BINS), -INFINITY);
        greatest(ctx, WF_SHAPE(N), x, index_array(), y);
        check(tape, x, y);
    }
}

TEST(slot_counters_are_shared_by_workers)
{
    for (int turn = 0; start_turn(turn); turn++) {
        for (int i = 0; i < N; i++)
            slopes[i] = values[i] > 0 ? 4 * pow(values[i], 3) : 0;
        wf_array *x = marked(array_of(values, N)), *y = zeros(N), *unrecorded = zeros(N);
        compact(ctx, WF_SHAPE(N), x, INTS(0), unrecorded);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        compact(ctx, WF_SHAPE(N), x, INTS(0), y);
        wf_array *loss = dot_of(y, y);
        wf_tape_end(tape);
        wf_backward(tape, loss);
        assert_array(wf_grad(x), slopes, N);
        wf_read(loss, expected, sizeof *expected);
        assert_array(dot_of(unrecorded, unrecorded), expected, 1);
    }
}

TEST(a_million_tenths_make_a_hundred_thousand)
{
    for (int turn = 0; start_turn(turn); turn++) {
        wf_array *x = wf_zeros(ctx, WF_F32, WF_SHAPE(1000000)), *total = wf_zeros(ctx, WF_F32, WF_SHAPE(1));
        float found;
        wf_fill(x, &(float){0.1F});
        sum_floats(ctx, wf_array_shape(x), x, total);
        wf_read(total, &found, sizeof found);
        assert_true(found == 100000);
    }
}

TEST(the_lowest_failing_thread_is_reported)
{
    for (int turn = 0; start_turn(turn); turn++) {
        for (int i = 40001; i < N; i += 1000)
            indices[i] = -i;
        assert_refused(gather(ctx, WF_SHAPE(N), zeros(BINS), index_array(), zeros(N)), WF_ERROR_KERNEL,
                       "in thread (40001)");
    }
}

TEST(a_grid_may_have_more_axes_than_the_kernel_uses)
{
    wf_array *x = marked(DOUBLES(2, 3)), *y = zeros(2);
    wf_set_threads(ctx, 7);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    add_product(ctx, WF_SHAPE(2, 100, 301), x, x, y);
    wf_array *loss = sum_of(y);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(y, 4 * 30100, 9 * 30100);
    assert_values(wf_grad(x), 4 * 30100, 6 * 30100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(neighbouring_reads_cross_workers),
        IN_CONTEXT(stencils_of_any_proportions),
        IN_CONTEXT(two_inputs_alias_one_gradient),
        IN_CONTEXT(gathers_sum_their_gradients),
        IN_CONTEXT(scatters_sum_their_values),
        IN_CONTEXT(maxima_tie_across_workers),
        IN_CONTEXT(slot_counters_are_shared_by_workers),
        IN_CONTEXT(a_million_tenths_make_a_hundred_thousand),
        IN_CONTEXT(the_lowest_failing_thread_is_reported),
        IN_CONTEXT(a_grid_may_have_more_axes_than_the_kernel_uses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
