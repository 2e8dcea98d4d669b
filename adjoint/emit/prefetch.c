// Writes prefetches for the accesses that move steadily through an array: from one vector of threads to the next, or
// from one trip of a loop to the next.
#include "emit/address.h"

#include <inttypes.h>

enum { MAX_STEP = 64 };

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

void find_streams(emitter *self)
{
    self->leaders = ARENA_NEW(self->arena, const ir_instruction *, self->compiled->kernel->memories.count);
    IR_WALK (access, self->function) {
        if (!is_steady(self, access) || ir_is_in_loop(access))
            continue;
        const ir_instruction **leader = &self->leaders[access->memory->id];
        if (!*leader || is_ahead_of(access, *leader))
            *leader = access;
    }
}

void declare_prefetch(emitter *self, const ir_instruction *access)
{
    if (is_steady(self, access) && ir_is_in_loop(access))
        write_line(self, "uintptr_t last%d = 0;", access->id);
}

void emit_prefetch(emitter *self, const ir_instruction *access)
{
    if (!is_steady(self, access))
        return;
    int64_t bytes = regular_step(self, access) * self->parts;
    const ir_instruction *leader = self->leaders[access->memory->id];
    const char *address = address_of(self, access, 0, access->opcode != IR_LOAD);
    bool follows_load = leader && leader->opcode == IR_LOAD && access->opcode == IR_STORE && !self->guards;
    if (ir_is_in_loop(access))
        write_line(self, "wf_look_ahead(&last%d, %s, %" PRId64 ");", access->id, address, bytes);
    else if (access == leader || follows_load) // an update in place may go to a new buffer
        write_line(self, "wf_fetch_onward(%s, %" PRId64 ");", address, bytes);
}
