// The arithmetic of one domain. The includer defines NAME(name), ITEM and TOTAL (C types), their wf_scalars ITEM_SCALAR
// and TOTAL_SCALAR, and the totals NO_MINIMUM and NO_MAXIMUM that every item beats. Signed integers wrap here.
// NOLINTBEGIN(readability-redundant-casting, bugprone-branch-clone): so it seems only for some of the types

ALWAYS_INLINE ITEM NAME(term)(enum term term, ITEM a, ITEM b)
{
    ITEM product = a * b;
    switch (term) {
    case TERM_PRODUCT:
        return product;
    case TERM_CHAIN:
        return ((a == 0) | (b == 0)) ? 0 : product;
    case TERM_QUOTIENT:
        return a / b;
    case TERM_EQUAL:
        return (ITEM)(a == b);
    default:
        return a;
    }
}

ALWAYS_INLINE void NAME(map_term)(enum term term, bool adds, ITEM *restrict target, const ITEM *restrict first,
                                  const ITEM *restrict second, int64_t count)
{
    if (adds)
        for (int64_t i = 0; i < count; i++)
            target[i] += NAME(term)(term, first[i], second[i]);
    else
        for (int64_t i = 0; i < count; i++)
            target[i] = NAME(term)(term, first[i], second[i]);
}

static void NAME(map)(enum term term, bool adds, void *target, const void *first, const void *second, int64_t count)
{
    if (term == TERM_FIRST)
        NAME(map_term)(TERM_FIRST, adds, target, first, first, count);
    else if (term == TERM_PRODUCT)
        NAME(map_term)(TERM_PRODUCT, adds, target, first, second, count);
    else if (term == TERM_CHAIN)
        NAME(map_term)(TERM_CHAIN, adds, target, first, second, count);
    else if (term == TERM_EQUAL)
        NAME(map_term)(TERM_EQUAL, adds, target, first, second, count);
    else if (ITEM_SCALAR >= WF_SCALAR_F16)
        NAME(map_term)(TERM_QUOTIENT, adds, target, first, second, count);
}

static void NAME(start)(enum fold fold, void *totals, int64_t count)
{
    TOTAL nothing = fold == FOLD_MIN ? NO_MINIMUM : fold == FOLD_MAX ? NO_MAXIMUM : 0;
    for (int64_t i = 0; i < count; i++)
        ((TOTAL *)totals)[i] = nothing;
}

// ---- Folds

ALWAYS_INLINE TOTAL NAME(join)(enum fold fold, TOTAL total, TOTAL next)
{
    if (fold == FOLD_SUM)
        return total + next;
    bool beats = fold == FOLD_MIN ? next < total : next > total;
    return (beats | (bool)isnan((double)total)) ? next : total;
}

ALWAYS_INLINE void NAME(join_row)(enum fold fold, TOTAL *restrict totals, const ITEM *restrict first,
                                  const ITEM *restrict second, bool multiplies, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        totals[i] = NAME(join)(fold, totals[i], multiplies ? (TOTAL)first[i] * (TOTAL)second[i] : (TOTAL)first[i]);
}

// Narrow rows are taken several at a time, as one wide row whose parts are joined at the end. Returns how many it took.
ALWAYS_INLINE int64_t NAME(join_narrow_rows)(enum fold fold, TOTAL *restrict totals, const ITEM *first,
                                             const ITEM *second, bool multiplies, int64_t rows, int64_t columns,
                                             int64_t together)
{
    _Alignas(VECTOR_BYTES) TOTAL wide[NARROW_ROW * WIDE_LANES];
    int64_t width = together * columns, row = 0;
    NAME(start)(fold, wide, width);
    for (; row + together <= rows; row += together) {
        for (int64_t i = 0; i < width; i += POOL_ALIGNMENT / (int64_t)sizeof(ITEM)) {
            __builtin_prefetch((const char *)(first + row * columns + i) + LOOKAHEAD);
            if (multiplies)
                __builtin_prefetch((const char *)(second + row * columns + i) + LOOKAHEAD);
        }
        NAME(join_row)(fold, wide, first + row * columns, second + row * columns, multiplies, width);
    }
#pragma GCC unroll 8
    for (; width > columns; width /= 2)
        for (int64_t i = 0; i < width / 2; i++)
            wide[i] = NAME(join)(fold, wide[i], wide[i + width / 2]);
    for (int64_t i = 0; i < columns; i++)
        totals[i] = NAME(join)(fold, totals[i], wide[i]);
    return row;
}

ALWAYS_INLINE void NAME(fold)(enum fold fold, TOTAL *totals, const ITEM *first, const ITEM *second, bool multiplies,
                              struct tile tile)
{
    int64_t rows = tile.rows, columns = tile.columns;
    for (; tile.slabs-- > 0; totals += columns, first += rows * columns, second += rows * columns) {
        int64_t row = 0;
        if (columns == 1) {
            if (rows >= 4 * WIDE_LANES)
                row = NAME(join_narrow_rows)(fold, totals, first, second, multiplies, rows, 1, 4 * WIDE_LANES);
            for (; row < rows; row++)
                NAME(join_row)(fold, totals, first + row, second + row, multiplies, 1);
            continue;
        }
        if (columns < NARROW_ROW && rows >= 2 * WIDE_LANES)
            row = NAME(join_narrow_rows)(fold, totals, first, second, multiplies, rows, columns, WIDE_LANES);
        for (; row < rows; row++) {
            for (int64_t i = 0; columns > LOOKAHEAD / 16 && i < columns; i += POOL_ALIGNMENT / (int64_t)sizeof(ITEM))
                __builtin_prefetch((const char *)(first + row * columns + i) + LOOKAHEAD);
            NAME(join_row)(fold, totals, first + row * columns, second + row * columns, multiplies, columns);
        }
    }
}

static void NAME(sum)(void *totals, const void *first, const void *second, struct tile tile)
{
    NAME(fold)(FOLD_SUM, totals, first, second, false, tile);
}

static void NAME(sum_products)(void *totals, const void *first, const void *second, struct tile tile)
{
    NAME(fold)(FOLD_SUM, totals, first, second, true, tile);
}

static void NAME(min)(void *totals, const void *first, const void *second, struct tile tile)
{
    NAME(fold)(FOLD_MIN, totals, first, second, false, tile);
}

static void NAME(max)(void *totals, const void *first, const void *second, struct tile tile)
{
    NAME(fold)(FOLD_MAX, totals, first, second, false, tile);
}

// ---- Scans

// An inclusive scan of one column. Only the running total's own addition waits for the vector before.
static TOTAL NAME(scan_column)(ITEM *restrict target, TOTAL total, const ITEM *restrict items, int64_t count)
{
    typedef TOTAL wide_vector __attribute__((vector_size(VECTOR_BYTES)));
    typedef ITEM item_vector __attribute__((vector_size(WIDE_LANES * sizeof(ITEM)), aligned(sizeof(ITEM))));
    wide_vector zero = {0}, running = zero + total;
    int64_t i = 0;
    for (; i + WIDE_LANES <= count; i += WIDE_LANES) {
        wide_vector sums = WIDEN(items + i);
        PREFIX_SUMS(sums, zero);
        *(item_vector *)(target + i) = __builtin_convertvector(running + sums, item_vector);
        running += LAST_LANE(sums);
    }
    for (total = running[0]; i < count; i++)
        target[i] = (ITEM)(total += items[i]);
    return total;
}

static void NAME(scan_row)(bool is_exclusive, ITEM *restrict target, TOTAL *restrict totals, const ITEM *restrict items,
                           int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        TOTAL after = totals[i] + items[i];
        target[i] = (ITEM)(is_exclusive ? totals[i] : after);
        totals[i] = after;
    }
}

static void NAME(scan)(bool is_exclusive, void *target, void *totals, const void *items, struct tile tile)
{
    ITEM *to = target;
    const ITEM *from = items;
    int64_t rows = tile.rows, columns = tile.columns;
    for (TOTAL *total = totals; tile.slabs-- > 0; total += columns, to += rows * columns, from += rows * columns) {
        if (columns > 1) {
            for (int64_t row = 0; row < rows; row++)
                NAME(scan_row)(is_exclusive, to + row * columns, total, from + row * columns, columns);
        } else if (is_exclusive) {
            *to = (ITEM)*total;
            *total = NAME(scan_column)(to + 1, *total, from, rows - 1) + from[rows - 1];
        } else {
            *total = NAME(scan_column)(to, *total, from, rows);
        }
    }
}

static const struct domain NAME(domain) = {ITEM_SCALAR,        TOTAL_SCALAR, NAME(map), NAME(start), NAME(sum),
                                           NAME(sum_products), NAME(min),    NAME(max), NAME(scan)};

#undef NAME
#undef ITEM
#undef TOTAL
#undef ITEM_SCALAR
#undef TOTAL_SCALAR
#undef NO_MINIMUM
#undef NO_MAXIMUM
// NOLINTEND(readability-redundant-casting, bugprone-branch-clone)
