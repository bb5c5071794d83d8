/* Everything that a request may say about how its records are read and written. */
#pragma once

#include "src/core/option.h"
#include "src/value/convert.h"

/* The first five are numbered as Action. */
typedef enum {
    STATEMENT_INSERT,
    STATEMENT_UPDATE,
    STATEMENT_UPSERT,
    STATEMENT_INSERT_IGNORE,
    STATEMENT_DELETE,
    STATEMENT_SQL,
} StatementType;

typedef enum {
    UNMATCHED_IGNORE,
    UNMATCHED_FAIL,
    UNMATCHED_WARN
} Unmatched;
typedef enum {
    NO_MATCH_SKIP,
    NO_MATCH_REJECT
} NoMatch;
typedef enum {
    ON_ERROR_ROLLBACK,
    ON_ERROR_COMMIT
} OnError;
typedef enum {
    DELIVERY_DIRECT,
    DELIVERY_QUEUED,
    DELIVERY_AUTO
} DeliveryMode;
typedef enum {
    IF_EMPTIED_FAIL,
    IF_EMPTIED_RELOAD,
    IF_EMPTIED_CONTINUE
} IfEmptied;
enum {
    COMMIT_AT_END = -1,
    COMMIT_EACH_BATCH = 0
};

/* Flat, so that a copy of a pool's defaults is where a request's options start. */
typedef struct {
    const char *table;
    const char *schema;
    const char *catalog;
    StatementType statement_type;
    const char *keys;
    bool translate_field_names;
    const char *map;
    const char *drop;
    const char *set;
    const char *rest_column;
    const char *record_column;
    const char *script;
    Unmatched unmatched_fields;
    Unmatched unmatched_columns;
    const char *type_field;
    const char *type_map;
    const char *table_field;
    const char *database_field;
    const char *version_field;
    NoMatch no_match;
    const char *sql;
    const char *sql_field;
    bool multiple_statements;
    bool autocommit;
    const char *pre_sql;
    const char *post_sql;
    const char *returning;
    int64_t batch_size;
    int64_t commit;
    int64_t max_errors;
    const char *reject_table;
    bool reject_source;
    OnError on_error;
    bool rollback_on_failure;
    DeliveryMode delivery;
    GTimeSpan statement_timeout;
    GTimeSpan lock_timeout;
    int64_t skip;
    bool once;
    const char *once_scope;
    IfEmptied if_emptied;
    bool dry_run;
    bool create_table;
    bool add_columns;
    const char *column_types;
    const char *watermark;
    const char *watermark_owner;
    int64_t watermark_from; /* these two are NO_LIMIT where not given */
    int64_t watermark_to;
    const char *watermark_note;
    InputOptions input;
    ValueOptions values;
} WriteOptions;

extern const Option write_options[];

enum {
    MOST_WRITE_OPTIONS = 128
};

/* By position in write_options. */
typedef struct {
    bool has[MOST_WRITE_OPTIONS];
} OptionSet;

/* `name` is that of a write option. */
void write_option_set_add(OptionSet *set, const char *name);
bool write_option_set_has(const OptionSet *set, const char *name);

/* The names of StatementType, NULL-terminated. */
extern const char *const statement_type_names[];

/*
 * Some options can say where a tenant's records go, as `table` and `pre_sql` do. A pool's defaults
 * for those hold only in the database for which they were set: elsewhere they may be another's.
 */
bool write_options_same_destination(const WriteOptions *a, const WriteOptions *b);

/* Replaces those of them that came from earlier defaults. Borrows the new ones. */
void write_options_renew_destination(WriteOptions *options, const OptionSet *given,
                                     const WriteOptions *defaults);

/* Whether the options would have users' own SQL run. */
bool write_options_run_sql(const WriteOptions *options);

/* Whether no record goes to a table, but by users' SQL. */
static inline bool write_options_only_sql(const WriteOptions *options)
{
    return options->sql || options->statement_type == STATEMENT_SQL;
}

/* Whether a request that fails may have committed some of its records. */
static inline bool write_options_may_commit_in_part(const WriteOptions *options)
{
    return options->commit != COMMIT_AT_END || options->on_error != ON_ERROR_ROLLBACK;
}

/* Whether the request only takes the watermark over, and asks where it stands. */
static inline bool watermark_is_claim(const WriteOptions *options)
{
    return options->watermark && options->watermark_to == NO_LIMIT;
}

/* Whether `keys` asks for a delete to match on every field. */
bool keys_are_all_fields(const WriteOptions *options);

/* The items of a comma list, without the spaces around them. */
GStrv split_list(const char *list);

/* Splits `a:b,c:d` into a, b, c, d. `option` is for the message. */
GStrv split_pairs(const char *option, const char *list, Fault **fault);
