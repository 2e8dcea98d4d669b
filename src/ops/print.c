// Arrays as text, laid out as NumPy does.
#include "array/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A larger array shows only this many indices at each end of an axis.
#define MOST_SHOWN_WHOLE 200
#define EDGE INT64_C(3)

// A line of the last axis is broken once it is this long.
#define LINE_WIDTH 80

struct printer {
    FILE *stream;
    wf_array *array;
    char *element;
    long line_start;
};

static void print_scalar(FILE *stream, wf_scalar scalar, const char *bytes)
{
    uint64_t stored = 0;
    memcpy(&stored, bytes, wf_scalar_size(scalar));
    union {
        double real;
        int64_t whole;
    } wide;
    weft_convert(scalar_is_real(scalar) ? WF_SCALAR_F64 : WF_SCALAR_I64, &wide, scalar, &stored);
    if (scalar_is_real(scalar))
        fprintf(stream, "%.*g", scalar == WF_SCALAR_F64 ? 9 : 6, wide.real);
    else if (scalar == WF_SCALAR_BOOL)
        fputs(wide.whole ? "true" : "false", stream);
    else if (scalar == WF_SCALAR_U64)
        fprintf(stream, "%" PRIu64, stored);
    else
        fprintf(stream, "%" PRId64, wide.whole);
}

static void print_element(FILE *stream, wf_dtype dtype, const char *bytes);

static void print_list(FILE *stream, wf_dtype dtype, const char *bytes, size_t count)
{
    fputs(count > 1 ? "(" : "", stream);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", stream);
        print_element(stream, dtype, bytes + i * dtype->size);
    }
    fputs(count > 1 ? ")" : "", stream);
}

static void print_element(FILE *stream, wf_dtype dtype, const char *bytes)
{
    if (dtype->rows > 1) {
        wf_type row = {"", dtype->size / (size_t)dtype->rows, dtype->scalar, 1, dtype->columns, 0, NULL};
        print_list(stream, &row, bytes, (size_t)dtype->rows);
    } else if (dtype->columns > 1) {
        print_list(stream, weft_scalar_dtype(dtype->scalar), bytes, (size_t)dtype->columns);
    } else if (dtype->rows) {
        print_scalar(stream, dtype->scalar, bytes);
    }
    for (int m = 0; m < dtype->member_count; m++) {
        const wf_member *member = &dtype->members[m];
        fprintf(stream, "%s%s: ", m ? ", " : "{", member->name);
        print_list(stream, member->dtype, bytes + member->offset, member->count);
        fputs(m == dtype->member_count - 1 ? "}" : "", stream);
    }
}

static void separate(struct printer *printer, int axis)
{
    int axes_within = printer->array->layout.rank - 1 - axis;
    if (axes_within == 0 && ftell(printer->stream) - printer->line_start < LINE_WIDTH) {
        fputs(", ", printer->stream);
        return;
    }
    fputs(axes_within > 1 ? ",\n\n" : ",\n", printer->stream);
    printer->line_start = ftell(printer->stream);
    fprintf(printer->stream, "%*s", axis + 1, "");
}

// `layout` has one index left on each axis before this one.
static void print_axis(struct printer *printer, const struct layout *layout, int axis)
{
    if (axis == layout->rank) {
        wf_array *view = weft_view_create(printer->array, layout);
        if (view) {
            weft_array_fetch(view, printer->element);
            print_element(printer->stream, layout->dtype, printer->element);
        }
        wf_release(view);
        return;
    }
    int64_t extent = printer->array->count > 0 ? layout->axes[axis].extent : 0;
    fputc('[', printer->stream);
    for (int64_t i = 0; i < extent; i++) {
        if (i > 0)
            separate(printer, axis);
        if (i == EDGE && extent > 2 * EDGE && printer->array->count > MOST_SHOWN_WHOLE) {
            fputs("...", printer->stream);
            i = extent - EDGE - 1;
            continue;
        }
        struct layout part = *layout;
        weft_layout_slice(&part, axis, i, 1, 1);
        print_axis(printer, &part, axis + 1);
    }
    fputc(']', printer->stream);
}

// Text for free(), or NULL with an error on the context.
static char *format(const char *function, wf_array *array)
{
    if (array_status(array) != WF_OK || weft_array_expose(function, array, true) != WF_OK)
        return NULL;
    wf_context *context = array->context;
    wf_dtype dtype = array->layout.dtype;
    char *text = NULL;
    size_t length;
    struct printer printer = {open_memstream(&text, &length), array, weft_allocate(context, dtype->size), 0};
    if (printer.stream && printer.element) {
        fprintf(printer.stream, "%s %s\n", dtype->name, weft_tuple_text(array->shape.rank, array->shape.extent).text);
        printer.line_start = ftell(printer.stream);
        print_axis(&printer, &array->layout, 0);
        fputc('\n', printer.stream);
    }
    if (!printer.stream || fclose(printer.stream) != 0)
        weft_report(context, WF_ERROR_MEMORY, "%s: out of memory", function);
    weft_free(context, printer.element, dtype->size);
    if (context->status == WF_OK)
        return text;
    free(text);
    return NULL;
}

wf_status wf_print_array(wf_array *array)
{
    char *text = format("wf_print_array", array);
    if (text && fputs(text, stdout) == EOF)
        weft_report(array->context, WF_ERROR_FILE, "wf_print_array: the standard output cannot be written");
    free(text);
    return array_status(array);
}

size_t wf_format_array(wf_array *array, char *text, size_t size)
{
    char *whole = format("wf_format_array", array);
    size_t length = whole ? strlen(whole) : 0;
    if (text)
        snprintf(text, size, "%s", whole ? whole : "");
    free(whole);
    return length;
}
