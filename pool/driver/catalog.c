#include "pool/driver/catalog.h"

/* Rows are padded with NULL to this width, since an old server may give fewer columns. */
enum {
    MIN_WIDTH = 16
};

Rows *rows_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

/* A row is one block: its pointers, then the text that they point at. */
void rows_add(Rows *rows, const Cell *cells, guint count)
{
    guint width = MAX(count, MIN_WIDTH);
    size_t size = width * sizeof(char *);

    for (guint i = 0; i < count; i++)
        size += cells[i].size + 1;

    char **row = g_malloc0(size);
    char *text = (char *)(row + width);
    for (guint i = 0; i < count; text += cells[i++].size + 1) {
        if (cells[i].data)
            row[i] = memcpy(text, cells[i].data, cells[i].size);
    }
    g_ptr_array_add(rows, row);
}

GPtrArray *rows_column(const Rows *rows, guint position)
{
    GPtrArray *column = rows ? g_ptr_array_new_with_free_func(g_free) : NULL;

    for (guint i = 0; rows && i < rows->len; i++)
        g_ptr_array_add(column, g_strdup(rows_at(rows, i)[position]));
    return column;
}

uint64_t rows_digest(const Rows *rows)
{
    static const uint64_t FNV_PRIME = 0x100000001B3;
    uint64_t digest = rows->len;

    for (guint i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        for (guint column = 0; column < MIN_WIDTH; column++) {
            for (const char *c = row[column]; c && *c; c++)
                digest = (digest ^ (guchar)*c) * FNV_PRIME;
            digest *= FNV_PRIME;
        }
    }
    return digest;
}

void catalog_confirm_stamp(Table *table, uint64_t stamp_after)
{
    if (table->stamp != stamp_after)
        table->stamp = (uint64_t)g_get_monotonic_time();
}

static bool collect(RowSink *sink, const Cell *cells, guint count, G_GNUC_UNUSED Fault **fault)
{
    rows_add(((RowCollector *)sink)->rows, cells, count);
    return true;
}

RowCollector rows_collector(Rows *rows)
{
    return (RowCollector){ .sink.row = collect, .rows = rows };
}

Rows *catalog_query(Connection *connection, const Statement *statement, const Cell *cells,
                    Fault **fault)
{
    g_autoptr(Rows) rows = rows_new();
    RowCollector collector = rows_collector(rows);
    Call call = { statement, cells, &collector.sink };

    return connection->driver->run(connection, &call, fault) ? g_steal_pointer(&rows) : NULL;
}

static char *fold(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);

    return g_utf8_casefold(valid, -1);
}

static const char *name_in(char **row, guint column)
{
    return row[column] ? row[column] : "";
}

char **catalog_match_name(const Rows *rows, guint column, const char *wanted, const char *what,
                          Fault **fault)
{
    if (!rows)
        return NULL;
    for (guint i = 0; i < rows->len; i++) {
        if (g_str_equal(name_in(rows_at(rows, i), column), wanted))
            return rows_at(rows, i);
    }

    g_autofree char *folded_wanted = fold(wanted);
    char **found = NULL;
    for (guint i = 0; i < rows->len; i++) {
        const char *name = name_in(rows_at(rows, i), column);
        g_autofree char *folded = fold(name);
        if (!g_str_equal(folded, folded_wanted))
            continue;
        if (!found) {
            found = rows_at(rows, i);
        } else if (!g_str_equal(found[column], name)) {
            fault_set(fault, FAULT_BAD_REQUEST, "%s %s is ambiguous: it could be %s or %s", what,
                      QUOTED(wanted), QUOTED(found[column]), QUOTED(name));
            fault_hint(fault, "spell it exactly");
            return NULL;
        }
    }
    if (!found)
        fault_set(fault, FAULT_UNKNOWN_TABLE, "there is no %s %s", what, QUOTED(wanted));
    return found;
}
