// Messages and their gradients on any number of ranks, against mathematics and against one process.
#include "fixture.h"

#include <weft/check.h>
#include <weft/mpi.h>
#include <weft/solve.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define LEAK_CHECKER(call) __lsan_##call
#else
#define LEAK_CHECKER(call) 0
#endif

static int rank, size, last, next, previous;

static int join(void **state)
{
    return open_context(state) || wf_mpi_join(ctx, MPI_COMM_WORLD) != WF_OK;
}

#define JOINED(name) cmocka_unit_test_setup_teardown(name, join, close_context)

static wf_array *total_of(wf_array *part)
{
    wf_mpi_all_reduce(ctx, part, part, MPI_SUM);
    return part;
}

// Every rank has an error with these words, of its own or of another's.
static void assert_all_failed(const char *words)
{
    assert_int_not_equal(wf_mpi_sync(ctx), WF_OK);
    if (!strstr(wf_error(ctx), words))
        fail_msg("rank %d wanted '%s', but has '%s'", rank, words, wf_error(ctx));
    assert_ok(wf_mpi_recover(ctx));
    assert_values(total_of(DOUBLES(1)), size);
    assert_ok(wf_mpi_sync(ctx));
}

// ---- A ring of rows, whole or in strips

enum { ROWS = 24, COLUMNS = 256, STEPS = 40 };

struct ring {
    wf_array *start, *rate, *loss;
    wf_tape *tape;
};

static wf_array *rows_of(wf_array *array, int64_t begin, int64_t end)
{
    return wf_slice(array, 0, begin, end, 1);
}

// Rows from `first` on, with halos.
static wf_array *strip(int first, int rows, double phase)
{
    static double values[ROWS + 2][COLUMNS];
    for (int i = 0; i < rows + 2; i++)
        for (int j = 0; j < COLUMNS; j++)
            values[i][j] = 0.1 + 0.05 * sin(phase + first + i + 0.3 * j);
    return wf_from_host(ctx, WF_F64, WF_SHAPE(rows + 2, COLUMNS), values);
}

static void advance(wf_array *u, wf_array *rate, wf_array *change, int rows, bool is_split)
{
    if (is_split) {
        wf_mpi_exchange_halos(ctx, u, 0, 1, previous, next);
    } else {
        wf_copy(rows_of(u, 0, 1), rows_of(u, rows, rows + 1));
        wf_copy(rows_of(u, rows + 1, rows + 2), rows_of(u, 1, 2));
    }
    cross_product(ctx, WF_SHAPE(rows + 2, COLUMNS), rows + 2, COLUMNS, u, change);
    wf_axpy_array(u, rate, change);
}

// The rate comes from rank 0.
static struct ring record_ring(bool is_split, bool marks_start, size_t budget)
{
    int rows = is_split ? ROWS / size : ROWS, first = is_split ? rank * rows : 0;
    struct ring ring = {strip(first, rows, 0), marked(DOUBLES(first == 0 ? 0.04 : NAN)), NULL, NULL};
    wf_array *u = strip(0, rows, 0), *change = strip(0, rows, 0), *rate = zeros(1);
    if (marks_start)
        wf_require_grad(ring.start);
    ring.tape = (is_split ? wf_mpi_tape_begin : wf_tape_begin)(ctx, &(wf_tape_options){.memory_budget = budget});
    wf_copy(u, ring.start);
    wf_copy(rate, ring.rate);
    if (is_split)
        wf_mpi_broadcast(ctx, rate, 0);
    for (int t = 0; t < STEPS; t++)
        advance(u, rate, change, rows, is_split);
    wf_array *inside = flat(rows_of(u, 1, rows + 1));
    ring.loss = dot_of(inside, inside);
    if (is_split)
        total_of(ring.loss);
    wf_tape_end(ring.tape);
    return ring;
}

static void assert_alike(wf_array *found, wf_array *wanted)
{
    static double values[ROWS * COLUMNS];
    int64_t count = wf_array_count(wanted);
    assert_ok(wf_read(wanted, values, (size_t)count * sizeof *values));
    assert_true(fabs(values[count / 2]) > 1e-6);
    assert_array(found, values, count);
}

static void compare_rings(const struct ring *split, const struct ring *whole, bool has_start)
{
    int64_t rows = ROWS / size, first = rank * rows;
    wf_backward(whole->tape, whole->loss);
    wf_array *by_rate = zeros(1), *by_start = wf_zeros(ctx, WF_F64, WF_SHAPE(rows, COLUMNS));
    wf_copy(by_rate, wf_grad(whole->rate));
    wf_copy(by_start, rows_of(wf_grad(whole->start), first + 1, first + rows + 1));
    wf_backward(split->tape, split->loss);
    assert_alike(split->loss, whole->loss);
    if (rank == 0)
        assert_alike(wf_grad(split->rate), by_rate);
    else
        assert_values(wf_grad(split->rate), 0);
    if (has_start)
        assert_alike(rows_of(wf_grad(split->start), 1, rows + 1), by_start);
}

static struct ring record_whole_and(struct ring *split, bool marks_start, size_t budget)
{
    struct ring whole = record_ring(false, true, 0);
    *split = record_ring(true, marks_start, budget);
    wf_replay(whole.tape); // now that more arrays are marked
    return whole;
}

TEST(strips_have_the_gradient_of_the_whole_and_replay)
{
    struct ring split, whole = record_whole_and(&split, true, 0);
    compare_rings(&split, &whole, true);
    compare_rings(&split, &whole, true);
    wf_copy(whole.start, strip(0, ROWS, 1));
    wf_copy(split.start, strip(rank * ROWS / size, ROWS / size, 1));
    wf_replay(whole.tape);
    wf_replay(split.tape);
    compare_rings(&split, &whole, true);
}

// The last rank has too little room for its history, and only it has a marked start.
TEST(ranks_may_differ_in_their_budgets_and_marks)
{
    size_t history = (size_t)STEPS * (ROWS / size + 2) * COLUMNS * sizeof(double);
    struct ring split, whole = record_whole_and(&split, rank == last, rank == last ? history : 0);
    for (int round = 0; round < 2; round++) {
        compare_rings(&split, &whole, rank == last);
        assert_true(rank == last ? wf_tape_stats(split.tape).repeated > 0 : wf_tape_stats(split.tape).repeated == 0);
        wf_replay(split.tape);
    }
}

// ---- Small cases, by hand

TEST(any_view_goes_round_the_ring)
{
    wf_array *x = marked(DOUBLES(1 + rank, 2, 3, 4)), *y = marked(DOUBLES(10, 20, 30, 40, 50, 60));
    wf_array *ids = INTS(rank, 7), *weights = DOUBLES(1, 2, 3, 4, 5, 6 + rank);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_mpi_send(ctx, wf_indexed(x, 0, INTS(0, 3, 0)), next);
    wf_mpi_send(ctx, ids, next);
    wf_mpi_send(ctx, zeros(0), next);
    wf_mpi_send(ctx, x, MPI_PROC_NULL);
    wf_mpi_receive(ctx, wf_slice(y, 0, 5, -1, -2), previous);
    wf_mpi_receive(ctx, ids, previous);
    wf_mpi_receive(ctx, zeros(0), previous);
    wf_tape_end(tape);
    int found[2];
    wf_read(ids, found, sizeof found);
    assert_values(y, 10, 1 + previous, 30, 4, 50, 1 + previous);
    assert_true(found[0] == previous && found[1] == 7);
    wf_vjp(tape, &(wf_seed){y, weights}, 1, false);
    assert_values(wf_grad(x), 8 + next, 0, 0, 4);
    assert_values(wf_grad(y), 1, 0, 3, 0, 5, 0);
}

TEST(halos_of_columns_stop_at_the_ends)
{
    wf_array *u = marked(wf_reshape(DOUBLES(-1, rank, 10 + rank, -2, -3, 5, 6, -4), WF_SHAPE(2, 4)));
    wf_array *weights = filled(WF_SHAPE(2, 4), 1);
    bool is_first = rank == 0, is_last = rank == last;
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_mpi_exchange_halos(ctx, u, 1, 1, is_first ? MPI_PROC_NULL : previous, is_last ? MPI_PROC_NULL : next);
    wf_tape_end(tape);
    assert_values(wf_select(u, 0, 0), is_first ? -1 : 10 + previous, rank, 10 + rank, is_last ? -2 : next);
    wf_vjp(tape, &(wf_seed){u, weights}, 1, false);
    assert_values(wf_select(wf_grad(u), 0, 1), is_first, 2 - is_first, 2 - is_last, is_last);
}

TEST(extremes_share_their_gradient_among_ranks_that_tie)
{
    wf_array *x = marked(DOUBLES(rank, rank == 0 && size > 1 ? 0 : 5)), *most = zeros(2), *least = zeros(2);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_mpi_all_reduce(ctx, most, x, MPI_MAX);
    wf_mpi_all_reduce(ctx, least, x, MPI_MIN);
    wf_tape_end(tape);
    assert_values(most, last, 5);
    wf_backward(tape, wf_slice(most, 0, 1, 2, 1));
    assert_values(wf_grad(x), 0, size == 1 ? 1 : rank == 0 ? 0 : 1.0 / last);
    wf_backward(tape, wf_slice(least, 0, 0, 1, 1));
    assert_values(wf_grad(x), rank == 0, 0);
}

TEST(structs_are_summed_and_broadcast)
{
    body mine = {.mass = rank + 1, .id = 2};
    wf_array *bodies = marked(wf_from_host(ctx, WF_DTYPE(body), WF_SHAPE(1), &mine)), *loss = zeros(1);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_array *mass = wf_field(total_of(bodies), "mass");
    if (rank == last)
        wf_inner(loss, mass, mass, 0);
    wf_mpi_broadcast(ctx, loss, last);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    wf_read(bodies, &mine, sizeof mine);
    assert_int_equal(mine.id, 2 * size);
    assert_values(loss, pow(size * (size + 1), 2) / 4);
    wf_read(wf_grad(bodies), &mine, sizeof mine);
    assert_float_equal(mine.mass, size * (size + 1), 0);
}

// Only rank 0 has a marked array, the last has the only seed, and any between have empty tapes.
TEST(ranks_may_have_nothing_to_do)
{
    wf_array *x = rank == 0 ? marked(DOUBLES(3)) : NULL, *y = zeros(1), *unused = zeros(1), *constant = DOUBLES(2);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    for (int k = 0; rank == 0 && k < 3; k++)
        wf_mpi_send(ctx, k < 2 ? x : constant, last);
    for (int k = 0; rank == last && k < 3; k++)
        wf_mpi_receive(ctx, (wf_array *[]){y, unused, constant}[k], 0);
    double value;
    assert_ok(wf_read(constant, &value, sizeof value));
    wf_array *square = rank == last ? dot_of(y, y) : NULL;
    wf_tape_end(tape);
    assert_ok(wf_vjp(tape, &(wf_seed){square, constant}, rank == last, false));
    if (rank == 0)
        assert_values(wf_grad(x), 12);
}

static wf_tape *record_product(wf_array *x, wf_array *factor, wf_array *weights, wf_array **loss)
{
    wf_array *y = zeros(2);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_mpi_send(ctx, x, next);
    wf_mpi_receive(ctx, y, previous);
    multiply_by(ctx, WF_SHAPE(2), factor, y);
    *loss = total_of(dot_of(y, weights));
    wf_tape_end(tape);
    return tape;
}

// Zero times infinity arises on the last rank and spoils only the gradient of rank 0, yet both must run again.
TEST(a_nan_on_one_rank_repeats_the_pass_on_all)
{
    wf_array *x = marked(DOUBLES(1, 2)), *loss;
    wf_tape *tape = record_product(x, DOUBLES(rank == last ? INFINITY : 1, 3), DOUBLES(0, 2), &loss);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 0, 6);
}

TEST(the_search_for_an_infinity_runs_on_all)
{
    wf_array *x = marked(DOUBLES(1, 2)), *loss;
    wf_tape *tape = record_product(x, DOUBLES(rank == last ? INFINITY : 1, 3), DOUBLES(1, 2), &loss);
    wf_set_checks(ctx, rank == 0 ? WF_CHECK_FINITE : 0);
    assert_int_not_equal(wf_backward(tape, loss), WF_OK);
    assert_all_failed("the adjoint makes inf");
    assert_values(wf_grad(x), 0, 0);
}

// ---- Errors

TEST(a_failed_launch_reaches_all_ranks)
{
    wf_array *x = marked(DOUBLES(1, 2)), *large = zeros(1 << 16);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_mpi_send(ctx, large, last); // it is never received
    gather(ctx, WF_SHAPE(1), x, INTS(rank == last ? 99 : 0), zeros(1));
    wf_array *loss = total_of(dot_of(x, x));
    wf_tape_end(tape);
    wf_status status = wf_backward(tape, loss);
    assert_int_equal(status, rank == last ? WF_ERROR_KERNEL : WF_ERROR_RANK);
    assert_non_null(strstr(wf_error(ctx), "99"));
    wf_clear_error(ctx);
    wf_mpi_send(ctx, x, next);
    assert_all_failed("wf_mpi_recover");
}

TEST(a_failed_adjoint_reaches_all_ranks)
{
    wf_array *x = marked(DOUBLES(1, 2)), *y = zeros(2);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_mpi_send(ctx, x, next);
    wf_mpi_receive(ctx, x, previous);
    if (rank == last)
        running_total(ctx, WF_SHAPE(2), x, zeros(1), y);
    wf_array *loss = total_of(dot_of(x, y));
    assert_ok(wf_tape_end(tape));
    assert_int_not_equal(wf_backward(tape, loss), WF_OK);
    assert_all_failed("running_total");
}

TEST(tapes_that_do_not_belong_together_are_refused)
{
    wf_array *x = marked(DOUBLES(1, 2)), *losses[2];
    wf_tape *tapes[] = {record_product(x, x, x, &losses[0]), record_product(x, x, x, &losses[1])};
    assert_ok(wf_mpi_sync(ctx));
    if (size > 1) {
        wf_backward(tapes[rank == last], losses[rank == last]);
        assert_all_failed("do not belong together");
    }
    assert_ok(wf_backward(tapes[0], losses[0]));

    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_array *loss = total_of(dot_of(x, x));
    wf_axpy(loss, 1, loss);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_all_failed("one loss");
}

TEST(checks_and_tangents_are_refused)
{
    wf_array *x = marked(DOUBLES(1, 2)), *loss;
    wf_tape *tape = record_product(x, x, x, &loss);
    assert_ok(wf_mpi_sync(ctx));
    if (rank == 0)
        wf_gradcheck(tape, loss, NULL, NULL);
    assert_all_failed("wf_gradcheck: a tape from wf_mpi_tape_begin");
    wf_jvp(tape, &(wf_tangent){x, zeros(2)}, 1, &(wf_tangent){loss, zeros(1)}, 1);
    assert_all_failed("wf_jvp: a tape from wf_mpi_tape_begin");
    wf_hvp(tape, loss, &(wf_tangent){x, zeros(2)}, 1, &(wf_tangent){x, zeros(2)}, 1);
    assert_all_failed("wf_hvp: a tape from wf_mpi_tape_begin");
}

static wf_status sum_over_ranks(wf_array *result, wf_array *x, void *user)
{
    (void)user;
    return wf_mpi_all_reduce(ctx, result, x, MPI_SUM);
}

TEST(mistakes_are_refused)
{
    wf_mpi_send(ctx, zeros(2), next);
    wf_mpi_receive(ctx, rank == 0 ? INTS(0, 0) : zeros(2), previous);
    assert_all_failed("sent a double array of shape (2), not a int32_t");
    wf_mpi_send(ctx, zeros(1), rank == 0 ? size : MPI_PROC_NULL);
    assert_all_failed("there is no rank");
    wf_mpi_broadcast(ctx, rank == last ? NULL : zeros(1), 0);
    assert_all_failed("is NULL");
    wf_mpi_exchange_halos(ctx, zeros(5), 0, 2, previous, next);
    assert_all_failed("no room");
    wf_mpi_all_reduce(ctx, zeros(1), zeros(1), MPI_PROD);
    assert_all_failed("MPI_SUM");
    wf_solve_fixed_point(zeros(1), sum_over_ranks, NULL, NULL, NULL);
    assert_all_failed("within one rank");
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    total_of(zeros(1));
    wf_tape_end(tape);
    assert_all_failed("wf_mpi_tape_begin");
}

TEST(ranks_out_of_step_are_told)
{
    if (size == 1)
        skip();
    wf_mpi_all_reduce(ctx, zeros(1), zeros(1), rank == 1 ? MPI_MAX : MPI_SUM);
    assert_all_failed("out of step");
    wf_tape *tape = rank == 1 ? wf_mpi_tape_begin(ctx, NULL) : NULL;
    total_of(zeros(1));
    wf_tape_destroy(tape);
    assert_all_failed("recorded only where it is sent");
    if (rank == 0)
        wf_mpi_receive(ctx, zeros(1), 1);
    assert_all_failed("waits for an array from rank 1");
    if (rank == 1)
        assert_refused(wf_mpi_receive(ctx, zeros(1), 0), WF_ERROR_RANK, "wf_context_destroy");
}

TEST(what_came_during_a_pause_forbids_a_replay)
{
    wf_array *x = marked(DOUBLES(1)), *y = zeros(1);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_tape_pause(tape);
    wf_mpi_send(ctx, x, next);
    wf_mpi_receive(ctx, y, previous);
    wf_tape_resume(tape);
    wf_array *loss = total_of(dot_of(x, y));
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 1);
    wf_replay(tape);
    assert_all_failed("paused");
}

int main(int argc, char **argv)
{
    (void)LEAK_CHECKER(disable());
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    (void)LEAK_CHECKER(enable());
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    last = size - 1, next = (rank + 1) % size, previous = (rank + last) % size;
    const struct CMUnitTest tests[] = {JOINED(strips_have_the_gradient_of_the_whole_and_replay),
                                       JOINED(ranks_may_differ_in_their_budgets_and_marks),
                                       JOINED(any_view_goes_round_the_ring),
                                       JOINED(halos_of_columns_stop_at_the_ends),
                                       JOINED(extremes_share_their_gradient_among_ranks_that_tie),
                                       JOINED(structs_are_summed_and_broadcast),
                                       JOINED(ranks_may_have_nothing_to_do),
                                       JOINED(a_nan_on_one_rank_repeats_the_pass_on_all),
                                       JOINED(the_search_for_an_infinity_runs_on_all),
                                       JOINED(a_failed_launch_reaches_all_ranks),
                                       JOINED(a_failed_adjoint_reaches_all_ranks),
                                       JOINED(tapes_that_do_not_belong_together_are_refused),
                                       JOINED(checks_and_tangents_are_refused),
                                       JOINED(mistakes_are_refused),
                                       JOINED(ranks_out_of_step_are_told),
                                       JOINED(what_came_during_a_pause_forbids_a_replay)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL) + LEAK_CHECKER(do_recoverable_leak_check());

    // A rank that goes straight to MPI_Finalize does not leave the others waiting.
    failures += join(NULL);
    if (rank > 0)
        failures += wf_mpi_receive(ctx, zeros(1), 0) != WF_ERROR_RANK;
    MPI_Finalize();
    wf_context_destroy(ctx);
    return failures;
}
