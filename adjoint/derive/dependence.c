// Finds the arrays from which a gradient can flow into each value and each memory.
#include "derive/derive.h"

static void feed(flow *graph, ir_values sources, ir_values targets)
{
    for (int k = 0; k < targets.count; k++)
        flow_connect(graph, flow_of(graph, sources.items[k]), flow_of(graph, targets.items[k]));
}

static void connect_access(flow *graph, const ir_instruction *access, bool from_arrays)
{
    const ir_memory *memory = access->memory;
    flow_node *node = &graph->memories[memory->id];
    if (!ir_is_real(access->scalar))
        return;
    if (from_arrays && memory->space == IR_ARRAY && access->opcode != IR_STORE)
        node->mask = ir_array_bit(memory);
    for (int k = 0; k < access->results.count; k++)
        flow_connect(graph, node, flow_of(graph, access->results.items[k]));
    for (int k = ir_address_length(access); k < access->operands.count; k++)
        flow_connect(graph, flow_of(graph, access->operands.items[k]), node);
}

// A custom adjoint may send a gradient from any result to any input.
static void connect_custom(flow *graph, const ir_instruction *custom)
{
    flow_node *node = &graph->instructions[custom->id];
    for (int k = 0; k < custom->operands.count; k++)
        flow_connect(graph, flow_of(graph, custom->operands.items[k]), node);
    for (int k = 0; k < custom->results.count; k++)
        if (ir_is_real(custom->results.items[k]->type))
            flow_connect(graph, node, flow_of(graph, custom->results.items[k]));
}

bool is_innermost_gradient(const ir_instruction *instruction)
{
    if (instruction->opcode != IR_SLOPES)
        return false;
    IR_WALK_WITHIN (inner, instruction)
        if (inner->opcode == IR_SLOPES)
            return false;
    return true;
}

// What is spent counts as passing a gradient, so that the tape finds that it wants one there, and refuses.
static flow spread_from(const ir_function *function, bool from_arrays)
{
    flow graph = flow_begin(function);
    IR_WALK (instruction, function) {
        ir_block *const *blocks = instruction->blocks;
        if (ir_is_access(instruction)) {
            connect_access(&graph, instruction, from_arrays);
        } else if (instruction->opcode == IR_PRIMITIVE) {
            for (int k = 0; k < instruction->operands.count; k++)
                if (has_slope(instruction, k) || is_spent(instruction))
                    flow_connect(&graph, flow_of(&graph, instruction->operands.items[k]),
                                 flow_of(&graph, instruction->results.items[0]));
        } else if (instruction->opcode == IR_IF) {
            feed(&graph, blocks[0]->yields, instruction->results);
            feed(&graph, blocks[1]->yields, instruction->results);
        } else if (instruction->opcode == IR_LOOP) {
            feed(&graph, instruction->operands, blocks[0]->parameters);
            feed(&graph, blocks[0]->yields, blocks[0]->parameters);
            feed(&graph, blocks[0]->parameters, instruction->results);
        } else if (instruction->opcode == IR_CUSTOM) {
            connect_custom(&graph, instruction);
        } else if (is_innermost_gradient(instruction)) {
            for (int k = 0; k < blocks[0]->parameters.count; k++)
                flow_of(&graph, blocks[0]->parameters.items[k])->mask = (uint64_t)1 << (unsigned)k;
        }
    }
    flow_spread(&graph);
    return graph;
}

flow find_dependence(const ir_function *function)
{
    return spread_from(function, true);
}

flow find_directions(const ir_function *function)
{
    return spread_from(function, false);
}

void widen_gap(gap *missing, uint64_t arrays, source_position position, const char *reason)
{
    if (!missing->arrays)
        *missing = (gap){0, position, reason};
    missing->arrays |= arrays;
}

void note_spent(gap *missing, const flow *dependence, const ir_instruction *spent)
{
    widen_gap(missing, flow_mask(dependence, spent->operands.items[0]), spent->position, spent->text);
}

gap find_spent(const ir_function *function, const flow *dependence)
{
    gap missing = {0};
    for (const ir_instruction *next = function->body->first; next;
         next = next->opcode == IR_CUSTOM ? ir_past(next) : ir_following(next))
        if (is_spent(next))
            note_spent(&missing, dependence, next);
    return missing;
}
