/* Each row of a sheet, under its header, is a record. */
#include <inttypes.h>

#include "src/core/json.h"
#include "src/record/grid/grid.h"
#include "src/record/xlsx/cell.h"
#include "src/record/xlsx/sheet.h"
#include "src/record/xlsx/sheet_choice.h"
#include "src/record/xlsx/writer.h"

typedef struct {
    ReaderContext *context;
    Package *package; /* these four are NULL until the first read */
    Workbook *workbook;
    Sheet *sheet;
    GridReader *grid;
    GString *json;
} XlsxReader;

static void *xlsx_open(ReaderContext *context)
{
    XlsxReader *xlsx = g_new0(XlsxReader, 1);
    xlsx->context = context;
    xlsx->json = g_string_new(NULL);
    context->traits.strings_hold_json = true;
    return xlsx;
}

static void close_workbook(XlsxReader *xlsx)
{
    g_clear_pointer(&xlsx->grid, grid_reader_free);
    g_clear_pointer(&xlsx->sheet, sheet_free);
    g_clear_pointer(&xlsx->workbook, workbook_free);
    g_clear_pointer(&xlsx->package, package_free);
}

static void xlsx_close(void *state)
{
    XlsxReader *xlsx = state;
    close_workbook(xlsx);
    g_string_free(xlsx->json, true);
    g_free(xlsx);
}

static ParseResult read_row(void *sheet, GridRow *row, Fault **fault)
{
    return sheet_read_row(sheet, row, fault);
}

static bool open_workbook(XlsxReader *xlsx, Fault **fault)
{
    const char *wanted = xlsx->context->input.options->sheet;
    const WorkbookSheet *chosen = NULL;

    xlsx->package = package_open(xlsx->context, fault);
    if (xlsx->package)
        xlsx->workbook = workbook_read(xlsx->package, fault);
    if (xlsx->workbook)
        chosen = sheet_choose(xlsx->package, xlsx->workbook, wanted, fault);
    if (chosen)
        xlsx->sheet = sheet_open(xlsx->package, xlsx->workbook, chosen->part, fault);
    if (!xlsx->sheet) {
        close_workbook(xlsx);
        return false;
    }
    xlsx->grid =
        grid_reader_new(xlsx->context, (GridSource){ read_row, xlsx->sheet, .is_sparse = true });
    return true;
}

/* Otherwise the header's second row would be stored as a record. */
static bool check_header_ends_above(const XlsxReader *xlsx, int64_t line, Fault **fault)
{
    guint last_row = merges_reach_into(sheet_merges(xlsx->sheet), (guint)line);
    if (last_row == 0)
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "the header has cells that are merged down to row %u",
              last_row);
    fault_hint(fault, "set header_line=%u to take the names from that row", last_row);
    if (fault)
        (*fault)->line = line;
    return false;
}

static void refuse_faulty_cell(RecordBuilder *builder, guint index)
{
    Fault **fault = &builder->fault;
    Span text = value_span(builder->values[index]);
    Excerpt name = excerpt(builder->names[index]);

    if (span_equal(text, span_of(MISSING_RESULT))) {
        fault_set(fault, FAULT_BAD_INPUT, "%s has a formula, but no result", name.text);
        fault_hint(fault, "open the workbook in a spreadsheet, have it calculated, and save it");
    } else {
        fault_set(fault, FAULT_BAD_INPUT, "%s has the error %s in place of a value", name.text,
                  excerpt(text).text);
        fault_hint(fault, "mend the cell, or set null to %s to store NULL", excerpt(text).text);
    }
}

/*
 * Rejects are saved as JSON, which keeps numbers apart from text. A faulty cell is left without
 * quotes, so that its line is refused again until it is mended.
 */
static void spell_as_json(XlsxReader *xlsx, RecordBuilder *builder)
{
    GString *json = g_string_assign(xlsx->json, "{");

    for (guint i = 0; i < builder->count; i++) {
        Value value = builder->values[i];
        json_append_separator(json);
        json_append_string(json, builder->names[i]);
        g_string_append_c(json, ':');
        if (value.kind != VALUE_FAULTY) {
            value_append_json(json, value);
            continue;
        }
        g_string_append_c(json, '#');
        json_append_string(json, value_span(value));
        if (!builder->fault)
            refuse_faulty_cell(builder, i);
    }
    g_string_append_c(json, '}');
    builder->record.source = arena_copy(builder->arena, (Span){ json->str, json->len });
}

static ParseResult xlsx_next(void *state, Fault **fault)
{
    XlsxReader *xlsx = state;
    RecordBuilder *builder = &xlsx->context->builder;

    if (!xlsx->grid && !open_workbook(xlsx, fault))
        return PARSE_FAILED;
    ParseResult result = grid_reader_next(xlsx->grid, fault);
    if (result != PARSE_RECORD)
        return result;
    if (builder->record.number == 1) {
        xlsx->context->traits.prologue = NULL;
        xlsx->context->traits.epilogue = NULL;
        if (!check_header_ends_above(xlsx, builder->record.line, fault))
            return PARSE_FAILED;
    }
    if (builder->count > 0 || !builder->fault)
        spell_as_json(xlsx, builder);
    return PARSE_RECORD;
}

static int64_t xlsx_position(const void *state)
{
    const XlsxReader *xlsx = state;
    return xlsx->package ? package_position(xlsx->package) : 0;
}

/* The kinds that cannot be read are listed too, so that they are refused by name. */
const Format xlsx_format = {
    .name = "xlsx",
    .content_types = NAMES(XLSX_CONTENT_TYPE, "application/vnd.ms-excel.sheet.macroEnabled.12",
                           "application/vnd.ms-excel.sheet.binary.macroEnabled.12",
                           "application/vnd.oasis.opendocument.spreadsheet"),
    .extensions = NAMES("xlsx", "xlsm", "xls", "xlsb", "ods"),
    .binary = true,
    .has_header = true,
    .check = grid_check_options,
    .open = xlsx_open,
    .next = xlsx_next,
    .position = xlsx_position,
    .close = xlsx_close,
};
