// The IR as text, for `weftc --dump`.
#include "ir/ir.h"

#include <inttypes.h>
#include <string.h>

static void print_values(FILE *out, ir_values values, bool with_types)
{
    for (int k = 0; k < values.count; k++) {
        const ir_value *value = values.items[k];
        fputs(k ? ", " : "", out);
        if (!ir_is_constant(value))
            fprintf(out, "%%%s%s%d", value->name ? value->name : "", value->name ? "." : "", value->id);
        else if (ir_is_real(value->type))
            fprintf(out, "%.*g", value->type == WF_SCALAR_F32 ? 9 : 17, value->real);
        else
            fprintf(out, "%" PRId64, value->integer);
        if (with_types)
            fprintf(out, ":%s", ir_type_name(value->type));
    }
}

static void print_operation(FILE *out, const ir_instruction *instruction)
{
    static const char *const opcodes[IR_OPCODE_COUNT] = {
        [IR_THREAD] = "thread", [IR_ARGUMENT] = "argument", [IR_EXTENT] = "extent", [IR_DECLARE] = "declare",
        [IR_CHECK] = "check",   [IR_REQUIRE] = "require",   [IR_PRINT] = "print",   [IR_LOAD] = "load",
        [IR_STORE] = "store",   [IR_UPDATE] = "update",     [IR_IF] = "if",         [IR_LOOP] = "loop",
        [IR_CUSTOM] = "custom", [IR_PUSH] = "push",         [IR_POP] = "pop",       [IR_LANE_MAX] = "lane_max",
        [IR_MARK] = "mark",     [IR_ROLLBACK] = "rollback", [IR_RECALL] = "recall", [IR_SLOPES] = "slopes",
        [IR_SPREAD] = "spread"};
    static const char *const updates[] = {"add", "min", "max", "compound"};
    static const char *const spaces[] = {"array", "local", "table", "gradient", "result"};
    ir_opcode opcode = instruction->opcode;
    const ir_memory *memory = instruction->memory;
    fputs(opcode == IR_PRIMITIVE ? primitives[instruction->primitive].name : opcodes[opcode], out);
    if (opcode == IR_UPDATE)
        fprintf(out, ".%s", updates[instruction->update]);
    if (ir_is_access(instruction))
        fprintf(out, ".%s%s", ir_type_name(instruction->scalar), instruction->journaled ? ".journaled" : "");
    if (memory)
        fprintf(out, " %s %s.%d", spaces[memory->space], memory->name ? memory->name : "", memory->id);
    if (opcode == IR_THREAD || opcode == IR_EXTENT || opcode == IR_DECLARE)
        fprintf(out, " axis %d", instruction->axis);
    if (opcode == IR_ARGUMENT)
        fprintf(out, " at %" PRId64, instruction->offset);
    if (opcode == IR_PUSH || opcode == IR_POP)
        fprintf(out, " #%d", opcode == IR_POP ? instruction->partner->id : instruction->id);
    if (instruction->text)
        fprintf(out, " \"%.*s\"", (int)strcspn(instruction->text, "\n"), instruction->text);
}

static void print_block(FILE *out, const ir_block *block)
{
    int indent = 4 * block->depth;
    fputs(" {", out);
    if (block->parameters.count) {
        fputc(' ', out);
        print_values(out, block->parameters, true);
        fputs(" ->", out);
    }
    fputc('\n', out);
    IR_EACH (instruction, block) {
        fprintf(out, "%*s", indent + 4, "");
        print_values(out, instruction->results, true);
        fputs(instruction->results.count ? " = " : "", out);
        print_operation(out, instruction);
        fputs(instruction->operands.count ? " " : "", out);
        print_values(out, instruction->operands, false);
        for (int b = 0; b < ir_block_count(instruction); b++)
            print_block(out, instruction->blocks[b]);
        fprintf(out, " ; line %d\n", instruction->position.line);
    }
    if (block->yields.count) {
        fprintf(out, "%*syield ", indent + 4, "");
        print_values(out, block->yields, false);
        fputc('\n', out);
    }
    fprintf(out, "%*s}", indent, "");
}

void ir_print(FILE *out, const ir_function *function)
{
    fprintf(out, "kernel %s", function->kernel->name);
    print_block(out, function->body);
    fputc('\n', out);
}
