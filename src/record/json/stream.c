#include "src/record/json/stream.h"

#include "src/core/json.h"

enum {
    /* A value up to this size is validated first, so a syntax error makes just one bad record. */
    MAX_PRECHECKED = 1024 * 1024,
    LOOKAHEAD = 256,
};

/* The role of an object or array that is open. */
typedef enum {
    LEVEL_INPUTS = 'i',  /* an array of values to which data_path applies */
    LEVEL_RECORDS = 'r', /* an array of records */
    LEVEL_OBJECT = '}',  /* these two are steps of data_path */
    LEVEL_ARRAY = ']',
} JsonLevel;

/* What the window starts with, inside an object or array. */
typedef enum {
    AFTER_VALUE,
    AT_FIRST_ELEMENT,
    AT_PATH_TARGET, /* the value that data_path names */
} JsonPosition;

struct JsonStream {
    ReaderContext *context;
    InputWindow *window;
    char **path; /* data_path's steps, or NULL */
    int max_depth;
    size_t max_prechecked;
    GString *levels;
    JsonPosition position;
    JsonCursor cursor;
    JsonToken value;
    JsonMembers members;
};

/* ParseResult, and one more case: input was consumed, but no record has been found yet. */
typedef enum {
    ADVANCE_FAILED = PARSE_FAILED,
    ADVANCE_RECORD = PARSE_RECORD,
    ADVANCE_END = PARSE_END,
    ADVANCE_CONTINUE,
} AdvanceResult;

bool json_stream_check(const InputOptions *options, Fault **fault)
{
    const char *path = options->data_path;
    if (!path || !*path || *path == '/')
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "data_path %s is not a JSON Pointer", QUOTED(path));
    return fault_hint(fault, "each step starts with a slash, as in /result/items");
}

static char **split_pointer(const char *pointer)
{
    char **steps = g_strsplit(pointer + 1, "/", -1);
    for (char **step = steps; *step; step++) {
        GString *text = g_string_new(*step);
        g_string_replace(text, "~1", "/", 0);
        g_string_replace(text, "~0", "~", 0);
        g_free(*step);
        *step = g_string_free(text, false);
    }
    return steps;
}

JsonStream *json_stream_new(ReaderContext *context)
{
    const InputLimits *limits = context->input.limits;
    const char *pointer = context->input.options->data_path;
    JsonStream *stream = g_new(JsonStream, 1);
    *stream = (JsonStream){ .context = context, .window = context->window };
    /* A lone slash is accepted for the whole value, though in JSON Pointer it is not. */
    stream->path = pointer && strlen(pointer) > 1 ? split_pointer(pointer) : NULL;
    stream->max_depth = limits_max_depth(limits);
    stream->max_prechecked = MIN(limits_max_record(limits), MAX_PRECHECKED);
    stream->levels = g_string_new(NULL);
    stream->members.limit = limits_max_members(limits);
    return stream;
}

void json_stream_free(JsonStream *stream)
{
    g_strfreev(stream->path);
    g_string_free(stream->levels, true);
    json_members_clear(&stream->members);
    g_free(stream);
}

static size_t cursor_offset(const JsonStream *stream)
{
    return (size_t)(stream->cursor.at - window_bytes(stream->window).data);
}

/* Whether more of the input could change what the last scan found. */
static bool needs_more_input(const JsonStream *stream)
{
    return stream->cursor.at == stream->cursor.end && !window_is_complete(stream->window);
}

typedef void ScanFunction(JsonStream *stream);

/* Scans from the window's start, growing it until the scan is decided or it has `limit` bytes. */
static bool scan_growing(JsonStream *stream, ScanFunction *scan, size_t limit, Fault **fault)
{
    for (;;) {
        Span unread = window_bytes(stream->window);
        stream->cursor = json_cursor(unread, stream->max_depth);
        scan(stream);
        if (stream->cursor.depth_left < 0) {
            check_depth(stream->max_depth + 1, stream->context->input.limits, fault);
            return window_locate_fault(stream->window, cursor_offset(stream), fault);
        }
        if (!needs_more_input(stream) || unread.size >= limit)
            return true;
        if (!window_grow(stream->window, fault))
            return false;
    }
}

static void scan_value(JsonStream *stream)
{
    json_scan(&stream->cursor, &stream->value, &stream->members);
}

/* Text after a value makes the line invalid, unless it starts another object or array. */
static void scan_line(JsonStream *stream)
{
    JsonCursor *cursor = &stream->cursor;
    if (!json_scan(cursor, &stream->value, &stream->members))
        return;
    while (*cursor->at == ' ' || *cursor->at == '\t')
        cursor->at++;
    if (*cursor->at != '\n' && !strchr("\r{[", *cursor->at))
        cursor->expected = "the end of the line";
}

static void scan_path(JsonStream *stream)
{
    JsonCursor *cursor = &stream->cursor;
    size_t outer_levels = stream->levels->str[0] == LEVEL_INPUTS;
    bool found = true;
    g_string_truncate(stream->levels, outer_levels);
    for (char **step = stream->path; *step && found; step++) {
        g_string_append_c(stream->levels, *cursor->at == '[' ? LEVEL_ARRAY : LEVEL_OBJECT);
        found = json_descend(cursor, *step);
    }
    stream->position = found ? AT_PATH_TARGET : AFTER_VALUE;
    if (!found)
        g_string_truncate(stream->levels, outer_levels);
}

static void scan_rest_of_level(JsonStream *stream)
{
    json_ascend(&stream->cursor, stream->levels->str[stream->levels->len - 1]);
}

static AdvanceResult fail_for_syntax(const JsonStream *stream, Fault **fault)
{
    size_t offset = cursor_offset(stream);
    json_syntax_fault(&stream->cursor, fault);
    if (offset == 0 && stream->context->builder.record.number == 0)
        fault_hint(fault, "if the input is not JSON, set format, as in format=csv");
    window_locate_fault(stream->window, offset, fault);
    return ADVANCE_FAILED;
}

/* Scans, and fails unless the text is valid. */
static bool scan_valid(JsonStream *stream, ScanFunction *scan, Fault **fault)
{
    if (!scan_growing(stream, scan, SIZE_MAX, fault))
        return false;
    if (stream->cursor.expected)
        fail_for_syntax(stream, fault);
    return !stream->cursor.expected;
}

/* Moves the window's first bytes into a new record, and the scanned tokens with them. */
static AdvanceResult take_record(JsonStream *stream, size_t size, bool nested, Fault **fault)
{
    const char *start = window_bytes(stream->window).data;
    RecordBuilder *builder = &stream->context->builder;
    if (!window_check_size(stream->window, size, fault))
        return ADVANCE_FAILED;
    Span copy = builder_begin(builder, (Span){ start, size }, window_line(stream->window, 0));
    builder->record.nested = nested;
    window_consume(stream->window, size);
    if (stream->cursor.expected || builder->fault)
        return ADVANCE_RECORD;

    stream->value.text.data = copy.data + (stream->value.text.data - start);
    for (size_t i = 0; i < stream->members.count; i++) {
        JsonMember *member = &stream->members.items[i];
        member->value.text.data = copy.data + (member->value.text.data - start);
        if (member->name.text.data)
            member->name.text.data = copy.data + (member->name.text.data - start);
    }
    return ADVANCE_RECORD;
}

static AdvanceResult read_record(JsonStream *stream, Fault **fault)
{
    if (!scan_valid(stream, scan_value, fault))
        return ADVANCE_FAILED;
    return take_record(stream, cursor_offset(stream), stream->path, fault);
}

/* Whether what follows a line looks like more of the same value, not like the next record. */
static bool value_continues(const char *line, size_t size)
{
    const char *next = json_skip_space(line + size);
    if (*line != '{' && *line != '[')
        return false;
    if (*next && strchr("\"}],:", *next))
        return true;
    while (g_ascii_isspace(line[size - 1]))
        size--;
    return *next && next[-1] != '\n' && strchr("{[,:", line[size - 1]);
}

/*
 * Makes a bad record of an invalid line. If the value goes on past the line, the input fails
 * instead, since the value's remaining lines would be read as records.
 */
static AdvanceResult skip_broken_line(JsonStream *stream, Fault **fault)
{
    InputWindow *window = stream->window;
    size_t offset = cursor_offset(stream);
    size_t end;
    if (!window_find_line_end(window, 0, &end, fault))
        return ADVANCE_FAILED;
    window_fill(window, end + LOOKAHEAD, NULL);
    const char *line = window_bytes(window).data;
    stream->cursor.at = line + offset;
    if (value_continues(line, end))
        return fail_for_syntax(stream, fault);

    if (offset > end) {
        stream->cursor.at = line + end;
        stream->cursor.expected = "the rest of the record";
    }
    fail_for_syntax(stream, &stream->context->builder.fault);
    return take_record(stream, end - (end > 1 && line[end - 1] == '\r'), false, fault);
}

static AdvanceResult open_array(JsonStream *stream, JsonLevel level)
{
    window_consume(stream->window, 1);
    g_string_append_c(stream->levels, (char)level);
    stream->position = AT_FIRST_ELEMENT;
    return ADVANCE_CONTINUE;
}

static AdvanceResult follow_path(JsonStream *stream, Fault **fault)
{
    if (!scan_valid(stream, scan_path, fault))
        return ADVANCE_FAILED;
    if (stream->position == AT_PATH_TARGET) {
        window_consume(stream->window, cursor_offset(stream));
        return ADVANCE_CONTINUE;
    }
    if (!scan_valid(stream, scan_value, fault))
        return ADVANCE_FAILED;
    fault_set(&stream->context->builder.fault, FAULT_BAD_INPUT, "there is nothing at data_path %s",
              QUOTED(stream->context->input.options->data_path));
    return take_record(stream, cursor_offset(stream), false, fault);
}

/* If the scanned object has delete_field, that member's value replaces it as the record. */
static bool find_delete(JsonStream *stream)
{
    const char *field = stream->context->input.options->delete_field;
    JsonToken key = field ? json_member(&stream->members, field) : (JsonToken){ 0 };
    if (!key.text.data)
        return false;
    stream->value = key;
    json_list_members(&key, &stream->members);
    return true;
}

static AdvanceResult read_input_value(JsonStream *stream, Fault **fault)
{
    Span unread = window_bytes(stream->window);
    bool is_array = unread.data[0] == '[';
    if (unread.size == 0)
        return ADVANCE_END;
    if (is_array) {
        window_fill(stream->window, LOOKAHEAD, NULL);
        unread = window_bytes(stream->window);
    }

    /* An array that starts with an object is a list of records, even if it breaks later. */
    if (!is_array || *json_skip_space(unread.data + 1) != '{') {
        size_t limit = is_array || stream->path ? stream->max_prechecked : SIZE_MAX;
        if (!scan_growing(stream, scan_line, limit, fault))
            return ADVANCE_FAILED;
        if (stream->cursor.expected && !needs_more_input(stream))
            return skip_broken_line(stream, fault);
        if (!stream->cursor.expected && find_delete(stream)) {
            AdvanceResult result = take_record(stream, cursor_offset(stream), false, fault);
            stream->context->builder.record.event = EVENT_DELETE;
            return result;
        }
    }
    if (stream->path && (!is_array || g_ascii_isdigit(stream->path[0][0])))
        return follow_path(stream, fault);
    if (is_array)
        return open_array(stream, stream->path ? LEVEL_INPUTS : LEVEL_RECORDS);
    return take_record(stream, cursor_offset(stream), false, fault);
}

static bool skip_space(InputWindow *window, Fault **fault)
{
    for (;;) {
        Span unread = window_bytes(window);
        size_t size = (size_t)(json_skip_space(unread.data) - unread.data);
        window_consume(window, size);
        if (size < unread.size || window_is_complete(window))
            return true;
        if (!window_fill(window, 1, fault))
            return false;
    }
}

static AdvanceResult close_level(JsonStream *stream, size_t size)
{
    window_consume(stream->window, size);
    g_string_truncate(stream->levels, stream->levels->len - 1);
    return ADVANCE_CONTINUE;
}

static AdvanceResult read_element(JsonStream *stream, JsonLevel level, Fault **fault)
{
    Span unread = window_bytes(stream->window);
    const char *at = unread.data;
    bool first = stream->position == AT_FIRST_ELEMENT;
    stream->position = AFTER_VALUE;
    if (*at == ']')
        return close_level(stream, 1);
    if (!first) {
        if (*at != ',') {
            stream->cursor = (JsonCursor){ at, at + unread.size, .expected = "a comma or ]" };
            return fail_for_syntax(stream, fault);
        }
        window_consume(stream->window, 1);
        if (!skip_space(stream->window, fault))
            return ADVANCE_FAILED;
    }
    return level == LEVEL_INPUTS ? follow_path(stream, fault) : read_record(stream, fault);
}

static AdvanceResult advance(JsonStream *stream, Fault **fault)
{
    if (!skip_space(stream->window, fault))
        return ADVANCE_FAILED;
    if (stream->levels->len == 0)
        return read_input_value(stream, fault);
    if (stream->position == AT_PATH_TARGET) {
        stream->position = AFTER_VALUE;
        bool is_array = window_bytes(stream->window).data[0] == '[';
        return is_array ? open_array(stream, LEVEL_RECORDS) : read_record(stream, fault);
    }
    JsonLevel level = (guchar)stream->levels->str[stream->levels->len - 1];
    if (level == LEVEL_INPUTS || level == LEVEL_RECORDS)
        return read_element(stream, level, fault);
    if (!scan_valid(stream, scan_rest_of_level, fault))
        return ADVANCE_FAILED;
    return close_level(stream, cursor_offset(stream));
}

ParseResult json_stream_next(JsonStream *stream, JsonToken *value, const JsonMembers **members,
                             Fault **fault)
{
    AdvanceResult result;
    do
        result = advance(stream, fault);
    while (result == ADVANCE_CONTINUE);
    *value = stream->value;
    *members = &stream->members;
    return (ParseResult)result;
}

void json_stream_append_resendable(const InputOptions *options, const Record *record, GString *text)
{
    g_auto(GStrv) path = record->nested ? split_pointer(options->data_path) : NULL;
    guint depth = path ? g_strv_length(path) : 0;
    for (guint i = 0; i < depth; i++) {
        g_string_append_c(text, '{');
        json_add_key(text, path[i]);
    }
    g_string_append_len(text, record->source.data, (gssize)record->source.size);
    for (guint i = 0; i < depth; i++)
        g_string_append_c(text, '}');
}
