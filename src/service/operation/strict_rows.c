#include "src/service/operation/strict_rows.h"

#include "src/service/operation/table_json.h"

/* The years 0 to 9999, in the days that SQLite's julianday() counts. */
static const double FIRST_JULIAN_DAY = 1721059.5;
static const double LAST_JULIAN_DAY = 5373484.5;

struct StrictRows {
    guint count;
    GStrv names;
    TypeKind *kinds;
    Cell *cells;
};

StrictRows *strict_rows_new(const Column *columns, guint count)
{
    StrictRows *rows = g_new(StrictRows, 1);

    *rows = (StrictRows){ count, distinct_column_names(columns, count), g_new(TypeKind, count),
                          g_new(Cell, count) };
    for (guint i = 0; i < count; i++)
        rows->kinds[i] = columns[i].type.kind;
    return rows;
}

void strict_rows_free(StrictRows *rows)
{
    g_strfreev(rows->names);
    g_free(rows->kinds);
    g_free(rows->cells);
    g_free(rows);
}

static bool refuse(Cell cell, const char *cause, const char *function, Fault **fault)
{
    fault_set(fault, FAULT_BAD_VALUE, "%s %s", excerpt(cell_span(cell)).text, cause);
    return fault_hint(fault, "a query can convert it, as with %s", function);
}

static bool refuse_bytes(Cell cell, Fault **fault)
{
    size_t valid = utf8_valid_size(cell_span(cell));

    if (valid == cell.size)
        return refuse(cell, "is bytes, in a column that is not binary", "cast(... as text)", fault);

    g_autofree char *cause = g_strdup_printf("is not UTF-8 text: its byte %zu is 0x%02X", valid + 1,
                                             (guchar)cell.data[valid]);
    return refuse(cell, cause, "hex()", fault);
}

static bool is_julian_day(TypeKind column, Cell cell)
{
    if ((column != TYPE_DATE && column != TYPE_TIMESTAMP && column != TYPE_INSTANT) ||
        (cell.kind != TYPE_INTEGER && cell.kind != TYPE_FLOAT))
        return false;
    double number = cell_double(cell);
    return number >= FIRST_JULIAN_DAY && number < LAST_JULIAN_DAY;
}

/* For a cell of another kind than its column's. */
static bool check_stray(TypeKind column, Cell *cell, Fault **fault)
{
    if (cell->kind == TYPE_BINARY)
        return refuse_bytes(*cell, fault);
    if (column == TYPE_BINARY)
        return refuse(*cell, "is a number, in a binary column", "cast(... as blob)", fault);
    /* It is what an import of CSV leaves for a missing value. */
    if (cell->size == 0 && column != TYPE_ANY) {
        cell->data = NULL;
        return true;
    }
    if (column == TYPE_JSON && cell->kind == TYPE_TEXT)
        return refuse(*cell, "is not JSON", "json_quote()", fault);
    if (is_julian_day(column, *cell))
        return refuse(*cell, "is likely a Julian day, which no epoch_unit counts",
                      column == TYPE_DATE ? "date()" : "strftime('%Y-%m-%d %H:%M:%f', ...)", fault);
    return true;
}

const Cell *strict_rows_apply(StrictRows *rows, const Cell *cells, Fault **fault)
{
    for (guint i = 0; i < rows->count; i++) {
        Cell *cell = &rows->cells[i];

        *cell = cells[i];
        if (cell->data && cell->kind != rows->kinds[i] &&
            !check_stray(rows->kinds[i], cell, fault)) {
            (*fault)->column = g_strdup(rows->names[i]);
            return NULL;
        }
    }
    return rows->cells;
}
