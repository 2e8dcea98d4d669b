// Finds what each part of a function is needed for, and removes what is needed for nothing.
#include "optimize/optimize.h"

static void need_all(flow *graph, flow_node *user, ir_values values)
{
    for (int k = 0; k < values.count; k++)
        flow_connect(graph, user, flow_of(graph, values.items[k]));
}

// The k-th of `users` needs the k-th of `values`.
static void need_pairwise(flow *graph, ir_values users, ir_values values)
{
    for (int k = 0; k < users.count; k++)
        flow_connect(graph, flow_of(graph, users.items[k]), flow_of(graph, values.items[k]));
}

static void connect_loop(flow *graph, const ir_instruction *loop, flow_node *node)
{
    const ir_block *body = loop->blocks[0];
    node->saturates = true; // a loop that runs at all must know when to stop
    flow_connect(graph, node, flow_of(graph, body->yields.items[loop->results.count]));
    need_pairwise(graph, loop->results, body->yields);
    need_pairwise(graph, body->parameters, body->yields);
    need_pairwise(graph, body->parameters, loop->operands);
}

static void connect_access(flow *graph, const ir_instruction *access, flow_node *node)
{
    flow_node *memory = &graph->memories[access->memory->id];
    if (access->opcode == IR_LOAD)
        flow_connect(graph, node, memory);
    else if (access->memory->space == IR_LOCAL || access->journaled)
        flow_connect(graph, memory, node);
    else
        node->mask = access->memory->space == IR_GRADIENT ? ir_array_bit(access->memory) : ALL_ARRAYS;
}

static void connect_instruction(flow *graph, const ir_instruction *instruction)
{
    flow_node *node = &graph->instructions[instruction->id];
    for (int k = 0; k < instruction->results.count; k++)
        flow_connect(graph, flow_of(graph, instruction->results.items[k]), node);
    if (instruction->parent->owner)
        flow_connect(graph, node, &graph->instructions[instruction->parent->owner->id]);
    if (instruction->opcode != IR_LOOP && instruction->opcode != IR_PUSH)
        need_all(graph, node, instruction->operands);
    if (ir_is_access(instruction))
        connect_access(graph, instruction, node);
    switch (instruction->opcode) {
    case IR_IF:
        need_pairwise(graph, instruction->results, instruction->blocks[0]->yields);
        need_pairwise(graph, instruction->results, instruction->blocks[1]->yields);
        break;
    case IR_LOOP:
        connect_loop(graph, instruction, node);
        break;
    case IR_CUSTOM:
    case IR_SLOPES:
        for (int b = 0; b < ir_block_count(instruction); b++)
            need_all(graph, node, instruction->blocks[b]->yields);
        break;
    case IR_POP:
        flow_connect(graph, node, &graph->instructions[instruction->partner->id]);
        need_pairwise(graph, instruction->results, instruction->partner->operands);
        break;
    case IR_DECLARE:
    case IR_CHECK:
    case IR_REQUIRE:
    case IR_PRINT:
    case IR_ROLLBACK:
        node->mask = ALL_ARRAYS;
        break;
    default:
        break;
    }
}

flow find_needs(const ir_function *function)
{
    flow graph = flow_begin(function);
    IR_WALK (instruction, function)
        connect_instruction(&graph, instruction);
    for (int k = 0; k < function->body->yields.count; k++)
        if (!ir_is_constant(function->body->yields.items[k]))
            flow_of(&graph, function->body->yields.items[k])->mask = ALL_ARRAYS;
    flow_spread(&graph);
    return graph;
}

// Drops the items whose flag is clear, among the first `count`. `defines` says that the list is where they are made.
static void keep_only(ir_values *list, const bool *kept, int count, bool defines)
{
    int length = 0;
    for (int k = 0; k < list->count; k++) {
        if (k < count && !kept[k])
            continue;
        if (defines)
            list->items[k]->index = length;
        list->items[length++] = list->items[k];
    }
    list->count = length;
}

// A loop's value that is needed only once the loop has ended may have lost its first value.
static void forget_first_value(const flow *needs, ir_instruction *loop, int k)
{
    ir_value *zero = ARENA_NEW(needs->arena, ir_value, 1);
    *zero = (ir_value){.type = loop->operands.items[k]->type, .id = -1};
    loop->operands.items[k] = zero;
}

static void trim_results(const flow *needs, ir_instruction *instruction)
{
    int count = instruction->results.count;
    bool *kept = ARENA_NEW(needs->arena, bool, count), any = false;
    for (int k = 0; k < count; k++) {
        bool is_carried =
            instruction->opcode == IR_LOOP && flow_mask(needs, instruction->blocks[0]->parameters.items[k]);
        kept[k] = is_carried || flow_mask(needs, instruction->results.items[k]);
        any |= kept[k];
        if (instruction->opcode == IR_LOOP && !is_carried)
            forget_first_value(needs, instruction, k);
    }
    if (instruction->opcode == IR_UPDATE) {
        instruction->results.count = any ? count : 0;
        return;
    }
    keep_only(&instruction->results, kept, count, true);
    for (int b = 0; b < ir_block_count(instruction); b++) {
        keep_only(&instruction->blocks[b]->yields, kept, count, false);
        keep_only(&instruction->blocks[b]->parameters, kept, count, true);
    }
    if (instruction->opcode == IR_LOOP)
        keep_only(&instruction->operands, kept, count, false);
    if (instruction->opcode == IR_POP)
        keep_only(&instruction->partner->operands, kept, count, false);
}

int remove_dead_code(ir_function *function)
{
    flow needs = find_needs(function);
    int left = 0;
    for (ir_instruction *instruction = function->body->first, *next; instruction; instruction = next) {
        if (!needs.instructions[instruction->id].mask) {
            next = ir_past(instruction);
            ir_remove(instruction);
            continue;
        }
        ir_opcode opcode = instruction->opcode;
        if (opcode == IR_IF || opcode == IR_LOOP || opcode == IR_POP || opcode == IR_UPDATE)
            trim_results(&needs, instruction);
        next = ir_following(instruction);
        left++;
    }
    return left;
}
