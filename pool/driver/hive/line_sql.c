#include "pool/driver/hive/line_sql.h"

#include "pool/driver/hive/catalog.h"

bool hive_lines_need_staging(const HiveLines *lines)
{
    for (guint i = 0; !lines->hive->is_spark && i < lines->field_count; i++) {
        if (lines->fields[i].nested)
            return true;
    }
    return false;
}

/* A nested value follows its line as a field of the staging table's file, with no column yet. */
char *hive_lines_query(const HiveLines *lines)
{
    bool nests = hive_lines_need_staging(lines);
    GString *sql = g_string_new(nests ? "SELECT concat_ws('\\001', line" : "");

    for (guint i = 0; nests && i < lines->field_count; i++) {
        if (lines->fields[i].nested)
            g_string_append_printf(sql,
                                   ", IF(split(line, '" FIELD_END "')[%u] IN ('" NULL_FIELD
                                   "', '" ABSENT_FIELD "'), '\\\\N', decode(unbase64(split(line, "
                                   "'" FIELD_END "')[%u]), 'UTF-8'))",
                                   i, i);
    }
    g_string_append(sql, nests ? ") FROM (" : "");
    g_string_append_printf(sql, "SELECT explode(split('%s', '" LINE_END "')) AS line%s",
                           lines->text->str, nests ? ") l" : "");
    return g_string_free(sql, false);
}

/*
 * Hive 2 moves a time that its zone or its calendar skips. And there, the second that ORC moves is
 * the last of 1969 in UTC, which the server's zone may spell otherwise.
 */
static void append_keeps_time(GString *sql, const HiveLines *lines, const char *text,
                              const char *type)
{
    g_string_append_printf(sql, "CAST(CAST(%s AS %s) AS string) = %s", text, type, text);
    if (lines->table->native_flags & STORED_AS_ORC && g_str_equal(type, "timestamp"))
        g_string_append_printf(sql, " AND abs(CAST(CAST(%s AS timestamp) AS double) + 0.5) >= 0.5",
                               text);
}

char *hive_lines_find_moved_time(const HiveLines *lines)
{
    GString *sql = g_string_new(NULL);

    g_string_printf(sql, "SELECT min(t) FROM (SELECT explode(split('%s', ',')) AS t) l WHERE NOT (",
                    lines->nested_times->str);
    append_keeps_time(sql, lines, "t", "timestamp");
    return g_string_free(g_string_append_c(sql, ')'), false);
}

GPtrArray *hive_lines_finish_staging(const HiveLines *lines, const char *staging)
{
    GPtrArray *statements = g_ptr_array_new_with_free_func(g_free);
    if (!hive_lines_need_staging(lines))
        return statements;

    g_autoptr(GString) columns = g_string_new(NULL);
    for (guint i = 0; i < lines->field_count; i++) {
        if (!lines->fields[i].nested)
            continue;
        g_string_append_printf(columns, "%sn%u ", columns->len ? ", " : "", i);
        nested_type_append(columns, lines->fields[i].nested, STRINGS_NONE);
    }
    g_ptr_array_add(statements,
                    g_strdup_printf("ALTER TABLE %s ADD COLUMNS (%s)", staging, columns->str));
    g_ptr_array_add(statements,
                    g_strdup_printf("ALTER TABLE %s SET SERDEPROPERTIES ('escape.delim' = '\\\\', "
                                    "'serialization.escape.crlf' = 'true')",
                                    staging));
    return statements;
}

static void append_from_json(GString *sql, const NestedType *type, const char *text)
{
    g_string_append_printf(sql, "CAST(from_json(decode(unbase64(%s), 'UTF-8'), '", text);
    nested_type_append(sql, type, STRINGS_SCALARS);
    g_string_append(sql, "', map('mode', 'FAILFAST')) AS ");
    nested_type_append(sql, type, STRINGS_NONE);
    g_string_append_c(sql, ')');
}

/*
 * Spark's text files hold the wall time of its JVM's zone. Where the clocks go back, the first of
 * two equal wall times is read as the second.
 */
static void append_unambiguous_time(GString *sql, const char *text)
{
    static const char zone[] = "reflect('java.time.ZoneId', 'systemDefault')";
    g_autofree char *time = g_strdup_printf("CAST(%s AS timestamp)", text);
    g_autofree char *wall = g_strdup_printf("from_utc_timestamp(%s, %s)", time, zone);
    /* The time that the wall time stands for by the next day's offset. */
    g_autofree char *second = g_strdup_printf(
        "%s - (from_utc_timestamp(%s + INTERVAL 1 DAY, %s) - (%s + INTERVAL 1 DAY))", wall, time,
        zone, time);

    g_string_append_printf(sql,
                           "IF(%s > %s AND from_utc_timestamp(%s, %s) = %s, raise_error(concat("
                           "'text files cannot hold ', %s, ', when the clocks of the server go "
                           "back')), %s)",
                           second, time, second, zone, wall, text, time);
}

static void append_checked_time(GString *sql, const HiveLines *lines, const char *text,
                                const char *type)
{
    g_string_append_printf(sql, "IF(assert_true(%s = '" NULL_FIELD "' OR ", text);
    append_keeps_time(sql, lines, text, type);
    g_string_append_printf(sql, ") IS NULL, CAST(%s AS %s), NULL)", text, type);
}

static void append_decoded(GString *sql, const HiveLines *lines, const LineField *field,
                           const char *text)
{
    const Type *type = &field->column->type;
    bool is_time = type->kind == TYPE_DATE || type->kind == TYPE_TIMESTAMP;

    if (field->nested)
        append_from_json(sql, field->nested, text);
    else if (type->kind == TYPE_BOOLEAN)
        g_string_append_printf(sql, "%s = '1'", text);
    else if (type->kind == TYPE_BINARY)
        g_string_append_printf(sql, "unbase64(%s)", text);
    else if (type->kind == TYPE_TEXT)
        g_string_append_printf(sql, "decode(unbase64(%s), 'UTF-8')", text);
    else if (is_time && !lines->hive->is_spark)
        append_checked_time(sql, lines, text, type->name);
    else if (type->kind == TYPE_TIMESTAMP && lines->table->native_flags & STORED_AS_TEXT &&
             !field->is_partition)
        append_unambiguous_time(sql, text);
    else
        g_string_append_printf(sql, "CAST(%s AS %s)", text, type->name);
}

/* `text` is an expression for the field as the line has it. */
static void append_value(GString *sql, const HiveLines *lines, guint position, const char *text)
{
    const LineField *field = &lines->fields[position];
    TypeKind kind = field->column->type.kind;

    if (field->nested && !lines->hive->is_spark) {
        g_string_append_printf(sql, "n%u", position);
    } else if (!field->nested && (kind == TYPE_JSON || kind == TYPE_OTHER)) {
        g_string_append(sql, "NULL");
    } else {
        g_string_append_printf(sql, "IF(%s = '" NULL_FIELD "', NULL, ", text);
        append_decoded(sql, lines, field, text);
        g_string_append_c(sql, ')');
    }
}

static void append_field_value(GString *sql, const HiveLines *lines, guint position)
{
    g_autofree char *text = g_strdup_printf("f[%u]", position);

    append_value(sql, lines, position, text);
}

static void append_name(GString *sql, const HiveLines *lines, const char *before, guint position)
{
    sql_append_name(g_string_append(sql, before), lines->hive->base.dialect,
                    lines->fields[position].column->name);
}

static void append_fields_of(GString *sql, const char *source)
{
    g_string_append_printf(sql, " FROM (SELECT split(line, '" FIELD_END "') AS f, s.* FROM %s s) r",
                           source);
}

static void append_insert(GString *sql, const HiveLines *lines, const char *source)
{
    guint first_partition = lines->field_count - lines->table->native_id;

    g_string_append_printf(sql, "INSERT INTO TABLE %s", lines->table->sql_name);
    for (guint i = first_partition; i < lines->field_count; i++)
        append_name(sql, lines, i == first_partition ? " PARTITION (" : ", ", i);
    g_string_append(sql, lines->table->native_id ? ")" : "");
    for (guint i = 0; i < lines->field_count; i++)
        append_field_value(g_string_append(sql, i ? ", " : " SELECT "), lines, i);
    append_fields_of(sql, source);
}

/*
 * One row for each key. It has the numbers of the last line and of the last delete, and each other
 * column's last field, after the number of its line.
 */
static void append_last_fields(GString *sql, const HiveLines *lines, const char *source)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    guint number = lines->field_count;

    g_string_append_printf(
        sql, "SELECT max(f[%u]) AS last_line, max(IF(f[%u] = '1', f[%u], '')) AS last_delete",
        number, number + 1, number);
    for (guint i = 0; i < lines->field_count; i++) {
        if (lines->fields[i].is_key) {
            append_field_value(g_string_append(keys, keys->len ? ", " : ""), lines, i);
            append_field_value(g_string_append(sql, ", "), lines, i);
        } else {
            g_string_append_printf(
                sql, ", max(IF(f[%u] = '" ABSENT_FIELD "', '', concat(f[%u], f[%u])))", i, number,
                i);
        }
        g_string_append_printf(sql, " AS c%u", i);
    }
    append_fields_of(sql, source);
    g_string_append_printf(sql, " GROUP BY %s", keys->str);
}

/* What the lines make of each key, had they run one by one. */
static void append_outcomes(GString *sql, const HiveLines *lines, const char *source)
{
    g_string_append(sql, "SELECT last_line = last_delete AS is_deleted");
    for (guint i = 0; i < lines->field_count; i++) {
        g_autofree char *text =
            g_strdup_printf("IF(c%u > last_delete, substr(c%u, %d), '" NULL_FIELD "')", i, i,
                            LINE_NUMBER_DIGITS + 1);
        if (lines->fields[i].is_key) {
            g_string_append_printf(sql, ", c%u", i);
        } else {
            g_string_append_printf(sql, ", c%u = '' AND last_delete = '' AS keeps%u, ", i, i);
            append_value(sql, lines, i, text);
        }
        g_string_append_printf(sql, " AS v%u", i);
    }
    append_last_fields(g_string_append(sql, " FROM ("), lines, source);
    g_string_append(sql, ") g");
}

static void append_merge(GString *sql, const HiveLines *lines, const char *source)
{
    g_string_append_printf(sql, "MERGE INTO %s AS t USING (", lines->table->sql_name);
    append_outcomes(sql, lines, source);
    for (guint i = 0, count = 0; i < lines->field_count; i++) {
        if (!lines->fields[i].is_key)
            continue;
        append_name(sql, lines, count++ ? " AND t." : ") o ON t.", i);
        g_string_append_printf(sql, " = o.v%u", i);
    }
    if (lines->has_deletes)
        g_string_append(sql, " WHEN MATCHED AND o.is_deleted THEN DELETE");
    for (guint i = 0, count = 0; i < lines->field_count; i++) {
        if (!lines->fields[i].is_updated)
            continue;
        append_name(sql, lines, count++ ? ", " : " WHEN MATCHED THEN UPDATE SET ", i);
        g_string_append_printf(sql, " = IF(o.keeps%u", i);
        append_name(sql, lines, ", t.", i);
        g_string_append_printf(sql, ", o.v%u)", i);
    }
    g_string_append(sql, " WHEN NOT MATCHED AND NOT o.is_deleted THEN INSERT VALUES (");
    for (guint i = 0; i < lines->field_count; i++)
        g_string_append_printf(sql, "%so.v%u", i ? ", " : "", i);
    g_string_append_c(sql, ')');
}

char *hive_lines_apply(const HiveLines *lines, const char *source)
{
    GString *sql = g_string_new(NULL);

    (lines->key_count ? append_merge : append_insert)(sql, lines, source);
    return g_string_free(sql, false);
}
