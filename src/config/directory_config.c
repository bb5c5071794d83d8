#include "src/config/directory_config.h"

#include "src/core/text.h"

static const GTimeSpan SHORTEST_REFRESH = 10 * G_TIME_SPAN_MILLISECOND;

/* Returns the name of the setting at fault, or NULL. */
static const char *check_settings(const PoolSection *pool_section, const PoolConfig *sample,
                                  const PoolConfig *other, Fault **fault)
{
    if (!sample->directory || !section_line(pool_section->section, "directory")) {
        fault_set(fault, FAULT_BAD_CONFIG, "the section names no directory of its own");
        fault_hint(fault, "set directory and directory_query together, in a pattern's section");
        return sample->directory ? "directory" : "directory_query";
    }
    if (!sample->pattern) {
        fault_set(fault, FAULT_BAD_CONFIG, "only a pool whose name has a * can have a directory");
        return "directory";
    }
    if (!sample->directory_query) {
        fault_set(fault, FAULT_BAD_CONFIG, "a directory needs a directory_query");
        fault_hint(fault, "give a query with a column \"name\", and one for each ${row.COLUMN}");
        return "directory";
    }
    if (g_strcmp0(sample->directory, other->directory) != 0 ||
        g_strcmp0(sample->directory_query, other->directory_query) != 0) {
        fault_set(fault, FAULT_BAD_CONFIG,
                  "directory and directory_query must be the same for all of the names");
        return "directory";
    }
    if (sample->directory_refresh != NO_LIMIT && sample->directory_refresh < SHORTEST_REFRESH) {
        fault_set(fault, FAULT_BAD_CONFIG, "directory_refresh must be at least 10ms");
        return "directory_refresh";
    }
    return NULL;
}

static bool add_source(PoolSection *pool_section, const PoolConfig *sample, const PoolConfig *other,
                       const ConfigContext *context, Fault **fault)
{
    const char *culprit = check_settings(pool_section, sample, other, fault);
    if (culprit)
        return pool_section_blame(pool_section, culprit, context, fault);

    /* So that a list stays good when settings are only moved. */
    g_ptr_array_sort(context->row_columns, compare_texts);
    pool_section->source = directory_source_new(&(DirectorySettings){
        .pattern = pool_section->name.text,
        .pool = sample->directory,
        .query = sample->directory_query,
        .refresh = sample->directory_refresh,
        .columns = (GStrv)context->row_columns->pdata,
        .missing_database = sample->missing_database,
    });
    return true;
}

static bool mentions_directory(const IniSection *section)
{
    return section_line(section, "directory") || section_line(section, "directory_query");
}

bool directory_config_check(PoolSection *pool_section, const ConfigContext *context, Fault **fault)
{
    if (!mentions_directory(pool_section->section) && !mentions_directory(pool_section->defaults))
        return pool_section_check(pool_section, context, fault);

    g_autoptr(GPtrArray) columns = g_ptr_array_new_null_terminated(1, g_free, true);
    ConfigContext sampling = *context;
    sampling.row_sample = SAMPLE_MATCH;
    sampling.row_columns = columns;
    if (!pool_section_check(pool_section, &sampling, fault))
        return false;

    const PoolConfig *sample = pool_section_sample(pool_section, SAMPLE_MATCH, &sampling, NULL);
    const PoolConfig *other = pool_section_sample(pool_section, OTHER_MATCH, &sampling, NULL);
    bool is_valid = add_source(pool_section, sample, other ? other : sample, &sampling, fault);
    pool_config_unref(other);
    pool_config_unref(sample);
    return is_valid;
}

const PoolConfig *directory_config_instantiate(const PoolSection *pool_section,
                                               const DatabaseName *name,
                                               const ConfigContext *context, Fault **fault)
{
    g_autoptr(Directory) list = NULL;
    ConfigContext with_row = *context;

    with_row.row = directory_source_find(pool_section->source, name->text, &list, fault);
    if (!with_row.row)
        return NULL;

    const PoolConfig *config = pool_section_instantiate_row(pool_section, name, &with_row, fault);
    if (!config)
        directory_blame_row(name->text, fault);
    return config;
}

bool directory_config_produced(const PoolSection *pool_section, const PoolConfig *config)
{
    g_autoptr(Directory) list = NULL;
    const DirectoryRow *row =
        directory_source_find(pool_section->source, config->name, &list, NULL);

    return row && pool_section_produced(pool_section, config) && row->paused == config->paused &&
           span_equal(row->values, config->row_values);
}
