// Finds the sums that go to neighbouring elements of one row, and writes the windows (<weft/cpu/window.h>) for them.
#include "emit/address.h"

#include <inttypes.h>

enum { MAX_SPAN = 16, MAX_WINDOWS = 16 };

struct window {
    const ir_instruction *lowest; // the sum with the lowest last index
    int64_t low, high;            // the constants in the last indices
    uint64_t panes;               // a bit for each that is used, from `low` on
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
    window->panes <<= (unsigned)(place < window->low ? window->low - place : 0);
    window->lowest = place < window->low ? sum : window->lowest;
    window->low = place < window->low ? place : window->low;
    window->high = place > window->high ? place : window->high;
    window->panes |= (uint64_t)1 << (unsigned)(place - window->low);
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
            *window = (struct window){sum, ir_place_in_row(sum), ir_place_in_row(sum), 1};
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
    int id = window->lowest->id, pane = (int)(ir_place_in_row(sum) - window->low);
    write_line(self, "wf_window_add(&window%d, &pane%d_%d, %s, %s, %s, %s + %d);", id, id, pane, values, self->mask,
               layout_of(self, window->lowest), lead_of(self, window), pane);
}

static void emit_panes(emitter *self, const struct window *window, moment when)
{
    int id = window->lowest->id;
    const char *layout = layout_of(self, window->lowest);
    for (uint64_t rest = window->panes; rest; rest &= rest - 1) {
        int pane = __builtin_ctzll(rest);
        if (when == BEFORE_ROW)
            write_line(self, "wf_pane pane%d_%d = {0};", id, pane);
        else if (when == BEFORE_VECTOR)
            write_line(self, "wf_clear_pane(&pane%d_%d, %s);", id, pane, layout);
        else
            write_line(self, "wf_window_take(&window%d, &pane%d_%d, %s, %s + %d);", id, id, pane, layout,
                       lead_of(self, window), pane);
    }
}

static void emit_window(emitter *self, const struct window *window, moment when)
{
    const ir_instruction *sum = window->lowest;
    int id = sum->id;
    const char *form =
        TEXT(self, "%s, %s + %d", layout_of(self, sum), lead_of(self, window), (int)(window->high - window->low));
    if (when == AFTER_ROW) {
        open_block(self, TEXT(self, "while (window%d.touched)", id));
        write_line(self, "window%d_at += %d * WF_LANES;", id, sum->memory->element_size);
        emit_panes(self, window, BEFORE_VECTOR);
    }
    emit_panes(self, window, when);
    if (when == BEFORE_ROW) {
        write_line(self, "wf_window window%d;", id);
        write_line(self, "wf_clear_window(&window%d, %s);", id, form);
        write_line(self, "wf_i64 window%d_at = 0;", id);
    }
    if (when == AFTER_VECTOR)
        write_line(self, "window%d_at = %s - %s * %d;", id, displacement_of(self, sum, 0), lead_of(self, window),
                   sum->memory->element_size);
    if (when == AFTER_VECTOR || when == AFTER_ROW)
        write_line(self, "wf_window_slide(&window%d, %s, window%d_at, %s, %s);", id, pointer_of(self, sum, true), id,
                   territory_of(self, sum), form);
    if (when == AFTER_ROW)
        close_block(self);
}

void emit_windows(emitter *self, moment when)
{
    for (const struct window *window = self->windows; window->lowest; window++)
        if (window->low < window->high)
            emit_window(self, window, when);
}
