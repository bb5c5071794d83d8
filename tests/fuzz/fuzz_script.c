/*
 * The first byte picks what the rest is: records for one of a few scripts, a Lua pattern and its
 * subject, or a Grok pattern with definitions and lines.
 */
#include <lauxlib.h>
#include <lualib.h>

#include "src/core/json_scan.h"
#include "src/core/text.h"
#include "src/record/body_source.h"
#include "src/record/script/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MATCH_ALL_WAYS                                                                             \
    "function match_all_ways(p, s)\n"                                                              \
    "  local out = {}\n"                                                                           \
    "  local function add(...) out[#out + 1] = table.concat({...}, ',') end\n"                     \
    "  add(s:find(p, 2)) add(s:match(p)) add(s:gsub(p, '<%1>', 9)) add(s:gsub(p, add))\n"          \
    "  for first in s:gmatch(p, -9) do add(first) end\n"                                           \
    "  return table.concat(out, ';')\n"                                                            \
    "end\n"

enum {
    IDENTITY,
    LUA_PATTERN,
    GROK,
};

static const char *const formats[] = { "json", "csv", "debezium", "lines" };

static const char *const script_texts[8] = {
    [IDENTITY] = "function transform(r) return r end",
    [LUA_PATTERN] = MATCH_ALL_WAYS
    "function transform(r) return {out = bytes(match_all_ways(r.line:match('(.-) (.*)')))} end",
    [GROK + 1] = "function transform(r) return r.a or json.decode(r.line) end",
    "local function copy(v)\n"
    "  if type(v) ~= 'table' then return v end\n"
    "  local new = {} for key, each in pairs(v) do new[key] = copy(each) end return new\n"
    "end\n"
    "function transform(r) return {copy(r), {all = json.decode(json.encode(copy(r)))}} end",
    "function transform(r)\n"
    "  local list = {}\n"
    "  for key, each in next, r do list[#list + 1] = {[tostring(each)] = key, v = each} end\n"
    "  table.sort(list, function(a, b) return a.v < b.v end)\n"
    "  return list\n"
    "end",
    "function transform(r)\n"
    "  seen = (seen or '') .. tostring(r.a)\n"
    "  return {a = r.a * r.b, b = tonumber(r.b), c = bytes(r.a .. r.b), seen = seen}\n"
    "end",
    "function transform(r) r.a[next(r.a)], r.b = r.b, array(r.c) return r end",
};

static Script *get_script(size_t number)
{
    static Script *scripts[G_N_ELEMENTS(script_texts)];

    if (!scripts[number])
        scripts[number] = script_new("fuzz", span_of(script_texts[number]), NULL);
    g_assert(scripts[number]);
    return scripts[number];
}

static void add_record(GString *transcript, const Record *record)
{
    size_t start = transcript->len;

    for (guint i = 0; i < record->shape->count; i++) {
        Value value = record->values[i];
        g_assert(value.kind == VALUE_BYTES || utf8_is_valid(value_span(value)));
    }
    record_append_json(transcript, record);
    g_assert(json_is_valid((Span){ transcript->str + start, transcript->len - start }));
    g_assert(!record->fault || g_utf8_validate(record->fault->message, -1, NULL));
}

/* Each record as JSON, where a bad one is a string. */
static char *transcribe(const InputOptions *options, Script *script, Span text, size_t chunk_size)
{
    static const InputLimits limits = { 1 << 20, 1 << 16, 16, 64 };
    static const atomic_bool cancelled;
    SpanSource source = span_source_of(text);
    GString *transcript = g_string_new(NULL);
    g_autoptr(Chunk) chunk = chunk_new();
    g_autoptr(Fault) fault = NULL;
    g_autoptr(RecordCursor) cursor =
        source_open(&(Input){ &source.source, options, &limits }, &fault);

    if (cursor && script)
        cursor = script_cursor_open(script, cursor, &limits, &cancelled);
    while (!fault && !cursor->at_end) {
        size_t count;
        chunk_clear(chunk);
        record_cursor_read(cursor, chunk, chunk_size, &fault);
        const Record *records = chunk_records(chunk, &count);
        for (size_t i = 0; i < count; i++)
            add_record(transcript, &records[i]);
        g_assert(count == 0 || !records[count - 1].has_next_sibling);
    }
    return g_string_free(transcript, false);
}

/* Half of a surrogate pair is the one thing in a nested value that a script cannot be given. */
static void check_records(size_t number, const char *format, Span text)
{
    InputOptions options = { format };
    bool keeps_all = number == IDENTITY && !memmem(text.data, text.size, "\\u", 2);
    Script *script = get_script(number);
    g_autofree char *once = transcribe(&options, script, text, 4096);
    g_autofree char *again = transcribe(&options, keeps_all ? NULL : script, text, 1);

    g_assert_cmpstr(once, ==, again);
}

/* Whatever our matcher gives within its budget, Lua's own must give too. */
static void check_lua_pattern(const char *line)
{
    static lua_State *lua;
    if (!lua) {
        lua = luaL_newstate();
        luaL_openlibs(lua);
        g_assert(luaL_dostring(lua, MATCH_ALL_WAYS) == LUA_OK);
    }
    g_autofree char *ours =
        transcribe(&(InputOptions){ "lines" }, get_script(LUA_PATTERN), span_of(line), 1);
    if (*ours != '{')
        return;

    const char *space = strchr(line, ' ');
    lua_getglobal(lua, "match_all_ways");
    lua_pushlstring(lua, line, (size_t)(space - line));
    lua_pushstring(lua, space + 1);
    g_assert(lua_pcall(lua, 2, 1, 0) == LUA_OK);
    g_autoptr(GString) theirs = g_string_new("{\"out\":\"");
    base64_append(theirs, span_of(lua_tostring(lua, -1)));
    g_string_append(theirs, "\"}");
    lua_pop(lua, 1);
    g_assert_cmpstr(ours, ==, theirs->str);
}

/* The first line is the pattern, and the rest is both the definitions and the input. */
static void check_grok(char *text, bool has_definitions)
{
    char *rest = strchr(text, '\n');
    if (!rest)
        return;
    *rest++ = '\0';
    InputOptions options = { "grok", .pattern = text,
                             .pattern_definitions = has_definitions ? rest : NULL };
    g_free(transcribe(&options, NULL, span_of(rest), 4096));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum {
        /* A line may take the whole of a budget, and so these keep an input's time short. */
        LONGEST_PATTERN_LINE = 48,
        LONGEST_GROK = 512,
    };
    if (size == 0)
        return 0;
    Span rest = { (const char *)data + 1, size - 1 };
    size_t number = data[0] % G_N_ELEMENTS(script_texts);
    size_t variant = data[0] / G_N_ELEMENTS(script_texts);
    g_autofree char *text = g_strndup(rest.data, MIN(rest.size, LONGEST_GROK));

    if (number != LUA_PATTERN && number != GROK) {
        check_records(number, formats[variant % G_N_ELEMENTS(formats)], rest);
    } else if (!g_utf8_validate(text, -1, NULL) || g_str_has_prefix(text, UTF8_BOM)) {
        return 0;
    } else if (number == GROK) {
        check_grok(text, variant % 2);
    } else {
        text[MIN(strcspn(text, "\r\n"), LONGEST_PATTERN_LINE)] = '\0';
        check_lua_pattern(text);
    }
    return 0;
}
