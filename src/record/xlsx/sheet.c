#include "src/record/xlsx/sheet.h"

#include "src/core/text.h"
#include "src/record/xlsx/cell.h"
#include "src/record/xlsx/part.h"
#include "src/record/xlsx/reference.h"
#include "src/record/xlsx/sheet_limits.h"
#include "src/record/xlsx/styles.h"

enum {
    DEPTH_OF_SHEET_DATA = 2,
    DEPTH_OF_ROW,
    DEPTH_OF_CELL,
    DEPTH_OF_VALUE,
};

struct Sheet {
    Package *package;
    const Workbook *workbook;
    GArray *formats; /* by style */
    SharedStrings *strings;
    Merges *merges;
    Part *part;

    guint row;
    guint next_column;
    StoredCell stored;
    GArray *cells; /* of GridCell. They get their data at the row's end, as `text` may move */
    GString *text; /* theirs, each followed by a tab */
};

static bool start_row(Sheet *sheet, const PartElement *element, Fault **fault)
{
    const char *name = element_attribute(element, "r");
    guint row = sheet->row + 1;

    if (name && (!parse_index(name, &row) || row <= sheet->row))
        return fail_for_damage(fault, "the row %s is out of order", QUOTED(name));
    sheet->row = row;
    sheet->next_column = 0;
    return true;
}

static bool move_to_cell(Sheet *sheet, const char *name, Fault **fault)
{
    guint column = sheet->next_column;
    guint row;

    if (name ? !reference_read(name, &column, &row) : column >= SHEET_MAX_COLUMNS)
        return fail_for_damage(fault, "a cell lies outside the sheet");
    if (column < sheet->next_column)
        return fail_for_damage(fault, "the cell %s is out of order", QUOTED(name));
    sheet->next_column = column + 1;
    return true;
}

static bool start_cell(Sheet *sheet, const char **attributes, Fault **fault)
{
    const char *name = NULL;
    const char *type = NULL;
    guint style = 0;

    /* In one pass, since this is where most of the time goes. */
    for (const char **pair = attributes; *pair; pair += 2) {
        char letter = pair[0][1] == '\0' ? pair[0][0] : '\0';
        if (letter == 'r')
            name = pair[1];
        else if (letter == 't')
            type = pair[1];
        else if (letter == 's' && !parse_index(pair[1], &style))
            style = 0;
    }
    StoredCell *stored = &sheet->stored;
    *stored = (StoredCell){ .value = g_string_truncate(stored->value, 0) };
    if (style < sheet->formats->len)
        stored->format = g_array_index(sheet->formats, NumberFormat, style);
    if (!stored_type_parse(type, &stored->type))
        return fail_for_damage(fault, "a cell has the unknown type %s", QUOTED(type));
    return move_to_cell(sheet, name, fault);
}

static void start_value(StoredCell *stored, const PartElement *element)
{
    if (element_is(element, "is")) {
        stored->type = STORED_INLINE_STRING;
        stored->has_value = true;
        part_capture_string(element->part, g_string_truncate(stored->value, 0));
    } else if (element_is(element, "v") && !stored->has_value) {
        stored->has_value = true;
        part_capture_text(element->part, stored->value);
    } else {
        stored->has_formula |= element_is(element, "f");
        part_skip_element(element->part);
    }
}

static bool on_sheet_start(void *state, const PartElement *element, Fault **fault)
{
    Sheet *sheet = state;

    if (element->depth == DEPTH_OF_VALUE)
        start_value(&sheet->stored, element);
    else if (element->depth == DEPTH_OF_CELL && element_is(element, "c"))
        return start_cell(sheet, element->attributes, fault);
    else if (element->depth == DEPTH_OF_ROW && element_is(element, "row"))
        return start_row(sheet, element, fault);
    else if (element->depth > 1 &&
             (element->depth != DEPTH_OF_SHEET_DATA || !element_is(element, "sheetData")))
        part_skip_element(element->part);
    return true;
}

static bool end_cell(Sheet *sheet, const Part *part, Fault **fault)
{
    const InputLimits *limits = package_limits(sheet->package);
    const StoredCell *stored = &sheet->stored;
    size_t start = sheet->text->len;
    ValueKind kind;

    if (!stored_cell_decode(stored, sheet->workbook, sheet->strings, sheet->text, &kind, fault))
        return false;
    size_t size = sheet->text->len - start;
    /* As in CSV, a writer can say that text is no marker of NULL, and that it is really blank. */
    bool is_blank = span_trim((Span){ sheet->text->str + start, size }).size == 0;
    bool is_literal = stored->type == STORED_INLINE_STRING && stored->has_value &&
                      (is_blank || part_string_had_escapes(part));
    if (size == 0 && !is_literal)
        return true;
    if (!check_field_count(sheet->next_column, limits, fault) ||
        !check_record_size(sheet->text->len, limits, fault) ||
        !package_reserve(sheet->package, sheet->text->len, fault))
        return false;
    *row_cell_at(sheet->cells, sheet->next_column - 1) =
        (GridCell){ { "", (uint32_t)size, size == 0 ? VALUE_UNTYPED : kind }, is_literal };
    if (size > 0)
        g_string_append_c(sheet->text, '\t');
    return true;
}

static bool on_sheet_end(void *state, const PartElement *element, Fault **fault)
{
    Sheet *sheet = state;

    if (element->depth == DEPTH_OF_CELL)
        return end_cell(sheet, element->part, fault);
    if (element->depth == DEPTH_OF_ROW && sheet->cells->len > 0)
        part_pause(element->part);
    return true;
}

Sheet *sheet_open(Package *package, const Workbook *workbook, const char *part, Fault **fault)
{
    g_autoptr(Sheet) sheet = g_new(Sheet, 1);
    *sheet = (Sheet){
        .package = package,
        .workbook = workbook,
        .stored.value = g_string_new(NULL),
        .cells = g_array_new(false, false, sizeof(GridCell)),
        .text = g_string_new(NULL),
    };
    PartHandlers handlers = { on_sheet_start, on_sheet_end, sheet };

    sheet->formats = styles_read(package, workbook->styles_part, fault);
    if (sheet->formats)
        sheet->strings = shared_strings_read(package, workbook->strings_part, fault);
    if (sheet->strings)
        sheet->merges = merges_read(package, part, fault);
    if (sheet->merges)
        sheet->part = part_open(package, part, handlers, fault);
    return sheet->part ? g_steal_pointer(&sheet) : NULL;
}

void sheet_free(Sheet *sheet)
{
    g_clear_pointer(&sheet->part, part_free);
    g_clear_pointer(&sheet->merges, merges_free);
    g_clear_pointer(&sheet->strings, shared_strings_free);
    g_clear_pointer(&sheet->formats, g_array_unref);
    g_string_free(sheet->stored.value, true);
    g_array_unref(sheet->cells);
    g_string_free(sheet->text, true);
    g_free(sheet);
}

static bool finish_row(Sheet *sheet, Fault **fault)
{
    const char *text = sheet->text->str;
    for (guint i = 0; i < sheet->cells->len; i++) {
        Value *value = &g_array_index(sheet->cells, GridCell, i).value;
        value->data = text;
        text += value->size + (value->size > 0);
    }
    return merges_fill_row(sheet->merges, sheet->row, sheet->cells, fault);
}

ParseResult sheet_read_row(Sheet *sheet, GridRow *row, Fault **fault)
{
    g_array_set_size(sheet->cells, 0);
    g_string_truncate(sheet->text, 0);
    if (!part_parse(sheet->part, fault) || (sheet->cells->len > 0 && !finish_row(sheet, fault))) {
        if (fault)
            (*fault)->line = sheet->row;
        return PARSE_FAILED;
    }
    *row = (GridRow){
        .cells = (const GridCell *)sheet->cells->data,
        .count = sheet->cells->len,
        .line = sheet->row,
        .source = { sheet->text->str, sheet->text->len },
    };
    return sheet->cells->len > 0 ? PARSE_RECORD : PARSE_END;
}

const Merges *sheet_merges(const Sheet *sheet)
{
    return sheet->merges;
}
