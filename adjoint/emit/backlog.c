// Finds the scattered sums that can be put off, and writes the backlogs (<weft/cpu/backlog.h>) for them.
#include "emit/address.h"

// More words for each lane would not stay in the cache. More sums at once would not fit a backlog.
enum { MAX_BACKLOG_WORDS = 40, MAX_SUMS_OF_A_THREAD = 6 };

struct backlog {
    const ir_instruction *first;
    int sums;
    bool is_tested_often; // for room, after each sum
};

static bool can_wait(const emitter *self, const ir_instruction *sum)
{
    return sum->opcode == IR_UPDATE && sum->memory->space != IR_LOCAL && !self->observed[sum->memory->id] &&
           route_of(self, sum) == ROUTE_SCATTERED && !regular_step(self, sum) && !is_often_run(self, sum) &&
           (sum->memory->space != IR_ARRAY || !(self->compiled->arrays[sum->memory->array].traits & WF_ARRAY_STREAMS));
}

static int words_of(const ir_instruction *sum)
{
    return ir_access_width(sum) * (int)wf_scalar_size(sum->scalar) / 4;
}

static bool is_like(const ir_instruction *a, const ir_instruction *b)
{
    return a->memory == b->memory && a->scalar == b->scalar && ir_access_width(a) == ir_access_width(b);
}

void find_backlogs(emitter *self)
{
    self->backlogs = ARENA_NEW(self->arena, struct backlog, MAX_BACKLOG_WORDS + 1);
    self->backlog_of = ARENA_NEW(self->arena, const struct backlog *, self->function->instruction_count);
    int words = 0;
    IR_WALK (sum, self->function) {
        if (!can_wait(self, sum))
            continue;
        struct backlog *backlog = self->backlogs;
        while (backlog->first && !is_like(backlog->first, sum))
            backlog++;
        int more = backlog->first ? 0 : 1 + (words_of(sum) + 3) / 4 * 4;
        if (words + more > MAX_BACKLOG_WORDS)
            continue;
        words += more;
        backlog->first = backlog->first ? backlog->first : sum;
        backlog->is_tested_often |= ir_is_in_loop(sum) || ++backlog->sums > MAX_SUMS_OF_A_THREAD;
        self->backlog_of[sum->id] = backlog;
    }
}

// Empties it unless it has room for this many more vectors.
static void make_room(emitter *self, const struct backlog *backlog, const char *vectors)
{
    const ir_instruction *sum = backlog->first;
    write_line(self, "if (waiting%d + %s > WF_BACKLOG_VECTORS) waiting%d = wf_catch_up(backlog%d, waiting%d, %s, %s);",
               sum->id, vectors, sum->id, sum->id, sum->id, pointer_of(self, sum, true), layout_of(self, sum));
}

bool emit_backlog_sum(emitter *self, const ir_instruction *sum, const char *values, const char *offsets)
{
    const struct backlog *backlog = self->backlog_of[sum->id];
    if (!backlog)
        return false;
    int id = backlog->first->id;
    write_line(self, "waiting%d = wf_put_off(backlog%d, waiting%d, %s, %s, %s, %s, %s, %s);", id, id, id, values,
               pointer_of(self, sum, true), displacement_of(self, sum, 0), offsets, self->mask, layout_of(self, sum));
    if (backlog->is_tested_often)
        make_room(self, backlog, "1");
    return true;
}

void emit_backlogs(emitter *self, moment when)
{
    for (const struct backlog *backlog = self->backlogs; backlog->first; backlog++) {
        const ir_instruction *sum = backlog->first;
        if (when == BEFORE_ROWS) {
            write_line(self, "wf_i32v backlog%d[WF_BACKLOG_SIZE(%d)];", sum->id, words_of(sum));
            write_line(self, "wf_i64 waiting%d = 0;", sum->id);
        } else if (when == AFTER_ROWS) {
            make_room(self, backlog, "WF_BACKLOG_VECTORS");
        } else if (when == AFTER_VECTOR && !backlog->is_tested_often) {
            make_room(self, backlog, TEXT(self, "%d", backlog->sums));
        }
    }
}
