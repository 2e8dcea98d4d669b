// Masks of arrays that flow along the edges of a graph over one function's values, instructions and memories.
#ifndef WEFTC_FLOW_H
#define WEFTC_FLOW_H

#include "ir/ir.h"

#define ALL_ARRAYS UINT64_MAX

typedef struct flow_node {
    uint64_t mask;
    bool saturates; // any mask that reaches it becomes ALL_ARRAYS
    bool is_queued;
    struct flow_edge *edges;
} flow_node;

typedef struct flow {
    arena *arena;
    int count;
    flow_node *values, *instructions, *memories; // by id, in one allocation
} flow;

flow flow_begin(const ir_function *function);
// NULL for a constant.
flow_node *flow_of(const flow *graph, const ir_value *value);
// 0 for a constant.
uint64_t flow_mask(const flow *graph, const ir_value *value);
// Does nothing if either is NULL.
void flow_connect(flow *graph, flow_node *from, flow_node *to);
// Spreads the masks until nothing changes.
void flow_spread(flow *graph);

#endif
