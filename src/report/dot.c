// The folded graph in Graphviz's language.
#include "report/graph.h"

#include <inttypes.h>

// Inside a quoted label, where Graphviz reads backslashes and HTML's entities.
static void write_text(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (*text == '&')
            fputs("&amp;", file);
        else if (*text == '"' || *text == '\\')
            fprintf(file, "\\%c", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, file);
    }
}

static void write_label(FILE *file, char kind, int64_t index, const char *name, int64_t count)
{
    fprintf(file, "    %c%" PRId64 " [label=\"", kind, index);
    write_text(file, name);
    if (count > 1)
        fprintf(file, " &times;%" PRId64, count);
}

static bool write_graph(FILE *file, const void *contents)
{
    const struct graph *graph = contents;
    fputs("digraph tape {\n    node [fontname=\"sans-serif\"];\n", file);
    for (int64_t k = 0; k < graph->array_count; k++) {
        const struct array_node *node = &graph->arrays[k];
        const struct layout *root = &node->slot->storage->root;
        write_label(file, 'a', k, node->name, node->count);
        fputs("\\n", file);
        write_text(file, root->dtype->name);
        fprintf(file, " %s\"%s];\n",
                node->has_many_sizes ? "of many sizes"
                                     : weft_tuple_text(root->rank, weft_layout_shape(root).extent).text,
                node->slot->is_marked ? ", style=filled, fillcolor=gold" : "");
    }
    for (int64_t k = 0; k < graph->step_count; k++) {
        write_label(file, 's', k, graph->steps[k].step->name, graph->steps[k].count);
        fprintf(file, "\", shape=box%s];\n", step_is_programs(graph->steps[k].step) ? ", penwidth=2" : "");
    }
    for (int64_t k = 0; k < graph->edge_count; k++) {
        const struct edge *edge = &graph->edges[k];
        const char *style = edge->has_gradient ? "" : " [style=dashed]";
        if (edge->reads)
            fprintf(file, "    a%" PRId64 " -> s%" PRId64 "%s;\n", edge->array, edge->step, style);
        if (edge->writes)
            fprintf(file, "    s%" PRId64 " -> a%" PRId64 "%s;\n", edge->step, edge->array, style);
    }
    fputs("}\n", file);
    return fflush(file) == 0 && !ferror(file);
}

wf_status wf_save_dot(const wf_tape *tape, const char *path)
{
    if (!tape)
        return WF_ERROR_ARGUMENT;
    TRY(tape->context->status);
    return weft_graph_save("wf_save_dot", tape, path, write_graph);
}
