// Holds the integer primitives, comparisons and conversions against the C compiler.
#include "integers.h"
#include "integers.wf.h"
#include "testing.h"

static const int64_t edges[] = {
    0,         1,         -1,         2,         -7,        31,          64,         1000003,
    INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN, -3000000019, 16777217LL, (1LL << 53) + 1};
enum { EDGE_COUNT = sizeof edges / sizeof *edges, COUNT = EDGE_COUNT * EDGE_COUNT - 1 };

#define EXPECT(k, value)                             \
    assert_int_equal(lanes[k][i], (int64_t)(value)); \
    assert_int_equal(scalars[k], (int64_t)(value))

#define TEST(T, U)                                                                                         \
    static void T##_agrees_with_c(void **state)                                                            \
    {                                                                                                      \
        (void)state;                                                                                       \
        static int64_t lanes[RESULT_COUNT][COUNT], scalars[RESULT_COUNT];                                  \
        T a[COUNT], b[COUNT];                                                                              \
        for (int i = 0; i < COUNT; i++) {                                                                  \
            a[i] = (T)edges[i / EDGE_COUNT];                                                               \
            b[i] = (T)edges[i % EDGE_COUNT];                                                               \
        }                                                                                                  \
        wf_context *context = wf_context_create(NULL);                                                     \
        wf_array *all = wf_zeros(context, WF_I64, WF_SHAPE(RESULT_COUNT, COUNT));                          \
        wf_array *one = wf_zeros(context, WF_I64, WF_SHAPE(RESULT_COUNT, 1));                              \
        T##_lanes(context, WF_SHAPE(COUNT), COUNT, wf_from_host(context, WF_DTYPE(T), WF_SHAPE(COUNT), a), \
                  wf_from_host(context, WF_DTYPE(T), WF_SHAPE(COUNT), b), all);                            \
        assert_int_equal(wf_read(all, lanes, sizeof lanes), WF_OK);                                        \
        for (int i = 0; i < COUNT; i++) {                                                                  \
            T##_scalars(context, WF_SHAPE(1), a[i], b[i], one);                                            \
            assert_int_equal(wf_read(one, scalars, sizeof scalars), WF_OK);                                \
            INTEGER_RESULTS(T, U, a[i], b[i], EXPECT);                                                     \
        }                                                                                                  \
        wf_context_destroy(context);                                                                       \
    }
EACH_INTEGER_TYPE(TEST)

int main(void)
{
#define LISTED(T, U) cmocka_unit_test(T##_agrees_with_c),
    const struct CMUnitTest tests[] = {EACH_INTEGER_TYPE(LISTED)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
