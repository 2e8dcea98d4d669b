// Writes the instructions of a function as CUDA for one thread.
#include "emit/cuda.h"

#include <inttypes.h>

enum { MAX_UNROLLED_LENGTH = 32 };

int add_site(cuda_emitter *self, const ir_instruction *instruction, const char *kind, const char *more)
{
    LIST_ADD(self->text.arena, self->kernel->sites, site_of(&self->text, instruction, kind, more));
    return self->kernel->sites.count - 1;
}

static const char *operand_text(const emitter *text, const ir_instruction *instruction, int k)
{
    return value_text(text->arena, instruction->operands.items[k]);
}

// A literal may not have the value's own type.
static const char *typed_text(const emitter *text, const ir_value *value)
{
    return TEXT(text, "(wf_%s)%s", ir_type_name(value->type), value_text(text->arena, value));
}

// A sine and a cosine always come from the one call, so that each has the same bits with or without the other.
static const char *sine_or_cosine(emitter *text, const ir_instruction *instruction, const char *suffix)
{
    const char *call = TEXT(text, "sincos%s(%s", suffix, operand_text(text, instruction, 0));
    const char *both = find_shared(text, call);
    if (!both) {
        both = TEXT(text, "angle%d", instruction->id);
        write_line(text, "wf_%s %s_sin, %s_cos;", ir_type_name(instruction->results.items[0]->type), both, both);
        write_line(text, "%s, &%s_sin, &%s_cos);", call, both, both);
        LIST_ADD(text->arena, text->shared, (shared_text){call, both});
    }
    return TEXT(text, "%s_%s", both, primitives[instruction->primitive].name);
}

static void emit_operation(cuda_emitter *self, const ir_instruction *instruction)
{
    emitter *text = &self->text;
    const ir_value *result = instruction->results.items[0];
    const primitive *row = &primitives[instruction->primitive];
    const char *suffix = result->type == WF_SCALAR_F32 ? "f" : "", *value = NULL;
    if (instruction->primitive == OP_SIN || instruction->primitive == OP_COS)
        value = sine_or_cosine(text, instruction, suffix);
    else if (row->sleef)
        value = TEXT(text, "%s%s(%s%s%s)", row->name, suffix, operand_text(text, instruction, 0),
                     row->arity > 1 ? ", " : "", row->arity > 1 ? operand_text(text, instruction, 1) : "");
    define_scalar(text, result, value ? value : scalar_operation(text->arena, instruction));
}

static void emit_given(cuda_emitter *self, const ir_instruction *instruction)
{
    emitter *text = &self->text;
    const char *value = NULL;
    if (instruction->opcode == IR_THREAD)
        value = TEXT(text, "self.point[%d]", instruction->axis);
    else if (instruction->opcode == IR_EXTENT)
        value = TEXT(text, "arrays.at[%d].extent[%d]", instruction->memory->array, instruction->axis);
    else if (instruction->opcode == IR_ARGUMENT)
        value = scalar_at(text->arena, instruction->scalar, TEXT(text, "values.at + %" PRId64, instruction->offset));
    else if (instruction->opcode == IR_RECALL)
        value = TEXT(text, "self.recall(%s)", operand_text(text, instruction, 0));
    else
        value = instruction->opcode == IR_MARK ? "self.journal" : operand_text(text, instruction, 0);
    define_scalar(text, instruction->results.items[0], value);
}

// If the k-th parameter of a loop goes up by one for as long as it is below a bound from outside, that bound.
static const ir_value *bound_of(const ir_instruction *loop, int k)
{
    const ir_block *body = loop->blocks[0];
    const ir_value *step = ir_induction_step(loop, k);
    const ir_instruction *test = ir_made_by_primitive(body->yields.items[loop->results.count], OP_LT);
    bool counts = step && ir_is_constant(step) && step->integer == 1 &&
                  (step->type == WF_SCALAR_I32 || step->type == WF_SCALAR_I64) && test &&
                  test->operands.items[0] == body->yields.items[k] &&
                  !ir_contains(body, ir_home(test->operands.items[1]));
    return counts ? test->operands.items[1] : NULL;
}

// Whether every trip of a loop checks such a parameter against one extent, so that one test before the loop will do.
static bool is_hoisted(const ir_instruction *check)
{
    const ir_value *index = check->operands.items[0];
    const ir_instruction *loop = check->parent->owner;
    return index->is_parameter && index->definition == loop && loop->opcode == IR_LOOP &&
           bound_of(loop, index->index) && !ir_contains(check->parent, ir_home(check->operands.items[1]));
}

static void emit_test(cuda_emitter *self, const ir_instruction *check, const char *index, const char *further)
{
    const char *extent = operand_text(&self->text, check, 1);
    write_line(&self->text, "if (%s(wf_u64)(wf_i64)%s >= (wf_u64)%s && self.fail(%d, %s, %s)) goto stop;", further,
               index, extent, add_site(self, check, "INDEX", TEXT(&self->text, ", %d, 2, WF_SCALAR_I64", check->axis)),
               index, extent);
}

// The first index to fail is the first of all, or else the extent.
static void emit_hoisted_checks(cuda_emitter *self, const ir_instruction *loop)
{
    emitter *text = &self->text;
    IR_EACH (check, loop->blocks[0]) {
        if (check->opcode != IR_CHECK || !is_hoisted(check))
            continue;
        int k = check->operands.items[0]->index;
        const char *extent = operand_text(text, check, 1);
        emit_test(self, check, operand_text(text, loop, k), "");
        emit_test(self, check, extent, TEXT(text, "%s > %s && ", value_text(text->arena, bound_of(loop, k)), extent));
    }
}

static void emit_check(cuda_emitter *self, const ir_instruction *check)
{
    const char *index = operand_text(&self->text, check, 0);
    if (!is_hoisted(check))
        emit_test(self, check, index, "");
    define_scalar(&self->text, check->results.items[0], index);
}

static void emit_require(cuda_emitter *self, const ir_instruction *require)
{
    emitter *text = &self->text;
    const char *list = "";
    for (int k = 1; k < require->operands.count; k++)
        list = TEXT(text, "%s, wf_shown(%s)", list, typed_text(text, require->operands.items[k]));
    write_line(text, "if (!%s && self.fail(%d%s)) goto stop;", operand_text(text, require, 0),
               add_site(self, require, "REQUIRE", shown_by(text, require)), list);
}

static void emit_print(cuda_emitter *self, const ir_instruction *print)
{
    emitter *text = &self->text;
    int count = print->operands.count;
    const char *list = "";
    for (int k = 0; k < count; k++)
        list = TEXT(text, "%swf_shown(%s), ", list, typed_text(text, print->operands.items[k]));
    write_line(text, "self.print(%d, wf_values<int64_t, %d>{{%s0}}, %d);",
               add_site(self, print, "PRINT", TEXT(text, ", 0, %d", count)), count + 1, list, count);
}

int frame_words(const ir_instruction *push, int count)
{
    int words = 0;
    for (int k = 0; k < count; k++)
        words += wf_scalar_size(push->operands.items[k]->type) == 8 ? 2 : 1;
    return words;
}

static void emit_stack_push(cuda_emitter *self, const ir_instruction *push)
{
    emitter *text = &self->text;
    int count = push->operands.count;
    write_line(text, "if (self.lacks(%d)) goto stop;", frame_words(push, count));
    for (int k = 0; k < count; k++)
        write_line(text, "self.put(self.stack + %d, %s);", frame_words(push, k),
                   typed_text(text, push->operands.items[k]));
    write_line(text, "self.stack += %d;", frame_words(push, count));
}

static void emit_stack_pop(cuda_emitter *self, const ir_instruction *pop)
{
    emitter *text = &self->text;
    write_line(text, "self.pop<%d>();", frame_words(pop->partner, pop->results.count));
    for (int k = 0; k < pop->results.count; k++)
        define_scalar(text, pop->results.items[k],
                      TEXT(text, "self.get<wf_%s>(self.stack + %d)", ir_type_name(pop->results.items[k]->type),
                           frame_words(pop->partner, k)));
}

static void emit_rollback(cuda_emitter *self, const ir_instruction *rollback)
{
    write_line(&self->text, "self.roll_back(%s);", operand_text(&self->text, rollback, 0));
}

// The forward entries count trips, which tells the adjoint how many stacks fit in its arena.
static bool counts_trips(const cuda_emitter *self, const ir_instruction *instruction)
{
    return instruction && instruction->opcode == IR_LOOP && !self->text.guards && self->kernel->frame_words;
}

// Unrolling lets the loads of several trips wait together, when a GPU has few threads to hide them behind. A
// push may stop the thread, which keeps the next trip's loads behind it.
static const char *unrolled_head(const emitter *text, const ir_instruction *loop)
{
    int length = 0;
    IR_WALK_WITHIN (instruction, loop)
        if (instruction->blocks[0] || instruction->opcode == IR_PUSH || ++length > MAX_UNROLLED_LENGTH)
            return NULL;
    for (int k = 0; k < loop->results.count; k++) {
        const ir_value *bound = bound_of(loop, k);
        if (!bound)
            continue;
        const char *type = bound->type == WF_SCALAR_I32 ? "u32" : "u64", *first = operand_text(text, loop, k);
        const char *end = value_text(text->arena, bound);
        return TEXT(text, "WF_UNROLL_SOME for (wf_%s left = %s < %s ? wf_sub_%s(%s, %s) : 1; left > 0; left--)", type,
                    first, end, type, end, first);
    }
    return NULL;
}

static void emit_construct(cuda_emitter *self, const ir_instruction *construct)
{
    emitter *text = &self->text;
    if (counts_trips(self, construct))
        write_line(text, "wf_i64 trips%d = 0;", construct->id);
    text->counted_head = !text->general && construct->opcode == IR_LOOP ? unrolled_head(text, construct) : NULL;
    if (construct->opcode == IR_LOOP)
        emit_hoisted_checks(self, construct);
    if (construct->opcode == IR_IF)
        emit_branch(text, construct);
    else if (construct == self->shared_loop)
        emit_shared_loop(self, construct);
    else
        emit_loop(text, construct);
    if (counts_trips(self, construct))
        write_line(text, "self.longest_loop = wf_fmax_i64(self.longest_loop, trips%d);", construct->id);
}

void emit_cuda_instruction(emitter *text, const ir_instruction *instruction)
{
    static void (*const rules[IR_OPCODE_COUNT])(cuda_emitter *, const ir_instruction *) = {
        [IR_PRIMITIVE] = emit_operation, [IR_THREAD] = emit_given,      [IR_ARGUMENT] = emit_given,
        [IR_EXTENT] = emit_given,        [IR_CHECK] = emit_check,       [IR_REQUIRE] = emit_require,
        [IR_PRINT] = emit_print,         [IR_LOAD] = emit_cuda_access,  [IR_STORE] = emit_cuda_access,
        [IR_UPDATE] = emit_cuda_access,  [IR_IF] = emit_construct,      [IR_LOOP] = emit_construct,
        [IR_PUSH] = emit_stack_push,     [IR_POP] = emit_stack_pop,     [IR_LANE_MAX] = emit_given,
        [IR_MARK] = emit_given,          [IR_ROLLBACK] = emit_rollback, [IR_RECALL] = emit_given};
    cuda_emitter *self = (cuda_emitter *)text;
    if (!instruction->previous && counts_trips(self, instruction->parent->owner))
        write_line(text, "trips%d++;", instruction->parent->owner->id);
    if (rules[instruction->opcode])
        rules[instruction->opcode](self, instruction);
}
