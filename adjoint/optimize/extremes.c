// Tests an atomic minimum or maximum against what the array holds, and does it only if it would change that. The
// element only ever moves one way, so a stale reading skips nothing that matters.
#include "ir/copier.h"
#include "optimize/optimize.h"

static bool rewrite(ir_copier *copier, const ir_instruction *update)
{
    if (update->opcode != IR_UPDATE || update->update == IR_ADD || update->results.count)
        return false;
    ir_builder *builder = &copier->builder;
    ir_value **address = ir_mapped_all(copier, update->operands), **values = address + ir_address_length(update);
    ir_value **held = ir_load(builder, update->memory, address, update->scalar, ir_access_width(update));
    ir_value *is_idle = ir_integer(builder, WF_SCALAR_BOOL, true);
    for (int k = 0; k < ir_access_width(update); k++)
        is_idle = ir_binary(builder, OP_AND, is_idle,
                            ir_binary(builder, update->update == IR_MIN ? OP_GE : OP_LE, values[k], held[k]));
    ir_instruction *branch = ir_open(builder, IR_IF, &is_idle, 1);
    for (int b = 0; b < 2; b++) {
        ir_enter(builder, branch, b);
        if (b)
            ir_copy_instruction(copier, update);
        ir_leave(builder, NULL, 0);
    }
    ir_close(builder, branch);
    return true;
}

ir_function *filter_extremes(const ir_function *function)
{
    ir_copier copier = ir_begin_copy(function, rewrite);
    return ir_copy_function(&copier, function);
}
