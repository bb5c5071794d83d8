#include "src/write/plan/tenant_column.h"

#include "src/value/convert.h"

enum {
    LONGEST_VALUE = 128
};

const Column tenant_column_definition = {
    .type = { .kind = TYPE_TEXT, .max_chars = LONGEST_VALUE },
    .equality = EQUALITY_BYTES,
    .not_null = true,
};

bool tenant_column_check_setting(const char *setting, Fault **fault)
{
    const char *equals = strchr(setting, '=');
    if (equals && equals > setting && equals[1] && !g_ascii_isspace(equals[-1]) &&
        !g_ascii_isspace(equals[1]))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG,
              "tenant_column needs a column, an = and a value, with no spaces between them");
    return fault_hint(fault, "write it as in tenant_id=${match}");
}

char *tenant_column_name(const char *setting)
{
    return g_strndup(setting, strcspn(setting, "="));
}

static const Column *tenant_column_find(const char *setting, const Table *table, NameIndex *names,
                                        Fault **fault)
{
    g_autofree char *name = tenant_column_name(setting);
    int position = name_index_find(names, name);
    if (position >= 0)
        return table_column(table, (guint)position);
    fault_set(fault, FAULT_FORBIDDEN, "tenant_column names %s, but table %s has %s such column",
              QUOTED(name), QUOTED(table->name),
              position == NAME_AMBIGUOUS ? "more than one" : "no");
    fault_hint(fault,
               "add the column, or write to this table through a pool without tenant_column");
    return NULL;
}

static bool check_column(const Column *column, Fault **fault)
{
    TypeKind kind = column->type.kind;

    if (column->generated || column->identity)
        return fault_set(fault, FAULT_FORBIDDEN, "the database fills it by itself");
    if (kind == TYPE_TEXT && column->equality == EQUALITY_UNKNOWN) {
        fault_set(fault, FAULT_FORBIDDEN, "its collation may take different values for equal");
        return fault_hint(fault, "make it an integer, or plain text with a binary collation");
    }
    if (kind == TYPE_TEXT || kind == TYPE_INTEGER || kind == TYPE_DECIMAL || kind == TYPE_UUID ||
        kind == TYPE_ENUM)
        return true;
    fault_set(fault, FAULT_FORBIDDEN, "its type may take different values for equal");
    return fault_hint(fault, "make it text, an integer, a UUID or an enum");
}

static bool is_plain_lower_case(const char *text)
{
    while (g_ascii_isgraph(*text) && !g_ascii_isupper(*text))
        text++;
    return !*text;
}

/* Of all the spellings that a column takes for equal, such as 7 and 007, only one is a tenant's. */
static bool check_spelling(const TenantColumn *tenant, const char *value, Fault **fault)
{
    const Column *column = tenant->column;
    g_autofree char *expected =
        column->type.kind == TYPE_UUID ? g_ascii_strdown(value, -1) : g_strdup(value);

    if (!span_equal(cell_span(tenant->cell), span_of(expected)))
        return fault_set(fault, FAULT_FORBIDDEN, "it would store %s as %s, another tenant's value",
                         QUOTED(value), excerpt(cell_span(tenant->cell)).text);
    if (column->type.kind == TYPE_DECIMAL && value[strspn(value, G_CSET_DIGITS)])
        return fault_set(fault, FAULT_FORBIDDEN, "%s is not a whole number", QUOTED(value));
    if (column->type.kind != TYPE_TEXT || column->equality == EQUALITY_BYTES ||
        is_plain_lower_case(value))
        return true;
    fault_set(fault, FAULT_FORBIDDEN, "its collation may take %s for another tenant's value",
              QUOTED(value));
    return fault_hint(fault,
                      "use values in lower-case ASCII without spaces, or a binary collation");
}

/* With a converter of its own, so that no option of a request can change the value. */
static bool convert_setting(TenantColumn *tenant, const char *setting, Fault **fault)
{
    const char *text = strchr(setting, '=') + 1;
    const ValueOptions plain = { NULL };
    g_autoptr(Converter) converter = converter_new(&plain, "UTC", fault);
    Value value = { text, (uint32_t)strlen(text), VALUE_STRING };

    tenant->arena = arena_new();
    return converter &&
           convert_value(converter, &tenant->column->type, value, tenant->arena, &tenant->cell,
                         fault) &&
           check_spelling(tenant, text, fault);
}

static bool is_in_every_key(const Column *column, const Table *table)
{
    for (guint k = 0; k < table->keys->len; k++) {
        const Key *key = table->keys->pdata[k];
        bool is_in_key = false;
        for (guint i = 0; i < key->count; i++)
            is_in_key |= table_column(table, key->columns[i]) == column;
        if (!is_in_key)
            return false;
    }
    return !table->has_other_exclusions;
}

static bool check_replacing(const Column *column, const Table *table, Fault **fault)
{
    if (!table->replaces_on_conflict || is_in_every_key(column, table))
        return true;
    fault_set(fault, FAULT_FORBIDDEN, "ON CONFLICT REPLACE could delete another tenant's row");
    return fault_hint(fault, "put the column in every unique key, or take that clause out");
}

bool tenant_column_init(TenantColumn *tenant, const char *setting, const Table *table,
                        NameIndex *names, Fault **fault)
{
    const Column *column = tenant->column = tenant_column_find(setting, table, names, fault);
    Fault *cause = NULL;

    if (!column)
        return false;
    if (check_column(column, &cause) && convert_setting(tenant, setting, &cause) &&
        check_replacing(column, table, &cause))
        return true;
    /* No record is to blame. */
    cause->code = FAULT_FORBIDDEN;
    fault_prefix(&cause, "column %s of table %s cannot keep tenants apart: ", QUOTED(column->name),
                 QUOTED(table->name));
    return fault_pass(fault, cause);
}

void tenant_column_clear(TenantColumn *tenant)
{
    g_clear_pointer(&tenant->arena, arena_free);
}

bool tenant_column_check_cell(const TenantColumn *tenant, Cell cell, Fault **fault)
{
    if (cell.data && span_equal(cell_span(cell), cell_span(tenant->cell)))
        return true;
    fault_set(fault, FAULT_BAD_VALUE, "the record says %s, but this tenant's value is %s",
              cell.data ? excerpt(cell_span(cell)).text : "null",
              excerpt(cell_span(tenant->cell)).text);
    return fault_hint(fault, "leave the field out, or send the record to its own tenant");
}
