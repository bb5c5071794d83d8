#include "src/cli/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/cli/command.h"
#include "src/record/compression/zip.h"

enum {
    PIPE_CAPACITY = 64 * 1024
};

struct InputFile {
    RecordSource source;
    const char *path;
    int file;
    int64_t start;
    SourceSize size;
    Spool *copy;      /* of a file that can be read only once */
    char *inner_name; /* of a zip's file */
    const char *format;
};

static bool is_standard_input(const char *path)
{
    return g_str_equal(path, "-");
}

const char *input_file_name(const char *path)
{
    return is_standard_input(path) ? "standard input" : path;
}

static bool fail_to_read(const char *path, int error, Fault **fault)
{
    return fault_set(fault, FAULT_BAD_REQUEST, "cannot read %s: %s", input_file_name(path),
                     g_strerror(error));
}

bool input_file_check(const char *path, Fault **fault)
{
    if (is_standard_input(path))
        return true;
    if (access(path, R_OK) != 0)
        return fail_to_read(path, errno, fault);
    return !g_file_test(path, G_FILE_TEST_IS_DIR) || fail_to_read(path, EISDIR, fault);
}

int input_file_open(const char *path, Fault **fault)
{
    int file = is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        fail_to_read(path, errno, fault);
    else if (isatty(file))
        say("reading from the terminal; end with Ctrl-D");
    return file;
}

static bool copy_to_spool(InputFile *input, Fault **fault)
{
    g_autofree char *buffer = g_malloc(PIPE_CAPACITY);
    input->copy = spool_new(&unlimited_spool_space);
    for (;;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(input->file, buffer, PIPE_CAPACITY));
        if (count <= 0)
            return count == 0 || fail_to_read(input->path, errno, fault);
        if (!spool_append(input->copy, (Span){ buffer, (size_t)count }, fault))
            return fault_hint(fault, "set TMPDIR to a directory with room for the input");
    }
}

static SourceSize file_size(const RecordSource *source)
{
    return ((const InputFile *)source)->size;
}

static ssize_t read_file(const RecordSource *source, int64_t offset, char *buffer, size_t size,
                         Fault **fault)
{
    const InputFile *input = (const InputFile *)source;
    if (input->copy)
        return spool_read(input->copy, offset, buffer, size, fault);
    size = MIN(size, (size_t)(input->size.bytes - offset));
    ssize_t count = TEMP_FAILURE_RETRY(pread(input->file, buffer, size, input->start + offset));
    if (count > 0 || size == 0)
        return count;
    if (count < 0)
        fail_to_read(input->path, errno, fault);
    else
        fault_set(fault, FAULT_BAD_REQUEST, "the file shrank while it was being sent");
    return -1;
}

/* A workbook is a zip that goes as it is. */
static bool look_into_zip(InputFile *input, Fault **fault)
{
    g_auto(GStrv) names = zip_list(&input->source, fault);
    if (!names)
        return false;
    if (zip_is_document(names)) {
        input->size.compression = COMPRESSION_NONE;
        input->format = "xlsx";
        return true;
    }
    if (!zip_check_one_file(names, fault))
        return false;
    input->inner_name = g_build_filename(input->path, names[0], NULL);
    if (format_for_file_name(names[0]))
        input->format = format_for_file_name(names[0]);
    return true;
}

static bool recognise_content(InputFile *input, Fault **fault)
{
    char magic[COMPRESSION_MAGIC_SIZE];
    ssize_t size = read_file(&input->source, 0, magic, sizeof magic, fault);
    if (size < 0)
        return false;
    Compression named = compression_of_file_name(input->path);
    if (named != COMPRESSION_NONE && size < COMPRESSION_MAGIC_SIZE)
        return fault_set(fault, FAULT_BAD_INPUT, "the %s data is cut short",
                         compression_name(named));
    input->format = format_for_file_name(input->path);
    input->size.compression = compression_of_bytes((Span){ magic, (size_t)size });
    return input->size.compression != COMPRESSION_ZIP || look_into_zip(input, fault);
}

InputFile *input_file_new(const char *path, Fault **fault)
{
    static const RecordSourceOps ops = { file_size, read_file, reader_open };
    int file = input_file_open(path, fault);
    if (file < 0)
        return NULL;
    g_autoptr(InputFile) input = g_new0(InputFile, 1);
    *input = (InputFile){ { &ops }, path, file };

    /* Files in /proc claim to be empty. */
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        input->start = lseek(file, 0, SEEK_CUR);
        input->size.bytes = lseek(file, 0, SEEK_END) - input->start;
    } else if (copy_to_spool(input, fault)) {
        input->size.bytes = spool_size(input->copy);
    } else {
        return NULL;
    }
    if (recognise_content(input, fault))
        return g_steal_pointer(&input);
    fault_prefix(fault, "%s: ", input_file_name(path));
    return NULL;
}

void input_file_free(InputFile *input)
{
    close(input->file);
    spool_free(input->copy);
    g_free(input->inner_name);
    g_free(input);
}

const RecordSource *input_file_source(const InputFile *input)
{
    return &input->source;
}

const char *input_file_format(const InputFile *input)
{
    return input->format;
}

const char *input_file_content_name(const InputFile *input)
{
    return input->inner_name ? input->inner_name : input->path;
}
