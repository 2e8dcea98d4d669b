// Halves the items again and again across the axis on which their centres spread most. They are sorted once on each
// axis, and each split keeps the three orders, so the time is n log n for any input and ties go by index.
#include "spatial/arrange.h"

#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 4, DIGIT_VALUES = 1 << DIGIT_BITS };

// Bits that are ordered as the floats are.
static uint32_t key_of(float centre)
{
    uint32_t bits = 0;
    memcpy(&bits, &centre, sizeof bits);
    return bits ^ (-(bits >> 31U) | 1U << 31U);
}

static void sort_axis(const struct arrangement *self, int axis)
{
    const int32_t count = self->count;
    int32_t *from = self->sorted[axis], *to = self->spare[axis], starts[DIGITS][DIGIT_VALUES] = {0};
    uint32_t *keys = (uint32_t *)self->ranks[axis];
    for (int32_t i = 0; i < count; i++) {
        uint32_t key = keys[i] = key_of(self->centres[axis][i]);
        from[i] = i;
        for (unsigned d = 0; d < DIGITS; d++)
            starts[d][(key >> d * DIGIT_BITS) % DIGIT_VALUES]++;
    }
    for (unsigned d = 0; d < DIGITS; d++) {
        for (int32_t value = 0, end = 0; value < DIGIT_VALUES; value++)
            starts[d][value] = end += starts[d][value];
        for (int32_t k = count - 1; k >= 0; k--)
            to[--starts[d][(keys[from[k]] >> d * DIGIT_BITS) % DIGIT_VALUES]] = from[k];
        int32_t *done = to;
        to = from;
        from = done;
    }
    for (int32_t k = 0; k < count; k++)
        self->ranks[axis][from[k]] = k;
}

// Puts first the items that rank below `pivot`. Each is written to both sides, since a branch would be mispredicted.
static void partition(int32_t *items, int32_t *spare, int32_t count, const int32_t *ranks, int32_t pivot)
{
    ptrdiff_t low = 0, high = 0;
    for (int32_t k = 0; k < count; k++) {
        int32_t item = items[k];
        bool is_low = ranks[item] < pivot;
        items[low] = spare[high] = item;
        low += is_low;
        high += !is_low;
    }
    memcpy(items + low, spare, (size_t)high * sizeof *items);
}

static void split(const struct arrangement *self, int32_t first, int32_t width)
{
    int32_t count = (int32_t)smaller(width, self->count - first), half = width / 2;
    if (count <= 2)
        return;
    if (count <= half) {
        split(self, first, half);
        return;
    }
    int widest = 0;
    float most = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int32_t *items = self->sorted[axis] + first;
        float spread = self->centres[axis][items[count - 1]] - self->centres[axis][items[0]];
        widest = spread > most ? axis : widest;
        most = spread > most ? spread : most;
    }
    const int32_t *ranks = self->ranks[widest];
    for (int k = 1; k < 3; k++)
        partition(self->sorted[(widest + k) % 3] + first, self->spare[0] + first, count, ranks,
                  ranks[self->sorted[widest][first + half]]);
    if (half > LEAVES_WORTH_A_TASK) {
#pragma omp task
        split(self, first, half);
    } else {
        split(self, first, half);
    }
    split(self, first + half, half);
}

void weft_arrange(const struct arrangement *self, int32_t width)
{
#pragma omp taskloop grainsize(1) if (self->count > LEAVES_WORTH_A_TASK)
    for (int axis = 0; axis < 3; axis++)
        sort_axis(self, axis);
#pragma omp taskgroup
    split(self, 0, width);
}
