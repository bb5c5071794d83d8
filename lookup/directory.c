#include "lookup/directory.h"

#include <stdatomic.h>

#include "src/core/arena.h"
#include "src/core/option.h"

enum {
    MAX_ROWS = 1000 * 1000,
    MAX_MEBIBYTES = 256,
    LONGEST_VALUE = 4096,
    ABSENT = -1,
};

/* A packed value is one of these marks, its text, and a NUL. */
enum {
    MARK_NULL = 'N',
    MARK_TEXT = 'T',
};

struct Directory {
    atomic_uint references; /* not GLib's, whose ordering ThreadSanitizer cannot see */
    char *pattern;
    GStrv columns;
    Arena *arena; /* holds the rows, so that freeing them takes no time */
    GPtrArray *rows;
    GHashTable *by_name;
    guint bad_rows;
    char *first_problem;

    /* For filling it in. The places are those of columns in the query's result. */
    int name_place;
    int paused_place;
    int *places;
    guint rows_seen;
    GString *packed;
};

Directory *directory_new(const char *pattern, const char *const *columns)
{
    Directory *directory = g_new0(Directory, 1);
    directory->references = 1;

    directory->pattern = g_strdup(pattern);
    directory->columns = g_strdupv((char **)columns);
    directory->arena = arena_new();
    directory->rows = g_ptr_array_new();
    directory->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    directory->places = g_new(int, g_strv_length(directory->columns));
    directory->packed = g_string_new(NULL);
    return directory;
}

Directory *directory_ref(Directory *directory)
{
    directory->references++;
    return directory;
}

static void directory_free(Directory *directory)
{
    g_string_free(directory->packed, true);
    g_free(directory->places);
    g_free(directory->first_problem);
    g_hash_table_unref(directory->by_name);
    g_ptr_array_unref(directory->rows);
    arena_free(directory->arena);
    g_strfreev(directory->columns);
    g_free(directory->pattern);
    g_free(directory);
}

void directory_unref(Directory *directory)
{
    if (directory && --directory->references == 0)
        directory_free(directory);
}

static bool find_column(const char *const *names, const char *wanted, int *place, Fault **fault)
{
    *place = ABSENT;
    for (int i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(names[i], wanted) != 0)
            continue;
        if (*place != ABSENT)
            return fault_set(fault, FAULT_BAD_CONFIG, "directory_query gives the column %s twice",
                             QUOTED(wanted));
        *place = i;
    }
    return true;
}

static bool require_column(const char *const *names, const char *wanted, int *place, Fault **fault)
{
    if (!find_column(names, wanted, place, fault))
        return false;
    if (*place != ABSENT)
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "directory_query gives no column %s", QUOTED(wanted));
    return fault_hint(fault, "select it, or give one of the columns that name with AS");
}

bool directory_set_header(Directory *directory, const char *const *names, Fault **fault)
{
    for (size_t i = 0; directory->columns[i]; i++) {
        if (!require_column(names, directory->columns[i], &directory->places[i], fault))
            return false;
    }
    return require_column(names, "name", &directory->name_place, fault) &&
           find_column(names, "paused", &directory->paused_place, fault);
}

static bool is_text(Span value)
{
    return value.size <= LONGEST_VALUE && g_utf8_validate_len(value.data, value.size, NULL);
}

static bool read_name(const Directory *directory, Span value, DatabaseName *name, Fault **fault)
{
    if (!value.data || !is_text(value))
        return fault_set(fault, FAULT_BAD_VALUE, "its name is NULL, or is not text");

    g_autofree char *text = g_strndup(value.data, value.size);
    if (!database_name_parse(text, name, fault))
        return false;
    return database_name_matches(directory->pattern, name->text, NULL) ||
           fault_set(fault, FAULT_BAD_VALUE, "the name \"%s\" does not match \"%s\"", name->text,
                     directory->pattern);
}

static bool read_paused(Span value, bool *paused)
{
    static const Option boolean = { "paused", .type = OPTION_BOOLEAN };

    if (!value.data)
        return true;
    /* MariaDB's BIT(1) may come as a byte. */
    if (value.size == 1 && (guchar)value.data[0] <= 1) {
        *paused = value.data[0];
        return true;
    }
    g_autofree char *text = g_strndup(value.data, value.size);
    return option_set(&boolean, paused, text, NULL);
}

/* Returns the row's problem, or NULL. */
static const char *pack_values(Directory *directory, const Span *values)
{
    g_string_truncate(directory->packed, 0);
    for (size_t i = 0; directory->columns[i]; i++) {
        Span value = values[directory->places[i]];
        if (value.data && !is_text(value))
            return arena_printf(directory->arena, "the column %s is not text of at most %d bytes",
                                QUOTED(directory->columns[i]), LONGEST_VALUE)
                .data;
        g_string_append_c(directory->packed, value.data ? MARK_TEXT : MARK_NULL);
        if (value.data)
            g_string_append_len(directory->packed, value.data, (gssize)value.size);
        g_string_append_c(directory->packed, '\0');
    }
    return NULL;
}

/* Its name and values are borrowed until the next row. */
static DirectoryRow read_row(Directory *directory, const DatabaseName *name, const Span *values)
{
    DirectoryRow row = { directory, name->text, pack_values(directory, values) };

    row.values = (Span){ directory->packed->str, directory->packed->len };
    if (directory->paused_place != ABSENT &&
        !read_paused(values[directory->paused_place], &row.paused))
        row.problem = "the column \"paused\" is neither true nor false";
    return row;
}

static bool rows_equal(const DirectoryRow *a, const DirectoryRow *b)
{
    return a->paused == b->paused && g_strcmp0(a->problem, b->problem) == 0 &&
           span_equal(a->values, b->values);
}

static void note_bad_row(Directory *directory, const char *name, const char *problem)
{
    if (directory->bad_rows++ > 0)
        return;
    directory->first_problem = name ? g_strdup_printf("the row of \"%s\": %s", name, problem)
                                    : g_strdup_printf("row %u: %s", directory->rows_seen, problem);
}

static void keep_row(Directory *directory, const DirectoryRow *row)
{
    DirectoryRow *kept = arena_alloc(directory->arena, sizeof *kept);

    *kept = *row;
    kept->name = arena_copy(directory->arena, span_of(row->name)).data;
    kept->values = arena_copy(directory->arena, row->values);
    g_ptr_array_add(directory->rows, kept);
    g_hash_table_insert(directory->by_name, (char *)kept->name, kept);
    if (kept->problem)
        note_bad_row(directory, kept->name, kept->problem);
}

/* Either row may be the stale one, and sidecars could choose differently, so neither is used. */
static void add_repeat(Directory *directory, DirectoryRow *first, const DirectoryRow *repeat)
{
    if (first->problem || rows_equal(first, repeat))
        return;
    first->problem = "another row has the same name and other values";
    note_bad_row(directory, first->name, first->problem);
}

bool directory_add_row(Directory *directory, const Span *values, Fault **fault)
{
    g_autoptr(Fault) bad_name = NULL;
    DatabaseName name = { "" };

    if (++directory->rows_seen > MAX_ROWS || arena_used(directory->arena) >> 20 >= MAX_MEBIBYTES)
        return fault_set(fault, FAULT_TOO_LARGE,
                         "directory_query gives more than %d rows or %d MiB", MAX_ROWS,
                         MAX_MEBIBYTES);
    if (!read_name(directory, values[directory->name_place], &name, &bad_name)) {
        note_bad_row(directory, NULL, bad_name->message);
        return true;
    }

    DirectoryRow row = read_row(directory, &name, values);
    DirectoryRow *first = g_hash_table_lookup(directory->by_name, name.text);
    if (first)
        add_repeat(directory, first, &row);
    else
        keep_row(directory, &row);
    return true;
}

const DirectoryRow *directory_find(const Directory *directory, const char *name)
{
    return g_hash_table_lookup(directory->by_name, name);
}

const GPtrArray *directory_rows(const Directory *directory)
{
    return directory->rows;
}

guint directory_bad_row_count(const Directory *directory)
{
    return directory->bad_rows;
}

const char *directory_first_problem(const Directory *directory)
{
    return directory->first_problem;
}

bool directory_equal(const Directory *a, const Directory *b)
{
    if (a->rows->len != b->rows->len || a->bad_rows != b->bad_rows)
        return false;
    for (guint i = 0; i < a->rows->len; i++) {
        const DirectoryRow *row = a->rows->pdata[i];
        const DirectoryRow *other = directory_find(b, row->name);
        if (!other || !rows_equal(row, other))
            return false;
    }
    return true;
}

const char *directory_row_value(const DirectoryRow *row, const char *column)
{
    const char *value = row->values.data;

    for (char **kept = row->directory->columns; !g_str_equal(*kept, column); kept++)
        value += strlen(value) + 1;
    return *value == MARK_TEXT ? value + 1 : NULL;
}
