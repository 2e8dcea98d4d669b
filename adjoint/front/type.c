// Translates Clang's types, and lays them out. Clang's own layout will not do: it pads vectors, and stores matrices by
// columns.
#include "front/type.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TYPE_DEPTH = 64 };

// Sizes stop growing here, so that they cannot overflow.
static const int64_t largest_size = (int64_t)1 << 50;

const c_type void_type = {.kind = TYPE_VOID, .alignment = 1};
const c_type pointer_type = {
    .kind = TYPE_POINTER, .size = 8, .slots = 1, .alignment = 8, .leaves = 1, .has_pointer = true};

const c_type *scalar_type(wf_scalar scalar)
{
#define SCALAR(name, bytes)                           \
    [WF_SCALAR_##name] = {.kind = TYPE_SCALAR,        \
                          .scalar = WF_SCALAR_##name, \
                          .rows = 1,                  \
                          .columns = 1,               \
                          .size = (bytes),            \
                          .slots = 1,                 \
                          .alignment = (bytes),       \
                          .leaves = 1}
    static const c_type scalars[WF_SCALAR_COUNT] = {SCALAR(BOOL, 1), SCALAR(I8, 1),  SCALAR(U8, 1),  SCALAR(I16, 2),
                                                    SCALAR(U16, 2),  SCALAR(I32, 4), SCALAR(U32, 4), SCALAR(I64, 8),
                                                    SCALAR(U64, 8),  SCALAR(F16, 2), SCALAR(F32, 4), SCALAR(F64, 8)};
#undef SCALAR
    return &scalars[scalar];
}

static int64_t bounded_product(int64_t a, int64_t b)
{
    return b && a > largest_size / b ? largest_size : a * b;
}

static c_type *sequence_type(arena *memory, type_kind kind, const c_type *element, int64_t count)
{
    c_type *type = ARENA_NEW(memory, c_type, 1);
    *type = (c_type){.kind = kind,
                     .element = element,
                     .count = count,
                     .size = bounded_product(element->size, count),
                     .slots = bounded_product(element->slots, count),
                     .alignment = element->alignment,
                     .leaves = element->leaves,
                     .depth = element->depth + 1,
                     .has_pointer = element->has_pointer};
    return type;
}

const c_type *array_type(arena *memory, const c_type *element, int64_t count)
{
    return sequence_type(memory, TYPE_ARRAY, element, count);
}

static const c_type *shaped_type(arena *memory, type_kind kind, wf_scalar scalar, int rows, int columns)
{
    c_type *type = sequence_type(memory, kind, scalar_type(scalar), (int64_t)rows * columns);
    type->scalar = scalar;
    type->rows = rows;
    type->columns = columns;
    return type;
}

const c_type *vector_type(arena *memory, wf_scalar scalar, int count)
{
    return shaped_type(memory, TYPE_VECTOR, scalar, 1, count);
}

// A walk through one of Clang's types.
typedef struct type_walk {
    source_file *source;
    source_position position;
    int depth;
    c_type *structure; // whose members are being visited
} type_walk;

static const c_type *translate(type_walk walk, CXType type);

static _Noreturn void refuse_type(type_walk walk, CXType type)
{
    fail_at(walk.position, "the type '%s' is not part of the kernel language",
            keep_string(walk.source, clang_getTypeSpelling(type)));
}

static wf_scalar integer_scalar(CXType type, bool is_signed)
{
    static const wf_scalar by_size[][2] = {[1] = {WF_SCALAR_U8, WF_SCALAR_I8},
                                           [2] = {WF_SCALAR_U16, WF_SCALAR_I16},
                                           [4] = {WF_SCALAR_U32, WF_SCALAR_I32},
                                           [8] = {WF_SCALAR_U64, WF_SCALAR_I64}};
    return by_size[clang_Type_getSizeOf(type)][is_signed];
}

// The C API has no kind for a matrix, but spells it "float __attribute__((matrix_type(3, 3)))".
static const c_type *translate_matrix(type_walk walk, CXType type)
{
    const char *spelling = keep_string(walk.source, clang_getTypeSpelling(clang_getUnqualifiedType(type)));
    const char *shape = strstr(spelling, "matrix_type(");
    bool is_float = strncmp(spelling, "float ", 6) == 0;
    if (!shape || (!is_float && strncmp(spelling, "double ", 7) != 0))
        refuse_type(walk, type);
    char *comma;
    int rows = (int)strtol(strchr(shape, '(') + 1, &comma, 10), columns = (int)strtol(comma + 1, NULL, 10);
    if (rows > 16 || columns > 16)
        refuse_type(walk, type);
    return shaped_type(walk.source->arena, TYPE_MATRIX, is_float ? WF_SCALAR_F32 : WF_SCALAR_F64, rows, columns);
}

static void refuse_layout_attributes(source_file *source, syntax *declaration)
{
    if (has_attribute(source, declaration, "packed") || has_attribute(source, declaration, "aligned") ||
        has_attribute(source, declaration, "Alignas"))
        fail_at(declaration->position, "a struct in a kernel cannot be packed or given an alignment");
}

int64_t aligned(int64_t offset, int alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

static enum CXVisitorResult add_field(CXCursor cursor, CXClientData data)
{
    type_walk walk = *(type_walk *)data;
    c_type *structure = walk.structure;
    syntax *field = syntax_of(walk.source, cursor);
    walk.position = field->position;
    if (clang_Cursor_isBitField(cursor))
        fail_at(field->position, "bit-fields are not part of the kernel language");
    const c_type *type = translate(walk, clang_getCursorType(cursor));
    if (type->kind == TYPE_STRUCT && clang_Cursor_isAnonymousRecordDecl(type->declaration->cursor))
        fail_at(field->position, "a member of a struct in a kernel needs a name");
    if (!type->slots)
        fail_at(field->position, "a member of a struct in a kernel needs a fixed size above zero");
    refuse_layout_attributes(walk.source, field);

    field->field = structure->fields.count;
    int64_t offset = aligned(structure->size, type->alignment);
    LIST_ADD(walk.source->arena, structure->fields,
             (c_field){name_of(walk.source, field), type, offset, structure->slots, structure->leaves});
    structure->size = offset + type->size;
    structure->slots += type->slots;
    if (structure->slots > MAX_SLOTS)
        fail_at(field->position, "this struct is too large: the limit is %d scalars", MAX_SLOTS);
    structure->leaves += type->leaves;
    structure->has_pointer |= type->has_pointer;
    if (type->alignment > structure->alignment)
        structure->alignment = type->alignment;
    if (type->depth >= structure->depth)
        structure->depth = type->depth + 1;
    return CXVisit_Continue;
}

static const c_type *translate_struct(type_walk walk, CXType type)
{
    syntax *declaration = syntax_of(walk.source, clang_getTypeDeclaration(type));
    if (declaration->kind == CXCursor_UnionDecl)
        fail_at(walk.position, "unions are not part of the kernel language");
    if (declaration->type)
        return declaration->type;
    refuse_layout_attributes(walk.source, declaration);
    c_type *structure = ARENA_NEW(walk.source->arena, c_type, 1);
    *structure = (c_type){.kind = TYPE_STRUCT, .declaration = declaration, .alignment = 1};
    walk.structure = structure;
    clang_Type_visitFields(type, add_field, &walk);
    if (!structure->fields.count)
        fail_at(walk.position, "a struct in a kernel needs at least one member");
    structure->size = aligned(structure->size, structure->alignment);
    declaration->type = structure;
    return structure;
}

static const c_type *translate_vector(type_walk walk, CXType type)
{
    wf_scalar scalar = translate(walk, clang_getElementType(type))->scalar;
    if (scalar == WF_SCALAR_BOOL || clang_getNumElements(type) > 16)
        refuse_type(walk, type);
    return vector_type(walk.source->arena, scalar, (int)clang_getNumElements(type));
}

static const c_type *translate_canonical(type_walk walk, CXType type)
{
    if (type.kind >= CXType_Char_U && type.kind <= CXType_ULongLong)
        return scalar_type(integer_scalar(type, false));
    if (type.kind >= CXType_Char_S && type.kind <= CXType_LongLong)
        return scalar_type(integer_scalar(type, true));
    switch (type.kind) {
    case CXType_Void:
        return &void_type;
    case CXType_Bool:
        return scalar_type(WF_SCALAR_BOOL);
    case CXType_Float16:
        return scalar_type(WF_SCALAR_F16);
    case CXType_Float:
        return scalar_type(WF_SCALAR_F32);
    case CXType_Double:
        return scalar_type(WF_SCALAR_F64);
    case CXType_Enum:
        return translate(walk, clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type)));
    case CXType_Pointer:
        if (pointee_of(type).kind != CXType_FunctionProto && pointee_of(type).kind != CXType_FunctionNoProto)
            return &pointer_type;
        __attribute__((fallthrough));
    case CXType_FunctionProto:
    case CXType_FunctionNoProto:
        fail_at(walk.position, "function pointers are not part of the kernel language");
    case CXType_ExtVector:
        return translate_vector(walk, type);
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
    case CXType_VariableArray:
        return array_type(walk.source->arena, translate(walk, pointee_of(type)),
                          type.kind == CXType_ConstantArray ? clang_getArraySize(type) : 0);
    case CXType_Record:
        return translate_struct(walk, type);
    default:
        return translate_matrix(walk, type);
    }
}

static const c_type *translate(type_walk walk, CXType type)
{
    walk.depth++;
    const c_type *result = walk.depth > MAX_TYPE_DEPTH ? NULL : translate_canonical(walk, clang_getCanonicalType(type));
    if (!result || result->depth > MAX_TYPE_DEPTH)
        fail_at(walk.position, "structs and arrays nest more than %d deep here", MAX_TYPE_DEPTH);
    return result;
}

const c_type *translate_type(source_file *source, CXType type, source_position position)
{
    return translate((type_walk){.source = source, .position = position}, type);
}

const c_type *type_of(source_file *source, syntax *node)
{
    if (!node->type)
        node->type = translate_type(source, clang_getCursorType(node->cursor), node->position);
    return node->type;
}

const c_type *decayed_type(source_file *source, syntax *node)
{
    const c_type *type = type_of(source, node);
    return type->kind == TYPE_ARRAY ? &pointer_type : type;
}

CXType pointee_of(CXType type)
{
    type = clang_getCanonicalType(type);
    return clang_getCanonicalType(type.kind == CXType_Pointer ? clang_getPointeeType(type)
                                                              : clang_getArrayElementType(type));
}

bool is_constant_type(CXType type)
{
    // The canonical form of an array carries the qualifiers of its elements.
    return clang_isConstQualifiedType(clang_getCanonicalType(type));
}

bool same_type(const c_type *a, const c_type *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || !a->element)
        return false;
    return (a->count == b->count || !a->count || !b->count) && a->rows == b->rows && same_type(a->element, b->element);
}

bool is_arithmetic(const c_type *type)
{
    return type->rows > 0;
}

static const c_field *field_with_slot(const c_type *type, int64_t slot)
{
    int low = 0, high = type->fields.count - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (type->fields.items[middle].first_slot <= slot)
            low = middle;
        else
            high = middle - 1;
    }
    return &type->fields.items[low];
}

c_slot slot_of(const c_type *type, int64_t slot)
{
    c_slot found = {.leaf_length = 1};
    while (type->element || type->kind == TYPE_STRUCT) {
        if (type->element) {
            int64_t index = slot / type->element->slots;
            found.offset += index * type->element->size;
            found.index = found.index * type->count + index;
            found.leaf_length *= type->count;
            slot %= type->element->slots;
            type = type->element;
        } else {
            const c_field *field = field_with_slot(type, slot);
            found.offset += field->offset;
            found.leaf += field->first_leaf;
            slot -= field->first_slot;
            type = field->type;
        }
    }
    found.type = type;
    return found;
}

const char *builtin_name(arena *memory, const c_type *type)
{
    static const char *const scalars[WF_SCALAR_COUNT] = {"bool",     "int8_t",  "uint8_t",  "int16_t",
                                                         "uint16_t", "int32_t", "uint32_t", "int64_t",
                                                         "uint64_t", "wf_half", "float",    "double"};
    static const char *const suffixes[WF_SCALAR_COUNT] = {
        [WF_SCALAR_I32] = "i", [WF_SCALAR_F32] = "", [WF_SCALAR_F64] = "d"};
    if (type->kind == TYPE_SCALAR)
        return scalars[type->scalar];
    const char *suffix = suffixes[type->scalar];
    if (!suffix || type->columns < 2 || type->columns > 4)
        return NULL;
    if (type->kind == TYPE_VECTOR)
        return arena_format(memory, "wf_vec%d%s", type->columns, suffix);
    return type->rows == type->columns ? arena_format(memory, "wf_mat%d%d%s", type->rows, type->rows, suffix) : NULL;
}
