// Each worker keeps the lines that its threads print until the launch ends, so that they can be put in order.
#include "cpu/cpu.h"
#include "inspect/lines.h"

bool weft_cpu_keep_line(wf_work *work, const wf_site *site, int64_t thread, const int64_t *values, int stride)
{
    struct worker *worker = (struct worker *)work;
    const struct inspection *inspection = worker->inspection;
    if (inspection->is_silent ||
        (inspection->limits_printing && !wf_may_print(&inspection->printers, work->grid, thread)))
        return true;
    size_t start = worker->printed_bytes, end = start + sizeof(wf_line) + (size_t)site->value_count * sizeof *values;
    if (!weft_cpu_grow(work, &worker->printed, end))
        return false;
    wf_line *line = (wf_line *)(worker->printed.bytes + start);
    *line = (wf_line){site, thread, 0};
    for (ptrdiff_t k = 0; k < site->value_count; k++)
        ((int64_t *)(line + 1))[k] = values[k * stride];
    worker->printed_bytes = end;
    return true;
}

void weft_cpu_print(wf_context *context, struct worker *workers, int count)
{
    struct vector list = {0};
    for (int w = 0; w < count; w++) {
        weft_list_lines(context, &list, (const uint64_t *)workers[w].printed.bytes,
                        workers[w].printed_bytes / sizeof(uint64_t));
        workers[w].printed_bytes = 0;
    }
    weft_print_lines(context, &list);
}
