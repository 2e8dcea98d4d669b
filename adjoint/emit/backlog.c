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
        backlog->is_tested_often |= ++backlog->sums > MAX_SUMS_OF_A_THREAD || ir_is_in_loop(sum);
        self->backlog_of[sum->id] = backlog;
    }
}

// Backlogs of the same layout share a function, throughout the file.
static const char *catch_up_of(const emitter *self, const ir_instruction *sum)
{
    return TEXT(self, "wf_catch_up_%s_%d", ir_type_name(sum->scalar), ir_access_width(sum));
}

void define_backlogs(emitter *self)
{
    for (const struct backlog *backlog = self->backlogs; backlog->first; backlog++) {
        const char *name = catch_up_of(self, backlog->first);
        fprintf(self->out, "#ifndef HAS_%s\n#define HAS_%s\nWF_DEFINE_CATCH_UP(%s, %s)\n#endif\n", name, name, name,
                layout_of(self, backlog->first));
    }
}

// Empties it unless it has room for this many more vectors.
static void make_room(emitter *self, const struct backlog *backlog, const char *vectors)
{
    const ir_instruction *sum = backlog->first;
    int id = sum->id;
    write_line(self, "if (WF_UNLIKELY(record%d > backlog%d + (WF_BACKLOG_VECTORS - %s) * WF_RECORD(%d)))", id, id,
               vectors, words_of(sum));
    write_line(self, "    record%d = %s(backlog%d, record%d, %s);", id, catch_up_of(self, sum), id, id,
               pointer_of(self, sum, true));
}

bool emit_backlog_sum(emitter *self, const ir_instruction *sum, const char *values, const char *offsets)
{
    const struct backlog *backlog = self->backlog_of[sum->id];
    if (!backlog)
        return false;
    int id = backlog->first->id;
    write_line(self, "record%d = wf_put_off(record%d, %s, %s, %s, %s, %s, %s);", id, id, values,
               pointer_of(self, sum, true), displacement_of(self, sum, 0), offsets, self->mask, layout_of(self, sum));
    if (backlog->is_tested_often)
        make_room(self, backlog, "1");
    return true;
}

void emit_backlogs(emitter *self, moment when)
{
    for (const struct backlog *backlog = self->backlogs; backlog->first; backlog++) {
        int id = backlog->first->id;
        if (when == BEFORE_ROWS)
            write_line(self, "wf_i32v backlog%d[WF_BACKLOG_VECTORS * WF_RECORD(%d)], *record%d = backlog%d;", id,
                       words_of(backlog->first), id, id);
        else if (when == AFTER_ROWS)
            make_room(self, backlog, "WF_BACKLOG_VECTORS");
        else if (when == AFTER_VECTOR && !backlog->is_tested_often)
            make_room(self, backlog, TEXT(self, "%d", backlog->sums));
    }
}
