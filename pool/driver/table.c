#include "pool/driver/table.h"

#include <stdatomic.h>

/* ThreadSanitizer cannot see the count that GLib's boxes keep. */
typedef struct {
    Table table; /* first, so that each is the other */
    atomic_uint references;
} CountedTable;

static guint count_fields(const Type *type)
{
    return type->fields ? g_strv_length(type->labels) : 0;
}

void type_clear(Type *type)
{
    for (guint i = count_fields(type); i-- > 0;)
        type_clear(&type->fields[i]);
    g_free(type->fields);
    g_free(type->name);
    g_free(type->format);
    g_free(type->equals);
    g_strfreev(type->labels);
    if (type->element)
        type_clear(type->element);
    g_free(type->element);
}

void type_set_range(Type *type, int bits, bool is_unsigned)
{
    type->max = UINT64_MAX >> (64 - CLAMP(bits, 1, 64)) >> !is_unsigned;
    type->min = is_unsigned ? 0 : -(int64_t)type->max - 1;
}

static void column_clear(void *data)
{
    Column *column = data;
    g_free(column->name);
    type_clear(&column->type);
}

static void table_free(Table *table)
{
    g_free(table->catalog);
    g_free(table->schema);
    g_free(table->name);
    g_free(table->sql_name);
    g_free(table->asked_schema);
    g_free(table->asked_name);
    g_array_unref(table->columns);
    g_ptr_array_unref(table->keys);
    g_ptr_array_unref(table->parents);
    g_free(table);
}

Table *table_new(void)
{
    CountedTable *counted = g_new0(CountedTable, 1);
    Table *table = table_ref(&counted->table);
    table->columns = g_array_new(false, true, sizeof(Column));
    g_array_set_clear_func(table->columns, column_clear);
    table->keys = g_ptr_array_new_with_free_func(g_free);
    table->parents = g_ptr_array_new_with_free_func(g_free);
    return table;
}

Table *table_ref(Table *table)
{
    ((CountedTable *)table)->references++;
    return table;
}

void table_unref(Table *table)
{
    if (--((CountedTable *)table)->references == 0)
        table_free(table);
}

void table_set_asked(Table *table, const char *schema, const char *name)
{
    table->asked_schema = g_utf8_make_valid(schema ? schema : "", -1);
    table->asked_name = g_utf8_make_valid(name, -1);
}

Column *table_add_column(Table *table, const char *name)
{
    Column column = { .name = g_strdup(name) };
    g_array_append_val(table->columns, column);
    return &g_array_index(table->columns, Column, table->columns->len - 1);
}

static Type type_copy(const Type *type)
{
    Type copy = *type;
    copy.name = g_strdup(type->name);
    copy.format = g_strdup(type->format);
    copy.equals = g_strdup(type->equals);
    copy.labels = g_strdupv(type->labels);
    if (type->element) {
        copy.element = g_new(Type, 1);
        *copy.element = type_copy(type->element);
    }
    copy.fields = g_new(Type, count_fields(type));
    for (guint i = count_fields(type); i-- > 0;)
        copy.fields[i] = type_copy(&type->fields[i]);
    return copy;
}

void table_copy_column(Table *table, const Column *column)
{
    Column copy = *column;
    copy.name = g_strdup(column->name);
    copy.type = type_copy(&column->type);
    g_array_append_val(table->columns, copy);
}

void table_add_key(Table *table, const guint *columns, guint count, bool primary)
{
    Key *key = g_malloc(sizeof *key + count * sizeof *columns);
    key->count = count;
    memcpy(key->columns, columns, count * sizeof *columns);
    g_ptr_array_add(table->keys, key);
    if (primary)
        table->primary_key = key;
}

void table_add_trigger(Table *table, TriggerKind kind)
{
    table->trigger_kind = table->has_triggers ? MIN(table->trigger_kind, kind) : kind;
    table->has_triggers = true;
}

bool key_has_column(const Key *key, guint position)
{
    for (guint i = 0; i < key->count; i++) {
        if (key->columns[i] == position)
            return true;
    }
    return false;
}

int table_find_column(const Table *table, const char *name)
{
    for (guint i = 0; i < table->columns->len; i++) {
        if (g_str_equal(table_column(table, i)->name, name))
            return (int)i;
    }
    return -1;
}

static bool type_equal(const Type *a, const Type *b)
{
    if (!a || !b)
        return a == b;
    bool same_labels = a->labels && b->labels ? g_strv_equal((const char *const *)a->labels,
                                                             (const char *const *)b->labels)
                                              : a->labels == b->labels;
    if (!same_labels || count_fields(a) != count_fields(b))
        return false;
    for (guint i = count_fields(a); i-- > 0;) {
        if (!type_equal(&a->fields[i], &b->fields[i]))
            return false;
    }
    return a->kind == b->kind && a->native == b->native && g_strcmp0(a->name, b->name) == 0 &&
           a->min == b->min && a->max == b->max && a->is_unsigned == b->is_unsigned &&
           a->precision == b->precision && a->scale == b->scale && a->max_chars == b->max_chars &&
           a->max_bytes == b->max_bytes && a->grain == b->grain &&
           g_strcmp0(a->format, b->format) == 0 && g_strcmp0(a->equals, b->equals) == 0 &&
           type_equal(a->element, b->element);
}

static bool column_equal(const Column *a, const Column *b)
{
    return g_str_equal(a->name, b->name) && type_equal(&a->type, &b->type) &&
           a->equality == b->equality && a->not_null == b->not_null &&
           a->has_default == b->has_default && a->identity == b->identity &&
           a->immutable == b->immutable && a->generated == b->generated &&
           a->set_by_insert_trigger == b->set_by_insert_trigger;
}

/* Of equal types: what follows from the engine and the session, and not from a definition. */
static bool traits_equal(const Type *a, const Type *b)
{
    for (guint i = count_fields(a); i-- > 0;) {
        if (!traits_equal(&a->fields[i], &b->fields[i]))
            return false;
    }
    return a->subkind == b->subkind && a->exact_digits == b->exact_digits &&
           a->sorts_as_text == b->sorts_as_text && a->refuses_nul == b->refuses_nul &&
           a->refuses_empty == b->refuses_empty && a->has_infinities == b->has_infinities &&
           a->has_far_years == b->has_far_years && a->has_zero_dates == b->has_zero_dates &&
           (!a->element || traits_equal(a->element, b->element));
}

bool table_columns_identical(const GArray *a, const GArray *b)
{
    bool identical = a->len == b->len;

    for (guint i = 0; identical && i < a->len; i++) {
        const Column *one = &g_array_index(a, Column, i);
        const Column *other = &g_array_index(b, Column, i);
        identical = column_equal(one, other) && traits_equal(&one->type, &other->type) &&
                    one->has_plain_default == other->has_plain_default;
    }
    return identical;
}

static bool key_equal(const Key *a, const Key *b)
{
    if (!a || !b)
        return a == b;
    return a->count == b->count &&
           memcmp(a->columns, b->columns, a->count * sizeof *a->columns) == 0;
}

/*
 * Rows for a table with opaque triggers go in order, whatever else holds. So a trigger that creates
 * a child table does not outdate the very write that fired it.
 */
static bool observers_equal(const Table *a, const Table *b)
{
    if (a->has_triggers != b->has_triggers || a->trigger_kind != b->trigger_kind)
        return false;
    if (table_has_opaque_triggers(a))
        return true;
    return a->cascades == b->cascades && a->has_other_exclusions == b->has_other_exclusions &&
           a->has_deferrable_constraints == b->has_deferrable_constraints &&
           a->defers_primary_key == b->defers_primary_key &&
           a->references_itself == b->references_itself && a->is_referenced == b->is_referenced;
}

bool table_equal(const Table *a, const Table *b)
{
    bool equal = g_str_equal(a->sql_name, b->sql_name) && a->native_id == b->native_id &&
                 a->columns->len == b->columns->len && a->keys->len == b->keys->len &&
                 key_equal(a->primary_key, b->primary_key) && a->is_view == b->is_view &&
                 a->nontransactional == b->nontransactional &&
                 a->replaces_on_conflict == b->replaces_on_conflict && observers_equal(a, b);
    for (guint i = 0; equal && i < a->columns->len; i++)
        equal = column_equal(table_column(a, i), table_column(b, i));
    for (guint i = 0; equal && i < a->keys->len; i++)
        equal = key_equal(a->keys->pdata[i], b->keys->pdata[i]);
    return equal;
}
