#include "src/write/ddl/undo.h"

#include "pool/driver/catalog.h"
#include "pool/driver/connection.h"
#include "pool/driver/scope.h"

/* Short, since the daemon may be stopping. */
static const GTimeSpan TIME_AFTER_INTERRUPT = 3 * G_TIME_SPAN_SECOND;

DdlStep *ddl_step_new(char *sql, Table *definition, const Column *column)
{
    DdlStep *step = g_new(DdlStep, 1);
    *step = (DdlStep){ sql, table_ref(definition), column };
    return step;
}

void ddl_step_free(DdlStep *step)
{
    g_free(step->sql);
    table_unref(step->definition);
    g_free(step);
}

/* Without a lock that outlasts DDL, a row could be committed between the check and the drop. */
bool dialect_can_undo_ddl(const Dialect *dialect)
{
    return dialect->has_table_locks;
}

/* For each of the steps, which are of one table, how many rows depend on it. Scans it once. */
static Rows *count_dependent_rows(Connection *connection, DdlStep *const *steps, guint count)
{
    g_autoptr(GString) sql = g_string_new("SELECT ");
    for (guint i = 0; i < count; i++) {
        g_string_append(sql, i > 0 ? ", COUNT(" : "COUNT(");
        if (steps[i]->column)
            sql_append_name(sql, connection->dialect, steps[i]->column->name);
        else
            g_string_append_c(sql, '*');
        g_string_append_c(sql, ')');
    }
    g_string_append_printf(sql, " FROM %s", steps[0]->definition->sql_name);
    return catalog_query(connection, &(Statement){ sql->str }, NULL, NULL);
}

static bool drop(Connection *connection, const DdlStep *step)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    if (step->column) {
        g_string_printf(sql, "ALTER TABLE %s DROP COLUMN ", step->definition->sql_name);
        sql_append_name(sql, connection->dialect, step->column->name);
    } else {
        g_string_printf(sql, "DROP TABLE %s", step->definition->sql_name);
    }
    return connection_execute(connection, sql->str, NULL);
}

/* The steps from `start` up to `end` share a definition. */
static void undo_for_table(Connection *connection, GPtrArray *steps, guint start, guint end)
{
    DdlStep *const *first = (DdlStep **)&steps->pdata[start];
    /* Another session, or users' SQL, may take a name without its schema for another table. */
    if (!(*first)->definition->schema && !(*first)->definition->catalog)
        return;
    g_autofree char *lock = g_strdup_printf("LOCK TABLES %s WRITE", (*first)->definition->sql_name);
    if (connection->broken || !connection_execute(connection, lock, NULL))
        return;

    g_autoptr(Rows) counts = count_dependent_rows(connection, first, end - start);
    for (guint i = end; counts && i-- > start;) {
        bool is_unused = catalog_number(rows_at(counts, 0)[i - start], -1) == 0;
        if (is_unused && drop(connection, steps->pdata[i]))
            g_ptr_array_remove_index(steps, i);
    }
    connection->broken |= !connection_execute(connection, "UNLOCK TABLES", NULL);
}

static const Table *definition_at(const GPtrArray *steps, guint position)
{
    const DdlStep *step = steps->pdata[position];
    return step->definition;
}

static void undo_from(Connection *connection, GPtrArray *steps, guint first)
{
    for (guint end = steps->len; end > first;) {
        guint start = end - 1;
        while (start > first && definition_at(steps, start - 1) == definition_at(steps, start))
            start--;
        undo_for_table(connection, steps, start, end);
        end = start;
    }
}

/* Ends the interrupted session, whose transaction would keep the tables locked. May be NULL. */
static Connection *open_replacement(const Connection *interrupted)
{
    gint64 deadline = g_get_monotonic_time() + TIME_AFTER_INTERRUPT;
    Login login = *interrupted->login;
    login.connect_timeout = TIME_AFTER_INTERRUPT;

    Connection *replacement = connection_open(&login, NULL);
    if (!replacement)
        return NULL;
    replacement->deadline = deadline;
    interrupted->driver->terminate(replacement, interrupted);
    connection_set_scope(replacement, interrupted->scope);
    return replacement;
}

void undo_ddl_steps(Connection *connection, GPtrArray *steps, guint first)
{
    if (steps->len == first || !dialect_can_undo_ddl(connection->dialect))
        return;
    if (!connection->interrupted) {
        undo_from(connection, steps, first);
    } else if (connection->driver->terminate) {
        g_autoptr(Connection) replacement = open_replacement(connection);
        if (replacement)
            undo_from(replacement, steps, first);
    }
}
