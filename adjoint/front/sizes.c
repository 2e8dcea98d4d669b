// Guards against the sizes that Clang works out itself, in enums and in the bounds of arrays. It pads vectors.
#include "front/sizes.h"

#include "front/type.h"

typedef struct size_check {
    source_file *source;
    table has_vector; // by the declaration of a struct: that declaration if so, else NULL
    bool found;
} size_check;

static bool has_vector(size_check *check, CXType type);

static enum CXVisitorResult look_in_field(CXCursor field, CXClientData data)
{
    size_check *check = data;
    check->found = has_vector(check, clang_getCursorType(field));
    return check->found ? CXVisit_Break : CXVisit_Continue;
}

static bool has_vector(size_check *check, CXType type)
{
    type = clang_getCanonicalType(type);
    if (type.kind == CXType_ConstantArray)
        return has_vector(check, pointee_of(type));
    if (type.kind != CXType_Record)
        return type.kind == CXType_ExtVector;
    syntax *declaration = syntax_of(check->source, clang_getTypeDeclaration(type));
    const table_entry *known = table_find(&check->has_vector, (uintptr_t)declaration, 0);
    if (known)
        return known->item;
    check->found = false;
    clang_Type_visitFields(type, look_in_field, check);
    table_add(check->source->arena, &check->has_vector, (uintptr_t)declaration, 0, check->found ? declaration : NULL);
    return check->found;
}

typedef struct size_pair {
    int64_t padded, packed; // both 0 unless the node is a sizeof of something with a vector
} size_pair;

static size_pair sizes_of(size_check *check, syntax *node)
{
    node = stripped(check->source, node);
    if (node->kind != CXCursor_UnaryExpr || !children_of(check->source, node).count)
        return (size_pair){0};
    syntax *operand = last_child_of(check->source, node);
    CXType type = clang_getCursorType(operand->cursor);
    if (!has_vector(check, type))
        return (size_pair){0};
    return (size_pair){clang_Type_getSizeOf(type), type_of(check->source, operand)->size};
}

// Whether the node is like sizeof(a) / sizeof(a[0]), which padding does not change.
static bool is_element_count(size_check *check, syntax *node)
{
    if (node->kind != CXCursor_BinaryOperator ||
        clang_getCursorBinaryOperatorKind(node->cursor) != CXBinaryOperator_Div)
        return false;
    size_pair whole = sizes_of(check, child_of(check->source, node, 0));
    size_pair element = sizes_of(check, child_of(check->source, node, 1));
    return whole.packed && element.packed && whole.padded / element.padded == whole.packed / element.packed;
}

static void check_node(size_check *check, syntax *node, bool is_for_clang)
{
    if (is_for_clang && is_element_count(check, node))
        return;
    if (node->kind == CXCursor_UnaryExpr) {
        size_pair size = is_for_clang ? sizes_of(check, node) : (size_pair){0};
        if (size.padded != size.packed)
            fail_at(node->position, "Clang would use a padded size here, %lld in place of %lld; write the number",
                    (long long)size.padded, (long long)size.packed);
        return;
    }
    bool declares = clang_isDeclaration(node->kind) && node->kind != CXCursor_StaticAssert;
    bool ends_in_value = node->kind == CXCursor_CompoundLiteralExpr || node->kind == CXCursor_FunctionDecl ||
                         initializer_of(check->source, node);
    syntax_list children = children_of(check->source, node);
    for (int k = 0; k < children.count; k++) {
        syntax *child = children.items[k];
        bool is_value = ends_in_value && k == children.count - 1;
        if (clang_isDeclaration(child->kind) && child->is_checked)
            continue;
        child->is_checked |= clang_isDeclaration(child->kind);
        check_node(check, child, is_for_clang || ((declares || ends_in_value) && !is_value));
    }
}

void refuse_padded_sizes(source_file *source)
{
    size_check check = {.source = source};
    for (int k = 0; k < source->top_level.count; k++)
        if (!source->top_level.items[k]->in_library)
            check_node(&check, source->top_level.items[k], false);
}
