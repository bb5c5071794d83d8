#include "src/pipeline/kafka/message_decoder.h"

#include "src/core/json.h"
#include "src/core/text.h"
#include "src/core/text_file.h"
#include "src/pipeline/kafka/schema_registry.h"
#include "src/record/avro/datum.h"

#define DELETE_FIELD "penstock.delete"

/* Confluent's framing is a zero, and then the schema's number in four bytes. */
enum {
    FRAMING_SIZE = 5
};

static const InputLimits avro_limits = { NO_LIMIT, 64 * 1024 * 1024, NO_LIMIT, NO_LIMIT };

struct MessageDecoder {
    const ConsumeSettings *settings;
    AvroSchema *value_schema; /* each of these three may be NULL */
    AvroSchema *key_schema;
    SchemaRegistry *registry;
    GString *json;
};

static bool load_schema(const char *path, AvroSchema **schema, Fault **fault)
{
    if (!path)
        return true;
    g_autofree char *text = read_text_file(path, fault);
    if (!text)
        return false;
    *schema = avro_schema_parse(span_of(text), fault);
    return *schema || fault_prefix(fault, "%s: ", path);
}

MessageDecoder *message_decoder_new(const ConsumeSettings *settings, Fault **fault)
{
    MessageDecoder *decoder = g_new0(MessageDecoder, 1);
    decoder->settings = settings;
    decoder->json = g_string_new(NULL);
    if (settings->schema_registry)
        decoder->registry = schema_registry_new(settings->schema_registry);
    if (load_schema(settings->avro_schema, &decoder->value_schema, fault) &&
        load_schema(settings->avro_key_schema, &decoder->key_schema, fault))
        return decoder;
    message_decoder_free(decoder);
    return NULL;
}

void message_decoder_free(MessageDecoder *decoder)
{
    avro_schema_free(decoder->value_schema);
    avro_schema_free(decoder->key_schema);
    g_clear_pointer(&decoder->registry, schema_registry_free);
    g_string_free(decoder->json, true);
    g_free(decoder);
}

void message_decoder_set_options(const MessageDecoder *decoder, OptionValues *options)
{
    option_values_set(options, "format", decoder->settings->is_debezium ? "debezium" : "json");
    option_values_set(options, "encoding", "UTF-8");
    option_values_set(options, "stream", "true");
    option_values_set(options, "delete_field", DELETE_FIELD);
    if (!decoder->settings->is_avro)
        return;
    /* The decoder prints these values, so the pool's defaults for spelling must not apply. */
    option_values_set(options, "ignore_defaults", "spelling");
    if (!option_values_get(options, "binary_format"))
        option_values_set(options, "binary_format", "base64");
}

static bool is_framed(Span bytes)
{
    return bytes.size >= FRAMING_SIZE && bytes.data[0] == '\0';
}

static bool decode_avro(MessageDecoder *decoder, Span bytes, const AvroSchema *schema,
                        Fault **fault)
{
    AvroDatum datum = { bytes, &avro_limits, g_string_truncate(decoder->json, 0) };
    g_autoptr(Fault) cause = NULL;
    if (avro_datum_read(&datum, avro_schema_root(schema), &cause) && datum.rest.size > 0)
        fault_set(&cause, FAULT_BAD_INPUT, "the message is longer than its Avro schema allows");
    if (datum.bad_value)
        fault_pass(&cause, datum.bad_value);
    if (!cause)
        return true;
    cause->code = FAULT_BAD_INPUT;
    if (!decoder->registry && is_framed(bytes))
        fault_hint(&cause, "if it has Confluent's framing, give --schema-registry");
    return fault_pass(fault, g_steal_pointer(&cause));
}

static bool decode_framed(MessageDecoder *decoder, Span bytes, Fault **fault)
{
    uint32_t id;
    if (!is_framed(bytes))
        return fault_set(fault, FAULT_BAD_INPUT, "the message lacks Confluent's framing");
    memcpy(&id, bytes.data + 1, sizeof id);
    const AvroSchema *schema = schema_registry_get(decoder->registry, GUINT32_FROM_BE(id), fault);
    Span datum = { bytes.data + FRAMING_SIZE, bytes.size - FRAMING_SIZE };
    return schema && decode_avro(decoder, datum, schema, fault);
}

static bool decode_json(MessageDecoder *decoder, Span bytes, JsonToken *value, Fault **fault)
{
    GString *json = g_string_truncate(decoder->json, 0);
    g_string_append_len(json, bytes.data, (gssize)bytes.size);
    if (json_parse((Span){ json->str, json->len }, JSON_MAX_DEPTH, value, fault))
        return true;
    return is_framed(bytes) && fault_hint(fault, "if it is Avro, give --schema-registry");
}

static void append_decoded(const MessageDecoder *decoder, GString *line)
{
    value_append_json(line,
                      (Value){ decoder->json->str, (uint32_t)decoder->json->len, VALUE_OBJECT });
}

/* A key that is neither Avro nor JSON is text. */
static bool decode_key(MessageDecoder *decoder, Span key, Fault **fault)
{
    JsonToken value;
    if (decoder->key_schema)
        return decode_avro(decoder, key, decoder->key_schema, fault);
    if (decoder->registry && is_framed(key))
        return decode_framed(decoder, key, fault);
    if (memchr(key.data, '\0', key.size) || !utf8_is_valid(key))
        return fault_set(fault, FAULT_BAD_INPUT, "the key %s is not text", excerpt(key).text);
    if (!decode_json(decoder, key, &value, NULL) ||
        (value.kind != VALUE_OBJECT && value.kind != VALUE_STRING))
        json_append_string(g_string_truncate(decoder->json, 0), key);
    return true;
}

static bool append_delete(MessageDecoder *decoder, Span key, GString *line, Fault **fault)
{
    const WriteOptions *options = &decoder->settings->write;
    /* The server would skip such a tombstone, so its key need not be readable. */
    bool is_routed = options->table_field && options->input.event_fields;
    if (decoder->settings->is_debezium && (!key.data || is_routed)) {
        g_string_append(line, "null");
        return true;
    }
    if (!key.data)
        return fault_set(fault, FAULT_MISSING_KEY, "the message has neither a key nor a value");
    if (!decode_key(decoder, key, fault))
        return false;

    bool is_bare = *json_skip_space(decoder->json->str) != '{';
    if (is_bare && (!options->keys || strpbrk(options->keys, ",*"))) {
        fault_set(fault, FAULT_MISSING_KEY, "the key of this delete names no column");
        return fault_hint(fault, "name the one column that it stands for with --keys");
    }
    g_string_append(line, "{\"" DELETE_FIELD "\":");
    if (is_bare)
        json_add_key(g_string_append_c(line, '{'), options->keys);
    append_decoded(decoder, line);
    g_string_append(line, is_bare ? "}}" : "}");
    return true;
}

bool message_decoder_append(MessageDecoder *decoder, const Message *message, GString *line,
                            Fault **fault)
{
    Span bytes = message_value(message);
    JsonToken value;
    if (!bytes.data)
        return append_delete(decoder, message_key(message), line, fault);
    bool decoded = decoder->registry ? decode_framed(decoder, bytes, fault)
                   : decoder->value_schema
                       ? decode_avro(decoder, bytes, decoder->value_schema, fault)
                       : decode_json(decoder, bytes, &value, fault);
    if (decoded)
        append_decoded(decoder, line);
    return decoded;
}
