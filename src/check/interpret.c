// Runs a launch by interpreting its kernel's unoptimised IR, one thread at a time.
#include "check/reference.h"

struct thread {
    struct arithmetic *arithmetic;
    const struct launch *launch;
    struct image *const *images;
    int64_t contest;
    int64_t point[WF_MAX_RANK];
    const int64_t *recalled, *recalled_end; // what it took from integer atomics when the launch was recorded
};

static int64_t *integer_in(void *cell)
{
    return &((struct number *)cell)->integer;
}

static void copy_all(struct registers targets, struct registers sources)
{
    for (int k = 0; k < targets.count; k++)
        weft_number_copy(targets.items[k], sources.items[k]);
}

static void update(struct thread *thread, const struct instruction *access, struct number *held,
                   const struct number *value, struct number *old)
{
    ir_update kind = (ir_update)(access->variant % ENCODED_REMEMBERS);
    if (old)
        weft_number_copy(old, held);
    if (old && access->variant >= ENCODED_REMEMBERS && thread->recalled < thread->recalled_end)
        old->integer = weft_integer_wrap(*thread->recalled++, old->type);
    if (kind == IR_MIN || kind == IR_MAX)
        weft_number_compete(thread->arithmetic, kind == IR_MIN ? OP_MIN : OP_MAX, held, value, thread->contest);
    else
        weft_number_apply(thread->arithmetic, OP_ADD, held, (const struct number *[]){held, value});
}

static bool access_variable(const struct instruction *access)
{
    int64_t index = *integer_in(access->operands.items[0]);
    struct number *scalars = access->variable->cells;
    if (index < 0 || index >= access->variable->length)
        return false;
    if (access->opcode == IR_LOAD)
        weft_number_copy(access->results.items[0], &scalars[index]);
    else
        weft_number_copy(&scalars[index], access->operands.items[2]);
    return true;
}

static void update_array(struct thread *thread, const struct instruction *access, int64_t offset, int k)
{
    struct image *image = thread->images[access->variable->array];
    const struct number *value = access->operands.items[access->variable->rank + 1 + k];
    struct number *old = access->results.count ? access->results.items[k] : NULL;
    if (ir_is_real(access->scalar)) {
        struct number *held = weft_image_number(image, offset, access->scalar);
        if (!held)
            return;
        update(thread, access, held, value, old);
        weft_number_settle(thread->arithmetic, held, access->scalar);
        return;
    }
    struct number held;
    weft_number_start(&held, access->scalar);
    weft_image_read(image, offset, access->scalar, &held);
    update(thread, access, &held, value, old);
    weft_image_write(image, thread->arithmetic, offset, access->scalar, &held);
}

static bool access_array(struct thread *thread, const struct instruction *access)
{
    struct image *image = thread->images[access->variable->array];
    const struct layout *layout = &thread->launch->step.operands[access->variable->array].array->layout;
    void *const *operands = access->operands.items;
    int64_t offset = layout->offset + *integer_in(operands[layout->rank]),
            size = (int64_t)wf_scalar_size(access->scalar);
    for (int a = 0; a < layout->rank; a++) {
        if (*integer_in(operands[a]) < 0 || *integer_in(operands[a]) >= layout->axes[a].extent)
            return false;
        offset += axis_offset(layout->axes[a], *integer_in(operands[a]));
    }
    int width = access->opcode == IR_LOAD ? access->results.count : access->operands.count - layout->rank - 1;
    // A staged view has no memory for what only dead code reads.
    bool has_memory = offset >= 0 && offset + width * size <= image->size;
    for (int k = 0; k < width && has_memory; k++, offset += size) {
        if (access->opcode == IR_LOAD)
            weft_image_read(image, offset, access->scalar, access->results.items[k]);
        else if (access->opcode == IR_STORE)
            weft_image_write(image, thread->arithmetic, offset, access->scalar, operands[layout->rank + 1 + k]);
        else
            update_array(thread, access, offset, k);
    }
    return true;
}

static void apply(struct thread *thread, const struct instruction *operation)
{
    const struct number *operands[MAX_ARITY] = {0};
    for (int k = 0; k < operation->operands.count; k++)
        operands[k] = operation->operands.items[k];
    weft_number_apply(thread->arithmetic, (primitive_id)operation->variant, operation->results.items[0], operands);
}

static bool run_block(struct thread *thread, const struct block *block);

static bool run_loop(struct thread *thread, const struct instruction *loop)
{
    const struct block *body = loop->blocks;
    copy_all(body->parameters, loop->operands);
    while (run_block(thread, body)) {
        copy_all(loop->results, body->yields);
        if (!*integer_in(body->yields.items[loop->results.count]))
            return true;
        copy_all(body->parameters, loop->results);
    }
    return false;
}

// Returns false if the thread stops at an index out of range, which rounding must have spared the recorded launch.
static bool run_instruction(struct thread *thread, const struct instruction *instruction)
{
    void *const *operands = instruction->operands.items, *const *results = instruction->results.items;
    const struct block *chosen = instruction->blocks;
    switch (instruction->opcode) {
    case IR_PRIMITIVE:
        apply(thread, instruction);
        return true;
    case IR_THREAD:
        *integer_in(results[0]) = thread->point[instruction->variant];
        return true;
    case IR_ARGUMENT:
        weft_number_load(results[0], instruction->scalar, thread->launch->values + instruction->variant);
        return true;
    case IR_EXTENT:
        *integer_in(results[0]) =
            thread->launch->step.operands[instruction->variable->array].array->layout.axes[instruction->variant].extent;
        return true;
    case IR_CHECK:
        *integer_in(results[0]) = *integer_in(operands[0]);
        return *integer_in(operands[0]) >= 0 && *integer_in(operands[0]) < *integer_in(operands[1]);
    case IR_LOAD:
    case IR_STORE:
    case IR_UPDATE:
        return instruction->variable->space == IR_ARRAY ? access_array(thread, instruction)
                                                        : access_variable(instruction);
    case IR_LOOP:
        return run_loop(thread, instruction);
    case IR_IF:
    case IR_CUSTOM:
        chosen += instruction->opcode == IR_IF && !*integer_in(operands[0]);
        if (!run_block(thread, chosen))
            return false;
        copy_all(instruction->results, chosen->yields);
        return true;
    default: // the recorded launch has printed, and has passed its assertions in its own precision
        return true;
    }
}

static bool run_block(struct thread *thread, const struct block *block)
{
    for (int k = 0; k < block->length; k++)
        if (!run_instruction(thread, &block->instructions[k]))
            return false;
    return true;
}

static void zero_locals(const struct program *program)
{
    for (const struct variable *local = program->variables; local < program->variables + program->variable_count;
         local++)
        for (int64_t k = 0; local->space == IR_LOCAL && k < local->length; k++)
            weft_number_start((struct number *)local->cells + k, local->type);
}

void weft_interpret(struct reference *reference, const struct program *program, const struct launch *launch,
                    struct image *const *images)
{
    struct thread thread = {.arithmetic = &reference->arithmetic, .launch = launch, .images = images};
    thread.contest = ++reference->contests;
    int64_t count = 0;
    wf_context *context = reference->context;
    struct vector fetched = {0};
    const int64_t *starts = weft_launch_recall(context, launch, &fetched, &count);
    bool is_reversed = !starts && reference->arithmetic.rounding % 2 &&
                       (launch->kernel->traits & (WF_KERNEL_REMEMBERS | WF_KERNEL_ORDERED));
    for (int64_t turn = 0; turn < launch->threads && reference->context->status == WF_OK; turn++) {
        int64_t position = is_reversed ? launch->threads - 1 - turn : turn, rest = position;
        for (int g = WF_MAX_RANK - 1; g >= 0; rest /= launch->grid[g--])
            thread.point[g] = rest % launch->grid[g];
        if (starts) {
            const int64_t *values = starts + launch->threads;
            thread.recalled = values + starts[position];
            thread.recalled_end = values + (position + 1 < launch->threads ? starts[position + 1] : count);
        }
        zero_locals(program);
        run_block(&thread, &program->body);
        progress_add(&reference->progress, 1);
    }
    vector_clear(context, &fetched);
}
