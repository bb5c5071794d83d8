/* Records through scripts: what comes out, what a script can reach, and where it is stopped. */
#include "src/core/option.h"
#include "src/record/body_source.h"
#include "src/record/script/cursor.h"
#include "tests/unit/transcript.h"
#include "tests/unit/unit.h"

typedef struct {
    const char *body; /* of transform(r, event) */
    const char *input;
    const char *transcript;
    const char *format;
} RecordCase;

typedef struct {
    const char *code;
    const char *result;
} CodeCase;

/* clang-format off */
static const RecordCase records[] = {
    /* What a script leaves alone stays as it was, wherever it is moved to. */
    { "return r",
      "{\"id\":123456789012345678901234567890,\"p\":1.10,\"e\":1E+2,\"z\":-0,\"t\":1e-999,"
      "\"n\":null,\"doc\":{\"b\" : [ ], \"a\":{},\"s\":\"\\u00e9\",\"a\":2}}",
      "id=123456789012345678901234567890 p=1.10 e=1E+2 z=-0 t=1e-999 n=null doc={\"b\" : [ ], "
      "\"a\":{},\"s\":\"\\u00e9\",\"a\":2}" },
    { "return {v = {r.id, r.p, r.e, r.z, r.t, r.n, r.doc.b}, w = r.id, x = r.p}",
      "{\"id\":123456789012345678901234567890,\"p\":1.10,\"e\":1E+2,\"z\":-0,\"t\":1e-999,"
      "\"n\":null,\"doc\":{\"b\" : [ ], \"a\":{},\"s\":\"\\u00e9\",\"a\":2}}",
      "v=[123456789012345678901234567890,1.10,1E+2,-0,1e-999,null,[ ]] "
      "w=123456789012345678901234567890 x=1.10" },
    { "r.d.k[1] = nil; r.d.o.x = nil; r.d.new = {}; r.d.list = array(); return r",
      "{\"d\":{\"z\":2.50,\"k\":[1],\"o\":{\"x\":1},\"m\":{ \"q\":1.0 }}}",
      "d={\"z\":2.50,\"k\":[],\"o\":{},\"m\":{ \"q\":1.0 },\"new\":{},\"list\":[]}" },
    { "return r", "{\"a\":1.10,\"b\":1.1}", "a=1.10 b=1.1" },
    { "r.a, r.b = r.b, r.a; return r",
      "{\"a\":0.1,\"b\":0.10000000000000001}\n"
      "{\"a\":9007199254740993.0,\"b\":18446744073709551615}",
      "a=0.10000000000000001 b=0.1\n"
      "a=18446744073709551615 b=9007199254740993.0" },
    { "return {a = r.a == null, b = r.b == nil, c = r.b, d = null}",
      "{\"a\":null}",
      "a=true b=true d=null" },
    { "r.y = 1; r.a = 2; r['x y'] = 3; r[r.k] = 4; r[r.k .. 'a'] = 5; r.z = 6; return r",
      "{\"z\":0,\"k\":\"m\"}",
      "z=6 k=\"m\" y=1 a=2 x y=3 m=4 ma=5" },
    { "return {a = r.p == 1.1, b = r.p * 2, c = 6 / 2, d = r.i + 1, e = math.type(r.f)}",
      "{\"p\":1.10,\"i\":9007199254740993,\"f\":0.30000000000000004}",
      "a=true b=2.2 c=3 d=9007199254740994 e=\"float\"" },
    { "return {a = 'n' .. r.id, b = r.id > 5, c = r.id == r.id2, d = tonumber(r.id)}",
      "{\"id\":100000000000000000001,\"id2\":100000000000000000001}",
      "a=\"n100000000000000000001\" b=true c=true d=1e+20" },
    { "r.id = r.id + 1; return r",
      "{\"id\":100000000000000000001}",
      "!script \"s\", line 1: attempt to perform arithmetic on a long number value (field 'id')" },
    { "r.b = bytes('\\xff'); r.n = #r.b; r.j = {r.b}; return r",
      "{}",
      "b=#\"/w==\" n=1 j=[\"/w==\"]" },
    { "return {a = r.b, b = r.a .. '0', c = r.a + 1, d = json.decode('\"7\"')}",
      "a,b\n1,00501\n",
      "a=~\"00501\" b=~\"10\" c=2 d=\"7\"",
      "csv" },
    { "local d = json.decode(r.line); d.j = json.encode({d.n, {k = null}}); return d",
      "{\"s\":\"1\",\"n\":2.50}\n",
      "s=\"1\" n=2.50 j=~\"[2.50,{\\\"k\\\":null}]\"",
      "lines" },
    /* What it may return. */
    { "return r.v",
      "{}\n{\"v\":[]}\n{\"v\":{}}\n{\"v\":[{\"a\":1},{\"b\":2}]}\n[1]",
      "skip\nskip\n\na=1 &\nb=2\n!a record must be a JSON object, not \"1\"" },
    { "return {}", "{\"a\":1}", "skip" },
    { "r.a = 1",
      "{}",
      "!script \"s\": transform returned nothing; to skip a record, write return nil" },
    { "return r, r",
      "{}",
      "!script \"s\": transform returned several values; put records in a list, and refuse one "
      "with error" },
    { "return false",
      "{}",
      "!script \"s\": transform must return a record, a list of records or nil, and not a "
      "boolean" },
    { "return {r, 1}",
      "{\"a\":1}",
      "!script \"s\": element 2 of the list that transform returned is not a record" },
    { "return {r, nil, r}",
      "{}",
      "!script \"s\": a list must count from 1, and have null where it has no value" },
    { "return {r, a = 1}",
      "{}",
      "!script \"s\": a table must have only strings as keys, or be a list" },
    { "return setmetatable({}, {__index = r})",
      "{\"a\":1}",
      "!script \"s\": a table with __index or __pairs may have fields that are not its own; "
      "copy them into a plain table" },
    { "return {setmetatable({b = 2}, {__index = r})}",
      "{\"a\":1}",
      "!script \"s\": a table with __index or __pairs may have fields that are not its own; "
      "copy them into a plain table" },
    { "return {b = setmetatable({}, {__pairs = function() return pairs(r) end})}",
      "{\"a\":1}",
      "!script \"s\": a table with __index or __pairs may have fields that are not its own; "
      "copy them into a plain table" },
    { "return {a = type}", "{}", "!script \"s\": the field \"a\" holds a function" },
    { "return {a = 0/0}",
      "{}",
      "!script \"s\": the field \"a\" holds a number that is not finite" },
    { "return {a = r.a:sub(1, 1)}",
      "{\"a\":\"é\"}",
      "!script \"s\": the field \"a\" holds a string that is not UTF-8; cut text at "
      "utf8.offset, or pass it to bytes" },
    { "return {['a\\0'] = 1}", "{}", "!script \"s\": the field name \"a\\u0000\" holds a NUL" },
    { "r.a = r; return r",
      "{}",
      "!script \"s\": the field \"a\" holds a table that is nested too deep, or holds itself" },
    { "for i = 1, 65 do r['f' .. i] = i end; return r",
      "{}",
      "!script \"s\": a record has over 64 fields" },
    { "if r.a then\n\nerror('no\\n' .. r.a) end; return r",
      "{\"a\":\"way\"}\n{\"b\":1}",
      "!script \"s\", line 3: no way\nb=1" },
    { "error({})", "{}", "!script \"s\", line 1: error was called with a table value" },
    /* Nothing carries over. */
    { "n = (n or 0) + 1; kept[1] = kept[1] + 1; local was = string.x; string.x = 1; null = 1; "
      "return {n = n, k = kept[1], was = was}",
      "{}\n{}",
      "n=1 k=1\nn=1 k=1" },
    /* Change events. */
    { "r.body, r.text = r.text, nil; r.how = event; return {r, {id = r.id}}",
      "{\"op\":\"u\",\"after\":{\"id\":1,\"text\":\"__debezium_unavailable_value\"}}\nnull",
      "upsert id=1 how=\"upsert\" body(unchanged) &\nupsert id=1\nskip",
      "debezium" },
    { "return {n = #r.text}",
      "{\"op\":\"u\",\"after\":{\"text\":\"__debezium_unavailable_value\"}}",
      "!script \"s\", line 1: attempt to get length of a placeholder value (field 'text')",
      "debezium" },
    { "return {doc = {r.text}}",
      "{\"op\":\"u\",\"after\":{\"text\":\"__debezium_unavailable_value\"}}",
      "!script \"s\": the field \"doc\" holds a value that the event lacks, since it did not "
      "change",
      "debezium" },
    { "return {mail = r.email:lower(), key = r.id, how = event}",
      "{\"op\":\"d\",\"before\":{\"id\":7,\"email\":\"\"}}",
      "delete mail=\"\"(filler) key=7 how=\"delete\"",
      "debezium" },
};

static const CodeCase expressions[] = {
    { "io or os or debug or package or coroutine or require or load or loadfile or dofile or "
      "print or collectgarbage or string.dump or math.random",
      "nil" },
    { "tostring({}), tostring(type), ('%s'):format({}), tostring(null)",
      "table function table null" },
    { "pcall(string.format, '%5p', {})",
      "false %p would show an address, which is not the same each time" },
    { "keys({zz = 1, [2] = 1, [1.5] = 1, aa = 1, [true] = 1, [1] = 1})", "1 2 zz aa 1.5 true" },
    { "keys(json.decode('{\"q\":1,\"b\":2,\"m\":3}'))", "q b m" },
    { "next({}), next({5, 6}, 1)", "nil 2 6" },
    { "next(json.decode('{\"q\":1,\"b\":2,\"m\":3}'), 'b')", "m 3" },
    { "sorted({'bb', 'a', 'ab', 'c', 'aa'}, function(a, b) return #a < #b end)", "a c bb ab aa" },
    { "sorted({3, 1.5, 2})", "1.5 2 3" },
    { "('key = value'):match('^(%w+)%s*=%s*(.-)$')", "key value" },
    { "('a.b'):find('.', 1, true)", "2 2" },
    { "('hello'):find('(l+)()', -4)", "3 4 ll 5" },
    { "('abc'):find('', 5), ('abc'):match('^b'), ('a$b'):match('$b')", "nil nil $b" },
    { "('f(a(b)c)d'):match('%b()'), ('THE (quick) fox'):match('%f[%a]%l+')", "(a(b)c) quick" },
    { "('x=\"y\"'):match('([\"])(.-)%1')", "\" y" },
    { "('a]-^'):match('[]^-]+'), ('a1_'):match('[^%d%u]?[0-9]%W')", "]-^ a1_" },
    { "('abc'):gsub('', '-')", "-a-b-c- 4" },
    { "('a b'):gsub('%w*', '<%0%1%%>')", "<aa%> <bb%> 2" },
    { "('aaa'):gsub('^a', 'b')", "baa 1" },
    { "('a b c'):gsub('%a', {a = 1, b = false}, 2)", "1 b c 2" },
    { "('ab cd'):gsub('%a+', function(w) return w:gsub('%a+', '%0!') end)", "ab! cd! 2" },
    { "all(('a=1, b=2'):gmatch('(%w+)=%w+')), all(('^a^a'):gmatch('^a'))", "a,b ^a,^a" },
    { "pcall(string.match, 'a', '[a')", "false the pattern lacks a ]" },
};

static const CodeCase overruns[] = {
    { "while true do end", "it takes over 10000000 steps" },
    { "while true do pcall(function() while true do end end) end", "it takes over 10000000 steps" },
    { "xpcall(error, function() while true do end end)", "it takes over 10000000 steps" },
    { "local x <close> = setmetatable({}, {__close = function() while true do end end})",
      "it takes over 10000000 steps" },
    { "string.rep('a', 60):match(string.rep('a*', 30) .. 'b')", "it takes over 10000000 steps" },
    { "string.rep('a', 1e5):gsub('.-b', '')", "it takes over 10000000 steps" },
    { "string.rep('(', 1e5):find('%b()')", "it takes over 10000000 steps" },
    { "string.rep('', 1 << 60)", "it takes over 10000000 steps" },
    { "table.move({}, 1, 1 << 60, 2)", "it takes over 10000000 steps" },
    { "table.concat(setmetatable({}, {__index = table.concat}), '', 1, 1 << 60)",
      "it takes over 10000000 steps" },
    { "local t = {}; for i = 1, 1e5 do table.insert(t, 1, i) end", "it takes over 10000000 steps" },
    { "pcall(string.rep, 'abcdefgh', 1e7)", "it allocates over 64 MiB" },
    { "local s = 'x'; while true do pcall(function() s = s .. s end) end",
      "it allocates over 64 MiB" },
    { "local t = {}; for i = 1, 1e9 do t[i] = i end", "it allocates over 64 MiB" },
    { "json.decode('[' .. string.rep('0,', 2e6) .. '0]')", "it allocates over 64 MiB" },
    { "local t = {string.rep('x', 1000)}; for i = 1, 60 do t = {t, t} end; json.encode(t)",
      "it allocates over 64 MiB" },
};
/* clang-format on */

static const char HELPERS[] =
    "kept = {0}\n"
    "function show(...)\n"
    "  local t = table.pack(...)\n"
    "  for i = 1, t.n do t[i] = tostring(t[i]) end\n"
    "  return table.concat(t, ' ')\n"
    "end\n"
    "function all(...)\n"
    "  local t = {}\n"
    "  for each in ... do t[#t + 1] = tostring(each) end\n"
    "  return table.concat(t, ',')\n"
    "end\n"
    "function keys(t) return (all(pairs(t)):gsub(',', ' ')) end\n"
    "function sorted(t, by) table.sort(t, by) return table.unpack(t) end\n";

static Script *script_with_body(const char *body)
{
    g_autofree char *text =
        g_strdup_printf("function transform(r, event) %s end\n%s", body, HELPERS);
    g_autoptr(Fault) fault = NULL;
    Script *script = script_new("s", span_of(text), &fault);

    ck_assert_msg(script, "%s", fault ? fault->message : "");
    return script;
}

static void check(const RecordCase *test)
{
    g_autoptr(Script) script = script_with_body(test->body);
    g_autofree char *transcript = transcribe(&(InputOptions){ test->format }, script, test->input);

    ck_assert_str_eq(transcript, test->transcript);
}

START_TEST(transforms_records)
{
    check(&records[_i]);
}

START_TEST(has_the_library_that_the_manual_describes)
{
    g_autofree char *body = g_strdup_printf("error(show(%s), 0)", expressions[_i].code);
    g_autofree char *shown = g_strconcat("!script \"s\", line 1: ", expressions[_i].result, NULL);

    check(&(RecordCase){ body, "{}", shown });
}

START_TEST(an_overrun_rejects_only_its_record)
{
    g_autofree char *body = g_strdup_printf("if r.a then return r end\n%s", overruns[_i].code);
    g_autofree char *shown =
        g_strconcat("a=1\n!script \"s\", line 2: ", overruns[_i].result, "\na=2", NULL);

    check(&(RecordCase){ body, "{\"a\":1}{}{\"a\":2}", shown });
}

START_TEST(what_is_returned_counts_as_memory)
{
    check(&(RecordCase){ "local one, list = {a = bytes(string.rep('x', 1e6))}, {}\n"
                         "for i = 1, 100 do list[i] = one end; return list",
                         "{}", "!script \"s\": it allocates over 64 MiB" });
}

START_TEST(recursion_and_finalizers_do_no_harm)
{
    g_autoptr(Script) script =
        script_with_body("setmetatable({}, {__gc = function() while true do end end})\n"
                         "local function lua() return lua() + 1 end\n"
                         "local function c() return ('a'):gsub('a', c) end\n"
                         "return r.c and {c = pcall(c)} or r.lua and {lua = pcall(lua)} or r");
    g_autofree char *transcript =
        transcribe(&(InputOptions){ 0 }, script, "{\"c\":1}{\"lua\":1}{\"a\":1}");

    ck_assert_msg(g_regex_match_simple("^c=false\n(lua=false|!.*64 MiB)\na=1$", transcript, 0, 0),
                  "%s", transcript);
}

START_TEST(a_cancelled_request_stops_without_a_reject)
{
    static const InputLimits limits = { NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT };
    static const atomic_bool cancelled = true;
    g_autoptr(Script) script = script_with_body("while true do end");
    SpanSource source = span_source_of(span_of("{}"));
    Input input = { &source.source, &(InputOptions){ 0 }, &limits };
    g_autoptr(RecordCursor) cursor =
        script_cursor_open(script, source_open(&input, NULL), &limits, &cancelled);
    g_autoptr(Chunk) chunk = chunk_new();
    g_autoptr(Fault) fault = NULL;
    size_t count;

    ck_assert(!record_cursor_read(cursor, chunk, 1000, &fault));
    ck_assert_int_eq(fault->code, FAULT_UNAVAILABLE);
    chunk_records(chunk, &count);
    ck_assert_uint_eq(count, 0);
}

START_TEST(refuses_a_script_that_cannot_be_loaded)
{
    static const CodeCase cases[] = {
        { "#!/usr/bin/lua\nx = = 1", "script \"s\", line 2: unexpected symbol near '='" },
        { "local function transform() end",
          "script \"s\": it must define a global function transform(record)" },
        { "\nwhile true do end", "script \"s\", line 2: it takes over 10000000 steps" },
        { "x = string.rep('x', 1e7)", "script \"s\", line 1: it allocates over 8 MiB" },
        { "\033Lua", "script \"s\": attempt to load a binary chunk (mode is 't')" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fault) fault = NULL;
        ck_assert_ptr_null(script_new("s", span_of(cases[i].code), &fault));
        ck_assert_str_eq(fault->message, cases[i].result);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, transforms_records, 0, G_N_ELEMENTS(records));
    tcase_add_loop_test(tests, has_the_library_that_the_manual_describes, 0,
                        G_N_ELEMENTS(expressions));
    tcase_add_loop_test(tests, an_overrun_rejects_only_its_record, 0, G_N_ELEMENTS(overruns));
    tcase_add_test(tests, what_is_returned_counts_as_memory);
    tcase_add_test(tests, recursion_and_finalizers_do_no_harm);
    tcase_add_test(tests, a_cancelled_request_stops_without_a_reject);
    tcase_add_test(tests, refuses_a_script_that_cannot_be_loaded);
}
