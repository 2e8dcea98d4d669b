// Keeps the maths functions of a loop for its adjoint.
#include "derive/costly.h"

#include "derive/derive.h"

// A call keeps its value, and then a slope for each operand. For a sine or a cosine that is just the other.
struct call {
    ir_memory *kept[1 + MAX_ARITY]; // set while its loop is being recorded
    ir_value *const *popped;        // set while a trip is being reversed
};

costly begin_costly(const ir_function *function)
{
    return (costly){ARENA_NEW(function->kernel->arena, struct call, function->instruction_count)};
}

static primitive_id companion(primitive_id primitive)
{
    return primitive == OP_SIN ? OP_COS : primitive == OP_COS ? OP_SIN : primitive;
}

static bool has_companion(const ir_instruction *call)
{
    return companion(call->primitive) != call->primitive;
}

// Whether it is worth a place on the stack, and has none yet as the companion of one just before it.
static bool is_costly(const ir_instruction *instruction)
{
    if (instruction->opcode != IR_PRIMITIVE || !primitives[instruction->primitive].sleef)
        return false;
    const ir_instruction *before = instruction->previous;
    return !before || before->opcode != IR_PRIMITIVE || before->primitive == instruction->primitive ||
           before->primitive != companion(instruction->primitive) ||
           !ir_same(before->operands.items[0], instruction->operands.items[0]);
}

// The first call from `at` on that is in the loop, with nothing but branches between; NULL if there is none.
static const ir_instruction *next_call(const ir_instruction *loop, const ir_instruction *at)
{
    const ir_instruction *end = ir_past(loop);
    while (at != end && !is_costly(at))
        at = at->opcode == IR_IF ? ir_following(at) : ir_past(at);
    return at == end ? NULL : at;
}

#define EACH_CALL(call, loop)                                                        \
    for (const ir_instruction *(call) = next_call(loop, ir_following(loop)); (call); \
         (call) = next_call(loop, ir_following(call)))

// The exponential is its own slope.
static int kept_count(const ir_instruction *call)
{
    return call->primitive == OP_EXP ? 1 : 1 + call->operands.count;
}

void begin_keeping(costly *self, ir_builder *builder, const ir_instruction *loop)
{
    EACH_CALL (call, loop) {
        const ir_value *result = call->results.items[0];
        for (int k = 0; k < kept_count(call); k++) {
            ir_memory *local = ir_add_local(builder->function->kernel, k ? NULL : result->name, result->type, 1);
            ir_set(builder, self->calls[call->id].kept[k] = local, NULL, ir_zero(builder, result->type));
        }
    }
}

void push_costly(costly *self, ir_builder *builder, const ir_instruction *loop, ir_values *pushed)
{
    EACH_CALL (call, loop) {
        for (int k = 0; k < kept_count(call); k++)
            LIST_ADD(builder->arena, *pushed, ir_get(builder, self->calls[call->id].kept[k], NULL));
        self->calls[call->id].kept[0] = NULL;
    }
}

void begin_reusing(costly *self, const ir_instruction *loop, ir_value *const *popped)
{
    EACH_CALL (call, loop) {
        self->calls[call->id].popped = popped;
        popped += kept_count(call);
    }
}

void end_reusing(costly *self, const ir_instruction *loop)
{
    EACH_CALL (call, loop)
        self->calls[call->id].popped = NULL;
}

static void keep(const struct call *state, ir_copier *copier, const ir_instruction *call)
{
    ir_builder *builder = &copier->builder;
    ir_copy_instruction(copier, call);
    ir_value **operands = ir_mapped_all(copier, call->operands), *result = ir_mapped(copier, call->results.items[0]);
    ir_set(builder, state->kept[0], NULL, result);
    builder->position.reversed = 1 + (int)call->primitive;
    for (int k = 1; k < kept_count(call); k++)
        ir_set(builder, state->kept[k], NULL,
               has_companion(call) ? ir_unary(builder, companion(call->primitive), operands[0])
                                   : find_slope(builder, call->primitive, k - 1, operands, result));
}

bool recompute_costly(costly *self, ir_copier *copier, const ir_instruction *primitive)
{
    const struct call *state = &self->calls[primitive->id];
    if (state->kept[0]) {
        keep(state, copier, primitive);
    } else if (state->popped) {
        ir_value **operands = ir_mapped_all(copier, primitive->operands);
        ir_bind(copier, primitive->results.items[0], state->popped[0]);
        ir_assume(&copier->builder, primitive->primitive, operands, state->popped[0]);
        if (has_companion(primitive))
            ir_assume(&copier->builder, companion(primitive->primitive), operands, state->popped[1]);
    }
    return state->kept[0] || state->popped;
}

ir_value *kept_slope(const costly *self, const ir_instruction *primitive, int k)
{
    ir_value *const *popped = self->calls[primitive->id].popped;
    return popped && !has_companion(primitive) && 1 + k < kept_count(primitive) ? popped[1 + k] : NULL;
}
