// A tape as a graph of steps and arrays, with those that are alike folded into one node.
//
// Arrays are alike if the same kernels use them in the same ways, as with a state that gets a new array at each step.
// Launches are alike if they are of one kernel, and other steps if they do the same to arrays that are alike.
#ifndef WEFT_REPORT_GRAPH_H
#define WEFT_REPORT_GRAPH_H

#include "core/heap.h"
#include "io/file.h"
#include "report/profile.h"

// Where an array's name comes from, from worst to best.
enum naming { NAMING_NONE, NAMING_BUILT_IN, NAMING_COPY, NAMING_PARAMETER };

struct array_node {
    const struct slot *slot; // the first
    const char *name;
    enum naming naming;
    int64_t count;
    bool is_written, has_many_sizes;
};

struct step_node {
    const struct step *step; // the first
    int64_t count;
    int64_t first, last; // positions among the tape's steps
    struct timing timing;
    size_t saved_bytes;
};

struct edge {
    int64_t step, array;
    const char *parameter;
    bool reads, writes, has_gradient;
};

// Nodes are in the order of their first use.
struct graph {
    const wf_tape *tape;
    struct array_node *arrays;
    struct step_node *steps;
    struct edge *edges;
    int64_t array_count, step_count, edge_count;

    struct map slots; // from the address of a slot to the position of its node, plus 1
    struct heap heap;
    struct vector edge_list;
};

static inline int64_t graph_node_of(const struct graph *graph, const struct slot *slot)
{
    return weft_map_find(&graph->slots, (intptr_t)slot) - 1;
}

// Builds the graph, and gives it to `write`.
wf_status weft_graph_save(const char *function, const wf_tape *tape, const char *path, file_writer *write);

#endif
