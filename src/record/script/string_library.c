/* The string functions that could run for long in one call, or show an address. */
#include "src/record/script/pattern.h"
#include "src/record/script/standard_function.h"

enum {
    SUBJECT = 1,
    PATTERN,
    /* The third argument of gsub, and of the others. */
    REPLACEMENT,
    START = REPLACEMENT,
};

/* Goes through the matches in a subject. None may be empty and end where the one before did. */
typedef struct {
    Pattern *pattern;
    Span subject;
    size_t offset;
    bool follows_match;
} PatternSearch;

static Span check_span(lua_State *lua, int index)
{
    Span text;

    text.data = luaL_checklstring(lua, index, &text.size);
    return text;
}

/* From 0. It may be past the subject's end. */
static size_t start_offset(lua_State *lua, Span subject)
{
    lua_Integer start = luaL_optinteger(lua, START, 1);

    if (start < 0)
        start += (lua_Integer)subject.size + 1;
    return (size_t)(MAX(start, 1) - 1);
}

static bool search_next(PatternSearch *search)
{
    for (size_t at = search->offset; at <= search->subject.size; at++) {
        bool matches = pattern_match_at(search->pattern, search->subject, at);
        size_t end = matches ? pattern_capture(search->pattern, 0).end : 0;
        if (matches && !(search->follows_match && end == search->offset)) {
            search->offset = end;
            search->follows_match = true;
            return true;
        }
        if (pattern_is_anchored(search->pattern))
            break;
    }
    return false;
}

static void push_capture(lua_State *lua, const PatternSearch *search, int number)
{
    PatternRange range = pattern_capture(search->pattern, number);

    if (range.is_position)
        lua_pushinteger(lua, (lua_Integer)range.start + 1);
    else
        lua_pushlstring(lua, search->subject.data + range.start, range.end - range.start);
}

static int push_captures(lua_State *lua, const PatternSearch *search)
{
    int count = pattern_capture_count(search->pattern);

    luaL_checkstack(lua, count, NULL);
    for (int number = 1; number <= count; number++)
        push_capture(lua, search, number);
    return count;
}

static int push_captures_or_match(lua_State *lua, const PatternSearch *search)
{
    if (pattern_capture_count(search->pattern) > 0)
        return push_captures(lua, search);
    push_capture(lua, search, 0);
    return 1;
}

static int push_nothing_found(lua_State *lua)
{
    luaL_pushfail(lua);
    return 1;
}

static int push_range(lua_State *lua, size_t start, size_t end)
{
    lua_pushinteger(lua, (lua_Integer)start + 1);
    lua_pushinteger(lua, (lua_Integer)end);
    return 2;
}

static int find_plain(lua_State *lua, Span subject, size_t offset, Span wanted)
{
    if (offset > subject.size)
        return push_nothing_found(lua);
    const char *found =
        memmem(subject.data + offset, subject.size - offset, wanted.data, wanted.size);
    size_t end = found ? (size_t)(found - subject.data) + wanted.size : subject.size;

    sandbox_charge_steps(lua, (end - offset) / BYTES_PER_STEP);
    return found ? push_range(lua, end - wanted.size, end) : push_nothing_found(lua);
}

/* As in Lua, `)` and `]` are not enough to make text a pattern for find. */
static bool has_special_bytes(Span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] && strchr("$%(*+-.?[^", text.data[i]))
            return true;
    }
    return false;
}

static PatternSearch start_search(lua_State *lua, bool may_anchor)
{
    Span subject = check_span(lua, SUBJECT);
    Pattern *pattern = pattern_compile(lua, PATTERN, may_anchor);

    return (PatternSearch){ pattern, subject, start_offset(lua, subject) };
}

static int string_find(lua_State *lua)
{
    Span subject = check_span(lua, SUBJECT);
    Span wanted = check_span(lua, PATTERN);
    if (lua_toboolean(lua, START + 1) || !has_special_bytes(wanted))
        return find_plain(lua, subject, start_offset(lua, subject), wanted);

    PatternSearch search = start_search(lua, true);
    if (!search_next(&search))
        return push_nothing_found(lua);
    PatternRange whole = pattern_capture(search.pattern, 0);
    int count = push_range(lua, whole.start, whole.end);
    return count + push_captures(lua, &search);
}

static int string_match(lua_State *lua)
{
    PatternSearch search = start_search(lua, true);

    return search_next(&search) ? push_captures_or_match(lua, &search) : push_nothing_found(lua);
}

static int take_match(lua_State *lua)
{
    PatternSearch *search = lua_touserdata(lua, lua_upvalueindex(1));

    return search_next(search) ? push_captures_or_match(lua, search) : 0;
}

static int string_gmatch(lua_State *lua)
{
    PatternSearch search = start_search(lua, false);

    *(PatternSearch *)lua_newuserdatauv(lua, sizeof search, 0) = search;
    lua_pushcclosure(lua, take_match, 1);
    return 1;
}

/* In a replacement, %1 is the whole match of a pattern that has no captures. */
static void push_replacement_capture(lua_State *lua, const PatternSearch *search, int number)
{
    int count = pattern_capture_count(search->pattern);

    if (number > MAX(count, 1))
        luaL_error(lua, "the replacement has %%%d, but the pattern has no such capture", number);
    push_capture(lua, search, MIN(number, count));
}

static void add_template(lua_State *lua, luaL_Buffer *result, const PatternSearch *search)
{
    Span template = check_span(lua, REPLACEMENT);

    sandbox_charge_steps(lua, template.size / BYTES_PER_STEP);
    for (const char *at = template.data; at < template.data + template.size; at++) {
        if (*at != '%' || *++at == '%') {
            luaL_addchar(result, *at);
        } else if (g_ascii_isdigit(*at)) {
            push_replacement_capture(lua, search, *at - '0');
            luaL_addvalue(result);
        } else {
            luaL_error(lua, "in a replacement, %% must come before a digit or %%");
        }
    }
}

/* The script's code may match with the same pattern, so the range is taken before it runs. */
static void add_computed(lua_State *lua, luaL_Buffer *result, const PatternSearch *search)
{
    PatternRange whole = pattern_capture(search->pattern, 0);

    if (lua_istable(lua, REPLACEMENT)) {
        push_replacement_capture(lua, search, 1);
        lua_gettable(lua, REPLACEMENT);
    } else {
        lua_pushvalue(lua, REPLACEMENT);
        lua_call(lua, push_captures_or_match(lua, search), 1);
    }
    if (lua_isstring(lua, -1)) {
        luaL_addvalue(result);
    } else if (!lua_toboolean(lua, -1)) {
        lua_pop(lua, 1);
        luaL_addlstring(result, search->subject.data + whole.start, whole.end - whole.start);
    } else {
        luaL_error(lua, "a %s cannot replace a match", luaL_typename(lua, -1));
    }
}

static int string_gsub(lua_State *lua)
{
    Span subject = check_span(lua, SUBJECT);
    PatternSearch search = { pattern_compile(lua, PATTERN, true), subject };
    lua_Integer most = luaL_optinteger(lua, REPLACEMENT + 1, LUA_MAXINTEGER);
    bool is_template = lua_isstring(lua, REPLACEMENT);
    luaL_argexpected(
        lua, is_template || lua_istable(lua, REPLACEMENT) || lua_isfunction(lua, REPLACEMENT),
        REPLACEMENT, "string, table or function");
    if (pattern_is_anchored(search.pattern))
        most = MIN(most, 1);

    luaL_Buffer result;
    lua_Integer count = 0;
    size_t copied = 0;
    luaL_buffinit(lua, &result);
    for (; count < most && search_next(&search); count++) {
        size_t start = pattern_capture(search.pattern, 0).start;
        sandbox_charge_steps(lua, 1);
        luaL_addlstring(&result, subject.data + copied, start - copied);
        (is_template ? add_template : add_computed)(lua, &result, &search);
        copied = search.offset;
    }
    luaL_addlstring(&result, subject.data + copied, subject.size - copied);
    luaL_pushresult(&result);
    lua_pushinteger(lua, count);
    return 2;
}

/* Repeating the empty string takes no memory, but a turn of a loop each time. */
static int string_rep(lua_State *lua)
{
    sandbox_charge_steps(lua, (uint64_t)MAX(luaL_checkinteger(lua, 2), 0) / BYTES_PER_STEP);
    return call_replaced(lua);
}

static int string_format(lua_State *lua)
{
    Span format = check_span(lua, 1);

    for (const char *at = format.data; at < format.data + format.size; at++) {
        if (*at != '%')
            continue;
        at += 1 + strspn(at + 1, "-+ #.0123456789");
        if (*at == 'p')
            return luaL_error(lua, "%%p would show an address, which is not the same each time");
    }
    for (int argument = 2; argument <= lua_gettop(lua); argument++)
        hide_address(lua, argument);
    return call_replaced(lua);
}

void string_library_restrict(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        { "find", string_find },
        { "format", string_format },
        { "gmatch", string_gmatch },
        { "gsub", string_gsub },
        { "match", string_match },
        { "rep", string_rep },
        { NULL },
    };
    replace_functions(lua, functions);
}
