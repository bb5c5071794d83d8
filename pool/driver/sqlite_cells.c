#include "pool/driver/sqlite_cells.h"

#include "src/core/json_scan.h"

/* In `shape`, 9 is a digit and f a hex digit in lower case. */
static bool has_shape(Span text, const char *shape, size_t min)
{
    if (text.size < min || text.size > strlen(shape))
        return false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        bool fits = shape[i] == '9'   ? g_ascii_isdigit(c)
                    : shape[i] == 'f' ? g_ascii_isxdigit(c) && !g_ascii_isupper(c)
                                      : c == shape[i];
        if (!fits)
            return false;
    }
    return text.data[text.size - 1] != '.';
}

static bool is_spelt_as(TypeKind kind, Span text)
{
    switch (kind) {
    case TYPE_DATE:
        return has_shape(text, "9999-99-99", 10);
    case TYPE_TIME:
        return has_shape(text, "99:99:99.999999", 8);
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return has_shape(text, "9999-99-99 99:99:99.999999", 19);
    case TYPE_UUID:
        return has_shape(text, "ffffffff-ffff-ffff-ffff-ffffffffffff", 36);
    case TYPE_DECIMAL:
        return json_is_valid(text) && strspn(text.data, "-.0123456789") == text.size;
    case TYPE_JSON:
        return json_is_valid(text);
    default:
        return false;
    }
}

Cell sqlite_text_cell(Span text, TypeKind declared)
{
    Cell cell = { text.data, (uint32_t)text.size, TYPE_BINARY };

    if (declared != TYPE_BINARY && utf8_is_valid(text))
        cell.kind = is_spelt_as(declared, text) ? declared : TYPE_TEXT;
    return cell;
}

Cell sqlite_integer_cell(int64_t number, TypeKind declared, NumberText *room)
{
    bool fits = declared == TYPE_DECIMAL || declared == TYPE_JSON ||
                (declared == TYPE_BOOLEAN && (number == 0 || number == 1));

    g_snprintf(room->text, sizeof room->text, "%" G_GINT64_FORMAT, number);
    return cell_of(fits ? declared : TYPE_INTEGER, room->text);
}

Cell sqlite_real_cell(double number, TypeKind declared, NumberText *room)
{
    const char *text = real_format(number, false, room);

    /* Without a declared type, only the point tells it from an integer. */
    if (declared == TYPE_ANY && !text[strspn(text, "-0123456789")]) {
        g_snprintf(room->text, sizeof room->text, "%.0f.0", number);
        text = room->text;
    }
    return cell_of(is_spelt_as(declared, span_of(text)) ? declared : TYPE_FLOAT, text);
}
