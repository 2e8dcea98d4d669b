// Runs Clang's preprocessor on a kernel file.
//
// libclang's C API does not say which swizzle an expression is, or which parts of a `for` header are present. The text
// says, but only once no macro hides it.
#include "front/preprocess.h"

#include "support/token.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_TEXT_BYTES = 64 << 20, MAX_BRACKETS = 256, MAX_CHAIN = 10000 };

extern char **environ; // NOLINT(readability-redundant-declaration): POSIX leaves declaring it to the program

typedef LIST(const char *) words;

static words command_line(arena *memory, const front_options *options)
{
    // The C API does not give the operand of sizeof when it is a type, so a macro turns it into an expression.
    static const char *const fixed[] = {
        WEFT_CLANG, "-E", KERNEL_DIALECT, "-DWEFT_KERNEL=", "-Dsizeof(...)=sizeof(*(__typeof__(__VA_ARGS__) *)0)",
        "-w"};
    words command = {0};
    for (size_t k = 0; k < sizeof fixed / sizeof *fixed; k++)
        LIST_ADD(memory, command, fixed[k]);
    for (int k = 0; k < options->compiler_flags.count; k++)
        LIST_ADD(memory, command, options->compiler_flags.items[k]);
    if (options->depfile) {
        const char *const flags[] = {"-MD", "-MF", options->depfile, "-MQ", options->depfile_target};
        for (size_t k = 0; k < sizeof flags / sizeof *flags; k++)
            LIST_ADD(memory, command, flags[k]);
    }
    bool looks_like_option = options->path[0] == '-' || options->path[0] == '@';
    LIST_ADD(memory, command, arena_format(memory, "%s%s", looks_like_option ? "./" : "", options->path));
    LIST_ADD(memory, command, NULL);
    return command;
}

// Returns the pipe from which the child's output is read.
static int start(words command, pid_t *child)
{
    int ends[2];
    if (pipe(ends) != 0)
        fail_at((source_position){0}, "cannot make a pipe: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addclose(&actions, ends[0]);
    int error = posix_spawnp(child, command.items[0], &actions, NULL, (char *const *)command.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error)
        fail_at((source_position){0}, "cannot run %s: %s", command.items[0], strerror(error));
    return ends[0];
}

static const char *output_of(arena *memory, words command, const char *path)
{
    pid_t child;
    int input = start(command, &child);
    char *text = NULL;
    int length = 0, capacity = 0;
    for (ssize_t count = 1; count > 0 && length < MAX_TEXT_BYTES; length += count > 0 ? (int)count : 0) {
        text = arena_make_room(memory, text, length, &capacity, 1);
        count = read(input, text + length, (size_t)(capacity - length));
    }
    if (length >= MAX_TEXT_BYTES)
        kill(child, SIGKILL);
    close(input);
    int status = -1;
    waitpid(child, &status, 0);
    if (length >= MAX_TEXT_BYTES)
        fail_at((source_position){0}, "%s is over %d MB once its macros are expanded", path, MAX_TEXT_BYTES >> 20);
    if (!WIFEXITED(status))
        fail_at((source_position){0}, "the preprocessor failed on %s", path);
    if (WEXITSTATUS(status) != 0)
        exit(EXIT_FAILURE); // Clang has said why
    return text;            // the last read left room, so it ends in a zero
}

static source_position position_in(arena *memory, const char *text, const char *place)
{
    source_position position = {.token = place};
    for (const char *line = text; line && line <= place; line = line ? line + 1 : NULL) {
        position.line++;
        if (line[0] == '#' && line[1] == ' ') {
            position.line = (int)strtol(line + 1, NULL, 10) - 1;
            position.file = unquoted(memory, token_after(token_at(line + 1)));
        }
        line = strchr(line, '\n');
    }
    return position;
}

// What is known inside one pair of brackets. A chain bounds the depth of the syntax tree: it counts the tokens that
// are still open, those of the enclosing brackets included.
typedef struct bracket {
    int chain, chain_at_opening, chain_of_elses;
    bool is_list; // commas separate items here, and are not operators
} bracket;

static bool opens_list(token opening, token previous, token before_previous, const bracket *outer)
{
    return token_is(opening, "{") && (outer->is_list || token_is(previous, "=") || token_is(previous, "enum") ||
                                      token_is(before_previous, "enum"));
}

static void extend_chain(bracket *inner, token current, token previous)
{
    // After the brace that ends a compound literal comes an operator.
    bool follows_statement =
        token_is(previous, ";") || (token_is(previous, "}") && (is_word(current) || token_is(current, "{")));
    if (token_is(current, "else"))
        inner->chain = inner->chain_of_elses += 4;
    else if (follows_statement)
        inner->chain = inner->chain_of_elses = inner->chain_at_opening;
    else if (inner->is_list && token_is(current, ","))
        inner->chain = inner->chain_at_opening;
    inner->chain++;
}

static void check_nesting(arena *memory, const char *text)
{
    bracket open[MAX_BRACKETS + 1] = {0};
    int depth = 0;
    token previous = {"", 0}, before_previous = previous;
    for (token current = past_directives(token_at(text)); current.length;
         current = past_directives(token_after(current))) {
        bracket *inner = &open[depth];
        extend_chain(inner, current, previous);
        if (inner->chain > MAX_CHAIN)
            fail_at(position_in(memory, text, current.text), "this statement is too long: the limit is %d tokens",
                    MAX_CHAIN);
        if (strchr("([{", *current.text)) {
            if (++depth > MAX_BRACKETS)
                fail_at(position_in(memory, text, current.text), "brackets nest more than %d deep", MAX_BRACKETS);
            open[depth] = (bracket){inner->chain, inner->chain, inner->chain,
                                    opens_list(current, previous, before_previous, inner)};
        } else if (depth && strchr(")]}", *current.text)) {
            depth--;
        }
        before_previous = previous;
        previous = current;
    }
}

const char *preprocess(arena *memory, const front_options *options)
{
    const char *text = output_of(memory, command_line(memory, options), options->path);
    check_nesting(memory, text);
    return text;
}
