/* Each of Debezium's change events is a record: the row after the change, or the deleted one. */
#include "src/record/chunk.h"
#include "src/record/debezium/connect.h"
#include "src/record/debezium/placeholder.h"
#include "src/record/json/stream.h"

typedef struct {
    JsonStream *stream;
    const InputLimits *limits;
    RecordBuilder *builder;
    ConnectSchema *connect;
    Placeholder *placeholder;
    char **event_fields; /* or NULL */
    JsonMembers payload;
    JsonMembers row;
    size_t row_size;     /* before any field is left out */
    GArray *unavailable; /* of Span: names in the current row */
    GArray *doubts;      /* of FillerRisk, for its fields if it may have fillers */
} DebeziumReader;

static bool debezium_check(const InputOptions *options, Fault **fault)
{
    return json_stream_check(options, fault) &&
           placeholder_check(options->unavailable_value, fault);
}

static void *debezium_open(ReaderContext *context)
{
    const char *event_fields = context->input.options->event_fields;
    DebeziumReader *debezium = g_new0(DebeziumReader, 1);
    debezium->stream = json_stream_new(context);
    debezium->limits = context->input.limits;
    debezium->builder = &context->builder;
    debezium->connect = connect_schema_new();
    debezium->placeholder = placeholder_new(context->input.options->unavailable_value);
    debezium->unavailable = g_array_new(false, false, sizeof(Span));
    debezium->doubts = g_array_new(false, false, sizeof(FillerRisk));
    debezium->event_fields = event_fields ? g_strsplit(event_fields, ",", -1) : NULL;
    for (char **name = debezium->event_fields; name && *name; name++)
        g_strstrip(*name);
    debezium->payload.limit = debezium->row.limit = limits_max_members(context->input.limits);
    context->traits.is_debezium = true;
    return debezium;
}

static void debezium_close(void *state)
{
    DebeziumReader *debezium = state;
    json_stream_free(debezium->stream);
    connect_schema_free(debezium->connect);
    placeholder_free(debezium->placeholder);
    g_array_unref(debezium->unavailable);
    g_array_unref(debezium->doubts);
    g_strfreev(debezium->event_fields);
    json_members_clear(&debezium->payload);
    json_members_clear(&debezium->row);
    g_free(debezium);
}

/* For the member that was last added to the builder. */
static void note_filler_risk(DebeziumReader *debezium, const JsonMember *member)
{
    const RecordBuilder *builder = debezium->builder;
    FillerRisk risk = connect_schema_is_known(debezium->connect) ? FILLER_NO : FILLER_UNKNOWN;
    if (placeholder_is_zero(builder->values[builder->count - 1]) ||
        connect_schema_is_default(debezium->connect, builder->names[builder->count - 1],
                                  &member->value))
        risk = FILLER_POSSIBLE;
    /* ExtractNewRecordState gives this prefix to the fields that it adds from the envelope. */
    if (strncmp(member->name.text.data, "__", 2) == 0)
        risk = FILLER_NOT_OF_ROW;
    g_array_append_val(debezium->doubts, risk);
}

static void add_member(DebeziumReader *debezium, const JsonMember *member, bool may_be_filler)
{
    RecordBuilder *builder = debezium->builder;
    if (placeholder_is_unchanged(debezium->placeholder, &member->value)) {
        Span name = json_text(&member->name, builder->arena, &builder->fault);
        g_array_append_val(debezium->unavailable, name);
        return;
    }
    connect_schema_add_field(debezium->connect, member, builder);
    if (may_be_filler && !builder->fault)
        note_filler_risk(debezium, member);
}

static void add_row(DebeziumReader *debezium, const JsonMembers *row, bool may_have_fillers)
{
    debezium->row_size = row->count;
    for (size_t i = 0; i < row->count; i++) {
        const JsonMember *member = &row->items[i];
        if (!json_is_string(&member->name, "__deleted") && !json_is_string(&member->name, "__op"))
            add_member(debezium, member, may_have_fillers);
    }
}

/* Call once the builder has all of its fields. */
static void note_missing_values(DebeziumReader *debezium)
{
    RecordBuilder *builder = debezium->builder;
    const GArray *names = debezium->unavailable;
    if (names->len > 0)
        builder->record.unavailable = chunk_shape(builder->chunk, &g_array_index(names, Span, 0),
                                                  names->len, &builder->fault);
    if (debezium->doubts->len == 0)
        return;
    FillerRisk *doubts = arena_alloc(builder->arena, builder->count * sizeof *doubts);
    for (guint i = 0; i < builder->count; i++)
        doubts[i] = i < debezium->doubts->len ? g_array_index(debezium->doubts, FillerRisk, i)
                                              : FILLER_NOT_OF_ROW;
    builder->record.doubts = doubts;
}

static void add_event_fields(DebeziumReader *debezium, const JsonMembers *event)
{
    RecordBuilder *builder = debezium->builder;
    for (char **name = debezium->event_fields; name && *name; name++) {
        const char *dot = strchr(*name, '.');
        g_autofree char *outer = g_strndup(*name, strcspn(*name, "."));
        JsonToken value = json_member(event, outer);
        if (dot)
            value = json_get(&value, dot + 1);
        if (value.text.data)
            builder_add(builder, span_of(*name), json_text(&value, builder->arena, &builder->fault),
                        value.kind);
    }
}

static bool has_member(const JsonMembers *members, const char *name)
{
    return json_member(members, name).text.data;
}

static ChangeKind event_for(const JsonToken *op, Fault **fault)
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
    return EVENT_SKIP;
}

/* These connectors require a log that has the whole of each deleted row. */
static bool logs_whole_rows(const JsonMembers *event)
{
    JsonToken source = json_member(event, "source");
    JsonToken connector = json_get(&source, "connector");
    return json_is_string(&connector, "mysql") || json_is_string(&connector, "mariadb") ||
           json_is_string(&connector, "sqlserver");
}

static void read_envelope(DebeziumReader *debezium, const JsonMembers *event,
                          const JsonToken *schema)
{
    RecordBuilder *builder = debezium->builder;
    JsonToken op = json_member(event, "op");
    builder->record.event = event_for(&op, &builder->fault);
    if (builder->record.event == EVENT_SKIP)
        return;
    const char *part = builder->record.event == EVENT_DELETE ? "before" : "after";
    JsonToken row = json_member(event, part);
    if (row.kind != VALUE_OBJECT) {
        fault_set(&builder->fault, FAULT_BAD_INPUT, "the event has no row in \"%s\"", part);
        return;
    }
    connect_schema_set(debezium->connect, schema, part);
    json_list_members(&row, &debezium->row);
    add_row(debezium, &debezium->row,
            builder->record.event == EVENT_DELETE && !logs_whole_rows(event));
    add_event_fields(debezium, event);
}

/* A message's key, or a row that Debezium's ExtractNewRecordState has taken from its envelope. */
static void read_bare_row(DebeziumReader *debezium, const JsonMembers *row, const JsonToken *schema)
{
    Record *record = &debezium->builder->record;
    JsonToken op = json_member(row, "__op");
    record->is_tombstone = record->event == EVENT_DELETE;
    if (span_equal(json_member(row, "__deleted").text, span_of("true")))
        record->event = EVENT_DELETE;
    if (record->event == EVENT_NONE)
        record->event = op.text.data ? event_for(&op, &debezium->builder->fault) : EVENT_UPSERT;
    connect_schema_set(debezium->connect, schema, NULL);
    add_row(debezium, row, record->event == EVENT_DELETE && !record->is_tombstone);
}

/* A heartbeat, a change of schema, or the start or end of a transaction. */
static bool is_about_no_row(const JsonMembers *event)
{
    return (event->count == 1 && has_member(event, "ts_ms")) ||
           (has_member(event, "ddl") && json_member(event, "source").kind == VALUE_OBJECT) ||
           (has_member(event, "event_count") && has_member(event, "data_collections"));
}

static void read_event(DebeziumReader *debezium, JsonToken value, const JsonMembers *members)
{
    RecordBuilder *builder = debezium->builder;
    JsonToken schema = { 0 };
    bool wrapped =
        has_member(members, "payload") && members->count == 1U + has_member(members, "schema");
    if (wrapped) {
        schema = json_member(members, "schema");
        value = json_member(members, "payload");
        json_list_members(&value, &debezium->payload);
        members = &debezium->payload;
    }
    bool is_key = builder->record.event == EVENT_DELETE;
    if (value.kind == VALUE_NULL || (!is_key && is_about_no_row(members))) {
        builder->record.event = EVENT_SKIP;
    } else if (!is_key && has_member(members, "op") &&
               (has_member(members, "after") || has_member(members, "before") ||
                has_member(members, "source"))) {
        read_envelope(debezium, members, &schema);
    } else if (value.kind == VALUE_OBJECT &&
               (is_key || schema.kind == VALUE_OBJECT || has_member(members, "__deleted") ||
                has_member(members, "__op"))) {
        read_bare_row(debezium, members, &schema);
    } else {
        fault_set(&builder->fault, FAULT_BAD_INPUT,
                  "this is not a change event, which has \"op\" beside \"before\" or \"after\"");
        fault_hint(&builder->fault, "for plain records, set format=json");
    }
}

static ParseResult debezium_next(void *state, Fault **fault)
{
    DebeziumReader *debezium = state;
    JsonToken value;
    const JsonMembers *members;
    ParseResult result = json_stream_next(debezium->stream, &value, &members, fault);
    g_array_set_size(debezium->unavailable, 0);
    g_array_set_size(debezium->doubts, 0);
    if (result == PARSE_RECORD && !debezium->builder->fault)
        read_event(debezium, value, members);
    if (result == PARSE_RECORD && !debezium->builder->fault)
        note_missing_values(debezium);
    return check_field_count(debezium->row_size, debezium->limits, fault) ? result : PARSE_FAILED;
}

const Format debezium_format = {
    .name = "debezium",
    .nested = NESTED_JSON,
    .check = debezium_check,
    .open = debezium_open,
    .next = debezium_next,
    .append_resendable = json_stream_append_resendable,
    .close = debezium_close,
};
