#include "src/record/grid/header.h"

#include "src/record/csv/row.h"
#include "src/record/grid/cell.h"

void grid_header_clear(GridHeader *header)
{
    g_clear_pointer(&header->given, g_hash_table_unref);
}

static uint64_t size_bit(Span text)
{
    return UINT64_C(1) << text.size % 64;
}

void grid_header_set_given(GridHeader *header, const GridRow *row, Arena *arena)
{
    header->given_sizes = 0;
    for (size_t i = 0; i < header->count; i++) {
        Span text = i < row->count ? grid_cell_text(&row->cells[i]) : span_of("");
        header->columns[i].given = arena_copy(arena, text);
        header->given_sizes |= size_bit(text);
    }
}

/*
 * Numbers a repeat from 2. `taken` has the last number that each name was tried with, so that many
 * repeats take linear time.
 */
static Span distinct_name(GHashTable *taken, Span name, Arena *arena)
{
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(taken, name.data));
    Span distinct = name;
    while (g_hash_table_contains(taken, distinct.data))
        distinct = arena_printf(arena, "%s_%zu", name.data, ++number);
    g_hash_table_insert(taken, (char *)distinct.data, GSIZE_TO_POINTER(1));
    if (number > 0)
        g_hash_table_insert(taken, (char *)name.data, GSIZE_TO_POINTER(number));
    return distinct;
}

/* A cell of an unnamed column gets a name, so that it is reported as unmatched and not lost. */
static void name_the_rest(GridHeader *header, GHashTable *taken, Arena *arena)
{
    for (size_t i = 0; i < header->count; i++) {
        GridColumn *column = &header->columns[i];
        if (column->name.data)
            continue;
        Span name = column->is_unnamed ? arena_printf(arena, "column_%zu", i + 1) : column->given;
        column->name = distinct_name(taken, name, arena);
        if (!column->is_unnamed && !header->renamed)
            header->renamed =
                arena_printf(arena, "the header has %s more than once, so a later one is named %s",
                             excerpt(name).text, excerpt(column->name).text)
                    .data;
    }
}

void grid_header_set_names(GridHeader *header, const GridRow *row, Arena *arena)
{
    header->count = row->count;
    header->columns = arena_alloc(arena, row->count * sizeof(GridColumn));
    grid_header_set_given(header, row, arena);

    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < header->count; i++) {
        GridColumn *column = &header->columns[i];
        *column = (GridColumn){ .given = column->given, .is_unnamed = column->given.size == 0 };
        if (column->is_unnamed)
            continue;
        header->min_cells = i + 1;
        if (g_hash_table_insert(taken, (char *)column->given.data, GSIZE_TO_POINTER(1)))
            column->name = column->given;
    }
    name_the_rest(header, taken, arena);
}

void grid_header_widen(GridHeader *header, size_t count, Arena *arena)
{
    GridColumn *columns = arena_alloc(arena, count * sizeof(GridColumn));
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        columns[i] = i < header->count ? header->columns[i]
                                       : (GridColumn){ .given = span_of(""), .is_unnamed = true };
        if (columns[i].name.data)
            g_hash_table_insert(taken, (char *)columns[i].name.data, GSIZE_TO_POINTER(1));
    }
    header->columns = columns;
    header->count = count;
    name_the_rest(header, taken, arena);
}

bool grid_header_parse_columns(GridHeader *header, const char *columns, Arena *arena, Fault **fault)
{
    static const CsvDialect commas = { .delimiter = ',', .quote = '"', .formulas = FORMULAS_RAW };
    g_auto(CsvRow) names = { .max_cells = SIZE_MAX };
    csv_row_split(&names, span_of(columns), &commas);
    csv_row_decode(&names, &commas, arena);
    grid_header_set_names(header, &(GridRow){ names.cells, names.count }, arena);
    return !header->renamed ||
           fault_set(fault, FAULT_BAD_REQUEST, "columns has the same name twice");
}

static bool is_given(GridHeader *header, Span text)
{
    if (!(header->given_sizes & size_bit(text)))
        return false;
    if (!header->given) {
        header->given = span_table_new();
        for (size_t i = 0; i < header->count; i++)
            g_hash_table_add(header->given, &header->columns[i].given);
    }
    return g_hash_table_contains(header->given, &text);
}

static bool has_each_name_once(const GridRow *row, size_t count)
{
    g_autofree Span *texts = g_new(Span, count);
    g_autoptr(GHashTable) seen = span_table_new();
    for (size_t i = 0; i < count; i++) {
        texts[i] = grid_cell_text(&row->cells[i]);
        if (texts[i].size == 0 || !g_hash_table_add(seen, &texts[i]))
            return false;
    }
    return true;
}

HeaderLikeness grid_header_compare(GridHeader *header, const GridRow *row)
{
    size_t count = header->min_cells;
    if (count == 0 || row->count < count)
        return ROW_IS_NO_HEADER;
    bool is_in_order = true;
    for (size_t i = 0; i < count; i++) {
        Span text = grid_cell_name(&row->cells[i]);
        if (span_equal(text, header->columns[i].given))
            continue;
        if (text.size == 0 || g_ascii_isdigit(*text.data) || !is_given(header, text))
            return ROW_IS_NO_HEADER;
        is_in_order = false;
    }
    if (grid_row_reach(row) > count)
        return ROW_IS_NO_HEADER;
    if (is_in_order)
        return ROW_REPEATS_HEADER;
    return has_each_name_once(row, count) ? ROW_REORDERS_HEADER : ROW_IS_NO_HEADER;
}
