// Writes a function twice, for the core of the grid and for the rim around it, if most of its scattered accesses are
// regular in the core.
#include "optimize/core.h"
#include "emit/lanes.h"

#include <inttypes.h>

static int count_indirect(const emitter *self)
{
    int count = 0;
    IR_WALK (access, self->function)
        count += ir_is_access(access) && is_indirect(self, access);
    return count;
}

static const char *amount_text(const emitter *self, amount sum)
{
    if (!sum.symbol)
        return TEXT(self, "%" PRId64, sum.constant);
    return TEXT(self, "%" PRId64 " + %" PRId64 " * (wf_i64)%s", sum.constant, sum.factor,
                given_text(self, sum.symbol->definition));
}

static void emit_around_core(emitter *rim, emitter *inner, const core *found, const char *name)
{
    inner->is_core = true;
    emit_function(inner, TEXT(rim, "%s_core", name));
    emit_function(rim, TEXT(rim, "%s_rim", name));
    open_block(rim, TEXT(rim, "static bool %s(wf_work *work)", name));
    write_line(rim, "const wf_argument *const arrays = work->arrays;");
    write_line(rim, "wf_box core = wf_box_of(work);");
    for (const core_wall *wall = found->walls.items; wall < found->walls.items + found->walls.count; wall++)
        write_line(rim, "wf_wall_in(&core, %d, %s, ((wf_i64)%s) - (%s));", wall->axis,
                   wall->is_upper ? "true" : "false", amount_text(rim, wall->limit), amount_text(rim, wall->offset));
    write_line(rim, "return wf_run_around_core(work, &core, %d, %d * WF_LANES, %s_core, %s_rim);",
               rim->compiled->rank - 1, inner->parts, name, name);
    close_block(rim);
}

bool emit_with_core(emitter *self, const ir_function *source, const char *role, const char *name)
{
    bool keeps_order = self->compiled->traits & (WF_KERNEL_PRINTS | WF_KERNEL_ORDERED | WF_KERNEL_REMEMBERS);
    if (keeps_order || count_indirect(self) == 0)
        return false;
    core found = find_core(source);
    emitter inner = begin_function(self->out, self->compiled, found.function, role, false);
    if (2 * count_indirect(&inner) >= count_indirect(self))
        return false;
    emit_around_core(self, &inner, &found, name);
    return true;
}
