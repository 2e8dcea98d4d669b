// Masks, for instruction sets that keep them in ordinary vectors: a lane is all ones or all zeros.
#ifndef WEFT_CPU_VECTOR_MASKS_H
#define WEFT_CPU_VECTOR_MASKS_H

#include <weft/cpu/vectors.h>

typedef wf_i32v wf_boolv;
typedef wf_i64h wf_boolh;

#define WF_COMPARE(T, B, a, b, symbol, real, integer) ((wf_##B)((a)symbol(b)))

WF_INLINE unsigned wf_bits(wf_boolv mask);

// clang-format off
WF_INLINE bool wf_any(wf_boolv mask) { return wf_bits(mask) != 0; }
WF_INLINE bool wf_all(wf_boolv mask) { return wf_bits(mask) == (1U << WF_LANES) - 1; }
WF_INLINE wf_boolh wf_low_mask(wf_boolv mask) { return (wf_boolh)__builtin_shufflevector(mask, mask, WF_LOW_TWICE); }
WF_INLINE wf_boolh wf_high_mask(wf_boolv mask) { return (wf_boolh)__builtin_shufflevector(mask, mask, WF_HIGH_TWICE); }
WF_INLINE wf_boolv wf_join_masks(wf_boolh low, wf_boolh high) { return __builtin_shufflevector((wf_i32v)low, (wf_i32v)high, WF_EVEN); }
WF_INLINE wf_boolv wf_mask_of_bits(unsigned bits) { return ((1 << WF_IOTA) & (int)bits) == 1 << WF_IOTA; }
WF_INLINE wf_i32v wf_words_of_mask(wf_boolv mask) { return mask; }
WF_INLINE wf_boolv wf_mask_of_words(wf_i32v words) { return words; }
// clang-format on

#endif
