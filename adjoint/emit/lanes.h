// The emitter of one function on vector lanes, as its files share it.
//
// A VARYING value is one vector for each part. Any other is a scalar; for a LINEAR one, that of the first lane. Code
// runs under a mask of the active lanes, and whatever touches memory runs only if there is one.
#ifndef WEFTC_LANES_H
#define WEFTC_LANES_H

#include "analyze/analyze.h"
#include "emit/text.h"

// A variable in scope that holds the result of some text.
typedef struct shared_text {
    const char *key, *name;
} shared_text;

typedef struct emitter {
    FILE *out;
    arena *arena;
    const compiled_kernel *compiled;
    const ir_function *function;
    const shape *shapes;
    const bool *observed, *written; // by memory
    const uint64_t *guards;         // NULL in a forward function
    uint64_t *group_of; // by instruction: the gradients that its group serves, or 0; NULL if there are no groups
    uint64_t group;     // that is being written, or 0
    uint64_t fills;     // as in wf_cpu_code
    bool general;
    bool is_core;             // it runs only whole vectors, in the core of the grid
    const char *general_name; // of the same function on the general path
    int parts;                // vectors that run together, to hide each other's latency
    int64_t locals_size;      // in bytes for each lane of a vector
    int indent;
    const char *mask;
    source_position position;
    const char *marked_file; // in the last #line
    LIST(shared_text) shared;
    void (*rule)(struct emitter *self, const ir_instruction *instruction); // of another back end, or NULL
    const ir_instruction **streams; // two for each memory: the access outside loops that is furthest ahead
    int stream_count;
    int64_t streamed_bytes;   // by those, for each thread
    const char *counted_head; // for the next loop: one that counts its trips, or NULL
    struct window *windows;
    const struct window **window_of; // by instruction
    struct backlog *backlogs;
    const struct backlog **backlog_of;    // likewise
    const struct settlement *settlements; // likewise; NULL if the function has no interior
    struct stages *stages;                // NULL if each vector runs whole
    const list_loop *list;                // the spread loop that is being written, or NULL
    bool is_in_lockstep;                  // such a loop is being written as an ordinary one
    bool is_interior;                     // that copy is being written
} emitter;

// cpu.c
// An emitter for one of the kernel's functions on one path, which has written nothing yet.
emitter begin_function(FILE *out, const compiled_kernel *compiled, const ir_function *function, const char *role,
                       bool general);
void emit_function(emitter *self, const char *name);
// The value of an argument or an extent, or NULL for any other instruction.
const char *given_text(const emitter *self, const ir_instruction *given);

// core.c
// Returns false, and writes nothing, unless a core pays. `source` is what the emitter was begun with.
bool emit_with_core(emitter *self, const ir_function *source, const char *role, const char *name);

// lanes.c
void write_line(emitter *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
// These write a line that ends with `{`, and the `}`.
void open_block(emitter *self, const char *head);
void close_block(emitter *self);
bool is_varying(const emitter *self, const ir_value *value);
int parts_of(const emitter *self, const ir_value *value);
const char *variable_type(const emitter *self, const ir_value *value);
// What tells a variable of this part from those of the others.
const char *part_suffix(const emitter *self, int part);
const char *mask_of(const emitter *self, int part);
// A value as a vector, whatever its shape.
const char *lanes_of(const emitter *self, const ir_value *value, int part);
// The same, as a vector of a 64-bit type.
const char *wide_lanes_of(const emitter *self, const ir_value *value, int part);
// A pointer to the wf_group of the lanes in `mask`.
const char *group_of(const emitter *self, int part, const char *mask);
// The initialiser of the wf_site for an instruction.
const char *site_of(const emitter *self, const ir_instruction *instruction, const char *kind, const char *more);
// The variable that holds `key`, or NULL.
const char *find_shared(const emitter *self, const char *key);
// The rest of the site of an IR_REQUIRE: how to show its values.
const char *shown_by(const emitter *self, const ir_instruction *require);
// An array of the values as 64-bit vectors.
const char *wide_array(const emitter *self, ir_value *const *values, int count, int part);
// `failing` is a mask, to be tested only if the scalar condition `when`, if there is one, is true.
void emit_failure(emitter *self, const char *when, const char *failing, const char *site, const char *values, int part);
void define_scalar(emitter *self, const ir_value *result, const char *expression);
void emit_instruction(emitter *self, const ir_instruction *instruction);
void emit_block(emitter *self, const ir_block *block);

// checks.c
void emit_index_check(emitter *self, const ir_instruction *check);

// arithmetic.c
// If the primitive is (a + b) % b in 32 bits, then a, which its code names; else NULL.
ir_value *wrapped_by(const ir_instruction *remainder);
// The middle of wf_<name>_<type>.
const char *operation_name(const emitter *self, primitive_id id);
void emit_primitive(emitter *self, const ir_instruction *instruction);

// control.c
void emit_branch(emitter *self, const ir_instruction *branch);
void emit_loop(emitter *self, const ir_instruction *loop);
// What follows the declaration of its results, if each lane runs its own thread's trips.
void emit_lockstep_loop(emitter *self, const ir_instruction *loop);
void emit_push(emitter *self, const ir_instruction *push);
void emit_pop(emitter *self, const ir_instruction *pop);
// Declares the struct that a push fills.
void emit_frame(emitter *self, const ir_instruction *push);

// spread.c
void emit_spread_loop(emitter *self, const ir_instruction *loop);
void emit_spread(emitter *self, const ir_instruction *spread);
// Does nothing unless the instruction adds to a sum of the spread loop around it.
void keep_terms(emitter *self, const ir_instruction *addition);

// access.c
// Whether an access goes to unrelated places in different lanes. A function that has one runs in one part.
bool is_indirect(const emitter *self, const ir_instruction *access);
// A pointer to the wf_territory in which it writes, or "NULL".
const char *territory_of(const emitter *self, const ir_instruction *access);
// The scalar and the width of an access, as the vector operations take them.
const char *layout_of(const emitter *self, const ir_instruction *access);
// The arguments of wf_offsets_of for a scattered access.
const char *offsets_key(const emitter *self, const ir_instruction *access);
void find_fills(emitter *self);
void emit_table(emitter *self, const ir_memory *table, wf_scalar stored);
// Declares the pointers, tables and sums that the function's accesses use.
void emit_memory_prologue(emitter *self);
// What each vector of threads starts with, and what follows the last.
void emit_memory_reset(emitter *self);
void emit_memory_epilogue(emitter *self);
void emit_access(emitter *self, const ir_instruction *access);

// guards.c
// The condition under which an adjoint does the access, or NULL.
const char *guard_of(const emitter *self, const ir_instruction *access);
void find_groups(emitter *self);
bool is_grouped(const emitter *self, const ir_instruction *instruction);
// Writes those of a block's instructions that are in groups.
void emit_groups(emitter *self, const ir_block *block);

// prefetch.c
void find_streams(emitter *self);
void declare_prefetches(emitter *self);
// For each vector of threads, and for each access in a loop.
void emit_stream_prefetches(emitter *self);
void emit_prefetch(emitter *self, const ir_instruction *access);

// In the loops over a worker's threads.
typedef enum moment { BEFORE_ROWS, BEFORE_ROW, BEFORE_VECTOR, AFTER_VECTOR, AFTER_ROW, AFTER_ROWS } moment;

// interior.c
// Whether a scalar follows from the thread's point and the arguments, and can be had anywhere in the thread.
bool is_of_point(const emitter *self, const ir_value *value, int depth);
// Defines such a value, and all that it is made from.
void define_early(emitter *self, const ir_value *value, bool *is_defined);
void find_interior(emitter *self);
// Declares `interior`, at the start of a row.
void emit_interior(emitter *self);
// Returns false, and writes nothing, unless the outcome of the instruction is known.
bool emit_settled(emitter *self, const ir_instruction *instruction);

// stages.c
void find_stages(emitter *self);
bool is_in_first_stage(const emitter *self, const ir_instruction *instruction);
// The wf_offsets that the first stage leaves for an access, or NULL.
const char *passed_offsets(const emitter *self, const ir_instruction *access);
// Declares what the first stage leaves for the second.
void declare_passed(emitter *self);
// The stage for the vector at `slot` in its batch.
void emit_stage(emitter *self, bool is_first);

// backlog.c
void find_backlogs(emitter *self);
// The functions that empty them, which come before the one at hand.
void define_backlogs(emitter *self);
void emit_backlogs(emitter *self, moment when);
// Returns false, and writes nothing, if the sum has no backlog.
bool emit_backlog_sum(emitter *self, const ir_instruction *sum, const char *values, const char *offsets);

// window.c
void find_windows(emitter *self);
void emit_windows(emitter *self, moment when);
bool has_window(const emitter *self, const ir_instruction *sum);
void emit_window_sum(emitter *self, const ir_instruction *sum, const char *values);

#endif
