/* PostgreSQL's hstore, from a JSON object. Its own spelling is the server's to judge. */
#include "pool/driver/dialect_postgres.h"
#include "src/core/text.h"
#include "src/value/conversion.h"

static bool append_pair(const Conversion *conversion, const JsonMember *member, GHashTable *keys,
                        GString *pairs)
{
    Span *key = arena_alloc(conversion->arena, sizeof *key);
    Span value;

    if (!conversion_unescape(conversion, &member->name, key) ||
        !conversion_unescape(conversion, &member->value, &value))
        return false;
    if (!g_hash_table_add(keys, key))
        return conversion_refuse(conversion, "has the key %s twice", excerpt(*key).text);

    g_string_append(pairs, pairs->len ? "," : "");
    postgres_append_quoted(pairs, *key);
    g_string_append(pairs, "=>");
    if (member->value.kind == VALUE_NULL)
        g_string_append(pairs, "NULL");
    else
        postgres_append_quoted(pairs, value);
    return true;
}

bool convert_hstore(const Conversion *conversion)
{
    JsonToken object;

    if (conversion->value.kind == VALUE_ARRAY)
        return conversion_refuse(conversion, "is an array, and an hstore takes an object");
    if (!conversion_parse_json(conversion, VALUE_OBJECT, &object))
        return convert_text(conversion);

    g_auto(JsonMembers) members = { 0 };
    g_autoptr(GHashTable) keys = span_table_new();
    g_autoptr(GString) pairs = g_string_new(NULL);
    json_list_members(&object, &members);
    for (size_t i = 0; i < members.count; i++) {
        if (!append_pair(conversion, &members.items[i], keys, pairs))
            return false;
    }
    if (memchr(pairs->str, '\0', pairs->len))
        return conversion_refuse(conversion, "holds a NUL character, which the column cannot");
    return conversion_set_copy(conversion, pairs);
}
