// Writes NAME.wf.h, for C and C++: the structs that the kernels take, their dtypes, and a launcher for each kernel.
#include "front/header.h"

#include "front/front.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct header {
    source_file *source;
    arena *arena;
    FILE *out;
    table structs;  // host_type, by type
    table typedefs; // their declarations, by the declaration of the struct that they name
    table files;    // header_file, by the hash of the path
} header;

typedef struct host_type {
    const char *spelling;
    const char *name; // for WF_DTYPE
} host_type;

typedef struct header_file {
    const char *path;
    bool is_shared;
} header_file;

static bool mentions(const char *path, const char *text)
{
    FILE *file = fopen(path, "rb");
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (file && !found && getline(&line, &capacity, file) >= 0)
        found = token_is(token_at(line + strspn(line, "\xEF\xBB\xBF")), "#") && strstr(line, text);
    free(line);
    if (file)
        fclose(file);
    return found;
}

// Includes the file if it is a header that the host can include too, and says whether it is.
static bool include_if_shared(header *self, source_position position)
{
    const char *path = position.file;
    for (table_entry *entry = table_find(&self->files, hash_text(path), 0); entry; entry = table_next(entry))
        if (strcmp(((header_file *)entry->item)->path, path) == 0)
            return ((header_file *)entry->item)->is_shared;
    const char *extension = strrchr(path, '.');
    header_file *file = ARENA_NEW(self->arena, header_file, 1);
    *file = (header_file){path, extension && strcmp(extension, ".h") == 0 && !mentions(path, "weft/kernel.h")};
    table_add(self->arena, &self->files, hash_text(path), 0, file);
    if (!file->is_shared)
        return false;
    char *absolute = realpath(path, NULL);
    const char *copy = arena_format(self->arena, "%s", absolute ? absolute : path);
    free(absolute);
    if (strpbrk(copy, "\"\n\r"))
        fail_at(position, "C cannot include a header whose path has a quote or a line break");
    fprintf(self->out, "#include \"%s\"\n\n", copy);
    return true;
}

static void index_typedefs(header *self)
{
    for (int k = 0; k < self->source->top_level.count; k++) {
        syntax *node = self->source->top_level.items[k];
        CXType named = clang_getCanonicalType(clang_getCursorType(node->cursor));
        if (node->kind == CXCursor_TypedefDecl && named.kind == CXType_Record && !clang_isConstQualifiedType(named))
            table_add(self->arena, &self->typedefs, (uintptr_t)syntax_of(self->source, clang_getTypeDeclaration(named)),
                      0, node);
    }
}

// The names that typedefs in the struct's own file give it, in order.
static syntax_list typedefs_of(header *self, const syntax *structure)
{
    syntax_list found = {0};
    for (table_entry *entry = table_find(&self->typedefs, (uintptr_t)structure, 0); entry; entry = table_next(entry)) {
        syntax *name = entry->item;
        if (strcmp(name->position.file, structure->position.file) != 0)
            continue;
        LIST_ADD(self->arena, found, name);
        for (int k = found.count - 1; k && found.items[k - 1]->position.token > name->position.token; k--) {
            found.items[k] = found.items[k - 1];
            found.items[k - 1] = name;
        }
    }
    return found;
}

static host_type declare_type(header *self, const c_type *type, source_position position);

static const c_type *innermost(const c_type *type)
{
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    return type;
}

// The members of the struct as the host declares them. Declares their types first.
static const char *members_of(header *self, const c_type *type)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        fail_at((source_position){0}, "out of memory");
    for (int k = 0; k < type->fields.count; k++) {
        const c_field *field = &type->fields.items[k];
        fprintf(out, "    %s %s", declare_type(self, innermost(field->type), type->declaration->position).spelling,
                field->name);
        for (const c_type *array = field->type; array->kind == TYPE_ARRAY; array = array->element)
            fprintf(out, "[%" PRId64 "]", array->count);
        fputs(";\n", out);
    }
    fclose(out);
    const char *copy = arena_format(self->arena, "%s", text);
    free(text);
    return copy;
}

static void write_dtype(header *self, const c_type *type, host_type host)
{
    FILE *out = self->out;
    fprintf(out, "static const wf_member wf_members_of_%s[] = {\n", host.name);
    for (int k = 0; k < type->fields.count; k++) {
        const c_field *field = &type->fields.items[k];
        const c_type *element = innermost(field->type);
        fprintf(out, "    {\"%s\", WF_DTYPE(%s), %" PRId64 ", %" PRId64 "},\n", field->name,
                declare_type(self, element, type->declaration->position).name, field->offset,
                field->type->size / element->size);
    }
    fprintf(out,
            "};\nstatic const wf_type wf_dtype_of_%s __attribute__((unused)) = {\n"
            "    \"%s\", %" PRId64 ", WF_SCALAR_BOOL, 0, 0, %d, wf_members_of_%s};\n",
            host.name, host.name, type->size, type->fields.count, host.name);
    fprintf(out, "static_assert(sizeof(%s) == %" PRId64, host.spelling, type->size);
    for (int k = 0; k < type->fields.count; k++)
        fprintf(out, " &&\n              offsetof(%s, %s) == %" PRId64, host.spelling, type->fields.items[k].name,
                type->fields.items[k].offset);
    fprintf(out, ",\n              \"%s has another layout on the host than in its kernels\");\n", host.name);
}

static bool is_rotation(const char *name)
{
    return strncmp(name, "wf_quat", 7) == 0 || strncmp(name, "wf_transform", 12) == 0;
}

static host_type declare_struct(header *self, const c_type *type, source_position position)
{
    syntax *declaration = type->declaration;
    syntax_list typedefs = typedefs_of(self, declaration);
    const char *tag =
        token_is(token_at(declaration->position.token), "struct") ? NULL : name_of(self->source, declaration);
    if (!tag && !typedefs.count)
        fail_at(declaration->position, "a struct that is passed to a kernel needs a name");
    host_type host = {.name = typedefs.count ? name_of(self->source, typedefs.items[0]) : tag};
    host.spelling = typedefs.count ? host.name : arena_format(self->arena, "struct %s", tag);
    if (declaration->in_library) {
        if (strcmp(host.name, "wf_hash_grid") == 0 || strcmp(host.name, "wf_bvh") == 0)
            fputs("#include <weft/spatial.h>\n\n", self->out);
        else if (!is_rotation(host.name))
            fail_at(position, "the host has no %s, so it cannot be passed to a kernel", host.name);
        return host;
    }
    const char *members = members_of(self, type);
    bool is_shared = include_if_shared(self, declaration->position);
    // Two kernel files may declare one struct. If they differ, so do the guards, and the C compiler objects.
    const char *guard = arena_format(self->arena, "WF_DECLARED_%s_%" PRIxPTR, host.name, hash_text(members));
    fprintf(self->out, "#ifndef %s\n#define %s\n", guard, guard);
    if (!is_shared) {
        fprintf(self->out, "%sstruct %s {\n%s}", typedefs.count ? "typedef " : "", tag ? tag : "", members);
        for (int k = 0; k < typedefs.count; k++)
            fprintf(self->out, "%s %s", k ? "," : "", name_of(self->source, typedefs.items[k]));
        fputs(";\n", self->out);
    }
    write_dtype(self, type, host);
    for (int k = 1; k < typedefs.count; k++)
        fprintf(self->out, "#define wf_dtype_of_%s wf_dtype_of_%s\n", name_of(self->source, typedefs.items[k]),
                host.name);
    fputs("#endif\n\n", self->out);
    return host;
}

// Writes whatever the host needs before it can use the type.
static host_type declare_type(header *self, const c_type *type, source_position position)
{
    if (type->kind != TYPE_STRUCT) {
        const char *name = builtin_name(self->arena, type);
        if (!name)
            fail_at(position, "only the vectors and matrices of <weft/types.h> can be passed to a kernel");
        return (host_type){name, name};
    }
    const table_entry *known = table_find(&self->structs, (uintptr_t)type, 0);
    if (known)
        return *(host_type *)known->item;
    host_type *host = ARENA_NEW(self->arena, host_type, 1);
    *host = declare_struct(self, type, position);
    table_add(self->arena, &self->structs, (uintptr_t)type, 0, host);
    return *host;
}

// The kernel's names get an underscore at their end, so they are no keywords of C++ and none of the launcher's own.
static void write_launcher(header *self, const ir_kernel *kernel)
{
    FILE *out = self->out;
    const ir_parameter *first = kernel->parameters.items, *end = first + kernel->parameters.count;
    fprintf(out, "static inline wf_status %s(wf_context *wf_launch_context, wf_shape wf_launch_grid", kernel->name);
    for (const ir_parameter *parameter = first; parameter != end; parameter++)
        fprintf(out, ",\n    %s%s%s_", parameter->array ? "wf_array" : parameter->spelling,
                parameter->array ? " *" : " ", parameter->name);
    fputs(")\n{\n    wf_array *const wf_launch_arrays[] = {", out);
    for (const ir_parameter *parameter = first; parameter != end; parameter++)
        if (parameter->array)
            fprintf(out, "%s_, ", parameter->name);
    fputs("NULL};\n", out);
    if (kernel->values_size) {
        fprintf(out, "    uint64_t wf_launch_values[%d] = {0};\n", (kernel->values_size + 7) / 8);
        for (const ir_parameter *parameter = first; parameter != end; parameter++)
            if (!parameter->array)
                fprintf(out, "    __builtin_memcpy((char *)wf_launch_values + %" PRId64 ", &%s_, sizeof %s_);\n",
                        parameter->offset, parameter->name, parameter->name);
    }
    fprintf(out, "    return wf_launch(wf_launch_context, &%s, wf_launch_grid, wf_launch_arrays, %s);\n}\n\n",
            kernel->symbol, kernel->values_size ? "wf_launch_values" : "NULL");
}

const char *host_member(arena *memory, const c_type *type, int64_t offset)
{
    if (type->kind == TYPE_SCALAR)
        return "";
    if (type->kind == TYPE_STRUCT) {
        const c_field *field = type->fields.items + type->fields.count - 1;
        while (field->offset > offset)
            field--;
        return arena_format(memory, ".%s%s", field->name, host_member(memory, field->type, offset - field->offset));
    }
    int index =
        (int)(offset / (type->kind == TYPE_ARRAY ? type->element->size : (int64_t)wf_scalar_size(type->scalar)));
    if (type->kind == TYPE_VECTOR)
        return arena_format(memory, ".%c", "xyzw"[index]);
    if (type->kind == TYPE_MATRIX)
        return arena_format(memory, ".m[%d][%d]", index / type->columns, index % type->columns);
    return arena_format(memory, "[%d]%s", index, host_member(memory, type->element, offset % type->element->size));
}

void write_header(source_file *source, const char *module, ir_kernels kernels, FILE *out)
{
    header self = {.source = source, .arena = source->arena, .out = out};
    index_typedefs(&self);
    fprintf(out,
            "// Generated by weftc: a launcher for each kernel.\n#ifndef WF_KERNELS_OF_%s\n#define WF_KERNELS_OF_%s\n\n"
            "#include <assert.h>\n#include <weft/weft.h>\n\n",
            module, module);
    for (int k = 0; k < kernels.count; k++) {
        for (int j = 0; j < kernels.items[k]->parameters.count; j++) {
            ir_parameter *parameter = &kernels.items[k]->parameters.items[j];
            host_type host = declare_type(&self, parameter->type, parameter->position);
            parameter->spelling = host.spelling;
            parameter->is_own_type = parameter->type->kind == TYPE_STRUCT &&
                                     !(parameter->type->declaration->in_library && is_rotation(host.name));
            if (parameter->array)
                parameter->array->dtype = arena_format(self.arena, "WF_DTYPE(%s)", host.name);
        }
    }
    fputs("#ifdef __cplusplus\nextern \"C\" {\n#endif\n", out);
    for (int k = 0; k < kernels.count; k++)
        fprintf(out, "extern const struct wf_kernel %s;\n", kernels.items[k]->symbol);
    fputs("#ifdef __cplusplus\n}\n#endif\n\n", out);
    for (int k = 0; k < kernels.count; k++)
        write_launcher(&self, kernels.items[k]);
    fputs("#endif\n", out);
}
