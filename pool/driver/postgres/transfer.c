#include "pool/driver/postgres/transfer.h"

#include "pool/driver/postgres/copy.h"
#include "pool/driver/postgres/errors.h"
#include "pool/driver/postgres/held.h"
#include "pool/driver/postgres/run.h"
#include "pool/driver/postgres/transaction.h"
#include "pool/driver/postgres/types.h"
#include "pool/driver/postgres/wire.h"

enum {
    BLOCK_SIZE = 64 * 1024
};

static const char *const FORMAT_NAMES[] = { [RAW_TEXT] = "text", [RAW_BINARY] = "binary" };

/* Text that the server parses as a statement cannot close the parenthesis that is put around it. */
static bool check_stands_alone(Postgres *pg, const char *sql, Fault **fault)
{
    g_autofree char *labelled = pg_label(pg, sql);

    if (pg->base.broken || !PQsendPrepare(pg->conn, "", labelled ? labelled : sql, 0, NULL))
        return pg_fail_connection(pg, fault);
    return pg_collect(pg, NULL, fault);
}

/* The binary format's header comes with the first message, and its trailer is the last. */
static bool pass_message(const RawExport *rows, Span message, bool is_first, Fault **fault)
{
    if (rows->format == RAW_BINARY && is_first) {
        size_t header = MIN(message.size, PG_COPY_HEADER.size);
        message = (Span){ message.data + header, message.size - header };
    }
    if (rows->format == RAW_BINARY && span_equal(message, PG_COPY_TRAILER))
        return true;
    return rows->take_row(rows->context, message, fault);
}

static bool pass_messages(Postgres *pg, const RawExport *rows, Fault **fault)
{
    for (bool is_first = true;; is_first = false) {
        PgCopyData message;
        if (!pg_next_copy_data(pg, &message, fault))
            return false;
        if (message.size < 0)
            return pg_collect(pg, NULL, fault);

        Span bytes = { message.data, (size_t)message.size };
        bool is_passed = pass_message(rows, bytes, is_first, fault);
        PQfreemem(message.data);
        if (!is_passed) {
            pg->base.broken = true; /* the protocol has no way to stop the rest */
            return false;
        }
    }
}

static bool export_rows(Connection *connection, const RawExport *rows, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    /* Only this style of interval is read alike under every other. The login sets the rest. */
    g_autofree char *sql =
        g_strdup_printf("SET LOCAL IntervalStyle = postgres; COPY (%s\n) TO STDOUT (FORMAT %s)",
                        rows->sql, FORMAT_NAMES[rows->format]);

    return pg_send_held(pg, fault) && check_stands_alone(pg, rows->sql, fault) &&
           pg_start_copy(pg, sql, PGRES_COPY_OUT, fault) && pass_messages(pg, rows, fault);
}

/* The others may round a value, by lc_monetary or by a definition that their name does not show. */
static bool is_known_by_name(const Type *type, const char *name)
{
    switch (type->subkind) {
    case SUBKIND_MONEY:
    case SUBKIND_COMPOSITE:
        return false;
    case SUBKIND_RANGE:
        return pg_builtin_name(type->native) != NULL;
    case SUBKIND_INTERVAL:
        return g_regex_match_simple("^interval\\b", name, 0, 0);
    default:
        return type->kind != TYPE_ARRAY || is_known_by_name(type->element, name);
    }
}

/* COPY passes over rules, and refuses row security. Both count as triggers. */
static bool can_import(const Table *table)
{
    bool has_columns = false;

    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = table_column(table, i);
        if (!is_known_by_name(&column->type, column->type.name))
            return false;
        has_columns |= !column->generated;
    }
    return has_columns && !table->is_view && !table_has_opaque_triggers(table);
}

static bool send_blocks(Postgres *pg, const RawImport *rows, Fault **fault)
{
    char block[BLOCK_SIZE];
    ssize_t count;

    if (rows->format == RAW_BINARY && !pg_send_copy_data(pg, PG_COPY_HEADER, fault))
        return false;
    while ((count = rows->read(rows->context, block, sizeof block, fault)) > 0) {
        if (!pg_send_copy_data(pg, (Span){ block, (size_t)count }, fault))
            return false;
    }
    return count == 0 &&
           (rows->format != RAW_BINARY || pg_send_copy_data(pg, PG_COPY_TRAILER, fault));
}

static bool import_rows(Connection *connection, RawImport *rows, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    Call call = { 0 };

    if (!pg_finish_deferred(pg, fault))
        return false;
    g_autoptr(GString) sql = pg_start_script(pg);
    g_string_append_printf(sql, "SET LOCAL array_nulls = on; COPY %s FROM STDIN (FORMAT %s%s)",
                           rows->table->sql_name, FORMAT_NAMES[rows->format],
                           rows->freezes ? ", FREEZE" : "");
    if (!pg_start_copy(pg, sql->str, PGRES_COPY_IN, fault))
        return false;
    if (!send_blocks(pg, rows, fault)) {
        pg_abandon_copy(pg);
        return false;
    }
    if (PQputCopyEnd(pg->conn, NULL) != 1)
        return pg_fail_connection(pg, fault);
    if (!pg_collect(pg, &call, fault))
        return false;
    rows->written = call.count;
    return true;
}

static char *export_snapshot(Connection *connection, Fault **fault)
{
    g_autoptr(Rows) rows = pg_query(postgres_of(connection), "SELECT pg_export_snapshot()", "x",
                                    (const char *[]){ NULL }, fault);

    if (rows && rows->len != 1)
        pg_fail_shape(postgres_of(connection), fault);
    return rows && rows->len == 1 ? g_strdup(rows_at(rows, 0)[0]) : NULL;
}

static bool import_snapshot(Connection *connection, const char *id, Fault **fault)
{
    if (id[strspn(id, "0123456789ABCDEF-")])
        return fault_set(fault, FAULT_BAD_REQUEST, "%s is not the id of a snapshot", QUOTED(id));

    g_autofree char *sql = g_strdup_printf("SET TRANSACTION SNAPSHOT '%s'", id);
    return pg_send_with_begin(postgres_of(connection), sql, fault);
}

const TransferSupport pg_transfer = {
    .export_rows = export_rows,
    .can_import = can_import,
    .import_rows = import_rows,
    .export_snapshot = export_snapshot,
    .import_snapshot = import_snapshot,
};
