#include "src/pipeline/follow/framer.h"

static bool is_format(const char *format, const char *name)
{
    return g_str_equal(format_canonical_name(format), name);
}

/* The pattern may be the pool's, or use names that only the daemon knows. */
static bool check_options(const InputOptions *options, Fault **fault)
{
    const char *format = format_canonical_name(options->format);
    bool is_for_server =
        g_strcmp0(format, "grok") == 0 || (g_strcmp0(format, "regex") == 0 && !options->pattern);
    return input_options_check(
        is_for_server ? &(InputOptions){ .encoding = options->encoding } : options, fault);
}

bool framer_check(const InputOptions *options, Fault **fault)
{
    if (!check_options(options, fault))
        return false;
    if (input_is_binary(options) || is_format(options->format, "xml"))
        return fault_set(fault, FAULT_BAD_REQUEST, "--follow needs a format with lines, not %s",
                         options->format);
    if (!options->encoding)
        return true;
    gsize size = 0;
    g_autofree char *line_end = g_convert("\n", 1, options->encoding, "UTF-8", NULL, &size, NULL);
    if (size == 1 && *line_end == '\n')
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "--follow cannot find line ends in %s", options->encoding);
    return fault_hint(fault, "pass the stream through iconv");
}

Framer framer_of(const InputOptions *options)
{
    return (Framer){ options->format, input_has_header(options), csv_dialect_of(options) };
}

static bool starts_with(Span text, const char *start)
{
    return span_equal((Span){ text.data, MIN(text.size, strlen(start)) }, span_of(start));
}

bool framer_can_cut(Span start)
{
    return !starts_with(start, "\xff\xfe") && !starts_with(start, "\xfe\xff");
}

static bool starts_cell(const Framer *framer)
{
    char delimiter = framer->dialect.delimiter;
    if (framer->last == '\0' || framer->last == '\n')
        return true;
    return delimiter ? framer->last == delimiter
                     : strchr(CSV_USUAL_DELIMITERS, framer->last) != NULL;
}

/* A quote in mid-cell, as in 5" nail, opens nothing; one straight after a closing quote does. */
static void scan_csv(Framer *framer, char byte)
{
    bool just_closed = framer->escaped;
    bool is_quote = byte == framer->dialect.quote;
    framer->escaped = framer->in_quotes && is_quote;
    if (framer->in_quotes)
        framer->in_quotes = !is_quote;
    else if (is_quote)
        framer->in_quotes = just_closed || starts_cell(framer);
    else if (byte == '\n')
        framer->whole = framer->scanned + 1;
    if (byte != ' ' || framer->dialect.delimiter == ' ')
        framer->last = byte;
}

static void scan_text(Framer *framer, char byte)
{
    if (byte == '\n' && !framer->escaped)
        framer->whole = framer->scanned + 1;
    framer->escaped = byte == '\\' && !framer->escaped;
}

/*
 * A value may span lines. One that is broken must not hold the stream up, so it ends before a line
 * that opens an object where none could come.
 */
static void scan_json(Framer *framer, char byte)
{
    JsonNesting *nesting = &framer->nesting;
    if (framer->at_line_start && byte == '{' && !strchr("[,:", framer->last)) {
        framer->whole = framer->scanned;
        nesting->depth = 0;
    }
    framer->at_line_start = byte == '\n';

    if (byte == '\n' && (nesting->in_string || nesting->depth <= 0)) {
        framer->whole = framer->scanned + 1;
        *nesting = (JsonNesting){ 0 };
    }
    if (!nesting->in_string && !g_ascii_isspace(byte))
        framer->last = byte;
    json_nesting_track(nesting, byte);
}

static void scan_lines(Framer *framer, char byte)
{
    if (byte == '\n')
        framer->whole = framer->scanned + 1;
}

void framer_scan(Framer *framer, Span text)
{
    void (*scan)(Framer *, char) = scan_lines;
    if (framer->has_cells)
        scan = framer->dialect.has_escapes ? scan_text : scan_csv;
    else if (is_format(framer->format, "json") || is_format(framer->format, "debezium"))
        scan = scan_json;
    for (; framer->scanned < text.size; framer->scanned++) {
        scan(framer, text.data[framer->scanned]);
        if (framer->scanned + 1 == strlen(UTF8_BOM) && starts_with(text, UTF8_BOM))
            framer->last = '\0';
    }
}

void framer_drop_whole(Framer *framer)
{
    framer->scanned -= framer->whole;
    framer->whole = 0;
}
