/* What is wrong with a request before its body or its database has been looked at. */
#include "src/write/plan/option_check.h"
#include "src/write/plan/shaping.h"
#include "src/write/plan/type_map.h"

enum {
    LONGEST_NOTE = 8192,
};

static bool require(bool holds, const char *message, Fault **fault)
{
    return holds || fault_set(fault, FAULT_BAD_REQUEST, "%s", message);
}

static bool check_text(const char *name, const char *text, size_t longest, Fault **fault)
{
    return !text || (*text && strlen(text) <= longest && g_utf8_validate(text, -1, NULL)) ||
           fault_set(fault, FAULT_BAD_REQUEST, "%s must be 1 to %zu bytes of UTF-8", name, longest);
}

static bool check_once(const WriteRequest *request, Fault **fault)
{
    const WriteOptions *options = &request->options;
    if (!options->once)
        return require(!options->once_scope, "once_scope needs once", fault);
    return require(!request->body_is_statement, "once is for records, not for a statement",
                   fault) &&
           require(!options->input.stream && !options->watermark,
                   "once is for whole files, not for the pieces of a stream", fault) &&
           require(!request->idempotency_key, "once leaves no use for an Idempotency-Key", fault);
}

static bool check_watermark(const WriteRequest *request, Fault **fault)
{
    const WriteOptions *options = &request->options;
    bool has_from = options->watermark_from != NO_LIMIT;
    bool goes_back = options->watermark_from > options->watermark_to && options->watermark_to != 0;
    if (!require(!options->watermark_note || has_from, "watermark_note needs watermark_from",
                 fault))
        return false;
    if (!options->watermark)
        return require(!options->watermark_owner && !has_from && options->watermark_to == NO_LIMIT,
                       "watermark_owner, watermark_from and watermark_to need a watermark", fault);
    return check_text("watermark", options->watermark, LONGEST_KEY, fault) &&
           check_text("watermark_note", options->watermark_note, LONGEST_NOTE, fault) &&
           require(options->watermark_owner, "a watermark needs a watermark_owner", fault) &&
           require(has_from != watermark_is_claim(options) && !goes_back,
                   "watermark_from and watermark_to go together, and can go back only to 0",
                   fault) &&
           require(!write_options_may_commit_in_part(options) && !options->autocommit &&
                       !request->idempotency_key,
                   "a watermark needs commit=end and on_error=rollback, and no Idempotency-Key",
                   fault);
}

static bool check_statement(const WriteRequest *request, Fault **fault)
{
    const WriteOptions *options = &request->options;
    bool needs_transaction = request->idempotency_key || options->pre_sql || options->post_sql;
    return require(!source_size(request->source).compression, "a statement cannot be compressed",
                   fault) &&
           require(!options->autocommit || !needs_transaction,
                   "an Idempotency-Key, pre_sql and post_sql need a transaction, which autocommit "
                   "leaves out",
                   fault);
}

static bool check_records(const WriteRequest *request, Fault **fault)
{
    const WriteOptions *options = &request->options;
    bool only_sql = write_options_only_sql(options);
    bool has_destination = options->table || options->table_field || only_sql ||
                           options->sql_field || watermark_is_claim(options);
    g_autoptr(TypeMap) map = NULL;
    g_autoptr(Shaping) shaping = NULL;

    return require(has_destination, "the request names no table", fault) &&
           require(!only_sql || options->sql || options->sql_field,
                   "statement.type sql needs sql_field, the field that holds the statement",
                   fault) &&
           require(!options->sql ||
                       !(options->sql_field || options->type_field || options->table_field),
                   "a template in sql leaves no use for sql_field, type_field or table_field",
                   fault) &&
           require(!options->sql || !options->returning,
                   "a template returns rows by its own RETURNING, not by returning", fault) &&
           require(!options->column_types || options->create_table || options->add_columns,
                   "column_types needs create_table or add_columns", fault) &&
           require(!options->type_map || options->type_field, "type_map needs type_field", fault) &&
           require(!keys_are_all_fields(options) || options->type_field ||
                       options->statement_type == STATEMENT_DELETE,
                   "keys=* is for deletes only", fault) &&
           require(!options->autocommit, "autocommit is for a body that is a statement", fault) &&
           require(request->argument_count == 0,
                   "sql.args are for a body that is a statement; a template takes $fields",
                   fault) &&
           (!options->type_map || (map = type_map_new(options->type_map, fault))) &&
           (!options->set || (shaping = shaping_new(options, NULL, fault))) &&
           input_options_check(&options->input, fault);
}

bool option_check_request(const WriteRequest *request, Fault **fault)
{
    return check_text("Idempotency-Key", request->idempotency_key, LONGEST_KEY, fault) &&
           check_once(request, fault) && check_watermark(request, fault) &&
           (request->body_is_statement ? check_statement : check_records)(request, fault);
}
