// Tapes under a memory budget. Each program runs without one too, and the two must agree in every bit.
#include "core/available.h"
#include "fixture.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST = 4096, N = 256, STATE = N * sizeof(double) };

// A simulation of x, differentiated by its constant k.
struct world {
    int n, steps;
    void (*advance)(struct world *world, int t);
    wf_array *x, *k, *ones, *loss, *extra, *count;
    wf_tape *tape;
    double memory[N];
    int64_t repeated;
    size_t peak; // above the arrays that were there before the tape
    double by_k[MOST], last[MOST];
};

static struct world roomy, tight;
static int own_calls;

static wf_array *varied(int n, double spread)
{
    static double values[MOST];
    for (int i = 0; i < n; i++)
        values[i] = 1 + spread * sin(1.0 + i);
    return wf_from_host(ctx, WF_F64, WF_SHAPE(n), values);
}

static wf_status record(struct world *world, size_t budget)
{
    assert_false(close_context(NULL) || open_context(NULL));
    wf_set_threads(ctx, 3);
    own_calls = 0;
    world->x = varied(world->n, 0.3);
    world->k = marked(varied(world->n, 0.5 / world->steps));
    world->ones = filled(WF_SHAPE(world->n), 1);
    world->extra = zeros(world->n);
    world->count = INTS(0);
    world->peak = wf_context_memory(ctx).used_bytes;
    world->tape = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = budget, .replays_continue = true});
    for (int t = 0; t < world->steps; t++)
        world->advance(world, t);
    world->loss = dot_of(world->x, world->x);
    return wf_tape_end(world->tape);
}

static void differentiate(struct world *world)
{
    size_t bytes = (size_t)world->n * sizeof(double);
    wf_backward(world->tape, world->loss);
    wf_read(wf_grad(world->k), world->by_k, bytes);
    assert_ok(wf_read(world->x, world->last, bytes));
    world->repeated = wf_tape_stats(world->tape).repeated;
    assert_true(isnormal(world->by_k[1]));
}

static void assert_same(const double *found, const double *expected, int count)
{
    if (!on_gpu())
        assert_memory_equal(found, expected, (size_t)count * sizeof *found);
    for (int i = 0; i < count; i++)
        assert_true(fabs(found[i] - expected[i]) <= 1e-9 * fabs(expected[i]));
}

static void differentiate_and_compare(void)
{
    differentiate(&tight);
    assert_true(tight.repeated > 0);
    assert_same(tight.by_k, roomy.by_k, tight.n);
    assert_same(tight.last, roomy.last, tight.n);
}

static void run_roomy(void (*advance)(struct world *, int), int n, int steps)
{
    roomy = tight = (struct world){n, steps, .advance = advance};
    record(&roomy, 0);
    differentiate(&roomy);
    assert_int_equal(roomy.repeated, 0);
}

static void compare(void (*advance)(struct world *, int), int steps, int states)
{
    run_roomy(advance, N, steps);
    record(&tight, (size_t)states * STATE);
    differentiate_and_compare();
}

// ---- Memory and work

static void in_place(struct world *world, int t)
{
    (void)t;
    multiply_by(ctx, WF_SHAPE(world->n), world->k, world->x);
}

static void afresh(struct world *world, int t)
{
    (void)t;
    wf_array *next = zeros(world->n);
    multiply(ctx, WF_SHAPE(world->n), world->x, world->k, next);
    wf_release(world->x);
    world->x = next;
}

// Griewank's bound on the steps that are run again: r l - (c + r choose r - 1) runs in all, for the least r with
// (c + r choose r) >= l.
static int64_t fewest_repeats(int64_t steps, int64_t checkpoints)
{
    int64_t runs = 1, reach = checkpoints + 1;
    for (; reach < steps; runs++)
        reach = reach * (checkpoints + runs + 1) / (runs + 1);
    return runs * steps - reach * runs / (checkpoints + 1) - (steps - 1);
}

TEST(a_long_run_keeps_to_its_budget_and_near_the_binomial_optimum)
{
    enum { STATES = 50, BOOKKEEPING = 600 };
    static const struct {
        int n, steps, steps_each;
    } runs[] = {{N, 120, 1}, {MOST, 120, 1}, {MOST, 120, 2}, {64, 1500, 1}};
    for (int r = 0; r < (on_gpu() ? 1 : COUNT(runs)); r++) {
        int steps = runs[r].steps;
        size_t budget = STATES * (size_t)runs[r].n * sizeof(double);
        run_roomy(runs[r].steps_each == 1 ? in_place : afresh, runs[r].n, steps);
        record(&tight, budget);
        differentiate_and_compare();
        assert_in_range(wf_context_memory(ctx).peak_bytes - tight.peak, budget / 2,
                        budget + (size_t)(steps * runs[r].steps_each * runs[r].steps_each) * BOOKKEEPING);
        assert_in_range(tight.repeated, 1, fewest_repeats(steps, STATES) * 13 / 10);
        // The loss is the sum of (x k^steps)^2.
        double k = 1 + 0.5 / steps * sin(2.0);
        assert_true(fabs(tight.by_k[1] * k / (2 * steps * tight.last[1] * tight.last[1]) - 1) < 1e-11);
    }
}

TEST(a_tape_within_its_budget_repeats_nothing)
{
    roomy = (struct world){N, 20, .advance = in_place};
    record(&roomy, (size_t)23 * STATE);
    differentiate(&roomy);
    assert_int_equal(roomy.repeated, 0);
}

// ---- What must happen just once

static bool grow(const wf_call *call)
{
    own_calls++;
    for (int i = 0; i < N; i++)
        ((double *)call->arrays[0].data)[i] *= 1 + *(const int *)call->values * 1e-3;
    return true;
}

static bool grow_gradient(const wf_call *call)
{
    for (int i = 0; i < N; i++)
        ((double *)call->arrays[0].gradient)[i] *= 1 + *(const int *)call->values * 1e-3;
    return true;
}

static const wf_step_array updated[] = {{"x", WF_F64, WF_UPDATES, true}};
static wf_step growth = {"growth", 1, updated, sizeof(int), .forward = grow, .adjoint = grow_gradient};

static void with_own_step(struct world *world, int t)
{
    in_place(world, t);
    if (growth.is_repeatable || t % 25 == 7)
        wf_run_step(ctx, &growth, WF_SHAPE(1), &world->x, &t);
}

TEST(own_steps_run_once_unless_they_are_repeatable)
{
    compare(with_own_step, 100, 24);
    assert_int_equal(own_calls, 4);
    growth.is_repeatable = true;
    compare(with_own_step, 40, 12);
    growth.is_repeatable = false;
    assert_true(own_calls > 40);
}

static void with_host_and_pause(struct world *world, int t)
{
    if (t == 0) {
        for (int i = 0; i < N; i++)
            world->memory[i] = 1;
        world->extra = wf_wrap(ctx, WF_F64, WF_SHAPE(N), world->memory, NULL);
    }
    double factor = 1 + 1e-3 * t;
    wf_array *part = wf_slice(world->ones, 0, 1, 2, 1);
    if (t == 20) {
        world->memory[1] = factor;
    } else if (t == 40) {
        wf_tape_pause(world->tape);
        scale(ctx, WF_SHAPE(N), world->x, 0.7, world->extra);
        wf_tape_resume(world->tape);
    } else if (t == 42) {
        wf_copy(world->extra, world->ones);
    } else if (t % 9 == 0) {
        ((double *)wf_map(world->ones))[1] = factor;
        wf_unmap(world->ones);
    } else {
        wf_write(part, &factor, sizeof factor);
    }
    wf_release(part);
    in_place(world, t);
    multiply_by(ctx, WF_SHAPE(N), t % 2 ? world->ones : world->extra, world->x);
}

TEST(host_writes_pauses_and_wrapped_memory_keep_their_values)
{
    compare(with_host_and_pause, 60, 32);
    assert_memory_equal(tight.memory, roomy.memory, sizeof tight.memory);
}

// Each thread takes a slot, whatever the order, for a value that is the same in all.
static void with_slots(struct world *world, int t)
{
    in_place(world, t);
    if (t % (on_gpu() ? 30 : 1))
        return;
    wf_zero(world->count);
    compact(ctx, WF_SHAPE(N), world->ones, world->count, world->extra);
    multiply_by(ctx, WF_SHAPE(N), world->extra, world->x);
    wf_zero(world->extra);
    wf_array *place = INTS(1);
    greatest(ctx, WF_SHAPE(1), world->k, place, world->extra);
    add_product(ctx, WF_SHAPE(N), world->extra, world->k, world->x);
    wf_release(place);
}

TEST(slot_counters_count_once)
{
    compare(with_slots, 60, 40);
    int count = 0;
    wf_read(tight.count, &count, sizeof count);
    assert_int_equal(count, N);
}

// ---- Parts of arrays

enum { ROWS = 41 };

static void by_rows(struct world *world, int t)
{
    if (t == 0)
        world->extra = wf_zeros(ctx, WF_F64, WF_SHAPE(ROWS, N));
    wf_array *row = wf_select(world->extra, 0, t), *next = wf_select(world->extra, 0, t + 1);
    wf_copy(row, world->x);
    next_row(ctx, WF_SHAPE(N), ROWS, N, t, world->k, world->extra);
    wf_copy(world->x, next);
    for (int turn = 0; turn < 4; turn++)
        in_place(world, t);
    wf_release(row);
    wf_release(next);
}

static void here_and_there(struct world *world, int t)
{
    wf_array *places = INTS(1, 2 + t * 37 % (N - 2));
    scatter_multiply(ctx, WF_SHAPE(2), world->k, places, world->x);
    scatter_add(ctx, WF_SHAPE(2), world->k, places, world->x);
    wf_release(places);
}

TEST(rows_and_single_elements_are_repeated_too)
{
    compare(by_rows, ROWS - 1, 3 * ROWS);
    compare(here_and_there, on_gpu() ? 30 : 150, 14);
}

// ---- Later passes

static void with_sums(struct world *world, int t)
{
    in_place(world, t);
    wf_array *total = dot_of(world->x, world->k);
    wf_axpy_array(world->extra, total, world->ones);
    wf_axpy(world->x, 1e-7, world->extra);
    wf_release(total);
}

TEST(a_gradient_survives_overwrites_other_tapes_and_another_thread_count)
{
    compare(with_sums, 30, 16);
    wf_set_threads(ctx, 1);
    differentiate_and_compare();
    wf_tape *other = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = (size_t)12 * STATE});
    for (int t = 0; t < 30; t++)
        in_place(&tight, t);
    wf_array *loss = dot_of(tight.x, tight.x);
    wf_tape_end(other);
    wf_zero(tight.k);
    wf_release(tight.ones);
    wf_backward(other, loss);
    differentiate(&tight);
    assert_same(tight.by_k, roomy.by_k, N);
}

TEST(a_replay_keeps_to_the_budget)
{
    run_roomy(in_place, N, 80);
    wf_replay(roomy.tape);
    differentiate(&roomy);
    record(&tight, (size_t)10 * STATE);
    wf_replay(tight.tape);
    assert_in_range(wf_tape_stats(tight.tape).saved_bytes, STATE, 10 * STATE);
    differentiate_and_compare();
}

// ---- The budget itself

static size_t needed_by_refusal(void)
{
    const char *text = strstr(wf_error(ctx), "too small: ");
    size_t needed = text ? strtoull(text + strlen("too small: "), NULL, 10) : 0;
    assert_refused(0, WF_ERROR_MEMORY, "are needed");
    return needed;
}

TEST(a_budget_that_is_too_small_says_what_would_do)
{
    void (*const programs[])(struct world *, int) = {in_place, afresh, with_sums, with_own_step};
    for (int k = 0; k < (on_gpu() ? 1 : COUNT(programs)); k++) {
        run_roomy(programs[k], N, 20);
        record(&tight, STATE);
        size_t needed = needed_by_refusal();
        assert_in_range(needed, 3 * STATE, 12 * STATE);
        assert_refused(wf_backward(tight.tape, tight.loss), WF_ERROR_TAPE, "spoiled");
        record(&tight, needed);
        differentiate_and_compare();
    }
}

static void writing_all(struct world *world, int t)
{
    wf_write(world->extra, world->memory, STATE);
    wf_axpy(world->x, t, world->extra);
}

TEST(what_cannot_be_dropped_is_refused_early)
{
    if (on_gpu())
        skip();
    tight = (struct world){N, 1000, .advance = writing_all};
    record(&tight, (size_t)20 * STATE);
    needed_by_refusal();
    assert_in_range(wf_tape_stats(tight.tape).steps, 30, 60);
}

static void put_file(const char *path, const char *text)
{
    char folder[64];
    for (const char *slash = path; (slash = strchr(slash + 1, '/')); mkdir(folder, 0700))
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(the_default_respects_control_groups)
{
    static const struct {
        const char *path, *text;
        int64_t available;
    } files[] = {{"proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n", 8192000},
                 {"proc/self/cgroup", "4:memory:/elsewhere\n0::/a/b\n", 8192000},
                 {"sys/fs/cgroup/a/b/memory.max", "max\n", 8192000},
                 {"sys/fs/cgroup/a/memory.max", "5000000\n", 5000000},
                 {"sys/fs/cgroup/a/memory.current", "3000000\n", 2000000},
                 {"sys/fs/cgroup/a/memory.stat", "active_file 7\ninactive_file 500000\n", 2500000},
                 {"sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000\n", 1000000}};
    char root[] = "budget.XXXXXX", path[64];
    assert_non_null(mkdtemp(root));
    for (int k = 0; k < COUNT(files); k++) {
        snprintf(path, sizeof path, "%s/%s", root, files[k].path);
        put_file(path, files[k].text);
        assert_int_equal(weft_host_memory(root), files[k].available);
    }
    for (int k = 0; k < COUNT(files); k++) {
        snprintf(path, sizeof path, "%s/%s", root, files[k].path);
        for (char *slash; remove(path) == 0 && (slash = strrchr(path, '/'));)
            *slash = '\0';
    }
    assert_true(weft_available_memory(ctx) > 1 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_long_run_keeps_to_its_budget_and_near_the_binomial_optimum),
        IN_CONTEXT(a_tape_within_its_budget_repeats_nothing),
        IN_CONTEXT(own_steps_run_once_unless_they_are_repeatable),
        IN_CONTEXT(host_writes_pauses_and_wrapped_memory_keep_their_values),
        IN_CONTEXT(slot_counters_count_once),
        IN_CONTEXT(rows_and_single_elements_are_repeated_too),
        IN_CONTEXT(a_gradient_survives_overwrites_other_tapes_and_another_thread_count),
        IN_CONTEXT(a_replay_keeps_to_the_budget),
        IN_CONTEXT(a_budget_that_is_too_small_says_what_would_do),
        IN_CONTEXT(what_cannot_be_dropped_is_refused_early),
        IN_CONTEXT(the_default_respects_control_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
