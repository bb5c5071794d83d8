/* Each of Debezium's change events is a record: the row after the change, or the deleted one. */
#include "src/record/chunk.h"
#include "src/record/debezium/connect.h"
#include "src/record/debezium/placeholder.h"
#include "src/record/json/stream.h"

typedef struct {
    JsonStream *stream;
    const InputLimits *limits;
    Draft *draft;
    ConnectRows *rows;
    Placeholder *placeholder;
    char **event_fields; /* or NULL */
    JsonMembers payload;
    JsonMembers row;
    size_t row_size;     /* before any field is left out */
    GArray *unavailable; /* of Span: names in the current row */
    GArray *doubts;      /* of Doubt, for its fields if it may have fillers */
} Debezium;

static bool debezium_check(const InputOptions *options, Fault **fault)
{
    return json_stream_check(options, fault) &&
           placeholder_check(options->unavailable_value, fault);
}

static void *debezium_open(Reading *reading)
{
    const char *event_fields = reading->input.options->event_fields;
    Debezium *debezium = g_new0(Debezium, 1);
    debezium->stream = json_stream_new(reading);
    debezium->limits = reading->input.limits;
    debezium->draft = &reading->draft;
    debezium->rows = connect_rows_new();
    debezium->placeholder = placeholder_new(reading->input.options->unavailable_value);
    debezium->unavailable = g_array_new(false, false, sizeof(Span));
    debezium->doubts = g_array_new(false, false, sizeof(Doubt));
    debezium->event_fields = event_fields ? g_strsplit(event_fields, ",", -1) : NULL;
    for (char **name = debezium->event_fields; name && *name; name++)
        g_strstrip(*name);
    debezium->payload.most = debezium->row.most = json_most_members(reading->input.limits);
    reading->traits.numbers_are_debezium = true;
    return debezium;
}

static void debezium_close(void *state)
{
    Debezium *debezium = state;
    json_stream_free(debezium->stream);
    connect_rows_free(debezium->rows);
    placeholder_free(debezium->placeholder);
    g_array_unref(debezium->unavailable);
    g_array_unref(debezium->doubts);
    g_strfreev(debezium->event_fields);
    json_members_clear(&debezium->payload);
    json_members_clear(&debezium->row);
    g_free(debezium);
}

/* For the member that was last added to the draft. */
static void note_doubt(Debezium *debezium, const JsonMember *member)
{
    const Draft *draft = debezium->draft;
    Doubt doubt = connect_rows_have_schema(debezium->rows) ? DOUBT_NONE : DOUBT_NO_SCHEMA;
    if (placeholder_is_zero(draft->values[draft->count - 1]) ||
        connect_rows_is_default(debezium->rows, member))
        doubt = DOUBT_FILLER;
    /* So ExtractNewRecordState names what it adds from the envelope. */
    if (strncmp(member->name.text.data, "__", 2) == 0)
        doubt = DOUBT_NOT_OF_ROW;
    g_array_append_val(debezium->doubts, doubt);
}

static void add_member(Debezium *debezium, const JsonMember *member, bool may_be_filler)
{
    Draft *draft = debezium->draft;
    if (placeholder_is_unchanged(debezium->placeholder, &member->value)) {
        Span name = json_text(&member->name, draft->arena, &draft->fault);
        g_array_append_val(debezium->unavailable, name);
        return;
    }
    connect_rows_add(debezium->rows, member, draft);
    if (may_be_filler && !draft->fault)
        note_doubt(debezium, member);
}

static void add_row(Debezium *debezium, const JsonMembers *row, bool may_have_fillers)
{
    debezium->row_size = row->count;
    for (size_t i = 0; i < row->count; i++) {
        const JsonMember *member = &row->items[i];
        if (!json_is_string(&member->name, "__deleted") && !json_is_string(&member->name, "__op"))
            add_member(debezium, member, may_have_fillers);
    }
}

/* Once the draft has all of its fields. */
static void note_what_is_missing(Debezium *debezium)
{
    Draft *draft = debezium->draft;
    const GArray *names = debezium->unavailable;
    if (names->len > 0)
        draft->record.unavailable =
            chunk_shape(draft->chunk, &g_array_index(names, Span, 0), names->len, &draft->fault);
    if (debezium->doubts->len == 0)
        return;
    Doubt *doubts = arena_alloc(draft->arena, draft->count * sizeof *doubts);
    for (guint i = 0; i < draft->count; i++)
        doubts[i] = i < debezium->doubts->len ? g_array_index(debezium->doubts, Doubt, i)
                                              : DOUBT_NOT_OF_ROW;
    draft->record.doubts = doubts;
}

static void add_event_fields(Debezium *debezium, const JsonMembers *event)
{
    Draft *draft = debezium->draft;
    for (char **name = debezium->event_fields; name && *name; name++) {
        const char *dot = strchr(*name, '.');
        g_autofree char *outer = g_strndup(*name, strcspn(*name, "."));
        JsonToken value = json_member(event, outer);
        if (dot)
            value = json_get(&value, dot + 1);
        if (value.text.data)
            draft_add(draft, span_of(*name), json_text(&value, draft->arena, &draft->fault),
                      value.kind);
    }
}

static bool has(const JsonMembers *members, const char *name)
{
    return json_member(members, name).text.data;
}

static Event event_for(const JsonToken *op, Fault **fault)
{
    if (json_is_string(op, "c") || json_is_string(op, "r") || json_is_string(op, "u"))
        return EVENT_UPSERT;
    if (json_is_string(op, "d"))
        return EVENT_DELETE;
    if (json_is_string(op, "t")) {
        fault_set(fault, FAULT_BAD_INPUT, "the event is a truncate, which is not applied");
        fault_hint(fault, "empty the table yourself, or have Debezium skip truncates");
    } else if (!json_is_string(op, "m")) {
        fault_set(fault, FAULT_BAD_INPUT, "%s is no op of Debezium's", excerpt(op->text).text);
    }
    return EVENT_NOTHING;
}

/* These connectors require a log that has the whole of each deleted row. */
static bool logs_whole_rows(const JsonMembers *event)
{
    JsonToken source = json_member(event, "source");
    JsonToken connector = json_get(&source, "connector");
    return json_is_string(&connector, "mysql") || json_is_string(&connector, "mariadb") ||
           json_is_string(&connector, "sqlserver");
}

static void read_envelope(Debezium *debezium, const JsonMembers *event, const JsonToken *schema)
{
    Draft *draft = debezium->draft;
    JsonToken op = json_member(event, "op");
    draft->record.event = event_for(&op, &draft->fault);
    if (draft->record.event == EVENT_NOTHING)
        return;
    const char *part = draft->record.event == EVENT_DELETE ? "before" : "after";
    JsonToken row = json_member(event, part);
    if (row.kind != VALUE_OBJECT) {
        fault_set(&draft->fault, FAULT_BAD_INPUT, "the event has no row in \"%s\"", part);
        return;
    }
    connect_rows_set_schema(debezium->rows, schema, part);
    json_list(&row, &debezium->row);
    add_row(debezium, &debezium->row,
            draft->record.event == EVENT_DELETE && !logs_whole_rows(event));
    add_event_fields(debezium, event);
}

/* A message's key, or a row that Debezium's ExtractNewRecordState has taken from its envelope. */
static void read_bare_row(Debezium *debezium, const JsonMembers *row, const JsonToken *schema)
{
    Record *record = &debezium->draft->record;
    JsonToken op = json_member(row, "__op");
    record->is_tombstone = record->event == EVENT_DELETE;
    if (span_equal(json_member(row, "__deleted").text, span_of("true")))
        record->event = EVENT_DELETE;
    if (record->event == EVENT_NONE)
        record->event = op.text.data ? event_for(&op, &debezium->draft->fault) : EVENT_UPSERT;
    connect_rows_set_schema(debezium->rows, schema, NULL);
    add_row(debezium, row, record->event == EVENT_DELETE && !record->is_tombstone);
}

/* A heartbeat, a change of schema, or the start or end of a transaction. */
static bool is_about_no_row(const JsonMembers *event)
{
    return (event->count == 1 && has(event, "ts_ms")) ||
           (has(event, "ddl") && json_member(event, "source").kind == VALUE_OBJECT) ||
           (has(event, "event_count") && has(event, "data_collections"));
}

static void read_event(Debezium *debezium, JsonToken value, const JsonMembers *members)
{
    Draft *draft = debezium->draft;
    JsonToken schema = { 0 };
    bool wrapped = has(members, "payload") && members->count == 1U + has(members, "schema");
    if (wrapped) {
        schema = json_member(members, "schema");
        value = json_member(members, "payload");
        json_list(&value, &debezium->payload);
        members = &debezium->payload;
    }
    bool is_key = draft->record.event == EVENT_DELETE;
    if (value.kind == VALUE_NULL || (!is_key && is_about_no_row(members))) {
        draft->record.event = EVENT_NOTHING;
    } else if (!is_key && has(members, "op") &&
               (has(members, "after") || has(members, "before") || has(members, "source"))) {
        read_envelope(debezium, members, &schema);
    } else if (value.kind == VALUE_OBJECT && (is_key || schema.kind == VALUE_OBJECT ||
                                              has(members, "__deleted") || has(members, "__op"))) {
        read_bare_row(debezium, members, &schema);
    } else {
        fault_set(&draft->fault, FAULT_BAD_INPUT,
                  "this is not a change event, which has \"op\" beside \"before\" or \"after\"");
        fault_hint(&draft->fault, "for plain records, set format=json");
    }
}

static Step debezium_next(void *state, Fault **fault)
{
    Debezium *debezium = state;
    JsonToken value;
    const JsonMembers *members;
    Step step = json_stream_next(debezium->stream, &value, &members, fault);
    g_array_set_size(debezium->unavailable, 0);
    g_array_set_size(debezium->doubts, 0);
    if (step == STEP_RECORD && !debezium->draft->fault)
        read_event(debezium, value, members);
    if (step == STEP_RECORD && !debezium->draft->fault)
        note_what_is_missing(debezium);
    return check_field_count(debezium->row_size, debezium->limits, fault) ? step : STEP_FAILED;
}

static void debezium_append_resendable(const void *state, const Record *record, GString *text)
{
    const Debezium *debezium = state;
    json_stream_append_resendable(debezium->stream, record, text);
}

const Format debezium_format = {
    .name = "debezium",
    .check = debezium_check,
    .open = debezium_open,
    .next = debezium_next,
    .append_resendable = debezium_append_resendable,
    .close = debezium_close,
};
