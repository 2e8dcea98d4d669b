// Pieces of C text that every back end needs.
#include "emit/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *quoted(arena *memory, const char *text)
{
    char *literal = ARENA_NEW(memory, char, 4 * strlen(text) + 3), *end = literal;
    *end++ = '"';
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        if (*next == '"' || *next == '\\' || *next == '?')
            *end++ = '\\';
        if (isprint(*next))
            *end++ = (char)*next;
        else
            end += snprintf(end, 5, "\\%03o", *next);
    }
    *end = '"';
    return literal;
}

// The shortest decimal that reads back as the same number.
static const char *real_literal(arena *memory, double number, bool is_float)
{
    const char *sign = signbit(number) ? "-" : "", *suffix = is_float ? "f" : "";
    if (!isfinite(number))
        return arena_format(memory, isnan(number) ? "%s__builtin_nan%s(\"\")" : "%s__builtin_inf%s()", sign, suffix);
    char digits[32];
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if ((is_float ? strtof(digits, NULL) : strtod(digits, NULL)) == number)
            break;
    }
    return arena_format(memory, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", suffix);
}

static const char *literal(arena *memory, const ir_value *constant)
{
    switch (constant->type) {
    case WF_SCALAR_BOOL:
        return constant->integer ? "true" : "false";
    case WF_SCALAR_F32:
    case WF_SCALAR_F64:
        return real_literal(memory, constant->real, constant->type == WF_SCALAR_F32);
    case WF_SCALAR_U32:
    case WF_SCALAR_U64:
        return arena_format(memory, "%" PRIu64 "U", (uint64_t)constant->integer);
    default:
        return constant->integer == INT64_MIN ? "INT64_MIN" : arena_format(memory, "%" PRId64, constant->integer);
    }
}

const char *value_text(arena *memory, const ir_value *value)
{
    if (ir_is_constant(value))
        return literal(memory, value);
    int length = 0;
    while (value->name && (isalnum((unsigned char)value->name[length]) || value->name[length] == '_'))
        length++;
    if (!length || !isalpha((unsigned char)value->name[0]))
        return arena_format(memory, "v_%d", value->id);
    return arena_format(memory, "%.*s_%d", length, value->name, value->id);
}

const char *scalar_constant(arena *memory, wf_scalar scalar)
{
    char *name = arena_format(memory, "WF_SCALAR_%s", ir_type_name(scalar));
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}

const char *scalar_at(arena *memory, wf_scalar scalar, const char *address)
{
    return arena_format(memory, "*(const wf_%s *)(%s)", ir_type_name(scalar), address);
}

const char *scalar_operation(arena *memory, const ir_instruction *instruction)
{
    ir_values operands = instruction->operands;
    const char *list = value_text(memory, operands.items[0]);
    if (instruction->primitive == OP_CONVERT)
        return arena_format(memory, "(wf_%s)%s", ir_type_name(instruction->results.items[0]->type), list);
    if (instruction->primitive == OP_STOP_GRADIENT)
        return list;
    for (int k = 1; k < operands.count; k++)
        list = arena_format(memory, "%s, %s", list, value_text(memory, operands.items[k]));
    return arena_format(memory, "wf_%s_%s(%s)", primitives[instruction->primitive].name,
                        ir_type_name(operands.items[operands.count - 1]->type), list);
}
