// `weftc --remarks`: the lines of a kernel that take a slow path on the CPU, and why.
#include "emit/address.h"
#include "emit/emit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAMED = 8, MAX_INDEX_SEARCH = 6 };

typedef struct remark {
    source_position position;
    const char *text;
} remark;

typedef LIST(remark) remarks;

static const char *memory_phrase(const emitter *self, const ir_memory *memory)
{
    if (!memory->name)
        return "a local array";
    return TEXT(self, "%s'%s'", memory->space == IR_GRADIENT ? "the gradient of " : "", memory->name);
}

static const char *why_general(const ir_instruction *access)
{
    if (access->journaled)
        return "since it must undo that";
    if (access->opcode == IR_UPDATE && access->update != IR_ADD)
        return "where a value is a new minimum or maximum";
    if (access->opcode == IR_UPDATE && access->results.count)
        return "since the old value is used";
    if (wf_scalar_size(access->scalar) < 4)
        return "since its scalars are under 32 bits";
    return access->opcode == IR_UPDATE && !ir_is_real(access->scalar) ? "with atomics, since an old value of it is used"
                                                                      : "since its elements are large or far apart";
}

static const char *remark_on_access(const emitter *self, const ir_instruction *access)
{
    route way = route_of(self, access);
    bool loads = access->opcode == IR_LOAD;
    const char *what = memory_phrase(self, access->memory);
    if (self->guards && loads && access->memory->space != IR_GRADIENT && access->memory->space != IR_LOCAL)
        return NULL; // as the kernel does
    if (way == ROUTE_GENERAL)
        return TEXT(self, "%s %s one lane at a time, %s", loads ? "reads" : "writes", what, why_general(access));
    if (way != ROUTE_SCATTERED && (way != ROUTE_NARROW || run_stride(self, access) == 1))
        return NULL;
    const char *detail =
        regular_step(self, access)
            ? TEXT(self, ", since neighbouring threads are %" PRId64 " bytes apart", regular_step(self, access))
        : is_often_run(self, access) ? ", except where the indices turn out consecutive"
                                     : "";
    return TEXT(self, "%s %s%s", loads ? "gathers from" : "scatters to", what, detail);
}

static const char *remark_on_push(const emitter *self, const ir_instruction *push)
{
    const char *names = "";
    int bytes = 0, named = 0;
    for (int k = 0; k < push->operands.count; k++) {
        const ir_value *value = push->operands.items[k];
        bytes += (int)wf_scalar_size(value->type);
        if (value->name && named < MAX_NAMED)
            names = TEXT(self, "%s%s%s", names, named++ ? ", " : ": ", value->name);
    }
    return TEXT(self, "stacks %d bytes for each trip of this loop%s%s", bytes, names,
                named && named < push->operands.count ? TEXT(self, " and %d more", push->operands.count - named) : "");
}

static const char *remark_on_primitive(const emitter *self, const ir_instruction *instruction)
{
    const primitive *row = &primitives[instruction->primitive];
    wf_scalar type = instruction->results.items[0]->type;
    if (!is_varying(self, instruction->results.items[0]))
        return NULL;
    if (row->sleef && strcmp(row->sleef, "libm") == 0)
        return TEXT(self, "calls %s one lane at a time", row->name);
    if ((instruction->primitive == OP_DIV || instruction->primitive == OP_REM) &&
        (type == WF_SCALAR_I64 || type == WF_SCALAR_U64))
        return "divides 64-bit integers one lane at a time";
    bool widens = instruction->primitive == OP_CONVERT && type == WF_SCALAR_F64 &&
                  instruction->operands.items[0]->type == WF_SCALAR_F32;
    return widens ? "turns a float into a double, which is half as fast" : NULL;
}

static const char *remark_on(const emitter *self, const ir_instruction *instruction)
{
    if (ir_is_access(instruction))
        return remark_on_access(self, instruction);
    if (instruction->opcode == IR_PUSH)
        return instruction->operands.count ? remark_on_push(self, instruction) : NULL;
    if (self->guards)
        return NULL;
    if (instruction->opcode == IR_LOOP && !instruction->is_spread &&
        is_varying(self, instruction->blocks[0]->yields.items[instruction->results.count]))
        return "runs this loop until the last of a vector of threads leaves it";
    return instruction->opcode == IR_PRIMITIVE ? remark_on_primitive(self, instruction) : NULL;
}

static void remark_on_function(remarks *found, const compiled_kernel *compiled, const ir_function *function)
{
    emitter self =
        begin_function(NULL, compiled, function, function == compiled->forward ? "forward" : "adjoint", false);
    IR_WALK (instruction, self.function) {
        const char *text = remark_on(&self, instruction);
        if (text)
            LIST_ADD(self.arena, *found,
                     (remark){instruction->position, TEXT(&self, "%s%s", self.guards ? "the adjoint " : "", text)});
    }
}

// ---- Races

static bool comes_from_memory(ir_value *index, int depth)
{
    index = ir_unchecked(index);
    const ir_instruction *operation = depth < MAX_INDEX_SEARCH ? ir_made_by(index, IR_PRIMITIVE) : NULL;
    for (int k = 0; operation && k < operation->operands.count; k++)
        if (comes_from_memory(operation->operands.items[k], depth + 1))
            return true;
    return ir_made_by(index, IR_LOAD) || ir_made_by(index, IR_UPDATE);
}

// What is seen of the accesses to an array that is written plainly.
typedef struct claim {
    const ir_instruction *first, *store;
    unsigned differing; // the axes on which two of them have different indices
    bool is_indirect;
} claim;

static void note_claim(claim *seen, const ir_instruction *access)
{
    seen->first = seen->first ? seen->first : access;
    for (int axis = 0; axis < access->memory->rank; axis++) {
        ir_value *index = access->operands.items[axis];
        seen->differing |= (unsigned)!ir_same(ir_unchecked(index), ir_unchecked(seen->first->operands.items[axis]))
                           << (unsigned)axis;
        if (access->opcode == IR_STORE && !seen->is_indirect && (!seen->store || comes_from_memory(index, 0))) {
            seen->store = access;
            seen->is_indirect = comes_from_memory(index, 0);
        }
    }
}

// Whether each wf_tid, give or take a constant, is the index of all the accesses on some axis.
static bool is_plainly_own(const claim *seen, int kernel_rank)
{
    unsigned found = 0;
    for (int axis = 0; axis < seen->first->memory->rank; axis++) {
        const ir_value *root = ir_split_index(seen->first->operands.items[axis], &(int64_t){0});
        const ir_instruction *widening = root ? ir_made_by_primitive(root, OP_CONVERT) : NULL;
        const ir_instruction *thread =
            root ? ir_made_by(widening ? widening->operands.items[0] : root, IR_THREAD) : NULL;
        if (thread && !(seen->differing >> (unsigned)axis & 1U))
            found |= 1U << (unsigned)thread->axis;
    }
    return found == (1U << (unsigned)kernel_rank) - 1;
}

static void remark_on_races(remarks *found, const compiled_kernel *compiled)
{
    arena *memory = compiled->kernel->arena;
    claim claims[WF_MAX_ARRAYS] = {0};
    IR_WALK (access, compiled->forward)
        if (ir_is_access(access) && access->memory->space == IR_ARRAY)
            note_claim(&claims[access->memory->array], access);
    for (const claim *seen = claims; seen < claims + compiled->kernel->arrays.count; seen++)
        if (seen->store && !is_plainly_own(seen, compiled->rank))
            LIST_ADD(memory, *found,
                     (remark){seen->store->position,
                              arena_format(memory, "is checked for races on '%s' while a tape records, on one core, %s",
                                           seen->store->memory->name,
                                           seen->is_indirect
                                               ? "since the index comes from memory"
                                               : "unless its grid and arguments prove that threads keep apart")});
}

// ---- The kernel

static void remark_on_traits(remarks *found, const compiled_kernel *compiled)
{
    const ir_kernel *kernel = compiled->kernel;
    const ir_instruction *first = kernel->source->body->first;
    while (first && first->opcode != IR_PRINT && first->opcode != IR_CUSTOM)
        first = ir_following(first);
    if (first && (compiled->traits & WF_KERNEL_OBSERVES))
        LIST_ADD(kernel->arena, *found,
                 (remark){first->position,
                          arena_format(kernel->arena, "%s, so a backward pass with it takes the general path",
                                       first->opcode == IR_PRINT ? "prints" : "has a WF_ADJOINT")});
    IR_WALK (update, compiled->forward)
        if (update->opcode == IR_UPDATE && update->results.count && ir_is_real(update->scalar))
            LIST_ADD(
                kernel->arena, *found,
                (remark){update->position, "uses the old value from a floating-point atomic, so it runs on one core"});
}

static int compare_remarks(const void *first, const void *second)
{
    const remark *a = first, *b = second;
    int by_file = strcmp(a->position.file, b->position.file), by_line = a->position.line - b->position.line;
    return by_file ? by_file : by_line ? by_line : strcmp(a->text, b->text);
}

void emit_remarks(FILE *out, const compiled_kernel *compiled)
{
    remarks found = {0};
    remark_on_function(&found, compiled, compiled->forward);
    if (compiled->adjoint)
        remark_on_function(&found, compiled, compiled->adjoint);
    remark_on_races(&found, compiled);
    remark_on_traits(&found, compiled);
    if (found.count)
        qsort(found.items, (size_t)found.count, sizeof *found.items, compare_remarks);
    for (int k = 0; k < found.count; k++) {
        const remark *next = &found.items[k];
        if (k == 0 || compare_remarks(next - 1, next) != 0)
            fprintf(out, "%s:%d: remark: %s: %s\n", next->position.file, next->position.line, compiled->kernel->name,
                    next->text);
    }
}
