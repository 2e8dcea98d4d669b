// Runs weftc and other programs on files in a temporary folder.
#include "running.h"

#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// CMocka gives a group's state to each test in place of the test's own, so the folder is not kept there.
static char folder[4096];

int enter_folder(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/weft-language-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    return remove(path);
}

int remove_folder(void **state)
{
    (void)state;
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

FILE *create_file(const char *path)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    return file;
}

void write_file(const char *path, const char *text)
{
    FILE *file = create_file(path);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

char *read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return strdup("");
    char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', file) < 0) {
        free(text);
        text = strdup("");
    }
    fclose(file);
    return text;
}

outcome run_program(const char *const *words)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "output.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    int status = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(status, 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    outcome result = {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1};
    char *output = read_file("output.txt");
    snprintf(result.output, sizeof result.output, "%s", output);
    free(output);
    return result;
}

void expect_success(outcome result)
{
    if (result.status != 0)
        fail_msg("status %d:\n%s", result.status, result.output);
}

void expect_text(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("expected \"%s\" in:\n%s", part, text);
}

void expect_refusal(outcome result, const char *message)
{
    expect_text(result.output, message);
    if (result.status != 1 || strstr(result.output, "Sanitizer"))
        fail_msg("status %d:\n%s", result.status, result.output);
}
