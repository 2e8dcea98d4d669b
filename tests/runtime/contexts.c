// Copies between contexts. The other context is always the CPU's, so on a GPU these cross between devices.
#include "fixture.h"

static wf_context *open_other(void)
{
    wf_context *other = wf_context_create("cpu");
    wf_set_error_handler(other, NULL, NULL);
    return other;
}

TEST(values_cross_between_any_views)
{
    wf_context *other = open_other();
    wf_array *there = wf_from_host(other, WF_F64, WF_SHAPE(4), (double[]){1, 2, 3, 4}), *here = zeros(4);
    wf_copy(wf_slice(here, 0, 3, -1, -2), wf_slice(there, 0, 1, 3, 1));
    assert_values(here, 0, 3, 0, 2);
    wf_copy(there, here);
    assert_values(there, 0, 3, 0, 2);
    assert_refused(wf_copy(zeros(3), there), WF_ERROR_ARGUMENT, "shapes differ");
    wf_context_destroy(other);
}

// The loss is the sum of k * x^4, with one factor of x^2 taken straight from where it was made.
TEST(gradients_go_there_and_back)
{
    wf_context *other = open_other();
    wf_array *x = marked(DOUBLES(1, 2)), *squares = zeros(2), *back = zeros(2);
    wf_array *k = marked(wf_from_host(other, WF_F64, WF_SHAPE(2), (double[]){3, 5}));
    wf_array *there = wf_zeros(other, WF_F64, WF_SHAPE(2));
    wf_tape *tape = wf_tape_begin(ctx, NULL), *other_tape = wf_tape_begin(other, NULL);
    multiply(ctx, WF_SHAPE(2), x, x, squares);
    wf_copy(there, squares);
    multiply_by(other, WF_SHAPE(2), k, there);
    wf_copy(back, there);
    wf_array *loss = dot_of(back, squares);
    wf_tape_end(tape);
    wf_tape_end(other_tape);
    for (int pass = 0; pass < 2; pass++) {
        wf_backward(tape, loss);
        assert_values(wf_grad(x), 12, 160);
        assert_values(wf_grad(k), 1, 16);
    }
    wf_vjp(tape, &(wf_seed){loss, DOUBLES(2)}, 1, true);
    assert_values(wf_grad(x), 36, 480);
    assert_values(wf_grad(k), 3, 48);
    assert_refused(wf_replay(tape), WF_ERROR_TAPE, "another context");
    wf_context_destroy(other);
    assert_refused(wf_backward(tape, loss), WF_ERROR_TAPE, "was destroyed");
}

TEST(a_gradient_is_never_dropped_on_the_way)
{
    wf_context *other = open_other();
    wf_array *there = marked(wf_zeros(other, WF_F64, WF_SHAPE(1))), *here = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    assert_refused(wf_copy(here, there), WF_ERROR_TAPE, "tapes record in both");
    wf_tape_end(tape);
    wf_tape_begin(other, NULL);
    assert_refused(wf_copy(here, there), WF_ERROR_TAPE, "tapes record in both");
    wf_context_destroy(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(values_cross_between_any_views),
        IN_CONTEXT(gradients_go_there_and_back),
        IN_CONTEXT(a_gradient_is_never_dropped_on_the_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
