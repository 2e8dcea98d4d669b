// Writes prefetches for the accesses that move steadily through an array: from one vector of threads to the next, or
// from one trip of a loop to the next.
#include "emit/address.h"

#include <inttypes.h>

// The processor follows this many narrow streams by itself.
enum { MAX_STEP = 64, FEW_STREAMS = 10 };

static bool is_steady(const emitter *self, const ir_instruction *access)
{
    if (self->general || !ir_is_access(access) || access->memory->space == IR_LOCAL ||
        access->memory->space == IR_TABLE)
        return false;
    return regular_step(self, access) > 0 && regular_step(self, access) <= MAX_STEP;
}

// Compares the constants in the indices, the outermost first.
static bool is_ahead_of(const ir_instruction *a, const ir_instruction *b)
{
    for (int axis = 0; axis < a->memory->rank; axis++) {
        int64_t first = 0, second = 0;
        ir_split_index(a->operands.items[axis], &first);
        ir_split_index(b->operands.items[axis], &second);
        if (first != second)
            return first > second;
    }
    return false;
}

static bool is_at_point(const emitter *self, const ir_instruction *access)
{
    for (int axis = 0; axis <= access->memory->rank; axis++)
        if (!is_of_point(self, ir_unchecked(access->operands.items[axis]), 0))
            return false;
    return true;
}

// The loads and the writes of a memory are streams of their own if an update in place may go to a new buffer.
static const ir_instruction **stream_of(const emitter *self, const ir_instruction *access)
{
    return &self->streams[2 * access->memory->id + (access->opcode == IR_STORE && !self->guards)];
}

void find_streams(emitter *self)
{
    self->streams = ARENA_NEW(self->arena, const ir_instruction *, 2 * self->compiled->kernel->memories.count);
    IR_WALK (access, self->function) {
        if (!is_steady(self, access) || ir_is_in_loop(access) || !is_at_point(self, access))
            continue;
        const ir_instruction **leader = stream_of(self, access);
        self->stream_count += !*leader;
        self->streamed_bytes += *leader ? 0 : regular_step(self, access);
        if (!*leader || is_ahead_of(access, *leader))
            *leader = access;
    }
}

void emit_stream_prefetches(emitter *self)
{
    if (!self->streamed_bytes)
        return;
    bool *is_defined = ARENA_NEW(self->arena, bool, self->function->value_count);
    int shared = self->shared.count;
    open_block(self, "if (streams_far)");
    for (int k = 0; k < 2 * self->compiled->kernel->memories.count; k++) {
        const ir_instruction *access = self->streams[k];
        if (!access)
            continue;
        for (int axis = 0; axis <= access->memory->rank; axis++)
            define_early(self, ir_unchecked(access->operands.items[axis]), is_defined);
        const char *guard = guard_of(self, access);
        write_line(self, "if (%s) wf_fetch_onward(%s, %" PRId64 " * WF_LANES, %s);", guard ? guard : "true",
                   address_of(self, access, 0, access->opcode != IR_LOAD), regular_step(self, access) * self->parts,
                   self->stream_count > FEW_STREAMS ? "true" : "false");
    }
    close_block(self);
    self->shared.count = shared;
}

void declare_prefetches(emitter *self)
{
    if (self->streamed_bytes)
        write_line(self, "const bool streams_far = wf_streams_far(work, %" PRId64 ");", self->streamed_bytes);
    IR_WALK (access, self->function)
        if (is_steady(self, access) && ir_is_in_loop(access))
            write_line(self, "uintptr_t last%d = 0;", access->id);
}

void emit_prefetch(emitter *self, const ir_instruction *access)
{
    if (is_steady(self, access) && ir_is_in_loop(access))
        write_line(self, "wf_look_ahead(&last%d, %s, %" PRId64 ");", access->id,
                   address_of(self, access, 0, access->opcode != IR_LOAD), regular_step(self, access) * self->parts);
}
