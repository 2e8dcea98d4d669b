// Names and expressions of a printed adjoint.
#include "emit/readable.h"
#include "emit/text.h"
#include "front/front.h"
#include "ir/fold.h"

#include <math.h>
#include <string.h>

typedef struct taken_name {
    const char *name;
    int number;
} taken_name;

static taken_name *find_name(const narrator *self, const char *name)
{
    for (table_entry *entry = table_find(&self->names, hash_text(name), 0); entry; entry = table_next(entry))
        if (strcmp(((taken_name *)entry->item)->name, name) == 0)
            return entry->item;
    return NULL;
}

const char *fresh_name(narrator *self, const char *wanted)
{
    const char *name = wanted ? wanted : "t1";
    taken_name *first = find_name(self, name);
    while (find_name(self, name))
        name = wanted ? TEXT(self, "%s_%d", wanted, ++first->number) : TEXT(self, "t%d", ++first->number);
    taken_name *taken = ARENA_NEW(self->arena, taken_name, 1);
    *taken = (taken_name){name, 1};
    table_add(self->arena, &self->names, hash_text(name), 0, taken);
    return name;
}

const char *c_type_name(wf_scalar type)
{
    static const char *const names[WF_SCALAR_COUNT] = {"bool",     "int8_t",   "uint8_t",  "int16_t",
                                                       "uint16_t", "int",      "unsigned", "int64_t",
                                                       "uint64_t", "_Float16", "float",    "double"};
    return names[type];
}

phrase value_phrase(const narrator *self, const ir_value *value)
{
    if (!ir_is_constant(value))
        return self->phrases[value->id];
    const char *literal = ir_equals(value, -0.0) ? "0" : value_text(self->arena, value);
    if (ir_is_real(value->type) && isinf(value->real))
        literal = value->real < 0 ? "-INFINITY" : "INFINITY";
    return (phrase){literal, *literal == '-' ? BINDS_PREFIX : BINDS_TIGHTLY};
}

static const char *bracketed(const narrator *self, phrase inner, precedence least)
{
    return inner.binding < least ? TEXT(self, "(%s)", inner.text) : inner.text;
}

const char *phrase_of(const narrator *self, const ir_value *value, precedence least)
{
    return bracketed(self, value_phrase(self, value), least);
}

static phrase prefix(const narrator *self, const char *symbol, phrase operand)
{
    if (*symbol == '-' && is_negated(operand))
        return (phrase){operand.text + 1, operand.binding};
    precedence least = *symbol == '-' ? BINDS_PRODUCT : BINDS_PREFIX;
    return (phrase){TEXT(self, "%s%s", symbol, bracketed(self, operand, least)),
                    operand.binding == least ? least : BINDS_PREFIX};
}

// It turns sums and products round, and moves signs, where that spares brackets and changes no bit.
static phrase infix(const narrator *self, phrase left, const char *symbol, phrase right, precedence binding)
{
    bool commutes = *symbol == '+' || *symbol == '*';
    if (commutes && right.binding == binding && left.binding != binding)
        return infix(self, right, symbol, left, binding);
    if (*symbol == '*' && is_negated(right) && right.binding == BINDS_PREFIX)
        return prefix(self, "-", infix(self, left, symbol, prefix(self, "-", right), binding));
    if (*symbol == '+' && is_negated(right))
        return infix(self, left, "-", prefix(self, "-", right), binding);
    precedence least = binding < BINDS_BITS ? BINDS_COMPARISON : binding == BINDS_BITS ? BINDS_PREFIX : binding + 1;
    bool chains = left.binding == binding && binding != BINDS_BITS && binding != BINDS_COMPARISON;
    return (phrase){TEXT(self, "%s %s %s", chains ? left.text : bracketed(self, left, least), symbol,
                         bracketed(self, right, least)),
                    binding};
}

static phrase call(const narrator *self, const char *name, wf_scalar type, const phrase *operands, int count)
{
    const char *list = operands[0].text;
    for (int k = 1; k < count; k++)
        list = TEXT(self, "%s, %s", list, operands[k].text);
    return (phrase){ir_is_real(type) ? TEXT(self, "%s%s(%s)", name, type == WF_SCALAR_F32 ? "f" : "", list)
                                     : TEXT(self, "wf_%s_%s(%s)", name, ir_type_name(type), list),
                    BINDS_TIGHTLY};
}

phrase primitive_phrase(const narrator *self, const ir_instruction *instruction)
{
    static const phrase operators[OP_COUNT] = {
        [OP_ADD] = {"+", BINDS_SUM},        [OP_SUB] = {"-", BINDS_SUM},        [OP_MUL] = {"*", BINDS_PRODUCT},
        [OP_SCALE] = {"*", BINDS_PRODUCT},  [OP_DIV] = {"/", BINDS_PRODUCT},    [OP_REM] = {"%", BINDS_PRODUCT},
        [OP_AND] = {"&", BINDS_BITS},       [OP_OR] = {"|", BINDS_BITS},        [OP_XOR] = {"^", BINDS_BITS},
        [OP_EQ] = {"==", BINDS_COMPARISON}, [OP_NE] = {"!=", BINDS_COMPARISON}, [OP_LT] = {"<", BINDS_COMPARISON},
        [OP_LE] = {"<=", BINDS_COMPARISON}, [OP_GT] = {">", BINDS_COMPARISON},  [OP_GE] = {">=", BINDS_COMPARISON}};
    primitive_id id = instruction->primitive;
    wf_scalar type = instruction->results.items[0]->type;
    phrase operands[MAX_ARITY];
    for (int k = 0; k < MAX_ARITY; k++)
        operands[k] = value_phrase(self, instruction->operands.items[k < instruction->operands.count ? k : 0]);
    if (type == WF_SCALAR_BOOL && (id == OP_AND || id == OP_OR))
        return infix(self, operands[0], id == OP_AND ? "&&" : "||", operands[1], id == OP_AND ? BINDS_AND : BINDS_OR);
    if (id == OP_NEG && (type == WF_SCALAR_U32 || type == WF_SCALAR_U64)) // its sign must not move past a division
        return infix(self, (phrase){"0", BINDS_TIGHTLY}, "-", operands[0], BINDS_SUM);
    if (operators[id].text)
        return infix(self, operands[0], operators[id].text, operands[1], operators[id].binding);
    switch (instruction->is_distinct ? OP_STOP_GRADIENT : id) {
    case OP_STOP_GRADIENT:
        return operands[0];
    case OP_MULADD:
    case OP_SCALE_ADD:
        return infix(self, operands[2], "+", infix(self, operands[0], "*", operands[1], BINDS_PRODUCT), BINDS_SUM);
    case OP_CHAIN:
        return (phrase){TEXT(self, "%s && %s ? %s : 0", bracketed(self, operands[0], BINDS_SUM),
                             bracketed(self, operands[1], BINDS_SUM),
                             infix(self, operands[0], "*", operands[1], BINDS_PRODUCT).text),
                        BINDS_CHOICE};
    case OP_RSQRT:
        return infix(self, (phrase){"1", BINDS_TIGHTLY}, "/", call(self, "sqrt", type, operands, 1), BINDS_PRODUCT);
    case OP_NEG:
    case OP_NOT:
        return prefix(self, id == OP_NEG ? "-" : type == WF_SCALAR_BOOL ? "!" : "~", operands[0]);
    case OP_CONVERT:
    case OP_ROUND_TO_HALF:
        return prefix(self, TEXT(self, "(%s)%s", c_type_name(type), id == OP_CONVERT ? "" : "(_Float16)"), operands[0]);
    case OP_SELECT:
        return (phrase){TEXT(self, "%s ? %s : %s", bracketed(self, operands[0], BINDS_OR),
                             bracketed(self, operands[1], BINDS_OR), bracketed(self, operands[2], BINDS_OR)),
                        BINDS_CHOICE};
    default:
        return call(self, primitives[id].name, type, operands, primitives[id].arity);
    }
}

// The scalar at an offset in something of the parameter's type.
static const char *member_phrase(const narrator *self, const char *whole, const ir_parameter *parameter,
                                 wf_scalar scalar, int64_t offset)
{
    const char *member = TEXT(self, "%s%s", whole, host_member(self->arena, parameter->type, offset));
    return scalar == WF_SCALAR_F16 ? TEXT(self, "WF_AT(_Float16, %s, 0)", member) : member;
}

const char *argument_phrase(const narrator *self, const ir_instruction *argument)
{
    const ir_kernel *kernel = self->compiled->kernel;
    const ir_parameter *parameter = kernel->parameters.items + kernel->parameters.count - 1;
    while (parameter->array || parameter->offset > argument->offset)
        parameter--;
    return member_phrase(self, parameter->name, parameter, argument->scalar, argument->offset - parameter->offset);
}

const char *place_phrase(const narrator *self, const ir_instruction *access, int k)
{
    const ir_memory *memory = access->memory;
    const char *element = self->memory_names[memory->id];
    for (int axis = 0; axis < memory->rank; axis++)
        element = TEXT(self, "%s[%s]", element, phrase_of(self, access->operands.items[axis], BINDS_CHOICE));
    if (memory->space == IR_LOCAL || memory->space == IR_TABLE)
        return element;
    const ir_value *offset = access->operands.items[memory->rank];
    int further = k * (int)wf_scalar_size(access->scalar);
    if (!ir_is_constant(offset))
        return TEXT(self, "WF_AT(%s, %s, %s%s)", c_type_name(access->scalar), element,
                    phrase_of(self, offset, BINDS_SUM), k ? TEXT(self, " + %d", further) : "");
    const ir_parameter *parameter = self->compiled->kernel->parameters.items;
    while (!parameter->array || parameter->array->array != memory->array)
        parameter++;
    return member_phrase(self, element, parameter, access->scalar, offset->integer + further);
}
