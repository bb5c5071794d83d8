/* Each case is an input and a transcript of what reading it gives. */
#include <inttypes.h>

#include "src/core/option.h"
#include "src/record/body_source.h"
#include "src/record/json_records.h"
#include "src/record/memory_budget.h"
#include "tests/unit/unit.h"

typedef struct {
    InputOptions options;
    Span input;
    /* A line a record: its fields, or `!` and the line and message of its fault; `!!` is fatal. */
    const char *transcript;
    InputLimits limits;
} Case;

#define TEXT(literal)                                                                              \
    {                                                                                              \
        literal, sizeof literal - 1                                                                \
    }

/* clang-format off */
static const Case json_cases[] = {
    { { 0 }, TEXT(""), "" },
    { { 0 }, TEXT("\xEF\xBB\xBF [ ] \n"), "" },
    { { 0 }, TEXT("{\"a\":9007199254740993,\"b\":-1.50e+3}{}\r\n\r\n{\"a\":null,\"b\":[1, {}]}"),
      "1 a=9007199254740993 b=-1.50e+3\n1\n3 a=null b=[1, {}]\n" },
    { { 0 }, TEXT("[\n {\"a\": true},\n 7,\n {\"\\u0061\": \"\\ud83d\\ude00\\u0000\\/\\n\"}\n]"),
      "2 a=true\n!3 a record must be a JSON object, not \"7\"\n4 a=\"😀\\u0000/\\n\"\n" },
    { { 0 }, TEXT("{\"a\":1,\n{\"a\":\n{\"a\":3}\n[INFO] x\n{\"a\":05}\n{\"a\":6},\n{\"a\":\"7"),
      "!1 invalid JSON: expected the rest of the record, but the line ends\n"
      "!2 invalid JSON: expected the rest of the record, but the line ends\n"
      "3 a=3\n"
      "!4 invalid JSON: expected a value at \"INFO] x\"\n"
      "!5 invalid JSON: expected a comma or } at \"5}\"\n"
      "!6 invalid JSON: expected the end of the line at \",\"\n"
      "!7 invalid JSON: expected a closing quote, but the input ends\n" },
    /* The inner line must not be taken for a record. */
    { { 0 }, TEXT("{\"a\": x, \"b\": [\n  {\"c\": 1}\n]}"),
      "!!1 invalid JSON: expected a value at \"x, \\\"b\\\": [\"\n" },
    { { 0 }, TEXT("[{\"a\":1},\n{\"a\":2}"),
      "1 a=1\n2 a=2\n!!2 invalid JSON: expected a comma or ], but the input ends\n" },
    { { 0 }, TEXT("{\"a\":1,\"a\":2}\n{\"a\":\"\\ud83d\"}\n{\"a\":\"\xC0\x80\"}\n{\"\\u0000\":1}"),
      "!1 the field \"a\" is given twice\n"
      "!2 the string \"\\\\ud83d\" has half of a surrogate pair\n"
      "!3 the byte 0xC0 is not valid UTF-8\n"
      "!4 the field name \"\\u0000\" holds a NUL\n" },
    { { .data_path = "/x/a~1b" },
      TEXT("{\"n\":[1],\"x\":{\"a/b\":[{\"a\":1},{\"a\":2}],\"m\":2}}\n{\"x\":{\"a/b\":{\"a\":3}}}\n"
           "{\"x\":1}\n[{\"x\":{\"a/b\":{\"a\":4}}}]"),
      "1 a=1\n1 a=2\n2 a=3\n!3 there is nothing at data_path \"/x/a~1b\": where it looks for "
      "\"a/b\", there is no object\n4 a=4\n" },
    { { .data_path = "/1" }, TEXT("[{\"page\":1},[{\"a\":1}]]"), "1 a=1\n" },
    { { .delete_field = "gone" }, TEXT("{\"id\":1}\n{\"gone\":{\"id\":1}}"),
      "1 id=1\n2 delete id=1\n" },
    { { 0 }, TEXT("{\"a\":[1]}\n{\"a\":[[1]]}"), "1 a=[1]\n!!2 a record is nested over 2 deep\n",
      { .max_depth = 2 } },
    { { 0 }, TEXT("{\"a\":1}\n{\"a\":1,\"b\":2}"), "1 a=1\n!!2 a record has over 1 fields\n",
      { .max_fields = 1 } },
    { { 0 }, TEXT("[{\"a\":1},{\"a\":12}]"), "1 a=1\n!!1 a record is over 7 bytes\n",
      { .max_record = 7 } },
};

static const Case csv_cases[] = {
    { { "csv" }, TEXT(""), "" },
    { { "csv" }, TEXT("id,name\n"), "" },
    { { "csv" }, TEXT("id,name\r\n1,\"a,\"\"b\"\"\r\nc\"\r\n2,\r\n3,\"\"\r\n4, 5\" disk \r\n5, \"x\" "),
      "2 id=\"1\" name=\"a,\\\"b\\\"\\r\\nc\"\n4 id=\"2\" name=null\n5 id=\"3\" name=\"\"\n"
      "6 id=\"4\" name=\" 5\\\" disk \"\n7 id=\"5\" name=\"x\"\n" },
    { { "csv" }, TEXT("Sales, by \"month;\n\n ID ;Name;\n1;a,b;\n;;\n2;c;d\n"),
      "4 ID=\"1\" Name=\"a,b\"\n6 ID=\"2\" Name=\"c\" column_3=\"d\"\n" },
    { { "csv" }, TEXT("id\tname\r1\ta\r\r2\tb\r"), "2 id=\"1\" name=\"a\"\n4 id=\"2\" name=\"b\"\n" },
    { { "csv" }, TEXT("name\na;b\nc;d\n"), "2 name=\"a;b\"\n3 name=\"c;d\"\n" },
    { { "csv" }, TEXT("id, name\n1, a b\n2, \n"), "2 id=\"1\" name=\"a b\"\n3 id=\"2\" name=null\n" },
    { { "csv" }, TEXT("Title\nx|y\n1|2\n"), "3 x=\"1\" y=\"2\"\n" },
    { { "csv" }, TEXT("id,name\n1\n2,b,c\n3,\"d\"e\n4,f\n5,\"g\n6,h\n"),
      "!2 the row has 1 cell, but there are names for 2\n"
      "!3 the row has 3 cells, but there are names for 2\n"
      "!4 cell 2 has text after its closing quote\n"
      "5 id=\"4\" name=\"f\"\n!!6 the quote that opens cell 2 is never closed\n" },
    { { "csv" }, TEXT("id,id\n1,2"), "2 id=\"1\" id_2=\"2\"\n" },
    { { "csv", .null = "NULL", .empty = EMPTY_IS_ABSENT }, TEXT("id,name\n,NULL\n\"\",\"NULL\""),
      "2 name=null\n3 id=\"\" name=\"NULL\"\n" },
    { { "csv", .columns = "x, y" }, TEXT("1,a;2\n"), "1 x=\"1\" y=\"a;2\"\n" },
    { { "csv", .columns = "x,y" }, TEXT("x;y\n1;2\n"), "2 x=\"1\" y=\"2\"\n" },
    { { "csv", .columns = "x,y", .header_line = 2, .delimiter = ":" }, TEXT("t\na:a\n1:2\n"),
      "3 x=\"1\" y=\"2\"\n" },
    { { "csv", .header_line = 3 }, TEXT("id\n"), "!!0 header_line is 3, but the input ends before it\n" },
    { { "csv" }, TEXT("id,name\n1,\"\ncaf\xE9\"\n"), "!3 the byte 0xE9 is not valid UTF-8\n" },
    { { "csv", .encoding = "windows-1252" }, TEXT("id,name\n1,\x80\xE9\n2,\x81\n"),
      "2 id=\"1\" name=\"€é\"\n!!3 the byte 0x81 is not valid windows-1252 here\n" },
    { { "csv", .encoding = "latin1" }, TEXT("\xFF\xFEi\0d\0\n\0\xAC\x20"), "2 id=\"€\"\n" },
    { { "csv" }, TEXT("i\0d\0"), "!!1 the input starts with a NUL byte, so it is not UTF-8 text\n" },
    { { "csv" }, TEXT("\x1F\x8B\x08"), "!!1 the input is gzip, not text\n" },
};

#define FIELD(name, type, rest) "{\"field\":\"" name "\",\"type\":\"" type "\"" rest "}"
#define NAMED(name) ",\"name\":\"" name "\""

static const Case debezium_cases[] = {
    { { "debezium", .event_fields = "source.table" },
      TEXT("{\"op\":\"u\",\"after\":{\"a\":1,\"b\":\"__debezium_unavailable_value\"},"
           "\"source\":{\"table\":\"t\"}}\n"
           "{\"op\":\"d\",\"before\":{\"a\":{\"scale\":2,\"value\":\"/w==\"}},\"after\":null}\n"
           "null\n{\"schema\":null,\"payload\":null}\n{\"ts_ms\":5}\n{\"a\":1,\"__deleted\":\"true\"}\n"
           "{\"op\":\"d\",\"before\":null}\n{\"op\":\"t\",\"source\":{}}\n"),
      "1 upsert a=1 source.table=\"t\"\n2 delete a=-0.01\n3 nothing\n4 nothing\n5 nothing\n"
      "6 delete a=1\n!7 the event has no row in \"before\"\n"
      "!8 the event is a truncate, which is not applied\n" },
    { { "debezium" },
      TEXT("{\"schema\":{\"fields\":[" FIELD("after", "struct", ",\"fields\":["
           FIELD("d", "int32", NAMED("io.debezium.time.Date")) ","
           FIELD("t", "int64", NAMED("io.debezium.time.MicroTime")) ","
           FIELD("s", "int64", NAMED("io.debezium.time.NanoTimestamp")) ","
           FIELD("n", "bytes", NAMED("org.apache.kafka.connect.data.Decimal")
                 ",\"parameters\":{\"scale\":\"2\"}") ","
           FIELD("f", "bytes", NAMED("io.debezium.data.Bits") ",\"parameters\":{\"length\":\"10\"}") ","
           FIELD("l", "array", ",\"items\":{\"name\":\"io.debezium.time.Date\"}") ","
           FIELD("b", "bytes", "") "]") "]},\"payload\":{\"op\":\"c\",\"after\":"
           "{\"d\":19783,\"t\":-90000000001,\"s\":-1,\"n\":\"/wAAAAAAAAAA\",\"f\":\"AQI=\","
           "\"l\":[0,null],\"b\":\"AP8=\"}}}"),
      "1 upsert d=\"2024-03-01\" t=\"-25:00:00.000001\" s=\"1969-12-31T23:59:59.999999999\" "
      "n=-184467440737095516.16 f=\"b1000000001\" l=[\"1970-01-01\",null] b=bytes:\"AP8=\"\n" },
};

static const Case xml_cases[] = {
    { { "xml" },
      TEXT("<!DOCTYPE r [<!ENTITY e 'E'>]><r xmlns:p='u'>\n<p:o id='1'>\n <p:s>a&amp;&e;<![CDATA[<]]></p:s>"
           "<n xsi:nil='true'/><t>1</t><e/><t>2</t><m c='x'>5</m></p:o>\n<o>text</o></r>"),
      "2 id=\"1\" s=\"a&E<\" n=null t=[\"1\",\"2\"] e=null m={\"c\":\"x\",\"value\":\"5\"}\n"
      "!4 the element \"o\" has no children or attributes\n" },
    { { "xml", .record_element = "o" },
      TEXT("<?xml version='1.0' encoding='windows-1252'?><r><x/><l><o a='\x80'/></l></r>"),
      "1 a=\"€\"\n" },
    { { "xml", .record_element = "p" }, TEXT("<r><o a='1'/></r>"), "!!0 the XML has no element \"p\"\n" },
    { { "xml" }, TEXT("<!DOCTYPE r [<!ENTITY e SYSTEM 'other.txt'>]>\n<r><o><a>&e;</a></o></r>"),
      "!!2 the XML refers to an external entity or DTD\n" },
    { { "xml" }, TEXT("<!DOCTYPE r SYSTEM 'other.dtd'><r><o a='&e;'/></r>"),
      "!!1 the XML refers to an external entity or DTD\n" },
    { { "xml" }, TEXT("<r><o a='1'/>\n<o>"), "1 a=\"1\"\n!!2 invalid XML at column 4: it ends early\n" },
};

static const Case line_cases[] = {
    { { "syslog" },
      TEXT("<165>1 2026-03-01T09:00:00.5Z h app - ID7 [a@1 k=\"\\\"\\]\" k=\"2\"][b] \xEF\xBB\xBFhi\r\n\n"
           "<34>Mar  1 2026 09:00:00 h su[7]: no: way\n"
           "2026-03-01T09:00:00+01:00 h just text\n<192>x\nhello\n"),
      "1 priority=165 facility=20 severity=5 timestamp=\"2026-03-01T09:00:00.5Z\" hostname=\"h\" "
      "app_name=\"app\" procid=null msgid=\"ID7\" "
      "structured_data={\"a@1\":{\"k\":[\"\\\"]\",\"2\"]},\"b\":{}} message=\"hi\"\n"
      "3 priority=34 facility=4 severity=2 timestamp=\"2026-03-01T09:00:00\" hostname=\"h\" "
      "app_name=\"su\" procid=\"7\" message=\"no: way\"\n"
      "4 timestamp=\"2026-03-01T09:00:00+01:00\" hostname=\"h\" message=\"just text\"\n"
      "!5 invalid syslog: expected a priority from <0> to <191> at \">x\"\n"
      "!6 invalid syslog: expected a timestamp at \"hello\"\n" },
    { { "regex", .pattern = "^(?<a>\\w+)(?: (?P<n>\\S+))?(?<!x)$", .null = "-" },
      TEXT("é 1\r\nb\nc -\n?\n"),
      "1 a=\"é\" n=\"1\"\n2 a=\"b\" n=null\n3 a=\"c\" n=null\n!4 the line does not match the pattern\n" },
};
/* clang-format on */

typedef struct {
    GString *transcript;
    GString *fields; /* of the good records, without their lines */
    GString *resendable;
} Result;

static void result_clear(Result *result)
{
    g_string_free(result->transcript, true);
    g_string_free(result->fields, true);
    g_string_free(result->resendable, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Result, result_clear)

static void describe(Result *result, const RecordCursor *cursor, const Record *record)
{
    static const char *const events[] = { "", " upsert", " delete", " nothing" };
    if (record->fault) {
        g_string_append_printf(result->transcript, "!%" PRId64 " %s\n", record->fault->line,
                               record->fault->message);
        return;
    }
    GString *fields = result->fields;
    size_t start = fields->len;
    g_string_append(fields, events[record->event]);
    for (guint i = 0; i < record->shape->count; i++) {
        g_string_append_printf(fields, " %s=%s", record->shape->names[i],
                               record->values[i].kind == VALUE_BYTES ? "bytes:" : "");
        value_append_json(fields, record->values[i]);
    }
    g_string_append_c(fields, '\n');
    g_string_append_printf(result->transcript, "%" PRId64 "%s", record->line, fields->str + start);
    record_cursor_append_resendable(cursor, record, result->resendable);
}

static Result read_all(const Case *test, Span text)
{
    SpoolSpace space = { .max_on_disk = NO_LIMIT, .max_in_memory = NO_LIMIT };
    g_autoptr(Spool) body = spool_new(&space);
    ck_assert(spool_append(body, text, NULL));
    const InputLimits *given = &test->limits;
    InputLimits limits = { NO_LIMIT, given->max_record ? given->max_record : NO_LIMIT,
                           given->max_depth ? given->max_depth : NO_LIMIT,
                           given->max_fields ? given->max_fields : NO_LIMIT };
    g_autoptr(GHashTable) expected = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(expected, "id");
    g_hash_table_add(expected, "name");

    g_autoptr(Fault) fault = NULL;
    g_autoptr(Chunk) chunk = chunk_new();
    SpoolSource source = spool_source_of(body, false);
    g_autoptr(RecordCursor) cursor =
        source_open(&(Input){ &source.source, &test->options, &limits, expected }, &fault);
    ck_assert_ptr_nonnull(cursor);
    Result result = { g_string_new(NULL), g_string_new(NULL), g_string_new(NULL) };
    while (!fault && !cursor->at_end) {
        size_t count;
        chunk_clear(chunk);
        record_cursor_read(cursor, chunk, 200, &fault);
        const Record *records = chunk_records(chunk, &count);
        for (size_t i = 0; i < count; i++)
            describe(&result, cursor, &records[i]);
    }
    if (fault)
        g_string_append_printf(result.transcript, "!!%" PRId64 " %s\n", fault->line,
                               fault->message);
    const InputTraits *traits = cursor->traits;
    g_string_prepend(result.resendable, traits->prologue ? traits->prologue : "");
    g_string_append(result.resendable, traits->epilogue ? traits->epilogue : "");
    return result;
}

static void check(const Case *test)
{
    g_auto(Result) result = read_all(test, test->input);
    ck_assert_str_eq(result.transcript->str, test->transcript);
    g_auto(Result) again = read_all(test, span_of(result.resendable->str));
    ck_assert_str_eq(again.fields->str, result.fields->str);
}

START_TEST(reads_json)
{
    check(&json_cases[_i]);
}

START_TEST(reads_csv)
{
    check(&csv_cases[_i]);
}

START_TEST(reads_debezium)
{
    check(&debezium_cases[_i]);
}

START_TEST(reads_xml)
{
    check(&xml_cases[_i]);
}

START_TEST(reads_lines)
{
    check(&line_cases[_i]);
}

/* Spaces before the input put the end of the first read at each of its bytes in turn. */
START_TEST(json_is_the_same_wherever_a_read_ends)
{
    enum {
        READ_SIZE = 64 * 1024
    };
    const Case *test = &json_cases[_i];
    for (size_t cut = 0; *test->transcript && cut <= test->input.size; cut++) {
        g_autofree char *text =
            g_strdup_printf("%*s%s", (int)(READ_SIZE - cut), "", test->input.data);
        g_auto(Result) result = read_all(test, span_of(text));
        ck_assert_str_eq(result.transcript->str, test->transcript);
    }
}

START_TEST(csv_is_the_same_wherever_a_read_ends)
{
    static const char rows[] = "1,\"a\"\"\r\nb\"\r\n2,é\r\n";
    for (size_t cut = 0; cut < sizeof rows; cut++) {
        g_autofree char *text = g_strdup_printf("id,name\n%*s\n%s", (int)(65527 - cut), "", rows);
        g_auto(Result) result = read_all(&(Case){ { "csv" } }, span_of(text));
        ck_assert_str_eq(result.transcript->str,
                         "3 id=\"1\" name=\"a\\\"\\r\\nb\"\n5 id=\"2\" name=\"é\"\n");
    }
}

START_TEST(a_document_may_be_larger_than_a_record)
{
    g_autoptr(GString) text = g_string_new("{\"rows\":[");
    for (int i = 0; i < 30000; i++)
        g_string_append(text, "{\"a\":1},");
    g_string_append(text, "{\"a\":2}],\"more\":false}");
    Case test = { { .data_path = "/rows" }, .limits.max_record = 100 };
    g_auto(Result) result = read_all(&test, span_of(text->str));
    ck_assert_uint_eq(result.transcript->len, 30001 * strlen("1 a=1\n"));
    ck_assert(g_str_has_suffix(result.transcript->str, "1 a=2\n"));
}

START_TEST(the_partitions_of_a_deleted_row_are_no_fillers)
{
    InputOptions options = { "debezium", .file_name = "a=0/b=0/c=0/d=0/x", .partitions = true };
    SpanSource body = span_source_of(span_of("{\"op\":\"d\",\"before\":{\"id\":0}}"));
    g_autoptr(RecordCursor) cursor =
        source_open(&(Input){ &body.source, &options, &no_input_limits }, NULL);
    g_autoptr(Chunk) chunk = chunk_new();
    ck_assert(record_cursor_read(cursor, chunk, 0, NULL));

    size_t count;
    const Record *record = chunk_records(chunk, &count);
    ck_assert_uint_eq(record->shape->count, 5);
    ck_assert_int_eq(record->doubts[0], FILLER_POSSIBLE);
    for (guint i = 1; i < record->shape->count; i++)
        ck_assert_int_eq(record->doubts[i], FILLER_NOT_OF_ROW);
}

START_TEST(very_large_records_share_their_memory)
{
    enum {
        MIB = 1024 * 1024
    };
    g_autofree char *filler = g_strnfill(4 * MIB, 'x');
    g_autofree char *record = g_strdup_printf("{\"a\":\"%s\"}", filler);
    Case test = { 0 };
    MemoryBudget giant = { 0 };
    MemoryBudget other = { 0 };
    ck_assert(memory_budget_reserve(&giant, 64 * MIB, NULL));
    ck_assert(!memory_budget_reserve(&other, 33 * MIB, NULL));
    ck_assert(memory_budget_reserve(&other, 30 * MIB, NULL));

    g_auto(Result) refused = read_all(&test, span_of(record));
    ck_assert_ptr_nonnull(strstr(refused.transcript->str, "memory for very large records"));
    g_auto(Result) small = read_all(&test, span_of("{\"a\":1}"));
    ck_assert_str_eq(small.transcript->str, "1 a=1\n");

    memory_budget_release(&giant);
    for (int turn = 0; turn < 2; turn++) {
        g_auto(Result) read = read_all(&test, span_of(record));
        ck_assert_uint_gt(read.transcript->len, 4 * MIB);
    }
    memory_budget_release(&other);
}

START_TEST(refuses_bad_options)
{
    const InputOptions bad[] = {
        { "yaml" },
        { .encoding = "klingon" },
        { .encoding = "UTF-8//IGNORE" },
        { .data_path = "../a" },
        { "csv", .delimiter = "ab" },
        { "regex" },
        { "regex", .pattern = "(?<a>" },
        { "regex", .pattern = "(a)" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(Fault) fault = NULL;
        ck_assert(!input_options_check(&bad[i], &fault));
        ck_assert_int_eq(fault->code, FAULT_BAD_REQUEST);
    }
}

START_TEST(names_formats_and_folds_names)
{
    ck_assert_str_eq(format_for_content_type("Text/CSV; charset=utf-8"), "csv");
    ck_assert_ptr_null(format_for_content_type("application/x-www-form-urlencoded"));
    ck_assert_str_eq(format_for_file_name("a.b/ORDERS.Avro.GZ"), "avro");
    ck_assert_ptr_null(format_for_file_name("csv.gz"));
    g_autofree char *folded = field_name_fold("Größe_ E\xCC\x81\xC2\xA0Я");
    ck_assert_str_eq(folded, "grösseéя");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reads_json, 0, G_N_ELEMENTS(json_cases));
    tcase_add_loop_test(tests, reads_csv, 0, G_N_ELEMENTS(csv_cases));
    tcase_add_loop_test(tests, reads_debezium, 0, G_N_ELEMENTS(debezium_cases));
    tcase_add_loop_test(tests, reads_xml, 0, G_N_ELEMENTS(xml_cases));
    tcase_add_loop_test(tests, reads_lines, 0, G_N_ELEMENTS(line_cases));
    tcase_add_loop_test(tests, json_is_the_same_wherever_a_read_ends, 0, G_N_ELEMENTS(json_cases));
    tcase_add_test(tests, csv_is_the_same_wherever_a_read_ends);
    tcase_add_test(tests, a_document_may_be_larger_than_a_record);
    tcase_add_test(tests, the_partitions_of_a_deleted_row_are_no_fillers);
    tcase_add_test(tests, very_large_records_share_their_memory);
    tcase_add_test(tests, refuses_bad_options);
    tcase_add_test(tests, names_formats_and_folds_names);
}
