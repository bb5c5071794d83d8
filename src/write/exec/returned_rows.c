#include "src/write/exec/returned_rows.h"

#include "src/core/json.h"
#include "src/value/render.h"

struct ReturnedRows {
    RowSink sink;
    ResultBuilder *builder;
    BinaryFormat binary_format;
    /* From the catalog if the plan names the columns, since a result's types have less detail. */
    const Column *const *columns;
    guint column_count;
    bool from_catalog;
    Arena *described; /* holds the columns of users' SQL */
    GString *json;
};

static Type copy_type(const Type *type, Arena *arena)
{
    Type copy = *type;
    copy.name = NULL;
    copy.labels = NULL;
    if (type->element) {
        copy.element = arena_alloc(arena, sizeof(Type));
        *copy.element = copy_type(type->element, arena);
    }
    return copy;
}

static bool take_columns(RowSink *sink, const Column *columns, guint count,
                         G_GNUC_UNUSED Fault **fault)
{
    ReturnedRows *returned = (ReturnedRows *)sink;
    if (returned->from_catalog)
        return true;

    Arena *arena = returned->described ? returned->described : (returned->described = arena_new());
    arena_clear(arena);
    const Column **copies = arena_alloc(arena, count * sizeof *copies);
    for (guint i = 0; i < count; i++) {
        Column *copy = arena_alloc(arena, sizeof *copy);
        *copy = (Column){ (char *)arena_copy(arena, span_of(columns[i].name)).data,
                          copy_type(&columns[i].type, arena) };
        copies[i] = copy;
    }
    returned->columns = copies;
    returned->column_count = count;
    return true;
}

static bool take_row(RowSink *sink, const Cell *cells, guint count, Fault **fault)
{
    ReturnedRows *returned = (ReturnedRows *)sink;
    if (count != returned->column_count)
        return fault_set(fault, FAULT_SQL_ERROR, "the database returned %u columns, not %u", count,
                         returned->column_count);

    GString *json = g_string_assign(returned->json, "{");
    for (guint i = 0; i < count; i++) {
        json_add_key(json, returned->columns[i]->name);
        render_json(json, &returned->columns[i]->type, cells[i], returned->binary_format);
    }
    g_string_append_c(json, '}');
    return result_list_append(&returned->builder->result->returned, returned->builder->space, json,
                              fault);
}

ReturnedRows *returned_rows_new(ResultBuilder *builder, BinaryFormat binary_format)
{
    ReturnedRows *returned = g_new(ReturnedRows, 1);
    *returned = (ReturnedRows){
        { take_columns, take_row }, builder, binary_format, .json = g_string_new(NULL)
    };
    return returned;
}

void returned_rows_free(ReturnedRows *returned)
{
    g_clear_pointer(&returned->described, arena_free);
    g_string_free(returned->json, true);
    g_free(returned);
}

static bool returns_rows(const Plan *plan)
{
    return plan->template || plan->change.returning_count > 0;
}

RowSink *returned_rows_sink(ReturnedRows *returned, const Plan *plan)
{
    if (!returned || !returns_rows(plan))
        return NULL;
    returned->from_catalog = !plan->template;
    returned->columns = plan->change.returning;
    returned->column_count = plan->change.returning_count;
    return &returned->sink;
}

bool returned_rows_alike(const Plan *a, const Plan *b)
{
    return returns_rows(a) == returns_rows(b) && (!returns_rows(a) || a->target == b->target);
}

int64_t returned_rows_mark(const ReturnedRows *returned)
{
    return result_list_size(returned->builder->result->returned);
}

void returned_rows_rewind(ReturnedRows *returned, int64_t mark)
{
    result_list_truncate(&returned->builder->result->returned, mark);
}
