// The order of the passes.
#include "compile.h"

#include "analyze/analyze.h"
#include "derive/derive.h"
#include "optimize/optimize.h"

#include <string.h>

const char pass_names[] = "source simplify classify cache fuse forward reach repeat reverse adjoint ties";

static ir_function *after(const char *pass, const char *dump, ir_function *function)
{
    if (dump && strcmp(dump, pass) == 0)
        ir_print(stdout, function);
    ir_verify(function, pass);
    return function;
}

static void note_needs(compiled_kernel *compiled, const ir_function *derived)
{
    const uint64_t *guards = find_guards(compiled, derived);
    IR_WALK (access, derived) {
        if (!ir_is_access(access) || access->memory->space != IR_ARRAY)
            continue;
        uint64_t *need = &compiled->arrays[access->memory->array].needed_for;
        *need = guard_for(compiled, *need | guards[access->id]); // a back end may join two accesses
    }
}

static void differentiate(compiled_kernel *compiled, const ir_function *primal, const char *dump)
{
    wf_array_parameter *arrays = compiled->arrays;
    ir_function *repeat = after("repeat", dump, derive_repeat(primal));
    ir_function *adjoint = after("reverse", dump, derive_adjoint(repeat, arrays));
    compiled->adjoint = after("adjoint", dump, fuse_adjoints(cache_elements(simplify(adjoint))));
    note_needs(compiled, compiled->adjoint);
    for (int k = 0; k < compiled->kernel->arrays.count && !compiled->count_ties; k++) {
        if (arrays[k].usage >= WF_USE_MIN && (compiled->real_outputs >> (unsigned)k & 1U)) {
            compiled->count_ties = after("ties", dump, simplify(derive_tie_count(repeat, arrays)));
            note_needs(compiled, compiled->count_ties);
        }
    }
}

compiled_kernel compile_kernel(ir_kernel *kernel, const char *dump)
{
    compiled_kernel compiled = {kernel, .arrays = ARENA_NEW(kernel->arena, wf_array_parameter, kernel->arrays.count)};
    ir_function *primal = after("source", dump, kernel->source);
    primal = after("simplify", dump, simplify(primal));
    primal = after("classify", dump, simplify(classify_arrays(primal, compiled.arrays)));
    primal = after("cache", dump, cache_elements(primal));
    primal = after("fuse", dump, simplify(fuse(primal)));
    find_traits(&compiled, primal);

    compiled.forward = after("forward", dump, derive_forward(primal));
    compiled.reach = derive_reach(compiled.forward);
    remove_dead_code(compiled.reach);
    after("reach", dump, compiled.reach);

    flow dependence = find_dependence(primal);
    for (int k = 0; k < kernel->arrays.count; k++)
        if (compiled.arrays[k].usage != WF_USE_READ)
            compiled.arrays[k].depends_on = dependence.memories[kernel->arrays.items[k]->id].mask;
    if (compiled.real_outputs && !(compiled.traits & WF_KERNEL_ORDERED))
        differentiate(&compiled, primal, dump);
    return compiled;
}
