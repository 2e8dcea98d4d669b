// Writes a random kernel from the rules of grammar.c, with accesses that keep to what its parameters allow.
#include "grammar.h"

enum { EXPRESSION_DEPTH = 2, STATEMENT_DEPTH = 3, MOST_STATEMENTS = 14 };

typedef struct writer {
    FILE *out;
    uint64_t *seed;
    const kernel *kernel;
    int statements; // that may still be written before blocks shrink to one
} writer;

typedef struct scope {
    unsigned place; // the features and the places that hold here
    int depth;      // to spare, for expressions
    int nesting, loops;
    char symbol; // being expanded
} scope;

static void expand(writer *self, scope at, const char *text);

static scope shallower(scope at)
{
    at.depth--;
    return at;
}

static void derive(writer *self, scope at, char symbol)
{
    bool is_inner = symbol == 's' ? at.nesting < STATEMENT_DEPTH && self->statements > 0 : at.depth > 0;
    unsigned place = at.place | (is_inner ? INNER : 0);
    int total = 0;
    const rule *chosen = rules;
    for (const rule *next = rules; next < rules + rule_count; next++) {
        if (next->symbol != symbol || (next->needs & ~place))
            continue;
        total += next->weight;
        chosen = below(self->seed, total) < next->weight ? next : chosen;
    }
    at.depth = symbol == 's' ? EXPRESSION_DEPTH : at.depth - 1;
    at.symbol = symbol;
    expand(self, at, chosen->text);
}

// ---- Accesses

static const char *const bases[] = {"0", "row", "i", "j", "t", "(threads - 1 - t)", "place"};

// An index into the thread's block, or up to `beyond` past it.
static void write_own_index(writer *self, scope at, axis_plan axis, int beyond)
{
    int choices = axis.stride + beyond;
    if (axis.stride > 1)
        fprintf(self->out, "%d * ", axis.stride);
    fputs(bases[axis.base], self->out);
    if (choices > 1 && chance(self->seed, (at.place & IN_LOOP) ? 40 : 15)) {
        expand(self, shallower(at), chance(self->seed, 60) ? " + `k" : " + `i");
        fprintf(self->out, " %% %d", choices);
    } else if (choices > 1) {
        fprintf(self->out, " + %d", below(self->seed, choices));
    }
}

static void write_any_index(writer *self, scope at, int array, int a)
{
    axis_plan axis = self->kernel->parameters[array].axes[a];
    const char *base = bases[axis.base];
    char extent[16];
    snprintf(extent, sizeof extent, "e%d_%d", array, a);
    switch (self->kernel->parameters[array].is_regular ? -1 : below(self->seed, 9)) {
    case 0:
        fprintf(self->out, "%s - 1 - %s", extent, base);
        break;
    case 1:
        fprintf(self->out, "wf_min(%s + 2, %s - 1)", base, extent);
        break;
    case 2:
        fprintf(self->out, "wf_max(%s - 1, 0)", base);
        break;
    case 3:
        fputs("0", self->out);
        break;
    case 4:
    case 5:
    case 6:
        expand(self, shallower(at), "`i");
        fprintf(self->out, " %% %s", extent);
        break;
    default:
        write_own_index(self, at, axis, axis.halo);
    }
}

// In an array that is written, whatever is in the halo of one axis may be read by all.
static void write_element(writer *self, scope at, int array, bool writes)
{
    const parameter *plan = &self->kernel->parameters[array];
    int in_halo = below(self->seed, 2 * plan->rank);
    bool is_shared = plan->role != ROLE_WRITE || (!writes && in_halo < plan->rank && plan->axes[in_halo].halo > 0);
    fprintf(self->out, "a%d", array);
    for (int a = 0; a < plan->rank; a++) {
        fputc('[', self->out);
        if (!is_shared)
            write_own_index(self, at, plan->axes[a], 0);
        else if (plan->role == ROLE_WRITE && a == in_halo)
            fprintf(self->out, "e%d_%d - 1", array, a);
        else
            write_any_index(self, at, array, a);
        fputc(']', self->out);
    }
}

// One of the parameters with one of the roles and kinds in these masks, or -1.
static int choose_array(writer *self, scope at, unsigned roles, unsigned kinds)
{
    int chosen = -1;
    for (int k = 0, count = 0; k < self->kernel->parameter_count && (at.place & IN_KERNEL); k++) {
        const parameter *array = &self->kernel->parameters[k];
        if ((roles >> array->role & 1U) && (kinds >> array->element.kind & 1U) && below(self->seed, ++count) == 0)
            chosen = k;
    }
    return chosen;
}

static void write_component(writer *self, scope at, kind kind)
{
    static const char *const components[][2] = {
        {"", ""}, {".x", "[`k % 2]"}, {".z", "[`i % 3]"}, {"[1][0]", "[`k % 2][1]"}};
    expand(self, shallower(at), components[kind][chance(self->seed, 30)]);
}

static void write_load(writer *self, scope at)
{
    static const char *const variables[] = {"x0", "u", "v", "m", "n0"};
    kind wanted = at.symbol == 'r'   ? KIND_SCALAR
                  : at.symbol == 'm' ? KIND_MAT22
                  : at.symbol == 'i' ? KIND_INT
                                     : (kind)(at.symbol - '1');
    unsigned kinds = wanted == KIND_SCALAR ? (1U << KIND_INT) - 1 : 1U << wanted;
    int array = choose_array(self, at, 1U << ROLE_READ | 1U << ROLE_WRITE | 1U << ROLE_NUMBERS, kinds);
    if (array < 0) {
        fputs(variables[wanted], self->out);
        return;
    }
    const parameter *plan = &self->kernel->parameters[array];
    expand(self, at, wanted == KIND_SCALAR ? "((#)" : "(");
    if (plan->role == ROLE_READ && plan->rank == 1 && plan->element.kind == wanted && chance(self->seed, 15)) {
        int shift = ONE_OF(self->seed, -1, 1, -17, 5);
        fprintf(self->out, "(i + %d >= 0 && i + %d < e%d_0 ? a%d[i + %d] : %s))", shift, shift, array, array, shift,
                variables[wanted]);
        return;
    }
    write_element(self, at, array, false);
    if (wanted == KIND_SCALAR)
        write_component(self, at, plan->element.kind);
    fputc(')', self->out);
}

static void write_output(writer *self, scope at, int array)
{
    static const char *const values[] = {"`r", "`2", "`3", "`m"};
    static const char *const assignments[] = {" += ", " -= ", " = ", " = ", " = ", " *= "};
    const parameter *plan = &self->kernel->parameters[array];
    kind kind = plan->element.kind;
    bool is_atomic = plan->role > ROLE_ADD || (plan->role == ROLE_ADD && !plan->is_compound);
    if (is_atomic)
        fprintf(self->out, "wf_atomic_%s(&",
                plan->role == ROLE_MIN   ? "min"
                : plan->role == ROLE_MAX ? "max"
                : chance(self->seed, 70) ? "add"
                                         : "sub");
    write_element(self, at, array, true);
    if (!is_atomic && chance(self->seed, 25)) {
        write_component(self, at, kind);
        kind = KIND_SCALAR;
    }
    fputs(is_atomic ? ", " : assignments[below(self->seed, plan->role == ROLE_ADD ? 2 : COUNT(assignments))],
          self->out);
    expand(self, at, values[kind]);
    fputs(is_atomic ? ");" : ";", self->out);
}

static void write_pointer(writer *self, scope at)
{
    int array = choose_array(self, at, 1U << ROLE_WRITE, 1U << KIND_SCALAR);
    fputc('&', self->out);
    if (array < 0 || self->kernel->parameters[array].element.is_double != self->kernel->is_double)
        fputs("x2", self->out);
    else
        write_element(self, at, array, true);
}

static void write_slot(writer *self, scope at)
{
    int packed = find_role(self->kernel, ROLE_PACKED);
    fprintf(self->out, "if (taken < 2) { int slot = TAKE_SLOT(a%d[0], a%d[2 * t + taken]); taken++; a%d[slot] %s ",
            find_role(self->kernel, ROLE_COUNTER), find_role(self->kernel, ROLE_SLOTS), packed,
            self->kernel->parameters[packed].is_compound ? "+=" : "=");
    expand(self, at, chance(self->seed, 50) ? "`r; }" : "`r; n1 = slot % 7; }");
}

// ---- Text

static const unsigned outputs = 1U << ROLE_WRITE | 1U << ROLE_ADD | 1U << ROLE_MIN | 1U << ROLE_MAX;

static void write_statements(writer *self, scope at, char symbol, int count)
{
    for (int k = 0; k < count && (k == 0 || self->statements > 0); k++) {
        self->statements--;
        fprintf(self->out, "\n%*s", 4 * at.nesting + 4, "");
        derive(self, at, symbol);
    }
}

static void write_block(writer *self, scope at, char symbol)
{
    at.nesting++;
    bool is_loop = symbol == 'L' || symbol == 'A';
    at.loops += is_loop;
    at.place |= (is_loop ? IN_LOOP : 0) | (symbol != 'B' ? IN_CASE_OR_LOOP : 0);
    fputc('{', self->out);
    write_statements(self, at, symbol == 'A' ? 'a' : 's', symbol == 'C' ? 1 : 1 + below(self->seed, 4));
    fprintf(self->out, "\n%*s}", 4 * at.nesting, "");
}

static void write_symbol(writer *self, scope at, char symbol)
{
    if (symbol == 'c')
        fprintf(self->out, "(%.3f%s)", 3 * random_unit(self->seed) - 1.5, self->kernel->is_double ? "" : "f");
    else if (symbol == 'k' && at.loops > 0)
        fprintf(self->out, "k%d", below(self->seed, at.loops));
    else if (symbol == 'k')
        fputs("n0", self->out);
    else if (symbol == 'f')
        fprintf(self->out, "f%d", self->kernel->number);
    else if (symbol == 'l')
        write_load(self, at);
    else if (symbol == 'O')
        write_output(self, at, choose_array(self, at, outputs, ~0U));
    else if (symbol == 'T')
        write_slot(self, at);
    else if (symbol == 'P')
        write_pointer(self, at);
    else if (symbol == 'B' || symbol == 'L' || symbol == 'C' || symbol == 'A')
        write_block(self, at, symbol);
    else
        derive(self, at, symbol);
}

static void expand(writer *self, scope at, const char *text)
{
    bool is_double = self->kernel->is_double;
    for (; *text; text++) {
        if (*text == '`')
            write_symbol(self, at, *++text);
        else if (*text == '#')
            fputs(is_double ? "double" : "float", self->out);
        else if (*text == '$')
            fputs(is_double ? "" : "f", self->out);
        else if (*text == '@')
            fputs(is_double ? "d" : "", self->out);
        else if (*text == '~')
            fprintf(self->out, "k%d", at.loops);
        else
            fputc(*text, self->out);
    }
}

// x0, x1, n0, p and q are declared already.
static void write_variables(writer *self, scope at)
{
    expand(self, at,
           "\n    # x2 = x0 * x1, local[4] = {x1, 0.5$, x0};\n    int n1 = trips, taken = 0;\n"
           "    wf_vec2@ u = {x0, x2};\n    wf_vec3@ v = {x1, x0, -0.4$}, w = {0.3$, x2, x1};\n"
           "    wf_mat22@ m = wf_from_rows(u, v.xz);");
}

static void write_signature(const writer *self)
{
    static const char *const types[][2] = {{"float", "double"},
                                           {"wf_vec2", "wf_vec2d"},
                                           {"wf_vec3", "wf_vec3d"},
                                           {"wf_mat22", "wf_mat22d"},
                                           {"int", "int"}};
    const kernel *kernel = self->kernel;
    fprintf(self->out, "\nWF_KERNEL void k%d(double factor, int threads, int columns, int trips, int row",
            kernel->number);
    for (int k = 0; k < kernel->parameter_count; k++) {
        const parameter *array = &kernel->parameters[k];
        bool is_input = array->role == ROLE_READ || array->role == ROLE_NUMBERS || array->role == ROLE_ORDER;
        fprintf(self->out, ",\n        int e%d_0, int e%d_1, %s%s a%d", k, k, is_input ? "const " : "",
                types[array->element.kind][array->element.is_double], k);
        for (int a = 0; a < array->rank; a++) {
            if (array->axes[a].is_fixed)
                fprintf(self->out, "[%d]", array->axes[a].stride + array->axes[a].halo);
            else
                fprintf(self->out, "[e%d_%d]", k, a);
        }
    }
    fprintf(self->out, ")\n{\n    int i = wf_tid(0), %s, n0 = t %% 5;",
            kernel->grid_rank == 2 ? "j = wf_tid(1), t = i * columns + j" : "j = 0, t = i");
    if (find_role(kernel, ROLE_ORDER) >= 0)
        fprintf(self->out, "\n    int place = a%d[t];", find_role(kernel, ROLE_ORDER));
}

static void write_native(FILE *out, const kernel *kernel)
{
    fprintf(out,
            "#ifdef NATIVE\nvoid native%d(void *const *a, const launch_values *v, int i, int j)\n{\n"
            "    point[0] = i, point[1] = j;\n    k%d(v->factor, v->threads, v->columns, v->trips, v->row",
            kernel->number, kernel->number);
    for (int k = 0; k < kernel->parameter_count; k++)
        fprintf(out, ", v->extents[%d][0], v->extents[%d][1], a[%d]", k, k, k);
    fputs(");\n}\n#endif\n", out);
}

void write_kernel(FILE *out, uint64_t *seed, const kernel *self)
{
    writer text = {out, seed, self, MOST_STATEMENTS / 3};
    scope at = {.place = self->features | POINTERS | IN_FUNCTION, .depth = 1};
    if (self->features & CALLS) {
        expand(&text, at,
               "\nstatic # `f(# x0, # x1, int n0, # *p, # *q)\n{\n    int i = n0, j = 1, t = n0, trips = 2;");
        write_variables(&text, at);
        write_statements(&text, at, 's', 3);
        expand(&text, at, "\n    return x2 + `r;\n}\n");
    }
    write_signature(&text);
    at.place = self->features | IN_KERNEL | (self->takes_slots ? HAS_SLOTS : 0);
    expand(&text, at, "\n    # x0 = `c, x1 = `c, *p = &x0, *q = &x1;");
    write_variables(&text, at);
    at.symbol = 'r';
    expand(&text, at, "\n    x0 = `l, x1 = `l, x2 -= x1, local[3] = v.x = w.z = u.y = m[0][0] = x0;");
    text.statements = 1 + below(seed, MOST_STATEMENTS);
    write_statements(&text, at, 's', MOST_STATEMENTS);
    expand(&text, at, "\n    x0 += x1 * x2 + `x, x1 += x0, x2 -= x0, v.x += x0, w.y += x0, u.x += x0, m[1][1] += x0;");
    for (int k = 0; k < self->parameter_count; k++) {
        if (outputs >> self->parameters[k].role & 1U) {
            fputs("\n    ", out);
            at.depth = 2;
            write_output(&text, at, k);
        }
    }
    fputs("\n}\n", out);
    write_native(out, self);
}
