// The intermediate representation: typed scalar SSA with structured control flow. It describes one thread.
//
// Values have the types BOOL, I32, U32, I64, U64, F32 and F64. The narrower scalars exist only in memory: a load widens
// them (to I32, or F16 to F32) and a store narrows them. A value is visible to the rest of its block, and to the blocks
// nested there.
#ifndef WEFTC_IR_H
#define WEFTC_IR_H

#include "ir/primitive.h"
#include "support/arena.h"
#include "support/diagnostic.h"

#include <stdio.h>
#include <weft/abi.h>

typedef struct ir_instruction ir_instruction;
typedef struct ir_block ir_block;

typedef struct ir_value {
    wf_scalar type;
    int id;                     // dense within its function; -1 for a constant, which belongs to no function
    ir_instruction *definition; // NULL for a constant; for a block's parameter, the instruction that has the block
    int index;                  // among the results or the parameters
    bool is_parameter;
    union { // of a constant. An I32 is sign-extended, a U32 zero-extended, and an F32 exactly a float.
        int64_t integer;
        double real;
    };
    const char *name; // the user's, or NULL
} ir_value;

typedef LIST(ir_value *) ir_values;

typedef enum ir_space {
    IR_ARRAY,    // a parameter of the kernel
    IR_LOCAL,    // scalars of one value type, private to the thread, zero when it starts
    IR_TABLE,    // constants of one value type
    IR_GRADIENT, // of an array; made by differentiation
    IR_RESULT,   // an array's contents after the launch; likewise
} ir_space;

typedef struct ir_memory {
    ir_space space;
    const char *name;
    int id;                      // dense within the kernel
    int rank;                    // 1 for a local or a table
    int64_t extent[WF_MAX_RANK]; // 0 where it is not a constant
    int element_size;            // in bytes
    int element_scalars;         // how many scalars an element holds, padding aside
    wf_scalar type;              // of a local or a table
    int rows, columns;           // of a local that is one vector or matrix, to name its scalars; else 0
    bool stays;                  // a local that must not become SSA values
    ir_value **contents;         // of a table
    int array;                   // its position among the kernel's arrays
    const char *dtype;           // of an array: a C expression, such as "WF_VEC3"
    bool is_real;                // of an array: its elements have a floating-point part
} ir_memory;

typedef enum ir_update {
    IR_ADD,
    IR_MIN,
    IR_MAX,
    IR_COMPOUND, // `+=`: an IR_ADD if the array has no other use, else a load and a store
} ir_update;

typedef enum ir_opcode {
    IR_PRIMITIVE,
    IR_THREAD,   // wf_tid(axis), as I32
    IR_ARGUMENT, // the `scalar` at `offset` in the launch's block of values
    IR_EXTENT,   // of `memory` on `axis`, as I64
    IR_DECLARE,  // (extent): the I64 extent that `memory` must have on `axis`, computed from arguments alone
    IR_CHECK,    // (index, extent) -> index. Fails the launch unless the I32 or I64 index is in range. `text` is the
                 // name of what is indexed.
    IR_REQUIRE,  // (condition, values...): fails the launch with the message `text` and the values
    IR_PRINT,    // (values...): prints them by the format `text`, which is as wf_line says

    // An address is `rank` checked indices, then an I32 offset in bytes into the element. An access moves consecutive
    // scalars of type `scalar`.
    IR_LOAD,   // (address) -> values
    IR_STORE,  // (address, values)
    IR_UPDATE, // (address, values) -> the old values, or no results if nothing uses them

    IR_IF,   // (condition) -> what the block that ran yields
    IR_LOOP, // (first values) -> last values. Its block runs at least once, takes the values, and yields the next ones
             // followed by whether to go on.
    IR_CUSTOM, // (inputs) -> what block 0 yields. Block 1 is its adjoint: it takes the adjoints of the results, and
               // yields those of the inputs. Block 2, if there is one, is its tangent: it goes the other way.
    IR_SLOPES, // (inputs) -> the derivatives by them of the one value that its block, which takes them, yields

    // The rest occur only in derived functions.
    IR_PUSH,     // (values), onto the thread's stack
    IR_POP,      // -> the values of `partner`
    IR_LANE_MAX, // (count) -> a count at least as large, the same for all threads that run in lockstep
    IR_MARK,     // -> the length of the journal, in which stores with `journaled` set keep what they overwrite
    IR_ROLLBACK, // (mark): undoes the stores since then
    IR_RECALL,   // (k) -> the k-th old value that the thread took from an integer atomic, as I64
    IR_SPREAD,   // (value): in a loop that `is_spread`, what the thread of each lane's trip has
    IR_OPCODE_COUNT
} ir_opcode;

struct ir_instruction {
    ir_opcode opcode;
    primitive_id primitive;
    ir_update update;
    wf_scalar scalar;
    int axis;
    int64_t offset; // on OP_STOP_GRADIENT: 0, or 1 + how many more derivatives are exact
    bool journaled;
    bool is_distinct; // of a primitive: it is neither moved, nor merged with an equal one
    bool is_spread;   // of a loop: its lanes run the trips of all their threads, one thread's after another's
    bool has_labels;  // of a print: its integers say which values these are, so its adjoint shows them again
    ir_memory *memory;
    const char *text;
    ir_instruction *partner;
    source_position position;

    int id; // dense within its function
    ir_values operands, results;
    ir_block *blocks[3];
    ir_block *parent;
    ir_instruction *previous, *next;
};

struct ir_block {
    ir_values parameters, yields;
    ir_instruction *first, *last;
    ir_instruction *owner; // NULL for a function's body
    int depth;
    bool is_closed; // the builder has left it
};

#define IR_EACH(instruction, block) \
    for (ir_instruction * (instruction) = (block)->first; (instruction); (instruction) = (instruction)->next)
#define IR_EACH_REVERSED(instruction, block) \
    for (ir_instruction * (instruction) = (block)->last; (instruction); (instruction) = (instruction)->previous)

enum { MAX_INSTRUCTIONS = 1000000 }; // of a kernel, once its calls are inlined

typedef struct ir_function {
    struct ir_kernel *kernel;
    ir_block *body;
    int value_count, instruction_count;
} ir_function;

typedef struct ir_parameter {
    const char *name;
    const struct c_type *type; // of the value, or of one element; only the front end looks into it
    source_position position;
    ir_memory *array;     // NULL for a value
    int64_t offset;       // of a value, in the launch's block of them
    const char *spelling; // of the type, on the host
    bool is_own_type;     // a struct that only NAME.wf.h gives the host
} ir_parameter;

typedef struct ir_kernel {
    arena *arena;
    const char *name;
    const char *symbol; // of its wf_kernel
    source_position position;
    int values_size; // the parameters that are not arrays lie in one block, laid out as a C struct of them would be
    LIST(ir_parameter) parameters;
    LIST(ir_memory *) memories, arrays;
    ir_function *source; // as the front end made it
} ir_kernel;

typedef LIST(ir_kernel *) ir_kernels;

static inline bool ir_is_constant(const ir_value *value)
{
    return !value->definition;
}

static inline bool ir_is_real(wf_scalar type)
{
    return type >= WF_SCALAR_F16;
}

static inline int ir_block_count(const ir_instruction *instruction)
{
    return !!instruction->blocks[0] + !!instruction->blocks[1] + !!instruction->blocks[2];
}

static inline bool ir_is_access(const ir_instruction *instruction)
{
    return instruction->opcode >= IR_LOAD && instruction->opcode <= IR_UPDATE;
}

// The number of an access's operands that make up its address.
static inline int ir_address_length(const ir_instruction *access)
{
    return access->memory->rank + 1;
}

// The number of scalars that an access moves.
static inline int ir_access_width(const ir_instruction *access)
{
    return access->opcode == IR_LOAD ? access->results.count : access->operands.count - ir_address_length(access);
}

// The type of the value that loading a `scalar` gives.
wf_scalar ir_value_type(wf_scalar scalar);
// "f32" and its like.
const char *ir_type_name(wf_scalar type);

// The instruction that has `value` as a result, if it has that opcode; else NULL.
ir_instruction *ir_made_by(const ir_value *value, ir_opcode opcode);
ir_instruction *ir_made_by_primitive(const ir_value *value, primitive_id primitive);
// Whether two values are one, or equal constants.
bool ir_same(const ir_value *a, const ir_value *b);
// The block in which a value is defined; NULL for a constant.
ir_block *ir_home(const ir_value *value);
bool ir_contains(const ir_block *outer, const ir_block *inner);

// The mask with just the bit of the array that a memory belongs to.
static inline uint64_t ir_array_bit(const ir_memory *memory)
{
    return (uint64_t)1 << (unsigned)memory->array;
}

// Looks through an IR_CHECK.
ir_value *ir_unchecked(ir_value *index);
// An index less the constant that is added to it, which goes in `constant`; NULL if it is all constant.
ir_value *ir_split_index(ir_value *index, int64_t *constant);
// Whether an access moves one whole element.
bool ir_moves_element(const ir_instruction *access);
// Whether two accesses to whole elements differ in address only by the constant in their last index, and that constant.
bool ir_in_one_row(const ir_instruction *a, const ir_instruction *b);
int64_t ir_place_in_row(const ir_instruction *access);
// Whether an instruction's results follow from its operands alone, so that it may run once for twice.
bool ir_is_pure(const ir_instruction *instruction);
// For each memory of the kernel, whether the function stores to it or updates it.
bool *ir_written_memories(const ir_function *function);
// Likewise, whether it does more than add to it without looking. If not, its sums may be put off and reordered.
bool *ir_observed_memories(const ir_function *function);
// Whether an instruction is in a loop, at any depth.
bool ir_is_in_loop(const ir_instruction *instruction);
// If the loop adds a constant or an outer value to its k-th parameter each time round, that step; else NULL.
ir_value *ir_induction_step(const ir_instruction *loop, int k);

void ir_remove(ir_instruction *instruction);
// `before` is an instruction of the block, or NULL for its end.
void ir_insert(ir_block *block, ir_instruction *before, ir_instruction *instruction);

// The instruction after this one in the text of its function, those of nested blocks included; NULL at the end.
ir_instruction *ir_following(const ir_instruction *instruction);
#define IR_WALK(instruction, function)                                            \
    for (ir_instruction * (instruction) = (function)->body->first; (instruction); \
         (instruction) = ir_following(instruction))

// The first instruction after `instruction` and its blocks, in the same order.
ir_instruction *ir_past(const ir_instruction *instruction);
#define IR_WALK_WITHIN(instruction, construct)                                                              \
    for (ir_instruction * (instruction) = ir_following(construct), *instruction##_end = ir_past(construct); \
         (instruction) != instruction##_end; (instruction) = ir_following(instruction))

// The same, but beginning with the instruction itself.
#define IR_WALK_FROM(instruction, outer)                                                     \
    for (const ir_instruction *(instruction) = (outer), *instruction##_end = ir_past(outer); \
         (instruction) != instruction##_end; (instruction) = ir_following(instruction))

// Adds a copy of `description` to the kernel, filling in `id`, and `array` for an array.
ir_memory *ir_add_memory(ir_kernel *kernel, ir_memory description);
ir_memory *ir_add_local(ir_kernel *kernel, const char *name, wf_scalar type, int64_t count);

void ir_print(FILE *out, const ir_function *function);
// Ends the program with an internal error that names `pass` if the function is malformed.
void ir_verify(const ir_function *function, const char *pass);

#endif
