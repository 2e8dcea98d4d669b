// The rules from which the bodies of random kernels are made.
#include "grammar.h"

// clang-format off
const rule rules[] = {
    {'r', 8, 0, "`x"}, {'r', 6, 0, "`l"}, {'r', 2, 0, "`c"}, {'r', 1, IN_KERNEL, "(#)factor"},
    {'r', 8, INNER, "(`r + `r)"}, {'r', 5, INNER, "(`r - `r)"}, {'r', 12, INNER, "(`r * `r)"},
    {'r', 3, INNER, "(`r * `r + `r)"}, {'r', 2, INNER, "(-`r)"}, {'r', 2, INNER, "square(`r)"},
    {'r', 3, INNER, "(`r / (1 + square(`r)))"}, {'r', 1, INNER, "(`r / 4)"}, {'r', 2, INNER, "(`r * (`i % 3))"},
    {'r', 1, INNER, "sqrt$(square(`r) + 0.5$)"}, {'r', 1, INNER, "(1 / sqrt$(square(`r) + 0.5$))"},
    {'r', 1, INNER, "fma$(`r, `r, `r)"}, {'r', 1, INNER, "wf_stop_gradient(`r)"}, {'r', 1, INNER, "(#)(`r * 0.7)"},
    {'r', 4, INNER | BRANCHES, "(`b ? `r : `r)"},

    {'r', 3, INNER | MATHS, "sin$(`r)"}, {'r', 2, INNER | MATHS, "cos$(`r)"}, {'r', 2, INNER | MATHS, "tanh$(`r)"},
    {'r', 2, INNER | MATHS, "exp$(-square(`r))"}, {'r', 1, INNER | MATHS, "log$(0.5$ + square(`r))"},
    {'r', 1, INNER | MATHS, "atan$(`r)"}, {'r', 1, INNER | MATHS, "atan2$(`r, 1 + square(`r))"},
    {'r', 1, INNER | MATHS, "pow$(1 + square(`r), sin$(`r))"}, {'r', 1, INNER | MATHS, "hypot$(`r, `r)"},
    {'r', 1, INNER | MATHS, "asinh$(`r)"}, {'r', 1, INNER | MATHS, "cbrt$(1 + square(`r))"},

    {'r', 3, INNER | KINKS, "fabs$(`r)"}, {'r', 3, INNER | KINKS, "fmin$(`r, `r)"},
    {'r', 3, INNER | KINKS, "fmax$(`r, `r)"}, {'r', 2, INNER | KINKS, "wf_clamp(`r, -1, 1)"},
    {'r', 1, INNER | KINKS, "floor$(`r + 0.123$)"}, {'r', 1, INNER | KINKS, "fmod$(`r, 0.77$ + square(`r))"},
    {'r', 1, INNER | KINKS, "copysign$(`r, `r + 0.123$)"},

    {'r', 3, INNER | VECTORS, "wf_dot(`3, `3)"}, {'r', 2, INNER | VECTORS, "wf_cross(`2, `2)"},
    {'r', 2, INNER | VECTORS, "wf_length(`3)"}, {'r', 3, INNER | VECTORS, "`3[`i % 3]"}, {'r', 2, INNER | VECTORS, "`2.y"},
    {'r', 3, INNER | MATRICES, "wf_determinant(`m)"}, {'r', 2, INNER | MATRICES, "wf_trace(`m)"},
    {'r', 2, INNER | MATRICES, "wf_sum(`2)"},

    {'x', 4, 0, "x0"}, {'x', 4, 0, "x1"}, {'x', 3, 0, "x2"},
    {'x', 1, VECTORS, "v.y"}, {'x', 1, VECTORS, "u.x"}, {'x', 1, VECTORS, "w[n0 % 3]"},
    {'x', 1, MATRICES, "m[0][1]"}, {'x', 1, MATRICES, "m[n0 % 2][n1 % 2]"},
    {'x', 2, LOCALS, "local[1]"}, {'x', 3, LOCALS, "local[`k % 4]"}, {'x', 3, LOCALS | INNER, "local[`i % 4]"},
    {'x', 3, POINTERS, "(*p)"}, {'x', 3, POINTERS, "(*q)"},

    {'p', 2, 0, "&x0"}, {'p', 2, 0, "&x1"}, {'p', 1, 0, "&x2"}, {'p', 2, POINTERS, "p"}, {'p', 2, POINTERS, "q"},
    {'p', 3, LOCALS, "&local[`i % 4]"}, {'p', 3, IN_KERNEL, "`P"}, {'p', 3, INNER, "(`b ? `p : `p)"},

    {'2', 4, 0, "u"}, {'2', 4, 0, "`l"}, {'2', 2, INNER, "((wf_vec2@){`r, `r})"}, {'2', 2, INNER, "(`2 * `2)"},
    {'2', 2, INNER, "(`2 - `2 * `r)"}, {'2', 2, INNER | VECTORS, "`3.zx"}, {'2', 4, INNER | MATRICES, "wf_mul(`m, `2)"},
    {'2', 2, INNER | MATRICES, "wf_row(`m, `i % 2)"},

    {'3', 3, 0, "v"}, {'3', 3, 0, "w"}, {'3', 6, 0, "`l"}, {'3', 2, INNER, "((wf_vec3@){`r, `r, `r})"},
    {'3', 3, INNER, "(`3 + `3)"}, {'3', 3, INNER, "(`3 * `r)"}, {'3', 2, INNER, "(`3 * `3)"},
    {'3', 2, INNER, "wf_cross(`3, `3)"}, {'3', 1, INNER, "wf_normalize(`3 + 0.123$)"}, {'3', 1, INNER, "(-`3.yyx)"},
    {'3', 2, INNER | BRANCHES, "(`b ? `3 : `3)"}, {'3', 1, INNER | KINKS, "wf_max(`3, `3)"},

    {'m', 4, 0, "m"}, {'m', 5, 0, "`l"}, {'m', 2, INNER, "(`m * `m)"}, {'m', 2, INNER, "(`m + `m * `r)"},
    {'m', 1, INNER, "wf_transpose(`m)"}, {'m', 2, INNER, "wf_outer(`2, `2)"},

    {'i', 4, 0, "i"}, {'i', 2, 0, "t"}, {'i', 1, 0, "j"}, {'i', 3, 0, "n0"}, {'i', 2, 0, "n1"}, {'i', 5, IN_LOOP, "`k"},
    {'i', 2, 0, "trips"}, {'i', 3, 0, "`l"}, {'i', 1, 0, "2"},
    {'i', 3, INNER, "(`i + `i)"}, {'i', 1, INNER, "(`i * `i % 13)"}, {'i', 1, INNER, "(`i >> 1)"},
    {'i', 1, INNER, "(`i ^ `i)"}, {'i', 1, INNER, "(`i / 3)"}, {'i', 1, INNER, "(`i % (1 + `i))"},
    {'i', 1, INNER, "wf_min(`i, `i)"}, {'i', 1, INNER, "(int)((int64_t)`i * 3 + 1)"}, {'i', 1, INNER, "(uint8_t)(`i - 3)"},
    {'i', 2, INNER | BRANCHES, "(`b ? `i : `i)"}, {'i', 2, INNER | KINKS, "(int)fmin$(square(`r) * 3.21$, 9)"},

    {'b', 3, 0, "(`i % 2)"}, {'b', 3, 0, "(`i % 3 == 0)"}, {'b', 2, 0, "(`i < `i)"}, {'b', 1, 0, "(trips > 1)"},
    {'b', 4, 0, "(`r > `c)"}, {'b', 2, KINKS, "(`r <= `r)"},
    {'b', 2, INNER, "(`b && `b)"}, {'b', 2, INNER, "(`b || `b)"}, {'b', 1, INNER, "!`b"},

    {'s', 8, 0, "`x = `r;"}, {'s', 5, 0, "`x += `r;"}, {'s', 2, 0, "`x *= `r;"}, {'s', 1, 0, "`x -= `r;"},
    {'s', 1, 0, "{ # held = x0; x0 = x1; x1 = held; }"}, {'s', 2, 0, "n0 = `i % 11;"}, {'s', 1, 0, "n1++;"},
    {'s', 9, IN_KERNEL, "`O"}, {'s', 5, IN_KERNEL | HAS_SLOTS, "`T"},
    {'s', 3, VECTORS, "v = `3;"}, {'s', 2, VECTORS, "w += `3;"}, {'s', 2, VECTORS, "u = `2;"}, {'s', 1, VECTORS, "v.zx = `2;"},
    {'s', 3, MATRICES, "m = `m;"}, {'s', 2, MATRICES, "u += `2;"},
    {'s', 2, LOCALS, "{ # scratch[3] = {`r, `r}; scratch[`i % 3] += `r; `x = scratch[`i % 3] * scratch[0]; }"},
    {'s', 3, POINTERS, "p = `p;"}, {'s', 2, POINTERS, "q = `p;"},
    {'s', 8, CALLS | IN_KERNEL, "x2 = `f(`r, `r, `i, `p, `p);"},

    {'s', 8, INNER | BRANCHES, "if (`b) `B"}, {'s', 6, INNER | BRANCHES, "if (`b) `B else `B"},
    {'s', 2, INNER | BRANCHES, "switch (`i % 5) { case 0: `C case 3: `C break; case 1: `C default: `C }"},
    {'s', 5, INNER | LOOPS, "for (int ~ = 0, end = `i % 4; ~ < end; ~++) `L"},
    {'s', 4, INNER | LOOPS, "for (int ~ = 0; ~ < trips; ~++) `L"},
    {'s', 2, INNER | LOOPS, "for (int ~ = 0; ~ < 2; ~++) `L"},
    {'s', 2, INNER | LOOPS, "for (int ~ = `i % 5; ~ >= 0; ~ -= 2) `L"},
    {'s', 2, INNER | LOOPS, "{ int ~ = 0; while (`b && ~++ < 3) `L }"},
    {'s', 2, INNER | LOOPS, "{ int ~ = 0; do `L while (++~ < 3 && `b); }"},
    {'s', 6, JUMPS | IN_CASE_OR_LOOP, "if (`b) break;"}, {'s', 6, JUMPS | IN_LOOP, "if (`b) continue;"},
    {'s', 2, JUMPS | IN_KERNEL, "if (`b && `b) return;"}, {'s', 6, JUMPS | IN_FUNCTION, "if (`b) return `r;"},

    {'s', 20, INNER | LISTS, "{ # sum = `r, more = 0; int seen = 0, list = `i % 7;"
        " for (int ~ = list_starts[list]; ~ < list_starts[list + 1]; ~++) `A `x = sum / 4; x1 += more / 4; n1 += seen; }"},
    {'a', 5, 0, "sum += `r;"}, {'a', 4, 0, "sum += `r * `r;"}, {'a', 3, 0, "more -= `r;"}, {'a', 1, 0, "seen += `i % 2;"},
    {'a', 4, IN_KERNEL, "`O"}, {'a', 2, 0, "if (`b) continue;"},
    {'a', 4, INNER, "if (`b) { `a }"}, {'a', 2, INNER, "if (`b) { `a `a } else { `a }"},
    {'a', 1, 0, "{ # next = sum + `r; if (`b) sum = next; }"}, {'a', 1, 0, "more += sin$(sum);"},
};
// clang-format on

const int rule_count = COUNT(rules);
