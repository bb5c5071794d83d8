#include "src/cli/output/partitioned_rejects.h"

#include <errno.h>

#include "src/cli/command.h"
#include "src/cli/output/rejects_file.h"
#include "src/record/partition.h"

/* One partition's file is open at a time, since there may be thousands. */
struct PartitionedRejects {
    char *folder;
    char *base_name;
    GHashTable *paths_used;
    bool keeps_earlier;
    const char *path; /* one of those */
    RejectsFile *file;
};

char *partitioned_rejects_folder(const char *path)
{
    return g_strconcat(path, ".d", NULL);
}

PartitionedRejects *partitioned_rejects_new(const char *path, bool keeps_earlier)
{
    PartitionedRejects *rejects = g_new(PartitionedRejects, 1);
    *rejects = (PartitionedRejects){ partitioned_rejects_folder(path), g_path_get_basename(path),
                                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                     keeps_earlier };
    say("the rejects of partitions go under %s, which put takes as a directory", rejects->folder);
    return rejects;
}

static bool close_file(PartitionedRejects *rejects, Fault **fault)
{
    return !rejects->file || rejects_file_close(g_steal_pointer(&rejects->file), true, fault);
}

static bool open_file(PartitionedRejects *rejects, const char *path, Fault **fault)
{
    static const char *const no_inputs[] = { NULL };
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fault_set(fault, FAULT_BAD_REQUEST, "cannot make %s: %s", folder, g_strerror(errno));
    char *own_path = g_strdup(path);
    bool is_first_use = g_hash_table_add(rejects->paths_used, own_path);
    rejects->path = own_path;
    rejects->file =
        rejects_file_open(own_path, no_inputs, rejects->keeps_earlier || !is_first_use, fault);
    return rejects->file != NULL;
}

bool partitioned_rejects_add(PartitionedRejects *rejects, const Reply *reply, const char *format,
                             const char *input, Fault **fault)
{
    g_autofree char *partition = partition_folders(input);
    g_autofree char *name = rejects_file_name_for(rejects->base_name, format);
    g_autofree char *path = g_build_filename(rejects->folder, partition, name, NULL);
    bool is_open = rejects->file && g_str_equal(path, rejects->path);
    if (!is_open && !(close_file(rejects, fault) && open_file(rejects, path, fault)))
        return false;
    const char *other_path;
    return rejects_file_add(rejects->file, reply, format, &other_path, fault);
}

bool partitioned_rejects_close(PartitionedRejects *rejects, Fault **fault)
{
    bool closed = close_file(rejects, fault);
    g_hash_table_unref(rejects->paths_used);
    g_free(rejects->folder);
    g_free(rejects->base_name);
    g_free(rejects);
    return closed;
}
