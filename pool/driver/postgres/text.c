#include "pool/driver/postgres/text.h"

#include <libpq-fe.h>

#include "pool/driver/dialect_postgres.h"

bool pg_text_is_cell(const Type *type)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
    case TYPE_BINARY:
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
    case TYPE_ARRAY:
        return false;
    default:
        return true;
    }
}

static bool read_binary(GString *cell, const char *text)
{
    size_t size;
    guchar *bytes = PQunescapeBytea((const guchar *)text, &size);

    if (!bytes)
        return false;
    g_string_append_len(cell, (const char *)bytes, size);
    PQfreemem(bytes);
    return true;
}

/* From +09, -03:30 or, for local mean times, +09:18:59. */
static int offset_in_seconds(const char *offset)
{
    char *next = (char *)offset;
    int seconds = 0;

    for (int unit = 3600; *next && unit; unit /= 60)
        seconds += unit * (int)g_ascii_strtoull(next + 1, &next, 10);
    return *offset == '-' ? -seconds : seconds;
}

static bool read_instant(GString *cell, const char *text)
{
    const size_t whole_seconds = strlen("2026-12-31 23:59:59");
    const char *offset = strlen(text) > whole_seconds ? strpbrk(text + whole_seconds, "+-") : NULL;

    if (!offset)
        return false;
    if (g_str_equal(offset, "+00")) {
        g_string_append_len(cell, text, offset - text);
        return true;
    }

    g_autofree char *clock = g_strdup_printf("%.*sZ", (int)whole_seconds, text);
    g_autoptr(GDateTime) local = g_date_time_new_from_iso8601(clock, NULL);
    g_autoptr(GDateTime) utc =
        local ? g_date_time_add_seconds(local, -offset_in_seconds(offset)) : NULL;
    if (!utc)
        return false;
    g_autofree char *shifted = g_date_time_format(utc, "%Y-%m-%d %H:%M:%S");
    g_string_append_printf(cell, "%.*s%s%.*s", (int)(whole_seconds - strlen(shifted)), "000",
                           shifted, (int)(offset - text - whole_seconds), text + whole_seconds);
    return true;
}

static bool read_moment(GString *cell, TypeKind kind, const char *text)
{
    bool infinite = g_str_has_suffix(text, "infinity");
    bool four_digit_year = strspn(text, "0123456789") == 4 && !g_str_has_suffix(text, " BC");

    if (!infinite && !four_digit_year)
        return false;
    if (!infinite && kind == TYPE_INSTANT)
        return read_instant(cell, text);
    g_string_append(cell, text);
    return true;
}

/* Returns where the element ends. */
static const char *unquote_element(GString *element, const char *text)
{
    g_string_truncate(element, 0);
    if (*text != '"') {
        size_t size = strcspn(text, ",}");
        g_string_append_len(element, text, size);
        return text + size;
    }
    for (text++; *text && *text != '"'; text++) {
        text += text[0] == '\\' && text[1];
        g_string_append_c(element, *text);
    }
    return text + (*text == '"');
}

static bool read_array(GString *cell, const Type *type, const char *text)
{
    g_autoptr(GString) element = g_string_new(NULL);
    g_autoptr(GString) respelt = g_string_new(NULL);
    bool as_it_is = pg_text_is_cell(type) || type->kind == TYPE_BINARY;

    /* Anything else starts with bounds of its own, which a cell would lose. */
    if (*text != '{')
        return false;
    while (*text) {
        if (strchr("{,}", *text)) {
            g_string_append_c(cell, *text++);
            continue;
        }
        bool quoted = *text == '"';
        text = unquote_element(element, text);
        if (!quoted && g_str_equal(element->str, "NULL"))
            g_string_append(cell, "NULL");
        else if (as_it_is)
            postgres_append_quoted(cell, span_of(element->str));
        else if (pg_text_to_cell(g_string_truncate(respelt, 0), type, element->str))
            postgres_append_quoted(cell, span_of(respelt->str));
        else
            return false;
    }
    return true;
}

bool pg_text_to_cell(GString *cell, const Type *type, const char *text)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
        g_string_append_c(cell, *text == 't' ? '1' : '0');
        return true;
    case TYPE_BINARY:
        return read_binary(cell, text);
    case TYPE_ARRAY:
        return read_array(cell, type->element, text);
    default:
        return read_moment(cell, type->kind, text);
    }
}
