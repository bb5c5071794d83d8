#include "src/write/ledger/import.h"

#include "src/write/ledger/load_history.h"
#include "src/write/ledger/ownership.h"

enum {
    CHUNK_BYTES = 128 * 1024
};

typedef struct {
    Connection *connection;
    Ledger *ledger;
    const Tenancy *tenancy;
    const LedgerImport *options;
    const char *table_prefix; /* of the copied tables, in entries of kind load */
    int64_t *count;
} LedgerImporter;

static bool is_of_tenant(const LedgerEntry *entry, const char *name)
{
    g_autofree char *tenant = ownership_tenant(entry);
    return name && g_strcmp0(tenant, name) == 0;
}

static bool names_a_tenant(const LedgerEntry *entry)
{
    g_autofree char *tenant = ownership_tenant(entry);
    return tenant && *tenant;
}

static bool is_left_out(const LedgerImport *options, const LedgerEntry *entry)
{
    if (options->tenant)
        return !is_of_tenant(entry, options->tenant);
    return options->source_only && options->source && names_a_tenant(entry) &&
           !is_of_tenant(entry, options->source);
}

static bool check_attributable(const LedgerImport *options, const LedgerEntry *entry, Fault **fault)
{
    if (!options->source_only || options->source || !ownership_is_private(entry))
        return true;
    fault_set(fault, FAULT_BAD_REQUEST,
              "it serves several tenants, and a URL does not say which was copied");
    return fault_hint(fault, "give the source by the name that the daemon has for it");
}

/* Gives the entry the owner and id that it would have in an empty ledger. */
static void assign_owner(const LedgerImporter *importer, LedgerEntry *entry)
{
    const Tenancy *tenancy = importer->tenancy;
    bool is_sources = is_of_tenant(entry, importer->options->source);
    if (is_sources && importer->options->source_only)
        ownership_make_common(entry);
    if (importer->options->schema && !ownership_is_private(entry)) {
        ownership_set_tenant(entry, tenancy);
    } else if (is_sources && *tenancy->name) {
        ownership_set_tenant(entry, tenancy);
        if (ownership_is_private(entry))
            ownership_make_private(entry, tenancy);
    } else {
        ownership_release(entry);
    }
}

/* A load names its table from where its ledger is, and that may differ between the two sides. */
static void follow_table(const LedgerImporter *importer, LedgerEntry *entry)
{
    if (g_str_equal(entry->kind, LEDGER_LOAD) &&
        load_history_is_qualified(entry) == importer->options->source_only)
        load_history_move(entry, importer->table_prefix);
}

/* Reads the entry that this one would replace. Makes its id private if another tenant has it. */
static bool read_existing(const LedgerImporter *importer, LedgerEntry *entry, LedgerEntry *stored,
                          Fault **fault)
{
    const Tenancy *tenancy = importer->tenancy;
    /* These have random names, which no two tenants share. */
    bool is_unique =
        g_str_equal(entry->kind, LEDGER_PART) || g_str_equal(entry->kind, LEDGER_QUEUE);
    bool may_move = !is_unique && !ownership_is_private(entry);
    if (may_move && importer->options->tenant)
        return ownership_find_for_owner(importer->ledger, entry, stored, fault);
    if (may_move && (is_of_tenant(entry, tenancy->name) || !names_a_tenant(entry)))
        return ownership_find_entry(importer->ledger, tenancy, entry, stored, fault);
    if (!ledger_read(importer->ledger, entry->id, stored, fault))
        return false;

    g_autofree char *name = ownership_tenant(entry);
    if (!may_move || !stored->id || is_of_tenant(stored, name) ||
        !ownership_is_foreign(stored, tenancy))
        return true;
    ownership_make_private(entry, &(Tenancy){ .name = name });
    ledger_entry_clear(stored);
    return ledger_read(importer->ledger, entry->id, stored, fault);
}

static bool supersedes(const LedgerEntry *entry, const LedgerEntry *stored)
{
    if (g_str_equal(entry->kind, LEDGER_WATERMARK))
        return entry->position > stored->position;
    return stored->done != ENTRY_DONE &&
           (entry->done == ENTRY_DONE || entry->position > stored->position);
}

static bool import_one(const LedgerImporter *importer, LedgerEntry *entry, Fault **fault)
{
    g_auto(LedgerEntry) stored = { 0 };
    if (!read_existing(importer, entry, &stored, fault))
        return false;
    bool taken;
    if (!stored.id)
        return ledger_insert(importer->ledger, entry, 1, &taken, fault);
    if (!importer->options->replace && !supersedes(entry, &stored))
        return true;
    bool replaced;
    if (!ledger_replace(importer->ledger, &stored, entry, &replaced, fault))
        return false;
    return replaced || fault_set(fault, FAULT_DEADLOCK,
                                 "the ledger's entry for %s has just changed", QUOTED(entry->name));
}

/* One bulk insert serves if all the entries are new. Otherwise each is merged by itself. */
static bool import_in_transaction(const LedgerImporter *importer, GArray *entries, Fault **fault)
{
    Connection *connection = importer->connection;
    const Driver *driver = connection->driver;
    if (!driver->begin(connection, TRANSACTION_WRITE, fault))
        return false;
    bool taken;
    if (ownership_insert(importer->ledger, importer->tenancy,
                         &g_array_index(entries, LedgerEntry, 0), entries->len, &taken, NULL))
        return driver->commit(connection, fault);
    if (!connection->broken)
        driver->rollback(connection);
    if (connection->broken)
        return fault_set(fault, FAULT_UNAVAILABLE, "the connection to the database is lost");

    if (!driver->begin(connection, TRANSACTION_WRITE, fault))
        return false;
    for (guint i = 0; i < entries->len; i++) {
        if (!import_one(importer, &g_array_index(entries, LedgerEntry, i), fault))
            return false;
    }
    return driver->commit(connection, fault);
}

static bool import_chunk(const LedgerImporter *importer, const Chunk *chunk, Fault **fault)
{
    g_autoptr(GArray) entries = ledger_entries_new();
    size_t count;
    const Record *records = chunk_records(chunk, &count);
    for (size_t i = 0; i < count; i++) {
        g_auto(LedgerEntry) entry = { 0 };
        if (!ledger_entry_parse(&entry, &records[i], fault) ||
            !check_attributable(importer->options, &entry, fault))
            return false;
        if (is_left_out(importer->options, &entry))
            continue;
        if (importer->options->tenant) {
            ownership_make_common(&entry);
        } else {
            follow_table(importer, &entry);
            assign_owner(importer, &entry);
        }
        g_array_append_val(entries, entry);
        entry = (LedgerEntry){ 0 };
    }
    *importer->count += entries->len;
    return entries->len == 0 || import_in_transaction(importer, entries, fault);
}

static bool import_body(const LedgerImporter *importer, const WriteRequest *request, Fault **fault)
{
    static const InputOptions json = { 0 };
    g_autoptr(RecordCursor) cursor =
        source_open(&(Input){ request->source, &json, request->limits }, fault);
    if (!cursor)
        return false;
    g_autoptr(Chunk) chunk = chunk_new();
    while (!cursor->at_end) {
        if (!write_request_check_not_cancelled(request, fault))
            return false;
        chunk_clear(chunk);
        if (!record_cursor_read(cursor, chunk, CHUNK_BYTES, fault) ||
            !import_chunk(importer, chunk, fault))
            return false;
    }
    return true;
}

bool ledger_import(Connection *connection, SchemaCache *cache, const WriteRequest *request,
                   const LedgerImport *options, int64_t *count, Fault **fault)
{
    if (!write_options_set_timeouts(&request->options, connection, fault))
        return false;
    g_autoptr(Ledger) ledger = ledger_open_in(connection, cache, options->schema, true, fault);
    if (!ledger)
        return false;
    g_autofree char *table_prefix = load_history_prefix(ledger, NULL, options->schema, fault);
    if (!table_prefix)
        return false;
    /* Which tenant uses another schema's ledger is not known. */
    Tenancy named = { .name = options->tenant ? options->tenant : "" };
    const Tenancy *tenancy = options->tenant || options->schema ? &named : request->tenancy;
    LedgerImporter importer = { connection, ledger, tenancy, options, table_prefix, count };
    bool imported = import_body(&importer, request, fault);
    if (!imported && !connection->broken)
        connection->driver->rollback(connection);
    return imported;
}
