// What the parts of the translation from C to IR share.
//
// Every variable is a set of IR locals, one for each leaf of its type, and every call is inlined. The IR has no
// pointers, so a pointer is a choice among targets that are known at compile time, with indices known at run time.
#ifndef WEFTC_LOWER_H
#define WEFTC_LOWER_H

#include "front/type.h"
#include "ir/builder.h"

typedef struct c_variable c_variable;

// Somewhere in a variable.
typedef struct c_location {
    c_variable *variable;
    const c_type *type;             // of what is there
    const char *name;               // for messages
    int leaf;                       // in a local or a table: the first leaf of `type`
    int depth;                      // in a kernel's array: how many axes have an index
    ir_value *indices[WF_MAX_RANK]; // those indices, which each access checks
    ir_value *offset; // I32. In an array's element, bytes. Elsewhere, which of the instances of `type` in its leaves.
} c_location;

// One thing that a pointer may point at: an element of the sequence at `base`. A lone object is a sequence of one.
typedef struct c_option {
    int target; // names all of this that is known at compile time
    c_location base;
    ir_value *index;
} c_option;

typedef struct c_pointer {
    ir_value *selector; // I32: the target of the option that holds, or 0 for a null pointer
    bool may_be_null;
    LIST(c_option) options;
} c_pointer;

typedef union c_item {
    ir_value *scalar;
    const c_pointer *pointer;
} c_item;

typedef struct c_value {
    const c_type *type;
    c_item *items; // one for each slot
} c_value;

// What an lvalue designates.
typedef struct c_place {
    const c_type *type;
    source_position position;
    ir_value *selector;     // as in a pointer that is not null
    LIST(c_option) options; // each `base` is the place itself
    int component_count;    // if not 0, the place is these scalars of the vector or matrix at `base`
    int components[16];
} c_place;

// Where a pointer leaf keeps the run-time part of its options with one target.
typedef struct kept_option {
    c_option shape;
    ir_memory *parts[WF_MAX_RANK + 2];
} kept_option;

typedef struct c_leaf {
    ir_memory *memory;         // for pointers, their selectors
    LIST(kept_option) options; // every target that is ever stored here
    bool may_be_null, was_read;
} c_leaf;

struct c_variable {
    const char *name;
    const c_type *type;
    bool is_constant;
    int loop_depth; // at its declaration
    c_leaf *leaves;
    ir_memory *array;               // set for a kernel's array, which has no leaves
    ir_value *extents[WF_MAX_RANK]; // of that array
};

// One inlined call, or the kernel itself. Its variables and its own calls are found under it in `lowering.instances`.
typedef struct c_frame {
    const c_type *result_type;
    c_variable *result; // set if it can return early
} c_frame;

// The flags that stand in for jumps. Each is set only if something in the construct jumps that way.
typedef struct jump_flags {
    ir_memory *broken, *continued, *returned;
} jump_flags;

typedef struct lowering {
    source_file *source;
    arena *arena;
    ir_builder *builder;
    c_frame *frame;
    jump_flags flags;
    table instances, targets;
    int target_count;
    int loop_depth, call_depth, recursion;
    int order; // how many times what is being translated may be differentiated
    int64_t work, array_scalars;
    bool must_repeat; // a pointer in a loop was read before all its targets were known
} lowering;

// support.c
#define REFUSE(state, ...) fail_at((state)->builder->position, __VA_ARGS__)
// Gives what is built from here on the node's position, unless it is in the library. Returns the one to restore.
source_position enter_node(lowering *state, const syntax *node);
void leave_node(lowering *state, source_position outer);
// Counts towards the limit on a kernel's size.
void spend(lowering *state, int64_t work);
ir_value *int_constant(lowering *state, int64_t value);
ir_value *bool_constant(lowering *state, bool value);
void require(lowering *state, ir_value *condition, const char *message, ir_value *a, ir_value *b);
ir_instruction *open_control(lowering *state, ir_opcode opcode, ir_value *const *operands, int count);
// An `if` that yields nothing. `begin_else` is optional.
ir_instruction *begin_if(lowering *state, ir_value *condition);
void begin_else(lowering *state, ir_instruction *branch);
void end_if(lowering *state, ir_instruction *branch);
c_value new_value(lowering *state, const c_type *type);
c_value zero_value(lowering *state, const c_type *type);
c_value scalar_value(lowering *state, const c_type *type, ir_value *scalar);
c_value pointer_value(lowering *state, const c_pointer *pointer);

// storage.c
// Its values take its name only if that is the user's.
c_variable *new_variable(lowering *state, const char *name, const c_type *type, bool is_users);
c_variable *new_table(lowering *state, const char *name, c_value contents);
c_place place_of_variable(lowering *state, c_variable *variable);
// A new variable that holds the value.
c_place place_of_value(lowering *state, c_value value);
c_value load(lowering *state, c_place place);
// Leaves alone the slots whose items are NULL.
void store(lowering *state, c_place place, c_value value);
void clear(lowering *state, c_variable *variable);
// Adds to the place, or takes the minimum or maximum with it, and returns its old value.
c_value update(lowering *state, ir_update kind, c_place place, c_value value);

// pointer.c
const c_pointer *null_pointer(lowering *state);
// To the first element of an array, a vector or a matrix.
const c_pointer *pointer_into(lowering *state, c_place sequence);
const c_pointer *pointer_to(lowering *state, c_place place);
const c_pointer *advance(lowering *state, const c_pointer *pointer, ir_value *count, bool backwards);
c_place dereference(lowering *state, const c_pointer *pointer);
ir_value *is_selected(lowering *state, ir_value *selector, int target);
ir_value *compare_pointers(lowering *state, primitive_id comparison, const c_pointer *a, const c_pointer *b);
ir_value *pointer_difference(lowering *state, const c_pointer *a, const c_pointer *b);
// Refuses a pointer that does not point to that type. `bounds` are as from `declared_bounds`, or NULL.
void check_pointee(lowering *state, const c_pointer *pointer, const c_type *pointee, ir_value *const *bounds);
const c_pointer *read_pointer(lowering *state, c_leaf *leaf, ir_value *index);
void write_pointer(lowering *state, c_variable *variable, c_leaf *leaf, ir_value *index, const c_pointer *pointer);

// place.c
bool is_place(lowering *state, syntax *node);
c_place evaluate_place(lowering *state, syntax *node);
const c_pointer *evaluate_address(lowering *state, syntax *node);

// arithmetic.c
ir_value *convert_scalar(lowering *state, ir_value *value, wf_scalar scalar);
c_value convert(lowering *state, c_value value, const c_type *type);
c_value apply_operator(lowering *state, primitive_id primitive, c_value a, c_value b);
c_value apply_unary(lowering *state, primitive_id primitive, c_value value);

// expression.c
c_value evaluate(lowering *state, syntax *node);
ir_value *evaluate_condition(lowering *state, syntax *node);
ir_value *evaluate_integer(lowering *state, syntax *node);
// Has Clang work out a literal, or a built-in constant such as infinity.
c_value evaluate_literal(lowering *state, syntax *node);
// Whether the node only computes with scalar variables, cannot fail, and changes only what `owner` declares.
bool is_harmless(lowering *state, syntax *node, syntax *owner);

// initializer.c
// The items that a list leaves out are NULL.
c_value evaluate_initializer(lowering *state, syntax *node, const c_type *type);
c_value with_zeros(lowering *state, c_value value);

// declaration.c
// What the frame has under the node, or NULL. It survives a repetition of the translation.
void *find_instance(lowering *state, const c_frame *frame, const syntax *node);
void add_instance(lowering *state, const c_frame *frame, const syntax *node, void *instance);
c_variable *declare(lowering *state, syntax *node, const c_type *type);
void lower_declaration(lowering *state, syntax *node, bool is_reached);
c_place lower_compound_literal(lowering *state, syntax *node);
c_variable *variable_named(lowering *state, syntax *reference);
// The I64 extents of what a pointer or an array parameter is declared to point to. `bounds[0]` is for the axis along
// which it points, and is only evaluated `with_first`. NULL where there is none.
void declared_bounds(lowering *state, syntax *declaration, bool with_first, ir_value *bounds[WF_MAX_RANK]);
void check_declared_pointee(lowering *state, syntax *declaration, c_value value);

// statement.c
void lower_statement(lowering *state, syntax *node);
// Returns what the function does.
c_value lower_body(lowering *state, syntax *function);
c_value lower_statement_expression(lowering *state, syntax *node);

// call.c
c_value evaluate_call(lowering *state, syntax *node);
// The function that a call names, and the values of its arguments.
syntax *callee_of(lowering *state, syntax *call);
c_value *evaluate_arguments(lowering *state, syntax *call, syntax *function);
c_value call_function(lowering *state, syntax *call, syntax *function, const c_value *arguments);
// Calls the function as it is written, without regard to WF_ADJOINT. `site` tells this call from others in the frame.
c_value call_plainly(lowering *state, syntax *site, syntax *function, const c_value *arguments);
int parameter_count(const syntax *function);
syntax *parameter_of(source_file *source, syntax *function, int index);
const c_type *result_type_of(source_file *source, syntax *function, source_position position);

// custom.c
bool holds_real(const c_type *type);
// Gives each function the adjoint and the tangent that WF_ADJOINT and WF_TANGENT declare for it.
void attach_rules(source_file *source);
// NULL if there is none, or while it is itself being translated: an adjoint may call its function.
syntax *adjoint_of(source_file *source, syntax *function);
c_value call_with_adjoint(lowering *state, syntax *site, syntax *function, const c_value *arguments);
// The gradient of a call's result by its first argument.
c_value differentiate_call(lowering *state, syntax *call);

// kernel.c
ir_kernel *lower_kernel(source_file *source, syntax *function, const front_options *options);

// printing.c
void lower_print(lowering *state, syntax *argument);
void lower_printf(lowering *state, syntax *const *arguments, int count);

// builtin.c
// The text of a string literal, or NULL for anything else.
const char *string_of(lowering *state, syntax *argument);
// Returns false if the function is not one that the compiler itself implements.
bool evaluate_builtin(lowering *state, const char *name, syntax *call, c_value *result);

#endif
