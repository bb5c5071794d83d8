#include "src/write/plan/table_guide.h"

enum {
    /* The column of a longer name may have a substitute, which does not start with all of it. */
    LONGEST_SURE_PREFIX = 48
};

struct TableGuide {
    const Table *table;
    const FieldMap *map;
    NameIndex *columns;
    GPtrArray *folded_names;
    GHashTable *by_prefix; /* of GPtrArray of columns' names, by their folded first words */
};

static bool starts_word(const char *at)
{
    return strchr("_.- ", *at) || (g_ascii_isupper(*at) && !g_ascii_isupper(at[-1]));
}

static void add_prefixes(TableGuide *guide, const char *column)
{
    for (const char *at = column; *at; at++) {
        if (at == column || !starts_word(at))
            continue;
        g_autofree char *prefix = g_strndup(column, (size_t)(at - column));
        g_autofree char *folded = field_name_fold(prefix);
        if (!*folded)
            continue;
        GPtrArray *names = g_hash_table_lookup(guide->by_prefix, folded);
        if (!names) {
            names = g_ptr_array_new();
            g_hash_table_insert(guide->by_prefix, g_steal_pointer(&folded), names);
        }
        if (names->len == 0 || names->pdata[names->len - 1] != column)
            g_ptr_array_add(names, (char *)column);
    }
}

/* The columns that options fill, and so no member does by its name. */
static bool *find_reserved(const Table *table, const FieldMap *map, NameIndex *columns)
{
    bool *is_reserved = g_new0(bool, table->columns->len);
    const char *rest = map->options->rest_column;
    int position = rest ? name_index_find_loosely(columns, rest) : NAME_UNKNOWN;
    if (position >= 0)
        is_reserved[position] = true;
    for (char **pair = map->pairs; pair && *pair; pair += 2) {
        if ((position = name_index_find_loosely(columns, pair[1])) >= 0)
            is_reserved[position] = true;
    }
    return is_reserved;
}

TableGuide *table_guide_new(const Table *table, const FieldMap *map, NameIndex *columns)
{
    TableGuide *guide = g_new(TableGuide, 1);
    *guide = (TableGuide){ table, map, columns, g_ptr_array_new_with_free_func(g_free) };
    guide->by_prefix =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autofree bool *is_reserved = find_reserved(table, map, columns);
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = table_column(table, i);
        g_ptr_array_add(guide->folded_names, field_name_fold(column->name));
        if (!is_reserved[i] && !column->generated && !column->identity)
            add_prefixes(guide, column->name);
    }
    return guide;
}

void table_guide_free(TableGuide *guide)
{
    g_ptr_array_unref(guide->folded_names);
    g_hash_table_unref(guide->by_prefix);
    g_free(guide);
}

static FieldUse find_use(void *context, const FieldNode *field)
{
    const TableGuide *guide = context;
    if (field_map_find_column(guide->map, guide->columns, field->name, field).position !=
        NAME_UNKNOWN)
        return USE_WHOLE;
    if (strlen(field->column_name) > LONGEST_SURE_PREFIX)
        return USE_MEMBERS;
    g_autofree char *folded = field_name_fold(field->column_name);
    for (guint i = 0; i < guide->folded_names->len; i++) {
        if (g_str_has_prefix(guide->folded_names->pdata[i], folded))
            return USE_MEMBERS;
    }
    return USE_NONE;
}

const GPtrArray *table_guide_find_columns_under(const TableGuide *guide, const char *name)
{
    g_autofree char *folded = field_name_fold(name);
    return g_hash_table_lookup(guide->by_prefix, folded);
}

static const GPtrArray *find_columns_under(void *guide, const FieldNode *field)
{
    return table_guide_find_columns_under(guide, field->column_name);
}

/* The instant ends in :SS.ffffffZ. */
static Value fit_instant(void *context, const char *column, Value instant, Arena *arena)
{
    enum {
        DECIMALS = 6,
        DECIMALS_IN_300THS = 2,
    };
    const TableGuide *guide = context;
    int position = name_index_find_loosely(guide->columns, column);
    const Type *type = position >= 0 ? &table_column(guide->table, (guint)position)->type : NULL;
    if (!type || (type->kind != TYPE_TIMESTAMP && type->kind != TYPE_INSTANT))
        return instant;

    int kept = type->grain == GRAIN_300TH ? DECIMALS_IN_300THS : CLAMP(type->scale, 0, DECIMALS);
    char *text = memcpy(arena_alloc(arena, instant.size), instant.data, instant.size);
    char *decimals = text + instant.size - strlen("Z") - DECIMALS;
    memset(decimals + kept, '0', (size_t)(DECIMALS - kept));
    if (type->grain == GRAIN_MINUTE)
        memset(decimals - strlen("SS."), '0', strlen("SS"));
    return (Value){ text, instant.size, instant.kind };
}

ColumnGuide table_guide_for_shaper(TableGuide *guide)
{
    return (ColumnGuide){ find_use, find_columns_under, fit_instant, guide };
}
