// Messages and their gradients, against mathematics and against one process.
#include "ranks.h"

// ---- A ring of rows, whole or in strips

enum { ROWS = 24, COLUMNS = 128, STEPS = 40 };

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

// Zero times infinity arises on the last rank and spoils only the gradient of rank 0, yet both must run again.
TEST(a_nan_on_one_rank_repeats_the_pass_on_all)
{
    wf_array *x = marked(DOUBLES(1, 2)), *loss;
    wf_tape *tape = record_product(x, DOUBLES(rank == last ? INFINITY : 1, 3), DOUBLES(0, 2), &loss);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 0, 6);
}

// ---- Random programs

enum { MOST_RANKS = 8, ARRAYS = 3, LENGTH = 12, PART = 4 };

// The arrays of every rank. In the split program each rank uses only its own.
struct world {
    bool is_split;
    wf_array *arrays[MOST_RANKS][ARRAYS];
};

static wf_array *random_part(const struct world *world, int owner, uint64_t *seed)
{
    int which = random_below(seed, ARRAYS), step = 1 + random_below(seed, 2), start = random_below(seed, PART);
    return wf_slice(world->arrays[owner][which], 0, start, start + PART * step, step);
}

static void random_step(const struct world *world, uint64_t *seed)
{
    int kind = random_below(seed, 8), from = random_below(seed, size), to = kind < 4 ? random_below(seed, size) : from;
    wf_array *source = random_part(world, from, seed), *target = random_part(world, to, seed);
    if (kind < 4 && world->is_split) {
        wf_mpi_send(ctx, source, rank == from ? to : MPI_PROC_NULL);
        wf_mpi_receive(ctx, target, rank == to ? from : MPI_PROC_NULL);
    } else if (kind < 4) {
        wf_copy(target, source);
    } else if (!world->is_split || rank == from) {
        if (kind == 4)
            wf_fill_scalar(target, 0.75);
        else
            multiply_by(ctx, WF_SHAPE(PART), source, target);
    }
}

// Sets this rank's gradients, which are zero for arrays that are not marked, and returns the launches repeated.
static int64_t differentiate_world(bool is_split, uint64_t seed, double gradients[ARRAYS][LENGTH])
{
    struct world world = {.is_split = is_split};
    bool is_marked[MOST_RANKS][ARRAYS];
    for (int k = 0; k < size * ARRAYS; k++) {
        double values[LENGTH];
        for (int i = 0; i < LENGTH; i++)
            values[i] = 0.9 + 0.002 * random_below(&seed, 100);
        world.arrays[k / ARRAYS][k % ARRAYS] = wf_from_host(ctx, WF_F64, WF_SHAPE(LENGTH), values);
        is_marked[k / ARRAYS][k % ARRAYS] = random_below(&seed, 4) == 0 || k == 0;
        if (is_marked[k / ARRAYS][k % ARRAYS])
            wf_require_grad(world.arrays[k / ARRAYS][k % ARRAYS]);
    }
    wf_tape *tape = (is_split ? wf_mpi_tape_begin : wf_tape_begin)(ctx, NULL);
    for (int step = 0; step < 16 * size; step++)
        random_step(&world, &seed);
    wf_array *loss = zeros(1);
    for (int owner = 0; owner < size; owner++)
        if ((owner == 0 || random_below(&seed, 2)) && (!is_split || owner == rank))
            dot(ctx, WF_SHAPE(LENGTH), world.arrays[owner][0], world.arrays[owner][1], loss);
    if (is_split)
        total_of(loss);
    wf_tape_end(tape);
    assert_ok(wf_backward(tape, loss));
    for (int k = 0; k < ARRAYS; k++)
        wf_read(is_marked[rank][k] ? wf_grad(world.arrays[rank][k]) : zeros(LENGTH), gradients[k], sizeof gradients[k]);
    return wf_tape_stats(tape).repeated;
}

// Ranks take turns at having almost no room for their tapes.
TEST(random_programs_have_the_gradient_of_one_process)
{
    int64_t repeated = 0;
    double magnitude = 0;
    for (int seed = 0; seed < (on_gpu() ? 4 : 24) && size <= MOST_RANKS; seed++) {
        double split[ARRAYS][LENGTH], whole[ARRAYS][LENGTH];
        differentiate_world(false, (uint64_t)seed, whole);
        setenv("WEFT_TAPE_ROOM", (rank + seed) % 2 ? "256" : "0", 1);
        assert_int_equal(close_context(state) || join(state), 0);
        repeated += differentiate_world(true, (uint64_t)seed, split);
        assert_array(wf_from_host(ctx, WF_F64, WF_SHAPE(ARRAYS * LENGTH), split), (double *)whole, ARRAYS * LENGTH);
        magnitude += fabs(whole[0][LENGTH - 1]) + fabs(whole[0][1]);
    }
    unsetenv("WEFT_TAPE_ROOM");
    MPI_Allreduce(MPI_IN_PLACE, &repeated, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    assert_true(size > MOST_RANKS || (repeated > 0 && (rank > 0 || magnitude > 0)));
}

int test_gradients(void)
{
    const struct CMUnitTest tests[] = {JOINED(strips_have_the_gradient_of_the_whole_and_replay),
                                       JOINED(ranks_may_differ_in_their_budgets_and_marks),
                                       JOINED(any_view_goes_round_the_ring),
                                       JOINED(halos_of_columns_stop_at_the_ends),
                                       JOINED(extremes_share_their_gradient_among_ranks_that_tie),
                                       JOINED(structs_are_summed_and_broadcast),
                                       JOINED(ranks_may_have_nothing_to_do),
                                       JOINED(a_nan_on_one_rank_repeats_the_pass_on_all),
                                       JOINED(random_programs_have_the_gradient_of_one_process)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
