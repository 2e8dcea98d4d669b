// Constant folding, and the identities that change no bit of a result.
#ifndef WEFTC_FOLD_H
#define WEFTC_FOLD_H

#include "ir/builder.h"

// A simpler value for a primitive whose result has this type, or NULL.
ir_value *ir_fold(ir_builder *builder, primitive_id primitive, wf_scalar type, ir_value *const *operands);

// Whether a value is a constant with this value. The sign of a floating-point zero counts.
bool ir_equals(const ir_value *value, double number);

#endif
