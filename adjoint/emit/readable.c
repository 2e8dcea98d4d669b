// `weftc --print-adjoint`: a kernel's adjoint as a C function for one thread, with the user's names.
#include "emit/readable.h"

#include "emit/emit.h"
#include "emit/text.h"
#include "ir/copier.h"
#include "ir/fold.h"
#include "optimize/optimize.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_PHRASE = 56, MAX_REPEATED_PHRASE = 24, MANY_USES = 2 };

// ---- The function of one thread

typedef struct loner {
    ir_copier copier;
    bool *counts_trips; // by value
} loner;

// Leaves out checks and prints, and the waiting for other lanes' longer loops.
static bool run_alone(ir_copier *copier, const ir_instruction *instruction)
{
    bool *counts_trips = ((loner *)copier)->counts_trips;
    ir_opcode opcode = instruction->opcode;
    ir_value *const *operands = instruction->operands.items;
    if (opcode == IR_LANE_MAX && !ir_is_constant(operands[0]))
        counts_trips[operands[0]->id] = true;
    if (opcode == IR_LANE_MAX || opcode == IR_CHECK)
        ir_bind(copier, instruction->results.items[0], ir_mapped(copier, operands[0]));
    else if (opcode == IR_PRIMITIVE && instruction->primitive == OP_LT && !ir_is_constant(operands[1]) &&
             counts_trips[operands[1]->id])
        ir_bind(copier, instruction->results.items[0], ir_integer(&copier->builder, WF_SCALAR_BOOL, true));
    else
        return opcode == IR_PRINT || opcode == IR_REQUIRE;
    return true;
}

static ir_function *for_one_thread(const ir_function *adjoint)
{
    loner self = {ir_begin_copy(adjoint, run_alone), ARENA_NEW(adjoint->kernel->arena, bool, adjoint->value_count)};
    return simplify(ir_copy_function(&self.copier, adjoint));
}

// ---- Statements

static void note_use(narrator *self, const ir_value *value, const ir_block *block, const ir_instruction *user,
                     bool is_repeated)
{
    if (ir_is_constant(value))
        return;
    self->uses[value->id] += is_repeated || ir_home(value) != block ? MANY_USES : 1;
    self->users[value->id] = user;
}

static void count_uses(narrator *self, const ir_function *function)
{
    IR_WALK (user, function) {
        for (int k = 0; k < user->operands.count; k++)
            note_use(self, user->operands.items[k], user->parent, user,
                     ir_is_access(user) && k < ir_address_length(user) && ir_access_width(user) > 1);
        for (int b = 0; b < ir_block_count(user); b++)
            for (int k = 0; k < user->blocks[b]->yields.count; k++)
                note_use(self, user->blocks[b]->yields.items[k], user->blocks[b], NULL, false);
    }
}

// `source` is the instruction whose line the statement comes from, or NULL.
static void say(narrator *self, const ir_instruction *source, const char *statement)
{
    fprintf(self->out, "%*s%s", indentation(self->indent), "", statement);
    if (source && source->position.line != self->line)
        fprintf(self->out, " // line %d", self->line = source->position.line);
    fputc('\n', self->out);
}

static const char *declare(narrator *self, const ir_instruction *source, const ir_value *value, const char *name,
                           const char *first)
{
    name = fresh_name(self, name);
    say(self, source, TEXT(self, "%s %s%s%s;", c_type_name(value->type), name, first ? " = " : "", first ? first : ""));
    self->phrases[value->id] = (phrase){name, BINDS_TIGHTLY};
    return name;
}

// For a value that stays the same wherever its text is put. Of a chain of values with one name, the last gets it.
static void define(narrator *self, const ir_value *value, phrase meaning, bool is_cheap)
{
    const ir_instruction *user = self->users[value->id];
    const char *next_name = user && user->results.count == 1 ? user->results.items[0]->name : NULL;
    bool is_single = self->uses[value->id] == 1;
    bool is_a_stage = is_single && value->name && (!user || (next_name && strcmp(next_name, value->name) == 0));
    size_t longest = is_single ? MAX_PHRASE : is_cheap ? MAX_REPEATED_PHRASE : 0;
    if ((!value->name || is_a_stage) && strlen(meaning.text) <= longest)
        self->phrases[value->id] = meaning;
    else
        declare(self, value->definition, value, value->name, meaning.text);
}

static void tell_primitive(narrator *self, const ir_instruction *instruction)
{
    const ir_value *result = instruction->results.items[0];
    bool is_shift =
        instruction->primitive == OP_ADD && !ir_is_real(result->type) && ir_is_constant(instruction->operands.items[1]);
    define(self, result, primitive_phrase(self, instruction), is_shift || instruction->primitive == OP_NEG);
}

static void tell_given(narrator *self, const ir_instruction *instruction)
{
    const ir_value *result = instruction->results.items[0];
    if (instruction->opcode == IR_ARGUMENT)
        self->phrases[result->id] = (phrase){argument_phrase(self, instruction), BINDS_TIGHTLY};
    else if (instruction->opcode == IR_THREAD)
        define(self, result, (phrase){TEXT(self, "wf_tid%d", instruction->axis), BINDS_TIGHTLY}, true);
    else if (instruction->opcode == IR_RECALL)
        define(self, result,
               (phrase){TEXT(self, "wf_remembered[%s]", phrase_of(self, instruction->operands.items[0], BINDS_CHOICE)),
                        BINDS_TIGHTLY},
               true);
    else
        declare(self, instruction, result, "mark", "wf_journal.count");
}

static void tell_load(narrator *self, const ir_instruction *load)
{
    for (int k = 0; k < load->results.count; k++) {
        const ir_value *result = load->results.items[k];
        if (!self->uses[result->id])
            continue;
        const char *place = place_phrase(self, load, k);
        if (self->written[load->memory->id] || load->scalar != result->type)
            declare(self, load, result, result->name, place);
        else
            define(self, result, (phrase){place, BINDS_TIGHTLY}, true);
    }
}

// An adjoint's only updates are sums.
static void tell_write(narrator *self, const ir_instruction *write)
{
    for (int k = 0; k < ir_access_width(write); k++) {
        const ir_value *value = write->operands.items[ir_address_length(write) + k];
        const char *place = place_phrase(self, write, k);
        phrase term = value_phrase(self, value);
        if (write->journaled)
            say(self, write, TEXT(self, "WF_SET(wf_journal, %s, %s);", place, term.text));
        else if (write->opcode == IR_STORE)
            say(self, write, TEXT(self, "%s = %s;", place, term.text));
        else if (!ir_equals(value, -0.0))
            say(self, write,
                TEXT(self, "%s %c= %s;", place, is_negated(term) ? '-' : '+', term.text + is_negated(term)));
    }
}

static void tell_stack(narrator *self, const ir_instruction *instruction)
{
    ir_values operands = instruction->operands, results = instruction->results;
    if (instruction->opcode == IR_ROLLBACK)
        say(self, instruction,
            TEXT(self, "WF_UNDO(wf_journal, %s);", phrase_of(self, operands.items[0], BINDS_CHOICE)));
    for (int k = 0; instruction->opcode == IR_PUSH && k < operands.count; k++)
        say(self, instruction,
            TEXT(self, "WF_PUSH(wf_stack, %s, %s);", c_type_name(operands.items[k]->type),
                 phrase_of(self, operands.items[k], BINDS_CHOICE)));
    for (int k = results.count - 1; k >= 0; k--)
        declare(self, instruction, results.items[k], results.items[k]->name,
                TEXT(self, "WF_POP(wf_stack, %s)", c_type_name(results.items[k]->type)));
}

static void tell_block(narrator *self, const ir_block *block);

static bool mentions(const char *text, const char *name)
{
    size_t length = strlen(name);
    for (const char *found = strstr(text, name); found; found = strstr(found + 1, name))
        if (!isalnum((unsigned char)found[length]) && found[length] != '_' &&
            (found == text || (!isalnum((unsigned char)found[-1]) && found[-1] != '_')))
            return true;
    return false;
}

// Sets the variables as if all at once, since the value of one may mention another.
static void assign_all(narrator *self, ir_values variables, ir_value *const *values)
{
    const char **texts = ARENA_NEW(self->arena, const char *, variables.count);
    for (int k = 0; k < variables.count; k++) {
        texts[k] = phrase_of(self, values[k], BINDS_CHOICE);
        for (int earlier = 0; earlier < k; earlier++) {
            if (!mentions(texts[k], self->phrases[variables.items[earlier]->id].text))
                continue;
            const char *next = fresh_name(self, TEXT(self, "next_%s", self->phrases[variables.items[k]->id].text));
            say(self, NULL, TEXT(self, "%s %s = %s;", c_type_name(values[k]->type), next, texts[k]));
            texts[k] = next;
        }
    }
    for (int k = 0; k < variables.count; k++)
        if (strcmp(self->phrases[variables.items[k]->id].text, texts[k]) != 0)
            say(self, NULL, TEXT(self, "%s = %s;", self->phrases[variables.items[k]->id].text, texts[k]));
}

// If an arm only passes values on, the results start out as those.
static void tell_branch(narrator *self, const ir_instruction *branch)
{
    int idle = !branch->blocks[1]->first ? 1 : !branch->blocks[0]->first ? 0 : -1;
    for (int k = 0; k < branch->results.count; k++)
        declare(self, NULL, branch->results.items[k], branch->results.items[k]->name,
                idle < 0 ? NULL : phrase_of(self, branch->blocks[idle]->yields.items[k], BINDS_CHOICE));
    say(self, branch,
        TEXT(self, "if (%s%s) {", idle ? "" : "!",
             phrase_of(self, branch->operands.items[0], idle ? BINDS_CHOICE : BINDS_PREFIX)));
    for (int b = 0; b < 2; b++) {
        if (b == idle)
            continue;
        self->indent++;
        tell_block(self, branch->blocks[b]);
        assign_all(self, branch->results, branch->blocks[b]->yields.items);
        self->indent--;
        say(self, NULL, idle < 0 && b == 0 ? "} else {" : "}");
    }
}

// The results are the variables that the loop carries, as its last trip leaves them.
static void tell_loop(narrator *self, const ir_instruction *loop)
{
    const ir_block *body = loop->blocks[0];
    for (int k = 0; k < loop->results.count; k++) {
        const ir_value *parameter = body->parameters.items[k], *result = loop->results.items[k];
        const char *name = parameter->name ? parameter->name
                           : result->name  ? result->name
                                           : body->yields.items[k]->name;
        name = name || parameter->type != WF_SCALAR_I64 ? name : "trips";
        declare(self, NULL, parameter, name, phrase_of(self, loop->operands.items[k], BINDS_CHOICE));
        self->phrases[result->id] = self->phrases[parameter->id];
    }
    const char *more = fresh_name(self, "more");
    say(self, loop, TEXT(self, "for (bool %s = true; %s;) {", more, more));
    self->indent++;
    tell_block(self, body);
    say(self, NULL,
        TEXT(self, "%s = %s;", more, phrase_of(self, body->yields.items[loop->results.count], BINDS_CHOICE)));
    assign_all(self, body->parameters, body->yields.items);
    self->indent--;
    say(self, NULL, "}");
}

static void tell_block(narrator *self, const ir_block *block)
{
    static void (*const rules[IR_OPCODE_COUNT])(narrator *, const ir_instruction *) = {
        [IR_PRIMITIVE] = tell_primitive, [IR_THREAD] = tell_given, [IR_ARGUMENT] = tell_given, [IR_MARK] = tell_given,
        [IR_RECALL] = tell_given,        [IR_LOAD] = tell_load,    [IR_STORE] = tell_write,    [IR_UPDATE] = tell_write,
        [IR_IF] = tell_branch,           [IR_LOOP] = tell_loop,    [IR_PUSH] = tell_stack,     [IR_POP] = tell_stack,
        [IR_ROLLBACK] = tell_stack};
    IR_EACH (instruction, block)
        if (rules[instruction->opcode])
            rules[instruction->opcode](self, instruction);
}

// ---- The function

static bool has_opcode(const ir_function *function, ir_opcode opcode)
{
    IR_WALK (instruction, function)
        if (instruction->opcode == opcode || (opcode == IR_ROLLBACK && instruction->journaled))
            return true;
    return false;
}

// An extent that is neither a constant nor a parameter becomes one more parameter.
static const char *extent_phrase(narrator *self, const ir_memory *array, int axis, const char **list)
{
    if (array->extent[axis])
        return TEXT(self, "%" PRId64, array->extent[axis]);
    IR_EACH (declaration, self->compiled->forward->body) {
        if (declaration->opcode != IR_DECLARE || declaration->memory != array || declaration->axis != axis)
            continue;
        const ir_value *extent = declaration->operands.items[0];
        const ir_instruction *widening = ir_made_by_primitive(extent, OP_CONVERT);
        const ir_instruction *argument = ir_made_by(widening ? widening->operands.items[0] : extent, IR_ARGUMENT);
        if (argument)
            return argument_phrase(self, argument);
    }
    const char *name = fresh_name(self, TEXT(self, "%s_extent%d", array->name, axis));
    *list = TEXT(self, "%s, int64_t %s", *list, name);
    return name;
}

// Adds an array to a list of parameters, then its gradient, then for a minimum or a maximum what the launch left in it.
static const char *with_array(narrator *self, const char *list, const ir_parameter *parameter)
{
    const compiled_kernel *compiled = self->compiled;
    const ir_memory *array = parameter->array;
    const wf_array_parameter *use = &compiled->arrays[array->array];
    const char *axes = "[]";
    for (int axis = 1; axis < array->rank; axis++)
        axes = TEXT(self, "%s[%s]", axes, extent_phrase(self, array, axis, &list));
    const char *names[] = {[IR_ARRAY] = array->name, [IR_GRADIENT] = NULL, [IR_RESULT] = NULL};
    if ((compiled->real_inputs | compiled->real_outputs) & ir_array_bit(array))
        names[IR_GRADIENT] = fresh_name(self, TEXT(self, "adj_%s", array->name));
    if (names[IR_GRADIENT] && use->usage >= WF_USE_MIN)
        names[IR_RESULT] = fresh_name(self, TEXT(self, "%s_after", array->name));
    for (ir_space space = IR_ARRAY; space <= IR_RESULT; space++) {
        bool is_written = space == IR_GRADIENT || (space == IR_ARRAY && (use->traits & WF_ARRAY_REWRITES));
        if (names[space])
            list = TEXT(self, "%s,%s%s%s %s%s", list, space == IR_ARRAY ? "\n    " : " ", is_written ? "" : "const ",
                        parameter->spelling, names[space], axes);
    }
    for (int id = 0; id < compiled->kernel->memories.count; id++) {
        const ir_memory *memory = compiled->kernel->memories.items[id];
        if (names[memory->space] && memory->array == array->array)
            self->memory_names[id] = names[memory->space];
    }
    return list;
}

static void tell_signature(narrator *self, const ir_function *function)
{
    const ir_kernel *kernel = function->kernel;
    const char *list = "";
    for (int axis = 0; axis < self->compiled->rank; axis++)
        list = TEXT(self, "%s%sint wf_tid%d", list, axis ? ", " : "", axis);
    for (int k = 0; k < kernel->parameters.count; k++)
        fresh_name(self, kernel->parameters.items[k].name);
    for (int k = 0; k < kernel->parameters.count; k++) {
        const ir_parameter *parameter = &kernel->parameters.items[k];
        list = parameter->array ? with_array(self, list, parameter)
                                : TEXT(self, "%s,\n    %s %s", list, parameter->spelling, parameter->name);
    }
    fprintf(self->out, "void %s_adjoint(%s%s)\n{\n", kernel->name, list,
            has_opcode(function, IR_RECALL) ? ",\n    const int64_t wf_remembered[]" : "");
}

static void declare_memories(narrator *self, const ir_function *function)
{
    IR_WALK (access, function) {
        const ir_memory *memory = access->memory;
        if (!memory || self->memory_names[memory->id])
            continue;
        const char *name = self->memory_names[memory->id] = fresh_name(self, memory->name);
        bool is_table = memory->space == IR_TABLE;
        fprintf(self->out, "    %s%s %s[%" PRId64 "] = {", is_table ? "static const " : "", c_type_name(memory->type),
                name, memory->extent[0]);
        for (int64_t k = 0; is_table && k < memory->extent[0]; k++)
            fprintf(self->out, "%s%s",
                    !k      ? ""
                    : k % 8 ? ", "
                            : ",\n        ",
                    value_text(self->arena, memory->contents[k]));
        fputs(is_table ? "};\n" : "0};\n", self->out);
    }
}

static void tell_function(narrator *self, const ir_function *function)
{
    const char *trails[] = {has_opcode(function, IR_PUSH) ? "wf_stack" : NULL,
                            has_opcode(function, IR_ROLLBACK) ? "wf_journal" : NULL};
    for (int id = OP_SQRT; id < OP_COUNT; id++) // a variable must not hide a function
        fresh_name(self, primitives[id].name);
    tell_signature(self, function);
    for (int k = 0; k < 2; k++)
        if (trails[k])
            say(self, NULL, TEXT(self, "wf_trail %s = {0};", trails[k]));
    declare_memories(self, function);
    count_uses(self, function);
    tell_block(self, function->body);
    for (int k = 0; k < 2; k++)
        if (trails[k])
            say(self, NULL, TEXT(self, "wf_trail_free(&%s);", trails[k]));
    fputs("}\n", self->out);
}

void emit_readable_preamble(FILE *out, ir_kernels kernels, const char *stem)
{
    fputs("// Each function is one thread of an adjoint. Arrays hold what they held before the launch.\n"
          "#include <weft/printed_adjoint.h>\n",
          out);
    bool has_own_type = false;
    for (int k = 0; k < kernels.count; k++)
        for (int p = 0; p < kernels.items[k]->parameters.count; p++)
            has_own_type |= kernels.items[k]->parameters.items[p].is_own_type;
    if (has_own_type)
        fprintf(out, "\n#include \"%s.wf.h\"\n", stem);
}

void emit_readable(FILE *out, const compiled_kernel *compiled)
{
    const ir_kernel *kernel = compiled->kernel;
    fputc('\n', out);
    if (!compiled->adjoint) {
        fprintf(out, "// %s has no adjoint: it %s.\n", kernel->name,
                compiled->real_outputs ? "uses the old value from a floating-point atomic"
                                       : "writes no floating-point number");
        return;
    }
    if (compiled->count_ties)
        fputs("// The adjoint of a minimum or a maximum comes in divided by the number of values that tie.\n", out);
    const ir_function *function = for_one_thread(compiled->adjoint);
    arena *memory = kernel->arena;
    narrator self = {.out = out,
                     .arena = memory,
                     .compiled = compiled,
                     .phrases = ARENA_NEW(memory, phrase, function->value_count),
                     .uses = ARENA_NEW(memory, int, function->value_count),
                     .users = ARENA_NEW(memory, const ir_instruction *, function->value_count),
                     .written = ir_written_memories(function),
                     .memory_names = ARENA_NEW(memory, const char *, kernel->memories.count),
                     .indent = 1};
    tell_function(&self, function);
}
