#include "src/pipeline/copy/difference.h"

#include "src/core/json_scan.h"
#include "src/core/option.h"
#include "src/pipeline/copy/fraction.h"
#include "src/write/ledger/sha256.h"

enum {
    ROWS_IN_PART = 50 * 1000,
    MAX_PARTS = 512, /* each is an open file */
    BUFFER_BYTES = 8 * 1024,
    READ_BYTES = 256 * 1024,
    DIGEST_DIGITS = 32,
};

static SpoolSpace space = { .max_on_disk = NO_LIMIT, .max_in_memory = 8 * 1024 * 1024 };

/* In a part's file, `size` bytes follow it: the source's row, or the target's key. */
typedef struct {
    char key[DIGEST_DIGITS + 1];
    char row[DIGEST_DIGITS + 1];
    bool is_source;
    size_t size;
} RowDigest;

typedef struct {
    RowDigest digest;
    Span key;
    int64_t unmatched; /* more than 1 only without a key */
} TargetRow;

typedef struct {
    Spool *file;
    GString *buffer;
} ComparedPart;

struct RowComparer {
    const ComparedColumn *columns;
    size_t column_count;
    bool has_key;
    int64_t source_rows;
    GString *line; /* as far as it has arrived */
    GString *key_values;
    GString *row_values;
    GString *key_record;
    JsonMembers members;
    guint part_count;
    ComparedPart parts[];
};

TableDifference *table_difference_new(void)
{
    TableDifference *difference = g_new(TableDifference, 1);

    *difference =
        (TableDifference){ { spool_new(&space) }, { spool_new(&space) }, { spool_new(&space) } };
    return difference;
}

void table_difference_free(TableDifference *difference)
{
    spool_free(difference->inserted.rows);
    spool_free(difference->updated.rows);
    spool_free(difference->deleted.rows);
    g_free(difference);
}

RowComparer *row_comparer_new(const ComparedColumn *columns, size_t count, int64_t target_rows)
{
    guint part_count = (guint)MIN(target_rows / ROWS_IN_PART + 1, MAX_PARTS);
    RowComparer *comparer = g_malloc(sizeof *comparer + part_count * sizeof *comparer->parts);

    *comparer = (RowComparer){ columns,
                               count,
                               .line = g_string_new(NULL),
                               .key_values = g_string_new(NULL),
                               .row_values = g_string_new(NULL),
                               .key_record = g_string_new(NULL),
                               .part_count = part_count };
    for (size_t i = 0; i < count; i++)
        comparer->has_key |= columns[i].is_key;
    for (guint i = 0; i < part_count; i++)
        comparer->parts[i] = (ComparedPart){ spool_new(&space), g_string_new(NULL) };
    return comparer;
}

void row_comparer_free(RowComparer *comparer)
{
    for (guint i = 0; i < comparer->part_count; i++) {
        spool_free(comparer->parts[i].file);
        g_string_free(comparer->parts[i].buffer, true);
    }
    g_string_free(comparer->line, true);
    g_string_free(comparer->key_values, true);
    g_string_free(comparer->row_values, true);
    g_string_free(comparer->key_record, true);
    json_members_clear(&comparer->members);
    g_free(comparer);
}

static void append_span(GString *text, Span bytes)
{
    g_string_append_len(text, bytes.data, (gssize)bytes.size);
}

static Span spell_for_comparison(const JsonToken *value, ValueComparison comparison)
{
    Span text = value->text;

    if (comparison == COMPARE_TIMES && value->kind == VALUE_STRING && text.size > 0)
        return fraction_trim((Span){ text.data, text.size - (text.data[text.size - 1] == 'Z') });
    if (comparison == COMPARE_NUMBERS && value->kind == VALUE_BOOLEAN)
        return span_of(*text.data == 't' ? "1" : "0");
    if (comparison == COMPARE_NUMBERS && value->kind == VALUE_NUMBER &&
        !memchr(text.data, 'e', text.size) && !memchr(text.data, 'E', text.size))
        return fraction_trim(text);
    return json_raw_text(value);
}

static void split_row(RowComparer *comparer)
{
    g_string_truncate(comparer->key_values, 0);
    g_string_truncate(comparer->row_values, 0);
    g_string_truncate(comparer->key_record, 0);
    for (size_t i = 0; i < comparer->column_count; i++) {
        const JsonMember *member = &comparer->members.items[i];
        const ComparedColumn *column = &comparer->columns[i];
        GString *values =
            column->is_key || !comparer->has_key ? comparer->key_values : comparer->row_values;
        append_span(values, spell_for_comparison(&member->value, column->comparison));
        g_string_append_c(values, ',');
        if (column->is_key) {
            GString *record = comparer->key_record;
            append_span(g_string_append_c(record, record->len ? ',' : '{'),
                        json_raw_text(&member->name));
            append_span(g_string_append_c(record, ':'), json_raw_text(&member->value));
        }
    }
    g_string_append(comparer->key_record, "}\n");
}

static void digest_values(const GString *values, char digest[DIGEST_DIGITS + 1])
{
    g_autofree char *digits = sha256_of(values->str);

    g_strlcpy(digest, digits, DIGEST_DIGITS + 1);
}

static bool flush_part(ComparedPart *part, Fault **fault)
{
    bool is_written =
        spool_append(part->file, (Span){ part->buffer->str, part->buffer->len }, fault);

    g_string_free(part->buffer, true);
    part->buffer = g_string_new(NULL);
    return is_written;
}

static bool add_line(RowComparer *comparer, bool is_source, Fault **fault)
{
    JsonCursor cursor =
        json_cursor((Span){ comparer->line->str, comparer->line->len }, JSON_MAX_DEPTH);
    JsonToken row;

    comparer->members.count = 0;
    if (!json_scan(&cursor, &row, &comparer->members))
        return json_syntax_fault(&cursor, fault);
    if (comparer->members.count != comparer->column_count)
        return fault_set(fault, FAULT_BAD_REQUEST, "its columns changed while it was read");
    split_row(comparer);

    const GString *payload = is_source ? comparer->line : comparer->key_record;
    RowDigest digest;
    memset(&digest, 0, sizeof digest);
    digest.is_source = is_source;
    digest.size = comparer->has_key ? payload->len : 0;
    digest_values(comparer->key_values, digest.key);
    digest_values(comparer->row_values, digest.row);
    comparer->source_rows += is_source;

    /* Not by the hash that the part's own table uses. */
    guint64 number = g_ascii_strtoull(digest.key + DIGEST_DIGITS - 8, NULL, 16);
    ComparedPart *part = &comparer->parts[number % comparer->part_count];
    append_span(part->buffer, (Span){ (const char *)&digest, sizeof digest });
    append_span(part->buffer, (Span){ payload->str, digest.size });
    return part->buffer->len < BUFFER_BYTES || flush_part(part, fault);
}

static bool add_lines(RowComparer *comparer, Span bytes, bool is_source, Fault **fault)
{
    for (const char *end; (end = memchr(bytes.data, '\n', bytes.size));) {
        size_t size = (size_t)(end + 1 - bytes.data);
        append_span(comparer->line, (Span){ bytes.data, size });
        if (!add_line(comparer, is_source, fault))
            return false;
        g_string_truncate(comparer->line, 0);
        bytes = (Span){ end + 1, bytes.size - size };
    }
    append_span(comparer->line, bytes);
    return true;
}

bool row_comparer_add_target(void *comparer, Span bytes, Fault **fault)
{
    return add_lines(comparer, bytes, false, fault);
}

bool row_comparer_add_source(void *comparer, Span bytes, Fault **fault)
{
    return add_lines(comparer, bytes, true, fault);
}

int64_t row_comparer_source_rows(const RowComparer *comparer)
{
    return comparer->source_rows;
}

guint row_comparer_parts(const RowComparer *comparer)
{
    return comparer->part_count;
}

typedef struct {
    const Spool *file;
    int64_t offset; /* of the end of `bytes` */
    GString *bytes;
    size_t used;
} PartReader;

/* The next `size` bytes, until the next call. NULL after a failure. */
static const char *read_bytes(PartReader *reader, size_t size, Fault **fault)
{
    GString *bytes = reader->bytes;

    if (bytes->len - reader->used < size) {
        size_t kept = g_string_erase(bytes, 0, (gssize)reader->used)->len;
        size_t wanted = MAX(size, READ_BYTES);
        ssize_t count =
            spool_read(reader->file, reader->offset,
                       g_string_set_size(bytes, kept + wanted)->str + kept, wanted, fault);
        if (count < 0)
            return NULL;
        g_string_truncate(bytes, kept + (size_t)count);
        reader->offset += count;
        reader->used = 0;
    }
    reader->used += size;
    return bytes->str + reader->used - size;
}

static bool add_to_set(RowSet *set, Span row, int64_t count, Fault **fault)
{
    set->count += count;
    return row.size == 0 || spool_append(set->rows, row, fault);
}

static bool compare_row(GHashTable *targets, Arena *arena, const RowDigest *digest, Span payload,
                        TableDifference *difference, Fault **fault)
{
    TargetRow *target = g_hash_table_lookup(targets, digest->key);

    if (!digest->is_source) {
        if (!target) {
            target = arena_alloc(arena, sizeof *target);
            *target = (TargetRow){ *digest, arena_copy(arena, payload) };
            g_hash_table_insert(targets, target->digest.key, target);
        }
        target->unmatched++;
        return true;
    }
    if (!target || target->unmatched == 0)
        return add_to_set(&difference->inserted, payload, 1, fault);
    target->unmatched--;
    return g_str_equal(target->digest.row, digest->row) ||
           add_to_set(&difference->updated, payload, 1, fault);
}

static bool collect_unmatched(GHashTable *targets, RowSet *deleted, Fault **fault)
{
    GHashTableIter iterator;
    void *value;

    g_hash_table_iter_init(&iterator, targets);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        const TargetRow *target = value;
        if (target->unmatched > 0 && !add_to_set(deleted, target->key, target->unmatched, fault))
            return false;
    }
    return true;
}

bool row_comparer_compare(RowComparer *comparer, guint part, TableDifference *difference,
                          Fault **fault)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) targets = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) bytes = g_string_new(NULL);
    PartReader reader = { comparer->parts[part].file, 0, bytes };

    if (!flush_part(&comparer->parts[part], fault))
        return false;
    for (int64_t left = spool_size(reader.file); left > 0;) {
        RowDigest digest;
        const char *start = read_bytes(&reader, sizeof digest, fault);
        if (!start)
            return false;
        memcpy(&digest, start, sizeof digest);

        Span payload = { read_bytes(&reader, digest.size, fault), digest.size };
        if (!payload.data || !compare_row(targets, arena, &digest, payload, difference, fault))
            return false;
        left -= (int64_t)(sizeof digest + digest.size);
    }
    spool_truncate(comparer->parts[part].file, 0);
    return collect_unmatched(targets, &difference->deleted, fault);
}
