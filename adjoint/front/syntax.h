// A parsed kernel file. Clang's tree is wrapped in nodes that keep what they are asked, since inlining visits a
// function many times.
#ifndef WEFTC_SYNTAX_H
#define WEFTC_SYNTAX_H

#include "front/front.h"
#include "support/table.h"
#include "support/token.h"

#include <clang-c/Index.h>

typedef struct syntax syntax;
typedef LIST(syntax *) syntax_list;

// A declaration has one node, however it is reached.
struct syntax {
    CXCursor cursor;
    enum CXCursorKind kind;
    source_position position;
    bool in_library; // it is in one of Weft's own headers

    // The rest is filled in on demand.
    bool has_children, has_jumps, is_checked;
    syntax_list children;
    syntax *referenced;
    const char *name;
    const struct c_type *type;
    unsigned jumps;
    int field;                 // of a member's declaration: its position in the struct
    syntax *adjoint, *tangent; // of a function: what WF_ADJOINT and WF_TANGENT gave it
    bool is_inlining;          // a function or a constant is being translated, so it must not be met again
};

typedef struct source_file {
    arena *arena;
    const char *text; // preprocessed
    CXIndex index;
    CXTranslationUnit unit;
    const char *main_file, *last_file;
    const char *library; // the path of <weft/kernel.h> without its ".h", or NULL
    table declarations, functions;
    syntax_list top_level; // outside the system's headers
} source_file;

// Ends the program if Clang finds an error.
void parse_source(source_file *source, arena *memory, const front_options *options);
void release_source(source_file *source);

syntax *syntax_of(source_file *source, CXCursor cursor);
syntax_list children_of(source_file *source, syntax *node);
syntax *child_of(source_file *source, syntax *node, int index);
syntax *last_child_of(source_file *source, syntax *node);
// NULL if this declaration of the function has none.
syntax *body_of(source_file *source, syntax *function);
// NULL unless the node declares a variable and gives it a value.
syntax *initializer_of(source_file *source, syntax *node);
// The declaration that a name, a member or a designator stands for: its definition, if it has one.
syntax *referenced_by(source_file *source, syntax *node);
const char *name_of(source_file *source, syntax *node);
// Copies the string into the arena, and disposes of it.
const char *keep_string(source_file *source, CXString string);

// The first token after the node.
token token_following(const source_file *source, const syntax *node);
// What the C API calls an unexposed expression may be one of these three.
bool is_implicit_conversion(source_file *source, syntax *node);
bool is_swizzle(source_file *source, syntax *node);
bool is_matrix_subscript(source_file *source, syntax *node);
// What is inside any parentheses and implicit conversions.
syntax *stripped(source_file *source, syntax *node);
// What follows `prefix` in one of the declaration's annotations, or NULL.
const char *annotation_of(source_file *source, syntax *declaration, const char *prefix);
bool has_attribute(source_file *source, syntax *declaration, const char *name);
// The declarations of the functions with this name, outside the system's headers.
syntax_list functions_named(source_file *source, const char *name);

#endif
