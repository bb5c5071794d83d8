#include "src/record/grid/grid.h"

#include <inttypes.h>

#include "src/core/option.h"
#include "src/record/grid/cell.h"
#include "src/record/grid/footer.h"
#include "src/record/grid/layout.h"

enum {
    MOST_SKIPPED_ROWS = 1000
};

struct GridReader {
    ReaderContext *context;
    const InputOptions *options;
    RowQueue queue;
    GridLayout layout;
    bool has_layout;
    size_t plain_width; /* of the rows that add_plain_fields can take; or 0 */
    bool has_good_record;
    bool has_repeated_header;
    size_t skipped_rows; /* at the end */
    bool seeks_footer;
    size_t footer_rows; /* once a footer has begun */
};

bool grid_check_options(const InputOptions *options, Fault **fault)
{
    if (options->skip_footer > MOST_SKIPPED_ROWS)
        return fault_set(fault, FAULT_BAD_REQUEST, "skip_footer is at most %d", MOST_SKIPPED_ROWS);
    if (!options->columns)
        return true;
    if (!g_utf8_validate(options->columns, -1, NULL))
        return fault_set(fault, FAULT_BAD_REQUEST, "columns is not valid UTF-8");
    g_autoptr(Arena) arena = arena_new();
    return grid_header_parse_columns(&(GridHeader){ 0 }, options->columns, arena, fault);
}

GridReader *grid_reader_new(ReaderContext *context, GridSource source)
{
    const InputOptions *options = context->input.options;
    GridReader *grid = g_new(GridReader, 1);
    *grid = (GridReader){
        .context = context,
        .options = options,
        .layout.arena = arena_new(),
        .skipped_rows = options->stream ? 0 : (size_t)MAX(options->skip_footer, 0),
        .seeks_footer = !options->stream && options->skip_footer == 0,
    };
    row_queue_init(&grid->queue, source, context->input.limits);
    return grid;
}

void grid_reader_free(GridReader *grid)
{
    if (!grid)
        return;
    row_queue_clear(&grid->queue);
    grid_header_clear(&grid->layout.header);
    arena_free(grid->layout.arena);
    g_free(grid);
}

void grid_reader_warn(GridReader *grid, const char *text)
{
    grid_layout_warn(&grid->layout, grid->context, "%s", text);
}

static CellRange cell_range(const GridReader *grid)
{
    const GridHeader *header = &grid->layout.header;
    if (grid->queue.source.is_sparse)
        return (CellRange){ 0, SIZE_MAX };
    bool may_be_short = grid->options->short_rows == SHORT_ROWS_PAD;
    return (CellRange){ may_be_short ? 0 : header->min_cells, header->count };
}

/* Without a footer to leave out, this is the next row. A failure is not the end, so it has none. */
static const GridRow *take_row(GridReader *grid)
{
    RowQueue *queue = &grid->queue;
    if (grid->skipped_rows > 0 && !row_queue_peek(queue, grid->skipped_rows) && !queue->fault)
        return NULL;
    return row_queue_take(queue);
}

/* With columns alone, the header would become a record. */
static void hint_at_surplus_cells(const GridReader *grid, Fault **fault)
{
    const GridSource *source = &grid->queue.source;
    Excerpt delimiter = excerpt((Span){ &source->delimiter, 1 });
    int64_t line = grid->layout.header_line;
    g_autofree char *mend =
        source->lacks_quotes
            ? g_strdup_printf("quotes are plain text here, so take each %s out of its cell",
                              delimiter.text)
            : g_strdup_printf("quote cells that hold %s", delimiter.text);
    g_autofree char *keep_header =
        line > 0 ? g_strdup_printf(" and set header_line=%" PRId64, line) : g_strdup("");
    fault_hint(fault,
               "%s, or name every cell with columns%s; if the header was misjudged, set delimiter "
               "or header_line",
               mend, keep_header);
}

static void refuse_cell_count(const GridReader *grid, const GridRow *row, Fault **fault)
{
    size_t count = row->count + row->surplus;
    size_t names = grid->layout.header.count;
    fault_set(fault, FAULT_BAD_INPUT, "the row has %zu cell%s, but there are names for %zu", count,
              count == 1 ? "" : "s", names);
    if (count < names)
        fault_hint(
            fault,
            "if its last cells are empty, set short_rows=pad; if the header was misjudged, set "
            "delimiter or header_line");
    else if (names == 1 && grid->queue.source.delimiter != '\t')
        fault_hint(fault, "if each line is one value, set delimiter=tab; if the header was "
                          "misjudged, set header_line");
    else
        hint_at_surplus_cells(grid, fault);
}

static void add_cell(const GridReader *grid, const GridColumn *column, Value value, bool is_literal)
{
    RecordBuilder *builder = &grid->context->builder;
    Span text = value_span(value);
    while (grid->layout.is_padded && !is_literal && text.size > 0 && *text.data == ' ')
        text = (Span){ text.data + 1, text.size - 1 };
    if (text.size == 0 && column->is_unnamed)
        return;
    if (is_literal)
        builder_add(builder, column->name, text, value.kind);
    else
        builder_add_unquoted_as(builder, column->name, text, value.kind, grid->options);
}

static inline Value keep_value(RecordBuilder *builder, const GridRow *row, const GridCell *cell)
{
    Value value = cell->value;
    if (G_LIKELY(grid_cell_is_slice(cell, row)))
        value.data = builder->record.source.data + (value.data - row->source.data);
    else
        value.data = arena_copy(builder->arena, value_span(value)).data;
    return value;
}

/* What add_cell comes to where no option applies and every column is named, in a third of the time.
 */
static void add_plain_fields(const GridReader *grid, const GridRow *given)
{
    RecordBuilder *builder = &grid->context->builder;
    const GridRow row = *given;
    while (builder->capacity < row.count)
        builder_grow(builder);
    const GridColumn *columns = grid->layout.header.columns;
    Span *names = builder->names;
    Value *values = builder->values;
    for (size_t i = 0; i < row.count; i++) {
        names[i] = columns[i].name;
        values[i] = keep_value(builder, &row, &row.cells[i]);
        if (values[i].size == 0 && !row.cells[i].is_literal)
            values[i].kind = VALUE_NULL;
    }
    builder->count = (guint)row.count;
}

static void add_fields(const GridReader *grid, const GridRow *row)
{
    RecordBuilder *builder = &grid->context->builder;
    const GridHeader *header = &grid->layout.header;
    size_t count = MIN(row->count, header->count);
    bool is_all_nulls = !grid->options->null && grid_row_is_all_nulls(row);
    if (row->count == grid->plain_width && !is_all_nulls) {
        add_plain_fields(grid, row);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const GridCell *cell = &row->cells[i];
        Value value = keep_value(builder, row, cell);
        if (is_all_nulls)
            value.kind = VALUE_NULL;
        add_cell(grid, &header->columns[i], value, cell->is_literal);
    }
    for (size_t i = count; i < header->min_cells; i++)
        add_cell(grid, &header->columns[i], (Value){ "", 0, VALUE_NULL }, false);
}

/* Doubles, so that ever longer rows take linear time. */
static void widen_for_sparse_row(GridReader *grid, const GridRow *row)
{
    GridHeader *header = &grid->layout.header;
    if (row->count > header->count)
        grid_header_widen(header, MAX(row->count, header->count * 2), grid->layout.arena);
}

/* A delimiter at the end of one row may as well come from a cell that lacks its quotes. */
static bool may_have_last_delimiter(const GridReader *grid, const GridRow *row)
{
    size_t names = grid->layout.header.count;
    return grid->context->builder.record.number == 1 && !grid->options->stream &&
           row->count == names + 1 && row->cells[names].value.size == 0;
}

/* The row is not valid afterwards. */
static void fill_record(GridReader *grid, const GridRow *row)
{
    RecordBuilder *builder = &grid->context->builder;
    if (row->fault) {
        builder->fault = fault_copy(row->fault);
    } else if (grid->queue.source.is_sparse) {
        widen_for_sparse_row(grid, row);
        if (row->surplus == 0 || check_field_count(row->count + row->surplus,
                                                   grid->context->input.limits, &builder->fault))
            add_fields(grid, row);
    } else if (cell_range_fits(cell_range(grid), row)) {
        add_fields(grid, row);
    } else {
        refuse_cell_count(grid, row, &builder->fault);
        if (!may_have_last_delimiter(grid, row))
            return;
        add_fields(grid, row);
        if (grid_layout_allow_last_delimiter(&grid->layout, &grid->queue, grid->context))
            fault_clear(&builder->fault);
    }
}

static void refuse_footer(const GridReader *grid, Fault **fault)
{
    size_t rows = grid->footer_rows;
    if (!*fault) {
        fault_set(fault, FAULT_BAD_INPUT, "the row may be a total or a note, and not a record");
        fault_hint(fault, "set skip_footer=%zu to leave it out, or skip_footer=none to store it",
                   rows);
        return;
    }
    g_autofree char *otherwise = g_steal_pointer(&(*fault)->hint);
    fault_hint(fault, "if it is part of a footer, set skip_footer=%zu%s%s", rows,
               otherwise ? "; otherwise " : "", otherwise ? otherwise : "");
}

/* One name, or the names in another order, may be a record. Stating the header settles that. */
static bool refuse_likely_header(const GridReader *grid, HeaderLikeness likeness, Fault **fault)
{
    if (likeness == ROW_IS_NO_HEADER || grid->options->header_line > 0 || grid->options->columns)
        return false;
    fault_set(fault, FAULT_BAD_INPUT, "the row has the header's name%s",
              likeness == ROW_REORDERS_HEADER ? "s in another order" : "");
    fault_hint(fault,
               "if files were joined, send each by itself; if the row is a record, set "
               "header_line=%" PRId64,
               grid->layout.header_line);
    return true;
}

static ParseResult make_record(GridReader *grid, const GridRow *row, HeaderLikeness likeness,
                               Fault **fault)
{
    RecordBuilder *builder = &grid->context->builder;
    size_t named = grid->layout.header.min_cells;
    /* The rows after such a header would go to the wrong columns. */
    if (likeness == ROW_REORDERS_HEADER && refuse_likely_header(grid, likeness, fault)) {
        if (fault)
            (*fault)->line = row->line;
        return PARSE_FAILED;
    }
    bool may_start_footer = grid->seeks_footer && grid->has_good_record && grid->footer_rows == 0 &&
                            footer_may_start(row, cell_range(grid), named);

    builder_begin(builder, row->source, row->line);
    if (!builder->fault && !refuse_likely_header(grid, likeness, &builder->fault))
        fill_record(grid, row);
    if (may_start_footer)
        grid->footer_rows = footer_count_rows(&grid->queue, cell_range(grid), named);
    if (grid->footer_rows > 0)
        refuse_footer(grid, &builder->fault);
    grid->has_good_record |= !builder->fault;
    return PARSE_RECORD;
}

static bool read_layout(GridReader *grid, Fault **fault)
{
    if (!grid_layout_read(&grid->layout, &grid->queue, grid->context, fault))
        return false;
    const GridHeader *header = &grid->layout.header;
    bool is_plain =
        !grid->layout.is_padded && !grid->options->null && grid->options->empty == EMPTY_IS_NULL;
    for (size_t i = 0; i < header->count; i++)
        is_plain &= !header->columns[i].is_unnamed;
    grid->plain_width = is_plain ? header->count : 0;
    grid->has_layout = true;
    return true;
}

ParseResult grid_reader_next(GridReader *grid, Fault **fault)
{
    if (!grid->has_layout && !read_layout(grid, fault))
        return PARSE_FAILED;

    for (const GridRow *row; (row = take_row(grid));) {
        HeaderLikeness likeness = grid_header_compare(&grid->layout.header, row);
        if (likeness != ROW_REPEATS_HEADER || grid->layout.header.min_cells < 2)
            return make_record(grid, row, likeness, fault);
        if (!grid->has_repeated_header)
            grid_layout_warn(&grid->layout, grid->context,
                             "rows that repeat the header were passed over, first line %" PRId64,
                             row->line);
        grid->has_repeated_header = true;
    }
    if (!grid->queue.fault)
        return PARSE_END;
    fault_pass(fault, fault_copy(grid->queue.fault));
    return PARSE_FAILED;
}
