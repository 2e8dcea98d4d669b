// Scattered accesses reach both ends of an array, on either side of the size at which they change their path. Only the
// pages that are touched take memory.
#include "far.wf.h"
#include "testing.h"

#include <sys/mman.h>

enum { N = 35 };

static void both_ends_are_reached(void **state)
{
    int64_t count = *(const int64_t *)*state, at[N];
    size_t bytes = (size_t)count * sizeof(float);
    float *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
          taken[N];
    assert_ptr_not_equal(memory, MAP_FAILED);
    for (int i = 0; i < N; i++)
        at[i] = i == N - 1 ? count - 2 : count / (N - 1) * i - 1;

    wf_context *context = wf_context_create("cpu");
    wf_array *x = wf_wrap(context, WF_F32, WF_SHAPE(count), memory, NULL), *y = wf_zeros(context, WF_F32, WF_SHAPE(N));
    wf_array *places = wf_from_host(context, WF_I64, WF_SHAPE(N), at);
    add_far(context, WF_SHAPE(N), places, x);
    take_far(context, WF_SHAPE(N), places, x, y);
    assert_int_equal(wf_read(y, taken, sizeof taken), WF_OK);
    wf_context_destroy(context);
    for (int i = 0; i < N; i++) {
        assert_float_equal(memory[at[i] + 1], i + 1, 0);
        assert_float_equal(taken[i], i + 1, 0);
    }
    munmap(memory, bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(both_ends_are_reached, &(int64_t){1500000000}),
        cmocka_unit_test_prestate(both_ends_are_reached, &(int64_t){5000000000}),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
