// Saving grids and meshes in VTK's XML formats, with the numbers appended as raw bytes.
#include "core/heap.h"
#include "io/file.h"
#include "ops/operation.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <weft/vtk.h>

enum section { POINT_DATA, CELL_DATA, POINTS, CELLS, SECTIONS };

// One DataArray, in host memory.
struct column {
    enum section section;
    const char *name;
    wf_scalar scalar;
    int components;
    int64_t count;
    char *bytes;
    struct column *next;
};

struct document {
    const char *function;
    wf_context *context;
    struct heap heap;
    struct column *first, *last;
    const wf_vtk_grid *grid; // NULL for a mesh
    int64_t last_point[3];   // of a grid
    int64_t points, cells;
};

#define REFUSE(document, format, ...) \
    weft_fail((document)->context, WF_ERROR_ARGUMENT, "%s: " format, (document)->function, __VA_ARGS__)

// ---- Columns

static uint64_t column_size(const struct column *column)
{
    return (uint64_t)column->count * (uint64_t)column->components * wf_scalar_size(column->scalar);
}

// Gives it zeroed memory, and returns that. NULL leaves an error on the context.
static void *add_column(struct document *document, struct column column)
{
    struct column *added = weft_heap_allocate(document->context, &document->heap, 1, sizeof *added);
    column.bytes = added ? weft_heap_allocate(document->context, &document->heap, column_size(&column) + 1, 1) : NULL;
    if (!column.bytes)
        return NULL;
    *added = column;
    *(document->last ? &document->last->next : &document->first) = added;
    document->last = added;
    return column.bytes;
}

// Spreads packed elements of `width` scalars, last first, to make room for what the column has more.
static void widen(const struct column *column, wf_scalar scalar, int width)
{
    size_t from = wf_scalar_size(scalar), to = wf_scalar_size(column->scalar);
    for (int64_t k = column->count * column->components - 1; k >= 0; k--) {
        int64_t component = k % column->components;
        const char *source = column->bytes + (size_t)(k / column->components * width + component) * from;
        char *target = column->bytes + (size_t)k * to;
        if (component >= width)
            memset(target, 0, to);
        else if (scalar == WF_SCALAR_F16)
            memcpy(target, &(float){(float)*(const _Float16 *)source}, to);
        else
            memmove(target, source, to);
    }
}

static wf_status add_array(struct document *document, enum section section, const char *name, wf_array *array)
{
    if (!array || array->context != document->context)
        return REFUSE(document, "'%s' %s", name, array ? "belongs to another context" : "is NULL");
    int width = uniform_width(array->layout.dtype);
    if (width == 0)
        return REFUSE(document, "'%s' is of %s, which mixes types of scalar: take its members with wf_field", name,
                      array->layout.dtype->name);
    TRY(weft_array_expose(document->function, array, true));
    wf_scalar scalar = weft_dtype_scalar(array->layout.dtype);
    struct column column = {section, name, scalar == WF_SCALAR_F16 ? WF_SCALAR_F32 : scalar, width,
                            .count = array->count};
    if (section == CELLS) {
        column.count *= width;
        column.components = width = 1;
    } else if (width == 2) {
        column.components = 3;
    }
    if (!add_column(document, column))
        return WF_ERROR_MEMORY;
    weft_array_fetch(array, document->last->bytes);
    if (column.scalar != scalar || column.components != width)
        widen(document->last, scalar, width);
    return document->context->status;
}

// Whether XML can hold it: well-formed UTF-8 with no control character.
static bool is_text(const unsigned char *text)
{
    static const uint32_t least[] = {0x20, 0, 0x80, 0x800, 0x10000};
    while (*text) {
        int length = __builtin_clz(~((uint32_t)*text << 24));
        uint32_t code = *text++ & (0xFFU >> length);
        if (length == 1 || length > 4)
            return false;
        for (int k = 1; k < length; k++, text++) {
            if ((*text & 0xC0) != 0x80)
                return false;
            code = code << 6 | (*text & 0x3FU);
        }
        if (code < least[length] || code > 0x10FFFF || code >> 11 == 0xD800 >> 11 || code >> 1 == 0xFFFE >> 1)
            return false;
    }
    return true;
}

static wf_status add_fields(struct document *document, const wf_vtk_field *fields, int count)
{
    if (count < 0 || (count > 0 && !fields))
        return REFUSE(document, "%s", "the fields are NULL, or their number is negative");
    for (const wf_vtk_field *field = fields; count > 0 && field < fields + count; field++) {
        if (!field->name || !*field->name || !is_text((const unsigned char *)field->name))
            return REFUSE(document, "field %d needs a name, in printable UTF-8", (int)(field - fields));
        for (const wf_vtk_field *earlier = fields; earlier < field; earlier++)
            if (earlier->is_of_cells == field->is_of_cells && strcmp(earlier->name, field->name) == 0)
                return REFUSE(document, "two fields are called '%s'", field->name);
        int64_t wanted = field->is_of_cells ? document->cells : document->points;
        if (field->array && field->array->count != wanted)
            return REFUSE(document, "'%s' has %" PRId64 " elements, but there are %" PRId64 " %s", field->name,
                          field->array->count, wanted, field->is_of_cells ? "cells" : "points");
        TRY(add_array(document, field->is_of_cells ? CELL_DATA : POINT_DATA, field->name, field->array));
    }
    return WF_OK;
}

// ---- The file

static void print_column(FILE *file, const struct column *column, uint64_t offset)
{
    static const char *const types[WF_SCALAR_COUNT] = {"UInt8",  "Int8",  "UInt8",  "Int16", "UInt16",  "Int32",
                                                       "UInt32", "Int64", "UInt64", NULL,    "Float32", "Float64"};
    fprintf(file, "<DataArray type=\"%s\" Name=\"", types[column->scalar]);
    for (const char *letter = column->name; *letter; letter++)
        fprintf(file, strchr("<>&\"'", *letter) ? "&#%d;" : "%c", *letter);
    fprintf(file, "\" NumberOfComponents=\"%d\" format=\"appended\" offset=\"%" PRIu64 "\"/>\n", column->components,
            offset);
}

static void print_section(FILE *file, const struct document *document, enum section section)
{
    static const char *const tags[SECTIONS] = {"PointData", "CellData", "Points", "Cells"};
    fprintf(file, "<%s>\n", tags[section]);
    uint64_t offset = 0;
    for (const struct column *column = document->first; column; column = column->next) {
        if (column->section == section)
            print_column(file, column, offset);
        offset += sizeof(uint64_t) + column_size(column);
    }
    fprintf(file, "</%s>\n", tags[section]);
}

static void print_grid(FILE *file, const struct document *document)
{
    const double *origin = document->grid->origin, *spacing = document->grid->spacing;
    const int64_t *last = document->last_point;
    char extent[80];
    snprintf(extent, sizeof extent, "0 %" PRId64 " 0 %" PRId64 " 0 %" PRId64, last[0], last[1], last[2]);
    fprintf(file, "<ImageData WholeExtent=\"%s\" Origin=\"%.17g %.17g %.17g\" Spacing=\"%.17g %.17g %.17g\">\n", extent,
            origin[0], origin[1], origin[2], spacing[0], spacing[1], spacing[2]);
    fprintf(file, "<Piece Extent=\"%s\">\n", extent);
}

static bool write_document(FILE *file, const void *contents)
{
    const struct document *document = contents;
    const char *type = document->grid ? "ImageData" : "UnstructuredGrid";
    fprintf(file,
            "<?xml version=\"1.0\"?>\n<VTKFile type=\"%s\" version=\"1.0\" byte_order=\"%s\" header_type=\"UInt64\">\n",
            type, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "BigEndian" : "LittleEndian");
    if (document->grid)
        print_grid(file, document);
    else
        fprintf(file, "<UnstructuredGrid>\n<Piece NumberOfPoints=\"%" PRId64 "\" NumberOfCells=\"%" PRId64 "\">\n",
                document->points, document->cells);
    for (enum section section = POINT_DATA; section < (document->grid ? POINTS : SECTIONS); section++)
        print_section(file, document, section);
    fprintf(file, "</Piece>\n</%s>\n<AppendedData encoding=\"raw\">\n_", type);
    for (const struct column *column = document->first; column; column = column->next) {
        uint64_t size = column_size(column);
        fwrite(&size, sizeof size, 1, file);
        fwrite(column->bytes, 1, size, file);
    }
    fputs("\n</AppendedData>\n</VTKFile>\n", file);
    return fflush(file) == 0 && !ferror(file);
}

// The program's locale may have a decimal comma.
static wf_status finish(struct document *document, const char *path)
{
    wf_context *context = document->context;
    if (!path)
        (void)REFUSE(document, "%s", "the path is NULL");
    if (context->status == WF_OK) {
        locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL), own = uselocale(plain);
        int error = plain ? weft_replace_file(context, path, write_document, document) : ENOMEM;
        uselocale(own);
        if (plain)
            freelocale(plain);
        if (error)
            weft_report(context, WF_ERROR_FILE, "%s: cannot save '%s': %s", document->function, path, strerror(error));
    }
    weft_heap_clear(context, &document->heap);
    return context->status;
}

// ---- Grids

static wf_shape shape_of_points(const wf_vtk_field *field)
{
    wf_shape shape = field->array->shape;
    for (int a = 0; a < shape.rank; a++)
        shape.extent[a] += field->is_of_cells;
    return shape;
}

static wf_status measure_grid(struct document *document, const wf_vtk_field *fields, int count)
{
    wf_shape shape = shape_of_points(fields);
    if (shape.rank > 3 || fields->array->count == 0)
        return REFUSE(document, "a grid has one to three axes and is not empty, unlike the shape %s",
                      weft_tuple_text(shape.rank, fields->array->shape.extent).text);
    for (int k = 1; k < count; k++) {
        wf_shape other = fields[k].array ? shape_of_points(&fields[k]) : shape;
        if (other.rank != shape.rank || memcmp(other.extent, shape.extent, sizeof shape.extent) != 0)
            return REFUSE(document, "field %d needs a grid of %s points, and field 0 one of %s", k,
                          weft_tuple_text(other.rank, other.extent).text,
                          weft_tuple_text(shape.rank, shape.extent).text);
    }
    document->points = document->cells = 1;
    for (int a = 0; a < shape.rank; a++) {
        if (shape.extent[a] > INT32_MAX)
            return REFUSE(document, "VTK takes at most %d points along an axis", INT32_MAX);
        document->last_point[shape.rank - 1 - a] = shape.extent[a] - 1;
        document->points *= shape.extent[a];
        document->cells *= larger(shape.extent[a] - 1, 1);
    }
    return WF_OK;
}

wf_status wf_save_vtk_grid(const char *path, const wf_vtk_grid *grid, const wf_vtk_field *fields, int field_count)
{
    TRY(array_status(fields && field_count > 0 ? fields->array : NULL));
    wf_vtk_grid given = grid ? *grid : (wf_vtk_grid){0};
    struct document document = {"wf_save_vtk_grid", fields->array->context, .grid = &given};
    for (int a = 0; a < 3; a++) {
        given.spacing[a] = given.spacing[a] != 0 ? given.spacing[a] : 1;
        if (!isfinite(given.origin[a]) || !isfinite(given.spacing[a]))
            return REFUSE(&document, "%s", "the origin and the spacing must be finite");
    }
    TRY(measure_grid(&document, fields, field_count));
    add_fields(&document, fields, field_count);
    return finish(&document, path);
}

// ---- Meshes

// A number for each cell.
static wf_status add_sequence(struct document *document, const char *name, int64_t first, int64_t step)
{
    int64_t *numbers = add_column(document, (struct column){CELLS, name, WF_SCALAR_I64, 1, .count = document->cells});
    for (int64_t k = 0; numbers && k < document->cells; k++)
        numbers[k] = first + k * step;
    return document->context->status;
}

static wf_status add_corners(struct document *document, wf_array *corners, int per_cell)
{
    TRY(add_array(document, CELLS, "connectivity", corners));
    const struct column *column = document->last;
    if (column->scalar < WF_SCALAR_I32 || column->scalar > WF_SCALAR_U64 || column->count % per_cell != 0)
        return REFUSE(document, "the corners must be integers of 32 or 64 bits, %d for each cell", per_cell);
    document->cells = column->count / per_cell;
    for (int64_t k = 0; k < column->count; k++) {
        double index;
        weft_convert(WF_SCALAR_F64, &index, column->scalar, column->bytes + (size_t)k * wf_scalar_size(column->scalar));
        if (index < 0 || index >= (double)document->points)
            return REFUSE(document, "cell %" PRId64 " has the corner %.0f, but there are %" PRId64 " points",
                          k / per_cell, index, document->points);
    }
    return WF_OK;
}

static wf_status add_mesh(struct document *document, wf_array *points, wf_vtk_cell cell, wf_array *corners)
{
    static const int corner_counts[] = {[WF_VTK_VERTEX] = 1, [WF_VTK_LINE] = 2,        [WF_VTK_TRIANGLE] = 3,
                                        [WF_VTK_QUAD] = 4,   [WF_VTK_TETRAHEDRON] = 4, [WF_VTK_HEXAHEDRON] = 8};
    int per_cell = (unsigned)cell <= WF_VTK_HEXAHEDRON ? corner_counts[cell] : 0;
    if (per_cell == 0 || (!corners && cell != WF_VTK_VERTEX))
        return REFUSE(document, "%s", per_cell ? "the corners are NULL" : "the kind of cell is unknown");
    TRY(add_array(document, POINTS, "points", points));
    if (!points->is_real || document->last->components != 3)
        return REFUSE(document, "the points must be floating-point vectors of two or three, not of %s",
                      points->layout.dtype->name);
    document->points = document->cells = points->count;
    TRY(corners ? add_corners(document, corners, per_cell) : add_sequence(document, "connectivity", 0, 1));
    TRY(add_sequence(document, "offsets", per_cell, per_cell));
    char *types = add_column(document, (struct column){CELLS, "types", WF_SCALAR_U8, 1, .count = document->cells});
    if (types)
        memset(types, (int)cell, (size_t)document->cells);
    return document->context->status;
}

wf_status wf_save_vtk_mesh(const char *path, wf_array *points, wf_vtk_cell cell, wf_array *corners,
                           const wf_vtk_field *fields, int field_count)
{
    TRY(array_status(points));
    struct document document = {"wf_save_vtk_mesh", .context = points->context};
    if (add_mesh(&document, points, cell, corners) == WF_OK)
        add_fields(&document, fields, field_count);
    return finish(&document, path);
}
