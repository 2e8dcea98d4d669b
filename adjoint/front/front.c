// The front end's steps, in order.
#include "front/front.h"

#include "front/header.h"
#include "front/sizes.h"

ir_kernels front_translate(arena *memory, const front_options *options, FILE *header)
{
    source_file source;
    parse_source(&source, memory, options);
    refuse_padded_sizes(&source);
    attach_rules(&source);
    ir_kernels kernels = {0};
    for (int k = 0; k < source.top_level.count; k++) {
        syntax *node = source.top_level.items[k];
        if (node->kind != CXCursor_FunctionDecl || !annotation_of(&source, node, "wf_kernel"))
            continue;
        if (clang_Cursor_isNull(clang_getCursorDefinition(node->cursor)))
            fail_at(node->position, "the kernel '%s' has no body", name_of(&source, node));
        if (!body_of(&source, node))
            continue;
        LIST_ADD(memory, kernels, lower_kernel(&source, node, options));
    }
    if (!kernels.count)
        fail_at((source_position){.file = options->path, .line = 1},
                "this file has no kernel: mark a function with WF_KERNEL");
    write_header(&source, options->module, kernels, header);
    release_source(&source);
    return kernels;
}
