#include "src/pipeline/kafka/schema_registry.h"

#include <curl/curl.h>

enum {
    TIMEOUT_SECONDS = 10,
    MAX_RESPONSE_SIZE = 16 * 1024 * 1024,
    HTTP_OK = 200,
    HTTP_TIMEOUT = 408,
    HTTP_TOO_MANY = 429,
    HTTP_SERVER_ERROR = 500,
    /* In the body of a 404. Any other 404 comes of a wrong URL, and is no message's fault. */
    SCHEMA_NOT_FOUND = 40403,
};

struct SchemaRegistry {
    const char *url;
    GHashTable *schemas;
};

SchemaRegistry *schema_registry_new(const char *url)
{
    SchemaRegistry *registry = g_new(SchemaRegistry, 1);
    registry->url = url;
    registry->schemas = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)avro_schema_free);
    return registry;
}

void schema_registry_free(SchemaRegistry *registry)
{
    g_hash_table_unref(registry->schemas);
    g_free(registry);
}

static size_t collect(const char *bytes, size_t size, size_t count, void *context)
{
    GString *response = g_string_append_len(context, bytes, (gssize)(size * count));
    return response->len <= MAX_RESPONSE_SIZE ? size * count : 0;
}

static bool fetch(const SchemaRegistry *registry, uint32_t id, GString *response, long *status,
                  Fault **fault)
{
    const char *slash = g_str_has_suffix(registry->url, "/") ? "" : "/";
    g_autofree char *url = g_strdup_printf("%s%sschemas/ids/%u", registry->url, slash, id);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, response);
    CURLcode result = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_easy_cleanup(curl);

    bool is_lasting = result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_URL_MALFORMAT ||
                      result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_WRITE_ERROR;
    return result == CURLE_OK ||
           fault_set(fault, is_lasting ? FAULT_BAD_REQUEST : FAULT_UNAVAILABLE,
                     "cannot ask the schema registry: %s", curl_easy_strerror(result));
}

static bool check_status(long status, const JsonToken *response, uint32_t id, Fault **fault)
{
    int64_t code;
    if (status == HTTP_OK)
        return true;
    if (json_integer(json_get(response, "error_code"), &code) && code == SCHEMA_NOT_FOUND)
        return fault_set(fault, FAULT_BAD_INPUT, "the registry has no schema %u", id);
    bool may_pass =
        status >= HTTP_SERVER_ERROR || status == HTTP_TIMEOUT || status == HTTP_TOO_MANY;
    return fault_set(fault, may_pass ? FAULT_UNAVAILABLE : FAULT_BAD_REQUEST,
                     "the schema registry answers with status %ld", status);
}

static AvroSchema *parse_response(const JsonToken *response, uint32_t id, Fault **fault)
{
    JsonToken type = json_get(response, "schemaType");
    JsonToken text = json_get(response, "schema");
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Fault) cause = NULL;
    AvroSchema *schema = NULL;
    if (text.kind != VALUE_STRING || (type.text.data && !json_is_string(&type, "AVRO")))
        fault_set(&cause, FAULT_BAD_INPUT, "it is not an Avro schema");
    else
        schema = avro_schema_parse(json_text(&text, arena, NULL), &cause);
    /* All of a topic's messages would follow, so this stops the command and rejects none. */
    if (!schema)
        fault_set(fault, FAULT_BAD_REQUEST, "the registry's schema %u: %s", id, cause->message);
    return schema;
}

const AvroSchema *schema_registry_get(SchemaRegistry *registry, uint32_t id, Fault **fault)
{
    AvroSchema *schema = g_hash_table_lookup(registry->schemas, GUINT_TO_POINTER(id));
    if (schema)
        return schema;

    g_autoptr(GString) text = g_string_new(NULL);
    long status;
    JsonToken response;
    if (!fetch(registry, id, text, &status, fault))
        return NULL;
    if (!json_parse((Span){ text->str, text->len }, JSON_MAX_DEPTH, &response, NULL))
        response = (JsonToken){ 0 };
    schema =
        check_status(status, &response, id, fault) ? parse_response(&response, id, fault) : NULL;
    if (schema)
        g_hash_table_insert(registry->schemas, GUINT_TO_POINTER(id), schema);
    return schema;
}
