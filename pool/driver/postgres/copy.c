#include "pool/driver/postgres/copy.h"

#include "pool/driver/dialect_postgres.h"
#include "pool/driver/postgres/binary.h"
#include "pool/driver/postgres/errors.h"
#include "pool/driver/postgres/held.h"
#include "pool/driver/postgres/wire.h"

enum {
    /* Small enough for the server to start on the first piece while the next is being made. */
    PIECE_SIZE = 32 * 1024,
    /*
     * Each COPY costs the server a millisecond, and leaves it idle at both ends. But libpq shows an
     * error only at the end, so one does not go on for ever.
     */
    MAX_DEFERRED_BYTES = 8 * 1024 * 1024,
};

/* It may outlive the Change that started it. */
struct PgCopy {
    Table *table;
    const Column **columns;
    guint column_count;
    BinaryEncoder **encoders; /* by column; NULL if the rows go as text */
    GString *piece;
    size_t bytes_sent;
    char *greatest_key; /* or NULL */
};

static BinaryEncoder **find_encoders(const Change *change)
{
    g_autofree BinaryEncoder **encoders = g_new(BinaryEncoder *, change->column_count);

    for (guint i = 0; i < change->column_count; i++) {
        if (!(encoders[i] = pg_binary_encoder(&change->columns[i]->type)))
            return NULL;
    }
    return g_steal_pointer(&encoders);
}

static PgCopy *copy_new(const Change *change)
{
    PgCopy *copy = g_new(PgCopy, 1);

    *copy = (PgCopy){
        .table = table_ref((Table *)change->table),
        .columns = g_memdup2(change->columns, change->column_count * sizeof *change->columns),
        .column_count = change->column_count,
        .encoders = find_encoders(change),
        .piece = g_string_sized_new(PIECE_SIZE),
    };
    return copy;
}

static void copy_free(PgCopy *copy)
{
    table_unref(copy->table);
    g_free(copy->columns);
    g_free(copy->encoders);
    g_free(copy->greatest_key);
    g_string_free(copy->piece, true);
    g_free(copy);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PgCopy, copy_free)

bool pg_start_copy(Postgres *pg, const char *sql, ExecStatusType state, Fault **fault)
{
    if (!pg_send_script(pg, sql, fault))
        return false;

    for (;;) {
        g_autoptr(PGresult) result = NULL;
        if (!pg_next_result(pg, &result, fault))
            return false;
        if (PQresultStatus(result) == state)
            return true;
        if (PQresultStatus(result) != PGRES_COMMAND_OK) {
            pg_fail(pg, result, NULL, fault);
            pg_collect(pg, NULL, NULL);
            return false;
        }
    }
}

static bool start(Postgres *pg, const PgCopy *copy, Fault **fault)
{
    g_autoptr(GString) sql = pg_start_script(pg);

    g_string_append_printf(sql, "COPY %s (", copy->table->sql_name);
    sql_append_columns(sql, pg->base.dialect, "", copy->columns, copy->column_count);
    g_string_append(sql, ") FROM STDIN");
    if (copy->encoders) {
        g_string_append(sql, " (FORMAT binary)");
        g_string_append_len(copy->piece, PG_COPY_HEADER.data, (gssize)PG_COPY_HEADER.size);
    }
    return pg_start_copy(pg, sql->str, PGRES_COPY_IN, fault);
}

static void append_escaped(GString *piece, const GString *text)
{
    for (const char *c = text->str; c < text->str + text->len; c++) {
        const char *escape = *c == '\\'   ? "\\\\"
                             : *c == '\t' ? "\\t"
                             : *c == '\n' ? "\\n"
                             : *c == '\r' ? "\\r"
                                          : NULL;
        if (escape)
            g_string_append(piece, escape);
        else
            g_string_append_c(piece, *c);
    }
}

static void append_text_row(const PgCopy *copy, const Cell *cells, GString *spare)
{
    for (guint i = 0; i < copy->column_count; i++) {
        if (cells[i].data) {
            postgres_append_cell(g_string_truncate(spare, 0), &copy->columns[i]->type, cells[i]);
            append_escaped(copy->piece, spare);
        } else {
            g_string_append(copy->piece, "\\N");
        }
        g_string_append_c(copy->piece, i + 1 < copy->column_count ? '\t' : '\n');
    }
}

static bool append_binary_row(const PgCopy *copy, const Cell *cells, Fault **fault)
{
    pg_append_int16(copy->piece, (int)copy->column_count);
    for (guint i = 0; i < copy->column_count; i++) {
        if (!pg_append_field(copy->piece, copy->columns[i], copy->encoders[i], cells[i], fault))
            return false;
    }
    return true;
}

bool pg_send_copy_data(Postgres *pg, Span bytes, Fault **fault)
{
    if (pg->base.broken || PQputCopyData(pg->conn, bytes.data, (int)bytes.size) != 1)
        return pg_fail_connection(pg, fault);
    return pg_flush(pg, fault);
}

static bool send_piece(Postgres *pg, PgCopy *copy, Fault **fault)
{
    if (!pg_send_copy_data(pg, (Span){ copy->piece->str, copy->piece->len }, fault))
        return false;
    copy->bytes_sent += copy->piece->len;
    g_string_truncate(copy->piece, 0);
    return true;
}

static bool send_rows(Postgres *pg, PgCopy *copy, Bulk *bulk, Fault **fault)
{
    g_autoptr(GString) spare = g_string_new(NULL);

    for (size_t row = 0; row < bulk->row_count; row++) {
        if (copy->piece->len >= PIECE_SIZE && !send_piece(pg, copy, fault))
            return false;
        if (!copy->encoders) {
            append_text_row(copy, bulk->rows[row], spare);
        } else if (!append_binary_row(copy, bulk->rows[row], fault)) {
            bulk->suspect = row;
            return false;
        }
    }
    return true;
}

static bool finish(Postgres *pg, PgCopy *copy, Fault **fault)
{
    if (copy->encoders)
        g_string_append_len(copy->piece, PG_COPY_TRAILER.data, (gssize)PG_COPY_TRAILER.size);
    if (!send_piece(pg, copy, fault))
        return false;
    if (PQputCopyEnd(pg->conn, NULL) != 1)
        return pg_fail_connection(pg, fault);
    return pg_collect(pg, NULL, fault);
}

void pg_abandon_copy(Postgres *pg)
{
    if (pg->base.broken || PQputCopyEnd(pg->conn, "a value was refused") != 1)
        pg->base.broken = true;
    else
        pg_collect(pg, NULL, NULL);
}

bool pg_end_copy(Postgres *pg, Fault **fault)
{
    g_autoptr(PgCopy) copy = g_steal_pointer(&pg->open_copy);

    return finish(pg, copy, fault);
}

bool pg_can_extend_copy(const Postgres *pg, const Bulk *bulk)
{
    const PgCopy *copy = pg->open_copy;
    const Change *change = bulk->change;

    return copy && bulk->may_defer && copy->bytes_sent < MAX_DEFERRED_BYTES &&
           copy->column_count == change->column_count &&
           memcmp(copy->columns, change->columns, copy->column_count * sizeof *copy->columns) == 0;
}

bool pg_copy(Postgres *pg, Bulk *bulk, Fault **fault)
{
    bool extends = pg_can_extend_copy(pg, bulk);
    g_autoptr(PgCopy) copy = extends ? g_steal_pointer(&pg->open_copy) : copy_new(bulk->change);

    g_clear_pointer(&copy->greatest_key, g_free);
    if (!extends && !start(pg, copy, fault))
        return false;
    if (!send_rows(pg, copy, bulk, fault)) {
        pg_abandon_copy(pg);
        return false;
    }
    bulk->written = (int64_t)bulk->row_count;
    /* The server would count the pauses between calls against a timeout. */
    if (bulk->may_defer && pg->statement_timeout.wanted <= 0) {
        pg->open_copy = g_steal_pointer(&copy);
        return true;
    }

    pg->refused_line = 0;
    bool finished = finish(pg, copy, fault);
    if (pg->refused_line > 0 && pg->refused_line <= bulk->row_count)
        bulk->suspect = pg->refused_line - 1;
    return finished;
}

void pg_copy_set_greatest_key(Postgres *pg, Cell key)
{
    if (pg->open_copy)
        pg->open_copy->greatest_key = g_strndup(key.data, key.size);
}

bool pg_copy_is_below(const Postgres *pg, Cell key)
{
    const char *greatest = pg->open_copy ? pg->open_copy->greatest_key : NULL;

    return greatest && cell_compare(cell_of(key.kind, greatest), key) < 0;
}
