#include "src/pgwire/session/statement.h"

#include "src/pgwire/session/effects.h"

TextHash text_hash_of(Span first, Span second)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    TextHash hash;

    g_checksum_update(checksum, (const guchar *)first.data, (gssize)first.size);
    g_checksum_update(checksum, (const guchar *)second.data, (gssize)second.size);
    g_strlcpy(hash.text, g_checksum_get_string(checksum), sizeof hash.text);
    return hash;
}

ClientStatement *client_statement_new(guint64 id, const char *name, const char *sql, Span types)
{
    ClientStatement *statement = g_rc_box_new0(ClientStatement);

    statement->id = id;
    statement->name = g_strdup(name);
    /* The clients of one application prepare the same statements, and keep them. */
    statement->sql = *name ? g_ref_string_new_intern(sql) : g_ref_string_new(sql);
    statement->effects = effects_of(sql, NULL);
    statement->types = g_bytes_new(types.data, types.size);
    if (statement->effects & EFFECT_READS_CLOCK)
        g_snprintf(statement->text.text, sizeof statement->text.text, "%" G_GUINT64_FORMAT, id);
    else if (*name)
        statement->text = text_hash_of(wire_string(sql), types);
    return statement;
}

static void clear_statement(void *data)
{
    ClientStatement *statement = data;

    g_free(statement->name);
    g_ref_string_release(statement->sql);
    g_bytes_unref(statement->types);
}

void client_statement_unref(ClientStatement *statement)
{
    if (statement)
        g_rc_box_release_full(statement, clear_statement);
}

/* The server compares only the names and types of columns, and not where they come from. */
TextHash signature_of(Span parameters, Span columns)
{
    enum {
        ORIGIN_SIZE = 4 + 2,
        TYPE_SIZE = 4 + 2 + 4,
        FORMAT_SIZE = 2
    };
    g_autoptr(GString) compared = g_string_new(NULL);
    BodyReader reader = { columns };

    for (uint32_t count = wire_read_number(&reader, 2); count > 0 && !reader.failed; count--) {
        Span name = wire_string(wire_read_string(&reader));
        wire_read_bytes(&reader, ORIGIN_SIZE);
        Span type = wire_read_bytes(&reader, TYPE_SIZE);
        wire_read_bytes(&reader, FORMAT_SIZE);
        g_string_append_len(compared, name.data, (gssize)name.size);
        g_string_append_len(compared, type.data, (gssize)type.size);
    }
    return text_hash_of(parameters, (Span){ compared->str, compared->len });
}

static size_t size_of(const ClientStatement *statement)
{
    return sizeof *statement + strlen(statement->name) + g_ref_string_length(statement->sql);
}

ClientStatement *client_statements_find(const ClientStatements *all, const char *name)
{
    return all->by_name ? g_hash_table_lookup(all->by_name, name) : NULL;
}

void client_statements_add(ClientStatements *all, ClientStatement *statement)
{
    if (!all->by_name)
        all->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                             (GDestroyNotify)client_statement_unref);
    client_statement_ref(statement);
    client_statements_remove(all, client_statements_find(all, statement->name));
    g_hash_table_insert(all->by_name, statement->name, statement);
    all->size += size_of(statement);
}

void client_statements_remove(ClientStatements *all, const ClientStatement *statement)
{
    if (!statement || client_statements_find(all, statement->name) != statement)
        return;
    all->size -= size_of(statement);
    g_hash_table_remove(all->by_name, statement->name);
}

void client_statements_clear(ClientStatements *all)
{
    g_clear_pointer(&all->by_name, g_hash_table_unref);
    all->size = 0;
}

void client_statements_remove_named(ClientStatements *all)
{
    ClientStatements named = *all;
    ClientStatement *unnamed = client_statements_find(all, "");

    *all = (ClientStatements){ NULL };
    if (unnamed)
        client_statements_add(all, unnamed);
    client_statements_clear(&named);
}
