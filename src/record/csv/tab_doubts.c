#include "src/record/csv/tab_doubts.h"

#include "src/record/csv/escapes.h"
#include "src/record/grid/cell.h"
#include "src/record/grid/grid.h"

static bool first_line_has_quoted_cell(Span head)
{
    for (size_t i = 0; i < head.size && head.data[i] != '\n' && head.data[i] != '\r'; i++) {
        if (head.data[i] == '"' && (i == 0 || head.data[i - 1] == '\t'))
            return true;
    }
    return false;
}

TabDoubts tab_doubts_of(const InputOptions *options, const CsvDialect *dialect, Span head)
{
    if (dialect->delimiter != '\t' || dialect->has_escapes)
        return (TabDoubts){ 0 };
    bool is_open =
        !options->quote && !(grid_input_has_header(options) && first_line_has_quoted_cell(head));
    return (TabDoubts){ is_open, !options->null };
}

/* Whether each line of the text would be a row of this many cells, if quotes were plain text. */
static bool lines_would_be_rows(Span text, size_t cells)
{
    size_t tabs = 0;
    for (size_t i = 0; i < text.size; i++) {
        tabs += text.data[i] == '\t';
        if (text.data[i] != '\n')
            continue;
        if (tabs + 1 != cells)
            return false;
        tabs = 0;
    }
    return tabs + 1 == cells;
}

/* Spreadsheets and CSV libraries quote a cell only for a reason. */
static bool has_reason_for_quotes(Span cell, const CsvRow *row, Span text)
{
    if (memchr(cell.data, '\n', cell.size))
        return !lines_would_be_rows(text, row->count);
    for (const char *special = "\"\r,;"; *special; special++) {
        if (memchr(cell.data, *special, cell.size))
            return true;
    }
    return cell.size == 0 || memchr(cell.data, '\t', cell.size) || span_trim(cell).size < cell.size;
}

static bool starts_windows_path(Span cell)
{
    return cell.size >= 3 && g_ascii_isalpha(cell.data[0]) && cell.data[1] == ':' &&
           cell.data[2] == '\\' && (cell.size == 3 || cell.data[3] != '\\');
}

static bool check_quotes(const CsvRow *row, Span text, Fault **fault)
{
    for (size_t i = 0; i < csv_row_listed(row); i++) {
        Span cell = value_span(row->cells[i].value);
        if (!row->cells[i].is_literal || has_reason_for_quotes(cell, row, text))
            continue;
        fault_set(fault, FAULT_BAD_INPUT, "the quotes around %s may be part of the text",
                  excerpt(cell).text);
        return fault_hint(fault, "set quote=none if they are, or quote='\"' if they are not");
    }
    return true;
}

static bool check_backslashes(TabDoubts doubts, const CsvRow *row, Fault **fault)
{
    if (doubts.of_nulls && grid_row_is_all_nulls(&(GridRow){ row->cells, csv_row_listed(row) }))
        return true;
    for (size_t i = 0; i < csv_row_listed(row); i++) {
        Span cell = value_span(row->cells[i].value);
        if (row->cells[i].is_literal)
            continue;
        if (doubts.of_nulls && span_equal(cell, span_of(ESCAPED_NULL))) {
            fault_set(fault, FAULT_BAD_INPUT, "cell %zu is \\N, which may stand for NULL", i + 1);
            return fault_hint(fault, "set format=text if psql or mysql wrote the input, or else "
                                     "null='\\N'");
        }
        if (doubts.of_quoting && text_may_be_escaped(cell) && !starts_windows_path(cell)) {
            fault_set(fault, FAULT_BAD_INPUT, "the backslashes in cell %zu may be escapes", i + 1);
            return fault_hint(fault, "set format=text if psql or mysql wrote the input; if they "
                                     "are plain text, set quote=none, or quote='\"' if cells "
                                     "are quoted");
        }
    }
    return true;
}

bool tab_doubts_check(TabDoubts doubts, const CsvRow *row, Span text, Fault **fault)
{
    if (doubts.of_quoting && memchr(text.data, '"', text.size) && !check_quotes(row, text, fault))
        return false;
    return !memchr(text.data, '\\', text.size) || check_backslashes(doubts, row, fault);
}
