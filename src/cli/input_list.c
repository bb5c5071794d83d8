#include "src/cli/input_list.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/cli/command.h"

typedef enum {
    OMIT_NOTHING,
    OMIT_BOOKKEEPING,
    OMIT_HIDDEN,
    OMIT_UNFINISHED,
    OMIT_BACKUP,
    OMIT_EMPTY,
    OMIT_SPECIAL,
    OMIT_REPEATED,
    OMISSION_COUNT
} Omission;

static const char *const omission_names[OMISSION_COUNT] = {
    [OMIT_BOOKKEEPING] = "not data",
    [OMIT_HIDDEN] = "hidden",
    [OMIT_UNFINISHED] = "still being written",
    [OMIT_BACKUP] = "an editor's backup",
    [OMIT_EMPTY] = "empty",
    [OMIT_SPECIAL] = "neither file nor folder",
    [OMIT_REPEATED] = "a link to what is listed already",
};

/* The first that matches applies. A leading underscore alone does not make a file bookkeeping. */
static const struct {
    const char *pattern;
    Omission omission;
} omitted_names[] = {
    { "*.crc", OMIT_BOOKKEEPING },
    { "_SUCCESS", OMIT_BOOKKEEPING },
    { "_metadata", OMIT_BOOKKEEPING },
    { "_common_metadata", OMIT_BOOKKEEPING },
    { "_spark_metadata", OMIT_BOOKKEEPING },
    { "_started_[0-9]*", OMIT_BOOKKEEPING },
    { "_committed_[0-9]*", OMIT_BOOKKEEPING },
    { "~$*", OMIT_BOOKKEEPING },
    { "__MACOSX", OMIT_BOOKKEEPING },
    { "Thumbs.db", OMIT_BOOKKEEPING },
    { "desktop.ini", OMIT_BOOKKEEPING },
    { "lost+found", OMIT_BOOKKEEPING },
    { ".*", OMIT_HIDDEN },
    { "_temporary", OMIT_UNFINISHED },
    { "*.part", OMIT_UNFINISHED },
    { "*.partial", OMIT_UNFINISHED },
    { "*.filepart", OMIT_UNFINISHED },
    { "*.tmp", OMIT_UNFINISHED },
    { "*.crdownload", OMIT_UNFINISHED },
    { "*._COPYING_", OMIT_UNFINISHED },
    { "*~", OMIT_BACKUP },
};

struct InputList {
    GPtrArray *paths;
    GArray *was_found;      /* of bool */
    GPtrArray *directories; /* their real paths */
};

/* Of one directory operand. */
typedef struct {
    const char *real_root;
    GPtrArray *files;
    GPtrArray *folders; /* yet to be read */
    GQueue links;       /* followed last, so that what has a path of its own goes by that */
    GHashTable *seen;   /* real paths */
    GPtrArray *omitted[OMISSION_COUNT];
} DirectoryWalk;

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool fail_to_list(const char *path, Fault **fault)
{
    const char *cause = g_strerror(errno);
    g_autofree char *name = g_filename_display_name(path);
    return fault_set(fault, FAULT_BAD_REQUEST, "cannot read %s: %s", name, cause);
}

static bool is_within(const char *path, const char *directory)
{
    size_t size = g_str_equal(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

static Omission omission_for_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(omitted_names); i++) {
        if (fnmatch(omitted_names[i].pattern, name, FNM_CASEFOLD) == 0)
            return omitted_names[i].omission;
    }
    return OMIT_NOTHING;
}

/* Where a path goes that is no link, or is one that is followed. NULL for a fault. */
static GPtrArray *place_for(DirectoryWalk *walk, const char *path, Fault **fault)
{
    struct stat status;
    char *real = stat(path, &status) == 0 ? realpath(path, NULL) : NULL;
    if (!real) {
        fail_to_list(path, fault);
        return NULL;
    }
    bool leads_up = is_within(walk->real_root, real);
    if (!g_hash_table_add(walk->seen, real) || leads_up)
        return walk->omitted[OMIT_REPEATED];
    if (S_ISDIR(status.st_mode))
        return walk->folders;
    if (!S_ISREG(status.st_mode))
        return walk->omitted[OMIT_SPECIAL];
    return status.st_size > 0 ? walk->files : walk->omitted[OMIT_EMPTY];
}

static bool visit(DirectoryWalk *walk, const char *path, Fault **fault)
{
    GPtrArray *place = place_for(walk, path, fault);
    if (place)
        g_ptr_array_add(place, g_strdup(path));
    return place != NULL;
}

static int compare_links(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strverscmp(a, b);
}

static bool visit_entry(DirectoryWalk *walk, const char *folder, const char *name, Fault **fault)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (g_str_equal(name, "_delta_log") || g_str_equal(name, ".hoodie")) {
        fault_set(fault, FAULT_BAD_INPUT,
                  "%s is a Delta Lake or Hudi table, whose files also hold deleted rows",
                  QUOTED(folder));
        return fault_hint(fault, "export the table to plain Parquet first");
    }
    Omission omission = omission_for_name(name);
    if (omission != OMIT_NOTHING)
        g_ptr_array_add(walk->omitted[omission], g_steal_pointer(&path));
    else if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        g_queue_push_tail(&walk->links, g_steal_pointer(&path));
    else
        return visit(walk, path, fault);
    return true;
}

/* Not GDir, which takes an error in reading for the end. */
static bool read_folder(DirectoryWalk *walk, const char *folder, Fault **fault)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, NULL);
    if (count < 0)
        return fail_to_list(folder, fault);
    bool is_read = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (is_read && !g_str_equal(name, ".") && !g_str_equal(name, ".."))
            is_read = visit_entry(walk, folder, name, fault);
        free(entries[i]);
    }
    free(entries);
    return is_read;
}

static bool read_folders(DirectoryWalk *walk, Fault **fault)
{
    guint links_before = walk->links.length;
    while (walk->folders->len > 0) {
        g_autofree char *folder = g_ptr_array_steal_index(walk->folders, walk->folders->len - 1);
        if (!read_folder(walk, folder, fault))
            return false;
    }
    /* Of two links to one file, the same must be taken each time. */
    if (walk->links.length > links_before)
        g_queue_sort(&walk->links, compare_links, NULL);
    return true;
}

static bool walk_all(DirectoryWalk *walk, Fault **fault)
{
    while (read_folders(walk, fault)) {
        g_autofree char *link = g_queue_pop_head(&walk->links);
        if (!link)
            return true;
        if (!visit(walk, link, fault))
            return false;
    }
    return false;
}

static void say_omitted(GPtrArray *paths, const char *reason)
{
    enum {
        MOST_NAMED = 5
    };
    g_ptr_array_sort(paths, compare_paths);
    for (guint i = 0; i < MIN(paths->len, MOST_NAMED); i++)
        say("%s: left out (%s)", (const char *)paths->pdata[i], reason);
    if (paths->len > MOST_NAMED)
        say("and %u more left out (%s)", paths->len - MOST_NAMED, reason);
}

static bool add_directory(InputList *list, const char *root, Fault **fault)
{
    char *real_root = realpath(root, NULL);
    if (!real_root)
        return fail_to_list(root, fault);
    g_ptr_array_add(list->directories, real_root);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    DirectoryWalk walk = { real_root, files, folders, G_QUEUE_INIT, seen };
    for (Omission each = 0; each < OMISSION_COUNT; each++)
        walk.omitted[each] = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(folders, g_strdup(root));
    bool is_walked = walk_all(&walk, fault);
    g_queue_clear_full(&walk.links, g_free);
    for (Omission each = 0; each < OMISSION_COUNT; each++) {
        if (is_walked)
            say_omitted(walk.omitted[each], omission_names[each]);
        g_ptr_array_unref(walk.omitted[each]);
    }
    g_ptr_array_sort(files, compare_paths);
    g_ptr_array_extend_and_steal(list->paths, g_steal_pointer(&files));
    return is_walked;
}

InputList *input_list_new(const char *const *operands, Fault **fault)
{
    g_autoptr(InputList) list = g_new(InputList, 1);
    *list = (InputList){ g_ptr_array_new_with_free_func(g_free),
                         g_array_new(false, false, sizeof(bool)),
                         g_ptr_array_new_with_free_func(free) };
    for (; *operands; operands++) {
        bool is_directory =
            !g_str_equal(*operands, "-") && g_file_test(*operands, G_FILE_TEST_IS_DIR);
        if (!is_directory)
            g_ptr_array_add(list->paths, g_strdup(*operands));
        else if (!add_directory(list, *operands, fault))
            return NULL;
        while (list->was_found->len < list->paths->len)
            g_array_append_val(list->was_found, is_directory);
    }
    g_ptr_array_add(list->paths, NULL);
    return g_steal_pointer(&list);
}

void input_list_free(InputList *list)
{
    g_ptr_array_unref(list->paths);
    g_array_unref(list->was_found);
    g_ptr_array_unref(list->directories);
    g_free(list);
}

const char *const *input_list_paths(const InputList *list)
{
    return (const char *const *)list->paths->pdata;
}

bool input_list_was_found(const InputList *list, guint index)
{
    return g_array_index(list->was_found, bool, index);
}

bool input_list_has_directory(const InputList *list)
{
    return list->directories->len > 0;
}

bool input_list_covers(const InputList *list, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        real = realpath(parent, NULL);
    for (guint i = 0; real && i < list->directories->len; i++) {
        if (is_within(real, list->directories->pdata[i]))
            return true;
    }
    return false;
}
