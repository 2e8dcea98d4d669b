// weftc: compiles a file of kernels to a header of launchers, and C for the kernels and their adjoints.
#include "compile.h"
#include "emit/emit.h"
#include "front/front.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct job {
    arena memory;
    front_options front;
    const char *folder, *dump;
    bool prints_adjoints, remarks, writes_files;
    const char *stem; // the file's name, less ".wf.c"
} job;

// A file that is kept in memory until the whole compilation has succeeded.
typedef struct output {
    const char *suffix;
    FILE *stream;
    char *text;
    size_t length;
} output;

static _Noreturn void refuse(const char *message, const char *detail)
{
    fprintf(stderr, "weftc: error: %s%s\n", message, detail);
    exit(EXIT_FAILURE);
}

static _Noreturn void show_usage(FILE *out, int status)
{
    fprintf(out,
            "usage: weftc [options] NAME.wf.c\n"
            "Writes NAME.wf.h, NAME.wf.host.c, NAME.wf.cpu.c and NAME.wf.cu.\n\n"
            "  -o DIR          where to write them (default: the current folder)\n"
            "  -I DIR          look for headers in DIR, before those that were installed with weftc\n"
            "  -D NAME[=VALUE] define a macro\n"
            "  --tangents      also write what wf_jvp and wf_hvp need\n"
            "  --depfile FILE  list the headers that were read, for make or ninja\n"
            "  --print-adjoint print each kernel's adjoint as scalar C\n"
            "  --remarks       list the lines that take a slow path; these two write files only with -o\n"
            "  --dump=PASS     print the IR after one of: %s\n"
            "  --help, --version\n",
            pass_names);
    exit(status);
}

static void name_outputs(job *self)
{
    const char *path = self->front.path, *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    int length = (int)strlen(name) - (int)strlen(".wf.c");
    if (length < 1 || strcmp(name + length, ".wf.c") != 0)
        refuse("the name of a kernel file must end in .wf.c: ", path);
    if (strpbrk(name, "\"\\\n\r"))
        refuse("C cannot include a file whose name has a quote, a backslash or a line break: ", path);
    self->stem = arena_format(&self->memory, "%.*s", length, name);
    self->front.module = "";
    for (int k = 0; k < length; k++) {
        unsigned char letter = (unsigned char)name[k];
        self->front.module = isalnum(letter) || letter == '_'
                                 ? arena_format(&self->memory, "%s%c", self->front.module, letter)
                                 : arena_format(&self->memory, "%s_%02x", self->front.module, letter);
    }
    self->front.depfile_target = arena_format(&self->memory, "%s/%s.wf.h", self->folder, self->stem);
}

// They are looked at last, and are not there in a build folder.
static void add_installed_headers(job *self)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (program)
        LIST_ADD(&self->memory, self->front.compiler_flags,
                 arena_format(&self->memory, "-I%s/" WEFT_HEADERS_FROM_PROGRAM, dirname(program)));
    free(program);
}

static void read_options(job *self, int count, char **arguments)
{
    static const struct option long_options[] = {
        {"depfile", required_argument, NULL, 'f'}, {"dump", required_argument, NULL, 'd'},
        {"tangents", no_argument, NULL, 't'},      {"print-adjoint", no_argument, NULL, 'a'},
        {"remarks", no_argument, NULL, 'r'},       {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},       {0}};
    for (int option; (option = getopt_long(count, arguments, "I:D:o:h", long_options, NULL)) != -1;) {
        if (option == 'I' || option == 'D') {
            LIST_ADD(&self->memory, self->front.compiler_flags, arena_format(&self->memory, "-%c%s", option, optarg));
        } else if (option == 'o') {
            self->folder = optarg;
            self->writes_files = true;
        } else if (option == 'a' || option == 'r') {
            *(option == 'a' ? &self->prints_adjoints : &self->remarks) = true;
        } else if (option == 'f') {
            self->front.depfile = optarg;
        } else if (option == 'd') {
            self->dump = optarg;
        } else if (option == 't') {
            self->front.tangents = true;
        } else if (option == 'v') {
            puts("weftc " WEFT_VERSION);
            exit(EXIT_SUCCESS);
        } else {
            show_usage(option == 'h' ? stdout : stderr, option == 'h' ? EXIT_SUCCESS : EXIT_FAILURE);
        }
    }
    if (optind != count - 1)
        show_usage(stderr, EXIT_FAILURE);
    if (self->dump &&
        !strstr(arena_format(&self->memory, " %s ", pass_names), arena_format(&self->memory, " %s ", self->dump)))
        refuse("--dump takes one of: ", pass_names);
    self->writes_files |= !self->prints_adjoints && !self->remarks;
    add_installed_headers(self);
    self->front.path = arguments[optind];
    name_outputs(self);
}

static void save(job *self, const output *file)
{
    const char *path = arena_format(&self->memory, "%s/%s%s", self->folder, self->stem, file->suffix);
    FILE *out = fopen(path, "wb");
    bool written = out && fwrite(file->text, 1, file->length, out) == file->length;
    if (!out || fclose(out) != 0 || !written) {
        const char *message = arena_format(&self->memory, "cannot write %s: %s", path, strerror(errno));
        remove(path);
        refuse(message, "");
    }
}

enum { HEADER, HOST, CPU, CUDA, FILE_COUNT };

static void emit_kernel(const output *files, const compiled_kernel *compiled)
{
    if (compiled->dual)
        emit_kernel(files, compiled->dual);
    emit_cuda(files[CUDA].stream, files[HOST].stream, compiled);
    emit_host(files[HOST].stream, compiled);
    emit_cpu(files[CPU].stream, compiled);
}

static void *run(void *argument)
{
    job *self = argument;
    output files[FILE_COUNT] = {
        {.suffix = ".wf.h"}, {.suffix = ".wf.host.c"}, {.suffix = ".wf.cpu.c"}, {.suffix = ".wf.cu"}};
    for (int k = 0; k < FILE_COUNT; k++) {
        files[k].stream = open_memstream(&files[k].text, &files[k].length);
        if (!files[k].stream)
            refuse("out of memory", "");
    }
    ir_kernels kernels = front_translate(&self->memory, &self->front, files[HEADER].stream);
    emit_host_preamble(files[HOST].stream, self->stem);
    emit_cpu_preamble(files[CPU].stream);
    emit_cuda_preamble(files[CUDA].stream, files[HOST].stream, self->stem);
    if (self->prints_adjoints)
        emit_readable_preamble(stdout, kernels, self->stem);
    for (int k = 0; k < kernels.count; k++) {
        compiled_kernel compiled = compile_kernel(kernels.items[k], self->front.tangents, self->dump);
        if (self->prints_adjoints)
            emit_readable(stdout, &compiled);
        if (self->remarks)
            emit_remarks(stderr, &compiled);
        emit_kernel(files, &compiled);
    }
    for (int k = 0; k < FILE_COUNT; k++) {
        if (fclose(files[k].stream) != 0)
            refuse("out of memory", "");
        if (self->writes_files)
            save(self, &files[k]);
        free(files[k].text);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    static job self = {.folder = "."};
    read_options(&self, count, arguments);

    // Some passes recurse along chains of values, which are as long as a kernel may be.
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)1 << 30U);
    int error = pthread_create(&thread, &attributes, run, &self);
    if (error)
        refuse("cannot start a thread: ", strerror(error));
    pthread_join(thread, NULL);
    arena_free(&self.memory);
    return EXIT_SUCCESS;
}
