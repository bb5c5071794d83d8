#include "src/write/ledger/digest.h"

#include <inttypes.h>
#include <pthread.h>

#include "src/core/form.h"
#include "src/core/json.h"
#include "src/record/compression/decompressor.h"
#include "src/record/csv/dialect.h"
#include "src/write/ledger/ownership.h"
#include "src/write/ledger/sha256.h"
#include "src/write/sql/statement_body.h"

static const char AS_SENT[] = "as_sent";

/* A sender may change these between tries of one request. */
static const char *const undigested_options[] = {
    "statement_timeout", "lock_timeout", "reject_source", "rollback_on_failure",
    "file_name",         "delivery",     "if_emptied",    NULL,
};

/*
 * A digest leaves out an option that has this value or, if it is not listed, is zero. These were
 * the defaults when format 1 was defined. Stored digests depend on them, so they never change.
 */
static const char *const baseline_values[][2] = {
    { "binary_format", "utf8" },
    { "commit", "end" },
    { "empty", "null" },
    { "epoch_unit", "ms" },
    { "excess_digits", "fail" },
    { "no_match", "skip" },
    { "on_error", "rollback" },
    { "statement.type", "insert" },
    { "translate_field_names", "true" },
    { "unmatched_columns", "fail" },
    { "unmatched_fields", "ignore" },
    { "watermark_from", "-1" },
    { "watermark_to", "-1" },
};

static WriteOptions baseline;
static WriteOptions defaults;
static GPtrArray *options_by_name;

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const Option *const *)a)->name, (*(const Option *const *)b)->name);
}

static void list_options(void)
{
    options_init(write_options, &defaults);
    for (size_t i = 0; i < G_N_ELEMENTS(baseline_values); i++) {
        const Option *option = option_find(write_options, baseline_values[i][0]);
        option_set(option, &baseline, baseline_values[i][1], NULL);
    }
    options_by_name = g_ptr_array_new();
    for (const Option *option = write_options; option->name; option++) {
        if (!g_strv_contains(undigested_options, option->name))
            g_ptr_array_add(options_by_name, (Option *)option);
    }
    g_ptr_array_sort(options_by_name, compare_names);
}

static bool option_is_equal(const Option *option, const WriteOptions *a, const WriteOptions *b)
{
    return options_equal((const Option[]){ *option, { NULL } }, a, b);
}

static OptionSet options_off_baseline(const WriteOptions *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_options);

    OptionSet set = { 0 };
    for (guint i = 0; i < options_by_name->len; i++) {
        const Option *option = options_by_name->pdata[i];
        set.has[option - write_options] = !option_is_equal(option, options, &baseline);
    }
    return set;
}

static void add_part(GString *head, const char *name, const char *value)
{
    if (value)
        g_string_append_printf(head, "%s %zu %s\n", name, strlen(value), value);
}

static void add_option(GString *head, const Option *option, const WriteOptions *options)
{
    const void *field = (const char *)options + option->offset;
    g_autofree char *number = NULL;
    if (option->type == OPTION_TEXT)
        add_part(head, option->name, *(const char *const *)field);
    else if (option->type == OPTION_CHOICE)
        add_part(head, option->name, option->choices[*(const int *)field]);
    else if (option->type == OPTION_BOOLEAN)
        add_part(head, option->name, *(const bool *)field ? "true" : "false");
    else
        add_part(head, option->name, number = g_strdup_printf("%" PRId64, *(const int64_t *)field));
}

/* A string has the same words however it was sent. What sql.args cannot say is spelt as JSON. */
static void add_argument(GString *head, const StatementArgument *argument)
{
    Value value = argument->value;
    Span text = value_span(value);

    g_string_append(head, "argument\n");
    if (value.kind == VALUE_UNTYPED && memchr(text.data, '\0', text.size)) {
        json_append_string(head, text);
    } else if (value.kind != VALUE_NULL) {
        g_string_append_printf(head, "%s %zu ", value.kind == VALUE_UNTYPED ? "value" : "json",
                               text.size);
        g_string_append_c(g_string_append_len(head, text.data, (gssize)text.size), '\n');
    }
    add_part(head, "type", argument->type);
    add_part(head, "format", argument->format);
}

/* In these, `statement` is NULL for records. */

static bool read_statement(const WriteRequest *request, StatementBody **statement, Fault **fault)
{
    *statement = request->body_is_statement ? statement_body_read(request, fault) : NULL;
    return *statement || !request->body_is_statement;
}

static GString *describe_request(const WriteRequest *request, const StatementBody *statement,
                                 const OptionSet *listed)
{
    GString *head = g_string_new(NULL);
    for (guint i = 0; i < options_by_name->len; i++) {
        const Option *option = options_by_name->pdata[i];
        if (listed->has[option - write_options])
            add_option(head, option, &request->options);
    }
    for (guint i = 0; statement && i < statement->arguments->len; i++)
        add_argument(head, &g_array_index(statement->arguments, StatementArgument, i));
    return g_string_append(head, request->body_is_statement ? "statement\n" : "records\n");
}

static char *hash_body(const char *head, const RecordSource *body, const StatementBody *statement,
                       Fault **fault)
{
    if (source_is_part(body))
        return g_strdup(source_part_digest(body));
    g_autoptr(Sha256) hash = sha256_new();
    sha256_add(hash, span_of(head));
    if (statement) {
        sha256_add(hash, statement->sql);
        return sha256_finish(hash);
    }

    char block[16 * 1024];
    for (int64_t offset = 0; offset < source_size(body).bytes; offset += sizeof block) {
        ssize_t size = source_read_bytes(body, offset, block, sizeof block, fault);
        if (size < 0)
            return NULL;
        sha256_add(hash, (Span){ block, (size_t)size });
    }
    return sha256_finish(hash);
}

char *digest_unpacked_body(const WriteRequest *request, Fault **fault)
{
    if (source_is_part(request->source))
        return g_strdup(source_part_digest(request->source));
    Input input = { request->source, &request->options.input, request->limits };
    g_autoptr(Decompressor) decompressor = decompressor_new(&input);
    g_autoptr(Sha256) hash = sha256_new();
    char block[16 * 1024];
    for (ssize_t count = sizeof block; count == sizeof block;) {
        count = decompressor_read(decompressor, block, sizeof block, fault);
        if (count < 0)
            return NULL;
        sha256_add(hash, (Span){ block, (size_t)count });
    }
    return sha256_finish(hash);
}

static void hash_counted(Sha256 *hash, uint64_t tag, Span bytes)
{
    uint64_t head[] = { GUINT64_TO_LE(tag), GUINT64_TO_LE(bytes.size) };
    sha256_add(hash, (Span){ (const char *)head, sizeof head });
    sha256_add(hash, bytes);
}

/* Leaves out its number and line, which depend on other tenants' records. */
static void hash_record(Sha256 *hash, const Record *record)
{
    hash_counted(hash, record->event, record->shape->signature);
    for (guint i = 0; i < record->shape->count; i++)
        hash_counted(hash, record->values[i].kind, value_span(record->values[i]));
    for (guint i = 0; record->envelope && i < record->envelope->count; i++)
        hash_counted(hash, i, record->envelope->objects[i]);
}

bool digest_part_records(const WriteRequest *request, char **digest, Fault **fault)
{
    enum {
        CHUNK_BYTES = 128 * 1024
    };
    Input input = { request->source, &request->options.input, request->limits };
    g_autoptr(RecordCursor) cursor = source_open(&input, fault);
    if (!cursor)
        return false;
    g_autoptr(Sha256) hash = sha256_new();
    g_autoptr(Chunk) chunk = chunk_new();
    for (; !cursor->at_end; chunk_clear(chunk)) {
        g_autoptr(Fault) stop = NULL;
        if (!record_cursor_read(cursor, chunk, CHUNK_BYTES, &stop))
            return fault_blame(stop) == BLAME_DATA || fault_pass(fault, g_steal_pointer(&stop));
        size_t count;
        const Record *records = chunk_records(chunk, &count);
        for (size_t i = 0; i < count; i++)
            hash_record(hash, &records[i]);
    }
    *digest = sha256_finish(hash);
    return true;
}

static char *hash_request(const WriteRequest *request, const StatementBody *statement,
                          const OptionSet *listed, const char *body_hash)
{
    g_autoptr(GString) text = describe_request(request, statement, listed);
    g_string_append(text, body_hash);
    return sha256_of(text->str);
}

/* The digest has the options in effect. A second has those sent, in case the defaults change. */
bool digest_both(const WriteRequest *request, char **digest, char **as_sent, Fault **fault)
{
    g_autoptr(StatementBody) statement = NULL;
    if (!read_statement(request, &statement, fault))
        return false;
    g_autofree char *body_hash = hash_body("", request->source, statement, fault);
    if (!body_hash)
        return false;
    OptionSet in_effect = options_off_baseline(&request->options);
    *digest = hash_request(request, statement, &in_effect, body_hash);
    *as_sent = hash_request(request, statement, &request->given, body_hash);
    return true;
}

bool digest_write(LedgerEntry *entry, const WriteRequest *request, Fault **fault)
{
    g_autofree char *as_sent = NULL;
    if (!digest_both(request, &entry->digest, &as_sent, fault))
        return false;
    form_set(&entry->remarks, AS_SENT, as_sent);
    return true;
}

bool digest_fail_as_reused(const char *key, Fault **fault)
{
    fault_set(fault, FAULT_KEY_REUSED, "Idempotency-Key %s was used for another request",
              QUOTED(key));
    return fault_hint(fault, "a repeat must have the same body and options; else use a new key");
}

/*
 * Format 1 does not say which options were given. One that is at a default other than the
 * baseline may have been left out or spelt out, so each combination is tried.
 */
static bool matches_format_1(const char *digest, const WriteRequest *request, bool *matches,
                             Fault **fault)
{
    OptionSet listed = options_off_baseline(&request->options);
    size_t ambiguous[MOST_WRITE_OPTIONS];
    guint count = 0;
    for (size_t i = 0; write_options[i].name; i++) {
        if (listed.has[i] && option_is_equal(&write_options[i], &request->options, &defaults))
            ambiguous[count++] = i;
    }

    g_autoptr(StatementBody) statement = NULL;
    if (!read_statement(request, &statement, fault))
        return false;
    *matches = false;
    for (guint spelt_out = 0; spelt_out < 1U << count && !*matches; spelt_out++) {
        for (guint i = 0; i < count; i++)
            listed.has[ambiguous[i]] = spelt_out >> i & 1;
        g_autoptr(GString) head = describe_request(request, statement, &listed);
        g_autofree char *candidate = hash_body(head->str, request->source, statement, fault);
        if (!candidate)
            return false;
        *matches = g_strcmp0(candidate, digest) == 0;
    }
    return true;
}

/* When format 1 was written, a file's name or a Content-Type gave csv for tabs and bars too. */
static bool matches_format_1_or_csv(const char *digest, const WriteRequest *request, bool *matches,
                                    Fault **fault)
{
    if (!matches_format_1(digest, request, matches, fault))
        return false;
    if (*matches || !csv_named_delimiter(&request->options.input))
        return true;
    WriteRequest as_csv = { .source = request->source, .options = request->options };
    as_csv.options.input.format = "csv";
    return matches_format_1(digest, &as_csv, matches, fault);
}

/* Only within one tenant, since another's defaults may send the same request to another table. */
static bool is_same_as_sent(const LedgerEntry *stored, const LedgerEntry *fresh)
{
    g_autofree char *words = form_get(stored->remarks, AS_SENT);
    g_autofree char *fresh_words = form_get(fresh->remarks, AS_SENT);
    g_autofree char *tenant = ownership_tenant(stored);
    g_autofree char *fresh_tenant = ownership_tenant(fresh);
    return g_strcmp0(words, fresh_words) == 0 && g_strcmp0(tenant, fresh_tenant) == 0;
}

bool digest_matches(const LedgerEntry *stored, const LedgerEntry *fresh,
                    const WriteRequest *request, bool *matches, Fault **fault)
{
    if (stored->format == 1)
        return matches_format_1_or_csv(stored->digest, request, matches, fault);
    *matches = g_strcmp0(stored->digest, fresh->digest) == 0 || is_same_as_sent(stored, fresh);
    return true;
}
