// Masks of arrays that flow along the edges of a graph.
#include "ir/flow.h"

struct flow_edge {
    flow_node *to;
    struct flow_edge *next;
};

flow flow_begin(const ir_function *function)
{
    ir_kernel *kernel = function->kernel;
    flow graph = {.arena = kernel->arena,
                  .count = function->value_count + function->instruction_count + kernel->memories.count};
    graph.values = ARENA_NEW(kernel->arena, flow_node, graph.count);
    graph.instructions = graph.values + function->value_count;
    graph.memories = graph.instructions + function->instruction_count;
    return graph;
}

flow_node *flow_of(const flow *graph, const ir_value *value)
{
    return ir_is_constant(value) ? NULL : &graph->values[value->id];
}

uint64_t flow_mask(const flow *graph, const ir_value *value)
{
    return ir_is_constant(value) ? 0 : graph->values[value->id].mask;
}

void flow_connect(flow *graph, flow_node *from, flow_node *to)
{
    if (!from || !to)
        return;
    struct flow_edge *edge = ARENA_NEW(graph->arena, struct flow_edge, 1);
    *edge = (struct flow_edge){to, from->edges};
    from->edges = edge;
}

void flow_spread(flow *graph)
{
    flow_node **queue = ARENA_NEW(graph->arena, flow_node *, graph->count);
    int waiting = 0;
    for (int k = 0; k < graph->count; k++) {
        if (graph->values[k].mask) {
            graph->values[k].is_queued = true;
            queue[waiting++] = &graph->values[k];
        }
    }
    while (waiting) {
        flow_node *node = queue[--waiting];
        node->is_queued = false;
        for (const struct flow_edge *edge = node->edges; edge; edge = edge->next) {
            flow_node *to = edge->to;
            if (!(node->mask & ~to->mask))
                continue;
            to->mask |= to->saturates ? ALL_ARRAYS : node->mask;
            if (!to->is_queued)
                queue[waiting++] = to;
            to->is_queued = true;
        }
    }
}
