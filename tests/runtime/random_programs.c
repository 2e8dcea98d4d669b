// Random programs of overwrites through random views, against a plain model that carries one tangent forwards. Several
// tapes are alive at once, and each is differentiated only after everything has been overwritten again. Longer
// ones run with and without room for what they save, and must give the same bits.
#include "fixture.h"

enum { SIZE = 144, ARRAYS = 3, TAPES = 3 };

struct dual {
    double value, tangent[TAPES];
};

struct world {
    uint64_t seed;
    int most_steps;
    double gradients[TAPES][SIZE];
    int64_t repeated;
    wf_array *arrays[ARRAYS];
    struct dual model[ARRAYS][SIZE];
    double memory[ARRAYS][2 * SIZE];
};

struct view {
    wf_array *array;
    struct dual *at[SIZE];
};

static int roll(struct world *world, int bound)
{
    return random_below(&world->seed, bound);
}

static double number(struct world *world)
{
    return (roll(world, 2) ? 1 : -1) * (0.8 + roll(world, 256) / 1024.0);
}

// Distinct positions below `bound`, unless they may repeat.
static wf_array *pick(struct world *world, int count, int bound, bool may_repeat, int *positions)
{
    int all[SIZE];
    for (int i = 0; i < bound; i++)
        all[i] = i;
    for (int i = 0; i < count; i++) {
        int chosen = may_repeat ? roll(world, bound) : i + roll(world, bound - i);
        positions[i] = all[chosen];
        all[chosen] = may_repeat ? chosen : all[i];
    }
    return wf_from_host(ctx, WF_I32, WF_SHAPE(count), positions);
}

static struct view choose_view(struct world *world, int count, bool may_repeat)
{
    int which = roll(world, ARRAYS), positions[SIZE];
    struct view view;
    if (roll(world, 5) == 0) {
        wf_array *indices = pick(world, count, SIZE, may_repeat, positions);
        view.array = wf_indexed(world->arrays[which], 0, indices);
        wf_release(indices);
    } else {
        int step = roll(world, 2) ? 1 : 1 + roll(world, SIZE / count), span = (count - 1) * step,
            start = roll(world, SIZE - span);
        if (roll(world, 6) == 0) {
            start += span;
            step = -step;
        }
        for (int i = 0; i < count; i++)
            positions[i] = start + i * step;
        view.array = wf_slice(world->arrays[which], 0, start, positions[count - 1] + (step > 0 ? 1 : -1), step);
    }
    for (int i = 0; i < count; i++)
        view.at[i] = &world->model[which][positions[i]];
    return view;
}

static struct dual combine(struct dual a, struct dual b, struct dual sum)
{
    sum.value += a.value * b.value;
    for (int t = 0; t < TAPES; t++)
        sum.tangent[t] += a.tangent[t] * b.value + a.value * b.tangent[t];
    return sum;
}

enum action { FILL, ZERO, COPY, SCALE, MULTIPLY, MULTIPLY_BY, ADD_PRODUCT, SQUARE_SOME, SCATTER, ACTION_COUNT };

static void perform(enum action action, wf_shape grid, wf_array *a, wf_array *b, wf_array *to, double factor,
                    wf_array *y)
{
    switch (action) {
    case FILL:
        wf_fill(y, &factor);
        break;
    case ZERO:
        wf_zero(y);
        break;
    case COPY:
        wf_copy(y, a);
        break;
    case SCALE:
        scale(ctx, grid, a, factor, y);
        break;
    case MULTIPLY:
        multiply(ctx, grid, a, b, y);
        break;
    case MULTIPLY_BY:
        multiply_by(ctx, grid, a, y);
        break;
    case ADD_PRODUCT:
        add_product(ctx, grid, a, b, y);
        break;
    case SQUARE_SOME:
        square_some(ctx, grid, a, 3, y);
        break;
    default:
        scatter_multiply(ctx, grid, a, to, y);
    }
}

static struct dual predict(enum action action, int thread, struct dual a, struct dual b, double factor, struct dual y)
{
    struct dual zero = {0}, constant = {.value = factor};
    switch (action) {
    case FILL:
        return constant;
    case ZERO:
        return zero;
    case COPY:
        return a;
    case SCALE:
        return combine(a, constant, zero);
    case MULTIPLY:
        return combine(a, b, zero);
    case ADD_PRODUCT:
        return combine(a, b, y);
    case SQUARE_SOME:
        return thread % 3 ? y : combine(a, a, zero);
    default:
        return combine(a, y, zero);
    }
}

static void act(struct world *world)
{
    enum action action = (enum action)roll(world, ACTION_COUNT);
    int length = roll(world, 4) == 0 ? SIZE : 1 + roll(world, roll(world, 2) ? 10 : SIZE), targets[SIZE];
    int threads = action == SCATTER                      ? 1 + roll(world, length < 3 ? length : 3)
                  : action > COPY && roll(world, 4) == 0 ? 1 + roll(world, length)
                                                         : length;
    struct view a = choose_view(world, length, true), b = choose_view(world, length, true);
    struct view y = choose_view(world, length, action == ADD_PRODUCT);
    wf_array *to = pick(world, threads, length, false, targets);
    double factor = number(world);
    perform(action, WF_SHAPE(threads), a.array, b.array, to, factor, y.array);

    struct dual old_a[SIZE], old_b[SIZE];
    for (int i = 0; i < threads; i++) {
        old_a[i] = *a.at[i];
        old_b[i] = *b.at[i];
    }
    for (int i = 0; i < threads; i++) {
        struct dual *target = y.at[action == SCATTER ? targets[i] : i];
        *target = predict(action, i, old_a[i], old_b[i], factor, *target);
    }
    wf_release(a.array);
    wf_release(b.array);
    wf_release(y.array);
    wf_release(to);
}

static void check_model(struct world *world)
{
    for (int k = 0; k < ARRAYS; k++) {
        double values[SIZE];
        for (int i = 0; i < SIZE; i++)
            values[i] = world->model[k][i].value;
        assert_array(world->arrays[k], values, SIZE);
    }
}

static void create_arrays(struct world *world)
{
    for (int k = 0; k < ARRAYS; k++) {
        wf_wrap_options options = {.strides = {roll(world, 2) ? 8 : 16}, .writes_only_when_mapped = roll(world, 2)};
        world->arrays[k] =
            roll(world, 3) ? zeros(SIZE) : wf_wrap(ctx, WF_F64, WF_SHAPE(SIZE), world->memory[k], &options);
        double values[SIZE];
        for (int i = 0; i < SIZE; i++)
            world->model[k][i].value = values[i] = number(world);
        wf_write(world->arrays[k], values, sizeof values);
    }
    wf_require_grad(world->arrays[0]);
}

struct recording {
    wf_tape *tape;
    double direction[SIZE], slope, scale;
    wf_seed seeds[ARRAYS];
};

static void record(struct world *world, int t, struct recording *recording)
{
    for (int i = 0; i < SIZE; i++) {
        for (int k = 0; k < ARRAYS; k++)
            world->model[k][i].tangent[t] = 0;
        recording->direction[i] = world->model[0][i].tangent[t] = number(world);
    }
    recording->tape = wf_tape_begin(ctx, NULL);
    for (int steps = roll(world, world->most_steps); steps >= 0; steps--)
        act(world);
    wf_tape_end(recording->tape);
    recording->slope = recording->scale = 0;
    for (int k = 0; k < ARRAYS; k++) {
        double weights[SIZE];
        for (int i = 0; i < SIZE; i++) {
            weights[i] = number(world);
            recording->slope += weights[i] * world->model[k][i].tangent[t];
            recording->scale += fabs(world->model[k][i].tangent[t]);
        }
        recording->seeds[k] = (wf_seed){world->arrays[k], wf_from_host(ctx, WF_F64, WF_SHAPE(SIZE), weights)};
    }
    for (int steps = roll(world, 3); steps > 0; steps--)
        act(world);
}

static struct world present;

static void run_program(int seed, int most_steps)
{
    struct recording recordings[TAPES];
    present = (struct world){.seed = (uint64_t)seed * 0x9E3779B97F4A7C15U, .most_steps = most_steps};
    create_arrays(&present);
    for (int t = 0; t < TAPES; t++)
        record(&present, t, &recordings[t]);
    for (int turn = 0, first = roll(&present, TAPES); turn < TAPES; turn++) {
        struct recording *recording = &recordings[(first + turn) % TAPES];
        double *gradient = present.gradients[turn], slope = 0;
        if (wf_vjp(recording->tape, recording->seeds, ARRAYS, false) != WF_OK && recording->scale == 0) {
            assert_refused(0, WF_ERROR_TAPE, "depend on no array");
            continue;
        }
        assert_ok(wf_read(wf_grad(present.arrays[0]), gradient, sizeof *present.gradients));
        present.repeated += wf_tape_stats(recording->tape).repeated;
        for (int i = 0; i < SIZE; i++)
            slope += gradient[i] * recording->direction[i];
        if (!(fabs(slope - recording->slope) <= 1e-10 * (1 + recording->scale)))
            fail_msg("seed %d: the slope is %.17g, not %.17g", seed, slope, recording->slope);
        check_model(&present);
        wf_tape_destroy(recording->tape);
        act(&present);
    }
}

static long program_count(void)
{
    const char *wanted = getenv("WEFT_RANDOM_PROGRAMS");
    return wanted ? strtol(wanted, NULL, 10) : on_gpu() ? 100 : 1000;
}

static void run_with_room(int seed, int most_steps, const char *room)
{
    setenv("WEFT_TAPE_ROOM", room, 1);
    assert_false(close_context(NULL) || open_context(NULL));
    run_program(seed, most_steps);
}

TEST(values_and_gradients_match_the_model)
{
    for (int seed = 0; seed < program_count(); seed++)
        run_with_room(seed, 9, "0");
}

TEST(a_tight_budget_changes_no_bit)
{
    static const char *const rooms[] = {"1", "5000", "9000", "16000"};
    static double roomy[TAPES][SIZE];
    long repeating = 0, count = program_count() / 12;
    for (int seed = 0; seed < count; seed++) {
        run_with_room(seed, 30, "0");
        memcpy(roomy, present.gradients, sizeof roomy);
        run_with_room(seed, 30, rooms[seed % COUNT(rooms)]);
        repeating += present.repeated > 0;
        if (!on_gpu())
            assert_memory_equal(roomy, present.gradients, sizeof roomy);
    }
    assert_true(repeating > count / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(values_and_gradients_match_the_model),
        IN_CONTEXT(a_tight_budget_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
