// A launch during a search: it runs on its device, and is traced if it leaves a NaN or an infinity.
#include "inspect/finite.h"
#include "inspect/tracer.h"

#include <stdio.h>
#include <string.h>

// The tracer's maths functions are not the device's, so it may take several roundings to meet the same fault.
#define MOST_JITTERS 16

struct trial {
    struct tracer tracer;
    struct heap heap;
    bool is_forward;
    uint64_t outputs;                     // the arrays, or the gradients, that the call changes
    struct excerpt before[WF_MAX_ARRAYS]; // of those
    struct survey after[WF_MAX_ARRAYS];
};

static const struct operand *operand_of(const struct trial *trial, int array)
{
    return &trial->tracer.call->launch->step.operands[array];
}

// The bytes of an array, counted from its start, that the launch may write, or may touch at all.
static struct range reach_of(const struct trial *trial, int array, bool written)
{
    const struct operand *operand = operand_of(trial, array);
    struct range bytes = written ? operand->write : range_hull(operand->read, operand->write);
    int64_t start = operand->array->layout.offset;
    return range_is_empty(bytes) ? NO_RANGE : (struct range){bytes.begin - start, bytes.end - start};
}

static struct excerpt fetch(struct trial *trial, const char *memory, struct range range, bool is_blank)
{
    wf_context *context = trial->tracer.context;
    char *bytes = memory ? weft_heap_allocate(context, &trial->heap, (size_t)range_size(range), 1) : NULL;
    if (bytes && !is_blank && !range_is_empty(range))
        weft_transfer_bytes(context, bytes, memory + range.begin, (struct range){0, range_size(range)});
    return (struct excerpt){bytes, range};
}

// Of the elements that the call may change.
static struct survey survey_output(const struct trial *trial, int array, struct excerpt now, const char *before)
{
    wf_dtype dtype = operand_of(trial, array)->array->layout.dtype;
    struct range changed = reach_of(trial, array, trial->is_forward);
    if (range_is_empty(changed) || trial->tracer.context->status != WF_OK)
        return (struct survey){0};
    int64_t skipped = changed.begin - now.range.begin, size = (int64_t)dtype->size;
    struct survey found =
        weft_survey(dtype, now.bytes + skipped, before ? before + skipped : NULL, range_size(changed) / size);
    found.element += changed.begin / size;
    return found;
}

static void find_suspects(struct trial *trial, uint64_t wanted)
{
    for (uint64_t rest = trial->outputs & wanted; rest; rest &= rest - 1) {
        int k = lowest(rest);
        const wf_argument *argument = &trial->tracer.call->arguments[k];
        if (!operand_of(trial, k)->array->is_real)
            continue;
        struct excerpt now =
            fetch(trial, trial->is_forward ? argument->data : argument->gradient, trial->before[k].range, false);
        bool keeps_some = trial->is_forward && !(operand_of(trial, k)->flags & OPERAND_COMPLETE);
        if (!survey_output(trial, k, now, keeps_some ? trial->before[k].bytes : NULL).count)
            continue;
        trial->tracer.suspects |= bit(k);
        trial->after[k] = survey_output(trial, k, now, NULL);
    }
}

static struct excerpt *output_of(struct trial *trial, int array)
{
    return trial->is_forward ? &trial->tracer.data[array] : &trial->tracer.gradients[array];
}

// The outputs get only room, which each attempt fills.
static void fetch_arrays(struct trial *trial)
{
    struct tracer *tracer = &trial->tracer;
    for (int k = 0; k < tracer->call->launch->step.operand_count; k++) {
        const wf_argument *argument = &tracer->call->arguments[k];
        struct range reach = reach_of(trial, k, false);
        tracer->data[k] = fetch(trial, argument->source, reach, trial->is_forward && (trial->outputs & bit(k)));
        if (trial->is_forward)
            continue;
        tracer->gradients[k] = fetch(trial, argument->gradient, reach, true);
        tracer->results[k] = fetch(trial, argument->result, reach_of(trial, k, true), false);
    }
}

// Returns a suspect that has more NaNs and infinities than the tracer was content to write, or -1.
static int attempt(struct trial *trial)
{
    for (uint64_t rest = trial->outputs; rest; rest &= rest - 1) {
        const struct excerpt *before = &trial->before[lowest(rest)];
        memcpy(output_of(trial, lowest(rest))->bytes, before->bytes, (size_t)range_size(before->range));
    }
    if (weft_trace(&trial->tracer))
        return -1;
    for (uint64_t rest = trial->tracer.suspects; rest; rest &= rest - 1) {
        int k = lowest(rest);
        if (survey_output(trial, k, *output_of(trial, k), NULL).count < trial->after[k].count)
            return k;
    }
    return -1;
}

// ---- Words

static const char *const primitive_names[OP_COUNT] = {
#define OPERATION(id, name, ...) #name,
#define FUNCTION(id, name, ...) #name,
#include "ir/primitives.def"
};

static void describe_element(FILE *out, const struct trial *trial, int array, int64_t element, bool is_gradient)
{
    const struct operand *operand = operand_of(trial, array);
    fprintf(out, "%selement %s of '%s'", is_gradient ? "the gradient of " : "",
            weft_point_text(operand->array->shape.rank, operand->array->shape.extent, element).text, operand->name);
}

// A form has A, B and C for the operands, F for the primitive's name and T for the type.
static void describe_operation(FILE *out, const struct blame *blame)
{
    static const char *const forms[OP_COUNT] = {
        [OP_ADD] = "A + B",         [OP_SUB] = "A - B",        [OP_MUL] = "A * B",
        [OP_SCALE] = "A * B",       [OP_CHAIN] = "A * B",      [OP_DIV] = "A / B",
        [OP_FMA] = "A * B + C",     [OP_MULADD] = "A * B + C", [OP_SCALE_ADD] = "A * B + C",
        [OP_RSQRT] = "1 / sqrt(A)", [OP_CONVERT] = "A as a T", [OP_ROUND_TO_HALF] = "A as a wf_half"};
    const struct instruction *instruction = blame->instruction;
    const char *form = forms[blame->operation];
    form = form ? form : instruction->operands.count == 1 ? "F(A)" : "F(A, B)";
    bool narrows = blame->operation == OP_CONVERT && blame->type == WF_SCALAR_F32;
    for (; *form; form++) {
        if (*form >= 'A' && *form <= 'C')
            fputs(weft_real_text(blame->operands[*form - 'A'], narrows ? WF_SCALAR_F64 : blame->type).text, out);
        else if (*form == 'F')
            fputs(primitive_names[blame->operation], out);
        else if (*form == 'T')
            fputs(blame->type == WF_SCALAR_F16 ? "wf_half" : blame->type == WF_SCALAR_F32 ? "float" : "double", out);
        else
            fputc(*form, out);
    }
}

static void describe_blame(FILE *out, const struct trial *trial)
{
    const struct tracer *tracer = &trial->tracer;
    const struct blame *blame = &tracer->blame;
    const struct launch *launch = tracer->call->launch;
    const struct variable *variable = blame->instruction->variable;
    source_position position = blame->instruction->position;
    fprintf(out, "%s:%d: %s: ", position.file, position.line, launch->kernel->name);
    if (!trial->is_forward)
        fprintf(out, "in the adjoint%s%s, ", position.reversed ? " of " : "",
                position.reversed ? primitive_names[position.reversed - 1] : "");
    if (blame->operation == OP_COUNT)
        describe_element(out, trial, variable->array, blame->element, variable->space == IR_GRADIENT);
    else
        describe_operation(out, blame);
    fprintf(out, " %s %s, which reaches ", blame->operation == OP_COUNT ? "is already" : "gives",
            weft_real_text(blame->result, blame->type).text);
    describe_element(out, trial, tracer->array, tracer->element, !trial->is_forward);
    fprintf(out, ", in thread %s of", weft_point_text(launch->grid_rank, launch->grid, tracer->thread).text);
}

static void describe_unexplained(FILE *out, const struct trial *trial, int array)
{
    const wf_kernel *kernel = trial->tracer.call->launch->kernel;
    fprintf(out, "%s:%d: %s: ", kernel->file, kernel->line, kernel->name);
    describe_element(out, trial, array, trial->after[array].element, !trial->is_forward);
    fprintf(out, " becomes %s through the order of a sum or the last bits of a function, in",
            weft_real_text(trial->after[array].value, WF_SCALAR_F64).text);
}

static void explain(struct trial *trial, struct finding *finding)
{
    struct tracer *tracer = &trial->tracer;
    tracer->program = weft_tracer_read(tracer->context, &trial->heap, tracer->call);
    fetch_arrays(trial);
    int unexplained = 0;
    for (; unexplained >= 0 && tracer->jitter < MOST_JITTERS && tracer->context->status == WF_OK; tracer->jitter++)
        unexplained = attempt(trial);
    if (tracer->context->status != WF_OK || (unexplained < 0 && !tracer->blame.instruction))
        return;
    memset(finding->text, 0, sizeof finding->text);
    FILE *out = fmemopen(finding->text, sizeof finding->text - 1, "w");
    if (!out) {
        weft_report(tracer->context, WF_ERROR_MEMORY, "out of memory for a message");
        return;
    }
    if (unexplained < 0)
        describe_blame(out, trial);
    else
        describe_unexplained(out, trial, unexplained);
    fclose(out);
    finding->step = &tracer->call->launch->step;
}

wf_status weft_launch_traced(wf_context *context, struct launch_call *call)
{
    struct search *search = context->inspection.search;
    if (!search->wanted)
        return context->device->launch(context, call);
    struct trial trial = {.tracer = {.context = context, .call = call}, .is_forward = call->pass == PASS_FORWARD};
    for (int k = 0; k < call->launch->step.operand_count; k++) {
        const wf_argument *argument = &call->arguments[k];
        const struct operand *operand = operand_of(&trial, k);
        if (trial.is_forward ? range_is_empty(operand->write) : !(call->gradients & bit(k)))
            continue;
        bool is_unset = trial.is_forward && range_is_empty(operand->read) && operand_replaces_all(operand);
        trial.outputs |= bit(k);
        trial.before[k] = fetch(&trial, trial.is_forward ? argument->source : argument->gradient,
                                reach_of(&trial, k, false), is_unset || (call->blank & bit(k)));
    }
    if (context->status == WF_OK && context->device->launch(context, call) == WF_OK)
        find_suspects(&trial, search->wanted);
    if (context->status == WF_OK && trial.tracer.suspects)
        explain(&trial, &search->finding);
    weft_heap_clear(context, &trial.heap);
    return context->status;
}
