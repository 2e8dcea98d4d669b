// Finds the sums that go to neighbouring elements of one row, and writes the windows (<weft/cpu/window.h>) for them.
#include "emit/address.h"

#include <inttypes.h>

enum { MAX_SPAN = 16, MAX_WINDOWS = 16 };

struct window {
    const ir_instruction *lowest; // the sum with the lowest last index
    int64_t low, high;            // the constants in the last indices
};

// Whether it is a sum, of which the thread sees nothing, into the element at a fixed distance from the thread's point.
static bool goes_along_row(const emitter *self, const ir_instruction *sum)
{
    if (sum->opcode != IR_UPDATE || self->observed[sum->memory->id] || !ir_moves_element(sum) ||
        route_of(self, sum) != ROUTE_RUN)
        return false;
    for (int axis = 0; axis < sum->memory->rank; axis++) {
        const ir_value *index = ir_unchecked(sum->operands.items[axis]);
        if (!is_of_point(self, index, 0) || shape_of(self->shapes, index).step != (axis == sum->memory->rank - 1))
            return false;
    }
    return true;
}

// Widens the window to take in the sum, if it can.
static bool take_in(struct window *window, const ir_instruction *sum)
{
    int64_t place = ir_place_in_row(sum);
    if (!ir_in_one_row(window->lowest, sum) || place < window->high - MAX_SPAN || place > window->low + MAX_SPAN)
        return false;
    window->lowest = place < window->low ? sum : window->lowest;
    window->low = place < window->low ? place : window->low;
    window->high = place > window->high ? place : window->high;
    return true;
}

void find_windows(emitter *self)
{
    self->windows = ARENA_NEW(self->arena, struct window, MAX_WINDOWS + 1);
    self->window_of = ARENA_NEW(self->arena, const struct window *, self->function->instruction_count);

    IR_WALK (sum, self->function) {
        if (self->parts > 1 || self->stages || !goes_along_row(self, sum))
            continue;
        struct window *window = self->windows;
        while (window->lowest && !take_in(window, sum))
            window++;
        if (window == &self->windows[MAX_WINDOWS])
            continue;
        if (!window->lowest)
            *window = (struct window){sum, ir_place_in_row(sum), ir_place_in_row(sum)};
        self->window_of[sum->id] = window;
    }
}

static const char *lead_of(const emitter *self, const struct window *window)
{
    return TEXT(self, "wf_window_lead(%" PRId64 ")", window->low);
}

bool has_window(const emitter *self, const ir_instruction *sum)
{
    const struct window *window = self->window_of[sum->id];
    return window && window->low < window->high;
}

void emit_window_sum(emitter *self, const ir_instruction *sum, const char *values)
{
    const struct window *window = self->window_of[sum->id];
    write_line(self, "wf_window_add(&window%d, %s, %s, %s, %s + %" PRId64 ");", window->lowest->id, values, self->mask,
               layout_of(self, window->lowest), lead_of(self, window), ir_place_in_row(sum) - window->low);
}

void emit_windows(emitter *self, moment when)
{
    for (const struct window *window = self->windows; window->lowest; window++) {
        const ir_instruction *sum = window->lowest;
        int id = sum->id, span = (int)(window->high - window->low);
        if (!span)
            continue;
        const char *slide = TEXT(self, "wf_window_slide(&window%d, %s + window%d_at, %s, %s, %s + %d);", id,
                                 pointer_of(self, sum, true), id, territory_of(self, sum),
                                 layout_of(self, window->lowest), lead_of(self, window), span);
        if (when == BEFORE_ROW) {
            write_line(self, "wf_window window%d = {0};", id);
            write_line(self, "wf_i64 window%d_at = 0;", id);
        } else if (when == AFTER_VECTOR) {
            write_line(self, "window%d_at = %s - %s * %d;", id, displacement_of(self, sum, 0), lead_of(self, window),
                       sum->memory->element_size);
            write_line(self, "%s", slide);
        } else {
            open_block(self, TEXT(self, "while (window%d.touched)", id));
            write_line(self, "window%d_at += %d * WF_LANES;", id, sum->memory->element_size);
            write_line(self, "%s", slide);
            close_block(self);
        }
    }
}
