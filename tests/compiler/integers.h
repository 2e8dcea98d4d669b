// The primitives that are not floating-point arithmetic, as text that both weftc and the C compiler take.
#ifndef TESTS_INTEGERS_H
#define TESTS_INTEGERS_H

#include <stdint.h>

enum { RESULT_COUNT = 25 };

// Sets `put(k, value)` for each result. `U` is the unsigned type of T's width, in which C lets arithmetic wrap.
#define INTEGER_RESULTS(T, U, a, b, put)                                       \
    do {                                                                       \
        const T divisor = (b) && (b) != (T)(-1) ? (b) : 7;                     \
        const int count = (int)((U)(b) % (8 * sizeof(T)));                     \
        put(0, (T)((U)(a) + (U)(b)));                                          \
        put(1, (T)((U)(a) - (U)(b)));                                          \
        put(2, (T)((U)(a) * (U)(b)));                                          \
        put(3, (a) / divisor);                                                 \
        put(4, (a) % divisor);                                                 \
        put(5, (T)(-(U)(a)));                                                  \
        put(6, (T)((U)(a) << count));                                          \
        put(7, (a) >> count);                                                  \
        put(8, (a) & (b));                                                     \
        put(9, (a) | (b));                                                     \
        put(10, (a) ^ (b));                                                    \
        put(11, ~(a));                                                         \
        put(12, ((a) == (b)) + 2 * ((a) != (b)) + 4 * ((a) < (b)));            \
        put(13, ((a) <= (b)) + 2 * ((a) > (b)) + 4 * ((a) >= (b)));            \
        put(14, (int32_t)(a));                                                 \
        put(15, (uint32_t)(a));                                                \
        put(16, (int8_t)(a));                                                  \
        put(17, (uint16_t)(a));                                                \
        put(18, (T)((float)(a) * 0.25f));                                      \
        put(19, (T)((double)(a) * 0.75));                                      \
        put(20, (a) / 10);                                                     \
        put(21, (a) % 16);                                                     \
        put(22, ((float)(a) < (float)(b)) + 2 * ((double)(a) >= (double)(b))); \
        put(24, (T)((double)(float)((double)(a) * 0.3) * 0.999));              \
        put(23, (T)(float)((double)(a) * 0.3));                                \
    } while (0)

#define EACH_INTEGER_TYPE(action) \
    action(int32_t, uint32_t) action(uint32_t, uint32_t) action(int64_t, uint64_t) action(uint64_t, uint64_t)

#endif
