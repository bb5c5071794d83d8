#include "src/write/ledger/generation.h"

#include "pool/driver/connection.h"
#include "src/core/form.h"
#include "src/record/format.h"
#include "src/record/reader.h"
#include "src/write/ledger/ownership.h"
#include "src/write/plan/tenant_column.h"

static const char EXACT_NAME[] = "table";
static const char TABLE_OID[] = "table_oid";
static const char LEDGER_OID[] = "ledger_oid";

/* The entry's digest, which a replacement compares: whether the loads have left rows. */
static const char FILLED[] = "filled";
static const char EMPTY[] = "empty";

typedef enum {
    TABLE_INTACT, /* as far as can be seen */
    TABLE_EMPTY,
    TABLE_REPLACED,
} TableCondition;

typedef struct {
    Ledger *ledger;
    const WriteRequest *request;
    bool has_written;   /* the request has just committed records */
    LedgerEntry stored; /* without an id if there is none */
    LedgerEntry next;   /* what is to replace it */
    Table *table;       /* NULL if it is missing */
    TableCondition condition;
} Inspection;

static void inspection_clear(Inspection *inspection)
{
    ledger_entry_clear(&inspection->stored);
    ledger_entry_clear(&inspection->next);
    g_clear_pointer(&inspection->table, table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inspection, inspection_clear)

static bool is_filled(const LedgerEntry *entry)
{
    return g_strcmp0(entry->digest, FILLED) == 0;
}

static void set_filled(LedgerEntry *entry, bool filled)
{
    g_free(entry->digest);
    entry->digest = g_strdup(filled ? FILLED : EMPTY);
}

static bool read_entry(Inspection *inspection, const LedgerEntry *model, Fault **fault)
{
    ledger_entry_assign(&inspection->next, model);
    return ownership_find_entry(inspection->ledger, inspection->request->tenancy, &inspection->next,
                                &inspection->stored, fault);
}

/* `*table` stays NULL if there is none. */
static bool describe(const Inspection *inspection, const char *name, Table **table, Fault **fault)
{
    const WriteOptions *options = &inspection->request->options;
    Ledger *ledger = inspection->ledger;
    g_autoptr(Fault) failure = NULL;
    *table = schema_cache_describe(ledger_cache(ledger), ledger_connection(ledger),
                                   &(TableName){ options->catalog, options->schema, name },
                                   FRESHNESS_CHECKED, &failure);
    return *table || failure->code == FAULT_UNKNOWN_TABLE ||
           fault_pass(fault, g_steal_pointer(&failure));
}

static bool find_tenant(const Inspection *inspection, TenantColumn *tenant, Fault **fault)
{
    const char *setting = schema_cache_settings(ledger_cache(inspection->ledger))->tenant_column;
    if (!setting)
        return true;
    const Table *table = inspection->table;
    g_autoptr(NameIndex) names = name_index_new();
    for (guint i = 0; i < table->columns->len; i++)
        name_index_add(names, table_column(table, i)->name);
    return tenant_column_init(tenant, setting, table, names, fault);
}

/* The ledger is in the query because no LIMIT, and no SELECT without FROM, suits all engines. */
static bool select_any_row(const Inspection *inspection, const TenantColumn *tenant, bool *found,
                           Fault **fault)
{
    Connection *connection = ledger_connection(inspection->ledger);
    const Table *ledger = ledger_table(inspection->ledger);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT 1 FROM %s WHERE ", ledger->sql_name);
    sql_append_name(sql, connection->dialect,
                    table_column(ledger, ledger->primary_key->columns[0])->name);
    g_string_append_printf(sql, " = '%s' AND EXISTS (SELECT 1 FROM %s", inspection->stored.id,
                           inspection->table->sql_name);
    if (tenant->column) {
        g_string_append(sql, " WHERE ");
        sql_append_name(sql, connection->dialect, tenant->column->name);
        g_string_append(sql, " = ");
        sql_append_parameter(sql, connection->dialect, 1);
    }
    g_string_append_c(sql, ')');

    Statement statement = { sql->str, tenant->column != NULL, .columns = &tenant->column,
                            .once = true };
    Call call = { &statement, &tenant->cell };
    bool has_run = connection->driver->run(connection, &call, fault);
    *found = call.count > 0;
    return has_run;
}

/* A login that may only write cannot see the table, which then counts as having rows. */
static bool find_any_row(const Inspection *inspection, bool *found, Fault **fault)
{
    TenantColumn tenant = { NULL };
    g_autoptr(Fault) failure = NULL;
    bool has_looked = find_tenant(inspection, &tenant, &failure) &&
                      select_any_row(inspection, &tenant, found, &failure);
    tenant_column_clear(&tenant);
    *found |= !has_looked;
    return has_looked || fault_blame(failure) != BLAME_CIRCUMSTANCE ||
           fault_pass(fault, g_steal_pointer(&failure));
}

/* Only PostgreSQL has OIDs. */
static void add_oid(LedgerEntry *entry, const char *name, const Table *table)
{
    g_autofree char *oid = table->native_id ? g_strdup_printf("%u", table->native_id) : NULL;
    form_add(&entry->remarks, name, oid);
}

static bool has_changed(const Inspection *inspection, const char *remark)
{
    g_autofree char *before = form_get(inspection->stored.remarks, remark);
    g_autofree char *now = form_get(inspection->next.remarks, remark);
    return before && now && !g_str_equal(before, now);
}

/* A watermark that the user has named can go on in another table. */
static bool is_of_other_table(const Inspection *inspection)
{
    g_autofree char *before = form_get(inspection->stored.remarks, EXACT_NAME);
    g_autofree char *now = form_get(inspection->next.remarks, EXACT_NAME);
    return before && now && g_ascii_strcasecmp(before, now) != 0;
}

/* Reads the entry and then the table, so that rows which the entry knows of are there to see. */
static bool inspect(Inspection *inspection, const LedgerEntry *model, Fault **fault)
{
    const char *name = inspection->request->options.table;
    LedgerEntry *next = &inspection->next;
    if (!read_entry(inspection, model, fault) ||
        !describe(inspection, name, &inspection->table, fault))
        return false;
    next->position = inspection->stored.position;
    form_add(&next->remarks, EXACT_NAME, inspection->table ? inspection->table->name : name);
    if (inspection->table) {
        add_oid(next, TABLE_OID, inspection->table);
        add_oid(next, LEDGER_OID, ledger_table(inspection->ledger));
    }
    set_filled(next, inspection->has_written ||
                         (is_filled(&inspection->stored) && !is_of_other_table(inspection)));
    if (!is_filled(next))
        return true;

    bool has_rows = false;
    if (inspection->table && !find_any_row(inspection, &has_rows, fault))
        return false;
    if (!has_rows)
        inspection->condition = TABLE_EMPTY;
    /* A restore of the whole database makes both anew, and keeps the rows. */
    else if (has_changed(inspection, TABLE_OID) && !has_changed(inspection, LEDGER_OID))
        inspection->condition = TABLE_REPLACED;
    return true;
}

/* Entries ignore the case of a name, but some engines can have both orders and Orders. */
static bool check_same_name(const Inspection *inspection, Fault **fault)
{
    if (!has_changed(inspection, EXACT_NAME) || is_of_other_table(inspection))
        return true;
    g_autofree char *loaded = form_get(inspection->stored.remarks, EXACT_NAME);
    g_autofree char *wanted = form_get(inspection->next.remarks, EXACT_NAME);
    g_autoptr(Table) table = NULL;
    if (!describe(inspection, loaded, &table, fault))
        return false;
    if (!table || g_str_equal(table->name, wanted))
        return true;
    fault_set(fault, FAULT_KEY_REUSED, "table %s shares its history of loads with %s",
              QUOTED(wanted), QUOTED(table->name));
    return fault_hint(fault, "give the second table a history of its own with once_scope=NAME");
}

static bool fail_as_emptied(const Inspection *inspection, Fault **fault)
{
    const WriteOptions *options = &inspection->request->options;
    fault_set(fault, FAULT_KEY_REUSED, "table %s has been %s since %s loaded into it",
              QUOTED(options->table),
              inspection->condition == TABLE_EMPTY ? "emptied or dropped" : "created again",
              options->once ? "files were" : "lines were");
    if (options->once)
        return fault_hint(fault, "load them again with if_emptied=reload, or keep skipping them "
                                 "with if_emptied=continue");
    return fault_hint(fault, "start from the first line with a new watermark=NAME, or go on from "
                             "the stored position with if_emptied=continue");
}

static bool apply_if_emptied(Inspection *inspection, Fault **fault)
{
    const WriteOptions *options = &inspection->request->options;
    if (inspection->condition == TABLE_INTACT)
        return true;
    bool reloads = options->if_emptied == IF_EMPTIED_RELOAD && options->once;
    if (!reloads && options->if_emptied != IF_EMPTIED_CONTINUE)
        return fail_as_emptied(inspection, fault);
    inspection->next.position += reloads;
    set_filled(&inspection->next, !reloads && inspection->condition == TABLE_REPLACED);
    return true;
}

static bool is_same_state(const LedgerEntry *a, const LedgerEntry *b)
{
    return a->position == b->position && is_filled(a) == is_filled(b) &&
           g_strcmp0(a->remarks, b->remarks) == 0;
}

/* `*is_stored` is false if another request has changed the entry since it was read. */
static bool store(Inspection *inspection, bool *is_stored, Fault **fault)
{
    const LedgerEntry *stored = &inspection->stored;
    const LedgerEntry *next = &inspection->next;
    if (stored->id && is_same_state(stored, next)) {
        /* The rows that were seen may be those of a later generation. */
        g_auto(LedgerEntry) again = { 0 };
        bool is_read = ledger_read(inspection->ledger, stored->id, &again, fault);
        *is_stored = again.id && again.position == stored->position;
        return is_read;
    }
    if (stored->id)
        return ledger_replace(inspection->ledger, stored, next, is_stored, fault);

    g_autoptr(Fault) failure = NULL;
    bool is_taken;
    *is_stored = ledger_insert(inspection->ledger, next, 1, &is_taken, &failure);
    return *is_stored || is_taken || fault_pass(fault, g_steal_pointer(&failure));
}

bool generation_check(Ledger *ledger, const WriteRequest *request, const LedgerEntry *model,
                      int64_t *generation, Fault **fault)
{
    enum {
        MOST_TRIES = 8
    };
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        g_auto(Inspection) inspection = { ledger, request };
        bool is_settled = request->options.dry_run;
        if (!inspect(&inspection, model, fault) || !check_same_name(&inspection, fault) ||
            !apply_if_emptied(&inspection, fault) ||
            !(is_settled || store(&inspection, &is_settled, fault)))
            return false;
        *generation = inspection.next.position;
        if (is_settled)
            return true;
    }
    return fault_set(fault, FAULT_DEADLOCK, "other requests keep changing the history of loads");
}

bool generation_needs_settling(const WriteOptions *options)
{
    return options->post_sql || options->statement_type == STATEMENT_DELETE ||
           options->type_field || options->input.delete_field ||
           g_strcmp0(format_canonical_name(options->input.format), debezium_format.name) == 0;
}

bool generation_note_rows(Ledger *ledger, const WriteRequest *request, const LedgerEntry *model,
                          Fault **fault)
{
    g_auto(Inspection) inspection = { ledger, request };
    if (!read_entry(&inspection, model, fault))
        return false;
    bool leaves_rows = !generation_needs_settling(&request->options);
    if (!inspection.stored.id || is_filled(&inspection.stored) == leaves_rows)
        return true;
    ledger_entry_assign(&inspection.next, &inspection.stored);
    set_filled(&inspection.next, leaves_rows);
    return store(&inspection, &(bool){ false }, fault);
}

void generation_settle(Ledger *ledger, const WriteRequest *request, const LedgerEntry *model)
{
    g_auto(Inspection) inspection = { ledger, request, request->result.counts.written > 0 };
    if (!inspect(&inspection, model, NULL) || inspection.condition == TABLE_REPLACED)
        return;
    if (inspection.condition == TABLE_EMPTY)
        set_filled(&inspection.next, false);
    store(&inspection, &(bool){ false }, NULL);
}
