#include "src/service/pool_defaults.h"

/* Drops the defaults about encoding, and keeps those about what the records mean. */
static WriteOptions without_spelling(const WriteOptions *pool, const WriteOptions *initial)
{
    WriteOptions options = *pool;

    options.input = initial->input;
    options.input.data_path = pool->input.data_path;
    options.input.delete_field = pool->input.delete_field;
    options.input.event_fields = pool->input.event_fields;
    options.input.unavailable_value = pool->input.unavailable_value;
    options.values.binary_format = initial->values.binary_format;
    return options;
}

/*
 * Keeps the tables' schema, the limits on load and the operator's own SQL. It lists what is kept,
 * so that a new option cannot alter a copy.
 */
static WriteOptions only_operational(const WriteOptions *pool, const WriteOptions *initial)
{
    WriteOptions options = *initial;

    options.schema = pool->schema;
    options.catalog = pool->catalog;
    options.batch_size = pool->batch_size;
    options.statement_timeout = pool->statement_timeout;
    options.lock_timeout = pool->lock_timeout;
    options.pre_sql = pool->pre_sql;
    options.post_sql = pool->post_sql;
    return options;
}

WriteOptions pool_defaults(const WriteOptions *of_pool, IgnoredDefaults ignored)
{
    WriteOptions initial = { 0 };

    if (ignored == IGNORE_NO_DEFAULTS)
        return *of_pool;
    options_init(write_options, &initial);
    return ignored == IGNORE_ALL_DEFAULTS ? only_operational(of_pool, &initial)
                                          : without_spelling(of_pool, &initial);
}
