// Holds loads and stores of scalars under 32 bits against the C compiler.
#include "narrow.h"
#include "narrow.wf.h"
#include "testing.h"

enum { N = 53 };

static void expect_bytes(wf_array *array, const void *wanted, size_t bytes)
{
    char got[sizeof(float[N])];
    assert_int_equal(wf_read(array, got, bytes), WF_OK);
    assert_memory_equal(got, wanted, bytes);
}

#define TEST(name, T)                                                                           \
    static void name##_agree_with_c(void **state)                                               \
    {                                                                                           \
        wf_dtype dtype = *state;                                                                \
        T x[2 * N], whole[N], holed[N] = {0}, scattered[N];                                     \
        int at[N];                                                                              \
        float wide[N];                                                                          \
        for (int i = 0; i < 2 * N; i++) {                                                       \
            at[i / 2] = i / 2 * 7 % N;                                                          \
            x[i] = (T)(i % 5 ? i * 293 - 15001 : 0);                                            \
        }                                                                                       \
        for (int i = 0; i < N; i++)                                                             \
            NARROW_THREAD(T, i);                                                                \
        wf_context *context = wf_context_create(NULL);                                          \
        wf_array *out[4];                                                                       \
        for (int k = 0; k < 4; k++)                                                             \
            out[k] = wf_zeros(context, k ? dtype : WF_F32, WF_SHAPE(N));                        \
        name(context, WF_SHAPE(N), wf_from_host(context, WF_I32, WF_SHAPE(N), at),              \
             wf_from_host(context, dtype, WF_SHAPE(N + N), x), out[0], out[1], out[2], out[3]); \
        expect_bytes(out[0], wide, sizeof wide);                                                \
        expect_bytes(out[1], whole, sizeof whole);                                              \
        expect_bytes(out[2], holed, sizeof holed);                                              \
        expect_bytes(out[3], scattered, sizeof scattered);                                      \
        wf_context_destroy(context);                                                            \
    }
EACH_NARROW_TYPE(TEST)

int main(void)
{
#define LISTED(name, dtype) cmocka_unit_test_prestate(name##_agree_with_c, (void *)(dtype))
    const struct CMUnitTest tests[] = {LISTED(bools, WF_BOOL), LISTED(i8s, WF_I8),   LISTED(u8s, WF_U8),
                                       LISTED(i16s, WF_I16),   LISTED(u16s, WF_U16), LISTED(halves, WF_F16)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
