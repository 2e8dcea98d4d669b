// Chooses the loops over lists whose trips are dealt out to the lanes, so that none waits for the longest list.
#include "analyze/analyze.h"
#include "ir/builder.h"
#include "optimize/optimize.h"

// The words that a trip may keep for its sums.
enum { MAX_TERM_WORDS = 16 };

typedef struct spreader {
    ir_function *function;
    const shape *shapes;
    ir_block *body;
    ir_value **spread; // by value: the latest
} spreader;

static bool suits_lanes(const ir_instruction *loop, const list_loop *list, const bool *observed)
{
    int words = 0;
    for (int k = 0; k < list->terms.count; k++) {
        const ir_instruction *addition = list->terms.items[k].addition;
        words += (addition->operands.count - 1) * (int)wf_scalar_size(addition->results.items[0]->type) / 4;
    }
    IR_WALK_WITHIN (sum, loop)
        if (sum->opcode == IR_UPDATE && observed[sum->memory->id])
            return false;
    return words <= MAX_TERM_WORDS;
}

static void spread_values(spreader *self, ir_values values)
{
    for (int k = 0; k < values.count; k++) {
        ir_value *value = values.items[k];
        if (ir_is_constant(value) || ir_contains(self->body, ir_home(value)) ||
            shape_of(self->shapes, value).variance <= UNIFORM)
            continue;
        if (!self->spread[value->id] || ir_home(self->spread[value->id]) != self->body) {
            ir_builder builder = {.arena = self->function->kernel->arena,
                                  .function = self->function,
                                  .block = self->body,
                                  .position = self->body->owner->position};
            self->spread[value->id] =
                *ir_emit(&builder, &(ir_instruction){.opcode = IR_SPREAD}, &value, 1, value->type, 1);
            ir_instruction *added = self->body->last;
            ir_remove(added);
            ir_insert(self->body, self->body->first, added);
        }
        values.items[k] = self->spread[value->id];
    }
}

ir_function *spread_lists(ir_function *function, int lane_axis)
{
    arena *memory = function->kernel->arena;
    const bool *written = ir_written_memories(function), *observed = ir_observed_memories(function);
    spreader self = {function, find_shapes(function, lane_axis, false),
                     .spread = ARENA_NEW(memory, ir_value *, function->value_count)};
    IR_WALK (loop, function) {
        list_loop list;
        if (loop->opcode != IR_LOOP || !find_list_loop(loop, written, memory, &list) ||
            shape_of(self.shapes, loop->operands.items[list.counter]).variance != VARYING ||
            !suits_lanes(loop, &list, observed))
            continue;
        loop->is_spread = true;
        self.body = loop->blocks[0];
        IR_WALK_WITHIN (inner, loop) {
            spread_values(&self, inner->operands);
            for (int b = 0; b < ir_block_count(inner); b++)
                spread_values(&self, inner->blocks[b]->yields);
        }
    }
    return function;
}
