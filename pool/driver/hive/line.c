#include "pool/driver/hive/line.h"

#include <inttypes.h>

#include "pool/driver/hive/catalog.h"
#include "pool/driver/hive/nested.h"
#include "pool/driver/hive/types.h"

HiveLines *hive_lines_new(const Hive *hive, Table *table)
{
    HiveLines *lines = g_new(HiveLines, 1);
    guint count = table->columns->len;

    *lines = (HiveLines){ hive,  table_ref(table),           g_new0(LineField, count),
                          count, .text = g_string_new(NULL), .nested_times = g_string_new(NULL) };
    for (guint i = 0; i < count; i++) {
        LineField *field = &lines->fields[i];
        field->column = table_column(table, i);
        field->is_partition = i + table->native_id >= count;
        if (field->column->type.kind == TYPE_JSON)
            field->nested = nested_type_parse(field->column->type.name, hive->is_spark);
    }
    return lines;
}

void hive_lines_free(HiveLines *lines)
{
    for (guint i = 0; i < lines->field_count; i++)
        nested_type_free(lines->fields[i].nested);
    g_free(lines->fields);
    table_unref(lines->table);
    g_string_free(lines->text, true);
    g_string_free(lines->nested_times, true);
    g_free(lines);
}

static bool holds(Span text, char byte)
{
    return memchr(text.data, byte, text.size) != NULL;
}

/* These return why the value would not come back as it is, or NULL. */

static const char *judge_partition(const Hive *hive, Span text, TypeKind kind)
{
    if (!text.data)
        return kind == TYPE_TEXT && !hive->is_spark ? "Hive turns a NULL partition into text"
                                                    : NULL;
    if (text.size == 0 ||
        (hive->is_spark && span_equal(text, span_of("__HIVE_DEFAULT_PARTITION__"))))
        return "Hive takes this value of a partition for NULL";
    if (kind == TYPE_BOOLEAN && !hive->is_spark && *text.data == '0')
        return "Hive reads false in a partition's name as true";
    return kind == TYPE_BINARY || holds(text, '\0') ? "a partition's name cannot hold such bytes"
                                                    : NULL;
}

static const char *judge_in_text_file(const Table *table, Span text)
{
    char delimiter = (char)(table->native_flags >> STORED_DELIMITER_SHIFT);

    if (holds(text, '\n') || holds(text, '\r') || holds(text, delimiter))
        return "a table of text files cannot hold a line break or its own delimiter";
    return span_equal(text, span_of("\\N")) ? "a table of text files reads \\N as NULL" : NULL;
}

static const char *judge(const HiveLines *lines, const LineField *field, Span text)
{
    TypeKind kind = field->column->type.kind;
    uint32_t storage = lines->table->native_flags;
    bool can_nest = field->nested && !(storage & STORED_AS_TEXT);

    if (text.data && !can_nest && (kind == TYPE_JSON || kind == TYPE_OTHER))
        return "Penstock writes only NULL to a column of this type in such a table";
    if ((kind == TYPE_DATE || kind == TYPE_TIMESTAMP) && hive_is_skipped_day(text))
        return "Hive's calendar lacks 5 to 14 October 1582";
    if (!text.data && field->is_key)
        return "a key cannot be NULL on Hive";
    if (field->is_partition)
        return judge_partition(lines->hive, text, kind);
    if (!text.data)
        return NULL;
    if (storage & STORED_AS_TEXT && kind != TYPE_BINARY)
        return judge_in_text_file(lines->table, text);
    if (storage & STORED_AS_ORC && lines->hive->is_spark && field->nested &&
        strstr(field->column->type.name, "map<date,"))
        return "in ORC, Spark keeps only one entry of a map whose keys are dates";
    if (storage & STORED_AS_ORC && kind == TYPE_TIMESTAMP && hive_is_moved_by_orc(text))
        return "ORC moves a time within the last second of 1969";
    return NULL;
}

static const char *append_nested(HiveLines *lines, const NestedType *type, Span document)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool fits = lines->hive->is_spark
                    ? nested_append_for_spark(text, type, document)
                    : nested_append_for_hive(text, type, document, lines->nested_times);

    if (!fits)
        return "the value does not fit the column's nested type exactly";
    base64_append(lines->text, (Span){ text->str, text->len });
    return NULL;
}

static const char *append_field(HiveLines *lines, const LineField *field, Action action)
{
    TypeKind kind = field->column->type.kind;
    Span text = field->cell ? cell_span(*field->cell) : (Span){ NULL };
    const char *objection =
        field->cell || action != ACTION_DELETE ? judge(lines, field, text) : NULL;

    if (objection)
        return objection;
    if (!text.data || (field->nested && span_equal(text, span_of("null")))) {
        g_string_append(lines->text,
                        field->cell || action == ACTION_INSERT ? NULL_FIELD : ABSENT_FIELD);
    } else if (field->nested) {
        return append_nested(lines, field->nested, text);
    } else if (kind == TYPE_TEXT || kind == TYPE_BINARY) {
        base64_append(lines->text, text);
    } else {
        text = kind == TYPE_TIMESTAMP ? hive_trim_timestamp(text) : text;
        g_string_append_len(lines->text, text.data, (gssize)text.size);
    }
    return NULL;
}

static bool refuse_mixture(Fault **fault)
{
    fault_set(fault, FAULT_NONTRANSACTIONAL,
              "Hive cannot commit inserts together with other changes, or changes by two keys");
    return fault_hint(fault, "send the inserts as upserts");
}

static bool place_cells(HiveLines *lines, const Change *change, const Cell *cells, Fault **fault)
{
    if (lines->count > 0 && lines->key_count != change->key_count)
        return refuse_mixture(fault);
    lines->key_count = change->key_count;
    for (guint i = 0; i < lines->field_count; i++) {
        lines->fields[i].cell = NULL;
        lines->fields[i].is_key &= lines->count > 0;
    }
    guint count = change->action == ACTION_DELETE ? change->key_count : change->column_count;
    for (guint i = 0; i < count; i++) {
        const Column *column = change->columns[i];
        int position = table_find_column(lines->table, column->name);
        LineField *field = position < 0 ? NULL : &lines->fields[position];
        if (!field || !g_str_equal(field->column->type.name, column->type.name))
            return fault_set(fault, FAULT_SQL_ERROR, "column %s changed during the write",
                             QUOTED(column->name));
        if (lines->count > 0 && field->is_key != (i < change->key_count))
            return refuse_mixture(fault);
        field->is_key = i < change->key_count;
        field->cell = &cells[i];
    }
    return true;
}

static void end_keyed_line(HiveLines *lines, Action action)
{
    bool deletes = action == ACTION_DELETE;

    g_string_append_printf(lines->text, "%0*" PRId64 FIELD_END "%d", LINE_NUMBER_DIGITS,
                           lines->count, deletes);
    lines->has_deletes |= deletes;
    /* An upsert that follows a delete of its key leaves nothing of the old row. */
    for (guint i = 0; !deletes && i < lines->field_count; i++) {
        LineField *field = &lines->fields[i];
        field->is_updated |= !field->is_key && (field->cell || lines->has_deletes);
    }
}

bool hive_lines_add(HiveLines *lines, const Change *change, const Cell *cells, Fault **fault)
{
    size_t start = lines->text->len, times_start = lines->nested_times->len;

    if (!place_cells(lines, change, cells, fault))
        return false;
    g_string_append(lines->text, start ? LINE_END : "");
    for (guint i = 0; i < lines->field_count; i++) {
        const char *objection = append_field(lines, &lines->fields[i], change->action);
        if (objection) {
            Fault *refusal = fault_new(FAULT_BAD_VALUE, "%s", objection);
            refusal->column = g_strdup(lines->fields[i].column->name);
            g_string_truncate(lines->text, start);
            g_string_truncate(lines->nested_times, times_start);
            return fault_pass(fault, refusal);
        }
        g_string_append(lines->text, FIELD_END);
    }
    if (change->key_count > 0)
        end_keyed_line(lines, change->action);
    lines->count++;
    return true;
}
