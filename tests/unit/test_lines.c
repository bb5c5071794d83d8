/* Grok, whole lines, and the tags of syslog. */
#include "src/record/lines/grok_patterns.h"
#include "src/record/reader.h"
#include "tests/unit/transcript.h"
#include "tests/unit/unit.h"

typedef struct {
    const char *pattern;
    const char *input;
    const char *transcript;
    const char *definitions;
} GrokCase;

typedef const char *TextPair[2];

/* clang-format off */
static const GrokCase grok_cases[] = {
    { "%{WORD:a} %{INT}(?: %{NOTSPACE:[b][c]})?(?<d.e>!)?(?<f>)",
      "é 1 x\nb 2!\n?",
      "a=~\"é\" b.c=~\"x\" d.e=null f=null\n"
      "a=~\"b\" b.c=null d.e=~\"!\" f=null\n"
      "!the line does not match the pattern" },
    { "^%{NOTSPACE:i:int} %{NOTSPACE:f:float}$",
      "+007 -.50\n- -\n123456789012345678901234567890 1e3\n1.5 1\n1 0x1",
      "i=7 f=-0.50\n"
      "i=null f=null\n"
      "i=123456789012345678901234567890 f=1e3\n"
      "!the field \"i\" is to be an integer, but is \"1.5\"\n"
      "!the field \"f\" is to be a number, but is \"0x1\"" },
    { "^(?:%{INT:a:int}|%{WORD:a})(?: %{WORD:a})?",
      "1\nx\nx y",
      "a=1\na=~\"x\"\n!the pattern gives the field \"a\" two values" },
    { "%{2}\\%{X} (?<=\\s)%{WORD:a}", "%%%{X} b", "a=~\"b\"" },
    { "%{PAIR:p}",
      "k=v",
      "p=~\"k=v\" key=~\"k\"",
      "# ours\r\n\r\nPAIR\t%{WORD:key}=%{WORD}\r\nWORD [a-z]\r\n" },
    /* Common lines. */
    { "%{NGINXACCESS}",
      "::1 - - [10/Oct/2025:13:55:36 -0700] \"GET /a?b=\\x22 HTTP/2.0\" 200 5 \"-\" \"curl/8\" "
      "\"192.0.2.9\"\n"
      "unix: - a [b] c [10/Oct/2025:13:55:36 -0700] \"\\x16\\x03 x y\" 400 0 \"-\" \"-\"",
      "clientip=~\"::1\" auth=null ident=null timestamp=~\"10/Oct/2025:13:55:36 -0700\" "
      "verb=~\"GET\" request=~\"/a?b=\\\\x22\" httpversion=\"2.0\" rawrequest=null "
      "response=200 bytes=5 referrer=null agent=~\"curl/8\" forwarded_for=~\"192.0.2.9\"\n"
      "clientip=~\"unix:\" auth=~\"a [b] c\" ident=null timestamp=~\"10/Oct/2025:13:55:36 "
      "-0700\" verb=null request=null httpversion=null rawrequest=~\"\\\\x16\\\\x03 x y\" "
      "response=400 bytes=0 referrer=null agent=null forwarded_for=null" },
    { "%{COMMONAPACHELOG}",
      "www.example.org:80 192.0.2.1 - - [10/Oct/2025:13:55:36 -0700] \"-\" 408 -",
      "clientip=~\"192.0.2.1\" auth=null ident=null timestamp=~\"10/Oct/2025:13:55:36 -0700\" "
      "verb=null request=null httpversion=null rawrequest=null response=408 bytes=null" },
    { "%{HTTPD_ERRORLOG}",
      "[Fri Oct 10 13:55:36.000123 2025] [core:error] [pid 7:tid 8] (13)Permission denied: "
      "[client ::1:4242] AH00035: access to /x denied\n"
      "[Fri Oct  3 13:55:36 2025] [error] [client 192.0.2.1] no: way",
      "timestamp=~\"Fri Oct 10 13:55:36.000123 2025\" module=~\"core\" loglevel=~\"error\" "
      "pid=7 tid=8 source=null proxy_errorcode=13 proxy_message=~\"Permission denied\" "
      "clientip=~\"::1\" clientport=4242 errorcode=~\"AH00035\" message=~\"access to /x "
      "denied\"\n"
      "timestamp=~\"Fri Oct  3 13:55:36 2025\" module=null loglevel=~\"error\" pid=null "
      "tid=null source=null proxy_errorcode=null proxy_message=null clientip=~\"192.0.2.1\" "
      "clientport=null errorcode=null message=~\"no: way\"" },
    { "%{NGINXERROR}",
      "2025/10/10 13:55:36 [error] 7#7: *3 no file, client: 192.0.2.1, server: , host: \"h\"",
      "timestamp=~\"2025/10/10 13:55:36\" loglevel=~\"error\" pid=7 tid=7 connection=3 "
      "clientip=~\"192.0.2.1\" message=~\"no file, client: 192.0.2.1, server: , host: "
      "\\\"h\\\"\"" },
    { "%{SYSLOGLINE}",
      "Jul  4 23:22:09 mac Some App[7]: a: b\n"
      "2025-07-04T23:22:09.5+02:00 h just text",
      "timestamp=~\"Jul  4 23:22:09\" facility=null priority=null logsource=~\"mac\" "
      "program=~\"Some App\" pid=7 message=~\"a: b\"\n"
      "timestamp=~\"2025-07-04T23:22:09.5+02:00\" facility=null priority=null logsource=~\"h\" "
      "program=null pid=null message=~\"just text\"" },
    /* Mistakes. */
    { "%{NUMBR:a}", "", "!!there is no Grok pattern \"NUMBR\"" },
    { "%{INT}", "", "!!format=grok needs a pattern that names fields" },
    { "%{INT:a", "", "!!\"%{INT:a\" lacks its }" },
    { "%{INT:}", "", "!!a Grok field has an empty name" },
    { "%{INT:a:date}", "", "!!a Grok field's type is int, float or string, not \"date\"" },
    { "(%{INT:a}", "", "!!pattern is wrong: missing closing parenthesis" },
    { "%{INT:a}\\C", "", "!!pattern is wrong: using \\C is disabled by the application" },
    { "%{A:a}", "", "!!the Grok pattern \"A\" refers to itself", "A x%{B}\nB %{A}" },
    { "%{A:a}",
      "",
      "!!line 2 of patterns is not a name, a space and a pattern in UTF-8",
      "A x\nB=y" },
};

static const TextPair samples[] = {
    { "IP", "192.0.2.255" },
    { "IP", "2001:db8::8:800:200c:417a" },
    { "IP", "::ffff:192.0.2.1" },
    { "IP", "fe80::1%eth0" },
    { "IP", "1:2:3:4:5:6:7:8" },
    { "IP", "2001:db8::" },
    { "IPORHOST", "1.2.3.4.example.org" },
    { "HOSTPORT", "[::1]:80" },
    { "EMAILADDRESS", "a.b+c@example.org" },
    { "MAC", "00:1a:2B:3c:4d:5e" },
    { "NUMBER", "-1.5e-3" },
    { "NUMBER", ".5" },
    { "BASE16NUM", "0xFF" },
    { "QS", "\"a \\\" b\"" },
    { "UUID", "123e4567-e89b-12d3-a456-426614174000" },
    { "URI", "https://u:p@example.org:8443/a/b.c?d=e&f#g" },
    { "PATH", "/var/log/a-b.log" },
    { "PATH", "C:\\Program Files\\a.exe" },
    { "LOGLEVEL", "WARNING" },
    { "TIMESTAMP_ISO8601", "2025-12-31 23:59:60,123" },
    { "TIMESTAMP_ISO8601", "2025-12-31T23:59:10.5+05:30" },
    { "DATESTAMP", "12/31/2025 9:05:00" },
    { "DATESTAMP_RFC2822", "Wed, 31 Dec 2025 09:05:00 +0100" },
    { "DATESTAMP_OTHER", "Wed Dec 31 09:05:00 CEST 2025" },
    { "MONTH", "September" },
    { "JAVACLASS", "org.example.A$B" },
};

static const TextPair syslog_tags[] = {
    { "mac Microsoft Word[14463]: hello",
      "hostname=~\"mac\" app_name=~\"Microsoft Word\" procid=~\"14463\" message=\"hello\"" },
    { "mac launchd[1] (job[7]): gone",
      "hostname=~\"mac\" app_name=~\"launchd\" procid=~\"1\" message=\"(job[7]): gone\"" },
    { "h  a:b[2]:c", "hostname=~\"h\" app_name=~\"a:b\" procid=~\"2\" message=\"c\"" },
    { "h Kernel command line: a[1]: b",
      "hostname=~\"h\" message=\"Kernel command line: a[1]: b\"" },
    { "h see item [1]: b", "hostname=~\"h\" message=\"see item [1]: b\"" },
    { "--- last message repeated 1 time ---", "message=\"--- last message repeated 1 time ---\"" },
};
/* clang-format on */

static void check(const GrokCase *test)
{
    InputOptions options = { "grok", .pattern = test->pattern,
                             .pattern_definitions = test->definitions };
    g_autofree char *transcript = transcribe(&options, NULL, test->input);

    ck_assert_str_eq(transcript, test->transcript);
}

START_TEST(reads_grok)
{
    check(&grok_cases[_i]);
}

START_TEST(every_named_pattern_compiles)
{
    for (const GrokPattern *known = grok_patterns; known->name; known++) {
        g_autofree char *pattern = g_strdup_printf("%%{%s:all}", known->name);
        ck_assert_msg(input_options_check(&(InputOptions){ "grok", .pattern = pattern }, NULL),
                      "%s", known->name);
    }
}

/* With no anchor or text after it to make it go on. */
START_TEST(a_named_pattern_takes_all_of_its_value)
{
    g_autofree char *pattern = g_strdup_printf("%%{%s:v}", samples[_i][0]);
    g_autoptr(GString) expected = g_string_new("v=~");
    const char *text = samples[_i][1];

    value_append_json(expected, (Value){ text, (uint32_t)strlen(text), VALUE_STRING });
    check(&(GrokCase){ pattern, text, expected->str });
}

START_TEST(an_expansion_cannot_explode)
{
    g_autoptr(GString) doubling = g_string_new("P0 x\n");
    g_autoptr(GString) chain = g_string_new("P0 x\n");

    for (int i = 0; i < 100; i++) {
        g_string_append_printf(doubling, "P%d %%{P%d}%%{P%d}\n", i + 1, i, i);
        g_string_append_printf(chain, "P%d %%{P%d}\n", i + 1, i);
    }
    check(&(GrokCase){ "%{P60:a}", "", "!!pattern expands to over 262144 bytes", doubling->str });
    check(&(GrokCase){ "%{P99:a}", "", "!!Grok patterns are nested over 64 deep", chain->str });
}

START_TEST(reads_whole_lines)
{
    InputOptions options = { "lines", .null = "-" };
    g_autofree char *transcript = transcribe(&options, NULL, " a, b \r\n\n-\n\xFF\nlast");

    ck_assert_str_eq(transcript, "line=~\" a, b \"\nline=~\"-\"\n"
                                 "!the byte 0xFF is not valid UTF-8\nline=~\"last\"");
}

START_TEST(a_cr_ends_a_line_only_where_nothing_else_does)
{
    g_autofree char *old_mac = transcribe(&(InputOptions){ "lines" }, NULL, "a\r\rb\r");
    g_autofree char *usual = transcribe(&(InputOptions){ "lines" }, NULL, "a\nb\rc");
    g_autofree char *piece = transcribe(&(InputOptions){ "lines", .stream = true }, NULL, "a\rb");

    ck_assert_str_eq(old_mac, "line=~\"a\"\nline=~\"b\"");
    ck_assert_str_eq(usual, "line=~\"a\"\nline=~\"b\\rc\"");
    ck_assert_str_eq(piece, "line=~\"a\\rb\"");
}

START_TEST(finds_the_tag_of_syslog)
{
    g_autofree char *line = g_strconcat("Jul  4 2025 23:22:09 ", syslog_tags[_i][0], NULL);
    g_autofree char *expected =
        g_strconcat("timestamp=~\"2025-07-04T23:22:09\" ", syslog_tags[_i][1], NULL);
    g_autofree char *transcript = transcribe(&(InputOptions){ "syslog" }, NULL, line);

    ck_assert_str_eq(transcript, expected);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reads_grok, 0, G_N_ELEMENTS(grok_cases));
    tcase_add_test(tests, every_named_pattern_compiles);
    tcase_add_loop_test(tests, a_named_pattern_takes_all_of_its_value, 0, G_N_ELEMENTS(samples));
    tcase_add_test(tests, an_expansion_cannot_explode);
    tcase_add_test(tests, reads_whole_lines);
    tcase_add_test(tests, a_cr_ends_a_line_only_where_nothing_else_does);
    tcase_add_loop_test(tests, finds_the_tag_of_syslog, 0, G_N_ELEMENTS(syslog_tags));
}
