#include "src/cli/output/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/core/text_file.h"

struct StagedFile {
    char *path;           /* past any symbolic link, which a rename would replace */
    char *temporary_path; /* or NULL */
    FILE *stream;
};

static FILE *open_stream(StagedFile *file, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return fopen(path, "we");

    file->path = exists ? realpath(path, NULL) : strdup(path);
    if (!file->path || (exists && access(path, W_OK) != 0))
        return NULL;
    g_autofree char *temporary_path = g_strconcat(file->path, ".partial-XXXXXX", NULL);
    int mode = exists ? (int)status.st_mode & 0666 : 0666;
    int descriptor = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, mode);
    if (descriptor < 0)
        return NULL;
    file->temporary_path = g_steal_pointer(&temporary_path);
    return fdopen(descriptor, "w");
}

StagedFile *staged_file_open(const char *path, Fault **fault)
{
    g_autoptr(StagedFile) file = g_new0(StagedFile, 1);
    file->stream = open_stream(file, path);
    if (file->stream)
        return g_steal_pointer(&file);
    fail_to_write_file(path, fault);
    return NULL;
}

FILE *staged_file_stream(const StagedFile *file)
{
    return file->stream;
}

bool staged_file_commit(StagedFile *file, Fault **fault)
{
    if (!file->temporary_path)
        return true;
    if (fclose(g_steal_pointer(&file->stream)) != 0 ||
        rename(file->temporary_path, file->path) != 0)
        return fail_to_write_file(file->path, fault);
    g_clear_pointer(&file->temporary_path, g_free);
    return true;
}

void staged_file_free(StagedFile *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary_path)
        unlink(file->temporary_path);
    g_free(file->temporary_path);
    free(file->path);
    g_free(file);
}
