#include "src/record/json/stream.h"

#include "src/core/json.h"
#include "src/core/option.h"

enum {
    /* A value up to this size is checked whole, so that it is either read or one bad record. */
    LARGEST_CHECKED_FIRST = 1024 * 1024,
    LOOKAHEAD = 256,
};

/* What an open object or array is to the stream. */
typedef enum {
    LEVEL_INPUTS = 'i',  /* an array of values to which data_path applies */
    LEVEL_RECORDS = 'r', /* an array of records */
    LEVEL_OBJECT = '}',  /* these two only lie on the way of data_path */
    LEVEL_ARRAY = ']',
} Level;

struct JsonStream {
    Reading *reading;
    Source *source;
    char **path; /* data_path's steps, or NULL */
    int deepest;
    size_t most_checked_first;
    GString *levels;
    bool element_is_due; /* the innermost array has just opened */
    bool record_is_due;  /* the window starts with the value that data_path names */
    JsonCursor cursor;
    JsonToken value;
    JsonMembers members;
};

/* Like Step, with one more case. */
typedef enum {
    MOVE_FAILED = STEP_FAILED,
    MOVE_RECORD = STEP_RECORD,
    MOVE_END = STEP_END,
    MOVE_ON,
} Move;

bool json_stream_check(const InputOptions *options, Fault **fault)
{
    const char *path = options->data_path;
    if (!path || !*path || *path == '/')
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "data_path %s is not a JSON Pointer",
              excerpt(span_of(path)).text);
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

size_t json_most_members(const InputLimits *limits)
{
    enum {
        ENVELOPE_MEMBERS = 16
    };
    return limits->max_fields == NO_LIMIT ? 0 : (size_t)limits->max_fields + ENVELOPE_MEMBERS;
}

JsonStream *json_stream_new(Reading *reading)
{
    const InputLimits *limits = reading->input.limits;
    const char *pointer = reading->input.options->data_path;
    JsonStream *stream = g_new0(JsonStream, 1);
    stream->reading = reading;
    stream->source = reading->source;
    /* People write a lone slash for the whole value. */
    stream->path = pointer && strlen(pointer) > 1 ? split_pointer(pointer) : NULL;
    stream->deepest = deepest_nesting(limits);
    stream->most_checked_first = MIN(largest_record(limits), LARGEST_CHECKED_FIRST);
    stream->levels = g_string_new(NULL);
    stream->members.most = json_most_members(limits);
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
    return (size_t)(stream->cursor.at - source_window(stream->source).data);
}

/* Whether more of the input could change what the last scan found. */
static bool ran_out(const JsonStream *stream)
{
    return stream->cursor.at == stream->cursor.end && !source_is_complete(stream->source);
}

typedef void Scan(JsonStream *stream);

/* Scans from the window's start, with a larger window until that settles it or has `most` bytes. */
static bool attempt(JsonStream *stream, Scan *scan, size_t most, Fault **fault)
{
    for (;;) {
        Span window = source_window(stream->source);
        stream->cursor = json_cursor(window, stream->deepest);
        scan(stream);
        if (stream->cursor.depth_left < 0) {
            check_depth(stream->deepest + 1, stream->reading->input.limits, fault);
            return source_locate(stream->source, cursor_offset(stream), fault);
        }
        if (!ran_out(stream) || window.size >= most)
            return true;
        if (!source_grow(stream->source, fault))
            return false;
    }
}

static void scan_value(JsonStream *stream)
{
    json_scan(&stream->cursor, &stream->value, &stream->members);
}

/* Text after a value makes the whole line suspect, unless it is another value. */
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
    g_string_truncate(stream->levels, stream->levels->str[0] == LEVEL_INPUTS);
    stream->record_is_due = true;
    for (char **step = stream->path; *step && stream->record_is_due; step++) {
        g_string_append_c(stream->levels, *cursor->at == '[' ? LEVEL_ARRAY : LEVEL_OBJECT);
        stream->record_is_due = json_descend(cursor, *step);
    }
    if (!stream->record_is_due)
        g_string_truncate(stream->levels, stream->levels->str[0] == LEVEL_INPUTS);
}

static void scan_rest_of_level(JsonStream *stream)
{
    json_ascend(&stream->cursor, stream->levels->str[stream->levels->len - 1]);
}

static Move fail_for_syntax(const JsonStream *stream, Fault **fault)
{
    size_t offset = cursor_offset(stream);
    json_explain(&stream->cursor, fault);
    if (offset == 0 && stream->reading->draft.record.number == 0)
        fault_hint(fault, "if the input is not JSON, set format, as in format=csv");
    source_locate(stream->source, offset, fault);
    return MOVE_FAILED;
}

/* Scans, and fails unless the text is valid. */
static bool require(JsonStream *stream, Scan *scan, Fault **fault)
{
    return attempt(stream, scan, SIZE_MAX, fault) &&
           (!stream->cursor.expected || fail_for_syntax(stream, fault) != MOVE_FAILED);
}

/* Moves the window's first bytes into a new record, and the scanned tokens with them. */
static Move take_record(JsonStream *stream, size_t size, bool nested, Fault **fault)
{
    const char *start = source_window(stream->source).data;
    Draft *draft = &stream->reading->draft;
    if (!source_check_size(stream->source, size, fault))
        return MOVE_FAILED;
    Span copy = draft_begin(draft, (Span){ start, size }, source_line(stream->source, 0));
    draft->record.nested = nested;
    source_take(stream->source, size);
    if (stream->cursor.expected || draft->fault)
        return MOVE_RECORD;

    stream->value.text.data = copy.data + (stream->value.text.data - start);
    for (size_t i = 0; i < stream->members.count; i++) {
        JsonMember *member = &stream->members.items[i];
        member->value.text.data = copy.data + (member->value.text.data - start);
        if (member->name.text.data)
            member->name.text.data = copy.data + (member->name.text.data - start);
    }
    return MOVE_RECORD;
}

static Move read_record(JsonStream *stream, Fault **fault)
{
    if (!require(stream, scan_value, fault))
        return MOVE_FAILED;
    return take_record(stream, cursor_offset(stream), stream->path, fault);
}

/* Whether what follows a line looks like more of the same value, not like the next record. */
static bool continues(const char *line, size_t size)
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

/* Stepping into a value of several lines would take its parts for records, so that fails. */
static Move step_over_broken_line(JsonStream *stream, Fault **fault)
{
    Source *source = stream->source;
    size_t offset = cursor_offset(stream);
    size_t end;
    if (!source_find_line_end(source, 0, &end, fault))
        return MOVE_FAILED;
    source_fill(source, end + LOOKAHEAD, NULL);
    const char *line = source_window(source).data;
    stream->cursor.at = line + offset;
    if (continues(line, end))
        return fail_for_syntax(stream, fault);

    if (offset > end) {
        stream->cursor.at = line + end;
        stream->cursor.expected = "the rest of the record";
    }
    fail_for_syntax(stream, &stream->reading->draft.fault);
    return take_record(stream, end - (end > 1 && line[end - 1] == '\r'), false, fault);
}

static Move open_array(JsonStream *stream, Level level)
{
    source_take(stream->source, 1);
    g_string_append_c(stream->levels, (char)level);
    stream->element_is_due = true;
    return MOVE_ON;
}

static Move follow_path(JsonStream *stream, Fault **fault)
{
    if (!require(stream, scan_path, fault))
        return MOVE_FAILED;
    if (stream->record_is_due) {
        source_take(stream->source, cursor_offset(stream));
        return MOVE_ON;
    }
    if (!require(stream, scan_value, fault))
        return MOVE_FAILED;
    fault_set(&stream->reading->draft.fault, FAULT_BAD_INPUT, "there is nothing at data_path %s",
              excerpt(span_of(stream->reading->input.options->data_path)).text);
    return take_record(stream, cursor_offset(stream), false, fault);
}

/* If the scanned line has delete_field, what that holds becomes the scanned value. */
static bool find_delete(JsonStream *stream)
{
    const char *field = stream->reading->input.options->delete_field;
    JsonToken key = field ? json_member(&stream->members, field) : (JsonToken){ 0 };
    if (!key.text.data)
        return false;
    stream->value = key;
    json_list(&key, &stream->members);
    return true;
}

static Move read_input_value(JsonStream *stream, Fault **fault)
{
    Span window = source_window(stream->source);
    bool is_array = window.data[0] == '[';
    if (window.size == 0)
        return MOVE_END;
    if (is_array) {
        source_fill(stream->source, LOOKAHEAD, NULL);
        window = source_window(stream->source);
    }

    /* An array that starts with an object is a list of records, even if it breaks later. */
    if (!is_array || *json_skip_space(window.data + 1) != '{') {
        size_t most = is_array || stream->path ? stream->most_checked_first : SIZE_MAX;
        if (!attempt(stream, scan_line, most, fault))
            return MOVE_FAILED;
        if (stream->cursor.expected && !ran_out(stream))
            return step_over_broken_line(stream, fault);
        if (!stream->cursor.expected && find_delete(stream)) {
            Move result = take_record(stream, cursor_offset(stream), false, fault);
            stream->reading->draft.record.event = EVENT_DELETE;
            return result;
        }
    }
    if (stream->path && (!is_array || g_ascii_isdigit(stream->path[0][0])))
        return follow_path(stream, fault);
    if (is_array)
        return open_array(stream, stream->path ? LEVEL_INPUTS : LEVEL_RECORDS);
    return take_record(stream, cursor_offset(stream), false, fault);
}

static bool skip_space(Source *source, Fault **fault)
{
    for (;;) {
        Span window = source_window(source);
        size_t size = (size_t)(json_skip_space(window.data) - window.data);
        source_take(source, size);
        if (size < window.size || source_is_complete(source))
            return true;
        if (!source_fill(source, 1, fault))
            return false;
    }
}

static Move close_level(JsonStream *stream, size_t size)
{
    source_take(stream->source, size);
    g_string_truncate(stream->levels, stream->levels->len - 1);
    return MOVE_ON;
}

static Move read_element(JsonStream *stream, Level level, Fault **fault)
{
    Span window = source_window(stream->source);
    const char *at = window.data;
    bool first = stream->element_is_due;
    stream->element_is_due = false;
    if (*at == ']')
        return close_level(stream, 1);
    if (!first) {
        if (*at != ',') {
            stream->cursor = (JsonCursor){ at, at + window.size, .expected = "a comma or ]" };
            return fail_for_syntax(stream, fault);
        }
        source_take(stream->source, 1);
        if (!skip_space(stream->source, fault))
            return MOVE_FAILED;
    }
    return level == LEVEL_INPUTS ? follow_path(stream, fault) : read_record(stream, fault);
}

static Move move(JsonStream *stream, Fault **fault)
{
    if (!skip_space(stream->source, fault))
        return MOVE_FAILED;
    if (stream->levels->len == 0)
        return read_input_value(stream, fault);
    if (stream->record_is_due) {
        stream->record_is_due = false;
        bool is_array = source_window(stream->source).data[0] == '[';
        return is_array ? open_array(stream, LEVEL_RECORDS) : read_record(stream, fault);
    }
    Level level = (guchar)stream->levels->str[stream->levels->len - 1];
    if (level == LEVEL_INPUTS || level == LEVEL_RECORDS)
        return read_element(stream, level, fault);
    if (!require(stream, scan_rest_of_level, fault))
        return MOVE_FAILED;
    return close_level(stream, cursor_offset(stream));
}

Step json_stream_next(JsonStream *stream, JsonToken *value, const JsonMembers **members,
                      Fault **fault)
{
    Move result;
    do
        result = move(stream, fault);
    while (result == MOVE_ON);
    *value = stream->value;
    *members = &stream->members;
    return (Step)result;
}

void json_stream_append_resendable(const JsonStream *stream, const Record *record, GString *text)
{
    guint depth = record->nested ? g_strv_length(stream->path) : 0;
    for (guint i = 0; i < depth; i++) {
        g_string_append_c(text, '{');
        json_add_key(text, stream->path[i]);
    }
    g_string_append_len(text, record->source.data, (gssize)record->source.size);
    for (guint i = 0; i < depth; i++)
        g_string_append_c(text, '}');
}
