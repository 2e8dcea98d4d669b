// The tracer's interpreter.
#include "inspect/tracer.h"

#include <math.h>
#include <string.h>

double exp10(double x); // not in ISO C

struct cell {
    wf_scalar type;
    union {
        int64_t integer;
        double real;
    };
    struct blame blame;
};

// What a journaled store overwrote.
struct undo {
    void *address;
    size_t bytes;
    struct cell contents;
};

struct thread {
    struct tracer *tracer;
    int64_t point[WF_MAX_RANK];
    const int64_t *recalled;
    int64_t recalled_count;
    struct vector stack, journal;
};

static void set_cell(void *cell, wf_scalar type, uint64_t bits)
{
    *(struct cell *)cell = (struct cell){.type = type, .integer = (int64_t)bits};
}

const struct program *weft_tracer_read(wf_context *context, struct heap *heap, const struct launch_call *call)
{
    const wf_kernel *kernel = call->launch->kernel;
    return weft_program_read(context, heap, kernel, call->pass == PASS_FORWARD ? kernel->forward : kernel->adjoint,
                             (struct cell_type){sizeof(struct cell), set_cell});
}

static struct cell *cell_in(struct registers list, int k)
{
    return list.items[k];
}

// ---- Arithmetic

static double rounded(double value, wf_scalar type)
{
    return type == WF_SCALAR_F64 ? value : type == WF_SCALAR_F32 ? (float)value : (double)(_Float16)value;
}

static double evaluate(primitive_id operation, double a, double b, double c)
{
    switch (operation) {
        // clang-format off
#define OPERATION(...)
#define OPERANDS_1 (a)
#define OPERANDS_2 (a, b)
#define FUNCTION(id, name, arity, ...) case OP_##id: return name OPERANDS_##arity;
#include "ir/primitives.def"
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return a * b;
    case OP_DIV: return a / b;
    case OP_NEG: return -a;
    case OP_ABS: return fabs(a);
    case OP_MIN: return fmin(a, b);
    case OP_MAX: return fmax(a, b);
    case OP_COPYSIGN: return copysign(a, b);
    case OP_FMA: case OP_MULADD: return fma(a, b, c);
    case OP_SQRT: return sqrt(a);
    case OP_RSQRT: return 1 / sqrt(a);
    case OP_FLOOR: return floor(a);
    case OP_CEIL: return ceil(a);
    case OP_TRUNC: return trunc(a);
    case OP_ROUND: return round(a);
    case OP_RINT: return rint(a);
    case OP_ROUND_TO_HALF: return rounded(a, WF_SCALAR_F16);
    case OP_CHAIN:
    case OP_SCALE: return a != 0 && b != 0 ? a * b : 0;
    case OP_SCALE_ADD: return a != 0 && b != 0 ? fma(a, b, c) : c;
    default: return a;
        // clang-format on
    }
}

// Equal results get equal errors, so an adjoint still recomputes what it computed before.
static double evaluate_with_jitter(uint64_t jitter, const struct blame *step)
{
    const double *operands = step->operands;
    if (step->operation == OP_MULADD && jitter % 2)
        return rounded(operands[0] * operands[1], step->type) + operands[2];
    struct cell result = {.real = evaluate(step->operation, operands[0], operands[1], operands[2])};
    bool is_function = step->operation > OP_CONVERT;
    if (jitter < 2 || (step->operation != OP_RSQRT && !is_function))
        return result.real;
    return result.real *
           (1 + scrambled((uint64_t)result.integer + jitter) * (step->type == WF_SCALAR_F64 ? 0x1p-51 : 0x1p-22));
}

// `step` says what is done, and gets the numbers. Going forwards, an infinity that the kernel was given is passed on
// without blame.
static struct cell compute(const struct tracer *tracer, struct blame step, const struct cell *const *operands,
                           int count)
{
    for (int k = 0; k < count; k++)
        step.operands[k] = operands[k]->real;
    step.result = rounded(evaluate_with_jitter(tracer->jitter, &step), step.type);
    struct cell result = {.type = step.type, .real = step.result};
    if (isfinite(result.real))
        return result;
    bool was_given = false;
    for (int k = 0; k < count; k++) {
        was_given |= isinf(operands[k]->real) != 0;
        if (operands[k]->blame.instruction && (!result.blame.instruction || isnan(operands[k]->real)))
            result.blame = operands[k]->blame;
    }
    if (!result.blame.instruction && (isnan(result.real) || !was_given || tracer->call->pass != PASS_FORWARD))
        result.blame = step;
    return result;
}

static int64_t integer_result(primitive_id operation, wf_scalar type, const struct cell *a, const struct cell *b)
{
    if (!ir_is_real(a->type))
        return weft_integer_wrap(weft_integer_apply(operation, a->type, a->integer, b->integer), type);
    if (operation != OP_CONVERT)
        return isunordered(a->real, b->real)
                   ? operation == OP_NE
                   : weft_integer_apply(operation, WF_SCALAR_I32, a->real > b->real, a->real < b->real);
    if (type == WF_SCALAR_U64 && a->real >= 0 && a->real < 0x1p64)
        return (int64_t)(uint64_t)a->real;
    return weft_integer_wrap(fabs(a->real) < 0x1p63 ? (int64_t)a->real : INT64_MIN, type);
}

static void apply(const struct tracer *tracer, const struct instruction *instruction)
{
    int count = instruction->operands.count;
    const struct cell *operands[MAX_ARITY];
    for (int k = 0; k < MAX_ARITY; k++)
        operands[k] = cell_in(instruction->operands, k < count ? k : 0);
    struct cell *result = cell_in(instruction->results, 0);
    primitive_id operation = (primitive_id)instruction->variant;
    if (operation == OP_SELECT)
        *result = *operands[operands[0]->integer ? 1 : 2];
    else if (!ir_is_real(result->type))
        result->integer = integer_result(operation, result->type, operands[0], operands[1]);
    else if (ir_is_real(operands[0]->type))
        *result =
            compute(tracer, (struct blame){.instruction = instruction, .operation = operation, .type = result->type},
                    operands, (int)smaller(count, MAX_ARITY));
    else
        result->real = rounded(operands[0]->type == WF_SCALAR_U64 ? (double)(uint64_t)operands[0]->integer
                                                                  : (double)operands[0]->integer,
                               result->type);
}

// ---- Memory

// A NaN is blamed on the instruction that first meets it.
static void blame_move(const struct tracer *tracer, const struct instruction *instruction, int64_t element,
                       struct cell *cell)
{
    if (ir_is_real(cell->type) && !cell->blame.instruction &&
        (isnan(cell->real) ||
         (isinf(cell->real) && tracer->call->pass != PASS_FORWARD && instruction->variable->space == IR_GRADIENT)))
        cell->blame = (struct blame){instruction, OP_COUNT, cell->type, element, {0}, cell->real};
}

// NULL reads as zero.
static void load(struct cell *cell, wf_scalar scalar, const char *bytes)
{
    set_cell(cell, cell->type, 0);
    if (bytes && ir_is_real(scalar)) {
        weft_convert(WF_SCALAR_F64, &cell->real, scalar, bytes);
    } else if (bytes) {
        memcpy(&cell->integer, bytes, wf_scalar_size(scalar));
        cell->integer = weft_integer_wrap(cell->integer, scalar);
    }
}

static bool keep(struct thread *thread, const struct instruction *access, void *address, size_t bytes)
{
    if (access->opcode != IR_STORE || !access->variant)
        return true;
    struct undo *undo = weft_vector_extend(thread->tracer->context, &thread->journal, sizeof *undo);
    if (undo) {
        *undo = (struct undo){.address = address, .bytes = bytes};
        memcpy(&undo->contents, address, bytes);
    }
    return undo != NULL;
}

static void roll_back(struct thread *thread, int64_t mark)
{
    while ((int64_t)thread->journal.size > mark) {
        thread->journal.size -= sizeof(struct undo);
        const struct undo *undo = (const struct undo *)(thread->journal.bytes + thread->journal.size);
        memcpy(undo->address, &undo->contents, undo->bytes);
    }
}

static bool access_variable(struct thread *thread, const struct instruction *access)
{
    int64_t index = cell_in(access->operands, 0)->integer;
    if (index < 0 || index >= access->variable->length)
        return false;
    struct cell *held = (struct cell *)access->variable->cells + index;
    if (!keep(thread, access, held, sizeof *held))
        return false;
    if (access->opcode == IR_LOAD)
        *cell_in(access->results, 0) = *held;
    else
        *held = *cell_in(access->operands, 2);
    return true;
}

// What a store or an update leaves in place of `old`.
static struct cell combine(const struct tracer *tracer, const struct instruction *access, const struct cell *old,
                           const struct cell *value)
{
    ir_update kind = (ir_update)(access->variant % ENCODED_REMEMBERS);
    primitive_id operation = access->opcode == IR_STORE ? OP_CONVERT
                             : kind == IR_MIN           ? OP_MIN
                             : kind == IR_MAX           ? OP_MAX
                                                        : OP_ADD;
    const struct cell *operands[] = {access->opcode == IR_STORE ? value : old, value};
    if (ir_is_real(access->scalar))
        return compute(tracer, (struct blame){.instruction = access, .operation = operation, .type = access->scalar},
                       operands, 2);
    return (struct cell){.integer = integer_result(operation, access->scalar, operands[0], value)};
}

// These return false if the thread stops.

static bool write_scalar(struct thread *thread, const struct instruction *access, int k, int64_t element, char *bytes)
{
    struct tracer *tracer = thread->tracer;
    const struct variable *variable = access->variable;
    const struct cell *value = cell_in(access->operands, variable->rank + 1 + k);
    struct cell old = {.type = value->type};
    load(&old, access->scalar, bytes);
    blame_move(tracer, access, element, &old);
    if (access->results.count)
        *cell_in(access->results, k) = old;
    struct cell next = combine(tracer, access, &old, value);
    if (next.blame.instruction && (tracer->suspects & bit(variable->array)) &&
        (variable->space == IR_GRADIENT || tracer->call->pass == PASS_FORWARD)) {
        tracer->blame = next.blame;
        tracer->array = variable->array;
        tracer->element = element;
        return false;
    }
    if (!keep(thread, access, bytes, wf_scalar_size(access->scalar)))
        return false;
    if (ir_is_real(access->scalar))
        weft_convert(access->scalar, bytes, WF_SCALAR_F64, &next.real);
    else
        memcpy(bytes, &next.integer, wf_scalar_size(access->scalar));
    return true;
}

static bool access_array(struct thread *thread, const struct instruction *access)
{
    struct tracer *tracer = thread->tracer;
    const struct variable *variable = access->variable;
    const wf_array *array = tracer->call->launch->step.operands[variable->array].array;
    const struct excerpt *excerpts = variable->space == IR_ARRAY      ? tracer->data
                                     : variable->space == IR_GRADIENT ? tracer->gradients
                                                                      : tracer->results;
    const struct excerpt *excerpt = &excerpts[variable->array];
    int64_t element = 0, size = (int64_t)wf_scalar_size(access->scalar);
    bool is_inside = excerpt->bytes != NULL;
    for (int a = 0; a < variable->rank && is_inside; a++) {
        int64_t index = cell_in(access->operands, a)->integer;
        is_inside = index >= 0 && index < array->shape.extent[a];
        element = is_inside ? element * array->shape.extent[a] + index : 0;
    }
    int64_t offset = element * (int64_t)array->layout.dtype->size + cell_in(access->operands, variable->rank)->integer;
    int width = access->opcode == IR_LOAD ? access->results.count : access->operands.count - variable->rank - 1;
    for (int k = 0; k < width; k++, offset += size) {
        bool is_held = is_inside && range_contains(excerpt->range, (struct range){offset, offset + size});
        char *bytes = is_held ? excerpt->bytes + (offset - excerpt->range.begin) : NULL;
        if (access->opcode == IR_LOAD) {
            load(cell_in(access->results, k), access->scalar, bytes);
            blame_move(tracer, access, element, cell_in(access->results, k));
        } else if (bytes && !write_scalar(thread, access, k, element, bytes)) {
            return false;
        }
    }
    return true;
}

static bool push(struct thread *thread, struct registers values)
{
    struct cell *frame =
        weft_vector_extend(thread->tracer->context, &thread->stack, (size_t)values.count * sizeof *frame);
    for (int k = 0; frame && k < values.count; k++)
        frame[k] = *cell_in(values, k);
    return thread->tracer->context->status == WF_OK;
}

static void pop(struct thread *thread, struct registers values)
{
    thread->stack.size -= (size_t)values.count * sizeof(struct cell);
    for (int k = 0; k < values.count; k++)
        *cell_in(values, k) = ((const struct cell *)(thread->stack.bytes + thread->stack.size))[k];
}

// ---- Control

static void copy_all(struct registers targets, struct registers sources)
{
    for (int k = 0; k < targets.count; k++)
        *cell_in(targets, k) = *cell_in(sources, k);
}

static bool run_block(struct thread *thread, const struct block *block);

static bool run_construct(struct thread *thread, const struct instruction *construct)
{
    bool is_loop = construct->opcode == IR_LOOP;
    const struct block *block = &construct->blocks[!is_loop && !cell_in(construct->operands, 0)->integer];
    copy_all(block->parameters, construct->operands);
    while (run_block(thread, block)) {
        copy_all(construct->results, block->yields);
        if (!is_loop || !cell_in(block->yields, construct->results.count)->integer)
            return true;
        copy_all(block->parameters, construct->results);
    }
    return false;
}

// The result of an instruction that gives one integer.
static int64_t given_integer(const struct thread *thread, const struct instruction *instruction)
{
    if (instruction->opcode == IR_THREAD)
        return thread->point[instruction->variant];
    if (instruction->opcode == IR_EXTENT)
        return thread->tracer->call->arguments[instruction->variable->array].extent[instruction->variant];
    if (instruction->opcode == IR_MARK)
        return (int64_t)thread->journal.size;
    int64_t operand = cell_in(instruction->operands, 0)->integer;
    if (instruction->opcode == IR_RECALL)
        return operand < thread->recalled_count ? thread->recalled[operand] : 0;
    return operand;
}

static bool run_instruction(struct thread *thread, const struct instruction *instruction)
{
    switch (instruction->opcode) {
    case IR_PRIMITIVE:
        apply(thread->tracer, instruction);
        return true;
    case IR_ARGUMENT:
        load(cell_in(instruction->results, 0), instruction->scalar,
             thread->tracer->call->launch->values + instruction->variant);
        return true;
    case IR_LOAD:
    case IR_STORE:
    case IR_UPDATE:
        return (encodes_contents(instruction->variable->space) ? access_variable : access_array)(thread, instruction);
    case IR_IF:
    case IR_LOOP:
        return run_construct(thread, instruction);
    case IR_PUSH:
        return push(thread, instruction->operands);
    case IR_POP:
        pop(thread, instruction->results);
        return true;
    case IR_ROLLBACK:
        roll_back(thread, cell_in(instruction->operands, 0)->integer);
        return true;
    default: // the launch has printed, and passed its checks
        if (instruction->results.count)
            cell_in(instruction->results, 0)->integer = given_integer(thread, instruction);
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

static void run_thread(struct thread *thread, int64_t position)
{
    const struct program *program = thread->tracer->program;
    const int64_t *grid = thread->tracer->call->launch->grid;
    for (int g = WF_MAX_RANK - 1; g >= 0; position /= grid[g--])
        thread->point[g] = position % grid[g];
    for (const struct variable *local = program->variables; local < program->variables + program->variable_count;
         local++)
        for (int64_t k = 0; local->space == IR_LOCAL && k < local->length; k++)
            set_cell((struct cell *)local->cells + k, local->type, 0);
    thread->stack.size = thread->journal.size = 0;
    run_block(thread, &program->body);
}

bool weft_trace(struct tracer *tracer)
{
    wf_context *context = tracer->context;
    const struct launch *launch = tracer->call->launch;
    struct thread thread = {.tracer = tracer};
    struct vector fetched = {0};
    int64_t count = 0;
    const int64_t *starts =
        tracer->call->pass == PASS_FORWARD ? NULL : weft_launch_recall(context, launch, &fetched, &count);
    for (int64_t k = 0; k < launch->threads && !tracer->blame.instruction && context->status == WF_OK; k++) {
        if (starts) {
            thread.recalled = starts + launch->threads + starts[k];
            thread.recalled_count = count - starts[k];
        }
        tracer->thread = k;
        run_thread(&thread, k);
    }
    vector_clear(context, &fetched);
    vector_clear(context, &thread.stack);
    vector_clear(context, &thread.journal);
    return tracer->blame.instruction != NULL;
}
