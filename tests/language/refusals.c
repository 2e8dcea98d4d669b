// Each construct outside the language is refused, with its own message, at the place that `@` marks.
#include "running.h"

#include <string.h>

typedef struct refusal {
    const char *name, *source, *message;
} refusal;

#define KERNEL(body) "WF_KERNEL void k(int n, const float *in, float *a, wf_vec3 *v, wf_mat33 *m)\n{\n    " body "\n}\n"

#define ONE_WAY "static float f(float x) { return x; }\nWF_ADJOINT(f) static void g(float x, float r, float *d) {}\n"

static const refusal refusals[] = {
    {"goto", KERNEL("@goto end; a[0] = 1; end:;"), "goto is not part"},
    {"goto in dead code", KERNEL("return; @goto end; end:;"), "goto is not part"},
    {"nested case", KERNEL("switch (n) { case 0: if (in[0] > 0) { @case 1: a[0] = 1; } }"), "must stand directly"},
    {"inline assembly", KERNEL("@__asm__(\"nop\");"), "this statement is not part"},
    {"jump out of an expression", KERNEL("for (;;) a[0] = ({ @break; 1; });"), "statement expression"},
    {"recursion", "static int f(int n) { return n ? @f(n - 1) : 0; }\n" KERNEL("a[0] = f(n);"), "recursion is not"},
    {"mutual recursion",
     "static int g(int);\nstatic int f(int n) { return g(n); }\nstatic int g(int n) { return @f(n); }\n" KERNEL(
         "f(n);"),
     "'f' calls itself"},
    {"function pointer", KERNEL("float (*@f)(float) = sinf;"), "function pointers"},
    {"call through a cast", KERNEL("a[0] = @((float (*)(int))sinf)(1);"), "function pointers"},
    {"no body", "float scale(float, float);\n" KERNEL("a[0] = @scale(1, 2);"), "'scale' has no body"},
    {"allocation", "#include <stdlib.h>\n" KERNEL("float *p = @malloc(4);"), "'malloc' is not part"},
    {"memcpy", "#include <string.h>\n" KERNEL("@memcpy(a, in, 4);"), "'memcpy' is not part"},
    {"unknown maths", KERNEL("a[0] = @tgammaf(in[0]);"), "'tgammaf' is not part"},
    {"variadic", "static int f(int n, ...) { return n; }\n" KERNEL("a[0] = @f(1, 2);"), "fixed number of arguments"},
    {"union", KERNEL("union { int i; float f; } @u;"), "unions are not"},
    {"bit-field", "struct s { int @b : 3; };\n" KERNEL("struct s x;"), "bit-fields"},
    {"anonymous member", "struct s { @struct { int b; }; };\n" KERNEL("struct s x;"), "needs a name"},
    {"flexible member", "struct s { int c; float @b[]; };\n" KERNEL("struct s x;"), "fixed size"},
    {"packed", "struct __attribute__((packed)) @s { char c; int b; };\n" KERNEL("struct s x;"), "cannot be packed"},
    {"aligned", "struct s { _Alignas(16) int @b; };\n" KERNEL("struct s x;"), "given an alignment"},
    {"long double", KERNEL("long double @x = 1;"), "the type 'long double' is not"},
    {"complex", KERNEL("_Complex float @x = 1;"), "the type '_Complex float' is not"},
    {"128 bits", KERNEL("__int128 @x = 1;"), "the type '__int128' is not"},
    {"pointer cast", KERNEL("a[0] = *@(int *)in;"), "pointer casts"},
    {"implicit pointer cast", KERNEL("int *p = @a;"), "pointer casts"},
    {"void pointer", KERNEL("void *p = @a;"), "pointer casts"},
    {"vector as scalars", KERNEL("a[0] = (@(float *)v)[1];"), "pointer casts"},
    {"pointer to integer", KERNEL("a[0] = @(long)in;"), "pointer casts"},
    {"integer to pointer", KERNEL("a[0] = *@(float *)8;"), "pointer casts"},
    {"const cast away", KERNEL("float *p = (float *)in; @p[0] = 1;"), "'in' is const"},
    {"atomic and plain", KERNEL("wf_atomic_add(&a[0], in[0]); @a[0] = in[1];"), "is used by a plain write here"},
    {"atomic on const", KERNEL("@wf_atomic_add(&in[0], 1);"), "'in' is const"},
    {"write to a table", "static const int t[2] = {1, 2};\n" KERNEL("int *p = t; @*p = 3;"), "'t' is const"},
    {"global", "float g;\n" KERNEL("a[0] = @g;"), "must be const"},
    {"static local", KERNEL("static int count; @count++;"), "must be const"},
    {"external constant", "extern const float g;\n" KERNEL("a[0] = @g;"), "no value in this file"},
    {"table of pointers", "static const int one = 1, *const t[] = {&one};\n" KERNEL("a[0] = *@t[0];"),
     "hold a pointer"},
    {"variable length", KERNEL("float @w[n];"), "constant size"},
    {"cleanup", "static void f(int *p) { *p = 0; }\n" KERNEL("int @x __attribute__((cleanup(f)));"), "cleanup"},
    {"vector cast", KERNEL("wf_vec3i c = @(wf_vec3i)v[0];"), "wf_to_int"},
    {"mixed vectors", KERNEL("wf_vec3i c = 1; v[0] = v[0] * @c;"), "wf_to_float"},
    {"vector mask", KERNEL("wf_vec3i c = 1; c = c * (@c > 0);"), "cannot be compared"},
    {"swizzle by halves", KERNEL("wf_vec4 w = 0; wf_vec2 h = @w.hi;"), "x, y, z and w"},
    {"address of a component", KERNEL("float *p = @&v[0].x;"), "wf_component"},
    {"negated matrix", KERNEL("m[0] = @-m[0];"), "-1 * m"},
    {"matrix times vector", KERNEL("v[0] = m[0] @* v[0];"), "wf_mul"},
    {"matrix row", KERNEL("v[0] = m[0][@1];"), "wf_row"},
    {"matrix initialiser", KERNEL("wf_mat22 z = @{0};"), "wf_from_rows"},
    {"too many initialisers", KERNEL("float w[2] = {1, 2, @3};"), "excess elements"},
    {"range designator", KERNEL("float w[4] = @{[0 ... 3] = 1};"), "range of indices"},
    {"string", KERNEL("a[0] = @\"text\"[n];"), "only be given to wf_print"},
    {"printf format", KERNEL("@printf(n ? \"a\" : \"b\");"), "must be a string literal"},
    {"printf type", KERNEL("printf(\"%5d\", @a[0]);"), "'%5d' takes an int"},
    {"printf size", KERNEL("printf(\"%lld\", @n);"), "'%lld' takes a 64-bit integer"},
    {"printf vector", KERNEL("printf(\"%f\", @v[0]);"), "wf_print takes a value of any type"},
    {"printf writes", KERNEL("@printf(\"%n\", &n);"), "no conversion '%n'"},
    {"printf cut", KERNEL("@printf(\"100%\");"), "no conversion '%'"},
    {"printf string", KERNEL("@printf(\"%s\", n);"), "takes a string literal"},
    {"printf few", KERNEL("@printf(\"%*d\", n);"), "no argument for '%*d'"},
    {"printf many", KERNEL("@printf(\"%%d\", n);"), "more arguments than"},
    {"print twice", KERNEL("@wf_print(1, 2);"), "takes 1 argument"},
    {"unlike expectation", KERNEL("@wf_expect_eq(v[0], m[0]);"), "of one type"},
    {"generic", KERNEL("a[0] = @_Generic(n, int: 1, default: 2);"), "_Generic"},
    {"alignof", KERNEL("a[0] = @_Alignof(wf_vec3);"), "_Alignof"},
    {"offsetof", "struct s { wf_vec3 p, q; };\n" KERNEL("a[0] = @offsetof(struct s, q);"), "not part"},
    {"sizeof in an enum", "enum { SIZE = @sizeof(wf_vec3) };\n" KERNEL("a[0] = SIZE;"), "padded size"},
    {"sizeof in a bound", KERNEL("float w[@sizeof(wf_vec3) / 4];"), "padded size"},
    {"run-time axis", KERNEL("a[@wf_tid(n)] = 1;"), "constant from 0 to 3"},
    {"fifth axis", KERNEL("a[@wf_tid(4)] = 1;"), "constant from 0 to 3"},
    {"atomic on a struct", KERNEL("wf_quat q = {0}; @wf_atomic_add(&q, q);"), "a number, a vector or a matrix"},
    {"undeclared", KERNEL("a[0] =   /* é */ 1 +\t@nothing;"), "undeclared identifier 'nothing'"},
    {"inside a macro", "#define TWICE(x) (2 * (x) + nothing)\n" KERNEL("a[0] = 1 + @TWICE(in[0]);"), "'nothing'"},
    {"after a macro", "#define TWICE(x) ((x) + (x))\n" KERNEL("a[0] = TWICE(n + 1) + @tgamma(1);"), "'tgamma'"},
    {"kernel with a result", "WF_KERNEL int @k(float *a) { return 0; }", "returns void"},
    {"kernel without a body", "WF_KERNEL void @k(float *a);", "has no body"},
    {"five axes", "WF_KERNEL void k(float @a[2][2][2][2][2]) {}", "at most 4 axes"},
    {"void array", "WF_KERNEL void k(void *@a) {}", "not void"},
    {"array of pointers", "WF_KERNEL void k(float **@a) {}", "holds a pointer"},
    {"pointer in a value", "struct s { float *p; };\nWF_KERNEL void k(struct s @x) {}", "holds a pointer"},
    {"extent from an array", "WF_KERNEL void k(const int *n, float @a[n[0]]) {}", "scalar parameters alone"},
    {"foreign vector", "typedef float wide __attribute__((ext_vector_type(8)));\nWF_KERNEL void k(wide *@a) {}",
     "only the vectors"},
    {"nameless struct", "struct s { @struct { int b; } inner; };\nWF_KERNEL void k(struct s x) {}", "needs a name"},
    {"adjoint of nothing", "WF_ADJOINT(f) static void @g(float x, float r, float *d) {}\n" KERNEL(""), "no such"},
    {"adjoint's parameters",
     "static float f(float x) { return x; }\nWF_ADJOINT(f) static void @g(float x, float *d) {}\n" KERNEL(""),
     "must take its parameters"},
    {"adjoint with pointers",
     "static float f(float *x) { return *x; }\nWF_ADJOINT(f) static void @g(float *x, float r) {}\n" KERNEL(""),
     "takes values"},
    {"two adjoints",
     "static float f(float x) { return x; }\nWF_ADJOINT(f) static void g(float x, float r, float *d) {}\n"
     "WF_ADJOINT(f) static void @h(float x, float r, float *d) {}\n" KERNEL(""),
     "already has an adjoint"},
    {"tangent alone",
     "static float f(float x) { return x; }\nWF_TANGENT(f) static float @g(float x, float t) { return t; }\n" KERNEL(
         ""),
     "no such function has a WF_ADJOINT"},
    {"tangent's parameters", ONE_WAY "WF_TANGENT(f) static float @h(float t) { return t; }\n" KERNEL(""),
     "must take its parameters"},
    {"gradient with no tangent",
     ONE_WAY "static float e(float x) { return @f(x); }\n" KERNEL("*a = wf_gradient(e, *in);"), "no WF_TANGENT"},
    {"gradient of a vector", KERNEL("v[0] = @wf_gradient(wf_normalize, v[0]);"), "returns one floating-point number"},
    {"gradient by an integer", "static float e(int n) { return n; }\n" KERNEL("*a = @wf_gradient(e, n);"), "1 to 64"},
    {"gradient with an output",
     "static float e(float x, float *y) { return *y = x; }\n" KERNEL("@wf_gradient(e, *in, a);"), "pointers to const"},
};

enum { REFUSAL_COUNT = sizeof refusals / sizeof *refusals };

static void is_refused(void **state)
{
    const refusal *test = *state;
    const char *mark = strchr(test->source, '@'), *line_start = test->source;
    int line = 2;
    for (const char *next = test->source; next < mark; next++) {
        if (*next == '\n') {
            line++;
            line_start = next + 1;
        }
    }
    FILE *file = create_file("k.wf.c");
    fprintf(file, "#include <weft/kernel.h>\n%.*s%s", (int)(mark - test->source), test->source, mark + 1);
    fclose(file);

    outcome result = RUN_WEFTC("k.wf.c");
    expect_refusal(result, test->message);
    char place[64];
    snprintf(place, sizeof place, "k.wf.c:%d:%d: error: ", line, (int)(mark - line_start) + 1);
    expect_text(result.output, place);
    expect_text(result.output, "^\n");
}

int main(void)
{
    struct CMUnitTest tests[REFUSAL_COUNT];
    for (int k = 0; k < REFUSAL_COUNT; k++)
        tests[k] = (struct CMUnitTest){refusals[k].name, is_refused, NULL, NULL, (void *)&refusals[k]};
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
