// The search of a hash grid: row by row through the cells that a ball may touch.

typedef struct wf_detail_rows {
    const wf_hash_grid *grid;
    int count, length; // of all points, and of a row in buckets
    wf_vec3i low, high;
    int y, z;
    int position, end; // among the sorted points, which they may go round once
    bool is_in_row;    // it stays set if the loop's body breaks
} wf_detail_rows;

// The point at a position in the grid's order, in which near points are mostly close together.
WF_FUNCTION int wf_hash_grid_point(const wf_hash_grid *grid, int position)
{
    assert(position >= 0 && position < grid[WF_GRID_COUNT].word);
    return grid[WF_GRID_HEADER + position].word;
}

WF_FUNCTION wf_detail_rows wf_detail_rows_between(const wf_hash_grid *grid, wf_vec3 lower, wf_vec3 upper)
{
    wf_detail_rows rows = {grid, grid[WF_GRID_COUNT].word};
    float scale = ldexpf(grid[WF_GRID_DIGITS].word, grid[WF_GRID_EXPONENT].word);
    for (int k = 0; k < 3; k++) {
        rows.low[k] = wf_detail_cell(lower[k], scale);
        rows.high[k] = wf_detail_cell(upper[k], scale);
    }
    wf_vec3i size = rows.high - rows.low;
    // A box that would meet a bucket twice is searched as one row of all the buckets.
    bool is_wide = wf_max(size.x, wf_max(size.y, size.z)) >= grid[WF_GRID_SPAN].word;
    rows.length = is_wide ? grid[WF_GRID_MASK].word + 1 : size.x + 1;
    rows.high = is_wide ? rows.low : rows.high;
    rows.y = rows.low.y;
    rows.z = lower.x <= upper.x ? rows.low.z : rows.high.z + 1;
    return rows;
}

WF_FUNCTION bool wf_detail_next_row(wf_detail_rows *rows)
{
    const wf_hash_grid *grid = rows->grid, *starts = grid + WF_GRID_HEADER + rows->count;
    int mask = grid[WF_GRID_MASK].word;
    int first = (rows->low.x + rows->y * grid[WF_GRID_Y_STRIDE].word + rows->z * grid[WF_GRID_Z_STRIDE].word) & mask;
    int past = first + rows->length;
    rows->position = starts[first].word;
    rows->end = starts[past & mask].word + (past > mask ? rows->count : 0);
    bool has_row = !rows->is_in_row & (rows->z <= rows->high.z), is_last = rows->y >= rows->high.y;
    rows->y = is_last ? rows->low.y : rows->y + 1;
    rows->z += is_last;
    return has_row;
}

WF_FUNCTION bool wf_detail_next_point(wf_detail_rows *rows, int *index)
{
    int position = rows->position;
    rows->is_in_row = position < rows->end;
    if (!rows->is_in_row)
        return false;
    *index = rows->grid[WF_GRID_HEADER + (position < rows->count ? position : position - rows->count)].word;
    return true;
}

// The reach allows for the rounding of the distance, which alone decides.
#define WF_SEARCH(VECTOR, REAL, ...)                                                                          \
    typedef struct wf_detail_search_of_##VECTOR {                                                             \
        wf_detail_rows rows;                                                                                  \
        const VECTOR *all;                                                                                    \
        VECTOR middle;                                                                                        \
        REAL squared_radius;                                                                                  \
    } wf_detail_search_of_##VECTOR;                                                                           \
    WF_FUNCTION wf_vec3 wf_detail_in_space(VECTOR v)                                                          \
    {                                                                                                         \
        return (wf_vec3){v.x, v.y, __VA_ARGS__};                                                              \
    }                                                                                                         \
    WF_FUNCTION bool wf_detail_is_near(VECTOR offset, REAL squared_radius)                                    \
    {                                                                                                         \
        return wf_dot(offset, offset) <= squared_radius;                                                      \
    }                                                                                                         \
    WF_FUNCTION wf_detail_search_of_##VECTOR wf_detail_search(const wf_hash_grid *grid, const VECTOR *points, \
                                                              VECTOR centre, REAL radius)                     \
    {                                                                                                         \
        REAL reach = radius * (1 + 0x1p-20f);                                                                 \
        wf_vec3 lower = wf_detail_in_space(centre - reach), upper = wf_detail_in_space(centre + reach);       \
        return (wf_detail_search_of_##VECTOR){wf_detail_rows_between(grid, lower, upper), points, centre,     \
                                              radius < 0 ? -1 : radius * radius};                             \
    }
WF_SEARCH(wf_vec2, float, 0)
WF_SEARCH(wf_vec3, float, v.z)
WF_SEARCH(wf_vec2d, double, 0)
WF_SEARCH(wf_vec3d, double, v.z)
#undef WF_SEARCH
