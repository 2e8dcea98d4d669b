// The order of the passes.
#include "compile.h"

#include "analyze/analyze.h"
#include "derive/derive.h"
#include "optimize/optimize.h"

#include <string.h>

const char pass_names[] =
    "source simplify gradients classify cache fuse forward reach repeat reverse adjoint ties dual";

#define ORDERED_REASON "it uses the old value from a floating-point atomic, which depends on the order of the threads"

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

// From a function whose roundings are settled, and whose arrays have their usage.
static void derive_all(compiled_kernel *compiled, const ir_function *primal, const char *dump)
{
    const ir_kernel *kernel = compiled->kernel;
    find_traits(compiled, primal);
    compiled->forward = after("forward", dump, derive_forward(primal));
    compiled->reach = derive_reach(primal); // a custom adjoint may use loads that the launch does not
    remove_dead_code(compiled->reach);
    after("reach", dump, compiled->reach);

    flow dependence = find_dependence(primal);
    for (int k = 0; k < kernel->arrays.count; k++)
        if (compiled->arrays[k].usage != WF_USE_READ)
            compiled->arrays[k].depends_on = dependence.memories[kernel->arrays.items[k]->id].mask;
    compiled->adjoint_gap = find_spent(primal, &dependence);
    if (compiled->traits & WF_KERNEL_ORDERED)
        compiled->adjoint_gap = (gap){ALL_ARRAYS, kernel->position, ORDERED_REASON};
    else if (compiled->real_outputs)
        differentiate(compiled, primal, dump);
}

static compiled_kernel *begin_kernel(const ir_kernel *kernel)
{
    compiled_kernel *compiled = ARENA_NEW(kernel->arena, compiled_kernel, 1);
    *compiled = (compiled_kernel){kernel, .arrays = ARENA_NEW(kernel->arena, wf_array_parameter, kernel->arrays.count)};
    return compiled;
}

static void add_dual(compiled_kernel *compiled, const ir_function *primal, const char *dump)
{
    bool is_ordered = compiled->traits & WF_KERNEL_ORDERED;
    ir_function *dual = is_ordered ? NULL : derive_dual(compiled, primal, &compiled->dual_gap);
    if (!dual) {
        compiled->dual_gap = (gap){ALL_ARRAYS, compiled->kernel->position,
                                   is_ordered ? ORDERED_REASON : "with its tangents it would have more than 64 arrays"};
        return;
    }
    compiled->dual = begin_kernel(dual->kernel);
    compiled->dual->traits = WF_KERNEL_DUAL;
    derive_all(compiled->dual, after("dual", dump, classify_arrays(dual, compiled->dual->arrays)), NULL);
}

compiled_kernel compile_kernel(ir_kernel *kernel, bool tangents, const char *dump)
{
    compiled_kernel *compiled = begin_kernel(kernel);
    ir_function *primal = after("source", dump, kernel->source);
    ir_function *simple = after("simplify", dump, simplify(primal));
    primal = after("gradients", dump, expand_gradients(simple));
    if (primal != simple) // the reference device cannot run an IR_SLOPES
        kernel->source = primal;
    primal = after("classify", dump, simplify(classify_arrays(primal, compiled->arrays)));
    primal = after("cache", dump, cache_elements(primal));
    primal = after("fuse", dump, simplify(fuse(primal)));
    derive_all(compiled, primal, dump);
    if (tangents)
        add_dual(compiled, primal, dump);
    return *compiled;
}
