/* Each object is a record, and its members are the fields. */
#include "src/record/json/exports.h"
#include "src/record/json/stream.h"
#include "src/record/reject_mark.h"

typedef struct {
    JsonStream *stream;
    RecordBuilder *builder;
    const InputOptions *options;
    bool has_data_path;
} JsonReader;

static void *json_open(ReaderContext *context)
{
    const InputOptions *options = context->input.options;
    JsonReader *json = g_new(JsonReader, 1);
    *json = (JsonReader){ json_stream_new(context), &context->builder, options,
                          options->data_path != NULL };
    return json;
}

static void json_close(void *state)
{
    JsonReader *json = state;
    json_stream_free(json->stream);
    g_free(json);
}

static void add_fields(const JsonReader *json, const JsonMembers *members)
{
    RecordBuilder *builder = json->builder;
    const JsonToken *mark = NULL;
    for (size_t i = 0; i < members->count; i++) {
        const JsonMember *member = &members->items[i];
        if (reject_mark_is(member)) {
            mark = &member->value;
            continue;
        }
        Span name = json_text(&member->name, builder->arena, &builder->fault);
        Span text = json_text(&member->value, builder->arena, &builder->fault);
        /* A bare NaN or infinity, which the option null may list. */
        if (member->value.kind == VALUE_UNTYPED)
            builder_add_unquoted(builder, name, text, json->options);
        else
            builder_add(builder, name, text, member->value.kind);
    }
    if (mark)
        reject_mark_restore_bytes(mark, builder);
}

static void refuse_other_value(RecordBuilder *builder, const JsonToken *value)
{
    fault_set(&builder->fault, FAULT_BAD_INPUT, "a record must be a JSON object, not %s",
              excerpt(value->text).text);
    if (value->kind == VALUE_ARRAY)
        fault_hint(&builder->fault, "give each value its field's name, as pandas does with "
                                    "to_json(orient=\"records\")");
}

static bool may_be_dataframe(const JsonReader *json, const JsonMembers *members)
{
    ValueKind first = members->count > 0 ? members->items[0].value.kind : VALUE_NULL;
    return (first == VALUE_OBJECT || first == VALUE_ARRAY) && !json->has_data_path;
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
    if (value.kind != VALUE_OBJECT)
        refuse_other_value(builder, &value);
    else if (!may_be_dataframe(json, members) || json_check_not_dataframe(members, &builder->fault))
        add_fields(json, members);
    return PARSE_RECORD;
}

const Format json_format = {
    .name = "json",
    .nested = NESTED_JSON,
    .content_types = NAMES("application/json", "application/x-ndjson", "application/ndjson",
                           "application/jsonl", "application/x-jsonlines"),
    .extensions = NAMES("json", "ndjson", "jsonl"),
    .check = json_stream_check,
    .open = json_open,
    .next = json_next,
    .append_resendable = json_stream_append_resendable,
    .close = json_close,
};
