#include "src/record/json/stream.h"

#include "src/record/json/envelope.h"
#include "src/record/json/path_walk.h"
#include "src/record/shape/members.h"

enum {
    /* A value up to this size is validated first, so a syntax error makes just one bad record. */
    MAX_PRECHECKED = 1024 * 1024,
    LOOKAHEAD = 256,
    /* An envelope up to this size is searched in the window, a larger one by a second pass. */
    SMALL_ENVELOPE = 64 * 1024,
};

/* What is open. */
typedef enum {
    LEVEL_INPUTS = 'i',  /* an array of values to which data_path applies */
    LEVEL_PATH = 'p',    /* one of those values */
    LEVEL_RECORDS = 'r', /* an array of records */
} JsonLevel;

/*
 * A second reading of the input, for the objects in which one step of data_path is looked for. It
 * finds their members that come after the records, which the first cannot wait for.
 */
typedef struct {
    int64_t wanted; /* how many such objects the first reading has met */
    int64_t passed;
    ReaderContext context;
    JsonStream *stream; /* NULL until it is needed */
} SecondPass;

struct JsonStream {
    ReaderContext *context;
    JsonScanner scanner;
    size_t max_prechecked;
    GString *levels;
    bool is_at_first_element;
    FieldPath *delete_path; /* NULL unless delete_field may be nested */

    /* With data_path. */
    FieldPath *path;
    PathWalk *walk;
    EnvelopeBuilder *envelope;
    bool is_second_pass;
    SecondPass *second_passes; /* by step */
    GString *value_text; /* of the value that is being walked; empty if it is too large to keep */
    int64_t value_line;
    bool has_found_target;
    Fault *first_miss;
};

/* ParseResult, and two more cases in which no record has been found yet. */
typedef enum {
    ADVANCE_FAILED = PARSE_FAILED,
    ADVANCE_RECORD = PARSE_RECORD,
    ADVANCE_END = PARSE_END,
    ADVANCE_CONTINUE,
    ADVANCE_OBJECT, /* see WALK_AT_OBJECT */
} AdvanceResult;

bool json_stream_check(const InputOptions *options, Fault **fault)
{
    g_autoptr(FieldPath) path = options->data_path ? field_path_new(options->data_path) : NULL;
    if (!path || path->climbs == 0)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "data_path %s starts outside the input",
              QUOTED(path->text));
    return fault_hint(fault, "it is a path such as result.items or /result/items");
}

static JsonStream *open_stream(ReaderContext *context, guint most_steps)
{
    const InputLimits *limits = context->input.limits;
    const InputOptions *options = context->input.options;
    JsonStream *stream = g_new(JsonStream, 1);
    *stream = (JsonStream){ context, { context->window, limits, limits_max_depth(limits) } };
    stream->scanner.members.limit = limits_max_members(limits);
    stream->max_prechecked = MIN(limits_max_record(limits), MAX_PRECHECKED);
    stream->levels = g_string_new(NULL);
    if (options->delete_field && field_path_is_nested(options->delete_field))
        stream->delete_path = field_path_new(options->delete_field);

    if (!input_has_data_path(options))
        return stream;
    stream->path = field_path_new(options->data_path);
    stream->walk = path_walk_new(&stream->scanner, stream->path, most_steps);
    stream->envelope = envelope_builder_new(stream->path, context->input.outer_paths);
    stream->second_passes = g_new0(SecondPass, stream->path->count);
    stream->value_text = g_string_new(NULL);
    return stream;
}

JsonStream *json_stream_new(ReaderContext *context)
{
    return open_stream(context, G_MAXUINT);
}

static void second_pass_clear(SecondPass *pass)
{
    if (!pass->stream)
        return;
    json_stream_free(pass->stream);
    window_free(pass->context.window);
    arena_free(pass->context.builder.arena);
    builder_clear(&pass->context.builder);
}

void json_stream_free(JsonStream *stream)
{
    if (stream->path) {
        for (guint i = 0; i < stream->path->count; i++)
            second_pass_clear(&stream->second_passes[i]);
        g_free(stream->second_passes);
        envelope_builder_free(stream->envelope);
        path_walk_free(stream->walk);
        field_path_free(stream->path);
        g_string_free(stream->value_text, true);
        fault_free(stream->first_miss);
    }
    g_clear_pointer(&stream->delete_path, field_path_free);
    g_string_free(stream->levels, true);
    json_members_clear(&stream->scanner.members);
    g_free(stream);
}

/* Text after a value makes the line invalid, unless it starts another object or array. */
static void scan_line(JsonScanner *scanner)
{
    JsonCursor *cursor = &scanner->cursor;
    if (!json_scan(cursor, &scanner->value, &scanner->members))
        return;
    while (*cursor->at == ' ' || *cursor->at == '\t')
        cursor->at++;
    if (*cursor->at != '\n' && !strchr("\r{[", *cursor->at))
        cursor->expected = "the end of the line";
}

static AdvanceResult fail_for_syntax(const JsonStream *stream, Fault **fault)
{
    scanner_fail_for_syntax(&stream->scanner, fault);
    if (scanner_offset(&stream->scanner) == 0 && stream->context->builder.record.number == 0)
        fault_hint(fault, "if the input is not JSON, set format, as in format=csv");
    return ADVANCE_FAILED;
}

/* Moves the window's first bytes into a new record, and the scanned tokens with them. */
static AdvanceResult take_record(JsonStream *stream, size_t size, Fault **fault)
{
    JsonScanner *scanner = &stream->scanner;
    const char *start = window_bytes(scanner->window).data;
    RecordBuilder *builder = &stream->context->builder;
    if (!window_check_size(scanner->window, size, fault))
        return ADVANCE_FAILED;
    Span copy = builder_begin(builder, (Span){ start, size }, window_line(scanner->window, 0));
    window_consume(scanner->window, size);
    if (scanner->cursor.expected || builder->fault)
        return ADVANCE_RECORD;

    scanner->value.text.data = copy.data + (scanner->value.text.data - start);
    for (size_t i = 0; i < scanner->members.count; i++) {
        JsonMember *member = &scanner->members.items[i];
        member->value.text.data = copy.data + (member->value.text.data - start);
        if (member->name.text.data)
            member->name.text.data = copy.data + (member->name.text.data - start);
    }
    return ADVANCE_RECORD;
}

/* If the scanned object has delete_field, that member's value replaces it as the record. */
static bool find_delete(JsonStream *stream)
{
    JsonScanner *scanner = &stream->scanner;
    const char *field = stream->context->input.options->delete_field;
    if (!field)
        return false;
    JsonToken key = json_member(&scanner->members, field);
    if (!key.text.data && stream->delete_path && scanner->value.kind == VALUE_OBJECT)
        key = member_find(&scanner->value, stream->delete_path, stream->context->builder.arena);
    if (!key.text.data)
        return false;
    scanner->value = key;
    json_list_members(&key, &scanner->members);
    return true;
}

static AdvanceResult take_delete(JsonStream *stream, Fault **fault)
{
    AdvanceResult result = take_record(stream, scanner_offset(&stream->scanner), fault);
    stream->context->builder.record.event = EVENT_DELETE;
    return result;
}

static AdvanceResult read_record(JsonStream *stream, Fault **fault)
{
    if (!scanner_scan_valid(&stream->scanner, scan_value, fault))
        return ADVANCE_FAILED;
    if (!stream->path && find_delete(stream))
        return take_delete(stream, fault);
    AdvanceResult result = take_record(stream, scanner_offset(&stream->scanner), fault);
    if (stream->envelope && result == ADVANCE_RECORD)
        envelope_builder_attach(stream->envelope, &stream->context->builder);
    return result;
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
    JsonCursor *cursor = &stream->scanner.cursor;
    InputWindow *window = stream->scanner.window;
    size_t offset = scanner_offset(&stream->scanner);
    size_t end;
    if (!window_find_line_end(window, 0, &end, fault))
        return ADVANCE_FAILED;
    window_fill(window, end + LOOKAHEAD, NULL);
    const char *line = window_bytes(window).data;
    cursor->at = line + offset;
    if (value_continues(line, end))
        return fail_for_syntax(stream, fault);

    if (offset > end) {
        cursor->at = line + end;
        cursor->expected = "the rest of the record";
    }
    fail_for_syntax(stream, &stream->context->builder.fault);
    return take_record(stream, end - (end > 1 && line[end - 1] == '\r'), fault);
}

static AdvanceResult open_array(JsonStream *stream, JsonLevel level)
{
    window_consume(stream->scanner.window, 1);
    g_string_append_c(stream->levels, (char)level);
    stream->is_at_first_element = true;
    return ADVANCE_CONTINUE;
}

static void close_level(JsonStream *stream)
{
    g_string_truncate(stream->levels, stream->levels->len - 1);
}

/* The value is kept, if it is small, to be a bad record should the path find nothing in it. */
static AdvanceResult start_path(JsonStream *stream, bool is_scanned, Fault **fault)
{
    JsonScanner *scanner = &stream->scanner;
    if (!is_scanned && !scanner_scan(scanner, scan_value, stream->max_prechecked, fault))
        return ADVANCE_FAILED;
    size_t size = scanner->cursor.expected ? 0 : scanner_offset(scanner);
    g_string_truncate(stream->value_text, 0);
    g_string_append_len(stream->value_text, window_bytes(scanner->window).data, (gssize)size);
    stream->value_line = window_line(scanner->window, 0);
    path_walk_start(stream->walk);
    g_string_append_c(stream->levels, LEVEL_PATH);
    return ADVANCE_CONTINUE;
}

static AdvanceResult end_path(JsonStream *stream, Fault **fault)
{
    WalkOutcome *outcome = path_walk_outcome(stream->walk);
    close_level(stream);
    stream->has_found_target |= outcome->has_target;
    if (outcome->has_target || !outcome->miss || stream->is_second_pass)
        return ADVANCE_CONTINUE;
    /* A misspelt step shows only in that no branch has it, and a stream has no last branch. */
    if (!outcome->missed_outside_arrays && !stream->context->input.options->stream) {
        fault_pass(&stream->first_miss, g_steal_pointer(&outcome->miss));
        return ADVANCE_CONTINUE;
    }
    if (stream->value_text->len == 0) {
        fault_pass(fault, g_steal_pointer(&outcome->miss));
        return ADVANCE_FAILED;
    }
    RecordBuilder *builder = &stream->context->builder;
    outcome->miss->line = stream->value_line;
    builder->fault = g_steal_pointer(&outcome->miss);
    builder_begin(builder, (Span){ stream->value_text->str, stream->value_text->len },
                  stream->value_line);
    return ADVANCE_RECORD;
}

static AdvanceResult follow_path(JsonStream *stream, Fault **fault)
{
    switch (path_walk_next(stream->walk, fault)) {
    case WALK_AT_TARGET:
        return window_bytes(stream->scanner.window).data[0] == '['
                   ? open_array(stream, LEVEL_RECORDS)
                   : read_record(stream, fault);
    case WALK_AT_OBJECT:
        return ADVANCE_OBJECT;
    case WALK_ENDED:
        return end_path(stream, fault);
    case WALK_FAILED:
        break;
    }
    return ADVANCE_FAILED;
}

static AdvanceResult end_input(JsonStream *stream, Fault **fault)
{
    if (stream->has_found_target || !stream->first_miss)
        return ADVANCE_END;
    fault_pass(fault, g_steal_pointer(&stream->first_miss));
    return ADVANCE_FAILED;
}

static bool starts_in_array(const FieldPath *path)
{
    return field_path_is_wildcard(path, 0) || field_path_position(path, 0) >= 0;
}

static AdvanceResult read_input_value(JsonStream *stream, Fault **fault)
{
    JsonScanner *scanner = &stream->scanner;
    Span unread = window_bytes(scanner->window);
    bool is_array = unread.data[0] == '[';
    if (unread.size == 0)
        return end_input(stream, fault);
    if (is_array) {
        window_fill(scanner->window, LOOKAHEAD, NULL);
        unread = window_bytes(scanner->window);
    }

    /* An array that starts with an object is a list of records, even if it breaks later. */
    bool is_list = is_array && *json_skip_space(unread.data + 1) == '{';
    if (!is_list) {
        size_t limit = is_array || stream->path ? stream->max_prechecked : SIZE_MAX;
        if (!scanner_scan(scanner, scan_line, limit, fault))
            return ADVANCE_FAILED;
        if (scanner->cursor.expected && !scanner_needs_more(scanner))
            return skip_broken_line(stream, fault);
        if (!scanner->cursor.expected && find_delete(stream))
            return take_delete(stream, fault);
    }
    if (stream->path && (!is_array || starts_in_array(stream->path)))
        return start_path(stream, !is_list, fault);
    if (is_array)
        return open_array(stream, stream->path ? LEVEL_INPUTS : LEVEL_RECORDS);
    return take_record(stream, scanner_offset(scanner), fault);
}

static AdvanceResult read_element(JsonStream *stream, JsonLevel level, Fault **fault)
{
    JsonScanner *scanner = &stream->scanner;
    bool is_first = stream->is_at_first_element;
    stream->is_at_first_element = false;
    if (window_bytes(scanner->window).data[0] == ']') {
        window_consume(scanner->window, 1);
        close_level(stream);
        return ADVANCE_CONTINUE;
    }
    if (!is_first && !scanner_pass_comma(scanner, ']', fault))
        return ADVANCE_FAILED;
    return level == LEVEL_INPUTS ? start_path(stream, false, fault) : read_record(stream, fault);
}

static AdvanceResult advance(JsonStream *stream, Fault **fault)
{
    if (!scanner_skip_space(&stream->scanner, fault))
        return ADVANCE_FAILED;
    if (stream->levels->len == 0)
        return read_input_value(stream, fault);
    JsonLevel level = (guchar)stream->levels->str[stream->levels->len - 1];
    return level == LEVEL_PATH ? follow_path(stream, fault) : read_element(stream, level, fault);
}

static void second_pass_open(SecondPass *pass, const Input *input, guint step)
{
    pass->context.input = *input;
    pass->context.window = window_new(&pass->context.input, false);
    pass->context.builder.arena = arena_new();
    pass->stream = open_stream(&pass->context, step);
    pass->stream->is_second_pass = true;
}

/* Passes over the bad records and deletes that the first reading has taken. */
static bool second_pass_catch_up(SecondPass *pass, guint step, Fault **fault)
{
    RecordBuilder *builder = &pass->context.builder;
    while (pass->passed < pass->wanted) {
        AdvanceResult result = advance(pass->stream, fault);
        if (result == ADVANCE_FAILED || result == ADVANCE_END)
            return fault_set(fault, FAULT_BAD_INPUT, "the input changed while it was read");
        pass->passed += result == ADVANCE_OBJECT && path_walk_step(pass->stream->walk) == step;
        fault_clear(&builder->fault);
        arena_clear(builder->arena);
    }
    return true;
}

static bool read_envelope_object(JsonStream *stream, Fault **fault)
{
    JsonScanner *scanner = &stream->scanner;
    guint step = path_walk_step(stream->walk);
    GString *object = envelope_builder_enter(stream->envelope, step);
    if (!object)
        return true;
    SecondPass *pass = &stream->second_passes[step];
    pass->wanted++;
    if (!scanner_scan(scanner, scan_value, MIN(SMALL_ENVELOPE, stream->max_prechecked), fault))
        return false;
    if (!scanner->cursor.expected) {
        envelope_builder_gather(stream->envelope, step, &scanner->value, object);
        return true;
    }
    if (!pass->stream)
        second_pass_open(pass, &stream->context->input, step);
    return second_pass_catch_up(pass, step, fault) &&
           path_walk_gather(pass->stream->walk, envelope_builder_wants, stream->envelope, object,
                            fault);
}

ParseResult json_stream_next(JsonStream *stream, JsonToken *value, const JsonMembers **members,
                             Fault **fault)
{
    AdvanceResult result;
    do {
        result = advance(stream, fault);
        if (result == ADVANCE_OBJECT)
            result = read_envelope_object(stream, fault) ? ADVANCE_CONTINUE : ADVANCE_FAILED;
    } while (result == ADVANCE_CONTINUE);
    *value = stream->scanner.value;
    *members = &stream->scanner.members;
    return (ParseResult)result;
}

void json_stream_append_resendable(const ReaderContext *context, const Record *record,
                                   GString *text)
{
    const InputOptions *options = context->input.options;
    g_autoptr(FieldPath) path = record->envelope ? field_path_new(options->data_path) : NULL;
    if (path)
        envelope_append_record(text, path, record);
    else
        g_string_append_len(text, record->source.data, (gssize)record->source.size);
}
