#include "pool/driver/change.h"

double cell_double(Cell cell)
{
    g_autofree char *text = g_strndup(cell.data, cell.size);

    return g_ascii_strtod(text, NULL);
}

int cell_compare(Cell a, Cell b)
{
    int by_size = (a.size > b.size) - (a.size < b.size);
    int by_bytes = memcmp(a.data, b.data, MIN(a.size, b.size));

    if (a.kind != TYPE_INTEGER)
        return by_bytes ? by_bytes : by_size;
    int sign = *a.data == '-' ? -1 : 1;
    if ((*a.data == '-') != (*b.data == '-'))
        return sign;
    return sign * (by_size ? by_size : by_bytes);
}

static bool is_among_first(const Change *change, guint count, const Column *column)
{
    for (guint i = 0; i < count; i++) {
        if (change->columns[i] == column)
            return true;
    }
    return false;
}

static bool is_keyed_by(const Change *change, const Key *key)
{
    bool same = key->count == change->key_count;

    for (guint i = 0; same && i < key->count; i++)
        same = is_among_first(change, key->count, table_column(change->table, key->columns[i]));
    return same;
}

bool change_is_keyed_uniquely(const Change *change)
{
    for (guint i = 0; i < change->table->keys->len; i++) {
        if (is_keyed_by(change, change->table->keys->pdata[i]))
            return true;
    }
    return false;
}

bool change_is_seen_by_triggers(const Change *change)
{
    /* The update would get its values from a new row that the trigger had already changed. */
    for (guint i = 0; change->action == ACTION_UPSERT && i < change->column_count; i++) {
        if (change->columns[i]->set_by_insert_trigger)
            return true;
    }
    return table_has_opaque_triggers(change->table);
}

bool change_fills_required_columns(const Change *change)
{
    for (guint i = 0; i < change->table->columns->len; i++) {
        const Column *column = table_column(change->table, i);
        if (column->not_null && !column->has_default && !column->generated &&
            !is_among_first(change, change->column_count, column))
            return false;
    }
    return true;
}

static bool may_update(const Change *change)
{
    return change->action == ACTION_UPDATE || change->action == ACTION_UPSERT;
}

const Column *change_immutable_column(const Change *change)
{
    for (guint i = change->key_count; may_update(change) && i < change->column_count; i++) {
        if (change->columns[i]->immutable)
            return change->columns[i];
    }
    return NULL;
}

bool change_sets_nothing(const Change *change)
{
    if (!may_update(change))
        return false;
    for (guint i = change->key_count; i < change->column_count; i++) {
        if (!change->columns[i]->immutable)
            return false;
    }
    return change->columns[0]->generated || change->columns[0]->immutable;
}
