#include "src/record/xlsx/number_format.h"

#include "src/record/xlsx/sheet_limits.h"

/* What the first section of a code has. The others are for negative numbers, zero and text. */
typedef struct {
    bool has_year_or_day;
    bool has_month_or_minute; /* both are m */
    bool has_hour_or_second;
    bool has_elapsed_time;
    bool has_point;
    bool has_other_digits; /* shown in any way but by a 0 */
    guint whole_zeros;
    guint decimal_zeros;
    GString *literals;
} FormatTokens;

/* A colour, a condition, a currency or locale, or a unit that does not wrap round, as in [h]:mm. */
static const char *read_bracket(FormatTokens *tokens, const char *inside)
{
    size_t size = strcspn(inside, "]");
    tokens->has_elapsed_time |= size > 0 && strspn(inside, "hHmMsS") == size;
    return inside + size + (inside[size] != '\0');
}

static const char *read_quoted(FormatTokens *tokens, const char *inside)
{
    size_t size = strcspn(inside, "\"");
    g_string_append_len(tokens->literals, inside, (gssize)size);
    return inside + size + (inside[size] != '\0');
}

static void read_symbol(FormatTokens *tokens, char symbol)
{
    tokens->has_year_or_day |= symbol == 'y' || symbol == 'd';
    tokens->has_month_or_minute |= symbol == 'm';
    tokens->has_hour_or_second |= symbol == 'h' || symbol == 's';
    tokens->has_point |= symbol == '.';
    tokens->has_other_digits |= symbol == '#' || symbol == '?' || symbol == '%';
    if (symbol == '0')
        ++*(tokens->has_point ? &tokens->decimal_zeros : &tokens->whole_zeros);
}

/* Returns where the next token starts. */
static const char *read_token(FormatTokens *tokens, const char *at)
{
    switch (*at) {
    case '[':
        return read_bracket(tokens, at + 1);
    case '"':
        return read_quoted(tokens, at + 1);
    case '\\':
        g_string_append_len(tokens->literals, at + 1, at[1] != '\0');
        return at + 1 + (at[1] != '\0');
    case '_': /* these two pad with the character after them */
    case '*':
        return at + 1 + (at[1] != '\0');
    case 'E':
    case 'e':
        tokens->has_other_digits |= at[1] == '+' || at[1] == '-';
        return at + 1;
    default:
        read_symbol(tokens, g_ascii_tolower(*at));
        return at + 1;
    }
}

static SerialKind serial_kind(const FormatTokens *tokens)
{
    const char *literals = tokens->literals->str;

    if (tokens->has_elapsed_time)
        return SERIAL_DURATION;
    if (tokens->has_other_digits || tokens->whole_zeros > 0)
        return SERIAL_NONE;
    if (!tokens->has_hour_or_second)
        return tokens->has_year_or_day || tokens->has_month_or_minute ? SERIAL_DATE : SERIAL_NONE;
    if (!tokens->has_year_or_day)
        return SERIAL_TIME;
    bool is_utc = g_str_has_suffix(literals, "UTC") || g_str_has_suffix(literals, "TZ") ||
                  g_str_has_suffix(literals, " Z");
    return is_utc ? SERIAL_INSTANT : SERIAL_TIMESTAMP;
}

NumberFormat number_format_parse(const char *code)
{
    g_autoptr(GString) literals = g_string_new(NULL);
    FormatTokens tokens = { .literals = literals };

    while (*code && *code != ';')
        code = read_token(&tokens, code);
    NumberFormat format = { serial_kind(&tokens) };
    if (format.serial == SERIAL_NONE && !tokens.has_other_digits) {
        format.whole_digits = (uint8_t)MIN(tokens.whole_zeros, UINT8_MAX);
        format.decimals = (uint8_t)MIN(tokens.decimal_zeros, SHEET_MAX_DECIMALS);
    }
    return format;
}

NumberFormat number_format_built_in(guint id)
{
    /* ECMA-376, 18.8.30. Those from 27 to 36 and 50 to 58 are East Asian, and from 71 on Thai. */
    static const struct {
        guint first, last;
        NumberFormat format;
    } ranges[] = {
        { 2, 2, { SERIAL_NONE, 1, 2 } }, { 14, 17, { SERIAL_DATE } },
        { 18, 21, { SERIAL_TIME } },     { 22, 22, { SERIAL_TIMESTAMP } },
        { 27, 31, { SERIAL_DATE } },     { 32, 33, { SERIAL_TIME } },
        { 34, 36, { SERIAL_DATE } },     { 45, 45, { SERIAL_TIME } },
        { 46, 46, { SERIAL_DURATION } }, { 47, 47, { SERIAL_TIME } },
        { 50, 58, { SERIAL_DATE } },     { 71, 74, { SERIAL_DATE } },
        { 75, 76, { SERIAL_TIME } },     { 77, 77, { SERIAL_TIMESTAMP } },
        { 78, 78, { SERIAL_TIME } },     { 79, 79, { SERIAL_DURATION } },
        { 80, 80, { SERIAL_TIME } },     { 81, 81, { SERIAL_DATE } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        if (id >= ranges[i].first && id <= ranges[i].last)
            return ranges[i].format;
    }
    return (NumberFormat){ SERIAL_NONE };
}
