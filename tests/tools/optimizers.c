// Adam and gradient descent against their published recurrences, on every kind of parameter.
#include "fixture.h"

#include <weft/optimize.h>

// Sets the gradient to twice the values, as of a sum of squares.
static void set_gradient(wf_array *x)
{
    wf_copy(wf_grad(x), x);
    wf_axpy(wf_grad(x), 1, x);
}

static double after_adam(double x, int steps, double rate, double decay)
{
    double mean = 0, square = 0;
    for (int t = 1; t <= steps; t++) {
        mean = 0.9 * mean + 0.1 * (2 * x);
        square = 0.999 * square + 0.001 * (4 * x * x);
        x = x - rate * decay * x - rate * mean / (1 - pow(0.9, t)) / (sqrt(square / (1 - pow(0.999, t))) + 1e-8);
    }
    return x;
}

TEST(adam_follows_its_recurrence_across_threads)
{
    enum { N = 40001 };
    static double start[N], expected[N];
    for (int i = 0; i < N; i++) {
        start[i] = sin(i);
        expected[i] = after_adam(start[i], 3, 0.1, 0.5);
    }
    wf_set_threads(ctx, 3);
    wf_array *x = marked(wf_from_host(ctx, WF_F64, WF_SHAPE(N), start));
    wf_adam adam = {.rate = 0.1, .weight_decay = 0.5};
    for (int t = 0; t < 3; t++) {
        set_gradient(x);
        wf_adam_step(&adam, x);
    }
    assert_array(x, expected, N);
    assert_int_equal(adam.steps, 3);
}

TEST(descent_moves_only_its_view)
{
    wf_array *x = marked(DOUBLES(1, 2, 3, 4)), *odd = wf_slice(x, 0, 3, -1, -2), *first = wf_slice(x, 0, 0, 1, 1);
    wf_sgd heavy = {.rate = 0.25, .momentum = 0.5}, plain = {.rate = 0.125};
    for (int t = 0; t < 2; t++) {
        set_gradient(x);
        wf_sgd_step(&heavy, odd);
        wf_sgd_step(&plain, first);
    }
    assert_values(x, 0.5625, 0, 3, 0);
    assert_values(heavy.velocity, 8, 4);
    assert_null(plain.velocity);
}

TEST(every_real_member_moves_and_no_integer)
{
    struct mixed {
        wf_half small;
        int32_t id;
        wf_vec2 place;
        double mass;
    } values[2] = {{{0x4000}, 7, {1, -2}, 3}, {{0xC000}, 8, {4, 5}, -6}};
    static const wf_member members[] = {{"small", WF_F16, offsetof(struct mixed, small), 1},
                                        {"id", WF_I32, offsetof(struct mixed, id), 1},
                                        {"place", WF_VEC2, offsetof(struct mixed, place), 1},
                                        {"mass", WF_F64, offsetof(struct mixed, mass), 1}};
    static const wf_type mixed = {"mixed", sizeof(struct mixed), .member_count = 4, .members = members};
    wf_array *x = marked(wf_from_host(ctx, &mixed, WF_SHAPE(2), values));
    wf_adam adam = {.rate = 0.25};
    for (int t = 0; t < 2; t++) {
        set_gradient(x);
        wf_adam_step(&adam, x);
    }
    assert_values(wf_field(x, "mass"), after_adam(3, 2, 0.25, 0), after_adam(-6, 2, 0.25, 0));
    wf_array *smalls = zeros(2);
    wf_cast(smalls, wf_field(x, "small"));
    double small[2];
    wf_read(smalls, small, sizeof small);
    assert_ok(wf_read(x, values, sizeof values));
    assert_float_equal(small[1], after_adam(-2, 2, 0.25, 0), 1e-3);
    assert_float_equal(values[0].place.y, after_adam(-2, 2, 0.25, 0), 1e-6);
    assert_float_equal(values[1].place.x, after_adam(4, 2, 0.25, 0), 1e-6);
    assert_true(values[0].id == 7 && values[1].id == 8);
}

TEST(a_step_leaves_a_tape_its_old_values)
{
    wf_array *x = marked(DOUBLES(1, 2));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(x, x);
    wf_sgd sgd = {.rate = 0.25};
    assert_refused(wf_sgd_step(&sgd, x), WF_ERROR_TAPE, "a tape is recording");
    wf_tape_end(tape);
    wf_backward(tape, loss);
    wf_sgd_step(&sgd, x);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 2, 4);
    wf_replay(tape);
    assert_values(loss, 1.25);
}

TEST(mistakes_are_refused)
{
    wf_array *x = marked(DOUBLES(1, 2));
    wf_adam adam = {.rate = 0.1};
    assert_refused(wf_adam_step(&adam, zeros(2)), WF_ERROR_TAPE, "wf_require_grad");
    assert_refused(wf_adam_step(&(wf_adam){.rate = NAN}, x), WF_ERROR_ARGUMENT, "finite");
    assert_refused(wf_adam_step(&(wf_adam){.beta2 = 1}, x), WF_ERROR_ARGUMENT, "below 1");
    assert_refused(wf_sgd_step(NULL, x), WF_ERROR_ARGUMENT, "settings");
    assert_ok(wf_adam_step(&adam, x));
    assert_refused(wf_adam_step(&adam, marked(zeros(3))), WF_ERROR_ARGUMENT, "a struct of its own");
    assert_values(x, 1, 2);
    assert_ok(wf_adam_step(&(wf_adam){.rate = 1}, marked(zeros(0))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(adam_follows_its_recurrence_across_threads), IN_CONTEXT(descent_moves_only_its_view),
        IN_CONTEXT(every_real_member_moves_and_no_integer), IN_CONTEXT(a_step_leaves_a_tape_its_old_values),
        IN_CONTEXT(mistakes_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
