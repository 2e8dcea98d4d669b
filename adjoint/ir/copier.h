// Builds a function as a copy of another, through the builder. A pass embeds a copier as its first member, and
// rewrites the instructions that it cares about.
#ifndef WEFTC_COPIER_H
#define WEFTC_COPIER_H

#include "ir/builder.h"

typedef struct ir_copier ir_copier;

// Returns false to have the instruction copied as it is.
typedef bool (*ir_rewrite)(ir_copier *copier, const ir_instruction *instruction);

struct ir_copier {
    ir_builder builder;
    ir_rewrite rewrite;
    ir_value **values;       // the latest copy of each, by id
    ir_instruction **pushes; // likewise
};

ir_copier ir_begin_copy(const ir_function *source, ir_rewrite rewrite);
// Copies all of `source`, and returns the new function.
ir_function *ir_copy_function(ir_copier *copier, const ir_function *source);
// Copies a block's instructions to where the builder is, and returns the copies of its yields.
ir_value **ir_copy_contents(ir_copier *copier, const ir_block *block);
// Copies an instruction with no rewriting of its own; its blocks are still rewritten.
void ir_copy_instruction(ir_copier *copier, const ir_instruction *instruction);

ir_value *ir_mapped(const ir_copier *copier, ir_value *value);
ir_value **ir_mapped_all(const ir_copier *copier, ir_values values);
void ir_bind(ir_copier *copier, const ir_value *original, ir_value *copy);
void ir_bind_all(ir_copier *copier, ir_values originals, ir_value *const *copies);

#endif
