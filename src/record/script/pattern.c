/*
 * A pattern is a row of items, without alternatives or repeated groups. So a match needs no stack:
 * each item holds the text that it has taken, and gives way when a later one fails.
 */
#include "src/record/script/pattern.h"

#include <ctype.h>
#include <pthread.h>

enum {
    MAX_CAPTURES = 32,
    WORD_BITS = 64,
    SET_WORDS = 256 / WORD_BITS,
};

typedef struct {
    uint64_t words[SET_WORDS];
} ByteSet;

typedef enum {
    ITEM_BYTES,     /* from `least` to `most` of the set, as many as can be */
    ITEM_FEW_BYTES, /* as few of the set as can be */
    ITEM_MARK,      /* a capture starts or ends here */
    ITEM_BALANCED,
    ITEM_FRONTIER,
    ITEM_REPEAT_CAPTURE,
    ITEM_END,
} PatternItemKind;

typedef struct {
    PatternItemKind kind;
    char opener;
    char closer;
    guchar capture;
    ByteSet set;
    size_t least;
    size_t most;
    size_t start; /* these two change during a match */
    size_t end;
} PatternItem;

typedef struct {
    const PatternItem *opening;
    const PatternItem *closing; /* NULL while it is being compiled; `opening` for a position */
} PatternCapture;

struct Pattern {
    lua_State *lua;
    bool is_anchored;
    int capture_count;
    PatternCapture captures[MAX_CAPTURES];
    PatternRange whole;
    size_t count;
    PatternItem items[];
};

typedef struct {
    Pattern *pattern;
    const char *at;
    const char *end;
} PatternParser;

static const char CLASS_LETTERS[] = "acdglpsuwxz";
static ByteSet class_sets[sizeof CLASS_LETTERS - 1];

static void set_add(ByteSet *set, int byte)
{
    set->words[byte / WORD_BITS] |= UINT64_C(1) << byte % WORD_BITS;
}

static bool set_has(const ByteSet *set, char byte)
{
    return set->words[(guchar)byte / WORD_BITS] >> (guchar)byte % WORD_BITS & 1;
}

static void set_invert(ByteSet *set)
{
    for (size_t i = 0; i < SET_WORDS; i++)
        set->words[i] = ~set->words[i];
}

static int is_nul(int byte)
{
    return byte == '\0';
}

static void fill_class_sets(void)
{
    static int (*const tests[])(int) = { isalpha, iscntrl, isdigit, isgraph,  islower, ispunct,
                                         isspace, isupper, isalnum, isxdigit, is_nul };
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        for (int byte = 0; byte <= SCHAR_MAX; byte++) {
            if (tests[i](byte))
                set_add(&class_sets[i], byte);
        }
    }
}

/* Adds what % and this byte stand for. */
static void set_add_escape(ByteSet *set, char letter)
{
    const char *known = letter ? strchr(CLASS_LETTERS, g_ascii_tolower(letter)) : NULL;
    if (!known) {
        set_add(set, (guchar)letter);
        return;
    }
    ByteSet class = class_sets[known - CLASS_LETTERS];
    if (g_ascii_isupper(letter))
        set_invert(&class);
    for (size_t i = 0; i < SET_WORDS; i++)
        set->words[i] |= class.words[i];
}

static bool skip(PatternParser *parser, char byte)
{
    bool found = parser->at < parser->end && *parser->at == byte;

    parser->at += found;
    return found;
}

static char take(PatternParser *parser, const char *expected)
{
    if (parser->at == parser->end)
        luaL_error(parser->pattern->lua, "the pattern lacks %s", expected);
    return *parser->at++;
}

/* The first byte of a set never closes it. */
static const char *find_set_end(PatternParser parser)
{
    do {
        if (take(&parser, "a ]") == '%')
            take(&parser, "a ]");
    } while (!skip(&parser, ']'));
    return parser.at - 1;
}

static void parse_set(PatternParser *parser, ByteSet *set)
{
    bool is_inverted = skip(parser, '^');
    const char *end = find_set_end(*parser);

    for (const char *at = parser->at; at < end; at++) {
        if (*at == '%') {
            set_add_escape(set, *++at);
        } else if (at + 2 < end && at[1] == '-') {
            for (int byte = (guchar)at[0]; byte <= (guchar)at[2]; byte++)
                set_add(set, byte);
            at += 2;
        } else {
            set_add(set, (guchar)*at);
        }
    }
    if (is_inverted)
        set_invert(set);
    parser->at = end + 1;
}

static void parse_repeat(PatternParser *parser, PatternItem *item)
{
    item->kind = ITEM_BYTES;
    item->most = SIZE_MAX;
    if (skip(parser, '+'))
        item->least = 1;
    else if (skip(parser, '?'))
        item->most = 1;
    else if (skip(parser, '-'))
        item->kind = ITEM_FEW_BYTES;
    else if (!skip(parser, '*'))
        item->least = item->most = 1;
}

static void parse_escape(PatternParser *parser, PatternItem *item)
{
    const Pattern *pattern = parser->pattern;
    char letter = take(parser, "a character after its last %");

    if (letter == 'b') {
        item->kind = ITEM_BALANCED;
        item->opener = take(parser, "two characters after %b");
        item->closer = take(parser, "two characters after %b");
    } else if (letter == 'f') {
        if (!skip(parser, '['))
            luaL_error(pattern->lua, "the pattern lacks a [ after %%f");
        item->kind = ITEM_FRONTIER;
        parse_set(parser, &item->set);
    } else if (g_ascii_isdigit(letter)) {
        int number = letter - '0';
        if (number < 1 || number > pattern->capture_count || !pattern->captures[number - 1].closing)
            luaL_error(pattern->lua, "the pattern has no capture %d before %%%d", number, number);
        item->kind = ITEM_REPEAT_CAPTURE;
        item->capture = (guchar)number;
    } else {
        set_add_escape(&item->set, letter);
        parse_repeat(parser, item);
    }
}

static void open_capture(PatternParser *parser, PatternItem *item)
{
    Pattern *pattern = parser->pattern;

    if (pattern->capture_count == MAX_CAPTURES)
        luaL_error(pattern->lua, "the pattern has over %d captures", MAX_CAPTURES);
    item->kind = ITEM_MARK;
    pattern->captures[pattern->capture_count++] =
        (PatternCapture){ item, skip(parser, ')') ? item : NULL };
}

static PatternCapture *innermost_open_capture(Pattern *pattern)
{
    for (int i = pattern->capture_count - 1; i >= 0; i--) {
        if (!pattern->captures[i].closing)
            return &pattern->captures[i];
    }
    return NULL;
}

static void close_capture(Pattern *pattern, PatternItem *item)
{
    PatternCapture *capture = innermost_open_capture(pattern);

    item->kind = ITEM_MARK;
    if (capture)
        capture->closing = item;
    else
        luaL_error(pattern->lua, "the pattern has a ) that closes nothing");
}

static void parse_item(PatternParser *parser, PatternItem *item)
{
    char byte = *parser->at++;

    *item = (PatternItem){ 0 };
    if (byte == '(') {
        open_capture(parser, item);
    } else if (byte == ')') {
        close_capture(parser->pattern, item);
    } else if (byte == '%') {
        parse_escape(parser, item);
    } else if (byte == '$' && parser->at == parser->end) {
        item->kind = ITEM_END;
    } else {
        if (byte == '[')
            parse_set(parser, &item->set);
        else if (byte == '.')
            set_invert(&item->set);
        else
            set_add(&item->set, (guchar)byte);
        parse_repeat(parser, item);
    }
}

static Pattern *parse_pattern(lua_State *lua, Span text, bool may_anchor)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_class_sets);

    /* In Lua's own memory, since a match writes to it. */
    Pattern *pattern = lua_newuserdatauv(lua, sizeof *pattern + text.size * sizeof(PatternItem), 0);
    PatternParser parser = { pattern, text.data, text.data + text.size };

    pattern->lua = lua;
    pattern->is_anchored = may_anchor && skip(&parser, '^');
    pattern->capture_count = 0;
    for (pattern->count = 0; parser.at < parser.end; pattern->count++)
        parse_item(&parser, &pattern->items[pattern->count]);
    if (innermost_open_capture(pattern))
        luaL_error(lua, "the pattern lacks a )");
    return pattern;
}

Pattern *pattern_compile(lua_State *lua, int index, bool may_anchor)
{
    Span text;
    text.data = luaL_checklstring(lua, index, &text.size);
    bool is_cached = may_anchor || *text.data != '^';
    int top = lua_gettop(lua);

    bool is_known = is_cached && sandbox_slot_get(lua, SLOT_PATTERNS, index) != LUA_TNIL;
    Pattern *pattern = is_known ? lua_touserdata(lua, -1) : parse_pattern(lua, text, may_anchor);
    if (is_cached && !is_known)
        sandbox_slot_set(lua, SLOT_PATTERNS, index);
    lua_settop(lua, top);
    return pattern;
}

bool pattern_is_anchored(const Pattern *pattern)
{
    return pattern->is_anchored;
}

int pattern_capture_count(const Pattern *pattern)
{
    return pattern->capture_count;
}

PatternRange pattern_capture(const Pattern *pattern, int number)
{
    if (number == 0)
        return pattern->whole;
    const PatternCapture *capture = &pattern->captures[number - 1];
    return (PatternRange){ capture->opening->start, capture->closing->start,
                           capture->opening == capture->closing };
}

static bool match_bytes(PatternItem *item, Span subject)
{
    size_t limit = item->start + MIN(item->most, subject.size - item->start);
    size_t end = item->start;

    while (end < limit && set_has(&item->set, subject.data[end]))
        end++;
    item->end = end;
    return end - item->start >= item->least;
}

static bool match_balanced(PatternItem *item, Span subject)
{
    if (item->end == subject.size || subject.data[item->end++] != item->opener)
        return false;
    size_t depth = 1;
    while (depth > 0 && item->end < subject.size) {
        char byte = subject.data[item->end++];
        if (byte == item->closer)
            depth--;
        else if (byte == item->opener)
            depth++;
    }
    return depth == 0;
}

/* The subject is taken to have a NUL before and after it. */
static bool match_frontier(const PatternItem *item, Span subject)
{
    char before = item->start > 0 ? subject.data[item->start - 1] : '\0';
    char after = item->start < subject.size ? subject.data[item->start] : '\0';

    return !set_has(&item->set, before) && set_has(&item->set, after);
}

static bool match_capture_again(const Pattern *pattern, PatternItem *item, Span subject)
{
    PatternRange capture = pattern_capture(pattern, item->capture);
    size_t size = capture.end - capture.start;

    if (capture.is_position || size > subject.size - item->start)
        return false;
    item->end += size;
    return memcmp(subject.data + capture.start, subject.data + item->start, size) == 0;
}

/* Even where it fails, the item's range is the text that it has looked at. */
static bool match_item(const Pattern *pattern, PatternItem *item, Span subject, size_t offset)
{
    item->start = item->end = offset;
    switch (item->kind) {
    case ITEM_BYTES:
        return match_bytes(item, subject);
    case ITEM_BALANCED:
        return match_balanced(item, subject);
    case ITEM_FRONTIER:
        return match_frontier(item, subject);
    case ITEM_REPEAT_CAPTURE:
        return match_capture_again(pattern, item, subject);
    case ITEM_END:
        return offset == subject.size;
    case ITEM_FEW_BYTES:
    case ITEM_MARK:
        break;
    }
    return true;
}

/* Has an item that matched take its next choice of text, if there is one. */
static bool retry_item(PatternItem *item, Span subject)
{
    if (item->kind == ITEM_BYTES && item->end - item->start > item->least) {
        item->end--;
        return true;
    }
    if (item->kind == ITEM_FEW_BYTES && item->end < subject.size &&
        set_has(&item->set, subject.data[item->end])) {
        item->end++;
        return true;
    }
    return false;
}

bool pattern_match_at(Pattern *pattern, Span subject, size_t offset)
{
    pattern->whole.start = offset;
    pattern->whole.is_position = false;
    for (PatternItem *item = pattern->items; item < pattern->items + pattern->count; item++) {
        bool matches = match_item(pattern, item, subject, offset);
        sandbox_charge_steps(pattern->lua, 1 + (item->end - item->start) / BYTES_PER_STEP);
        while (!matches) {
            if (item == pattern->items)
                return false;
            matches = retry_item(--item, subject);
        }
        offset = item->end;
    }
    pattern->whole.end = offset;
    return true;
}
