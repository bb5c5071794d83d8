/* The names that a pattern stands for, as far as they are known. */
#include "src/config/pool_config.h"
#include "src/core/text.h"

/* An alias, a named pool or a longer pattern takes a name away from the directory that lists it. */
static bool is_served_by(const Config *config, const DirectorySource *source, const char *text)
{
    DatabaseName name;

    return config_resolve(config, text, &name, NULL) && g_str_equal(name.text, text) &&
           config_directory_of(config, &name) == source;
}

static bool add_listed(GPtrArray *names, const Config *config, DirectorySource *source,
                       const char *pattern, Fault **fault)
{
    const char *own_pattern = directory_source_settings(source)->pattern;
    if (database_name_is_pattern(pattern) ? !database_patterns_overlap(own_pattern, pattern)
                                          : !is_served_by(config, source, pattern))
        return true;

    g_autoptr(Directory) list = directory_source_list(source, fault);
    if (!list)
        return false;
    const GPtrArray *rows = directory_rows(list);
    for (guint i = 0; i < rows->len; i++) {
        const char *name = ((const DirectoryRow *)rows->pdata[i])->name;
        if (database_name_matches(pattern, name, NULL) && is_served_by(config, source, name))
            g_ptr_array_add(names, g_strdup(name));
    }
    return true;
}

GStrv config_matching_names(const Config *config, const char *pattern, Fault **fault)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
    const GPtrArray *sources = config_directories(config);

    for (const char *const *name = config_pool_names(config); *name; name++) {
        if (database_name_matches(pattern, *name, NULL))
            g_ptr_array_add(names, g_strdup(*name));
    }
    for (guint i = 0; i < sources->len; i++) {
        if (!add_listed(names, config, sources->pdata[i], pattern, fault))
            return NULL;
    }
    g_ptr_array_sort(names, compare_texts);
    return (GStrv)g_ptr_array_free(g_steal_pointer(&names), false);
}
