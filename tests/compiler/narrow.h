// One thread that moves scalars under 32 bits, as text that both weftc and the C compiler take.
#ifndef TESTS_NARROW_H
#define TESTS_NARROW_H

#include <stdbool.h>
#include <stdint.h>

// `at` is a permutation. Whole, holed, strided and scattered accesses each have an array.
#define NARROW_THREAD(T, i)                          \
    do {                                             \
        wide[i] = (float)x[i] - (float)x[at[i]] / 4; \
        whole[i] = (T)(x[(i) + (i)] + 100);          \
        if (at[i] % 3)                               \
            holed[i] = x[(i) + 1];                   \
        scattered[at[i]] = x[i];                     \
    } while (0)

#define EACH_NARROW_TYPE(action)                                                                              \
    action(bools, bool) action(i8s, int8_t) action(u8s, uint8_t) action(i16s, int16_t) action(u16s, uint16_t) \
        action(halves, _Float16)

#endif
