#include "src/write/ledger/ledger.h"

#include <inttypes.h>

#include "pool/driver/connection.h"
#include "src/write/ddl/internal_table.h"
#include "src/write/ledger/sha256.h"

enum {
    LEDGER_FORMAT = 2,
    SHA256_DIGITS = 64,
    /* The leading columns, which a replacement compares. */
    COMPARED_COLUMNS = 4,
    KIND = 5,
    NAME = 6,
    COLUMN_COUNT = 15,
    EXPIRES_AT = COLUMN_COUNT - 1,
    /* Oracle takes no longer list after IN. */
    MAX_IN_LIST = 1000,
    PRUNING_TIME = 20 * G_TIME_SPAN_MILLISECOND,
};

#define AT(field) .offset = offsetof(LedgerEntry, field)

static const InternalColumn layout[COLUMN_COUNT + 1] = {
    { "id", TYPE_TEXT, SHA256_DIGITS, .is_key = true, AT(id) },
    { "digest", TYPE_TEXT, SHA256_DIGITS, AT(digest) },
    { "position", TYPE_INTEGER, AT(position) },
    { "done", TYPE_INTEGER, AT(done) },
    { "format", TYPE_INTEGER, AT(format) },
    [KIND] = { "kind", TYPE_TEXT, 16, AT(kind) },
    [NAME] = { "name", TYPE_TEXT, 765, AT(name) },
    { "written", TYPE_INTEGER, AT(counts.written) },
    { "skipped", TYPE_INTEGER, AT(counts.skipped) },
    { "rejected", TYPE_INTEGER, AT(counts.rejected) },
    { "row_count", TYPE_INTEGER, AT(rows) },
    { "rejects", TYPE_TEXT, .nullable = true, AT(rejects) },
    { "returned", TYPE_TEXT, .nullable = true, AT(returned) },
    { "remarks", TYPE_TEXT, .nullable = true, AT(remarks) },
    [EXPIRES_AT] = { "expires_at", TYPE_INTEGER, .is_indexed = true, AT(expires_at) },
};

struct Ledger {
    Connection *connection;
    SchemaCache *cache;
    Table *table;
    const Column *columns[COLUMN_COUNT];
    Arena *arena;
};

LedgerEntry ledger_entry_new(const char *kind, const char *scope, const char *name)
{
    g_autofree char *identity = g_strdup_printf("%s %zu %s%s", kind, strlen(scope), scope, name);
    return (LedgerEntry){
        .id = sha256_of(identity),
        .format = LEDGER_FORMAT,
        .kind = g_strdup(kind),
        /* In ASCII, which a database of any character set can hold. */
        .name = g_uri_escape_string(name, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, false),
        .expires_at = LEDGER_NEVER,
    };
}

static char *text_of(const LedgerEntry *entry, const InternalColumn *column)
{
    return G_STRUCT_MEMBER(char *, entry, column->offset);
}

void ledger_entry_clear(LedgerEntry *entry)
{
    for (const InternalColumn *column = layout; column->name; column++) {
        if (column->kind == TYPE_TEXT)
            g_free(text_of(entry, column));
    }
    *entry = (LedgerEntry){ 0 };
}

void ledger_entry_assign(LedgerEntry *entry, const LedgerEntry *source)
{
    ledger_entry_clear(entry);
    *entry = *source;
    for (const InternalColumn *column = layout; column->name; column++) {
        if (column->kind == TYPE_TEXT)
            G_STRUCT_MEMBER(char *, entry, column->offset) = g_strdup(text_of(source, column));
    }
}

static bool check_format(const LedgerEntry *entry, Fault **fault)
{
    return entry->format <= LEDGER_FORMAT ||
           fault_set(fault, FAULT_BAD_CONFIG,
                     "the ledger's entry is of format %" PRId64 ", which needs a newer Penstock",
                     entry->format);
}

static void set_field(LedgerEntry *entry, const InternalColumn *column, Span value)
{
    g_autofree char *text = g_strndup(value.data, value.size);
    if (column->kind == TYPE_TEXT)
        G_STRUCT_MEMBER(char *, entry, column->offset) = g_steal_pointer(&text);
    else if (text)
        G_STRUCT_MEMBER(int64_t, entry, column->offset) = g_ascii_strtoll(text, NULL, 10);
}

static const Value *find_value(const Record *row, const char *name)
{
    for (guint i = 0; i < row->shape->count; i++) {
        if (g_ascii_strcasecmp(row->shape->names[i], name) == 0 &&
            row->values[i].kind != VALUE_NULL)
            return &row->values[i];
    }
    return NULL;
}

bool ledger_entry_parse(LedgerEntry *entry, const Record *row, Fault **fault)
{
    if (row->fault)
        return fault_pass(fault, fault_copy(row->fault));
    for (const InternalColumn *column = layout; column->name; column++) {
        const Value *value = find_value(row, column->name);
        if (value)
            set_field(entry, column, value_span(*value));
        else if (!column->nullable)
            return fault_set(fault, FAULT_BAD_INPUT,
                             "record %" PRId64 " is no ledger's entry: it has no %s", row->number,
                             column->name);
    }
    if (strlen(entry->id) != SHA256_DIGITS)
        return fault_set(fault, FAULT_BAD_INPUT,
                         "record %" PRId64 " is no ledger's entry: its id is no SHA-256",
                         row->number);
    return check_format(entry, fault);
}

GArray *ledger_entries_new(void)
{
    GArray *entries = g_array_new(false, false, sizeof(LedgerEntry));
    g_array_set_clear_func(entries, (GDestroyNotify)ledger_entry_clear);
    return entries;
}

static bool find_columns(Ledger *ledger, Fault **fault)
{
    const Table *table = ledger->table;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        for (guint k = 0; k < table->columns->len && !ledger->columns[i]; k++) {
            if (g_ascii_strcasecmp(table_column(table, k)->name, layout[i].name) == 0)
                ledger->columns[i] = table_column(table, k);
        }
        if (!ledger->columns[i])
            return fault_set(fault, FAULT_BAD_CONFIG, "table %s is no ledger: it has no column %s",
                             QUOTED(table->name), layout[i].name);
    }
    const Key *key = table->primary_key;
    return (key && key->count == 1 && table_column(table, key->columns[0]) == ledger->columns[0] &&
            !table->nontransactional) ||
           fault_set(fault, FAULT_BAD_CONFIG,
                     "table %s is no ledger: it needs transactions, and id as its primary key",
                     QUOTED(table->name));
}

Ledger *ledger_open(Connection *connection, SchemaCache *cache, bool may_create, Fault **fault)
{
    return ledger_open_in(connection, cache, NULL, may_create, fault);
}

Ledger *ledger_open_in(Connection *connection, SchemaCache *cache, const char *schema,
                       bool may_create, Fault **fault)
{
    if (!connection->dialect->has_transactions) {
        fault_set(fault, FAULT_NONTRANSACTIONAL,
                  "%s has no transactions, so no exactly-once writes", connection->dialect->name);
        return NULL;
    }
    TableName name = { .schema = schema, .name = schema_cache_settings(cache)->ledger_table };
    Table *table = internal_table_open(connection, cache, &name, layout, may_create, fault);
    if (!table)
        return NULL;
    g_autoptr(Ledger) ledger = g_new(Ledger, 1);
    *ledger = (Ledger){ connection, cache, table, .arena = arena_new() };
    return find_columns(ledger, fault) ? g_steal_pointer(&ledger) : NULL;
}

void ledger_free(Ledger *ledger)
{
    table_unref(ledger->table);
    arena_free(ledger->arena);
    g_free(ledger);
}

Connection *ledger_connection(const Ledger *ledger)
{
    return ledger->connection;
}

SchemaCache *ledger_cache(const Ledger *ledger)
{
    return ledger->cache;
}

const Table *ledger_table(const Ledger *ledger)
{
    return ledger->table;
}

static int64_t now_in_milliseconds(void)
{
    return g_get_real_time() / G_TIME_SPAN_MILLISECOND;
}

int64_t ledger_expiry(const Ledger *ledger, int periods)
{
    GTimeSpan keep = schema_cache_settings(ledger->cache)->ledger_keep;
    if (keep == NO_LIMIT)
        return LEDGER_NEVER;
    return MIN(now_in_milliseconds() + keep / G_TIME_SPAN_MILLISECOND * periods, LEDGER_NEVER);
}

static Cell integer_cell(const Ledger *ledger, int64_t number)
{
    char digits[sizeof "-9223372036854775808"];
    g_snprintf(digits, sizeof digits, "%" PRId64, number);
    return cell_of(TYPE_INTEGER, arena_copy(ledger->arena, span_of(digits)).data);
}

static Cell entry_cell(const Ledger *ledger, const LedgerEntry *entry, size_t column)
{
    const InternalColumn *own = &layout[column];
    return own->kind == TYPE_TEXT
               ? cell_of(TYPE_TEXT, text_of(entry, own))
               : integer_cell(ledger, G_STRUCT_MEMBER(int64_t, entry, own->offset));
}

/* An error in the ledger's own statements must not be blamed on the request's records. */
static bool fail_in_ledger(Fault *failure, Fault **fault)
{
    fault_blame_sql(failure);
    fault_prefix(&failure, "ledger: ");
    return fault_pass(fault, failure);
}

static bool run_step(Ledger *ledger, const Change *change, SqlStep step, Call *call,
                     Fault **failure)
{
    g_autoptr(Statement) statement = sql_for_step(ledger->connection->dialect, change, step);
    call->statement = statement;
    return ledger->connection->driver->run(ledger->connection, call, failure);
}

bool ledger_insert(Ledger *ledger, const LedgerEntry *entries, size_t count, bool *taken,
                   Fault **fault)
{
    arena_clear(ledger->arena);
    const Cell **rows = arena_alloc(ledger->arena, count * sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        Cell *cells = arena_alloc(ledger->arena, COLUMN_COUNT * sizeof *cells);
        for (size_t column = 0; column < COLUMN_COUNT; column++)
            cells[column] = entry_cell(ledger, &entries[i], column);
        rows[i] = cells;
    }

    const Driver *driver = ledger->connection->driver;
    Change change = { ledger->table, ACTION_INSERT, ledger->columns, COLUMN_COUNT,
                      .version = NO_VERSION };
    Fault *failure = NULL;
    if (count >= MIN_BULK_ROWS && !ledger->table->has_triggers && driver->bulk &&
        driver->can_bulk(ledger->connection, &change)) {
        driver->bulk(ledger->connection, &(Bulk){ &change, rows, count }, &failure);
    } else {
        for (size_t i = 0; i < count && !failure; i++)
            run_step(ledger, &change, STEP_INSERT, &(Call){ .cells = rows[i] }, &failure);
    }
    *taken = failure && failure->duplicate_key;
    return !failure || fail_in_ledger(failure, fault);
}

bool ledger_replace(Ledger *ledger, const LedgerEntry *expected, const LedgerEntry *entry,
                    bool *replaced, Fault **fault)
{
    const Column *columns[COMPARED_COLUMNS + COLUMN_COUNT];
    Cell cells[COMPARED_COLUMNS + COLUMN_COUNT];
    guint count = 0;
    arena_clear(ledger->arena);
    for (; count < COMPARED_COLUMNS; count++) {
        columns[count] = ledger->columns[count];
        cells[count] = entry_cell(ledger, expected, count);
    }
    /* Leaves out an unchanged id, and long lists that would be sent again with every commit. */
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const InternalColumn *own = &layout[i];
        if ((own->is_key || own->nullable) &&
            g_strcmp0(text_of(expected, own), text_of(entry, own)) == 0)
            continue;
        columns[count] = ledger->columns[i];
        cells[count++] = entry_cell(ledger, entry, i);
    }
    Change change = { ledger->table, ACTION_UPDATE,    columns,
                      count,         COMPARED_COLUMNS, .version = NO_VERSION };
    Call call = { .cells = cells };
    Fault *failure = NULL;
    bool ran = run_step(ledger, &change, STEP_UPDATE, &call, &failure);
    *replaced = call.count > 0;
    return ran || fail_in_ledger(failure, fault);
}

/* Fills an entry's fields from one column on. */
typedef struct {
    RowSink sink;
    LedgerEntry *entry;
    size_t first_column;
} EntrySink;

static bool fill_entry(RowSink *sink, const Cell *cells, guint count, Fault **fault)
{
    const EntrySink *self = (EntrySink *)sink;
    if (self->first_column + count > COLUMN_COUNT)
        return fault_set(fault, FAULT_SQL_ERROR,
                         "the server gave more columns than were asked for");
    for (guint i = 0; i < count; i++)
        set_field(self->entry, &layout[self->first_column + i],
                  (Span){ cells[i].data, cells[i].size });
    return true;
}

bool ledger_read(Ledger *ledger, const char *id, LedgerEntry *entry, Fault **fault)
{
    Change change = { ledger->table,
                      ACTION_UPDATE,
                      ledger->columns,
                      .column_count = 1,
                      .key_count = 1,
                      .version = NO_VERSION,
                      .returning = ledger->columns,
                      .returning_count = COLUMN_COUNT };
    EntrySink sink = { { .row = fill_entry }, entry };
    Cell key = cell_of(TYPE_TEXT, id);
    Fault *failure = NULL;
    if (!run_step(ledger, &change, STEP_PROBE, &(Call){ NULL, &key, &sink.sink }, &failure))
        return fail_in_ledger(failure, fault);
    return check_format(entry, fault);
}

/* For a statement that is not worth keeping prepared. */
static bool run_once(Ledger *ledger, char *sql, bool *found, Fault **fault)
{
    Call call = { &(Statement){ sql, .once = true } };
    Fault *failure = NULL;
    if (!ledger->connection->driver->run(ledger->connection, &call, &failure))
        return fail_in_ledger(failure, fault);
    *found = call.count > 0;
    return true;
}

static bool select_ids(Ledger *ledger, char *const *ids, guint count, bool *found, Fault **fault)
{
    Connection *connection = ledger->connection;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT 1 FROM %s WHERE ", ledger->table->sql_name);
    sql_append_name(sql, connection->dialect, ledger->columns[0]->name);
    for (guint i = 0; i < count; i++)
        g_string_append_printf(sql, "%s'%s'", i ? ", " : " IN (", ids[i]);
    g_string_append_c(sql, ')');
    return run_once(ledger, sql->str, found, fault);
}

bool ledger_has_any(Ledger *ledger, const GPtrArray *ids, bool *found, Fault **fault)
{
    *found = false;
    if (ids->len == 1) {
        g_auto(LedgerEntry) entry = { 0 };
        bool is_read = ledger_read(ledger, ids->pdata[0], &entry, fault);
        *found = entry.id != NULL;
        return is_read;
    }
    for (guint first = 0; first < ids->len && !*found; first += MAX_IN_LIST) {
        guint count = MIN(ids->len - first, MAX_IN_LIST);
        if (!select_ids(ledger, (char *const *)ids->pdata + first, count, found, fault))
            return false;
    }
    return true;
}

static char *sql_for_named(const Ledger *ledger, const char *verb, const char *kind,
                           const char *name)
{
    const Dialect *dialect = ledger->connection->dialect;
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "%s FROM %s WHERE ", verb, ledger->table->sql_name);
    sql_append_name(sql, dialect, ledger->columns[KIND]->name);
    g_string_append_printf(sql, " = '%s' AND ", kind);
    sql_append_name(sql, dialect, ledger->columns[NAME]->name);
    g_string_append_printf(sql, " = '%s'", name);
    return g_string_free(sql, false);
}

bool ledger_has_named(Ledger *ledger, const char *kind, const char *name, bool *found,
                      Fault **fault)
{
    g_autofree char *sql = sql_for_named(ledger, "SELECT DISTINCT 1", kind, name);
    return run_once(ledger, sql, found, fault);
}

bool ledger_delete_named(Ledger *ledger, const char *kind, const char *name, Fault **fault)
{
    g_autofree char *sql = sql_for_named(ledger, "DELETE", kind, name);
    return run_once(ledger, sql, &(bool){ false }, fault);
}

/* Deletes by spans of time that double, since no LIMIT on a DELETE is common to all engines. */
void ledger_prune(Ledger *ledger, int64_t queued_since)
{
    if (!schema_cache_take_pruning_turn(ledger->cache))
        return;
    Connection *connection = ledger->connection;
    g_autoptr(GString) column = g_string_new(NULL);
    sql_append_name(column, connection->dialect, ledger->columns[EXPIRES_AT]->name);
    g_autofree char *find =
        g_strdup_printf("SELECT MIN(%s) FROM %s", column->str, ledger->table->sql_name);
    LedgerEntry oldest = { .expires_at = LEDGER_NEVER };
    EntrySink sink = { { .row = fill_entry }, &oldest, EXPIRES_AT };
    Timeouts short_timeouts = { G_TIME_SPAN_SECOND, PRUNING_TIME };
    if (!connection->driver->set_timeouts(connection, &short_timeouts, NULL) ||
        !connection->driver->run(
            connection, &(Call){ &(Statement){ find, .once = true }, NULL, &sink.sink }, NULL))
        return;

    int64_t until = queued_since ? queued_since / G_TIME_SPAN_MILLISECOND : now_in_milliseconds();
    gint64 deadline = g_get_monotonic_time() + PRUNING_TIME;
    for (int64_t pruned = oldest.expires_at, span = 64; pruned < until; span *= 2) {
        if (g_get_monotonic_time() > deadline) {
            schema_cache_resume_pruning(ledger->cache);
            return;
        }
        pruned = MIN(pruned + span, until);
        g_autofree char *sql = g_strdup_printf("DELETE FROM %s WHERE %s < %" PRId64,
                                               ledger->table->sql_name, column->str, pruned);
        if (!connection_execute(connection, sql, NULL))
            return;
    }
}
