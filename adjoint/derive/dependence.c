// Finds the arrays from which a gradient can flow into each value and each memory.
#include "derive/derive.h"

static void feed(flow *graph, ir_values sources, ir_values targets)
{
    for (int k = 0; k < targets.count; k++)
        flow_connect(graph, flow_of(graph, sources.items[k]), flow_of(graph, targets.items[k]));
}

static void connect_access(flow *graph, const ir_instruction *access)
{
    const ir_memory *memory = access->memory;
    flow_node *node = &graph->memories[memory->id];
    if (!ir_is_real(access->scalar))
        return;
    if (memory->space == IR_ARRAY && access->opcode != IR_STORE)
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

flow find_dependence(const ir_function *function)
{
    flow graph = flow_begin(function);
    IR_WALK (instruction, function) {
        ir_block *const *blocks = instruction->blocks;
        if (ir_is_access(instruction)) {
            connect_access(&graph, instruction);
        } else if (instruction->opcode == IR_PRIMITIVE) {
            for (int k = 0; k < instruction->operands.count; k++)
                if (has_slope(instruction, k))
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
        }
    }
    flow_spread(&graph);
    return graph;
}
