// Parses a kernel file with libclang, and answers questions about its tree.
#include "front/syntax.h"

#include "front/preprocess.h"

#include <stdlib.h>
#include <string.h>

const char *keep_string(source_file *source, CXString string)
{
    const char *text = clang_getCString(string);
    text = arena_format(source->arena, "%s", text ? text : "");
    clang_disposeString(string);
    return text;
}

static const char *text_at(const source_file *source, CXSourceLocation location)
{
    unsigned offset;
    clang_getFileLocation(location, NULL, NULL, NULL, &offset);
    return source->text + offset;
}

static source_position position_of(source_file *source, CXSourceLocation location)
{
    CXString file;
    unsigned line;
    clang_getPresumedLocation(location, &file, &line, NULL);
    if (source->last_file && strcmp(source->last_file, clang_getCString(file)) == 0)
        clang_disposeString(file);
    else
        source->last_file = keep_string(source, file);
    const char *place = text_at(source, location);
    if (place == source->text)
        return (source_position){.file = source->main_file, .line = 1};
    return (source_position){.file = source->last_file, .line = (int)line, .token = place};
}

static bool is_in_library(const source_file *source, const char *file)
{
    size_t length = source->library ? strlen(source->library) : 0;
    return length && strncmp(file, source->library, length) == 0 &&
           (file[length] == '/' || strcmp(file + length, ".h") == 0);
}

// Turns a _Generic into parentheses round its choice. The C API shows which that is only by its type.
static void resolve_generic(source_file *source, syntax *node)
{
    syntax_list parts = children_of(source, node), chosen = {0};
    CXType type = clang_getCanonicalType(clang_getCursorType(node->cursor));
    for (int k = 1; k < parts.count; k++)
        if (clang_equalTypes(clang_getCanonicalType(clang_getCursorType(parts.items[k]->cursor)), type))
            LIST_ADD(source->arena, chosen, parts.items[k]);
    if (chosen.count == 1) {
        node->kind = CXCursor_ParenExpr;
        node->children = chosen;
    }
}

syntax *syntax_of(source_file *source, CXCursor cursor)
{
    bool is_declaration = clang_isDeclaration(cursor.kind);
    uintptr_t hash = is_declaration ? clang_hashCursor(cursor) : 0;
    if (is_declaration)
        for (table_entry *entry = table_find(&source->declarations, hash, 0); entry; entry = table_next(entry))
            if (clang_equalCursors(((syntax *)entry->item)->cursor, cursor))
                return entry->item;
    syntax *node = ARENA_NEW(source->arena, syntax, 1);
    node->cursor = cursor;
    node->kind = cursor.kind;
    node->position = position_of(source, clang_getCursorLocation(cursor));
    node->in_library = is_in_library(source, node->position.file);
    if (is_declaration)
        table_add(source->arena, &source->declarations, hash, 0, node);
    if (node->kind == CXCursor_GenericSelectionExpr)
        resolve_generic(source, node);
    return node;
}

typedef struct child_visit {
    source_file *source;
    syntax_list *list;
} child_visit;

static enum CXChildVisitResult add_child(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    child_visit *visit = data;
    LIST_ADD(visit->source->arena, *visit->list, syntax_of(visit->source, cursor));
    return CXChildVisit_Continue;
}

syntax_list children_of(source_file *source, syntax *node)
{
    if (!node->has_children)
        clang_visitChildren(node->cursor, add_child, &(child_visit){source, &node->children});
    node->has_children = true;
    return node->children;
}

syntax *child_of(source_file *source, syntax *node, int index)
{
    syntax_list children = children_of(source, node);
    if (index < 0 || index >= children.count)
        fail_at(node->position, "this is not part of the kernel language");
    return children.items[index];
}

syntax *last_child_of(source_file *source, syntax *node)
{
    return child_of(source, node, children_of(source, node).count - 1);
}

syntax *body_of(source_file *source, syntax *function)
{
    return clang_isCursorDefinition(function->cursor) ? last_child_of(source, function) : NULL;
}

syntax *initializer_of(source_file *source, syntax *node)
{
    bool has_one =
        node->kind == CXCursor_VarDecl && !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(node->cursor));
    return has_one ? last_child_of(source, node) : NULL;
}

syntax *referenced_by(source_file *source, syntax *node)
{
    if (!node->referenced) {
        CXCursor declaration = clang_getCursorReferenced(node->cursor);
        if (!clang_isDeclaration(declaration.kind))
            fail_at(node->position, "this is not part of the kernel language");
        CXCursor definition = clang_getCursorDefinition(declaration);
        node->referenced = syntax_of(source, clang_Cursor_isNull(definition) ? declaration : definition);
    }
    return node->referenced;
}

const char *name_of(source_file *source, syntax *node)
{
    if (!node->name)
        node->name = keep_string(source, clang_getCursorSpelling(node->cursor));
    return node->name;
}

token token_following(const source_file *source, const syntax *node)
{
    return past_directives(token_at(text_at(source, clang_getRangeEnd(clang_getCursorExtent(node->cursor)))));
}

static bool has_one_operand(source_file *source, syntax *node)
{
    return node->kind == CXCursor_UnexposedExpr && children_of(source, node).count == 1 &&
           clang_isExpression(node->children.items[0]->kind);
}

static bool starts_with_operand(const syntax *node)
{
    return clang_equalLocations(clang_getRangeStart(clang_getCursorExtent(node->cursor)),
                                clang_getRangeStart(clang_getCursorExtent(node->children.items[0]->cursor)));
}

static bool ends_with_operand(const syntax *node)
{
    return clang_equalLocations(clang_getRangeEnd(clang_getCursorExtent(node->cursor)),
                                clang_getRangeEnd(clang_getCursorExtent(node->children.items[0]->cursor)));
}

bool is_implicit_conversion(source_file *source, syntax *node)
{
    return has_one_operand(source, node) && ends_with_operand(node) && starts_with_operand(node);
}

bool is_swizzle(source_file *source, syntax *node)
{
    return has_one_operand(source, node) && !ends_with_operand(node) && starts_with_operand(node);
}

bool is_matrix_subscript(source_file *source, syntax *node)
{
    return node->kind == CXCursor_UnexposedExpr && children_of(source, node).count == 3 &&
           clang_isExpression(node->children.items[0]->kind) &&
           token_is(token_following(source, node->children.items[0]), "[");
}

syntax *stripped(source_file *source, syntax *node)
{
    while (node->kind == CXCursor_ParenExpr || is_implicit_conversion(source, node))
        node = child_of(source, node, 0);
    return node;
}

const char *annotation_of(source_file *source, syntax *declaration, const char *prefix)
{
    if (!clang_Cursor_hasAttrs(declaration->cursor))
        return NULL;
    syntax_list children = children_of(source, declaration);
    for (int k = 0; k < children.count; k++) {
        if (children.items[k]->kind != CXCursor_AnnotateAttr)
            continue;
        const char *text = name_of(source, children.items[k]);
        if (strncmp(text, prefix, strlen(prefix)) == 0)
            return text + strlen(prefix);
    }
    return NULL;
}

bool has_attribute(source_file *source, syntax *declaration, const char *name)
{
    syntax_list children = children_of(source, declaration);
    for (int k = 0; k < children.count; k++) {
        const char *word = children.items[k]->position.token;
        if (word && clang_isAttribute(children.items[k]->kind) &&
            strncmp(word + strspn(word, "_"), name, strlen(name)) == 0)
            return true;
    }
    return false;
}

syntax_list functions_named(source_file *source, const char *name)
{
    syntax_list found = {0};
    for (table_entry *entry = table_find(&source->functions, hash_text(name), 0); entry; entry = table_next(entry))
        if (strcmp(name_of(source, entry->item), name) == 0)
            LIST_ADD(source->arena, found, (syntax *)entry->item);
    return found;
}

// What to write in place of the things that one expects of Clang's vectors and matrices, but that they lack.
static const char *advice_for(const char *message)
{
    static const char *const advice[][3] = {
        {"address of vector element", "", "; use wf_component(&v, k)"},
        {"address of matrix element", "", "; use wf_component(&m, k)"},
        {"single subscript expressions", "", "; use wf_row(m, r)"},
        {"to unary expression", "matrix", "; write -1 * m"},
        {"to unary expression", "wf_mat", "; write -1 * m"},
        {"invalid operands", "wf_mat", "; wf_mul(m, v) applies a matrix to a vector"},
        {"between vector and non-scalar", "wf_mat", "; wf_mul(m, v) applies a matrix to a vector"},
        {"between vector", "", "; convert with wf_to_float, wf_to_double or wf_to_int"},
        {"initializ", "wf_mat", "; make a matrix with wf_from_rows, wf_from_columns or wf_diagonal"},
    };
    for (size_t k = 0; k < sizeof advice / sizeof *advice; k++)
        if (strstr(message, advice[k][0]) && strstr(message, advice[k][1]))
            return advice[k][2];
    return "";
}

static void report_first_error(source_file *source)
{
    unsigned count = clang_getNumDiagnostics(source->unit);
    for (unsigned k = 0; k < count; k++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(source->unit, k);
        if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error) {
            const char *message = keep_string(source, clang_getDiagnosticSpelling(diagnostic));
            fail_at(position_of(source, clang_getDiagnosticLocation(diagnostic)), "%s%s", message, advice_for(message));
        }
        clang_disposeDiagnostic(diagnostic);
    }
}

static enum CXChildVisitResult add_top_level(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    source_file *source = data;
    if (clang_Location_isInSystemHeader(clang_getCursorLocation(cursor)))
        return CXChildVisit_Continue;
    syntax *node = syntax_of(source, cursor);
    LIST_ADD(source->arena, source->top_level, node);
    if (node->kind != CXCursor_FunctionDecl)
        return CXChildVisit_Continue;
    const char *name = name_of(source, node);
    table_add(source->arena, &source->functions, hash_text(name), 0, node);
    if (!source->library && strcmp(name, "wf_tid") == 0) { // the first declaration in <weft/kernel.h>
        const char *file = node->position.file;
        source->library = arena_format(source->arena, "%.*s", (int)strlen(file) - 2, file);
        node->in_library = true;
    }
    return CXChildVisit_Continue;
}

void parse_source(source_file *source, arena *memory, const front_options *options)
{
    static const char *const flags[] = {KERNEL_DIALECT,
                                        "-undef",
                                        "-Wno-everything",
                                        "-Werror=implicit-function-declaration",
                                        "-Werror=implicit-int",
                                        "-Werror=int-conversion",
                                        "-Werror=return-mismatch",
                                        "-Werror=excess-initializers",
                                        "-fno-spell-checking",
                                        "-ferror-limit=1"};
    *source = (source_file){.arena = memory, .main_file = options->path, .text = preprocess(memory, options)};
    struct CXUnsavedFile file = {"preprocessed.c", source->text, strlen(source->text)};
    // libclang would otherwise parse on a thread of its own, whose stack is too small for a long expression.
    setenv("LIBCLANG_NOTHREADS", "1", 1);
    source->index = clang_createIndex(0, 0);
    if (clang_parseTranslationUnit2(source->index, file.Filename, flags, sizeof flags / sizeof *flags, &file, 1, 0,
                                    &source->unit) != CXError_Success)
        fail_at((source_position){0}, "Clang could not parse %s", options->path);
    report_first_error(source);
    clang_visitChildren(clang_getTranslationUnitCursor(source->unit), add_top_level, source);
}

void release_source(source_file *source)
{
    clang_disposeTranslationUnit(source->unit);
    clang_disposeIndex(source->index);
}
