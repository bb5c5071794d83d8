#include "src/pipeline/table_description.h"

#include "src/service/operation/table_json.h"

static GStrv read_names(const JsonNode *json, const char *key)
{
    size_t count = json_find_length(json, key);
    GStrv names = g_new0(char *, count + 1);

    for (size_t i = 0; i < count; i++)
        names[i] = g_strdup(json_find_item(json, key, i)->text);
    return names;
}

static Type read_type(const JsonNode *json)
{
    const JsonNode *element = json_find(json, "element");

    return (Type){
        .name = g_strdup(json_find_text(json, "type")),
        .kind = type_kind_named(json_find_text(json, "kind")),
        .precision = (int)json_find_integer(json, "precision"),
        .scale = (int)json_find_integer(json, "scale"),
        .max_bytes = json_find_integer(json, "max_bytes"),
        .max_chars = json_find_integer(json, "max_chars"),
        .labels = json_find(json, "labels") ? read_names(json, "labels") : NULL,
        .subkind = json_find_boolean(json, "bit_string") ? SUBKIND_BITS
                   : json_find_boolean(json, "geometry") ? SUBKIND_GEOMETRY
                                                         : SUBKIND_NONE,
        .element = element ? g_memdup2((Type[]){ read_type(element) }, sizeof(Type)) : NULL,
    };
}

static ColumnDescription read_column(const JsonNode *json)
{
    return (ColumnDescription){
        .name = json_find_text(json, "name"),
        .sql_name = json_find_text(json, "sql_name"),
        .sql_select = json_find_text(json, "sql_select"),
        .portable_type = json_find_text(json, "portable_type"),
        .type = read_type(json),
        .not_null = json_find_boolean(json, "not_null"),
        .generated = json_find_boolean(json, "generated"),
    };
}

TableDescription *table_description_new(Reply *taken)
{
    if (!taken)
        return NULL;

    const JsonNode *json = reply_json(taken);
    TableDescription *table = g_new(TableDescription, 1);
    *table = (TableDescription){
        .reply = taken,
        .catalog = json_find_text(json, "catalog"),
        .schema = json_find_text(json, "schema"),
        .name = json_find_text(json, "name"),
        .sql_name = json_find_text(json, "sql_name"),
        .tenant = json_find_text(json, "tenant"),
        .column_count = json_find_length(json, "columns"),
        .primary_key = read_names(json, "primary_key"),
        .parents = read_names(json, "parents"),
        .descendants = read_names(json, "descendants"),
        .is_view = json_find_boolean(json, "is_view"),
        .is_ledger = json_find_boolean(json, "is_ledger"),
        .is_partitioned = json_find_boolean(json, "is_partitioned"),
        .nontransactional = json_find_boolean(json, "nontransactional"),
        .hides_rows = json_find_boolean(json, "hides_rows"),
    };
    table->columns = g_new(ColumnDescription, table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        table->columns[i] = read_column(json_find_item(json, "columns", i));
    return table;
}

void table_description_free(TableDescription *table)
{
    reply_free(table->reply);
    for (size_t i = 0; i < table->column_count; i++)
        type_clear(&table->columns[i].type);
    g_free(table->columns);
    g_strfreev(table->primary_key);
    g_strfreev(table->parents);
    g_strfreev(table->descendants);
    g_free(table);
}

GStrv table_names_read(const Reply *reply)
{
    return read_names(reply_json(reply), "tables");
}
