#include "pool/driver/dialect.h"

const VendorError *vendor_error_find(const VendorError *list, int code)
{
    for (const VendorError *error = list; error && error->code; error++) {
        if (code >= error->code && code <= (error->last_code ? error->last_code : error->code))
            return error;
    }
    return NULL;
}

void sql_append_name(GString *sql, const Dialect *dialect, const char *name)
{
    g_string_append_c(sql, dialect->open_quote);
    for (const char *c = name; *c; c++) {
        if (*c == dialect->close_quote)
            g_string_append_c(sql, *c);
        g_string_append_c(sql, *c);
    }
    g_string_append_c(sql, dialect->close_quote);
}

char *sql_qualified_name(const Dialect *dialect, const char *catalog, const char *schema,
                         const char *name)
{
    const char *qualifiers[] = { catalog, schema };
    GString *sql = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++) {
        if (qualifiers[i]) {
            sql_append_name(sql, dialect, qualifiers[i]);
            g_string_append_c(sql, '.');
        }
    }
    sql_append_name(sql, dialect, name);
    return g_string_free(sql, false);
}

/* With printf this was a tenth of all the work on a one-record request. */
static void append_number(GString *sql, guint number)
{
    if (number >= 10)
        append_number(sql, number / 10);
    g_string_append_c(sql, (char)('0' + number % 10));
}

void sql_append_parameter(GString *sql, const Dialect *dialect, guint number)
{
    if (dialect->numbered_parameter)
        append_number(g_string_append(sql, dialect->numbered_parameter), number);
    else
        g_string_append_c(sql, '?');
}

void sql_append_columns(GString *sql, const Dialect *dialect, const char *prefix,
                        const Column *const *columns, guint count)
{
    for (guint i = 0; i < count; i++) {
        g_string_append(sql, i ? ", " : "");
        g_string_append(sql, prefix ? prefix : "");
        sql_append_name(sql, dialect, columns[i]->name);
    }
}

/* The permission ends with the statement, since one with parameters is a scope of its own. */
void sql_append_identity_permit(GString *sql, const Dialect *dialect, const Change *change)
{
    for (guint i = 0; dialect->guards_identity && i < change->column_count; i++) {
        if (change->columns[i]->identity)
            g_string_append_printf(sql, "SET IDENTITY_INSERT %s ON; ", change->table->sql_name);
    }
}

void sql_append_identity_override(GString *sql, const Dialect *dialect, const Change *change)
{
    for (guint i = 0; dialect->overrides_identity && i < change->column_count; i++) {
        if (change->columns[i]->immutable) {
            g_string_append(sql, " OVERRIDING SYSTEM VALUE");
            return;
        }
    }
}

bool sql_step_can_return(const Dialect *dialect, const Table *table, SqlStep step)
{
    return (dialect->returning_steps & 1U << step) &&
           !(dialect->returns_by_output && table->has_triggers);
}

/* A statement that is being built, and the cell that each parameter so far takes. */
typedef struct {
    const Dialect *dialect;
    const Change *change;
    GString *sql;
    GArray *sources;
    bool returns;
} StatementBuilder;

static void add_text(StatementBuilder *builder, const char *text)
{
    g_string_append(builder->sql, text);
}

static void add_column(StatementBuilder *builder, guint cell)
{
    sql_append_name(builder->sql, builder->dialect, builder->change->columns[cell]->name);
}

static void add_parameter(StatementBuilder *builder, guint cell)
{
    g_array_append_val(builder->sources, cell);
    sql_append_parameter(builder->sql, builder->dialect, builder->sources->len);
}

static void add_comparison(StatementBuilder *builder, guint cell, const char *comparison)
{
    const Type *type = &builder->change->columns[cell]->type;
    bool casts = type_compares_by_cast(type);

    add_column(builder, cell);
    g_string_append_printf(builder->sql, " %s %s", comparison, casts ? "CAST(" : "");
    add_parameter(builder, cell);
    if (casts)
        g_string_append_printf(builder->sql, " AS %s)", type->name);
}

static void add_output(StatementBuilder *builder, const char *prefix)
{
    if (builder->returns && builder->dialect->returns_by_output) {
        add_text(builder, " OUTPUT ");
        sql_append_columns(builder->sql, builder->dialect, prefix, builder->change->returning,
                           builder->change->returning_count);
    }
}

static void add_key_match(StatementBuilder *builder, guint cell)
{
    const Column *column = builder->change->columns[cell];
    const char *own_equals = column->type.equals;

    if (!builder->change->null_matches_null || column->not_null) {
        add_comparison(builder, cell, own_equals ? own_equals : "=");
    } else if (builder->dialect->null_safe_equals && !own_equals) {
        add_comparison(builder, cell, builder->dialect->null_safe_equals);
    } else {
        add_text(builder, "(");
        add_comparison(builder, cell, own_equals ? own_equals : "=");
        add_text(builder, " OR (");
        add_column(builder, cell);
        add_text(builder, own_equals ? " IS NULL AND CAST(" : " IS NULL AND ");
        add_parameter(builder, cell);
        add_text(builder, own_equals ? " AS text) IS NULL))" : " IS NULL))");
    }
}

static void add_where(StatementBuilder *builder, int version)
{
    /* Without a key the statement would reach every row. */
    g_assert(builder->change->key_count > 0);

    for (guint cell = 0; cell < builder->change->key_count; cell++) {
        add_text(builder, cell ? " AND " : " WHERE ");
        add_key_match(builder, cell);
    }
    if (version != NO_VERSION) {
        add_text(builder, " AND (");
        add_column(builder, version);
        add_text(builder, " IS NULL OR ");
        add_comparison(builder, version, "<=");
        add_text(builder, ")");
    }
}

static void build_insert(StatementBuilder *builder)
{
    const Change *change = builder->change;

    sql_append_identity_permit(builder->sql, builder->dialect, change);
    g_string_append_printf(builder->sql, "INSERT INTO %s", change->table->sql_name);
    if (change->column_count == 0) {
        add_output(builder, "INSERTED.");
        g_string_append_printf(builder->sql, " %s", builder->dialect->default_row);
        return;
    }
    add_text(builder, " (");
    sql_append_columns(builder->sql, builder->dialect, "", change->columns, change->column_count);
    add_text(builder, ")");
    sql_append_identity_override(builder->sql, builder->dialect, change);
    add_output(builder, "INSERTED.");
    for (guint cell = 0; cell < change->column_count; cell++) {
        add_text(builder, cell ? ", " : " VALUES (");
        add_parameter(builder, cell);
    }
    add_text(builder, ")");
}

static void add_assignments(StatementBuilder *builder)
{
    const Change *change = builder->change;
    guint count = 0;

    for (guint cell = change->key_count; cell < change->column_count; cell++) {
        if (change->columns[cell]->immutable)
            continue;
        add_text(builder, count++ ? ", " : "");
        add_comparison(builder, cell, "=");
    }
    /* An update that has nothing to set must still count its rows. */
    if (count == 0) {
        add_column(builder, 0);
        add_text(builder, " = ");
        add_column(builder, 0);
    }
}

/* Whether the row has the record's value in each immutable column. A null gives no value. */
static void add_immutable_match(StatementBuilder *builder, const char *before)
{
    const Change *change = builder->change;
    guint count = 0;

    for (guint cell = change->key_count; cell < change->column_count; cell++) {
        if (!change->columns[cell]->immutable)
            continue;
        add_text(builder, count++ ? " AND " : before);
        add_column(builder, cell);
        add_text(builder, " = COALESCE(");
        add_parameter(builder, cell);
        add_text(builder, ", ");
        add_column(builder, cell);
        add_text(builder, ")");
    }
}

static void build_update(StatementBuilder *builder)
{
    g_string_append_printf(builder->sql, "UPDATE %s SET ", builder->change->table->sql_name);
    add_assignments(builder);
    add_output(builder, "INSERTED.");
    add_where(builder, builder->change->version);
    add_immutable_match(builder, " AND ");
}

static void build_mismatch(StatementBuilder *builder)
{
    g_string_append_printf(builder->sql, "SELECT 1 FROM %s", builder->change->table->sql_name);
    add_where(builder, builder->change->version);
    add_immutable_match(builder, " AND NOT (");
    add_text(builder, ")");
}

static void build_delete(StatementBuilder *builder)
{
    g_string_append_printf(builder->sql, "DELETE FROM %s", builder->change->table->sql_name);
    add_output(builder, "DELETED.");
    add_where(builder, builder->change->version);
}

/* psqlODBC, which has no numbered parameters, drops a date's BC unless the date comes as text. */
static void add_returned_columns(StatementBuilder *builder)
{
    const Dialect *dialect = builder->dialect;
    const Change *change = builder->change;
    bool is_psqlodbc = dialect->syntax == SYNTAX_POSTGRES && !dialect->numbered_parameter;

    for (guint i = 0; i < change->returning_count; i++) {
        add_text(builder, i ? ", " : "");
        sql_append_name(builder->sql, dialect, change->returning[i]->name);
        if (is_psqlodbc && change->returning[i]->type.kind == TYPE_DATE)
            add_text(builder, "::text");
    }
}

static void build_probe(StatementBuilder *builder)
{
    const Change *change = builder->change;

    add_text(builder, change->returning_count ? "SELECT " : "SELECT 1");
    add_returned_columns(builder);
    g_string_append_printf(builder->sql, " FROM %s", change->table->sql_name);
    add_where(builder, NO_VERSION);
}

/* Takes `sql` and `sources`. */
static Statement *statement_new(const Change *change, char *sql, guint *sources, guint count)
{
    Statement *statement = g_new(Statement, 1);
    const Column **columns = g_new(const Column *, count);

    for (guint i = 0; i < count; i++)
        columns[i] = change->columns[sources ? sources[i] : i];
    *statement = (Statement){ .sql = sql,
                              .parameter_count = count,
                              .sources = sources,
                              .columns = columns,
                              .table = change->table };
    return statement;
}

Statement *statement_with_sources(const Change *change, GString *sql, GArray *sources)
{
    guint count = sources->len;

    return statement_new(change, g_string_free(sql, false), (void *)g_array_free(sources, false),
                         count);
}

Statement *sql_for_step(const Dialect *dialect, const Change *change, SqlStep step)
{
    static void (*const build[])(StatementBuilder *) = {
        [STEP_INSERT] = build_insert, [STEP_UPDATE] = build_update,
        [STEP_DELETE] = build_delete, [STEP_MISMATCH] = build_mismatch,
        [STEP_PROBE] = build_probe,
    };
    StatementBuilder builder = { dialect, change, g_string_new(NULL),
                                 g_array_new(false, false, sizeof(guint)),
                                 change->returning_count &&
                                     sql_step_can_return(dialect, change->table, step) };

    build[step](&builder);
    if (builder.returns && !dialect->returns_by_output) {
        add_text(&builder, " RETURNING ");
        add_returned_columns(&builder);
    }
    return statement_with_sources(change, builder.sql, builder.sources);
}

Statement *statement_for_change(const Change *change, const char *sql)
{
    return statement_new(change, g_strdup(sql), NULL, change->column_count);
}

void statement_free(Statement *statement)
{
    if (!statement)
        return;
    g_free((void *)statement->sql);
    g_free((void *)statement->sources);
    g_free((void *)statement->columns);
    g_free(statement);
}

static bool append_definition(GString *sql, const Dialect *dialect, const Column *column,
                              bool in_key, Fault **fault)
{
    sql_append_name(sql, dialect, column->name);
    g_string_append_c(sql, ' ');
    if (!dialect->append_type(dialect, sql, &column->type, in_key)) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s has no type that holds every value of %s%s%s",
                  dialect->name, QUOTED(column->name), column->type.name ? ", which is " : "",
                  column->type.name ? column->type.name : "");
        if (fault)
            (*fault)->column = g_strdup(column->name);
        return fault_hint(fault, "create the table by hand, with a type of your choice");
    }
    if ((column->not_null || in_key) && !dialect->has_plain_tables)
        g_string_append(sql, " NOT NULL");
    return true;
}

char *sql_create_table(const Dialect *dialect, const Table *table, Fault **fault)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    const Key *key = dialect->has_plain_tables ? NULL : table->primary_key;

    g_string_printf(sql, "CREATE TABLE %s (", table->sql_name);
    for (guint i = 0; i < table->columns->len; i++) {
        g_string_append(sql, i ? ", " : "");
        if (!append_definition(sql, dialect, table_column(table, i), key && key_has_column(key, i),
                               fault))
            return NULL;
    }
    for (guint i = 0; key && i < key->count; i++) {
        g_string_append(sql, i ? ", " : ", PRIMARY KEY (");
        sql_append_name(sql, dialect, table_column(table, key->columns[i])->name);
    }
    g_string_append(sql, key ? "))" : ")");
    if (dialect->table_options)
        g_string_append_printf(sql, " %s", dialect->table_options);
    return g_strdup(sql->str);
}

char *sql_add_column(const Dialect *dialect, const Table *table, const Column *column,
                     Fault **fault)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    g_string_printf(sql, "ALTER TABLE %s ADD %s", table->sql_name,
                    dialect->has_plain_tables ? "COLUMNS (" : "");
    if (!append_definition(sql, dialect, column, false, fault))
        return NULL;
    return g_strconcat(sql->str, dialect->has_plain_tables ? ")" : "", NULL);
}
