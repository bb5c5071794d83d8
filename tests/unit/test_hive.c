#include <sys/socket.h>
#include <unistd.h>

#include "pool/driver/catalog.h"
#include "pool/driver/hive/line.h"
#include "pool/driver/hive/nested.h"
#include "pool/driver/hive/page.h"
#include "pool/driver/hive/types.h"
#include "tests/unit/unit.h"

static const char *const bad_types[] = {
    "array<>",
    "array<int",
    "array<int,int>",
    "array<int> x",
    "map<int>",
    "map<binary,int>",
    "map<array<int>,int>",
    "struct<a>",
    "struct<a`b:int>",
    "array<uniontype<int>>",
    "struct<a:int,... 5 more fields>",
    "array<array<array<array<array<array<array<array<int>>>>>>>>",
};

START_TEST(refuses_a_type)
{
    ck_assert_ptr_null(nested_type_parse(bad_types[_i], false));
}

START_TEST(spells_a_type)
{
    static const char *const spelt[] = {
        [STRINGS_NONE] = "map<date,struct<`a`:decimal(9,2),`b`:binary>>",
        [STRINGS_KEYS] = "map<string,struct<`a`:decimal(9,2),`b`:binary>>",
        [STRINGS_SCALARS] = "map<string,struct<`a`:string,`b`:binary>>",
    };
    g_autoptr(NestedType) type =
        nested_type_parse("map<date,struct<a:decimal(9,2),b:binary>>", true);
    g_autoptr(GString) sql = g_string_new(NULL);

    nested_type_append(sql, type, _i);
    ck_assert_str_eq(sql->str, spelt[_i]);
}

/* NULL stands for a refusal. */
static const struct {
    const char *type, *document, *for_spark, *for_hive, *times;
} values[] = {
    { "array<string>", "[null,\"null\",\"\\\\N\",\"\\n\\u0002\"]",
      "[null,\"null\",\"\\\\N\",\"\\n\\u0002\"]", "\\N\2null\2\\\\N\2\\n\\\2" },
    { "array<string>", "[\"\"]", "[\"\"]" },
    { "array<int>", "[null]", "[null]" },
    { "struct<a:int>", "{}", "{\"a\":null}" },
    { "struct<a:int,b:int>", "{\"b\":1}", "{\"a\":null,\"b\":\"1\"}", "\\N\0021" },
    { "struct<a:int,b:int>", "{\"c\":1}" },
    { "map<int,array<int>>", "{\"1\":[2,3],\"10\":[]}", "{\"1\":[\"2\",\"3\"],\"10\":[]}",
      "1\0032\0043\00210\3" },
    { "map<int,int>", "{\"0\":1,\"-0\":2}" },
    { "map<decimal(9,2),int>", "{\"1.5\":1,\"15e-1\":2}" },
    { "map<float,int>", "{\"0.1\":1,\"0.100000001\":2}" },
    { "map<char(3),int>", "{\"a\":1,\"a \":2}" },
    { "map<bigint,int>", "{\"9007199254740992\":1,\"9007199254740993\":2}",
      "{\"9007199254740992\":\"1\",\"9007199254740993\":\"2\"}",
      "9007199254740992\0031\0029007199254740993\0032" },
    { "array<tinyint>", "[128]" },
    { "array<decimal(3,1)>", "[0.05]" },
    { "array<float>", "[1e39]" },
    { "array<double>", "[1e-400]" },
    { "array<double>", "[0e5,\"NaN\"]", "[\"0e5\",\"NaN\"]", "0e5\2NaN" },
    { "array<varchar(2)>", "[\"abc\"]" },
    { "array<binary>", "[\"?\"]" },
    { "array<date>", "[\"1582-10-10\"]" },
    { "array<timestamp>", "[\"2026-03-08T02:30:00.50\"]", "[\"2026-03-08 02:30:00.5\"]",
      "2026-03-08 02:30:00.5", "2026-03-08 02:30:00.5," },
};

START_TEST(writes_a_value_exactly_or_refuses_it)
{
    g_autoptr(NestedType) type = nested_type_parse(values[_i].type, false);
    Span document = span_of(values[_i].document);
    g_autoptr(GString) json = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) times = g_string_new(NULL);

    ck_assert_pstr_eq(nested_append_for_spark(json, type, document) ? json->str : NULL,
                      values[_i].for_spark);
    ck_assert_pstr_eq(nested_append_for_hive(text, type, document, times) ? text->str : NULL,
                      values[_i].for_hive);
    ck_assert_str_eq(times->str, values[_i].times ? values[_i].times : "");
}

/* MERGE would match no row by it. The table has `_i` partition columns. */
START_TEST(refuses_a_key_that_is_null)
{
    g_autoptr(Table) table = table_new();
    g_autoptr(Fault) fault = NULL;
    table_add_column(table, "a")->type = hive_type_named("int", false);
    table_add_column(table, "day")->type = hive_type_named("date", false);
    table->native_id = _i;

    Hive hive = { 0 };
    HiveLines *lines = hive_lines_new(&hive, table);
    const Column *key = table_column(table, 1);
    Change change = { table, ACTION_DELETE, &key, 1, 1, .null_matches_null = true };
    bool is_added = hive_lines_add(lines, &change, &(Cell){ NULL }, &fault);
    hive_lines_free(lines);

    ck_assert(!is_added);
    ck_assert_str_eq(fault->column, "day");
}

static void start_list(GString *reply, int id, ThriftType item_type)
{
    g_string_append_len(reply, (char[]){ THRIFT_LIST, 0, (char)id, (char)item_type, 0, 0, 0, 1 },
                        8);
}

/* A reply whose result is a page with one text in one column. */
static GString *page_of(const char *text)
{
    static const char header[] = "\x80\1\0\2\0\0\0\0\0\0\0\0\x0c\0\0";
    GString *reply = g_string_new_len(header, sizeof header - 1);

    start_list(reply, 3, THRIFT_STRUCT);
    g_string_append_len(reply, (char[]){ THRIFT_STRUCT, 0, 7 }, 3);
    start_list(reply, 1, THRIFT_STRING);
    g_string_append_len(reply, (char[]){ 0, 0, 0, (char)strlen(text) }, 4);
    return g_string_append_len(g_string_append(reply, text), (char[4]){ THRIFT_STOP }, 4);
}

/* The value that a column of this type gets from the reply, or NULL. */
static char *receive(Span reply, const char *type)
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    ck_assert_int_eq(write(ends[1], reply.data, reply.size), reply.size);
    shutdown(ends[1], SHUT_WR);

    Hive hive = { .wire = { &hive.base, ends[0] } };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Table) result = table_new();
    g_autoptr(Rows) rows = rows_new();
    g_autoptr(Fault) fault = NULL;
    RowCollector collector = rows_collector(rows);
    table_add_column(result, "c")->type = hive_type_named(type, false);
    const ThriftValue *page = thrift_call(&hive.wire, "Fetch", &(GString){ "" }, arena, &fault);
    if (page)
        hive_page_deliver(&hive, result, page, &collector.sink, &(size_t){ 0 }, &fault);
    hive_wire_close(&hive.wire);
    close(ends[1]);
    return fault ? NULL : g_strdup(rows_at(rows, 0)[0]);
}

static const struct {
    const char *type, *printed, *read;
} printed[] = {
    { "array", "[NaN,-Infinity,1.0E-5,null,\"NaN\"]",
      "[\"NaN\",\"-Infinity\",1.0E-5,null,\"NaN\"]" },
    { "map", "{1:{true:\"\\\":\"}}", "{\"1\":{\"true\":\"\\\":\"}}" },
    { "map", "{\"null\":null}", "{\"null\":null}" },
    { "map", "{null:1}" },
    { "map", "{[1]:1}" },
    { "decimal(20,10)", "-1.5E-7", "-0.00000015" },
    { "timestamp", "2026-01-01 00:00:00.0", "2026-01-01 00:00:00" },
    { "int", "1,\"more\":2" },
};

START_TEST(reads_a_value_exactly_or_refuses_it)
{
    g_autoptr(GString) reply = page_of(printed[_i].printed);
    g_autofree char *value = receive((Span){ reply->str, reply->len }, printed[_i].type);

    ck_assert_pstr_eq(value, printed[_i].read);
}

START_TEST(refuses_a_reply_that_is_cut_anywhere)
{
    g_autoptr(GString) reply = page_of("text");

    for (size_t size = 0; size <= reply->len; size++) {
        g_autofree char *value = receive((Span){ reply->str, size }, "string");
        ck_assert_pstr_eq(value, size == reply->len ? "text" : NULL);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, refuses_a_type, 0, G_N_ELEMENTS(bad_types));
    tcase_add_loop_test(tests, spells_a_type, STRINGS_NONE, STRINGS_SCALARS + 1);
    tcase_add_loop_test(tests, writes_a_value_exactly_or_refuses_it, 0, G_N_ELEMENTS(values));
    tcase_add_loop_test(tests, refuses_a_key_that_is_null, 0, 2);
    tcase_add_loop_test(tests, reads_a_value_exactly_or_refuses_it, 0, G_N_ELEMENTS(printed));
    tcase_add_test(tests, refuses_a_reply_that_is_cut_anywhere);
}
