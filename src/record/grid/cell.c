#include "src/record/grid/cell.h"

#include "src/record/null_marks.h"

enum {
    LONGEST_NAME = 1024, /* that is compared with the expected fields */
    UUID_SIZE = 36,
};

typedef struct {
    size_t letters;
    size_t digits;
    size_t separators; /* as in 1/2/2026, 12:30 and 5-9 */
} CharacterCounts;

static CharacterCounts count_characters(Span text)
{
    CharacterCounts counts = { 0 };
    for (size_t i = 0; i < text.size && i < LONGEST_NAME; i++) {
        char byte = text.data[i];
        if (g_ascii_isdigit(byte))
            counts.digits++;
        else if (byte == '/' || byte == ':' || byte == '-')
            counts.separators += counts.digits > 0;
        else if ((guchar)byte >= 0xC0)
            counts.letters += g_unichar_isalpha(
                g_utf8_get_char_validated(text.data + i, (gssize)(text.size - i)));
        else
            counts.letters += g_ascii_isalpha(byte);
    }
    return counts;
}

/* In the pattern, 9 stands for any digit. */
static bool starts_like(Span text, const char *pattern)
{
    for (size_t i = 0; pattern[i]; i++) {
        if (i == text.size)
            return false;
        char byte = g_ascii_isdigit(text.data[i]) ? '9' : g_ascii_tolower(text.data[i]);
        if (byte != pattern[i])
            return false;
    }
    return true;
}

static bool is_like(Span text, const char *pattern)
{
    return text.size == strlen(pattern) && starts_like(text, pattern);
}

static bool has_exponent(Span text)
{
    for (size_t i = 1; i + 1 < text.size; i++) {
        if (g_ascii_tolower(text.data[i]) == 'e')
            return g_ascii_isdigit(text.data[i - 1]) && g_ascii_isdigit(text.data[text.size - 1]);
    }
    return false;
}

static bool is_email_address(Span text)
{
    const char *at = memchr(text.data, '@', text.size);
    return at && at > text.data && !memchr(text.data, ' ', text.size) &&
           memchr(at, '.', (size_t)(text.data + text.size - at));
}

static bool is_uuid(Span text)
{
    for (size_t i = 0; text.size == UUID_SIZE && i < text.size; i++) {
        if (!g_ascii_isxdigit(text.data[i]) && text.data[i] != '-')
            return false;
    }
    return text.size == UUID_SIZE;
}

static bool is_unit(Span text)
{
    gunichar first = g_utf8_get_char_validated(text.data, (gssize)text.size);
    return first == '%' || first == 0xB0 /* degrees */ ||
           g_unichar_type(first) == G_UNICODE_CURRENCY_SYMBOL;
}

static CellLook look_of_figures(Span text, CharacterCounts counts)
{
    if (counts.separators > 0)
        return LOOKS_LIKE_PERIOD;
    bool is_year = is_like(text, "9999") && memcmp(text.data, "15", 2) >= 0 &&
                   memcmp(text.data, "2100", 4) <= 0;
    if (is_year)
        return LOOKS_LIKE_YEAR;
    return is_like(text, "99.99.9999") ? LOOKS_LIKE_PERIOD : LOOKS_LIKE_NUMBER;
}

CellLook grid_cell_look(const GridCell *cell)
{
    Span text = grid_cell_text(cell);
    if (text.size == 0)
        return LOOKS_BLANK;
    CharacterCounts counts = count_characters(text);
    if (counts.letters == 0 && counts.digits > 0)
        return look_of_figures(text, counts);
    if (counts.letters == 0)
        return is_unit(text) ? LOOKS_LIKE_NAME : LOOKS_LIKE_MARK;
    if (is_common_null_mark(text))
        return LOOKS_LIKE_MARK;
    if (counts.letters == 1 && has_exponent(text))
        return LOOKS_LIKE_NUMBER;
    if (starts_like(text, "9999-99-99"))
        return LOOKS_LIKE_PERIOD;
    bool is_other = is_like(text, "true") || is_like(text, "false") ||
                    starts_like(text, "http://") || starts_like(text, "https://") ||
                    is_email_address(text) || is_uuid(text);
    return is_other ? LOOKS_LIKE_OTHER : LOOKS_LIKE_NAME;
}

bool grid_cell_is_usual_name(const GridCell *cell)
{
    static const char *const words[] = {
        "address", "category", "city",    "comment", "country", "description", "email",
        "key",     "label",    "message", "note",    "notes",   "state",       "status",
        "text",    "title",    "town",    "type",    "value",
    };
    static const char *const last_words[] = { "code", "id", "name" };
    Span text = grid_cell_text(cell);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (is_like(text, words[i]))
            return true;
    }
    size_t start = text.size;
    while (start > 0 && text.data[start - 1] != ' ' && text.data[start - 1] != '_')
        start--;
    for (size_t i = 0; i < G_N_ELEMENTS(last_words); i++) {
        if (is_like((Span){ text.data + start, text.size - start }, last_words[i]))
            return true;
    }
    return false;
}

size_t grid_row_filled(const GridRow *row)
{
    size_t filled = 0;
    for (size_t i = 0; i < row->count; i++)
        filled += !grid_cell_is_blank(&row->cells[i]);
    return filled;
}

size_t grid_row_reach(const GridRow *row)
{
    size_t reach = row->count;
    while (reach > 0 && grid_cell_is_blank(&row->cells[reach - 1]))
        reach--;
    return reach;
}

size_t grid_row_count_expected(const GridRow *row, GHashTable *expected_fields)
{
    if (!expected_fields || g_hash_table_size(expected_fields) == 0)
        return 0;
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < row->count; i++) {
        Span text = grid_cell_text(&row->cells[i]);
        if (text.size == 0 || text.size > LONGEST_NAME)
            continue;
        g_autofree char *name = g_strndup(text.data, text.size);
        g_autofree char *folded = field_name_fold(name);
        void *field;
        if (g_hash_table_lookup_extended(expected_fields, folded, &field, NULL))
            g_hash_table_add(found, field);
    }
    return g_hash_table_size(found);
}
