#include "src/write/ledger/load_history.h"

#include <inttypes.h>

#include "pool/driver/connection.h"
#include "src/core/form.h"
#include "src/record/partition.h"
#include "src/record/reader.h"
#include "src/write/ledger/digest.h"
#include "src/write/ledger/generation.h"
#include "src/write/ledger/ownership.h"
#include "src/write/ledger/sha256.h"

static const char CONTENT[] = "content";
static const char GENERATION[] = "generation";

/* The name under which loads go that have no one table. */
static const char ANY_TABLE[] = "*";

/* In lower case, since a table that is yet to be created may be given either. */
static char *escape_name(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_uri_escape_string(lower, NULL, false);
}

static bool is_same_name(const char *name, const char *other)
{
    return other && g_ascii_strcasecmp(name, other) == 0;
}

/* Relative to the ledger, so that both can be copied or restored under another name. */
static char *prefix_for(const Table *ledger, const char *catalog, const char *schema)
{
    const char *home = ledger->schema ? ledger->schema : ledger->catalog;
    const char *home_catalog = ledger->catalog ? ledger->catalog : ledger->schema;
    bool is_far = catalog && !is_same_name(catalog, home_catalog);
    const char *levels[] = { is_far ? catalog : NULL,
                             schema && (is_far || !is_same_name(schema, home)) ? schema : NULL };
    GString *prefix = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        g_autofree char *level = levels[i] ? escape_name(levels[i]) : NULL;
        if (level)
            g_string_append_printf(prefix, "%s/", level);
    }
    return g_string_free(prefix, false);
}

typedef struct {
    RowSink sink;
    char *text;
} TextSink;

static bool take_text(RowSink *sink, const Cell *cells, guint count, Fault **fault G_GNUC_UNUSED)
{
    TextSink *self = (TextSink *)sink;
    if (count > 0 && !self->text)
        self->text = g_strndup(cells[0].data, cells[0].size);
    return true;
}

char *load_history_prefix(Ledger *ledger, const char *catalog, const char *schema, Fault **fault)
{
    Connection *connection = ledger_connection(ledger);
    const char *query = schema ? NULL : connection->dialect->own_schema;
    TextSink own = { { .row = take_text } };
    Call call = { &(Statement){ (char *)query, .once = true }, NULL, &own.sink };
    bool is_known = !query || connection->driver->run(connection, &call, fault);
    g_autofree char *own_schema = own.text;
    return is_known ? prefix_for(ledger_table(ledger), catalog, schema ? schema : own_schema)
                    : NULL;
}

/* `*table` stays NULL if there is none, and the request can do without. */
static bool find_table(Ledger *ledger, const WriteOptions *options, Table **table, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    TableName name = { options->catalog, options->schema, options->table };
    *table = schema_cache_describe(ledger_cache(ledger), ledger_connection(ledger), &name,
                                   FRESHNESS_CHECKED, &failure);
    bool can_do_without = options->create_table || options->table_field;
    return *table || (failure->code == FAULT_UNKNOWN_TABLE && can_do_without) ||
           fault_pass(fault, g_steal_pointer(&failure));
}

/* Another request may have created the table and loaded it meanwhile, so look after the DELETE. */
static bool forget_loads(Ledger *ledger, const WriteOptions *options, const char *name,
                         Fault **fault)
{
    Connection *connection = ledger_connection(ledger);
    g_autoptr(Table) table = NULL;
    bool has_loads;
    if (!ledger_has_named(ledger, LEDGER_LOAD, name, &has_loads, fault))
        return false;
    if (!has_loads)
        return true;

    bool has_looked = connection->driver->begin(connection, TRANSACTION_WRITE, fault) &&
                      ledger_delete_named(ledger, LEDGER_LOAD, name, fault) &&
                      find_table(ledger, options, &table, fault);
    if (has_looked && !table)
        return connection->driver->commit(connection, fault);
    if (!connection->broken)
        connection->driver->rollback(connection);
    return has_looked;
}

static char *join_name(char *taken_prefix, const char *table)
{
    g_autofree char *prefix = taken_prefix;
    g_autofree char *escaped = escape_name(table);
    return prefix ? g_strconcat(prefix, escaped, NULL) : NULL;
}

static bool has_one_table(const WriteOptions *options)
{
    return options->table && !write_options_only_sql(options);
}

/* `table` is NULL if it is missing, or if the request has no one table. */
static char *name_table(Ledger *ledger, const WriteOptions *options, const Table *table,
                        Fault **fault)
{
    if (table)
        return join_name(prefix_for(ledger_table(ledger), table->catalog, table->schema),
                         table->name);
    return join_name(load_history_prefix(ledger, options->catalog, options->schema, fault),
                     has_one_table(options) ? options->table : ANY_TABLE);
}

/* What makes equal bytes different data: another part of them is read, or goes elsewhere. */
static char *describe_selection(const WriteOptions *options)
{
    char *selection = NULL;
    form_add(&selection, "once_scope", options->once_scope);
    form_add(&selection, "sheet", options->input.sheet);
    form_add(&selection, "data_path", options->input.data_path);
    form_add(&selection, "record_element", options->input.record_element);
    form_add(&selection, "table_field", options->table_field);
    form_add(&selection, "sql", options->sql);
    g_auto(GStrv) partitions = partition_pairs(options->input.file_name);
    for (char **part = partitions; *part; part++)
        form_add(&selection, "partition", *part);
    return selection;
}

/* Of the options that decide which record has which number. */
static char *hash_numbering(const WriteOptions *options)
{
    const InputOptions *input = &options->input;
    g_autofree char *text =
        g_strdup_printf("skip=%" PRId64 "&header_line=%" PRId64, options->skip, input->header_line);
    form_add(&text, "format", format_canonical_name(input->format));
    form_add(&text, "header", input->columns ? "none" : NULL);
    form_add(&text, "quote", input->quote);
    form_add(&text, "script", options->script);
    return sha256_of(text);
}

static LedgerEntry entry_for(const char *table, const char *content)
{
    LedgerEntry entry = ledger_entry_new(LEDGER_LOAD, table, content);
    g_free(entry.name);
    entry.name = g_strdup(table);
    form_add(&entry.remarks, CONTENT, content);
    return entry;
}

/* The entry that generation.h keeps for a history, or for a watermark. */
static LedgerEntry generation_entry(const WriteOptions *options, const char *table)
{
    g_autofree char *description = NULL;
    form_add(&description, "once_scope", options->once_scope);
    form_add(&description, "watermark", options->watermark);
    form_add(&description, GENERATION, "current");
    g_autofree char *content = sha256_of(description);
    return entry_for(table, content);
}

/* One generation of a table's history, as a request sees it. */
typedef struct {
    Ledger *ledger;
    const WriteRequest *request;
    char *table;
    char *generation; /* NULL for the first */
} History;

static void history_clear(History *history)
{
    g_free(history->table);
    g_free(history->generation);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(History, history_clear)

static bool find_generation(History *history, Fault **fault)
{
    g_auto(LedgerEntry) model = generation_entry(&history->request->options, history->table);
    int64_t generation;
    if (!generation_check(history->ledger, history->request, &model, &generation, fault))
        return false;
    history->generation = generation ? g_strdup_printf("%" PRId64, generation) : NULL;
    return true;
}

/* `*is_new` says that the request is to create the table, whose history then counts for nothing. */
static bool open_history(History *history, bool *is_new, Fault **fault)
{
    const WriteOptions *options = &history->request->options;
    g_autoptr(Table) table = NULL;
    if (has_one_table(options) && !find_table(history->ledger, options, &table, fault))
        return false;
    history->table = name_table(history->ledger, options, table, fault);
    if (!history->table)
        return false;

    *is_new =
        has_one_table(options) && !table && options->create_table && history->request->may_run_ddl;
    if (!has_one_table(options) || (*is_new && options->dry_run))
        return true;
    return (!*is_new || forget_loads(history->ledger, options, history->table, fault)) &&
           find_generation(history, fault);
}

/* `what` is sha256, records or file_name. */
static char *content_of(const History *history, const char *what, const char *value)
{
    g_autofree char *description = describe_selection(&history->request->options);
    form_add(&description, GENERATION, history->generation);
    form_add(&description, what, value);
    return sha256_of(description);
}

static LedgerEntry entry_in(const History *history, const char *content)
{
    LedgerEntry entry = entry_for(history->table, content);
    form_add(&entry.remarks, "file_name", history->request->options.input.file_name);
    form_add(&entry.remarks, GENERATION, history->generation);
    ownership_set_tenant(&entry, history->request->tenancy);
    return entry;
}

/* Reads the entry with this content, or stores `entry` if there is none. */
static bool find_or_insert(const History *history, LedgerEntry *entry, LedgerEntry *stored,
                           Fault **fault)
{
    for (bool is_taken = true; is_taken;) {
        if (!ownership_find_entry(history->ledger, history->request->tenancy, entry, stored, fault))
            return false;
        if (stored->id || history->request->options.dry_run)
            return true;
        g_autoptr(Fault) failure = NULL;
        if (!ledger_insert(history->ledger, entry, 1, &is_taken, &failure) && !is_taken)
            return fault_pass(fault, g_steal_pointer(&failure));
    }
    return true;
}

/* Whether writing the same records again adds no rows. */
static bool may_repeat(const WriteOptions *options)
{
    return options->statement_type != STATEMENT_INSERT && !options->type_field &&
           !write_options_run_sql(options);
}

/* Under another name, a file may be a corrected copy, or new and equal by chance. */
static bool follow_link(const History *history, const LedgerEntry *link, char **content,
                        Fault **fault)
{
    const WriteOptions *options = &history->request->options;
    g_autofree char *first_name = form_get(link->remarks, "file_name");
    if (first_name && options->input.file_name &&
        !g_str_equal(first_name, options->input.file_name)) {
        g_auto(LedgerEntry) load = entry_in(history, link->digest);
        g_auto(LedgerEntry) stored = { 0 };
        if (!ownership_find_entry(history->ledger, history->request->tenancy, &load, &stored,
                                  fault))
            return false;
        if (stored.done == ENTRY_DONE) {
            fault_set(fault, FAULT_KEY_REUSED, "this database has loaded the same records from %s",
                      QUOTED(first_name));
            return fault_hint(fault, "if this file corrects that one, send it under that name; if "
                                     "not, send this database's records by themselves");
        }
    }
    g_free(*content);
    *content = g_strdup(link->digest);
    return true;
}

/*
 * A tenant's part of a routed body takes the content of the first body that had the same records
 * for it, since the file may have been corrected for another tenant. An entry for the records has
 * that content as its digest.
 */
static bool recognise_part(const History *history, char **content, Fault **fault)
{
    g_auto(LedgerEntry) own = entry_in(history, *content);
    g_auto(LedgerEntry) stored = { 0 };
    g_autofree char *hash = NULL;
    if (!ownership_find_entry(history->ledger, history->request->tenancy, &own, &stored, fault))
        return false;
    if (stored.done == ENTRY_DONE)
        return true;
    if (!digest_part_records(history->request, &hash, fault))
        return false;
    if (!hash)
        return true;

    g_autofree char *records = content_of(history, "records", hash);
    g_auto(LedgerEntry) link = entry_in(history, records);
    g_auto(LedgerEntry) first = { 0 };
    link.digest = g_strdup(*content);
    if (!find_or_insert(history, &link, &first, fault))
        return false;
    return !first.id || stored.id || may_repeat(&history->request->options) ||
           follow_link(history, &first, content, fault);
}

static bool make_entry(Ledger *ledger, const WriteRequest *request, LedgerEntry *entry,
                       bool *table_is_new, Fault **fault)
{
    g_autofree char *hash = digest_unpacked_body(request, fault);
    g_auto(History) history = { ledger, request };
    if (!hash || !open_history(&history, table_is_new, fault))
        return false;
    g_autofree char *content = content_of(&history, "sha256", hash);
    if (source_is_part(request->source) && !recognise_part(&history, &content, fault))
        return false;

    *entry = entry_in(&history, content);
    entry->digest = hash_numbering(&request->options);
    return true;
}

bool load_history_open_entry(Ledger *ledger, const WriteRequest *request, LedgerEntry *entry,
                             Fault **fault)
{
    return make_entry(ledger, request, entry, &(bool){ false }, fault);
}

bool load_history_has(Ledger *ledger, const WriteRequest *request, bool *is_loaded, Fault **fault)
{
    g_auto(LedgerEntry) entry = { 0 };
    g_auto(LedgerEntry) stored = { 0 };
    bool is_new = false;
    if (!make_entry(ledger, request, &entry, &is_new, fault) ||
        !ownership_find_entry(ledger, request->tenancy, &entry, &stored, fault))
        return false;
    *is_loaded = !is_new && stored.done == ENTRY_DONE;
    return true;
}

bool load_history_check_repeat(const LedgerEntry *stored, const LedgerEntry *fresh, Fault **fault)
{
    if (stored->done == ENTRY_DONE || g_strcmp0(stored->digest, fresh->digest) == 0)
        return true;
    fault_set(fault, FAULT_KEY_REUSED,
              "this content was loaded in part, by a request that counted its records another way");
    return fault_hint(fault, "it resumes by itself with the same format, header_line, columns, "
                             "quote, script and skip as then");
}

/* The digest of a name's entry is the content that was left in part. */
static bool read_name_entry(Ledger *ledger, const WriteRequest *request, const LedgerEntry *fresh,
                            LedgerEntry *entry, LedgerEntry *stored, Fault **fault)
{
    g_auto(History)
        history = { ledger, request, g_strdup(fresh->name), form_get(fresh->remarks, GENERATION) };
    g_autofree char *content = content_of(&history, "file_name", request->options.input.file_name);
    *entry = entry_in(&history, content);
    entry->digest = form_get(fresh->remarks, CONTENT);
    return ownership_find_entry(ledger, request->tenancy, entry, stored, fault);
}

bool load_history_check_name(Ledger *ledger, const WriteRequest *request, const LedgerEntry *fresh,
                             Fault **fault)
{
    if (!request->options.input.file_name || write_option_set_has(&request->given, "skip"))
        return true;
    g_auto(LedgerEntry) entry = { 0 };
    g_auto(LedgerEntry) stored = { 0 };
    if (!read_name_entry(ledger, request, fresh, &entry, &stored, fault))
        return false;
    if (!stored.id || stored.done == ENTRY_DONE || g_str_equal(stored.digest, entry.digest))
        return true;
    fault_set(fault, FAULT_KEY_REUSED,
              "the file has changed since its first %" PRId64 " records were committed",
              stored.position);
    if (source_is_part(request->source))
        return fault_hint(fault, "send this database's other records by themselves");
    return fault_hint(fault,
                      "send it alone with skip=%" PRId64 " if it was mended, or with skip=0 if it "
                      "is another file",
                      stored.position);
}

static void note_name(Ledger *ledger, const WriteRequest *request, const LedgerEntry *fresh)
{
    const WriteResult *result = &request->result;
    bool has_succeeded = result->outcome == OUTCOME_SUCCESS;
    if (!request->options.input.file_name || result->replayed ||
        !(has_succeeded || write_result_has_kept_any(result)))
        return;
    g_auto(LedgerEntry) entry = { 0 };
    g_auto(LedgerEntry) stored = { 0 };
    if (!read_name_entry(ledger, request, fresh, &entry, &stored, NULL))
        return;
    entry.position = result->committed;
    entry.done = has_succeeded ? ENTRY_DONE : ENTRY_OPEN;
    bool ignored;
    if (stored.id)
        ledger_replace(ledger, &stored, &entry, &ignored, NULL);
    else if (!has_succeeded)
        ledger_insert(ledger, &entry, 1, &ignored, NULL);
}

void load_history_end_load(Ledger *ledger, const WriteRequest *request, const LedgerEntry *fresh)
{
    note_name(ledger, request, fresh);
    if (!has_one_table(&request->options) || request->result.replayed)
        return;
    g_auto(LedgerEntry) model = generation_entry(&request->options, fresh->name);
    generation_settle(ledger, request, &model);
}

static bool watches_table(const WriteRequest *request)
{
    return has_one_table(&request->options) &&
           (request->options.once || write_option_set_has(&request->given, "if_emptied"));
}

bool load_history_check_watermark(Ledger *ledger, const WriteRequest *request, Fault **fault)
{
    if (!watches_table(request))
        return true;
    g_auto(LedgerEntry) model = generation_entry(&request->options, ANY_TABLE);
    return generation_check(ledger, request, &model, &(int64_t){ 0 }, fault);
}

void load_history_end_watermark(Ledger *ledger, const WriteRequest *request)
{
    if (!watches_table(request) || !generation_needs_settling(&request->options) ||
        watermark_is_claim(&request->options) || ledger_connection(ledger)->broken)
        return;
    g_auto(LedgerEntry) model = generation_entry(&request->options, ANY_TABLE);
    generation_settle(ledger, request, &model);
}

bool load_history_note_rows(Ledger *ledger, const ResultBuilder *builder,
                            const WriteRequest *request, const LedgerEntry *fresh, Fault **fault)
{
    if (!watches_table(request) || builder->counts.written == 0)
        return true;
    g_auto(LedgerEntry) model =
        generation_entry(&request->options, fresh ? fresh->name : ANY_TABLE);
    return generation_note_rows(ledger, request, &model, fault);
}

bool load_history_is_qualified(const LedgerEntry *entry)
{
    return strchr(entry->name, '/') != NULL;
}

void load_history_move(LedgerEntry *entry, const char *prefix)
{
    const char *slash = strrchr(entry->name, '/');
    g_autofree char *table = g_strconcat(prefix, slash ? slash + 1 : entry->name, NULL);
    g_autofree char *content = form_get(entry->remarks, CONTENT);
    if (!content || g_str_equal(table, entry->name))
        return;
    g_auto(LedgerEntry) moved = entry_for(table, content);
    ownership_make_common(entry);
    g_free(entry->id);
    g_free(entry->name);
    entry->id = g_steal_pointer(&moved.id);
    entry->name = g_steal_pointer(&moved.name);
}
