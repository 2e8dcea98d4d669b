// Loading and saving NumPy files.
#include "io/npy.h"

#include "array/array.h"
#include "io/file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE 6

// ---- Loading

struct load {
    wf_context *context;
    const char *path;
    FILE *file;
    struct npy_header header;
    struct vector text, data;
    wf_dtype dtype;
    wf_shape shape;
    size_t item_size; // of one of the file's scalars or structs
};

#define REFUSE(load, format, ...) \
    weft_fail((load)->context, WF_ERROR_FILE, "wf_load_npy: cannot load '%s': " format, (load)->path, __VA_ARGS__)

static wf_status read_bytes(const struct load *load, void *bytes, size_t size)
{
    if (fread(bytes, 1, size, load->file) == size)
        return WF_OK;
    return REFUSE(load, "%s", ferror(load->file) ? strerror(errno) : "it is truncated");
}

static wf_status read_header(struct load *load)
{
    unsigned char start[MAGIC_SIZE + 2];
    TRY(read_bytes(load, start, sizeof start));
    if (memcmp(start, MAGIC, MAGIC_SIZE) != 0)
        return REFUSE(load, "%s", "it is not a .npy file");
    int version = start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return REFUSE(load, "its format version is %d, not 1 to 3", version);
    uint32_t length = 0;
    TRY(read_bytes(load, &length, version == 1 ? 2 : 4));
    if (length > NPY_MAX_HEADER)
        return REFUSE(load, "its header is longer than %d bytes", NPY_MAX_HEADER);
    char *text = weft_vector_extend(load->context, &load->text, (size_t)length + 1);
    if (!text)
        return WF_ERROR_MEMORY;
    TRY(read_bytes(load, text, length));
    text[length] = '\0';
    const char *problem = weft_npy_parse(text, &load->header);
    return problem ? REFUSE(load, "%s", problem) : WF_OK;
}

static wf_status match_type(struct load *load)
{
    const struct npy_header *header = &load->header;
    if (header->scalar == WF_SCALAR_COUNT) {
        if (!load->dtype || !weft_npy_fields_match(header, load->dtype))
            return REFUSE(load, "its fields %.*s are not those of %s",
                          (int)smaller((int64_t)header->fields_length, 400), header->fields,
                          load->dtype ? load->dtype->name : "a scalar");
        load->item_size = load->dtype->size;
        return WF_OK;
    }
    wf_dtype scalar = weft_scalar_dtype(header->scalar);
    if (!load->dtype)
        load->dtype = scalar;
    if (weft_dtype_scalar(load->dtype) != header->scalar)
        return REFUSE(load, "it holds %s, not %s", scalar->name, load->dtype->name);
    load->item_size = scalar->size;
    return WF_OK;
}

static wf_status match_shape(struct load *load)
{
    const struct npy_header *header = &load->header;
    int64_t inner[2] = {0};
    int inner_rank = header->scalar == WF_SCALAR_COUNT ? 0 : weft_npy_element_axes(load->dtype, inner);
    int rank = header->rank - inner_rank;
    if (rank < 0 || memcmp(header->extent + rank, inner, (size_t)inner_rank * sizeof *inner) != 0)
        return REFUSE(load, "its shape does not end in the %s of a %s", weft_tuple_text(inner_rank, inner).text,
                      load->dtype->name);
    if (rank > WF_MAX_RANK)
        return REFUSE(load, "it has %d axes, and an array at most %d", rank, WF_MAX_RANK);
    load->shape = wf_make_shape(rank > 0 ? rank : 1, 1, 1, 1, 1);
    memcpy(load->shape.extent, header->extent, (size_t)rank * sizeof *header->extent);
    return WF_OK;
}

// The file's length is checked first, so that a lying header allocates nothing.
static wf_status read_data(struct load *load)
{
    int64_t size = (int64_t)load->dtype->size;
    for (int a = 0; a < load->shape.rank; a++)
        if (__builtin_mul_overflow(size, load->shape.extent[a], &size))
            return REFUSE(load, "%s", "the size of its shape overflows");
    struct stat status;
    if (fstat(fileno(load->file), &status) == 0 && S_ISREG(status.st_mode)) {
        int64_t present = status.st_size - ftello(load->file);
        if (present != size)
            return REFUSE(load, "%s: its header gives %" PRId64 " bytes of data, but it has %" PRId64,
                          present < size ? "it is truncated" : "it is too long", size, present);
    }
    if (!weft_vector_extend(load->context, &load->data, (size_t)size))
        return WF_ERROR_MEMORY;
    return read_bytes(load, load->data.bytes, (size_t)size);
}

static void normalise_scalars(const struct load *load)
{
    size_t size = load->item_size;
    for (size_t at = 0; load->header.is_swapped && at < load->data.size; at += size) {
        for (char *low = load->data.bytes + at, *high = low + size - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
    for (size_t at = 0; load->header.scalar == WF_SCALAR_BOOL && at < load->data.size; at++)
        load->data.bytes[at] = (char)(load->data.bytes[at] != 0);
}

// Copies the items of axis `axis` and beyond, which lie `stride` apart, in row-major order. Returns the end.
static char *unscramble(const struct load *load, int axis, const char *source, size_t stride, char *target)
{
    if (axis == load->header.rank)
        return (char *)memcpy(target, source, load->item_size) + load->item_size;
    size_t extent = (size_t)load->header.extent[axis];
    for (size_t i = 0; i < extent; i++)
        target = unscramble(load, axis + 1, source + i * stride, stride * extent, target);
    return target;
}

static wf_status read_file(struct load *load)
{
    TRY(read_header(load));
    TRY(match_type(load));
    TRY(match_shape(load));
    TRY(read_data(load));
    normalise_scalars(load);
    if (!load->header.is_fortran || load->data.size == 0)
        return WF_OK;
    struct vector ordered = {0};
    if (!weft_vector_extend(load->context, &ordered, load->data.size))
        return WF_ERROR_MEMORY;
    unscramble(load, 0, load->data.bytes, load->item_size, ordered.bytes);
    vector_clear(load->context, &load->data);
    load->data = ordered;
    return WF_OK;
}

wf_array *wf_load_npy(wf_context *context, wf_dtype dtype, const char *path)
{
    if (context_status(context) != WF_OK)
        return NULL;
    if (!path) {
        weft_report(context, WF_ERROR_ARGUMENT, "wf_load_npy: the path is NULL");
        return NULL;
    }
    struct load load = {.context = context, .path = path, .file = fopen(path, "rbe"), .dtype = dtype};
    wf_status status = load.file ? read_file(&load) : REFUSE(&load, "%s", strerror(errno));
    wf_array *array = status == WF_OK ? wf_from_host(context, load.dtype, load.shape, load.data.bytes) : NULL;
    if (load.file)
        fclose(load.file);
    vector_clear(context, &load.text);
    vector_clear(context, &load.data);
    return array;
}

// ---- Saving

struct contents {
    const char *header;
    const void *data;
    size_t size;
};

static bool write_contents(FILE *file, const void *state)
{
    const struct contents *contents = state;
    size_t length = strlen(contents->header);
    bool is_ascii = true;
    for (size_t i = 0; i < length; i++)
        is_ascii &= (unsigned char)contents->header[i] < 128;
    int version = is_ascii && length < 65000 ? 1 : 3;
    size_t length_size = version == 1 ? 2 : 4, start = MAGIC_SIZE + 2 + length_size;
    uint32_t padded = (uint32_t)((start + length + 1 + 63) / 64 * 64 - start);
    return fprintf(file, MAGIC "%c%c", version, 0) > 0 && fwrite(&padded, length_size, 1, file) == 1 &&
           fprintf(file, "%-*s\n", (int)padded - 1, contents->header) > 0 &&
           fwrite(contents->data, 1, contents->size, file) == contents->size && fflush(file) == 0;
}

wf_status wf_save_npy(wf_array *array, const char *path)
{
    TRY(array_status(array));
    wf_context *context = array->context;
    if (!path)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_save_npy: the path is NULL");
    TRY(weft_array_expose("wf_save_npy", array, true));
    void *data = weft_allocate(context, array_bytes(array));
    if (!data)
        return WF_ERROR_MEMORY;
    weft_array_fetch(array, data);
    if (context->status != WF_OK) {
        weft_free(context, data, array_bytes(array));
        return context->status;
    }
    char *header = weft_npy_describe(array->layout.dtype, wf_array_shape(array));
    int error =
        header ? weft_replace_file(context, path, write_contents, &(struct contents){header, data, array_bytes(array)})
               : ENOMEM;
    free(header);
    weft_free(context, data, array_bytes(array));
    return error ? weft_fail(context, WF_ERROR_FILE, "wf_save_npy: cannot save '%s': %s", path, strerror(error))
                 : WF_OK;
}
