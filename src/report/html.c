// The HTML report: page.html, with the tape as JSON in place of its marker. page.js does all the drawing.
//
// No number is written with a point, since the program's locale may have a comma for it.
#include "launch/launch.h"
#include "page.h"
#include "report/graph.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MARKER "\"the tape\""

// The plot has about this many points in all, and no more than the second for one array. Each has the largest norm of
// the steps that it stands for.
#define MOST_POINTS 50000
#define MOST_BINS 1000

// Nothing that could end the script element, or begin a comment in it, is left as it is.
static void write_string(FILE *file, const char *key, const char *text)
{
    fprintf(file, "\"%s\":\"", key);
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || strchr("\"\\<>&", *text))
            fprintf(file, "\\u%04x", (unsigned)*text);
        else
            fputc(*text, file);
    }
    fputs("\",", file);
}

static void write_integer(FILE *file, const char *key, int64_t number, char end)
{
    fprintf(file, "\"%s\":%" PRId64 "%c", key, number, end);
}

// After a comma, as a string for JavaScript's Number: the digits of "%e" without its point.
static void write_real(FILE *file, double number, int digits)
{
    char text[48];
    if (!isfinite(number)) {
        fputs(isnan(number) ? ",\"NaN\"" : number > 0 ? ",\"Infinity\"" : ",\"-Infinity\"", file);
        return;
    }
    snprintf(text, sizeof text, "%.*e", digits, fabs(number));
    const char *exponent = strrchr(text, 'e');
    fprintf(file, ",\"%s%c%.*se%ld\"", number < 0 ? "-" : "", text[0], digits, exponent - digits,
            strtol(exponent + 1, NULL, 10) - digits);
}

static void write_steps(FILE *file, const struct graph *graph)
{
    fputs("\"steps\":[", file);
    for (const struct step_node *node = graph->steps; node < graph->steps + graph->step_count; node++) {
        fputs(node > graph->steps ? ",\n{" : "{", file);
        write_string(file, "name", node->step->name);
        if (node->step->is_launch) {
            const wf_kernel *kernel = ((const struct launch *)node->step)->kernel;
            write_string(file, "file", kernel->file);
            write_integer(file, "line", kernel->line, ',');
        }
        write_integer(file, "isPrograms", step_is_programs(node->step), ',');
        write_integer(file, "isCopy", step_is_copy(node->step), ',');
        write_integer(file, "count", node->count, ',');
        write_integer(file, "first", node->first, ',');
        write_integer(file, "last", node->last, ',');
        write_integer(file, "forward", llround(1e9 * node->timing.forward), ',');
        write_integer(file, "backward", llround(1e9 * node->timing.backward), ',');
        write_integer(file, "saved", (int64_t)node->saved_bytes, '}');
    }
    fputs("],\n\"edges\":[", file);
    for (int64_t k = 0; k < graph->edge_count; k++) {
        const struct edge *edge = &graph->edges[k];
        fputs(k > 0 ? ",\n{" : "{", file);
        write_string(file, "parameter", edge->parameter);
        write_integer(file, "step", edge->step, ',');
        write_integer(file, "array", edge->array, ',');
        write_integer(file, "reads", edge->reads, ',');
        write_integer(file, "writes", edge->writes, ',');
        write_integer(file, "hasGradient", edge->has_gradient, '}');
    }
    fputs("],\n", file);
}

static void write_arrays(FILE *file, const struct graph *graph)
{
    fputs("\"arrays\":[", file);
    for (const struct array_node *node = graph->arrays; node < graph->arrays + graph->array_count; node++) {
        const struct layout *root = &node->slot->storage->root;
        fputs(node > graph->arrays ? ",\n{" : "{", file);
        write_string(file, "name", node->name);
        write_string(file, "dtype", root->dtype->name);
        write_string(file, "shape", weft_tuple_text(root->rank, weft_layout_shape(root).extent).text);
        write_integer(file, "isMarked", node->slot->is_marked, ',');
        write_integer(file, "isWritten", node->is_written, ',');
        write_integer(file, "hasManySizes", node->has_many_sizes, ',');
        write_integer(file, "isOnlyCopied", node->naming == NAMING_COPY, ',');
        write_integer(file, "count", node->count, '}');
    }
    fputs("],\n", file);
}

struct point {
    bool is_set, has_non_finite;
    int64_t position, launch; // of the step with the largest norm
    double norm;
};

static void write_point(FILE *file, int64_t array, struct point *point, bool *is_first)
{
    if (!point->is_set)
        return;
    fprintf(file, "%s[%" PRId64 ",%" PRId64 ",%" PRId64 ",%d", *is_first ? "" : ",\n", array, point->position,
            point->launch, point->has_non_finite);
    write_real(file, point->norm, 3);
    fputc(']', file);
    *is_first = false;
    *point = (struct point){0};
}

// Each is [array, step, launch, whether some scalar is not finite, norm], last step first.
static bool write_norms(FILE *file, const struct graph *graph, const struct profile *profile)
{
    const wf_tape *tape = graph->tape;
    struct heap heap = {0};
    struct point *points = weft_heap_allocate(tape->context, &heap, (size_t)graph->array_count, sizeof *points);
    int64_t bins = smaller(MOST_BINS, MOST_POINTS / (graph->array_count + 1) + 1), width = tape->stats.steps / bins + 1;
    int64_t position = tape->stats.steps - 1, launch = tape->stats.launches;
    const struct step *step = tape->last_step;
    bool is_first = true;
    fputs("\"norms\":[", file);
    for (size_t k = 0; points && profile && k < profile->sizes.size / sizeof(struct adjoint_size); k++) {
        const struct adjoint_size *size = (const struct adjoint_size *)profile->sizes.bytes + k;
        for (; step != size->step; step = step->previous, position--)
            launch -= step->is_launch;
        int64_t array = graph_node_of(graph, size->slot);
        struct point *point = &points[array];
        if (point->position / width != position / width)
            write_point(file, array, point, &is_first);
        // The first that is not finite is kept, since the others only follow from it.
        if (!point->is_set || (!point->has_non_finite && (!size->is_finite || size->norm > point->norm)))
            *point = (struct point){true, !size->is_finite, position, launch, size->norm};
    }
    for (int64_t array = 0; points && array < graph->array_count; array++)
        write_point(file, array, &points[array], &is_first);
    fputs("],\n", file);
    weft_heap_clear(tape->context, &heap);
    errno = points ? errno : ENOMEM;
    return points != NULL;
}

// Each cell is [row, column, by adjoints, by differences, error].
static void write_heat_map(FILE *file, const struct heat_map *map)
{
    fputs("\"jacobian\":{", file);
    write_string(file, "input", map->input);
    write_string(file, "output", map->output);
    write_string(file, "verdict", map->verdict);
    write_integer(file, "rows", map->rows, ',');
    write_integer(file, "columns", map->columns, ',');
    write_integer(file, "cellRows", map->cell_rows, ',');
    write_integer(file, "cellColumns", map->cell_columns, ',');
    fputs("\"cells\":[", file);
    for (const struct heat_cell *cell = map->cells; cell < map->cells + map->cell_rows * map->cell_columns; cell++) {
        fprintf(file, "%s[%" PRId64 ",%" PRId64, cell > map->cells ? ",\n" : "", cell->row, cell->column);
        write_real(file, cell->adjoint, 11);
        write_real(file, cell->difference, 11);
        write_real(file, cell->error, 1);
        fputc(']', file);
    }
    fputs("]},\n", file);
}

static bool write_page(FILE *file, const void *contents)
{
    const struct graph *graph = contents;
    const wf_tape *tape = graph->tape;
    const char *text = (const char *)page, *marker = strstr(text, MARKER);
    wf_tape_statistics stats = wf_tape_stats(tape);
    fprintf(file, "%.*s{", (int)(marker - text), text);
    write_steps(file, graph);
    write_arrays(file, graph);
    bool is_whole = write_norms(file, graph, weft_profile_of(tape));
    if (tape->heat_map)
        write_heat_map(file, tape->heat_map);
    write_string(file, "error", wf_error(tape->context));
    write_integer(file, "stepCount", stats.steps, ',');
    write_integer(file, "launchCount", stats.launches, ',');
    write_integer(file, "saved", (int64_t)stats.saved_bytes, '}');
    fputs(marker + strlen(MARKER), file);
    return is_whole && fflush(file) == 0 && !ferror(file);
}

wf_status weft_write_report(const char *function, const wf_tape *tape, const char *path)
{
    return weft_graph_save(function, tape, path, write_page);
}

wf_status wf_save_report(const wf_tape *tape, const char *path)
{
    if (!tape)
        return WF_ERROR_ARGUMENT;
    TRY(tape->context->status);
    return weft_write_report("wf_save_report", tape, path);
}
