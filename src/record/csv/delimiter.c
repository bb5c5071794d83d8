#include "src/record/csv/delimiter.h"

#include "src/record/csv/row.h"
#include "src/record/grid/cell.h"
#include "src/record/grid/grid.h"

enum {
    ROWS_SAMPLED = 100,
    CELLS_SAMPLED = 4096,
};

/* How the first rows look when they are split at one delimiter. */
typedef struct {
    char delimiter;
    size_t named;    /* the most expected fields that a row names */
    size_t agreeing; /* rows with the commonest number of cells, if that is over 1 */
    Span first;      /* the first of them */
    bool splits_every_row;
} DelimiterFit;

typedef struct {
    Span texts[ROWS_SAMPLED];
    size_t widths[ROWS_SAMPLED]; /* 0 for a row with a misplaced quote */
    size_t count;
} SampledRows;

/* Returns DelimiterFit.named. Two expected names are proof enough, so they end the sample. */
static size_t sample_rows(SampledRows *rows, const CsvDialect *dialect, GHashTable *expected,
                          Span head)
{
    g_auto(CsvRow) row = { .max_cells = CELLS_SAMPLED };
    size_t named = 0;
    rows->count = 0;
    for (size_t at = 0; at < head.size && rows->count < ROWS_SAMPLED && named < 2; at += row.next) {
        csv_row_split(&row, (Span){ head.data + at, head.size - at }, dialect);
        GridRow cells = { row.cells, csv_row_listed(&row) };
        if (row.size == 0 || (rows->count > 1 && at > DELIMITER_SAMPLE_SIZE))
            continue;
        rows->texts[rows->count] = (Span){ head.data + at, row.size };
        rows->widths[rows->count++] = row.state == CSV_ROW_WHOLE ? row.count : 0;
        size_t count = grid_row_count_expected(&cells, expected);
        if (count > named && grid_row_names_enough(&cells, count))
            named = count;
    }
    return named;
}

static size_t count_rows(const SampledRows *rows, size_t from, size_t width)
{
    size_t count = 0;
    for (size_t i = from; i < rows->count; i++)
        count += rows->widths[i] == width && (width > 1 || !grid_text_is_comment(rows->texts[i]));
    return count;
}

/* `width` is the number of cells that rows must have, or 0 for any. */
static DelimiterFit measure_fit(CsvDialect dialect, const Input *input, size_t width, Span head)
{
    SampledRows rows;
    DelimiterFit fit = { dialect.delimiter };
    fit.named = sample_rows(&rows, &dialect, width ? NULL : input->expected_fields, head);
    /* A stated header must have the delimiter itself, unless its names are replaced. */
    size_t starts = input->options->header_line > 0 && !width ? MIN(rows.count, 1) : rows.count;
    for (size_t i = 0; i < starts; i++) {
        if (rows.widths[i] < 2 || (width && rows.widths[i] != width))
            continue;
        size_t agreeing = count_rows(&rows, i, rows.widths[i]);
        /* Otherwise this is one column, some of whose values hold the character. */
        bool is_table = i == 0 || agreeing > MAX(count_rows(&rows, i, 1), 1);
        if (is_table && agreeing > fit.agreeing) {
            fit.agreeing = agreeing;
            fit.first = rows.texts[i];
        }
    }
    fit.splits_every_row = fit.agreeing == rows.count;
    return fit;
}

/* Positive if `later` is better, and 0 for a tie. */
static int compare_fits(const DelimiterFit *later, const DelimiterFit *earlier,
                        const InputOptions *options)
{
    if (later->named != earlier->named)
        return later->named > earlier->named ? 1 : -1;
    /* A header of one expected name is found at any delimiter, and its rows are not split. */
    if (later->named == 1 || later->agreeing == 0)
        return -1;
    if (earlier->delimiter == csv_named_delimiter(options) && !options->columns)
        return later->splits_every_row ? 0 : -1;
    if (later->agreeing != earlier->agreeing)
        return later->agreeing > earlier->agreeing ? 1 : -1;
    return (later->first.data < earlier->first.data) - (later->first.data > earlier->first.data);
}

/* Whether each comma in the row is followed by a space or, if `in_numbers`, between digits. */
static bool commas_are_punctuation(Span row, bool in_numbers)
{
    for (size_t i = 0; i < row.size; i++) {
        if (row.data[i] != ',' || row.data[i + 1] == ' ')
            continue;
        if (!in_numbers || i == 0 || !g_ascii_isdigit(row.data[i - 1]) ||
            !g_ascii_isdigit(row.data[i + 1]))
            return false;
    }
    return true;
}

/* Tabs are seldom text, and commas are text only as punctuation. Returns NULL if neither wins. */
static const DelimiterFit *break_tie(const DelimiterFit *earlier, const DelimiterFit *later,
                                     bool has_header)
{
    /* The format's own delimiter is in no row. */
    if (earlier->agreeing == 0)
        return NULL;
    if (earlier->delimiter == '\t')
        return earlier;
    if (later->delimiter == '\t')
        return later;
    if (earlier->delimiter != ',')
        return NULL;
    if (!commas_are_punctuation(earlier->first, true))
        return earlier;
    return has_header && commas_are_punctuation(earlier->first, false) ? later : NULL;
}

static size_t count_columns(const char *columns)
{
    g_auto(CsvRow) names = { 0 };
    csv_row_split(&names, span_of(columns), &(CsvDialect){ ',', '"' });
    return names.count;
}

static bool fail_for_tie(char one, char other, Fault **fault)
{
    fault_set(fault, FAULT_BAD_INPUT, "the delimiter may be %s or %s",
              excerpt((Span){ &one, 1 }).text, excerpt((Span){ &other, 1 }).text);
    return fault_hint(fault, "set delimiter to the right one");
}

/* The first of `candidates` is also the default. */
static bool choose_among(CsvDialect *dialect, const char *candidates, const Input *input, Span head,
                         Fault **fault)
{
    const InputOptions *options = input->options;
    size_t width = options->columns ? count_columns(options->columns) : 0;
    DelimiterFit best = { 0 };
    char rival = '\0';
    for (const char *candidate = candidates; *candidate && best.named < 2; candidate++) {
        dialect->delimiter = *candidate;
        DelimiterFit fit = measure_fit(*dialect, input, width, head);
        int order = best.delimiter ? compare_fits(&fit, &best, options) : 1;
        const DelimiterFit *winner = order > 0 ? &fit : &best;
        if (order == 0)
            winner = break_tie(&best, &fit, grid_input_has_header(options));
        if (winner == &fit) {
            best = fit;
            rival = '\0';
        } else if (!winner) {
            rival = fit.delimiter;
        }
    }
    dialect->delimiter = best.delimiter;
    return !rival || fail_for_tie(best.delimiter, rival, fault);
}

/* Whether the first line has no tab, and the later ones only pad cells that commas divide. */
static bool tabs_are_padding(Span sample)
{
    const char *end = sample.data + sample.size;
    const char *tab = memchr(sample.data, '\t', sample.size);
    bool precedes_comma = false;
    if (!tab || tab < sample.data + strcspn(sample.data, "\r\n"))
        return false;
    while (tab) {
        const char *after = tab + strspn(tab, "\t ");
        if (after >= end)
            break;
        if (*after != ',' && *after != '\r' && *after != '\n')
            return false;
        precedes_comma |= *after == ',';
        tab = memchr(after, '\t', (size_t)(end - after));
    }
    return precedes_comma;
}

static bool may_be_delimiter(char mark, const CsvDialect *dialect, Span sample)
{
    return mark != dialect->quote && memchr(sample.data, mark, sample.size) &&
           !(mark == '\t' && tabs_are_padding(sample));
}

bool csv_find_delimiter(CsvDialect *dialect, const Input *input, Span head, Fault **fault)
{
    char named = csv_named_delimiter(input->options);
    char candidates[sizeof CSV_USUAL_DELIMITERS] = { named ? named : ',' };
    size_t sampled = MIN(head.size, DELIMITER_SAMPLE_SIZE);
    dialect->delimiter = candidates[0];
    if (named && memchr(head.data, named, sampled))
        return true;

    size_t count = 1;
    for (const char *usual = CSV_USUAL_DELIMITERS; *usual; usual++) {
        if (*usual != candidates[0] &&
            may_be_delimiter(*usual, dialect, (Span){ head.data, sampled }))
            candidates[count++] = *usual;
    }
    return count == 1 || choose_among(dialect, candidates, input, head, fault);
}

char csv_delimiter_between_quotes(const CsvDialect *dialect, Span row)
{
    g_auto(CsvRow) split = { .max_cells = 2 };
    csv_row_split(&split, row, dialect);
    if (split.state != CSV_ROW_STRAY_QUOTE || split.count > 1)
        return '\0';

    Value first = split.cells[0].value;
    CsvDialect other = *dialect;
    other.delimiter = first.data[first.size + 1];
    if (other.delimiter != ' ' && !g_ascii_ispunct(other.delimiter))
        return '\0';
    csv_row_split(&split, row, &other);
    bool fits = split.state == CSV_ROW_WHOLE && split.count > 1 && split.cells[1].is_literal;
    return fits ? other.delimiter : '\0';
}
