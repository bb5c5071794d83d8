#include "pool/driver/hive/transaction.h"

#include <inttypes.h>

#include "pool/driver/advisory_lock.h"
#include "pool/driver/connection.h"
#include "pool/driver/hive/catalog.h"
#include "pool/driver/hive/line_sql.h"
#include "pool/driver/hive/statement.h"

enum {
    STATEMENT_BYTES = 4 * 1024 * 1024,
    /* Spark has no temporary tables. The name of a staging table there says when it was made. */
    STAGING_SECONDS = 6 * 60 * 60,
};

struct HeldRows {
    HiveLines *lines;
    char *staging; /* its name in SQL, or NULL */
};

static bool drop_table(Hive *hive, const char *sql_name)
{
    g_autofree char *sql = g_strconcat("DROP TABLE IF EXISTS ", sql_name, " PURGE", NULL);

    return hive_execute(hive, sql, NULL, NULL, NULL);
}

/* On Hive the table ends with the session. On Spark it outlives it, so another session drops it. */
static void drop_staging(Hive *hive, const char *sql_name)
{
    if (drop_table(hive, sql_name))
        return;
    if (!hive->is_spark) {
        hive->base.broken = true;
        return;
    }
    g_autoptr(Connection) replacement = hive_open_replacement(hive);
    if (replacement)
        drop_table(hive_of(replacement), sql_name);
}

static void drop_abandoned(Hive *hive, const char *database)
{
    int64_t now = g_get_real_time() / G_TIME_SPAN_SECOND;
    g_autoptr(GPtrArray) names = hive_show_tables(hive, database, HIVE_STAGING_PREFIX "*", NULL);

    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        if (!name || !g_regex_match_simple("^" HIVE_STAGING_PREFIX "\\d{10}_[0-9a-f]{16}$", name,
                                           G_REGEX_RAW, 0))
            continue;
        g_autofree char *sql_name = sql_qualified_name(hive->base.dialect, NULL, database, name);
        if (now - catalog_number(name + strlen(HIVE_STAGING_PREFIX), now) > STAGING_SECONDS)
            drop_table(hive, sql_name);
    }
}

static bool create_staging(Hive *hive, HeldRows *held, Fault **fault)
{
    int64_t now = g_get_real_time() / G_TIME_SPAN_SECOND;
    g_autofree char *name = g_strdup_printf(HIVE_STAGING_PREFIX "%" PRId64 "_%08x%08x", now,
                                            g_random_int(), g_random_int());

    held->staging = sql_qualified_name(hive->base.dialect, NULL, held->lines->table->schema, name);
    g_autofree char *sql = g_strdup_printf("CREATE %sTABLE %s (line string) STORED AS TEXTFILE",
                                           hive->is_spark ? "" : "TEMPORARY ", held->staging);
    return hive_execute(hive, sql, NULL, NULL, fault);
}

/* Hive 2 would move such a time as it parsed the nested value. */
static bool check_nested_times(Hive *hive, HiveLines *lines, Fault **fault)
{
    if (lines->nested_times->len == 0)
        return true;

    g_autofree char *sql = hive_lines_find_moved_time(lines);
    g_autoptr(Rows) rows = hive_query(hive, sql, fault);
    if (!rows)
        return false;
    g_string_truncate(lines->nested_times, 0);
    const char *moved = rows->len > 0 ? rows_at(rows, 0)[0] : NULL;
    return !moved || fault_set(fault, FAULT_BAD_REQUEST,
                               "in its time zone, the server would move %s within a nested value",
                               QUOTED(moved));
}

static bool stage_lines(Hive *hive, HeldRows *held, Fault **fault)
{
    if (!check_nested_times(hive, held->lines, fault))
        return false;
    if (!held->staging && !create_staging(hive, held, fault))
        return fault_prefix(fault, "cannot create a staging table: ");

    g_autofree char *query = hive_lines_query(held->lines);
    g_autofree char *sql = g_strconcat("INSERT INTO TABLE ", held->staging, " ", query, NULL);
    g_string_truncate(held->lines->text, 0);
    return hive_execute(hive, sql, NULL, NULL, fault);
}

static bool check_storage(const Hive *hive, const Table *table, Fault **fault)
{
    if (hive->is_spark && table->native_flags & STORED_AS_ACID)
        return fault_set(fault, FAULT_BAD_REQUEST, "Spark cannot write to the ACID table %s",
                         QUOTED(table->name));
    if (hive_keeps_values(table))
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "table %s is stored in a way that could change values",
              QUOTED(table->name));
    return fault_hint(fault, "write to a table that is stored as ORC or Parquet");
}

/* The table is described anew, since a cached description may have another storage format. */
static bool start_holding(Hive *hive, const Table *planned, Fault **fault)
{
    TableName name = { NULL, planned->schema, planned->name };
    g_autoptr(Table) table = hive_describe(&hive->base, &name, fault);

    if (!table || !check_storage(hive, table, fault))
        return false;
    if (hive->is_spark)
        drop_abandoned(hive, table->schema);
    hive->held = g_new(HeldRows, 1);
    *hive->held = (HeldRows){ hive_lines_new(hive, table) };
    return true;
}

static bool check_change(const Hive *hive, const Change *change, Fault **fault)
{
    const Table *table = hive->held->lines->table;

    if (!g_str_equal(table->sql_name, change->table->sql_name)) {
        fault_set(fault, FAULT_NONTRANSACTIONAL, "Hive cannot commit rows of two tables together");
        return fault_hint(fault, "send each table's records in a request of their own");
    }
    if (change->action == ACTION_UPDATE || change->action == ACTION_INSERT_IGNORE ||
        change->version != NO_VERSION)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "Hive takes only inserts, upserts and deletes, and no version_field");
    if (change->key_count > 0 && hive_lines_need_staging(hive->held->lines))
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "table %s has nested columns, so it takes only inserts",
                         QUOTED(table->name));
    if (change->returning_count > 0)
        return fault_set(fault, FAULT_BAD_REQUEST, "Hive cannot return the rows that it writes");
    if (table->native_flags & STORED_WITH_DEFAULTS && change->action != ACTION_DELETE &&
        change->column_count < table->columns->len)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "table %s has defaults, so each record must give every column",
                         QUOTED(table->name));
    return true;
}

bool hive_hold_rows(Connection *connection, Bulk *bulk, Fault **fault)
{
    Hive *hive = hive_of(connection);

    if (!hive->in_transaction)
        return fault_set(fault, FAULT_BAD_REQUEST, "Hive takes no records with autocommit");
    if (!hive->held && !start_holding(hive, bulk->change->table, fault))
        return false;
    if (!check_change(hive, bulk->change, fault))
        return false;
    for (bulk->written = 0; (size_t)bulk->written < bulk->row_count; bulk->written++) {
        HiveLines *lines = hive->held->lines;
        if (!hive_lines_add(lines, bulk->change, bulk->rows[bulk->written], fault))
            return false;
        if (lines->text->len >= STATEMENT_BYTES && !stage_lines(hive, hive->held, fault))
            return false;
    }
    return true;
}

bool hive_begin(Connection *connection, TransactionMode mode, G_GNUC_UNUSED Fault **fault)
{
    hive_of(connection)->in_transaction = true;
    hive_of(connection)->is_read_only = mode == TRANSACTION_SNAPSHOT;
    return true;
}

/* A cancel may come too late, and these tasks run once files have begun to reach the table. */
static bool may_have_landed(const Hive *hive, const Fault *failure)
{
    return hive->base.broken || failure->code != FAULT_SQL_ERROR ||
           g_regex_match_simple("MoveTask|StatsTask|StatsNoJobTask|metadata\\.HiveException: "
                                "(Unable to|Exception when loading)",
                                failure->message, 0, 0);
}

/* What the last statement reads: the staging table, or if there is none the lines themselves. */
static char *finish_source(Hive *hive, HeldRows *held, Fault **fault)
{
    if (!held->staging && !hive_lines_need_staging(held->lines)) {
        g_autofree char *query = hive_lines_query(held->lines);
        return g_strconcat("(", query, ")", NULL);
    }
    if (held->lines->text->len > 0 && !stage_lines(hive, held, fault))
        return NULL;
    g_autoptr(GPtrArray) statements = hive_lines_finish_staging(held->lines, held->staging);
    for (guint i = 0; i < statements->len; i++) {
        if (!hive_execute(hive, statements->pdata[i], NULL, NULL, fault))
            return NULL;
    }
    return g_strdup(held->staging);
}

static bool run_last_statement(Hive *hive, const char *sql, Fault **fault)
{
    Fault *failure = NULL;
    if (hive_execute(hive, sql, NULL, NULL, &failure))
        return true;
    if (may_have_landed(hive, failure))
        failure->code = FAULT_COMMIT_UNKNOWN;
    return fault_pass(fault, failure);
}

/* Two that overlap read the same snapshot, so both would insert a new key. */
static bool run_merge(Hive *hive, const Table *table, const char *sql, Fault **fault)
{
    g_autoptr(Fault) refusal = NULL;

    /* This keeps other programs' merges apart too. Before version 4, Hive has no such setting. */
    if (!hive_execute(hive, "SET hive.txn.xlock.mergeinsert=true", NULL, NULL, &refusal) &&
        hive->base.broken)
        return fault_pass(fault, g_steal_pointer(&refusal));

    Turn *turn = advisory_lock_await_turn(&hive->base, table, hive->statement_timeout, fault);
    if (!turn)
        return false;
    bool merged = run_last_statement(hive, sql, fault);
    turn_end(turn);
    return merged;
}

static bool apply_held(Hive *hive, HeldRows *held, Fault **fault)
{
    g_autofree char *source = finish_source(hive, held, fault);
    if (!source)
        return false;

    g_autofree char *sql = hive_lines_apply(held->lines, source);
    return held->lines->key_count > 0 ? run_merge(hive, held->lines->table, sql, fault)
                                      : run_last_statement(hive, sql, fault);
}

bool hive_commit(Connection *connection, Fault **fault)
{
    Hive *hive = hive_of(connection);
    bool applied =
        !hive->held || hive->held->lines->count == 0 || apply_held(hive, hive->held, fault);

    hive_rollback(connection);
    return applied;
}

RollbackResult hive_rollback(Connection *connection)
{
    Hive *hive = hive_of(connection);
    g_autofree HeldRows *held = g_steal_pointer(&hive->held);

    hive->in_transaction = hive->is_read_only = false;
    if (held) {
        if (held->staging)
            drop_staging(hive, held->staging);
        hive_lines_free(held->lines);
        g_free(held->staging);
    }
    return ROLLBACK_COMPLETE;
}
