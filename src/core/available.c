// The memory that Linux, the process's control groups and its own limit leave.
#include "core/available.h"

#include "core/context.h"
#include "core/range.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// The names that one version of control groups uses.
struct hierarchy {
    const char *controller, *mount, *limit, *usage, *reclaimable;
};

static const struct hierarchy hierarchies[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "}};

// Finds the first line of a file that has `key`, and returns what follows that, or NULL.
static char *find_line(const char *folder, const char *name, const char *key, char line[PATH_MAX])
{
    FILE *file = snprintf(line, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ? fopen(line, "re") : NULL;
    if (!file)
        return NULL;
    char *found = NULL;
    while (!found && fgets(line, PATH_MAX, file))
        found = strstr(line, key);
    fclose(file);
    return found ? found + strlen(key) : NULL;
}

static int64_t find_number(const char *folder, const char *name, const char *key, int64_t otherwise)
{
    char line[PATH_MAX], *text = find_line(folder, name, key, line), *end = text;
    int64_t number = text ? strtoll(text, &end, 10) : 0;
    return end == text ? otherwise : number;
}

// Each group above the process's has its own limit. In a container only the mount's top may exist.
static int64_t left_in_groups(const char *root, const struct hierarchy *names)
{
    char line[PATH_MAX], folder[2 * PATH_MAX];
    const char *group = find_line(root, "proc/self/cgroup", names->controller, line);
    int64_t least = INT64_MAX;
    if (!group)
        return least;
    snprintf(folder, sizeof folder, "%s%s%.*s", root, names->mount, (int)strcspn(group, "\n"), group);
    const char *top = folder + strlen(root) + strlen(names->mount);
    for (char *end = strchr(folder, '\0'); end && end >= top; end = strrchr(folder, '/')) {
        *end = '\0';
        int64_t used =
            find_number(folder, names->usage, "", 0) - find_number(folder, "memory.stat", names->reclaimable, 0);
        least = smaller(least, find_number(folder, names->limit, "", INT64_MAX) - larger(used, 0));
    }
    return least;
}

int64_t weft_host_memory(const char *root)
{
    int64_t page = sysconf(_SC_PAGESIZE);
    int64_t least = 1024 * find_number(root, "proc/meminfo", "MemAvailable:", sysconf(_SC_AVPHYS_PAGES) * page / 1024);
    for (size_t k = 0; k < sizeof hierarchies / sizeof *hierarchies; k++)
        least = smaller(least, left_in_groups(root, &hierarchies[k]));
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < INT64_MAX)
        least = smaller(least, (int64_t)limit.rlim_cur - page * find_number(root, "proc/self/statm", "", 0));
    return larger(least, 0);
}

int64_t weft_available_memory(wf_context *context)
{
    if (context->remote)
        return context->remote->available(context) + (int64_t)context->remote_stats.idle_bytes;
    return weft_host_memory("") + (int64_t)context->pool.stats.idle_bytes;
}
