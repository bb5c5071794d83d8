/* How the commands spell hints, and read streams and replies wherever the pieces end. */

#include "src/cli/output/hint.h"
#include "src/pipeline/follow/framer.h"
#include "src/pipeline/reply.h"
#include "tests/unit/unit.h"

static const struct {
    const char *format;
    const char *whole;
    const char *rest;
    const char *quote;
} streams[] = {
    { "csv", "a,b\r\n", "1,2" },
    { "csv", "1,\"x\ny\"\n", "2,\"x\n" },
    { "csv", "1,5\" nail\n", "2,\"\"\"\n" },
    { "csv", "\"\",\"a\"\"\nb\"\n", "1; \"x\n" },
    { "csv", "", "\uFEFF\"a\n" },
    { "csv", "1,\"x\n2,'y\nz'\n", "3,'\n", "'" },
    { "tsv", "1\t\"x\n", "2", "none" },
    { "text", "\"a\\\nb\\\\\n", "c\\\n" },
    { "json", "{\"a\":\"}\\\"{\\\\\"}\n", "{\n\"a\":1\n" },
    { "json", "{\"a\":[\n{},\n{}\n]}\n", "[\n{},\n" },
    { "json", "{\"a\":1\n", "{" },
    { "json", "{\"a\":\"cut\n", "{\"a\":\n{" },
    { "json", "}}\n", "{\n" },
    { "syslog", "a \" {\n", "b" },
};

START_TEST(finds_whole_records)
{
    g_autofree char *text = g_strconcat(streams[_i].whole, streams[_i].rest, NULL);
    Framer framer = framer_of(&(InputOptions){ streams[_i].format, .quote = streams[_i].quote });
    for (size_t size = 0; size <= strlen(text); size++)
        framer_scan(&framer, (Span){ text, size });
    ck_assert_uint_eq(framer.whole, strlen(streams[_i].whole));
}

#define REJECTS "[{\"data\":{\"returned\":[\"]}\\\"\\\\\"]}},{}]"
#define REPLY                                                                                      \
    "{\"warnings\":[\"\\\"rejects\\\":[\"],\"plans\":[{\"rejects\":[1]}],\"rejects\":" REJECTS     \
    ",\"returned\":[],\"rejected\":2}\n"

START_TEST(sets_lists_aside)
{
    g_autoptr(Reply) reply = reply_new();
    size_t cut = (size_t)_i;
    ck_assert(reply_append(reply, (Span){ REPLY, cut }, NULL));
    ck_assert(reply_append(reply, span_of(&REPLY[cut]), NULL));
    ck_assert(reply_finish(reply, NULL));

    ck_assert(span_equal(spool_in_memory(reply_list(reply, LIST_REJECTS)), span_of(REJECTS)));
    ck_assert(span_equal(spool_in_memory(reply_list(reply, LIST_RETURNED)), span_of("[]")));
    ck_assert_int_eq(reply_outcome(reply), OUTCOME_SUCCESS);
    ck_assert_int_gt(reply_counts(reply).rejected, 0);

    char printed[2 * sizeof REPLY];
    FILE *stream = fmemopen(printed, sizeof printed, "w");
    ck_assert(reply_print(reply, stream, NULL));
    fclose(stream);
    ck_assert_str_eq(printed, REPLY);
}

START_TEST(refuses_a_reply_that_stops_short)
{
    g_autoptr(Reply) reply = reply_new();
    ck_assert(reply_append(reply, (Span){ REPLY, (size_t)_i }, NULL));
    ck_assert(!reply_finish(reply, NULL));
}

static const char *const hints[][2] = {
    { "set date_format=dmy or epoch_unit=ms", "set --date-format dmy or --epoch-unit ms" },
    { "multiple_statements=true allows that", "--multiple-statements=true allows that" },
    { "name the columns with keys", "name the columns with --keys" },
    { "raise max_record, or use a text column", "raise max_record, or use a text column" },
    { "not \"a\\\" max_errors\"; use map", "not \"a\\\" max_errors\"; use --map" },
    { "a lone \" needs header_line", "a lone \" needs --header-line" },
    { "create it with: update t set map=1", "create it with: update t set map=1" },
};

START_TEST(spells_options_as_flags)
{
    g_autofree char *text = hint_with_flags(hints[_i][0]);
    ck_assert_str_eq(text, hints[_i][1]);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, spells_options_as_flags, 0, G_N_ELEMENTS(hints));
    tcase_add_loop_test(tests, finds_whole_records, 0, G_N_ELEMENTS(streams));
    tcase_add_loop_test(tests, sets_lists_aside, 0, sizeof REPLY);
    tcase_add_loop_test(tests, refuses_a_reply_that_stops_short, 0, sizeof REPLY - sizeof "}");
}
