#include "src/record/csv/dialect.h"

static bool is_usable(const char *option)
{
    return strlen(option) == 1 && (guchar)*option < 0x80 && !strchr("\r\n", *option);
}

/* NUL if the option is not a valid delimiter. */
static char parse_delimiter(const char *option)
{
    if (g_ascii_strcasecmp(option, "tab") == 0 || g_str_equal(option, "\\t"))
        return '\t';
    return is_usable(option) ? *option : '\0';
}

/* Likewise. */
static int parse_quote(const char *option)
{
    if (g_ascii_strcasecmp(option, "none") == 0)
        return CSV_NO_QUOTE;
    return is_usable(option) && g_ascii_ispunct(*option) ? *option : '\0';
}

static bool is_format(const InputOptions *options, const char *name)
{
    return options->format && g_ascii_strcasecmp(options->format, name) == 0;
}

CsvDialect csv_dialect_of(const InputOptions *options)
{
    CsvDialect dialect = { .quote = '"', .formulas = options->formulas };
    if (options->quote)
        dialect.quote = parse_quote(options->quote);
    if (is_format(options, "text"))
        dialect = (CsvDialect){ '\t', CSV_NO_QUOTE, .has_escapes = true, .formulas = FORMULAS_RAW };
    if (options->delimiter)
        dialect.delimiter = parse_delimiter(options->delimiter);
    return dialect;
}

bool csv_dialect_check(const InputOptions *options, Fault **fault)
{
    CsvDialect dialect = csv_dialect_of(options);
    if (!dialect.quote) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s cannot be the quote", QUOTED(options->quote));
        return fault_hint(fault, "give one ASCII punctuation mark, or the word none");
    }
    bool is_taken = dialect.delimiter == (dialect.has_escapes ? '\\' : dialect.quote);
    if (options->delimiter && (!dialect.delimiter || is_taken)) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s cannot be the delimiter",
                  QUOTED(options->delimiter));
        return fault_hint(fault, "give one ASCII character other than a %s, or the word tab",
                          dialect.has_escapes ? "backslash" : "quote");
    }
    return true;
}

char csv_named_delimiter(const InputOptions *options)
{
    if (is_format(options, "tsv") || is_format(options, "tab"))
        return '\t';
    return is_format(options, "psv") ? '|' : '\0';
}
