/* Each object is a record, and its members are the fields. */
#include "src/record/json/stream.h"

typedef struct {
    JsonStream *stream;
    RecordBuilder *builder;
} JsonReader;

static void *json_open(ReaderContext *context)
{
    JsonReader *json = g_new(JsonReader, 1);
    *json = (JsonReader){ json_stream_new(context), &context->builder };
    return json;
}

static void json_close(void *state)
{
    JsonReader *json = state;
    json_stream_free(json->stream);
    g_free(json);
}

static void add_fields(RecordBuilder *builder, const JsonMembers *members)
{
    for (size_t i = 0; i < members->count; i++) {
        const JsonMember *member = &members->items[i];
        builder_add(builder, json_text(&member->name, builder->arena, &builder->fault),
                    json_text(&member->value, builder->arena, &builder->fault), member->value.kind);
    }
}

static ParseResult json_next(void *state, Fault **fault)
{
    JsonReader *json = state;
    RecordBuilder *builder = json->builder;
    JsonToken value;
    const JsonMembers *members;
    ParseResult result = json_stream_next(json->stream, &value, &members, fault);
    if (result != PARSE_RECORD || builder->fault)
        return result;
    if (value.kind == VALUE_OBJECT)
        add_fields(builder, members);
    else
        fault_set(&builder->fault, FAULT_BAD_INPUT, "a record must be a JSON object, not %s",
                  excerpt(value.text).text);
    return PARSE_RECORD;
}

const Format json_format = {
    .name = "json",
    .content_types = NAMES("application/json", "application/x-ndjson", "application/ndjson",
                           "application/jsonl", "application/x-jsonlines"),
    .extensions = NAMES("json", "ndjson", "jsonl"),
    .check = json_stream_check,
    .open = json_open,
    .next = json_next,
    .append_resendable = json_stream_append_resendable,
    .close = json_close,
};
