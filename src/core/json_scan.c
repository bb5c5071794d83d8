#include "src/core/json_scan.h"

/* Each scanning function returns where it stopped, or after calling this NULL. */
static const char *fail(JsonCursor *cursor, const char *at, const char *expected)
{
    cursor->at = at;
    cursor->expected = expected;
    return NULL;
}

static const char *scan_escape(JsonCursor *cursor, const char *at)
{
    if (*at != 'u')
        return *at && strchr("\"\\/bfnrt", *at) ? at + 1 : fail(cursor, at, "an escape after \\");
    for (int i = 1; i <= 4; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return fail(cursor, at + i, "four hexadecimal digits after \\u");
    }
    return at + 5;
}

/* The next quote, backslash or control character. Most of the input passes through here. */
static inline const char *find_special(const char *at, const char *end)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = GUINT64_FROM_LE(word);
        /* Taking N from each byte sets the top bit of the first one that is below N. */
        uint64_t below =
            (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
        uint64_t found = below & ~word & ones * 0x80;
        if (found)
            return at + __builtin_ctzll(found) / CHAR_BIT;
    }
    while ((guchar)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

G_ALWAYS_INLINE static inline const char *scan_string(JsonCursor *cursor, const char *at,
                                                      JsonToken *token)
{
    const char *start = ++at;
    bool escaped = false;
    for (;;) {
        at = find_special(at, cursor->end);
        if (*at == '"')
            break;
        if (*at != '\\')
            return fail(cursor, at, "a closing quote");
        escaped = true;
        at = scan_escape(cursor, at + 1);
        if (!at)
            return NULL;
    }
    *token = (JsonToken){ { start, (size_t)(at - start) }, VALUE_STRING, escaped };
    return at + 1;
}

static inline const char *scan_digits(JsonCursor *cursor, const char *at)
{
    if (*at < '0' || *at > '9')
        return fail(cursor, at, "a digit");
    while (*at >= '0' && *at <= '9')
        at++;
    return at;
}

static const char *scan_number(JsonCursor *cursor, const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : scan_digits(cursor, at);
    if (at && *at == '.')
        at = scan_digits(cursor, at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = scan_digits(cursor, at + (at[1] == '+' || at[1] == '-' ? 2 : 1));
    return at;
}

static const char *scan_word(JsonCursor *cursor, const char *at, const char *word)
{
    size_t size = 0;
    while (word[size] && at[size] == word[size])
        size++;
    if (!word[size])
        return at + size;
    /* A word cut short by the end of the text fails there, so that the caller reads more. */
    return fail(cursor, at[size] ? at : at + size, "a value");
}

static const char *scan_non_finite(JsonCursor *cursor, const char *at, JsonToken *token)
{
    const char *end = scan_word(cursor, at,
                                *at == 'N'   ? "NaN"
                                : *at == 'I' ? "Infinity"
                                             : "-Infinity");
    if (end) {
        cursor->non_finite = at;
        *token = (JsonToken){ { at, (size_t)(end - at) }, VALUE_UNTYPED, false };
    }
    return end;
}

static const char *scan_container(JsonCursor *cursor, const char *at, JsonMembers *members);

G_ALWAYS_INLINE static inline const char *scan_value(JsonCursor *cursor, const char *at,
                                                     JsonToken *token, JsonMembers *members)
{
    const char *end;
    ValueKind kind;
    bool holds_non_finite = false;
    if (*at == '"')
        return scan_string(cursor, at, token);
    if ((*at >= '0' && *at <= '9') || (*at == '-' && at[1] != 'I')) {
        kind = VALUE_NUMBER;
        end = scan_number(cursor, at);
    } else if (*at == '{' || *at == '[') {
        kind = *at == '{' ? VALUE_OBJECT : VALUE_ARRAY;
        end = scan_container(cursor, at, members);
        holds_non_finite = cursor->non_finite && cursor->non_finite > at;
    } else if (*at == 't' || *at == 'f') {
        kind = VALUE_BOOLEAN;
        end = scan_word(cursor, at, *at == 't' ? "true" : "false");
    } else if (*at == 'n') {
        kind = VALUE_NULL;
        end = scan_word(cursor, at, "null");
    } else {
        return *at && strchr("NI-", *at) ? scan_non_finite(cursor, at, token)
                                         : fail(cursor, at, "a value");
    }
    if (end)
        *token = (JsonToken){ { at, (size_t)(end - at) }, kind, holds_non_finite };
    return end;
}

/* Scans a name and its colon, up to the value. */
G_ALWAYS_INLINE static inline const char *scan_name(JsonCursor *cursor, const char *at,
                                                    JsonToken *name)
{
    at = *at == '"' ? scan_string(cursor, at, name) : fail(cursor, at, "a name in double quotes");
    if (!at)
        return NULL;
    at = json_skip_space(at);
    return *at == ':' ? json_skip_space(at + 1) : fail(cursor, at, "a colon");
}

static inline JsonMember *next_slot(JsonMembers *members, JsonMember *spare)
{
    if (!members || (members->limit > 0 && members->count == members->limit))
        return spare;
    if (members->count == members->capacity) {
        members->capacity = MAX(members->capacity * 2, 16);
        members->items = g_renew(JsonMember, members->items, members->capacity);
    }
    return &members->items[members->count++];
}

static const char *fail_after_member(JsonCursor *cursor, const char *at, char closer)
{
    return fail(cursor, at, closer == '}' ? "a comma or }" : "a comma or ]");
}

/* From the start of a member to past the closer. */
static const char *scan_members(JsonCursor *cursor, const char *at, char closer,
                                JsonMembers *members)
{
    for (;;) {
        JsonMember spare;
        JsonMember *member = next_slot(members, &spare);
        if (closer == '}')
            at = scan_name(cursor, at, &member->name);
        else
            member->name = (JsonToken){ 0 };
        at = at ? scan_value(cursor, at, &member->value, NULL) : NULL;
        if (!at)
            return NULL;
        at = json_skip_space(at);
        if (*at != ',')
            return *at == closer ? at + 1 : fail_after_member(cursor, at, closer);
        at = json_skip_space(at + 1);
    }
}

static const char *scan_container(JsonCursor *cursor, const char *at, JsonMembers *members)
{
    char closer = *at == '{' ? '}' : ']';
    if (--cursor->depth_left < 0)
        return fail(cursor, at, "less nesting");
    at = json_skip_space(at + 1);
    at = *at == closer ? at + 1 : scan_members(cursor, at, closer, members);
    if (at)
        cursor->depth_left++;
    return at;
}

static bool move_to(JsonCursor *cursor, const char *at)
{
    if (at)
        cursor->at = at;
    return at;
}

bool json_scan(JsonCursor *cursor, JsonToken *value, JsonMembers *members)
{
    if (members)
        members->count = 0;
    return move_to(cursor, scan_value(cursor, json_skip_space(cursor->at), value, members));
}

bool json_descend(JsonCursor *cursor, const char *step)
{
    if (*cursor->at != '{' && *cursor->at != '[')
        return false;
    char closer = *cursor->at == '{' ? '}' : ']';
    guint64 wanted = G_MAXUINT64;
    if (closer == ']')
        g_ascii_string_to_unsigned(step, 10, 0, G_MAXUINT32, &wanted, NULL);

    cursor->at = json_skip_space(cursor->at + 1);
    for (guint64 index = 0; *cursor->at != closer; index++) {
        JsonToken name;
        JsonToken value;
        if (index > 0) {
            const char *at = cursor->at;
            if (*at != ',')
                return fail_after_member(cursor, at, closer);
            cursor->at = json_skip_space(at + 1);
        }
        if (closer == '}' && !move_to(cursor, scan_name(cursor, cursor->at, &name)))
            return false;
        if (closer == '}' ? json_is_string(&name, step) : index == wanted)
            return true;
        if (!json_scan(cursor, &value, NULL))
            return false;
        cursor->at = json_skip_space(cursor->at);
    }
    return false;
}

void json_list_members(const JsonToken *container, JsonMembers *members)
{
    members->count = 0;
    if (container->kind != VALUE_OBJECT && container->kind != VALUE_ARRAY)
        return;
    JsonCursor cursor = json_cursor(container->text, JSON_MAX_DEPTH);
    scan_container(&cursor, cursor.at, members);
}

bool json_next_element(JsonCursor *elements, JsonToken *element)
{
    const char *at = json_skip_space(elements->at);
    if (*at == ']')
        return false;
    elements->at = json_skip_space(at + 1);
    return *elements->at != ']' && json_scan(elements, element, NULL);
}

bool json_syntax_fault(const JsonCursor *cursor, Fault **fault)
{
    const char *at = cursor->at;
    if (at == cursor->end || *at == '\n' || *at == '\r')
        return fault_set(fault, FAULT_BAD_INPUT, "invalid JSON: expected %s, but the %s ends",
                         cursor->expected, at == cursor->end ? "input" : "line");
    return fault_set(fault, FAULT_BAD_INPUT, "invalid JSON: expected %s at %s", cursor->expected,
                     excerpt((Span){ at, MAX(strcspn(at, "\r\n"), 1) }).text);
}

bool json_parse(Span text, int max_depth, JsonToken *value, Fault **fault)
{
    JsonCursor cursor = json_cursor(text, max_depth);
    if (json_scan(&cursor, value, NULL) && json_skip_space(cursor.at) != cursor.end)
        fail(&cursor, json_skip_space(cursor.at), "no more text");
    else if (!cursor.expected && cursor.non_finite)
        fail(&cursor, cursor.non_finite, "a finite number");
    return !cursor.expected || json_syntax_fault(&cursor, fault);
}

bool json_is_valid(Span text)
{
    JsonToken token;

    if (text.size == 0 || !g_utf8_validate_len(text.data, text.size, NULL))
        return false;
    g_autofree char *ended = g_strndup(text.data, text.size);
    return json_parse((Span){ ended, text.size }, JSON_MAX_DEPTH, &token, NULL);
}

JsonToken json_get(const JsonToken *object, const char *name)
{
    JsonToken value = { 0 };
    if (object->kind != VALUE_OBJECT)
        return value;
    JsonCursor cursor = json_cursor(object->text, JSON_MAX_DEPTH);
    if (json_descend(&cursor, name))
        json_scan(&cursor, &value, NULL);
    return value;
}

JsonToken json_member(const JsonMembers *members, const char *name)
{
    for (size_t i = 0; i < members->count; i++) {
        if (json_is_string(&members->items[i].name, name))
            return members->items[i].value;
    }
    return (JsonToken){ 0 };
}
