#include "src/cli/output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "src/cli/command.h"
#include "src/core/text_file.h"

struct OutputFile {
    char *path;
    char *temporary_path; /* where the content waits while `path` is still an input; or NULL */
    int descriptor;
    gzFile stream; /* NULL until the first write */
    bool has_old_content;
    bool is_empty;
};

static bool identify(const char *path, struct stat *status)
{
    int result = g_str_equal(path, "-") ? fstat(STDIN_FILENO, status) : stat(path, status);
    return result == 0 && S_ISREG(status->st_mode);
}

bool paths_are_same_file(const char *path, const char *other)
{
    struct stat one;
    struct stat two;
    return identify(path, &one) && identify(other, &two) && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}

static int open_descriptor(OutputFile *file, const char *const *inputs)
{
    if (g_str_equal(file->path, "-"))
        return dup(STDOUT_FILENO);
    for (struct stat status; *inputs; inputs++) {
        if (paths_are_same_file(file->path, *inputs) && identify(file->path, &status)) {
            file->temporary_path = g_strconcat(file->path, ".XXXXXX", NULL);
            return g_mkstemp_full(file->temporary_path, O_WRONLY | O_CLOEXEC,
                                  (int)status.st_mode & 0666);
        }
    }
    file->has_old_content = g_file_test(file->path, G_FILE_TEST_IS_REGULAR);
    return open(file->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
}

static void output_file_free(OutputFile *file)
{
    g_free(file->path);
    g_free(file->temporary_path);
    g_free(file);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFile, output_file_free)

OutputFile *output_file_open(const char *path, const char *const *inputs, Fault **fault)
{
    g_autoptr(OutputFile) file = g_new0(OutputFile, 1);
    file->path = g_strdup(path);
    file->is_empty = true;
    file->descriptor = open_descriptor(file, inputs);
    if (file->descriptor < 0) {
        fail_to_write_file(path, fault);
        return NULL;
    }
    return g_steal_pointer(&file);
}

static bool begin(OutputFile *file)
{
    static const char uncompressed[] = "wT";
    if (file->has_old_content && ftruncate(file->descriptor, 0) != 0)
        return false;
    file->stream =
        gzdopen(file->descriptor, g_str_has_suffix(file->path, ".gz") ? "w" : uncompressed);
    return file->stream;
}

bool output_file_write(OutputFile *file, Span bytes, Fault **fault)
{
    if (!file->stream && !begin(file))
        return fail_to_write_file(file->path, fault);
    file->is_empty &= bytes.size == 0;
    return gzfwrite(bytes.data, 1, bytes.size, file->stream) == bytes.size ||
           fail_to_write_file(file->path, fault);
}

bool output_file_flush(OutputFile *file, Fault **fault)
{
    return !file->stream || gzflush(file->stream, Z_SYNC_FLUSH) == Z_OK ||
           fail_to_write_file(file->path, fault);
}

bool output_file_close(OutputFile *taken, bool inputs_are_done, Fault **fault)
{
    g_autoptr(OutputFile) file = taken;
    if (!file->stream)
        close(file->descriptor);
    else if (gzclose(file->stream) != Z_OK)
        return fail_to_write_file(file->path, fault);
    if (!file->temporary_path)
        return true;
    if (inputs_are_done)
        return rename(file->temporary_path, file->path) == 0 ||
               fail_to_write_file(file->path, fault);

    if (file->is_empty)
        unlink(file->temporary_path);
    else
        say("%s is left as it was, and its replacement so far is %s", file->path,
            file->temporary_path);
    return true;
}
