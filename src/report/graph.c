// Folds a tape. Kinds are told apart by 64-bit hashes, so the work is in proportion to the tape.
#include "report/graph.h"

#include <errno.h>
#include <string.h>

struct folder {
    struct graph *graph;
    wf_context *context;
    // From the address of a slot to the sum of the hashes of its roles: in the program's steps, and then in the others.
    struct map roles[2];
    struct map seen; // from a hash to a position plus 1
    bool has_failed;
};

enum kind { KIND_ROLE = 1, KIND_ARRAY, KIND_STEP, KIND_EDGE };

static uint64_t mix(uint64_t hash, uint64_t more)
{
    hash = (hash ^ (hash >> 29U)) * 0x9e3779b97f4a7c15U + more;
    return (hash ^ (hash >> 32U)) * 0xd6e8feb86659fd93U;
}

static uint64_t hash_of_step(const struct step *step)
{
    uint64_t hash = mix(KIND_STEP, (uintptr_t)step->type);
    for (const char *next = step->name; *next; next++)
        hash = mix(hash, (unsigned char)*next);
    return hash;
}

// The position that a hash got when it was first met. If that is now, it is `*count`, which then grows.
static int64_t place_for(struct folder *folder, uint64_t hash, int64_t *count)
{
    int64_t *entry = weft_map_enter(folder->context, &folder->seen, (int64_t)hash);
    folder->has_failed |= !entry;
    if (entry && !*entry)
        *entry = ++*count;
    return entry ? *entry - 1 : 0;
}

static uint64_t roles_of(const struct folder *folder, int round, const struct slot *slot)
{
    return (uint64_t)weft_map_find(&folder->roles[round], (intptr_t)slot);
}

// A copy says little of an array, so its role there is that of serving the other operands.
static void note_roles(struct folder *folder, const struct step *step, int round)
{
    uint64_t hash = hash_of_step(step);
    for (int k = 0; round == 1 && k < step->operand_count; k++)
        hash = mix(hash, roles_of(folder, 0, step->operands[k].slot));
    for (int k = 0; k < step->operand_count; k++) {
        const struct slot *slot = step->operands[k].slot;
        uint64_t role = mix(hash, (uint64_t)k);
        int64_t is_new = 0;
        place_for(folder, mix(mix(KIND_ROLE, role), (uintptr_t)slot), &is_new);
        int64_t *sum = is_new ? weft_map_enter(folder->context, &folder->roles[round], (intptr_t)slot) : NULL;
        if (sum)
            *sum = (int64_t)(((uint64_t)*sum + (role << 1U)) | 1U); // odd, since 0 marks no entry
        folder->has_failed |= is_new && !sum;
    }
}

static int64_t fold_array(struct folder *folder, const struct slot *slot)
{
    struct graph *graph = folder->graph;
    int64_t *entry = weft_map_enter(folder->context, &graph->slots, (intptr_t)slot);
    folder->has_failed |= !entry;
    if (!entry || *entry)
        return entry ? *entry - 1 : 0;
    uint64_t roles = roles_of(folder, 0, slot);
    uint64_t hash = mix(mix(KIND_ARRAY, roles ? roles : roles_of(folder, 1, slot)), slot->is_marked);
    hash = mix(hash, slot->storage->root.dtype->size);
    int64_t position = place_for(folder, hash, &graph->array_count);
    *entry = position + 1;
    struct array_node *node = &graph->arrays[position];
    if (node->count++ == 0)
        node->slot = slot;
    node->has_many_sizes |= slot->storage->size != node->slot->storage->size;
    return position;
}

static void add_edge(struct folder *folder, int64_t node, const struct step *step, int index)
{
    struct graph *graph = folder->graph;
    const struct operand *operand = &step->operands[index];
    int64_t array = fold_array(folder, operand->slot), known = graph->edge_count;
    int64_t position = place_for(folder, mix(mix(KIND_EDGE, (uint64_t)node), (uint64_t)array), &graph->edge_count);
    if (graph->edge_count > known) {
        struct edge *added = weft_vector_extend(folder->context, &graph->edge_list, sizeof *added);
        folder->has_failed |= !added;
        if (added)
            *added = (struct edge){node, array, .parameter = operand->name};
        graph->edges = (struct edge *)graph->edge_list.bytes;
    }
    if (folder->has_failed)
        return;
    struct edge *edge = &graph->edges[position];
    edge->reads |= !range_is_empty(operand->read) && !(operand->flags & OPERAND_ACCUMULATES);
    edge->writes |= !range_is_empty(operand->write);
    edge->has_gradient |= step->sources && ((step->sources | step->targets) & bit(index));
    struct array_node *named = &graph->arrays[array];
    named->is_written |= edge->writes;
    enum naming naming = step_is_programs(step) ? NAMING_PARAMETER : NAMING_BUILT_IN;
    if (naming > named->naming) {
        named->name = operand->name;
        named->naming = naming;
    }
}

static void fold_step(struct folder *folder, const struct step *step, int64_t position, uint64_t serial)
{
    struct graph *graph = folder->graph;
    uint64_t hash = hash_of_step(step);
    for (int k = 0; !step_is_programs(step) && k < step->operand_count; k++)
        hash = mix(hash, (uint64_t)fold_array(folder, step->operands[k].slot));
    int64_t index = place_for(folder, hash, &graph->step_count);
    struct step_node *node = &graph->steps[index];
    if (node->count++ == 0) {
        node->step = step;
        node->first = position;
    }
    node->last = position;
    struct timing timing = weft_timing_of(weft_profile_of(graph->tape), step);
    node->timing.forward += timing.forward;
    node->timing.backward += timing.backward;
    node->saved_bytes += weft_step_saved_bytes(step, serial);
    for (int k = 0; k < step->operand_count; k++)
        add_edge(folder, index, step, k);
}

// An array that is only copied takes the name of its copy, and the other way round.
static void name_by_copies(struct graph *graph)
{
    for (const struct step_node *node = graph->steps; node < graph->steps + graph->step_count; node++) {
        for (int k = 0; step_is_copy(node->step) && k < 2; k++) {
            struct array_node *array = &graph->arrays[graph_node_of(graph, node->step->operands[k].slot)];
            const struct array_node *other = &graph->arrays[graph_node_of(graph, node->step->operands[1 - k].slot)];
            if (array->naming == NAMING_BUILT_IN && other->naming == NAMING_PARAMETER) {
                array->name = other->name;
                array->naming = NAMING_COPY;
            }
        }
    }
}

// Returns false if there is no memory. The context may have had an error before.
static bool build(struct graph *graph, const wf_tape *tape)
{
    wf_context *context = tape->context;
    *graph = (struct graph){.tape = tape};
    struct folder folder = {graph, .context = context};
    size_t slots = 0;
    for (const struct slot *slot = tape->slots; slot; slot = slot->next)
        slots++;
    graph->arrays = weft_heap_allocate(context, &graph->heap, slots, sizeof *graph->arrays);
    graph->steps = weft_heap_allocate(context, &graph->heap, (size_t)tape->stats.steps, sizeof *graph->steps);
    folder.has_failed = !graph->arrays || !graph->steps;
    for (int round = 0; round < 2; round++)
        for (const struct step *step = tape->first_step; step && !folder.has_failed; step = step->next)
            if (step_is_programs(step) == (round == 0))
                note_roles(&folder, step, round);
    int64_t position = 0;
    uint64_t serial = ++context->serial;
    for (const struct step *step = tape->first_step; step && !folder.has_failed; step = step->next)
        fold_step(&folder, step, position++, serial);
    if (!folder.has_failed)
        name_by_copies(graph);
    weft_map_clear(context, &folder.roles[0]);
    weft_map_clear(context, &folder.roles[1]);
    weft_map_clear(context, &folder.seen);
    return !folder.has_failed;
}

wf_status weft_graph_save(const char *function, const wf_tape *tape, const char *path, file_writer *write)
{
    wf_context *context = tape->context;
    if (!path)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the path is NULL", function);
    struct graph graph;
    int error = build(&graph, tape) ? weft_replace_file(context, path, write, &graph) : ENOMEM;
    weft_map_clear(context, &graph.slots);
    weft_heap_clear(context, &graph.heap);
    vector_clear(context, &graph.edge_list);
    return error ? weft_fail(context, WF_ERROR_FILE, "%s: cannot save '%s': %s", function, path, strerror(error))
                 : WF_OK;
}
