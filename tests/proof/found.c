// Faults that the random programs found, each shrunk to a few lines.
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_gradient_passes_through_scratch_that_nothing_later_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
