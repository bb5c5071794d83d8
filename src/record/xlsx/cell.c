#include "src/record/xlsx/cell.h"

#include <math.h>

#include "src/record/xlsx/escape.h"
#include "src/record/xlsx/sheet_limits.h"

/* Numbers between these powers of ten are spelt without an exponent. */
enum {
    LEAST_PLAIN_EXPONENT = -SHEET_MAX_DECIMALS,
    MOST_PLAIN_EXPONENT = 20,
};

bool stored_type_parse(const char *name, StoredType *type)
{
    static const char *const names[] = {
        [STORED_NUMBER] = "n",
        [STORED_SHARED_STRING] = "s",
        [STORED_INLINE_STRING] = "inlineStr",
        [STORED_FORMULA_STRING] = "str",
        [STORED_BOOLEAN] = "b",
        [STORED_ISO_DATE] = "d",
        [STORED_ERROR] = "e",
    };
    for (*type = STORED_NUMBER; *type < G_N_ELEMENTS(names); ++*type) {
        if (!name || g_str_equal(name, names[*type]))
            return true;
    }
    return false;
}

static size_t count_leading_digits(const char *text)
{
    size_t count = 0;
    while (g_ascii_isdigit(text[count]))
        count++;
    return count;
}

/* Whether it needs no rounding. A whole number has no noise, so it keeps any number of digits. */
static bool is_clean_number(const char *number)
{
    const char *digits = number + (*number == '-');
    size_t whole = count_leading_digits(digits);
    if (whole == 0 || (whole > 1 && *digits == '0'))
        return false;
    if (digits[whole] != '.')
        return digits[whole] == '\0' && (digits == number || *digits != '0');

    const char *fraction = digits + whole + 1;
    size_t decimals = count_leading_digits(fraction);
    return decimals > 0 && whole + decimals <= SHEET_DIGITS && fraction[decimals] == '\0' &&
           fraction[decimals - 1] != '0';
}

static bool parse_double(const char *text, double *number)
{
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end > text && *end == '\0' && isfinite(*number);
}

static void insert_zeros(GString *text, size_t position, int count)
{
    for (; count > 0; count--)
        g_string_insert_c(text, (gssize)position, '0');
}

static void append_rounded(GString *text, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%.14e", fabs(number));
    int exponent = (int)g_ascii_strtoll(strchr(digits, 'e') + 1, NULL, 10);
    bool is_plain = exponent >= LEAST_PLAIN_EXPONENT && exponent <= MOST_PLAIN_EXPONENT;
    int whole = is_plain ? exponent + 1 : 1;

    memmove(digits + 1, digits + 2, SHEET_DIGITS - 1);
    int count = SHEET_DIGITS;
    while (count > 1 && digits[count - 1] == '0')
        count--;

    if (number < 0)
        g_string_append_c(text, '-');
    size_t start = text->len;
    g_string_append_len(text, digits, count);
    insert_zeros(text, text->len, whole - count);
    insert_zeros(text, start, 1 - whole);
    if (count > whole)
        g_string_insert_c(text, (gssize)start + MAX(whole, 1), '.');
    if (!is_plain)
        g_string_append_printf(text, "e%+d", exponent);
}

/* Adds the zeros that the format shows. A code such as 00501 is text, which keeps them. */
static ValueKind pad_number(GString *text, size_t start, NumberFormat format)
{
    const char *number = text->str + start;
    int size = (int)(text->len - start);
    const char *point = strchr(number, '.');

    if (format.decimals > 0 && !strchr(number, 'e')) {
        int decimals = point ? (int)strlen(point + 1) : 0;
        g_string_append(text, point ? "" : ".");
        insert_zeros(text, text->len, format.decimals - decimals);
    } else if (format.whole_digits > 1 && (int)count_leading_digits(number) == size) {
        insert_zeros(text, start, format.whole_digits - size);
        return VALUE_STRING;
    }
    return VALUE_NUMBER;
}

static ValueKind decode_number(const StoredCell *cell, const Workbook *workbook, GString *text)
{
    const char *stored = cell->value->str;
    size_t start = text->len;
    bool is_serial = cell->format.serial != SERIAL_NONE;
    bool is_clean = !is_serial && is_clean_number(stored);
    double number = 0;

    if (!is_clean && !parse_double(stored, &number)) {
        g_string_append(text, stored);
        return VALUE_FAULTY;
    }
    if (is_serial &&
        serial_append_text(text, number, cell->format.serial, workbook->counts_from_1904))
        return VALUE_STRING;
    if (is_clean)
        g_string_append_len(text, stored, (gssize)cell->value->len);
    else
        append_rounded(text, number);
    return pad_number(text, start, cell->format);
}

static ValueKind decode_boolean(const char *stored, GString *text)
{
    bool is_true = g_str_equal(stored, "1") || g_ascii_strcasecmp(stored, "true") == 0;
    bool is_false = g_str_equal(stored, "0") || g_ascii_strcasecmp(stored, "false") == 0;
    g_string_append(text, is_true ? "true" : is_false ? "false" : stored);
    return is_true || is_false ? VALUE_BOOLEAN : VALUE_FAULTY;
}

/* A library that cannot calculate stores nothing for a formula, or else a 0 to be replaced. */
static bool lacks_result(const StoredCell *cell, const Workbook *workbook)
{
    if (cell->type != STORED_NUMBER)
        return !cell->has_value;
    return cell->value->len == 0 ||
           (workbook->has_placeholder_results && g_str_equal(cell->value->str, "0"));
}

bool stored_cell_decode(const StoredCell *cell, const Workbook *workbook, SharedStrings *strings,
                        GString *text, ValueKind *kind, Fault **fault)
{
    size_t start = text->len;

    *kind = VALUE_STRING;
    if (cell->has_formula && lacks_result(cell, workbook)) {
        g_string_append(text, MISSING_RESULT);
        *kind = VALUE_FAULTY;
    } else if (cell->value->len == 0) {
        return true;
    } else if (cell->type == STORED_SHARED_STRING) {
        return shared_strings_append(strings, cell->value->str, text, fault);
    } else if (cell->type == STORED_NUMBER) {
        *kind = decode_number(cell, workbook, text);
    } else if (cell->type == STORED_BOOLEAN) {
        *kind = decode_boolean(cell->value->str, text);
    } else {
        g_string_append_len(text, cell->value->str, (gssize)cell->value->len);
        if (cell->type == STORED_FORMULA_STRING)
            xlsx_unescape(text, start);
        else if (cell->type == STORED_ISO_DATE)
            serial_round_text(text, start);
        else if (cell->type == STORED_ERROR)
            *kind = VALUE_FAULTY;
    }
    return true;
}
