#include "pool/driver/advisory_lock.h"

#include <pthread.h>

#include "pool/driver/catalog.h"
#include "pool/driver/connection.h"
#include "src/core/option.h"

static const GTimeSpan INTERRUPTION_POLL = 20 * G_TIME_SPAN_MILLISECOND;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* For each connection that holds any: its turns, by the table's name in SQL. */
static GHashTable *turns_by_connection;

static bool fail_to_lock(const Table *table, Fault **fault)
{
    fault_set(fault, FAULT_TIMEOUT, "another request kept table %s for too long",
              QUOTED(table->name));
    return fault_hint(fault, "upserts take turns unless their keys have a unique index");
}

/* Pools share it if their URLs are equal, or show that they reach the same table. */
static char *turn_name(const Connection *connection, const Table *table)
{
    const char *text = connection->login->url;
    g_autoptr(Url) url = url_parse(text, NULL);
    g_autofree char *server = url && url->reach == REACH_SERVER ? url_server(url) : NULL;

    return g_strjoin(" ", "keys", server ? server : text, table->sql_name, NULL);
}

Turn *advisory_lock_await_turn(const Connection *connection, const Table *table, GTimeSpan patience,
                               Fault **fault)
{
    g_autofree char *name = turn_name(connection, table);
    gint64 end = patience == NO_LIMIT ? G_MAXINT64 : g_get_monotonic_time() + patience;
    Turn *turn = turn_request(name);

    if (connection->deadline)
        end = MIN(end, connection->deadline);
    for (GTimeSpan left = 1; left > 0 && !connection->interrupted;) {
        left = end - g_get_monotonic_time();
        if (turn_wait(turn, MIN(left, INTERRUPTION_POLL)))
            return turn;
    }
    turn_end(turn);
    if (connection->interrupted)
        fault_set(fault, FAULT_UNAVAILABLE, "the request was cancelled");
    else
        fail_to_lock(table, fault);
    return NULL;
}

static GHashTable *turns_of(Connection *connection)
{
    pthread_mutex_lock(&mutex);
    if (!turns_by_connection)
        turns_by_connection =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    GHashTable *turns = g_hash_table_lookup(turns_by_connection, connection);
    if (!turns) {
        turns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)turn_end);
        g_hash_table_insert(turns_by_connection, connection, turns);
    }
    pthread_mutex_unlock(&mutex);
    return turns;
}

static bool hold_turn(Connection *connection, const Table *table, GTimeSpan patience, Fault **fault)
{
    GHashTable *turns = turns_of(connection);

    connection->holds_advisory_locks = true;
    if (g_hash_table_contains(turns, table->sql_name))
        return true;
    Turn *turn = advisory_lock_await_turn(connection, table, patience, fault);
    if (turn)
        g_hash_table_insert(turns, g_strdup(table->sql_name), turn);
    return turn;
}

static void end_turns(Connection *connection)
{
    pthread_mutex_lock(&mutex);
    g_hash_table_remove(turns_by_connection, connection);
    pthread_mutex_unlock(&mutex);
}

static bool lock_by_name(Connection *connection, const Table *table, Fault **fault)
{
    g_autoptr(GString) sql = g_string_new(connection->dialect->advisory_lock);

    g_string_replace(sql, "#", table->sql_name, 1);
    return connection_execute(connection, sql->str, fault);
}

static bool lock_by_number(Connection *connection, const Table *table, Fault **fault)
{
    const Dialect *dialect = connection->dialect;

    /* Every sidecar, of any version, must compute the same number. */
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, table->sql_name, -1);
    digest[15] = '\0';
    g_autofree char *number =
        g_strdup_printf("%" G_GUINT64_FORMAT, g_ascii_strtoull(digest, NULL, 16));
    Statement statement = { dialect->advisory_lock, 1, .table = table };
    Cell cell = cell_of(TYPE_TEXT, number);

    connection->holds_advisory_locks = dialect->advisory_unlock != NULL;
    g_autoptr(Rows) rows = catalog_query(connection, &statement, &cell, fault);
    if (!rows)
        return false;
    return (rows->len == 1 && catalog_is_true(rows_at(rows, 0)[0])) || fail_to_lock(table, fault);
}

bool advisory_lock_take(Connection *connection, const Table *table, GTimeSpan patience,
                        Fault **fault)
{
    const char *sql = connection->dialect->advisory_lock;

    if (connection->dialect->has_one_writer)
        return true;
    if (sql && !strchr(sql, '#'))
        return lock_by_number(connection, table, fault);
    /* DB2 cannot lock a view. */
    return sql && !table->is_view ? lock_by_name(connection, table, fault)
                                  : hold_turn(connection, table, patience, fault);
}

void advisory_lock_release(Connection *connection)
{
    if (!connection->holds_advisory_locks)
        return;
    connection->holds_advisory_locks = false;

    Statement statement = { connection->dialect->advisory_unlock };
    if (!statement.sql)
        end_turns(connection);
    else if (!connection->broken)
        connection->broken = !connection->driver->run(connection, &(Call){ &statement }, NULL);
}
