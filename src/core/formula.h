// The kinds of formula that a device evaluates. Device code can include it too.
#ifndef WEFT_CORE_FORMULA_H
#define WEFT_CORE_FORMULA_H

// What a formula makes of two scalars.
enum term {
    TERM_FIRST, // takes no second
    TERM_PRODUCT,
    TERM_CHAIN,    // a product that is zero if either factor is, whatever the other
    TERM_QUOTIENT, // only of floating-point numbers
    TERM_EQUAL,    // 1 or 0
};

// How it gathers its terms along the middle axis. Only FOLD_NONE and FOLD_SUM come with other terms than TERM_FIRST.
enum fold {
    FOLD_NONE,
    FOLD_SUM,
    FOLD_MIN, // a NaN loses, and `length` is not 0
    FOLD_MAX,
    FOLD_INCLUSIVE_SCAN,
    FOLD_EXCLUSIVE_SCAN,
};

#endif
