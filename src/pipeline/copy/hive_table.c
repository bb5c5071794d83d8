/* Between two Hive servers, a new table is partitioned and stored as its source is. */
#include "src/pipeline/copy/internal.h"

char *hive_table_statement(const DatabaseCopy *copy, const TableCopy *table)
{
    static const Dialect quotes = { .open_quote = '`', .close_quote = '`' };
    const JsonNode *source = reply_json(table->source->reply);
    const char *definition = json_find_text(source, "definition");

    if (copy->to.hive == HIVE_NONE || copy->from.hive == HIVE_NONE || !definition)
        return NULL;
    g_autofree char *name = sql_qualified_name(&quotes, NULL, copy->to.schema, table->name);
    bool is_acid = copy->to.hive == HIVE_APACHE && !json_find_boolean(source, "only_inserts");
    return g_strconcat("CREATE TABLE ", name, " ", definition,
                       is_acid ? " TBLPROPERTIES ('transactional' = 'true')" : "", NULL);
}

bool hive_table_check_source(const DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    const char *definition = json_find_text(reply_json(table->source->reply), "definition");

    if (copy->from.hive != HIVE_APACHE || !definition ||
        !g_regex_match_simple("\\) PARTITIONED BY \\(.*` boolean[,)]", definition, G_REGEX_RAW, 0))
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "Hive can read a boolean partition of false as true");
    return fault_hint(fault, "copy each partition with a --query that spells out its value");
}

HiveServer hive_server_find(const char *driver, const char *engine)
{
    if (g_strcmp0(driver, "hive") != 0)
        return HIVE_NONE;
    return g_strcmp0(engine, "Hive") == 0 ? HIVE_APACHE : HIVE_SPARK;
}
