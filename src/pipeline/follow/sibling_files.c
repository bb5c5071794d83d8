#include "src/pipeline/follow/sibling_files.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "src/record/compression/compression.h"

static const char DIGITS[] = "0123456789";

typedef struct {
    const FollowPosition *position;
    const char *names[2]; /* the log's, and that of the file which it links to */
    FileIdentity own;
    GHashTable *by_path; /* of Sibling */
} SiblingSearch;

static void sibling_clear(void *data)
{
    Sibling *sibling = data;
    g_free(sibling->path);
    g_free(sibling->pattern);
    g_clear_pointer(&sibling->file, log_file_unref);
}

static char *pattern_of(const char *name)
{
    GString *pattern = g_string_new(NULL);
    while (*name) {
        size_t digits = strspn(name, DIGITS);
        g_string_append_c(pattern, digits > 0 ? '#' : *name);
        name += MAX(digits, 1);
    }
    return g_string_free(pattern, false);
}

static bool is_rotated_name(const char *name, const char *log_name)
{
    if (!g_str_has_prefix(name, log_name))
        return false;
    const char *suffix = name + strlen(log_name);
    return *suffix && strchr(".-_", *suffix) && g_ascii_isdigit(suffix[1]) &&
           !suffix[strspn(suffix, "0123456789.-_:TZ")];
}

static bool starts_alike(const char *name, const char *log_name)
{
    return strncmp(name, log_name, strcspn(log_name, ".0123456789")) == 0;
}

static bool may_be_sibling(const SiblingSearch *search, const struct dirent *entry)
{
    for (guint i = 0; i < search->position->count; i++) {
        if (search->position->marks[i].identity.inode == (int64_t)entry->d_ino)
            return true;
    }
    return starts_alike(entry->d_name, search->names[0]) ||
           starts_alike(entry->d_name, search->names[1]);
}

static void add_sibling(SiblingSearch *search, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    FileStatus status;
    if (!file_status_read(path, &status) || !status.is_regular ||
        file_identity_equal(status.identity, search->own))
        return;
    g_autofree char *stem = compression_strip_suffix(name);
    Sibling *sibling = g_new(Sibling, 1);
    *sibling = (Sibling){ g_steal_pointer(&path), pattern_of(stem), status,
                          is_rotated_name(stem, search->names[0]) ||
                              is_rotated_name(stem, search->names[1]) };
    g_hash_table_insert(search->by_path, sibling->path, sibling);
}

static bool search_directory(SiblingSearch *search, const char *directory, Fault **fault)
{
    DIR *entries = opendir(directory);
    int error = entries || errno == ENOENT ? 0 : errno;
    while (entries) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        error = errno;
        if (!entry)
            g_clear_pointer(&entries, closedir);
        else if (entry->d_type != DT_LNK && may_be_sibling(search, entry))
            add_sibling(search, directory, entry->d_name);
    }
    return error == 0 ||
           fault_set(fault, FAULT_BAD_INPUT, "cannot list %s: %s", directory, g_strerror(error));
}

/* Each once, however it is reached. */
static bool search_directories(SiblingSearch *search, char *const *directories, size_t count,
                               Fault **fault)
{
    g_autoptr(GHashTable) searched = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    for (size_t i = 0; i < count; i++) {
        char *real = directories[i] ? realpath(directories[i], NULL) : NULL;
        if (real && g_hash_table_add(searched, real) &&
            !search_directory(search, directories[i], fault))
            return false;
    }
    return true;
}

/* Tools keep the original's time, but some only to the second. */
static bool is_being_compressed(const Sibling *sibling, GHashTable *by_path)
{
    g_autofree char *stem = compression_strip_suffix(sibling->path);
    const Sibling *original = g_hash_table_lookup(by_path, stem);
    return original && original != sibling &&
           sibling->status.modified + NANOSECONDS(2 * G_TIME_SPAN_SECOND) >=
               original->status.modified;
}

/* Between equal times, a higher count is older, as in app.log.2, but a higher date is newer. */
static int compare_ages(const void *a, const void *b)
{
    const Sibling *one = a;
    const Sibling *other = b;
    if (one->status.modified != other->status.modified)
        return one->status.modified < other->status.modified ? -1 : 1;
    int order = strverscmp(one->path, other->path);
    return g_regex_match_simple("\\d{4}[^/]*$", one->path, G_REGEX_RAW, 0) ? order : -order;
}

static GArray *take_siblings(GHashTable *by_path)
{
    GArray *siblings = g_array_new(false, false, sizeof(Sibling));
    g_array_set_clear_func(siblings, sibling_clear);
    g_autoptr(GList) all = g_hash_table_get_values(by_path);
    for (GList *each = all; each; each = each->next) {
        Sibling *sibling = each->data;
        sibling->is_taken = is_being_compressed(sibling, by_path);
    }
    for (GList *each = all; each; each = each->next) {
        Sibling *sibling = each->data;
        if (sibling->is_taken)
            sibling_clear(sibling);
        else
            g_array_append_val(siblings, *sibling);
    }
    g_array_sort(siblings, compare_ages);
    return siblings;
}

GArray *sibling_files_list(const char *path, const char *rotated_directory,
                           const FollowPosition *position, Fault **fault)
{
    g_autofree char *target = realpath(path, NULL);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *target_name = g_path_get_basename(target ? target : path);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *target_directory = target ? g_path_get_dirname(target) : NULL;
    g_autoptr(GHashTable) by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    FileStatus own = { 0 };
    file_status_read(path, &own);

    SiblingSearch search = { position, { name, target_name }, own.identity, by_path };
    char *directories[] = { directory, target_directory, (char *)rotated_directory };
    bool is_listed = search_directories(&search, directories, G_N_ELEMENTS(directories), fault);
    g_autoptr(GArray) siblings = take_siblings(by_path);
    return is_listed ? g_steal_pointer(&siblings) : NULL;
}

bool sibling_files_equal(const GArray *some, const GArray *others)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < some->len; i++) {
        Sibling *sibling = &g_array_index(some, Sibling, i);
        g_hash_table_insert(by_path, sibling->path, sibling);
    }
    for (guint i = 0; i < others->len; i++) {
        const Sibling *other = &g_array_index(others, Sibling, i);
        const Sibling *same = g_hash_table_lookup(by_path, other->path);
        if (!same || !file_identity_equal(same->status.identity, other->status.identity))
            return false;
    }
    return some->len == others->len;
}
