#include "src/pipeline/copy/raw_rows.h"

#include "src/pipeline/copy/schema/schema.h"

enum {
    MIN_FROZEN_ROWS = 10000 /* with fewer, its three statements cost more than freezing saves */
};

/* In the order of what they allow. */
typedef enum {
    PASSAGE_RECORD, /* the target might round or cut the value, so Penstock must look at it */
    PASSAGE_TEXT,
    PASSAGE_BINARY,
} ColumnPassage;

static bool have_same_limits(const Type *from, const Type *to)
{
    return from->kind == to->kind && from->precision == to->precision && from->scale == to->scale &&
           from->max_chars == to->max_chars && from->max_bytes == to->max_bytes &&
           (!from->element || have_same_limits(from->element, to->element));
}

static ColumnPassage passage_of(const ColumnDescription *source, const ColumnDescription *target)
{
    const Type *type = &source->type;
    TypeKind scalar = type->element ? type->element->kind : type->kind;

    if (!have_same_limits(type, &target->type) ||
        !g_str_equal(source->portable_type, target->portable_type))
        return PASSAGE_RECORD;
    /* As for a domain and its base type. Of the kinds here, only the name tells what they keep. */
    if (!g_str_equal(type->name, target->type.name))
        return scalar == TYPE_OTHER || scalar == TYPE_JSON ? PASSAGE_RECORD : PASSAGE_TEXT;
    /* Their binary form may differ between servers. An array's has the OID of its elements. */
    if (scalar == TYPE_OTHER || (scalar == TYPE_ENUM && type->element))
        return PASSAGE_TEXT;
    return PASSAGE_BINARY;
}

/* Appends what a SELECT names for each column that `target` does not generate. */
static ColumnPassage list_columns(const TableCopy *table, const TableDescription *target,
                                  GString *sql)
{
    size_t count = target->column_count;
    g_autofree const ColumnDescription **sources = g_new0(const ColumnDescription *, count);
    ColumnPassage passage = PASSAGE_BINARY;

    if (count != table->source->column_count || count != table->target->column_count)
        return PASSAGE_RECORD;
    for (size_t i = 0; i < count; i++)
        sources[table_copy_target_column(table, i) - table->target->columns] =
            &table->source->columns[i];

    const char *separator = "";
    for (size_t i = 0; i < count; i++) {
        const ColumnDescription *column = &target->columns[i];
        const ColumnDescription *planned = &table->target->columns[i];
        if (!sources[i] || !g_str_equal(column->name, planned->name) ||
            column->generated != planned->generated)
            return PASSAGE_RECORD;
        if (column->generated)
            continue;
        passage = MIN(passage, passage_of(sources[i], column));
        g_string_append_printf(sql, "%s%s", separator, sources[i]->sql_name);
        separator = ", ";
    }
    return passage;
}

static OptionValues *options_for_writing(const DatabaseCopy *copy, const TableCopy *table,
                                         const char *format)
{
    OptionValues *options = option_values_new();

    option_values_set(options, "table", table->name);
    option_values_set(options, "schema", copy->to.schema);
    option_values_set(options, "lock_timeout", copy->to.lock_timeout);
    option_values_set(options, "format", format);
    return options;
}

/*
 * Sends no rows. The target refuses that if it would refuse rows. Otherwise it describes the table,
 * which stays locked against changes to its columns.
 */
static TableDescription *ask_target(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    g_autoptr(OptionValues) options = options_for_writing(copy, table, "postgres_text");
    SpanSource none = span_source_of(span_of(""));
    Reply *reply = session_copy_in(endpoint_use(&copy->to), options, &none.source, fault);

    if (!reply && ((*fault)->code == FAULT_BAD_REQUEST || (*fault)->code == FAULT_FORBIDDEN))
        fault_clear(fault);
    return table_description_new(reply);
}

/*
 * Frozen rows need no vacuum, and foreign keys to and from them are checked in the indexes alone.
 * The server freezes only in a table that the transaction has truncated.
 */
static bool prepare_to_freeze(DatabaseCopy *copy, const TableCopy *table, bool *can_freeze,
                              Fault **fault)
{
    const char *name = table->target->sql_name;
    g_autofree char *lock = g_strconcat("LOCK TABLE ", name, NULL);
    g_autofree char *truncate = g_strconcat("TRUNCATE ONLY ", name, NULL);
    int64_t count;

    *can_freeze = false;
    if (!schema_table_is_bare(table) || table->range_count || table->source_rows < MIN_FROZEN_ROWS)
        return true;
    if (!endpoint_execute(&copy->to, lock, fault) ||
        !endpoint_count(&copy->to, name, &count, fault))
        return false;
    *can_freeze = count == 0; /* another client may have written since the plan */
    return !*can_freeze || endpoint_execute(&copy->to, truncate, fault);
}

RawRoute *raw_route_find(DatabaseCopy *copy, const TableCopy *table, const char *select,
                         Fault **fault)
{
    g_autoptr(TableDescription) target = ask_target(copy, table, fault);
    g_autoptr(GString) columns = g_string_new(NULL);
    ColumnPassage passage = target ? list_columns(table, target, columns) : PASSAGE_RECORD;
    bool freezes;

    if (passage == PASSAGE_RECORD || !prepare_to_freeze(copy, table, &freezes, fault))
        return NULL;

    const char *format = passage == PASSAGE_BINARY ? "postgres_binary" : "postgres_text";
    RawRoute *route = g_new(RawRoute, 1);
    *route = (RawRoute){
        .select = g_strdup_printf("SELECT %s FROM (%s) source", columns->str, select),
        .reading = option_values_new(),
        .writing = options_for_writing(copy, table, format),
        .is_binary = passage == PASSAGE_BINARY,
    };
    option_values_set(route->reading, "format", format);
    option_values_set(route->writing, "freeze", freezes ? "true" : NULL);
    return route;
}

void raw_route_free(RawRoute *route)
{
    g_free(route->select);
    g_tree_unref(route->reading);
    g_tree_unref(route->writing);
    g_free(route);
}

/* A row is a count of values, each of which is a length and its bytes. 0 if it is not whole. */
static size_t row_size(Span bytes)
{
    uint16_t count;
    uint32_t length;
    size_t size = sizeof count;

    if (bytes.size < size)
        return 0;
    memcpy(&count, bytes.data, sizeof count);
    for (count = GUINT16_FROM_BE(count); count > 0; count--) {
        if (bytes.size < size + sizeof length)
            return 0;
        memcpy(&length, bytes.data + size, sizeof length);
        size += sizeof length + (length == UINT32_MAX ? 0 : GUINT32_FROM_BE(length)); /* NULL */
    }
    return size <= bytes.size ? size : 0;
}

size_t raw_whole_rows_size(Span bytes)
{
    size_t whole = 0;

    for (size_t size; (size = row_size((Span){ bytes.data + whole, bytes.size - whole })) > 0;)
        whole += size;
    return whole;
}
