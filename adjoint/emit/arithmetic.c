// Writes primitives, on scalars or on vector lanes.
#include "emit/lanes.h"

#include <string.h>

// Whether a scalar must be worked out in a vector, to get the very bits that a vector would.
static bool needs_lanes(const emitter *self, const ir_instruction *instruction)
{
    primitive_id id = instruction->primitive;
    // Out of range, a scalar's conversion to an integer may differ. And GCC 12 can drop a scalar's rounding to float.
    bool truncates = id == OP_CONVERT && ir_is_real(instruction->operands.items[0]->type) &&
                     instruction->results.items[0]->type != WF_SCALAR_F64;
    return primitives[id].sleef || id == OP_RSQRT || id == OP_CHAIN || truncates ||
           (self->general && (id == OP_SCALE || id == OP_SCALE_ADD));
}

// A sine and a cosine always come from the one call, so that each has the same bits with or without the other.
static const char *sine_or_cosine(emitter *self, const ir_instruction *instruction, const char *angle, int part)
{
    const char *type = ir_type_name(instruction->operands.items[0]->type);
    const char *call = TEXT(self, "wf_sincos_of_%sv(%s)", type, angle), *both = find_shared(self, call);
    if (!both) {
        both = TEXT(self, "sincos%d%s", instruction->id, part_suffix(self, part));
        write_line(self, "const wf_sincos_%sv %s = %s;", type, both, call);
        LIST_ADD(self->arena, self->shared, (shared_text){call, both});
    }
    return TEXT(self, "%s.%s", both, primitives[instruction->primitive].name);
}

static const char *function_call(const emitter *self, const primitive *row, wf_scalar type, const char *operands)
{
    const char *lanes = ir_type_name(type), *libm = TEXT(self, "%s%s", row->name, type == WF_SCALAR_F32 ? "f" : "");
    if (strcmp(row->sleef, "libm") == 0)
        return TEXT(self, "wf_libm%d_%sv(%s, %s)", row->arity, lanes, libm, operands);
    const char *call = TEXT(self, "WF_FUNCTION%d_%sv(%s, %s, %s)", row->arity, lanes, row->name, row->sleef, operands);
    return row->overflows_early
               ? TEXT(self, "WF_CONFIRMED(%d, %s, %s, %s, %s)", row->arity, lanes, call, libm, operands)
               : call;
}

// A product in an adjoint is a plain one, unless the path is careful about zero times infinity.
const char *operation_name(const emitter *self, primitive_id id)
{
    if (id != OP_SCALE && id != OP_SCALE_ADD)
        return primitives[id].name;
    return TEXT(self, "%s%s", self->general ? "careful_" : "", primitives[id == OP_SCALE ? OP_MUL : OP_MULADD].name);
}

ir_value *wrapped_by(const ir_instruction *remainder)
{
    if (remainder->primitive != OP_REM || remainder->results.items[0]->type != WF_SCALAR_I32)
        return NULL;
    const ir_instruction *sum = ir_made_by_primitive(remainder->operands.items[0], OP_ADD);
    for (int side = 0; sum && side < 2; side++)
        if (ir_same(sum->operands.items[side], remainder->operands.items[1]))
            return sum->operands.items[!side];
    return NULL;
}

static const char *on_lanes(emitter *self, const ir_instruction *instruction, int part)
{
    ir_values operands = instruction->operands;
    wf_scalar type = operands.items[operands.count - 1]->type;
    primitive_id id = instruction->primitive;
    const char *list = lanes_of(self, operands.items[0], part);
    for (int k = 1; k < operands.count; k++)
        list = TEXT(self, "%s, %s", list, lanes_of(self, operands.items[k], part));
    if (id == OP_STOP_GRADIENT)
        return list;
    if (id == OP_CONVERT)
        return TEXT(self, "wf_%s_of_%sv(%s)", ir_type_name(instruction->results.items[0]->type), ir_type_name(type),
                    list);
    if (wrapped_by(instruction))
        return TEXT(self, "wf_wrap_i32v(%s, %s)", lanes_of(self, wrapped_by(instruction), part),
                    lanes_of(self, operands.items[1], part));
    if (id == OP_SIN || id == OP_COS)
        return sine_or_cosine(self, instruction, list, part);
    bool is_inline =
        type == WF_SCALAR_F32 && (id == OP_EXP || id == OP_LOG || id == OP_TANH); // <weft/cpu/elementary.h>
    if (primitives[id].sleef && !is_inline)
        return function_call(self, &primitives[id], type, list);
    return TEXT(self, "wf_%s_%sv(%s)", operation_name(self, id), ir_type_name(type), list);
}

void emit_primitive(emitter *self, const ir_instruction *instruction)
{
    const ir_value *result = instruction->results.items[0];
    const char *type = ir_type_name(result->type), *name = value_text(self->arena, result);
    keep_terms(self, instruction);
    if (is_varying(self, result)) {
        for (int part = 0; part < self->parts; part++) {
            const char *value = on_lanes(self, instruction, part);
            write_line(self, "const wf_%sv %s = %s;", type, lanes_of(self, result, part), value);
        }
    } else if (needs_lanes(self, instruction)) {
        const char *value = on_lanes(self, instruction, 0);
        write_line(self, "const wf_%s %s = wf_first_%sv(%s);", type, name, type, value);
    } else {
        ir_instruction plain = *instruction;
        if (plain.primitive == OP_SCALE || plain.primitive == OP_SCALE_ADD)
            plain.primitive = plain.primitive == OP_SCALE ? OP_MUL : OP_MULADD;
        write_line(self, "const wf_%s %s = %s;", type, name, scalar_operation(self->arena, &plain));
    }
}
