#include "src/config/directory_source.h"

#include <pthread.h>
#include <stdatomic.h>

struct DirectorySource {
    DirectorySettings settings;
    GStringChunk *strings;
    pthread_mutex_t lock;
    Directory *list; /* or NULL */
    atomic_bool is_overdue;
};

DirectorySource *directory_source_new(const DirectorySettings *settings)
{
    DirectorySource *source = g_new0(DirectorySource, 1);

    source->strings = g_string_chunk_new(strlen(settings->query));
    source->settings = *settings;
    source->settings.pattern = g_string_chunk_insert(source->strings, settings->pattern);
    source->settings.pool = g_string_chunk_insert(source->strings, settings->pool);
    source->settings.query = g_string_chunk_insert(source->strings, settings->query);
    source->settings.columns = g_strdupv(settings->columns);
    pthread_mutex_init(&source->lock, NULL);
    return source;
}

void directory_source_free(DirectorySource *source)
{
    directory_unref(source->list);
    pthread_mutex_destroy(&source->lock);
    g_strfreev(source->settings.columns);
    g_string_chunk_free(source->strings);
    g_free(source);
}

const DirectorySettings *directory_source_settings(const DirectorySource *source)
{
    return &source->settings;
}

bool directory_sources_agree(const DirectorySource *a, const DirectorySource *b)
{
    const DirectorySettings *one = &a->settings;
    const DirectorySettings *other = &b->settings;

    return g_str_equal(one->pattern, other->pattern) && g_str_equal(one->pool, other->pool) &&
           g_str_equal(one->query, other->query) &&
           g_strv_equal((const char *const *)one->columns, (const char *const *)other->columns);
}

Directory *directory_source_list(DirectorySource *source, Fault **fault)
{
    pthread_mutex_lock(&source->lock);
    Directory *list = source->list ? directory_ref(source->list) : NULL;
    pthread_mutex_unlock(&source->lock);

    if (!list) {
        fault_set(fault, FAULT_UNAVAILABLE, "the directory of \"%s\" has not been read yet",
                  source->settings.pattern);
        fault_hint(fault, "try again later; penstock status shows why");
    }
    return list;
}

void directory_source_set_list(DirectorySource *source, Directory *list)
{
    pthread_mutex_lock(&source->lock);
    Directory *before = source->list;
    source->list = directory_ref(list);
    pthread_mutex_unlock(&source->lock);
    directory_unref(before);
}

void directory_source_set_overdue(DirectorySource *source, bool is_overdue)
{
    source->is_overdue = is_overdue;
}

bool directory_blame_row(const char *name, Fault **fault)
{
    if (fault && *fault)
        (*fault)->code = FAULT_UNAVAILABLE;
    return fault_prefix(fault, "the directory's row of \"%s\" cannot be used: ", name);
}

const DirectoryRow *directory_source_find(DirectorySource *source, const char *name,
                                          Directory **list, Fault **fault)
{
    *list = directory_source_list(source, fault);
    if (!*list)
        return NULL;

    const DirectoryRow *row = directory_find(*list, name);
    if (!row && source->is_overdue) {
        fault_set(fault, FAULT_UNAVAILABLE,
                  "the directory of \"%s\" is slow to say if it has \"%s\"",
                  source->settings.pattern, name);
    } else if (!row) {
        fault_set(fault, FAULT_UNKNOWN_DATABASE, "the directory of \"%s\" does not list \"%s\"",
                  source->settings.pattern, name);
    } else if (row->problem) {
        fault_set(fault, FAULT_UNAVAILABLE, "%s", row->problem);
        directory_blame_row(name, fault);
        return NULL;
    }
    return row;
}
