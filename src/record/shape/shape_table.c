#include "src/record/shape/shape_table.h"

#include "src/core/text.h"

/* A shape's signature is the addresses of its nodes. */
struct ShapeTable {
    Arena *arena;
    GHashTable *by_signature;
    const Shape *latest;
};

ShapeTable *shape_table_new(void)
{
    ShapeTable *table = g_new(ShapeTable, 1);
    *table = (ShapeTable){ arena_new(), span_table_new() };
    return table;
}

void shape_table_free(ShapeTable *table)
{
    g_hash_table_unref(table->by_signature);
    arena_free(table->arena);
    g_free(table);
}

size_t shape_table_bytes(const ShapeTable *table)
{
    return arena_used(table->arena);
}

/* Where two fields would have one name, it goes to the record's own before a nested one. */
static bool outranks(const FieldNode *field, const FieldNode *other)
{
    return other->depth == 0 ? field->depth > 0 : field->depth > 0 && field->depth < other->depth;
}

static bool choose_names(const FieldNode *const *fields, guint count, const char **names,
                         Fault **fault)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < count; i++) {
        const FieldNode *owner = g_hash_table_lookup(owners, fields[i]->name);
        if (!owner || outranks(fields[i], owner))
            g_hash_table_insert(owners, (char *)fields[i]->name, (FieldNode *)fields[i]);
    }
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < count; i++) {
        bool is_owner = g_hash_table_lookup(owners, fields[i]->name) == fields[i];
        names[i] = is_owner ? fields[i]->name : fields[i]->pointer;
        if (!g_hash_table_add(taken, (char *)names[i]))
            return fault_set(fault, FAULT_BAD_INPUT, "the field %s is given twice",
                             QUOTED(names[i]));
    }
    return true;
}

static const Shape *add_shape(ShapeTable *table, Span signature, guint count, Fault **fault)
{
    const FieldNode **fields = arena_alloc(table->arena, signature.size);
    const char **names = arena_alloc(table->arena, count * sizeof *names);
    signature.data = memcpy(fields, signature.data, signature.size);
    if (!choose_names(fields, count, names, fault))
        return NULL;
    Shape *shape = arena_alloc(table->arena, sizeof *shape);
    *shape = (Shape){ count, names, signature, g_hash_table_size(table->by_signature), fields };
    g_hash_table_insert(table->by_signature, &shape->signature, shape);
    return shape;
}

const Shape *shape_table_find(ShapeTable *table, const FieldNode *const *fields, guint count,
                              Fault **fault)
{
    Span signature = { (const char *)fields, count * sizeof *fields };
    if (table->latest && span_equal(table->latest->signature, signature))
        return table->latest;
    table->latest = g_hash_table_lookup(table->by_signature, &signature);
    if (!table->latest)
        table->latest = add_shape(table, signature, count, fault);
    return table->latest;
}
