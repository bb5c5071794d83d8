#include "src/write/options.h"

const char *const statement_type_names[] = {
    "insert", "update", "upsert", "insert_ignore", "delete", "sql", NULL,
};

#define AT(field) offsetof(WriteOptions, field)

const Option write_options[] = {
    { "table", OPTION_TEXT, AT(table), NULL, "the table to write to" },
    { "schema", OPTION_TEXT, AT(schema), NULL, "the table's schema" },
    { "catalog", OPTION_TEXT, AT(catalog), NULL, "the table's catalog" },
    { "statement.type", OPTION_CHOICE, AT(statement_type), "insert", "what to do with each record",
      .choices = statement_type_names, .short_flag = 't' },
    { "keys", OPTION_TEXT, AT(keys), NULL,
      "columns that identify a row, if not the primary key; * deletes by every field" },
    { "translate_field_names", OPTION_BOOLEAN, AT(translate_field_names), "true",
      "match fields to columns ignoring case, spaces, _ - . and a leading @" },
    { "script", OPTION_TEXT, AT(script), NULL,
      "the daemon's script that rewrites each record; with a URL for DB, a Lua file" },
    { "map", OPTION_TEXT, AT(map), NULL, "fields that go to other columns, as path:column,..." },
    { "drop", OPTION_TEXT, AT(drop), NULL, "fields to leave out" },
    { "partitions", OPTION_BOOLEAN, AT(input.partitions), "false",
      "take fields from the file's folders, as in year=2026; put does so for a directory" },
    { "set", OPTION_TEXT, AT(set), NULL,
      "constants, as column:value,...; a value may be @now, @database, @file or @line" },
    { "record_column", OPTION_TEXT, AT(record_column), NULL,
      "the column that takes the whole record, as JSON" },
    { "rest_column", OPTION_TEXT, AT(rest_column), NULL,
      "the column that takes all unmatched fields, as JSON" },
    { "unmatched_fields", OPTION_CHOICE, AT(unmatched_fields), "fail",
      "what to do with a value that has no column", CHOICES("ignore", "fail") },
    { "unmatched_columns", OPTION_CHOICE, AT(unmatched_columns), "fail",
      "what to do when a new row lacks a required column", CHOICES("ignore", "fail", "warn") },
    { "type_field", OPTION_TEXT, AT(type_field), NULL,
      "the field that holds each record's statement type" },
    { "type_map", OPTION_TEXT, AT(type_map), NULL,
      "the meaning of the type field's values, as 0:delete,*:upsert" },
    { "table_field", OPTION_TEXT, AT(table_field), NULL,
      "the field that holds each record's table" },
    { "database_field", OPTION_TEXT, AT(database_field), NULL,
      "the field that holds each record's database, or what goes in place of a * in DB" },
    { "version_field", OPTION_TEXT, AT(version_field), NULL,
      "change a row only if this field is at least the row's stored value" },
    { "no_match", OPTION_CHOICE, AT(no_match), "skip",
      "what to do with an update or delete that finds no row", CHOICES("skip", "reject") },
    { "sql", OPTION_TEXT, AT(sql), NULL, "a template with $field, run once per record",
      .heading = "Your own SQL" },
    { "sql_field", OPTION_TEXT, AT(sql_field), NULL,
      "the field that holds the statement of a record of type sql" },
    { "multiple_statements", OPTION_BOOLEAN, AT(multiple_statements), "false",
      "let the SQL field hold several statements" },
    { "autocommit", OPTION_BOOLEAN, AT(autocommit), "false",
      "run a single statement outside any transaction, as VACUUM needs" },
    { "pre_sql", OPTION_TEXT, AT(pre_sql), NULL, "SQL to run before the first record" },
    { "post_sql", OPTION_TEXT, AT(post_sql), NULL, "SQL to run after the last record" },
    { "returning", OPTION_TEXT, AT(returning), NULL, "columns to send back for each record" },
    { "batch_size", OPTION_INTEGER, AT(batch_size), "0",
      "the largest batch, in records; 0 is automatic", .heading = "Commits and errors" },
    { "commit", OPTION_INTEGER, AT(commit), "end",
      "when to commit: end, batch, or after every N accepted records", CHOICES("end", "batch"),
      .minimum = COMMIT_AT_END },
    { "max_errors", OPTION_INTEGER, AT(max_errors), "0",
      "records that may be rejected before the request fails; -1 for any number",
      .minimum = NO_LIMIT },
    { "reject_table", OPTION_TEXT, AT(reject_table), NULL, "also store the rejects in this table" },
    { "reject_source", OPTION_BOOLEAN, AT(reject_source), "false",
      "give each reject's text in the input's own format too" },
    { "on_error", OPTION_CHOICE, AT(on_error), "rollback",
      "what to do with the earlier records when max_errors is exceeded",
      CHOICES("rollback", "commit") },
    { "rollback_on_failure", OPTION_BOOLEAN, AT(rollback_on_failure), "false",
      "answer retry instead of failure for bad data" },
    { "delivery", OPTION_CHOICE, AT(delivery), "direct",
      "queued stores the request on disk to write later; auto does so only in an outage",
      CHOICES("direct", "queued", "auto") },
    { "statement_timeout", OPTION_DURATION, AT(statement_timeout), "-1",
      "how long a statement may run" },
    { "lock_timeout", OPTION_DURATION, AT(lock_timeout), "30s",
      "how long a statement may wait for a lock" },
    { "skip", OPTION_INTEGER, AT(skip), "0", "skip the first N records, to resume a request" },
    { "once", OPTION_BOOLEAN, AT(once), "false",
      "skip a file whose content this table has loaded before" },
    { "once_scope", OPTION_TEXT, AT(once_scope), NULL,
      "a name for the history of loaded files; with a new name, each file loads again" },
    { "if_emptied", OPTION_CHOICE, AT(if_emptied), "fail",
      "what once and --follow do if the table has lost what they loaded",
      CHOICES("fail", "reload", "continue") },
    { "dry_run", OPTION_BOOLEAN, AT(dry_run), "false",
      "show the mapping and SQL, check the values, and write nothing" },
    { "create_table", OPTION_BOOLEAN, AT(create_table), "false",
      "create a missing table from the records' fields, with keys as its primary key",
      .heading = "Creating tables" },
    { "add_columns", OPTION_BOOLEAN, AT(add_columns), "false",
      "add a column for each field that has no column" },
    { "column_types", OPTION_TEXT, AT(column_types), NULL,
      "types for new columns, as id:bigint not null,price:decimal(9,2)" },
    { "watermark", OPTION_TEXT, AT(watermark), NULL,
      "a stream whose position is kept in the ledger; used alone, it claims the stream",
      .heading = "Positions in a stream" },
    { "watermark_owner", OPTION_TEXT, AT(watermark_owner), NULL, "the owner of the stream" },
    { "watermark_from", OPTION_INTEGER, AT(watermark_from), "-1",
      "the position that the stream must have now", .minimum = NO_LIMIT },
    { "watermark_to", OPTION_INTEGER, AT(watermark_to), "-1",
      "the stream's position after these records", .minimum = NO_LIMIT },
    { "watermark_note", OPTION_TEXT, AT(watermark_note), NULL,
      "text to store with the position, for the next owner" },

    { "format", OPTION_TEXT, AT(input.format), NULL, "the input's format, such as json or csv",
      .heading = "Reading the input" },
    { "file_name", OPTION_TEXT, AT(input.file_name), NULL,
      "the name of the file that the input came from; put gives each file's own" },
    { "stream", OPTION_BOOLEAN, AT(input.stream), "false",
      "the body is part of a stream, so read each value without regard to other rows" },
    { "line_offset", OPTION_INTEGER, AT(input.line_offset), "0",
      "what to add to the body's line numbers, if it is a piece of a file", .minimum = INT32_MIN },
    { "encoding", OPTION_TEXT, AT(input.encoding), NULL, "the input's encoding, if not UTF-8" },
    { "data_path", OPTION_TEXT, AT(input.data_path), NULL,
      "where the records are in each JSON value, as a.b or /a/b; * is each element" },
    { "delete_field", OPTION_TEXT, AT(input.delete_field), NULL,
      "a JSON line that has this field deletes the row whose key the field holds" },
    { "event_fields", OPTION_TEXT, AT(input.event_fields), NULL,
      "parts of Debezium's envelope to add as fields, such as source.table" },
    { "unavailable_value", OPTION_TEXT, AT(input.unavailable_value), NULL,
      "Debezium's unavailable.value.placeholder, if the connector has its own" },
    { "record_element", OPTION_TEXT, AT(input.record_element), NULL,
      "the XML element of each record, if not the root's children" },
    { "pattern", OPTION_TEXT, AT(input.pattern), NULL,
      "for formats regex and grok: a pattern whose named parts are the fields" },
    { "patterns", OPTION_TEXT, AT(input.patterns), NULL,
      "a file of more Grok patterns; as a flag, only with a URL for DB", .placeholder = "FILE" },
    { "delimiter", OPTION_TEXT, AT(input.delimiter), NULL, "the character between CSV cells" },
    { "quote", OPTION_TEXT, AT(input.quote), NULL, "the character that quotes CSV cells, or none" },
    { "header_line", OPTION_INTEGER, AT(input.header_line), NULL,
      "the line that holds the CSV header", .minimum = 1 },
    { "skip_footer", OPTION_INTEGER, AT(input.skip_footer), NULL,
      "rows to leave out at the end; none keeps the last rows as records", CHOICES("none") },
    { "short_rows", OPTION_CHOICE, AT(input.short_rows), "fail",
      "what to do with a CSV row that lacks its last cells", CHOICES("fail", "pad") },
    { "columns", OPTION_TEXT, AT(input.columns), NULL, "field names for CSV that has no header" },
    { "null", OPTION_TEXT, AT(input.null), NULL, "the CSV cells that stand for NULL, as NA,-" },
    { "empty", OPTION_CHOICE, AT(input.empty), "null", "what an empty unquoted CSV cell means",
      CHOICES("null", "absent") },
    { "formulas", OPTION_CHOICE, AT(input.formulas), "escape",
      "whether CSV has an apostrophe before text that a spreadsheet would run",
      CHOICES("escape", "raw") },
    { "sheet", OPTION_TEXT, AT(input.sheet), NULL, "the name or number of a workbook's sheet" },

    { "decimal", OPTION_TEXT, AT(values.decimal), NULL,
      "the decimal mark, point or comma, for ambiguous numbers",
      .heading = "Numbers, times and bytes" },
    { "date_format", OPTION_TEXT, AT(values.date_format), NULL, "the format of ambiguous dates" },
    { "time_zone", OPTION_TEXT, AT(values.time_zone), NULL,
      "the zone of times that have no offset" },
    { "epoch_unit", OPTION_CHOICE, AT(values.epoch_unit), "auto",
      "the unit of numbers sent to time columns; auto accepts only clear milliseconds",
      CHOICES("auto", "ms", "s", "us", "ns", "days", "excel") },
    { "binary_format", OPTION_CHOICE, AT(values.binary_format), "utf8",
      "how text for binary columns is encoded", CHOICES("utf8", "hex", "base64") },
    { "excess_digits", OPTION_CHOICE, AT(values.excess_digits), "auto",
      "what to do with decimals that a column cannot keep", CHOICES("auto", "fail", "round") },
    { "verbatim", OPTION_BOOLEAN, AT(values.verbatim), "false",
      "in SQLite, store text and numbers as they are sent, whatever the column's type" },
    { NULL },
};

G_STATIC_ASSERT(G_N_ELEMENTS(write_options) <= MOST_WRITE_OPTIONS);

static ptrdiff_t position_of(const char *name)
{
    return option_find(write_options, name) - write_options;
}

void write_option_set_add(OptionSet *set, const char *name)
{
    set->has[position_of(name)] = true;
}

bool write_option_set_has(const OptionSet *set, const char *name)
{
    return set->has[position_of(name)];
}

static const char *const destination_options[] = {
    "catalog", "schema", "table", "reject_table", "set", "sql", "pre_sql", "post_sql", NULL,
};

static const char **text_option(const WriteOptions *options, const char *name)
{
    return G_STRUCT_MEMBER_P(options, option_find(write_options, name)->offset);
}

bool write_options_same_destination(const WriteOptions *a, const WriteOptions *b)
{
    for (const char *const *name = destination_options; *name; name++) {
        if (g_strcmp0(*text_option(a, *name), *text_option(b, *name)) != 0)
            return false;
    }
    return true;
}

void write_options_renew_destination(WriteOptions *options, const OptionSet *given,
                                     const WriteOptions *defaults)
{
    for (const char *const *name = destination_options; *name; name++) {
        const char **value = text_option(options, *name);
        const char *current = *text_option(defaults, *name);
        if (*value && current && !write_option_set_has(given, *name))
            *value = current;
    }
}

bool write_options_run_sql(const WriteOptions *options)
{
    return write_options_only_sql(options) || options->sql_field || options->pre_sql ||
           options->post_sql;
}

bool keys_are_all_fields(const WriteOptions *options)
{
    return g_strcmp0(options->keys, "*") == 0;
}

GStrv split_list(const char *list)
{
    GStrv items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}

GStrv split_pairs(const char *option, const char *list, Fault **fault)
{
    g_auto(GStrv) items = split_list(list);
    g_autoptr(GStrvBuilder) pairs = g_strv_builder_new();
    for (char **item = items; *item; item++) {
        /* The last colon, since fields such as xml:lang have one more often than columns do. */
        char *colon = strrchr(*item, ':');
        if (!colon || !colon[1]) {
            fault_set(fault, FAULT_BAD_REQUEST,
                      "%s must be a list of from:to pairs, and %s is none", option, QUOTED(*item));
            return NULL;
        }
        *colon = '\0';
        g_strv_builder_add_many(pairs, g_strstrip(*item), g_strstrip(colon + 1), NULL);
    }
    return g_strv_builder_end(pairs);
}
