// Parsing and printing the headers of NumPy files.
#include "array/dtype.h"
#include "io/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Weft supports little-endian machines");

#define BLANKS " \t\r\n"
#define MALFORMED "its header is malformed"

static const char *const scalar_codes[WF_SCALAR_COUNT] = {"b1", "i1", "u1", "i2", "u2", "i4",
                                                          "u4", "i8", "u8", "f2", "f4", "f8"};

// ---- Parsing

static bool take(const char **text, const char *word)
{
    *text += strspn(*text, BLANKS);
    if (strncmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    return true;
}

static bool take_string(const char **text, char *string, size_t size)
{
    if (!take(text, "'") && !take(text, "\""))
        return false;
    const char *end = strchr(*text, (*text)[-1]);
    if (!end)
        return false;
    snprintf(string, size, "%.*s", (int)(end - *text), *text);
    *text = end + 1;
    return true;
}

static const char *parse_fields(const char **text, struct npy_header *header)
{
    header->scalar = WF_SCALAR_COUNT;
    header->fields = *text - 1;
    for (int depth = 1; depth > 0; ++*text) {
        if (!**text)
            return MALFORMED;
        depth += (**text == '[') - (**text == ']');
    }
    header->fields_length = (size_t)(*text - header->fields);
    return NULL;
}

static const char *parse_type(const char **text, struct npy_header *header)
{
    char code[8];
    if (take(text, "["))
        return parse_fields(text, header);
    if (!take_string(text, code, sizeof code) || !code[0])
        return MALFORMED;
    header->is_swapped = code[0] == '>';
    for (int scalar = 0; scalar < WF_SCALAR_COUNT; scalar++) {
        header->scalar = (wf_scalar)scalar;
        if (strcmp(code + (strchr("<>|=", code[0]) != NULL), scalar_codes[scalar]) == 0)
            return NULL;
    }
    return "its type is not a bool, an integer, or a float of 16, 32 or 64 bits";
}

static const char *parse_order(const char **text, struct npy_header *header)
{
    header->is_fortran = take(text, "True");
    return header->is_fortran || take(text, "False") ? NULL : MALFORMED;
}

static const char *parse_shape(const char **text, struct npy_header *header)
{
    if (!take(text, "("))
        return MALFORMED;
    for (header->rank = 0; !take(text, ")"); header->rank++) {
        if (**text < '0' || **text > '9')
            return MALFORMED;
        if (header->rank == NPY_MAX_RANK)
            return "it has too many axes";
        char *end;
        header->extent[header->rank] = strtoll(*text, &end, 10); // too large a number gives the largest
        *text = end;
        take(text, "L"); // Python 2's long integers
        if (!take(text, ",") && **text != ')')
            return MALFORMED;
    }
    return NULL;
}

const char *weft_npy_parse(const char *text, struct npy_header *header)
{
    static const struct {
        const char *name;
        const char *(*parse)(const char **text, struct npy_header *header);
    } keys[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    const size_t key_count = sizeof keys / sizeof *keys;
    unsigned seen = 0;
    *header = (struct npy_header){0};
    if (!take(&text, "{"))
        return MALFORMED;
    while (!take(&text, "}")) {
        char name[16];
        size_t key = 0;
        if (!take_string(&text, name, sizeof name) || !take(&text, ":"))
            return MALFORMED;
        while (key < key_count && strcmp(name, keys[key].name) != 0)
            key++;
        const char *problem = key < key_count ? keys[key].parse(&text, header) : MALFORMED;
        if (problem)
            return problem;
        seen |= 1u << key;
        if (!take(&text, ",") && *text != '}')
            return MALFORMED;
    }
    return seen == (1u << key_count) - 1 && !text[strspn(text, BLANKS)] ? NULL : MALFORMED;
}

// ---- Printing

int weft_npy_element_axes(wf_dtype dtype, int64_t extent[2])
{
    wf_scalar scalar = weft_dtype_scalar(dtype);
    if (scalar == WF_SCALAR_COUNT)
        return -1;
    int64_t count = (int64_t)(dtype->size / wf_scalar_size(scalar));
    extent[0] = dtype->rows > 1 ? dtype->rows : count;
    extent[1] = dtype->columns;
    return dtype->rows > 1 ? 2 : count > 1;
}

// A program's structs keep their members' names. Weft's own types are rows of numbers.
static bool has_fields(wf_dtype dtype)
{
    return !dtype->rows && (strncmp(dtype->name, "wf_", 3) != 0 || weft_dtype_scalar(dtype) == WF_SCALAR_COUNT);
}

// Prints the axes of an array of `dtype`, then those of an element.
static void print_shape(FILE *text, wf_dtype dtype, int rank, const int64_t *extent)
{
    int64_t inner[2];
    int total = rank + (has_fields(dtype) ? 0 : weft_npy_element_axes(dtype, inner));
    fputc('(', text);
    for (int a = 0; a < total; a++)
        fprintf(text, "%s%" PRId64, a ? ", " : "", a < rank ? extent[a] : inner[a - rank]);
    fputs(total == 1 ? ",)" : ")", text);
}

static void print_type(FILE *text, wf_dtype dtype)
{
    if (!has_fields(dtype)) {
        wf_scalar scalar = weft_dtype_scalar(dtype);
        fprintf(text, "'%c%s'", wf_scalar_size(scalar) > 1 ? '<' : '|', scalar_codes[scalar]);
        return;
    }
    size_t end = 0;
    fputc('[', text);
    for (int m = 0; m < dtype->member_count; m++) {
        const wf_member *member = &dtype->members[m];
        fputs(m ? ", " : "", text);
        if (member->offset > end)
            fprintf(text, "('', '|V%zu'), ", member->offset - end);
        fprintf(text, "('%s', ", member->name);
        print_type(text, member->dtype);
        int64_t count = (int64_t)member->count, inner[2];
        if (count != 1 || (!has_fields(member->dtype) && weft_npy_element_axes(member->dtype, inner) > 0)) {
            fputs(", ", text);
            print_shape(text, member->dtype, count != 1, &count);
        }
        fputc(')', text);
        end = member->offset + member->count * member->dtype->size;
    }
    if (dtype->size > end)
        fprintf(text, ", ('', '|V%zu')", dtype->size - end);
    fputc(']', text);
}

char *weft_npy_describe(wf_dtype dtype, wf_shape shape)
{
    char *bytes = NULL;
    size_t length;
    FILE *text = open_memstream(&bytes, &length);
    if (!text)
        return NULL;
    fputs("{'descr': ", text);
    print_type(text, dtype);
    fputs(", 'fortran_order': False, 'shape': ", text);
    print_shape(text, dtype, shape.rank, shape.extent);
    fputs(", }", text);
    bool failed = ferror(text);
    if (fclose(text) == 0 && !failed)
        return bytes;
    free(bytes);
    return NULL;
}

bool weft_npy_fields_match(const struct npy_header *header, wf_dtype dtype)
{
    char *text = weft_npy_describe(dtype, WF_SHAPE(1));
    struct npy_header expected;
    bool matches = text && !weft_npy_parse(text, &expected) && expected.fields &&
                   expected.fields_length == header->fields_length &&
                   memcmp(expected.fields, header->fields, header->fields_length) == 0;
    free(text);
    return matches;
}
