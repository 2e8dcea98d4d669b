// wf_print and printf. Both become an IR_PRINT, whose format holds only conversions that match its values.
#include "front/lower.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PRINTED_SCALARS = 256, MAX_CONVERSION = 24, MAX_STRING_WIDTH = 4096 };

// A format that prints just this text.
static const char *literally(arena *memory, const char *text)
{
    char *format = ARENA_NEW(memory, char, 2 * strlen(text) + 1), *end = format;
    for (; *text; text++)
        for (int k = 0; k <= (*text == '%'); k++)
            *end++ = *text;
    return format;
}

static ir_value *distinct_copy(ir_builder *builder, ir_value *real)
{
    ir_value *operands[] = {real, ir_real(builder, real->type, 1), ir_real(builder, real->type, -0.0)};
    ir_instruction pattern = {.opcode = IR_PRIMITIVE, .primitive = OP_FMA, .is_distinct = true};
    return *ir_emit(builder, &pattern, operands, 3, real->type, 1);
}

// A local variable goes on as a copy of itself, which no pass takes for the original. So the adjoint that is printed
// comes from exactly the variable's later uses, however they are merged or moved.
static c_value evaluate_printed(lowering *state, syntax *argument)
{
    argument = stripped(state->source, argument);
    if (!is_place(state, argument))
        return evaluate(state, argument);
    c_place place = evaluate_place(state, argument);
    c_value value = load(state, place), copy = new_value(state, value.type);
    const c_variable *variable = place.options.count == 1 ? place.options.items[0].base.variable : NULL;
    if (!variable || variable->array || variable->is_constant || value.type->has_pointer)
        return value;
    for (int64_t k = 0; k < value.type->slots; k++) {
        ir_value *scalar = value.items[k].scalar;
        copy.items[k].scalar = ir_is_real(scalar->type) ? distinct_copy(state->builder, scalar) : scalar;
    }
    store(state, place, copy);
    return copy;
}

// ---- wf_print

static const char *format_of(arena *memory, const c_type *type)
{
    static const char *const scalars[WF_SCALAR_COUNT] = {[WF_SCALAR_BOOL] = "%T",
                                                         [WF_SCALAR_U64] = "%u",
                                                         [WF_SCALAR_F16] = "%R",
                                                         [WF_SCALAR_F32] = "%R",
                                                         [WF_SCALAR_F64] = "%D"};
    if (type->kind == TYPE_SCALAR)
        return scalars[type->scalar] ? scalars[type->scalar] : "%d";
    const char *text = "";
    for (int k = 0; k < type->fields.count; k++)
        text = arena_format(memory, "%s%s%s = %s", text, k ? ", " : "", type->fields.items[k].name,
                            format_of(memory, type->fields.items[k].type));
    if (type->kind == TYPE_STRUCT)
        return arena_format(memory, "{%s}", text);
    bool is_matrix = type->kind == TYPE_MATRIX;
    const char *element =
        format_of(memory, is_matrix ? vector_type(memory, type->scalar, type->columns) : type->element);
    for (int k = 0; k < (is_matrix ? type->rows : type->count); k++)
        text = arena_format(memory, "%s%s%s", text, k ? ", " : "", element);
    return arena_format(memory, "[%s]", text);
}

void lower_print(lowering *state, syntax *argument)
{
    const char *text = string_of(state, argument);
    ir_values scalars = {0};
    if (text) {
        text = literally(state->arena, text);
    } else {
        c_value value = evaluate_printed(state, argument);
        if (value.type->has_pointer || value.type->slots > MAX_PRINTED_SCALARS || !value.type->slots)
            REFUSE(state, "wf_print takes a string, or a value of at most %d scalars", MAX_PRINTED_SCALARS);
        text = format_of(state->arena, value.type);
        for (int64_t k = 0; k < value.type->slots; k++)
            LIST_ADD(state->arena, scalars, value.items[k].scalar);
    }
    ir_instruction pattern = {.opcode = IR_PRINT, .text = arena_format(state->arena, "%s\n", text)};
    ir_emit(state->builder, &pattern, scalars.items, scalars.count, WF_SCALAR_BOOL, 0);
}

// ---- printf

typedef struct formatter {
    lowering *state;
    syntax *const *arguments, *const *end;
    ir_values values;
} formatter;

// One conversion of a format, in its parts.
typedef struct conversion {
    const char *whole, *flags, *width, *precision, *length; // the precision has its point
    char letter;
} conversion;

static const char *take_part(arena *memory, const char **next, size_t length)
{
    *next += length;
    return arena_format(memory, "%.*s", (int)length, *next - length);
}

static size_t number_length(const char *text)
{
    return *text == '*' ? 1 : strspn(text, "0123456789");
}

// `*next` is at the `%`, and moves past the conversion.
static conversion take_conversion(lowering *state, const char **next)
{
    const char *start = (*next)++;
    conversion self = {.flags = take_part(state->arena, next, strspn(*next, "-+ #0"))};
    self.width = take_part(state->arena, next, number_length(*next));
    self.precision = take_part(state->arena, next, **next == '.' ? 1 + number_length(*next + 1) : 0);
    self.length = take_part(state->arena, next, strspn(*next, "hljzt"));
    self.letter = **next;
    *next += self.letter != '\0';
    self.whole = arena_format(state->arena, "%.*s", (int)(*next - start), start);

    const char *lengths = !self.letter                      ? NULL
                          : strchr("diouxX", self.letter)   ? "||hh|h|l|ll|j|z|t|"
                          : strchr("aAeEfFgG", self.letter) ? "||l|"
                          : strchr("cs", self.letter)       ? "||"
                                                            : NULL;
    if (!lengths || !strstr(lengths, arena_format(state->arena, "|%s|", self.length)) || *next - start > MAX_CONVERSION)
        REFUSE(state, "printf in a kernel has no conversion '%s'", self.whole);
    return self;
}

static syntax *take_argument(formatter *self, const conversion *wanted)
{
    if (self->arguments == self->end)
        REFUSE(self->state, "printf has no argument for '%s'", wanted->whole);
    return *self->arguments++;
}

// Takes an argument that C would pass as `type`, which is I32, I64 or F64. An integer may have either sign.
static ir_value *take_number(formatter *self, const conversion *wanted, wf_scalar type)
{
    lowering *state = self->state;
    syntax *argument = take_argument(self, wanted);
    source_position outer = enter_node(state, argument);
    c_value value = string_of(state, argument) ? new_value(state, &void_type) : evaluate_printed(state, argument);
    ir_value *number = value.type->kind == TYPE_SCALAR ? value.items[0].scalar : NULL;
    wf_scalar passed = !number                         ? WF_SCALAR_COUNT
                       : ir_is_real(number->type)      ? WF_SCALAR_F64
                       : number->type >= WF_SCALAR_I64 ? WF_SCALAR_I64
                                                       : WF_SCALAR_I32;
    if (passed != type)
        REFUSE(state, "printf's '%s' takes %s%s", wanted->whole,
               type == WF_SCALAR_F64   ? "a floating-point number"
               : type == WF_SCALAR_I64 ? "a 64-bit integer"
                                       : "an int",
               value.type->kind >= TYPE_VECTOR ? "; wf_print takes a value of any type" : "");
    leave_node(state, outer);
    return type == WF_SCALAR_F64 ? number : ir_convert(state->builder, number, type);
}

// A string is known now, so it becomes part of the format.
static const char *format_string(formatter *self, const conversion *wanted)
{
    lowering *state = self->state;
    const char *text = string_of(state, take_argument(self, wanted));
    long width = strtol(wanted->width, NULL, 10);
    long most = *wanted->precision ? strtol(wanted->precision + 1, NULL, 10) : INT32_MAX;
    if (!text || strchr(wanted->whole, '*') || width > MAX_STRING_WIDTH)
        REFUSE(state, "printf's '%s' takes a string literal in a kernel, with no * and a width of at most %d",
               wanted->whole, MAX_STRING_WIDTH);
    return literally(state->arena,
                     arena_format(state->arena, "%*.*s", (int)(strchr(wanted->flags, '-') ? -width : width),
                                  (int)(most < INT32_MAX ? most : INT32_MAX), text));
}

static const char *format_number(formatter *self, const conversion *wanted)
{
    lowering *state = self->state;
    for (const char *star = strchr(wanted->whole, '*'); star; star = strchr(star + 1, '*')) {
        ir_value *count = take_number(self, wanted, WF_SCALAR_I32);
        LIST_ADD(state->arena, self->values, count);
    }
    bool is_real = strchr("aAeEfFgG", wanted->letter), is_wide = *wanted->length && *wanted->length != 'h';
    ir_value *value = take_number(self, wanted, is_real ? WF_SCALAR_F64 : is_wide ? WF_SCALAR_I64 : WF_SCALAR_I32);
    if (!is_real && !is_wide) {
        static const wf_scalar types[][2] = {
            {WF_SCALAR_I32, WF_SCALAR_U32}, {WF_SCALAR_I16, WF_SCALAR_U16}, {WF_SCALAR_I8, WF_SCALAR_U8}};
        value = convert_scalar(state, value, types[strlen(wanted->length)][!strchr("di", wanted->letter)]);
    }
    LIST_ADD(state->arena, self->values, value);
    return arena_format(state->arena, "%%%s%s%s%c", wanted->flags, wanted->width, wanted->precision, wanted->letter);
}

void lower_printf(lowering *state, syntax *const *arguments, int count)
{
    const char *next = count ? string_of(state, arguments[0]) : NULL;
    if (!next)
        REFUSE(state, "the format of printf must be a string literal");
    if (count > MAX_PRINTED_SCALARS)
        REFUSE(state, "printf takes at most %d arguments", MAX_PRINTED_SCALARS);
    formatter self = {state, arguments + 1, arguments + count, {0}};
    const char *format = "";
    while (*next) {
        const char *plain = next;
        while (*next && (*next != '%' || next[1] == '%'))
            next += *next == '%' ? 2 : 1;
        format = arena_format(state->arena, "%s%.*s", format, (int)(next - plain), plain);
        if (!*next)
            break;
        conversion wanted = take_conversion(state, &next);
        format = arena_format(state->arena, "%s%s", format,
                              (wanted.letter == 's' ? format_string : format_number)(&self, &wanted));
    }
    if (self.arguments != self.end)
        REFUSE(state, "printf has more arguments than its format uses");
    ir_emit(state->builder, &(ir_instruction){.opcode = IR_PRINT, .has_labels = true, .text = format},
            self.values.items, self.values.count, WF_SCALAR_BOOL, 0);
}
