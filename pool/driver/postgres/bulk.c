/*
 * Changes as one statement over their input, `i`, whose columns are c0, c1... The input is either
 * one row of parameters, or many rows with an array parameter for each column. The table is `t`.
 *
 * Joins are written so that the only good plan looks each row up in the index. Left to itself, the
 * planner trusts statistics that call a table empty while a long transaction fills it, and compares
 * every row of the table with every row of the input.
 */
#include "pool/driver/postgres/bulk.h"

#include "pool/driver/multirow.h"
#include "pool/driver/postgres/binary.h"
#include "pool/driver/postgres/copy.h"
#include "pool/driver/postgres/run.h"
#include "pool/driver/postgres/transaction.h"
#include "pool/driver/postgres/types.h"

/* COPY is faster by the row, but takes a round trip more and cannot be kept prepared. */
enum {
    MIN_ROWS_TO_COPY = 100,
    /* With fewer, the query that asks whether their keys are new is too much of the whole. */
    MIN_UPSERTS_TO_COPY = 1000,
};

typedef struct {
    const Dialect *dialect;
    const Change *change;
    bool of_arrays;
    GString *sql;
} BulkBuilder;

static void add(BulkBuilder *builder, const char *text)
{
    g_string_append(builder->sql, text);
}

static void add_each(BulkBuilder *builder, guint first, guint end, const char *pattern)
{
    sql_append_each(builder->sql, builder->dialect, builder->change, first, end, pattern, ", ");
}

/* The type of an array parameter's elements. Any other goes as text, and is cast. */
static Oid element_oid(const Type *type)
{
    return pg_binary_encoder(type) && pg_builtin_name(type->native) ? type->native : OID_TEXT;
}

static void add_input(BulkBuilder *builder)
{
    const Change *change = builder->change;

    add(builder, "(SELECT ");
    for (guint cell = 0; cell < change->column_count; cell++) {
        g_string_append_printf(builder->sql, builder->of_arrays ? "%sa%u" : "%s$%u",
                               cell ? ", " : "", cell + 1);
        pg_append_cast(builder->sql, &change->columns[cell]->type);
        g_string_append_printf(builder->sql, " AS c%u", cell);
    }
    /* Unlike in FROM, here unnest hands its elements on without storing them first. */
    for (guint cell = 0; builder->of_arrays && cell < change->column_count; cell++)
        g_string_append_printf(
            builder->sql, "%sunnest((SELECT $%u::%s[])) AS a%u", cell ? ", " : " FROM (SELECT ",
            cell + 1, pg_builtin_name(element_oid(&change->columns[cell]->type)), cell + 1);
    /* Subqueries hide the arrays' size. This LIMIT drops nothing, but is planned as one row. */
    add(builder, builder->of_arrays ? ") AS arrays LIMIT (SELECT NULL::bigint))" : ")");
}

static bool leads_a_key(const Table *table, const Column *column)
{
    for (guint i = 0; i < table->keys->len; i++) {
        const Key *key = table->keys->pdata[i];
        if (table_column(table, key->columns[0]) == column)
            return true;
    }
    return false;
}

/* On an index's first column ANY serves as = does, but rules out the joins that read all of it. */
static void add_key_match(BulkBuilder *builder)
{
    const Change *change = builder->change;

    for (guint cell = 0; cell < change->key_count; cell++) {
        const Column *column = change->columns[cell];
        bool any = leads_a_key(change->table, column) && column->type.kind != TYPE_ARRAY;

        add_each(builder, cell, cell + 1, cell ? " AND t.#" : " WHERE t.#");
        g_string_append_printf(builder->sql, any ? " %s ANY (ARRAY[i.c%u])" : " %s i.c%u",
                               column->type.equals ? column->type.equals : "=", cell);
    }
}

static void add_where(BulkBuilder *builder)
{
    add_key_match(builder);
    sql_append_version(builder->sql, builder->dialect, builder->change,
                       " AND (t.# IS NULL OR t.# <= i.c%)");
}

/* NULL for the input itself, else the name under which it was given before. */
static void add_source(BulkBuilder *builder, const char *keyword, const char *name)
{
    add(builder, keyword);
    if (name)
        add(builder, name);
    else
        add_input(builder);
    add(builder, " AS i");
}

static void add_insert(BulkBuilder *builder, const char *source)
{
    const Change *change = builder->change;

    g_string_append_printf(builder->sql, "INSERT INTO %s%s (", change->table->sql_name,
                           change->action == ACTION_INSERT ? "" : " AS t");
    sql_append_columns(builder->sql, builder->dialect, "", change->columns, change->column_count);
    add(builder, ")");
    sql_append_identity_override(builder->sql, builder->dialect, change);
    add_source(builder, " SELECT * FROM ", source);
}

static void add_update(BulkBuilder *builder, const char *source)
{
    const Change *change = builder->change;

    g_string_append_printf(builder->sql, "UPDATE %s AS t SET ", change->table->sql_name);
    if (change->column_count == change->key_count)
        add_each(builder, 0, 1, "# = t.#");
    add_each(builder, change->key_count, change->column_count, "# = i.c%");
    add_source(builder, " FROM ", source);
    add_where(builder);
}

static void add_delete(BulkBuilder *builder)
{
    g_string_append_printf(builder->sql, "DELETE FROM %s AS t", builder->change->table->sql_name);
    add_source(builder, " USING ", NULL);
    add_where(builder);
}

/* The columns to return, with `prefix`; a constant if there are none. */
static void add_returned(BulkBuilder *builder, const char *keyword, const char *prefix)
{
    add(builder, keyword);
    add(builder, builder->change->returning_count ? "" : "1");
    sql_append_columns(builder->sql, builder->dialect, prefix, builder->change->returning,
                       builder->change->returning_count);
}

/* Ends the insert that is named `inserted`, and selects its rows after those of `updated`. */
static void add_both_results(BulkBuilder *builder)
{
    add_returned(builder, " RETURNING ", "t.");
    add_returned(builder, ") SELECT ", "");
    add_returned(builder, " FROM updated UNION ALL SELECT ", "");
    add(builder, " FROM inserted");
}

/*
 * ON CONFLICT first builds the row that it would insert: it draws from sequences, and checks the
 * constraints of columns that an update would leave alone. So where records lack such a column,
 * only those that the update has missed are offered to it. It still settles races with other
 * sessions.
 */
static void add_partial_upsert(BulkBuilder *builder)
{
    const Change *change = builder->change;

    add(builder, "WITH input AS ");
    add_input(builder);
    add(builder, ", updated AS (");
    add_update(builder, "input");
    add_returned(builder, " RETURNING ", "t.");
    add(builder, ", ");
    add_each(builder, 0, change->key_count, "i.c% AS \"key %\"");

    add(builder, "), inserted AS (");
    add_insert(builder, "input");
    /* NOT IN is always hashed, where NOT EXISTS would be planned as for one row. */
    add(builder, " WHERE (");
    add_each(builder, 0, change->key_count, "i.c%");
    add(builder, ") NOT IN (SELECT ");
    add_each(builder, 0, change->key_count, "\"key %\"");
    add(builder, " FROM updated)");
    if (change->version != NO_VERSION) {
        g_string_append_printf(builder->sql, " AND NOT EXISTS (SELECT FROM %s AS t",
                               change->table->sql_name);
        add_where(builder);
        add(builder, " IS NOT TRUE)");
    }
    sql_append_on_conflict(builder->sql, builder->dialect, change);
    add_both_results(builder);
}

/* The plain path in one statement: the row is looked for, and then either updated or inserted. */
static void add_probing_upsert(BulkBuilder *builder)
{
    bool updates = builder->change->action == ACTION_UPSERT;

    if (updates) {
        add(builder, "WITH updated AS (");
        add_update(builder, NULL);
        add_returned(builder, " RETURNING ", "t.");
        add(builder, "), inserted AS (");
    }
    add_insert(builder, NULL);
    add(builder, updates ? " WHERE NOT EXISTS (TABLE updated) AND" : " WHERE");
    g_string_append_printf(builder->sql, " NOT EXISTS (SELECT FROM %s AS t",
                           builder->change->table->sql_name);
    add_key_match(builder);
    add(builder, ")");
    if (updates)
        add_both_results(builder);
    else if (builder->change->returning_count)
        add_returned(builder, " RETURNING ", "t.");
}

static bool is_partial_upsert(const Change *change)
{
    const Table *table = change->table;
    guint lacking = 0;

    for (guint i = 0; i < table->columns->len; i++)
        lacking += !table_column(table, i)->has_plain_default;
    for (guint cell = 0; cell < change->column_count; cell++)
        lacking -= !change->columns[cell]->has_plain_default;
    return change->action == ACTION_UPSERT && lacking > 0;
}

static bool joins(const Change *change)
{
    return change->action == ACTION_UPDATE || change->action == ACTION_DELETE ||
           is_partial_upsert(change);
}

static char *build(const Dialect *dialect, const Change *change, bool of_arrays)
{
    BulkBuilder builder = { dialect, change, of_arrays, g_string_sized_new(1024) };

    if (change->action == ACTION_UPDATE) {
        add_update(&builder, NULL);
    } else if (change->action == ACTION_DELETE) {
        add_delete(&builder);
    } else if (is_partial_upsert(change)) {
        add_partial_upsert(&builder);
    } else {
        add_insert(&builder, NULL);
        if (change->action != ACTION_INSERT)
            sql_append_on_conflict(builder.sql, dialect, change);
        if (change->returning_count)
            add_returned(&builder, " RETURNING ", "");
    }
    return g_string_free(builder.sql, false);
}

static bool can_insert(const Change *change)
{
    for (guint cell = 0; cell < change->column_count; cell++) {
        if (change->columns[cell]->generated)
            return false;
    }
    return change->column_count > 0;
}

/* ON CONFLICT fires the triggers of an insert that does not happen, and refuses deferrable keys. */
static bool can_use_on_conflict(const Postgres *pg, const Change *change)
{
    const Table *table = change->table;

    return pg->has_on_conflict && !change_is_seen_by_triggers(change) &&
           !(table->has_other_exclusions && table->has_deferrable_constraints) &&
           change_is_keyed_uniquely(change) && can_insert(change);
}

Statement *pg_native_upsert(Connection *connection, const Change *change)
{
    const Postgres *pg = postgres_of(connection);
    const Table *table = change->table;

    if (can_use_on_conflict(pg, change)) {
        g_autofree char *sql = build(connection->dialect, change, false);
        return statement_for_change(change, sql);
    }
    if (!pg->has_on_conflict || !can_insert(change) ||
        (table->has_triggers && table->trigger_kind == TRIGGERS_ANY))
        return NULL;

    g_autoptr(GString) sql = g_string_new(NULL);
    add_probing_upsert(&(BulkBuilder){ connection->dialect, change, false, sql });
    return statement_for_change(change, sql->str);
}

bool pg_can_bulk(Connection *connection, const Change *change)
{
    switch (change->action) {
    case ACTION_INSERT:
        return can_insert(change);
    case ACTION_UPSERT:
    case ACTION_INSERT_IGNORE:
        return can_use_on_conflict(postgres_of(connection), change);
    default:
        return true;
    }
}

/* A join locks rows in the order of its plan, and a partial upsert locks the old rows first. */
bool pg_bulk_can_keep_order(G_GNUC_UNUSED Connection *connection, const Change *change)
{
    return !joins(change);
}

static bool append_array(GString *out, Bulk *bulk, guint cell, Fault **fault)
{
    const Column *column = bulk->change->columns[cell];
    Oid element = element_oid(&column->type);
    BinaryEncoder *encode =
        element == column->type.native ? pg_binary_encoder(&column->type) : NULL;

    pg_append_int32(out, 1); /* dimension */
    pg_append_int32(out, 1); /* may hold NULL */
    pg_append_int32(out, element);
    pg_append_int32(out, (int64_t)bulk->row_count);
    pg_append_int32(out, 1); /* the first subscript */
    for (size_t row = 0; row < bulk->row_count; row++) {
        if (!pg_append_field(out, column, encode, bulk->rows[row][cell], fault)) {
            bulk->suspect = row;
            return false;
        }
    }
    return true;
}

/* Runs `sql` with an array parameter for each of the change's columns. */
static bool run_on_arrays(Connection *connection, Bulk *bulk, const char *sql, bool joins_table,
                          Fault **fault)
{
    const Change *change = bulk->change;
    g_autoptr(GString) arrays = g_string_sized_new(4096);
    g_autofree Cell *cells = g_new(Cell, change->column_count);

    for (guint cell = 0; cell < change->column_count; cell++) {
        size_t start = arrays->len;
        if (!append_array(arrays, bulk, cell, fault))
            return false;
        cells[cell] = (Cell){ .size = arrays->len - start, .kind = TYPE_BINARY };
    }
    for (guint cell = 0; cell < change->column_count; cell++)
        cells[cell].data = cell ? cells[cell - 1].data + cells[cell - 1].size : arrays->str;

    /* A plan that was kept while the table was tiny would go on scanning it. */
    Statement statement = { sql, change->column_count, .table = change->table,
                            .once = joins_table };
    Call call = { &statement, cells, bulk->sink,
                  .may_defer = bulk->may_defer && change->action == ACTION_INSERT && !bulk->sink };
    if (!pg_run(connection, &call, fault))
        return false;
    bulk->written = call.may_defer ? (int64_t)bulk->row_count : call.count;
    return true;
}

/* What a table has of some rows' keys. */
typedef enum {
    KEYS_MAY_EXIST,
    KEYS_NEW,
    KEYS_ABOVE_ALL, /* as when numbered rows are loaded in order */
} KeyPresence;

/* Of the rows' first keys. */
typedef struct {
    Cell least, greatest;
} KeyRange;

static KeyRange range_of(const Bulk *bulk)
{
    KeyRange range = { bulk->rows[0][0], bulk->rows[0][0] };

    for (size_t row = 1; row < bulk->row_count; row++) {
        Cell key = bulk->rows[row][0];
        if (cell_compare(key, range.greatest) > 0)
            range.greatest = key;
        else if (cell_compare(key, range.least) < 0)
            range.least = key;
    }
    return range;
}

/* One lookup. For min the planner takes the index, however many rows it expects. */
static bool probe_range(Connection *connection, const Change *change, KeyRange range,
                        KeyPresence *presence, Fault **fault)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    sql_append_each(sql, connection->dialect, change, 0, 1,
                    "SELECT min(#) > $2 FROM @ WHERE # >= $1", "");
    Statement statement = { sql->str, 2, .table = change->table, .once = true };
    g_autoptr(Rows) rows =
        catalog_query(connection, &statement, (Cell[]){ range.least, range.greatest }, fault);

    if (rows && rows->len > 0 && !rows_at(rows, 0)[0])
        *presence = KEYS_ABOVE_ALL;
    else if (rows && rows->len > 0 && catalog_is_true(rows_at(rows, 0)[0]))
        *presence = KEYS_NEW;
    return rows;
}

/* A lookup for each key, up to the first that is found. */
static bool probe_each(Connection *connection, const Bulk *bulk, KeyPresence *presence,
                       Fault **fault)
{
    Change keys = *bulk->change;
    g_autoptr(GString) sql = g_string_new(NULL);
    BulkBuilder builder = { connection->dialect, &keys, true, sql };

    keys.column_count = keys.key_count;
    g_string_printf(sql, "SELECT FROM %s AS t", keys.table->sql_name);
    add_source(&builder, ", ", NULL);
    add_key_match(&builder);
    add(&builder, " LIMIT 1");

    Bulk probe = { &keys, bulk->rows, bulk->row_count };
    if (!run_on_arrays(connection, &probe, sql->str, true, fault))
        return false;
    *presence = probe.written == 0 ? KEYS_NEW : KEYS_MAY_EXIST;
    return true;
}

static bool send_arrays(Connection *connection, Bulk *bulk, Fault **fault)
{
    g_autofree char *sql = build(connection->dialect, bulk->change, true);

    return run_on_arrays(connection, bulk, sql, joins(bulk->change), fault);
}

static bool send_by_copy(Postgres *pg, Bulk *bulk, Fault **fault)
{
    return (pg_can_extend_copy(pg, bulk) || pg_finish_deferred(pg, fault)) &&
           pg_copy(pg, bulk, fault);
}

/* Upserts of new keys are inserts. If another session takes one meanwhile, the COPY fails. */
static bool send_upserts(Connection *connection, Bulk *bulk, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    const Change *change = bulk->change;
    bool has_range = change->columns[0]->type.kind == TYPE_INTEGER &&
                     leads_a_key(change->table, change->columns[0]);
    KeyRange range = has_range ? range_of(bulk) : (KeyRange){ 0 };
    KeyPresence presence = KEYS_MAY_EXIST;

    if (has_range && pg_can_extend_copy(pg, bulk) && pg_copy_is_below(pg, range.least))
        presence = KEYS_ABOVE_ALL;
    else if (bulk->row_count < MIN_UPSERTS_TO_COPY)
        return send_arrays(connection, bulk, fault);
    else if (has_range && !probe_range(connection, change, range, &presence, fault))
        return false;

    if (presence == KEYS_MAY_EXIST && !probe_each(connection, bulk, &presence, fault))
        return false;
    if (presence == KEYS_MAY_EXIST)
        return send_arrays(connection, bulk, fault);
    if (!send_by_copy(pg, bulk, fault))
        return false;
    if (presence == KEYS_ABOVE_ALL)
        pg_copy_set_greatest_key(pg, range.greatest);
    return true;
}

bool pg_bulk(Connection *connection, Bulk *bulk, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    Action action = bulk->change->action;

    /* Nothing in this statement's plan sorts or joins, so rows come back as they were sent. */
    if (bulk->sink)
        return send_arrays(connection, bulk, fault);
    if (action == ACTION_UPSERT || action == ACTION_INSERT_IGNORE)
        return send_upserts(connection, bulk, fault);
    if (action == ACTION_INSERT &&
        (pg_can_extend_copy(pg, bulk) || bulk->row_count >= MIN_ROWS_TO_COPY))
        return send_by_copy(pg, bulk, fault);
    return send_arrays(connection, bulk, fault);
}
