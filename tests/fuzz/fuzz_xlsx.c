/*
 * The first byte picks the options, and what the rest is. Mostly it is a workbook's parts, with
 * form feeds between them, which are zipped here so that their checksums hold.
 */
#include <archive.h>
#include <archive_entry.h>

#include "src/core/json_scan.h"
#include "src/core/text.h"
#include "src/record/body_source.h"
#include "src/record/xlsx/writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    IS_ZIP = 0x80,
    IS_CELL = 0x40,
};

static const InputOptions choices[] = {
    { "xlsx" },
    { "xlsx", .sheet = "1", .header_line = 1 },
    { "xlsx", .sheet = "a", .columns = "id,b", .null = "#N/A", .empty = EMPTY_IS_ABSENT },
    { "xlsx", .sheet = "2", .header_line = 2, .skip_footer = 1 },
};

/* With what each holds if the input ends before it. */
static const char *const parts[][2] = {
    { "s.xml", "" },
    { "t.xml", "<sst><si><t>id</t></si><si><t>b</t></si></sst>" },
    { "y.xml", "<s><cellXfs><xf/><xf numFmtId='14'/><xf numFmtId='46'/></cellXfs></s>" },
    { "w.xml", "<workbook><sheets><sheet name='a' id='s'/></sheets></workbook>" },
    { "_rels/w.xml.rels", "<r><Relationship Id='s' Type='/worksheet' Target='s.xml'/>"
                          "<Relationship Id='u' Type='/worksheet' Target='u.xml'/>"
                          "<Relationship Id='t' Type='/sharedStrings' Target='t.xml'/>"
                          "<Relationship Id='y' Type='/styles' Target='y.xml'/></r>" },
    { "u.xml", "<w><sheetData/></w>" },
    { "_rels/.rels", "<r><Relationship Id='w' Type='/officeDocument' Target='w.xml'/></r>" },
};

static const InputLimits limits = { 1 << 20, 1 << 16, 16, 64 };

static la_ssize_t keep(struct archive *zip G_GNUC_UNUSED, void *body, const void *bytes,
                       size_t size)
{
    g_string_append_len(body, bytes, (gssize)size);
    return (la_ssize_t)size;
}

static void zip_parts(Span rest, GString *body)
{
    struct archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_set_options(zip, "zip:compression=store");
    archive_write_set_bytes_per_block(zip, 0);
    archive_write_open(zip, body, NULL, keep, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const char *end = memchr(rest.data, '\f', rest.size);
        size_t size = end ? (size_t)(end - rest.data) : rest.size;
        Span xml = size > 0 ? (Span){ rest.data, size } : span_of(parts[i][1]);
        size += end != NULL;
        rest = (Span){ rest.data + size, rest.size - size };

        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, parts[i][0]);
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, (la_int64_t)xml.size);
        archive_write_header(zip, entry);
        archive_write_data(zip, xml.data, xml.size);
        archive_entry_free(entry);
    }
    archive_write_free(zip);
}

static void check_record(const RecordCursor *cursor, const Record *record, Arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    JsonToken token;

    record_cursor_append_resendable(cursor, record, text);
    Span saved = arena_copy(arena, (Span){ text->str, text->len });
    g_assert(utf8_is_valid(saved));
    g_assert(record->fault || json_parse(saved, JSON_MAX_DEPTH, &token, NULL));
    for (guint i = 0; i < record->shape->count; i++)
        g_assert(record->values[i].kind != VALUE_BYTES);
}

static void read_workbook(Span body, const InputOptions *options)
{
    SpanSource source = span_source_of(body);
    g_autoptr(Fault) fault = NULL;
    g_autoptr(RecordCursor) cursor =
        source_open(&(Input){ &source.source, options, &limits }, &fault);
    g_autoptr(Chunk) chunk = chunk_new();

    while (!fault && !cursor->at_end) {
        size_t count;
        chunk_clear(chunk);
        bool was_read = record_cursor_read(cursor, chunk, 512, &fault);
        g_assert(was_read == !fault);
        const Record *records = chunk_records(chunk, &count);
        for (size_t i = 0; i < count; i++)
            check_record(cursor, &records[i], chunk_arena(chunk));
    }
}

/* Any text that the writer takes must be read back as it was. */
static void check_round_trip(Span text, XlsxKind kind)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(XlsxWriter) writer = xlsx_writer_new((XlsxColumn[]){ { "a" }, { "b" } }, 2, NULL);
    xlsx_writer_add_cell(writer, XLSX_DECIMAL, span_of("1"), NULL);
    if (text.size > (size_t)limits.max_record / 2 ||
        !xlsx_writer_add_cell(writer, kind, text, NULL))
        return;
    xlsx_writer_end_row(writer, body);
    xlsx_writer_finish(writer, body, NULL);

    SpanSource source = span_source_of((Span){ body->str, body->len });
    g_autoptr(RecordCursor) cursor =
        source_open(&(Input){ &source.source, &choices[1], &limits }, NULL);
    g_autoptr(Chunk) chunk = chunk_new();
    size_t count;
    record_cursor_read(cursor, chunk, 512, NULL);
    const Record *record = chunk_records(chunk, &count);
    g_assert(count == 1 && span_equal(value_span(record->values[1]), text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    Span rest = { (const char *)data + 1, size - 1 };
    const InputOptions *options = &choices[data[0] % G_N_ELEMENTS(choices)];

    if (data[0] & IS_ZIP) {
        read_workbook(rest, options);
    } else if (data[0] & IS_CELL) {
        check_round_trip(rest, data[0] & 1 ? XLSX_QUOTED_TEXT : XLSX_TEXT);
    } else {
        g_autoptr(GString) body = g_string_new(NULL);
        zip_parts(rest, body);
        read_workbook((Span){ body->str, body->len }, options);
    }
    return 0;
}
