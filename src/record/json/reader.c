/* Each object is a record, and its members are the fields. */
#include "src/record/json/stream.h"

typedef struct {
    JsonStream *stream;
    Draft *draft;
} Json;

static void *json_open(Reading *reading)
{
    Json *json = g_new(Json, 1);
    *json = (Json){ json_stream_new(reading), &reading->draft };
    return json;
}

static void json_close(void *state)
{
    Json *json = state;
    json_stream_free(json->stream);
    g_free(json);
}

static void add_fields(Draft *draft, const JsonMembers *members)
{
    for (size_t i = 0; i < members->count; i++) {
        const JsonMember *member = &members->items[i];
        draft_add(draft, json_text(&member->name, draft->arena, &draft->fault),
                  json_text(&member->value, draft->arena, &draft->fault), member->value.kind);
    }
}

static Step json_next(void *state, Fault **fault)
{
    Json *json = state;
    Draft *draft = json->draft;
    JsonToken value;
    const JsonMembers *members;
    Step step = json_stream_next(json->stream, &value, &members, fault);
    if (step != STEP_RECORD || draft->fault)
        return step;
    if (value.kind == VALUE_OBJECT)
        add_fields(draft, members);
    else
        fault_set(&draft->fault, FAULT_BAD_INPUT, "a record must be a JSON object, not %s",
                  excerpt(value.text).text);
    return STEP_RECORD;
}

static void json_append_resendable(const void *state, const Record *record, GString *text)
{
    const Json *json = state;
    json_stream_append_resendable(json->stream, record, text);
}

const Format json_format = {
    .name = "json",
    .content_types = NAMES("application/json", "application/x-ndjson", "application/ndjson",
                           "application/jsonl", "application/x-jsonlines"),
    .extensions = NAMES("json", "ndjson", "jsonl"),
    .check = json_stream_check,
    .open = json_open,
    .next = json_next,
    .append_resendable = json_append_resendable,
    .close = json_close,
};
