/* Strings are inline, since a table of shared ones would grow with the rows. */
#include "src/record/xlsx/writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <math.h>
#include <time.h>

#include "src/core/text.h"
#include "src/record/xlsx/escape.h"
#include "src/record/xlsx/reference.h"
#include "src/record/xlsx/serial.h"
#include "src/record/xlsx/sheet_limits.h"
#include "src/record/xlsx/template.h"

#define OTHER_FORMAT_HINT "use format=csv, which has no such limit"

/* Excel refuses Zip64 as libarchive streams it, so a part must stay under 4 GiB. */
static const char zip_options[] = "zip:!zip64,zip:compression-level=1";
static const uint64_t MAX_UNPACKED_SIZE = 4000000000;

enum {
    PACK_SIZE = 64 * 1024,
    MAX_COLUMN_WIDTH = 60,
};

typedef struct {
    const char *name;
    ColumnLetters letters;
} WrittenColumn;

struct XlsxWriter {
    struct archive *zip;
    GString *xml;    /* not yet packed */
    GString *packed; /* not yet handed over */
    uint64_t unpacked_size;
    guint row;
    guint column;
    char row_digits[sizeof "4294967295"];
    WrittenColumn columns[];
};

static la_ssize_t keep_packed(struct archive *zip G_GNUC_UNUSED, void *packed, const void *bytes,
                              size_t size)
{
    g_string_append_len(packed, bytes, (gssize)size);
    return (la_ssize_t)size;
}

static bool check_zip(const XlsxWriter *writer, bool succeeded, Fault **fault)
{
    return succeeded || fault_set(fault, FAULT_UNAVAILABLE, "cannot pack the workbook: %s",
                                  archive_error_string(writer->zip));
}

static bool open_zip(XlsxWriter *writer, Fault **fault)
{
    archive_write_set_format_zip(writer->zip);
    archive_write_set_bytes_in_last_block(writer->zip, 1);
    if (!check_zip(writer, archive_write_set_options(writer->zip, zip_options) == ARCHIVE_OK,
                   fault))
        return false;
    int status = archive_write_open(writer->zip, writer->packed, NULL, keep_packed, NULL);
    return check_zip(writer, status == ARCHIVE_OK, fault);
}

static bool pack_xml(XlsxWriter *writer, Fault **fault)
{
    writer->unpacked_size += writer->xml->len;
    if (writer->unpacked_size > MAX_UNPACKED_SIZE) {
        fault_set(fault, FAULT_TOO_LARGE, "the sheet would be over 4 GB unpacked");
        return fault_hint(fault, OTHER_FORMAT_HINT);
    }
    la_ssize_t count = archive_write_data(writer->zip, writer->xml->str, writer->xml->len);
    g_string_truncate(writer->xml, 0);
    return check_zip(writer, count >= 0, fault);
}

/* Starts a part with the XML that is waiting. */
static bool start_part(XlsxWriter *writer, const char *name, Fault **fault)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_mtime(entry, time(NULL), 0);
    int status = archive_write_header(writer->zip, entry);
    archive_entry_free(entry);
    return check_zip(writer, status == ARCHIVE_OK, fault) && pack_xml(writer, fault);
}

static bool write_template(XlsxWriter *writer, Fault **fault)
{
    for (const TemplatePart *part = xlsx_template_parts; part->name; part++) {
        g_string_append(writer->xml, part->xml);
        if (!start_part(writer, part->name, fault))
            return false;
    }
    xlsx_template_append_styles(writer->xml);
    return start_part(writer, XLSX_STYLES_PART, fault);
}

/* A date or number that is wider than its column would show as ####. */
static void append_sheet_start(GString *xml, const XlsxColumn *columns, guint count)
{
    g_string_append(xml, XLSX_DECLARATION
                    "<worksheet " XLSX_NAMESPACE "><sheetViews><sheetView workbookViewId=\"0\">"
                    "<pane ySplit=\"1\" topLeftCell=\"A2\" activePane=\"bottomLeft\" "
                    "state=\"frozen\"/></sheetView></sheetViews>");
    for (guint i = 0; i < count; i++) {
        guint name_width = (guint)MIN(g_utf8_strlen(columns[i].name, -1), MAX_COLUMN_WIDTH);
        g_string_append_printf(
            xml, "%s<col min=\"%u\" max=\"%u\" width=\"%u\" customWidth=\"1\"/>%s",
            i == 0 ? "<cols>" : "", i + 1, i + 1, MAX(columns[i].width, name_width) + 2,
            i + 1 == count ? "</cols>" : "");
    }
    g_string_append(xml, "<sheetData>");
}

static void start_row(XlsxWriter *writer)
{
    g_snprintf(writer->row_digits, sizeof writer->row_digits, "%u", writer->row);
    g_string_append(writer->xml, "<row r=\"");
    g_string_append(writer->xml, writer->row_digits);
    g_string_append(writer->xml, "\">");
}

static void end_row(XlsxWriter *writer)
{
    if (writer->column > 0)
        g_string_append(writer->xml, "</row>");
    writer->row++;
    writer->column = 0;
}

/* `rest` ends the tag, and opens those within it. */
static void start_cell(XlsxWriter *writer, int style, const char *rest)
{
    GString *xml = writer->xml;
    g_string_append(xml, "<c r=\"");
    g_string_append(xml, writer->columns[writer->column].letters.text);
    g_string_append(xml, writer->row_digits);
    g_string_append(xml, "\" s=\"");
    if (style >= 10)
        g_string_append_c(xml, (char)('0' + style / 10));
    g_string_append_c(xml, (char)('0' + style % 10));
    g_string_append_c(xml, '"');
    g_string_append(xml, rest);
}

static size_t utf16_length(Span text)
{
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) {
        guchar byte = (guchar)text.data[i];
        length += (size_t)((byte & 0xC0) != 0x80) + (byte >= 0xF0);
    }
    return length;
}

static bool check_text(const XlsxWriter *writer, Span text, Fault **fault)
{
    const char *name = writer->columns[writer->column].name;

    if (!utf8_is_valid(text))
        return fault_set(fault, FAULT_BAD_VALUE, "%s in row %u of the sheet is not valid UTF-8",
                         QUOTED(name), writer->row);
    if (text.size <= SHEET_MAX_CELL_LENGTH || utf16_length(text) <= SHEET_MAX_CELL_LENGTH)
        return true;
    fault_set(fault, FAULT_TOO_LARGE,
              "%s in row %u of the sheet has %zu characters, and a cell holds at most %d",
              QUOTED(name), writer->row, utf16_length(text), SHEET_MAX_CELL_LENGTH);
    return fault_hint(fault, OTHER_FORMAT_HINT);
}

static bool write_text(XlsxWriter *writer, Span text, int style, bool is_quoted, Fault **fault)
{
    if (!check_text(writer, text, fault))
        return false;
    bool is_padded = text.size > 0 &&
                     (g_ascii_isspace(text.data[0]) || g_ascii_isspace(text.data[text.size - 1]));
    start_cell(writer, style, " t=\"inlineStr\"><is>");
    g_string_append(writer->xml, is_padded ? "<t xml:space=\"preserve\">" : "<t>");
    xlsx_append_escaped(writer->xml, text, is_quoted);
    g_string_append(writer->xml, "</t></is></c>");
    return true;
}

/* Those of the mantissa, without the zeros that start it or that end its fraction. */
static size_t count_digits(const char *number)
{
    size_t end = strcspn(number, "eE");
    const char *point = memchr(number, '.', end);
    while (point && number[end - 1] == '0')
        end--;
    size_t count = 0;
    for (size_t i = strspn(number, "-0."); i < end; i++)
        count += number[i] != '.';
    return count;
}

/* The style that shows the number as it is; -1 if a sheet would not keep it. */
static int number_style(XlsxKind kind, Span text)
{
    char number[sizeof "-." + SHEET_DIGITS + SHEET_MAX_DECIMALS] = "";
    if (text.size == 0 || text.size >= sizeof number)
        return -1;
    memcpy(number, text.data, text.size);
    if (strspn(number, kind == XLSX_FLOAT ? "-.+eE" G_CSET_DIGITS : "-." G_CSET_DIGITS) < text.size)
        return -1;
    size_t digits = count_digits(number);
    if (digits > SHEET_DIGITS || (digits == 0 && *number == '-'))
        return -1;

    if (kind == XLSX_FLOAT) {
        double size = strpbrk(number, "eE") ? fabs(g_ascii_strtod(number, NULL)) : 1;
        return size >= 1e-307 && size < 1e308 ? STYLE_GENERAL : -1;
    }
    const char *point = strchr(number, '.');
    int decimals = point ? (int)strlen(point + 1) : 0;
    return decimals <= SHEET_MAX_DECIMALS ? STYLE_DECIMAL + decimals : -1;
}

static bool write_number(XlsxWriter *writer, XlsxKind kind, Span text)
{
    int style = number_style(kind, text);
    if (style < 0)
        return false;
    start_cell(writer, style, "><v>");
    g_string_append_len(writer->xml, text.data, (gssize)text.size);
    g_string_append(writer->xml, "</v></c>");
    return true;
}

static bool write_time(XlsxWriter *writer, Span text)
{
    static const int styles[] = {
        [SERIAL_DATE] = STYLE_DATE,
        [SERIAL_TIME] = STYLE_TIME,
        [SERIAL_TIMESTAMP] = STYLE_TIMESTAMP,
        [SERIAL_INSTANT] = STYLE_INSTANT,
    };
    Serial serial;
    if (!serial_from_text(text, &serial))
        return false;
    start_cell(writer, styles[serial.kind] + (serial.milliseconds % 1000 != 0), "><v>");
    serial_append_number(writer->xml, serial);
    g_string_append(writer->xml, "</v></c>");
    return true;
}

static bool write_boolean(XlsxWriter *writer, Span text)
{
    bool is_true = span_equal(text, span_of("true"));
    if (!is_true && !span_equal(text, span_of("false")))
        return false;
    start_cell(writer, STYLE_GENERAL, is_true ? " t=\"b\"><v>1</v></c>" : " t=\"b\"><v>0</v></c>");
    return true;
}

/* False, with nothing written, if the value has to be text. */
static bool write_typed(XlsxWriter *writer, XlsxKind kind, Span text)
{
    switch (kind) {
    case XLSX_EMPTY:
        return true;
    case XLSX_BOOLEAN:
        return write_boolean(writer, text);
    case XLSX_DECIMAL:
    case XLSX_FLOAT:
        return write_number(writer, kind, text);
    case XLSX_TIME:
        return write_time(writer, text);
    default:
        return false;
    }
}

bool xlsx_writer_add_cell(XlsxWriter *writer, XlsxKind kind, Span text, Fault **fault)
{
    int text_style = writer->row == 1 ? STYLE_HEADER : STYLE_TEXT;

    if (writer->row > SHEET_MAX_ROWS) {
        fault_set(fault, FAULT_TOO_LARGE, "a sheet holds at most %d rows under its header",
                  SHEET_MAX_ROWS - 1);
        return fault_hint(fault, OTHER_FORMAT_HINT);
    }
    if (writer->column == 0)
        start_row(writer);
    if (!write_typed(writer, kind, text) &&
        !write_text(writer, text, text_style, kind == XLSX_QUOTED_TEXT, fault))
        return false;
    writer->column++;
    return writer->xml->len < PACK_SIZE || pack_xml(writer, fault);
}

static void hand_over(XlsxWriter *writer, GString *output)
{
    g_string_append_len(output, writer->packed->str, (gssize)writer->packed->len);
    g_string_truncate(writer->packed, 0);
}

void xlsx_writer_end_row(XlsxWriter *writer, GString *output)
{
    end_row(writer);
    hand_over(writer, output);
}

static bool start_sheet(XlsxWriter *writer, const XlsxColumn *columns, guint count, Fault **fault)
{
    append_sheet_start(writer->xml, columns, count);
    if (!start_part(writer, XLSX_SHEET_PART, fault))
        return false;
    for (guint i = 0; i < count; i++) {
        writer->columns[i] = (WrittenColumn){ columns[i].name, reference_letters(i) };
        if (!xlsx_writer_add_cell(writer, XLSX_TEXT, span_of(columns[i].name), fault))
            return false;
    }
    end_row(writer);
    return true;
}

XlsxWriter *xlsx_writer_new(const XlsxColumn *columns, guint count, Fault **fault)
{
    if (count > SHEET_MAX_COLUMNS) {
        fault_set(fault, FAULT_TOO_LARGE, "a sheet holds at most %d columns", SHEET_MAX_COLUMNS);
        fault_hint(fault, OTHER_FORMAT_HINT);
        return NULL;
    }
    g_autoptr(XlsxWriter) writer = g_malloc(sizeof *writer + count * sizeof *writer->columns);
    *writer = (XlsxWriter){ archive_write_new(), g_string_new(NULL), g_string_new(NULL), .row = 1 };
    if (!open_zip(writer, fault) || !write_template(writer, fault) ||
        !start_sheet(writer, columns, count, fault))
        return NULL;
    return g_steal_pointer(&writer);
}

bool xlsx_writer_finish(XlsxWriter *writer, GString *output, Fault **fault)
{
    g_string_append(writer->xml, "</sheetData></worksheet>");
    if (!pack_xml(writer, fault) ||
        !check_zip(writer, archive_write_close(writer->zip) == ARCHIVE_OK, fault))
        return false;
    hand_over(writer, output);
    return true;
}

void xlsx_writer_free(XlsxWriter *writer)
{
    archive_write_free(writer->zip);
    g_string_free(writer->xml, true);
    g_string_free(writer->packed, true);
    g_free(writer);
}
