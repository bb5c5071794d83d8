/* A query quotes every cell that it escapes, so only quoted cells are looked at. */
#include "src/cli/output/formula_counter.h"

#include "src/record/csv/formula.h"

typedef enum {
    QUOTING_OUTSIDE,
    QUOTING_INSIDE,
    QUOTING_AFTER_QUOTE, /* which ends the cell, unless another follows */
} QuotingState;

struct FormulaCounter {
    QuotingState state;
    GString *cell;
    int64_t count;
};

FormulaCounter *formula_counter_new(void)
{
    FormulaCounter *counter = g_new0(FormulaCounter, 1);
    counter->cell = g_string_new(NULL);
    return counter;
}

static void end_cell(FormulaCounter *counter)
{
    counter->count += formula_is_escaped((Span){ counter->cell->str, counter->cell->len });
    g_string_truncate(counter->cell, 0);
    counter->state = QUOTING_OUTSIDE;
}

void formula_counter_add(FormulaCounter *counter, Span csv)
{
    const char *end = csv.data + csv.size;

    for (const char *at = csv.data; at < end;) {
        if (counter->state == QUOTING_AFTER_QUOTE && *at == '"')
            g_string_append_c(counter->cell, '"');
        else if (counter->state == QUOTING_AFTER_QUOTE)
            end_cell(counter);
        const char *quote = memchr(at, '"', (size_t)(end - at));
        if (counter->state == QUOTING_INSIDE)
            g_string_append_len(counter->cell, at, (quote ? quote : end) - at);
        if (!quote)
            return;
        counter->state = counter->state == QUOTING_INSIDE ? QUOTING_AFTER_QUOTE : QUOTING_INSIDE;
        at = quote + 1;
    }
}

int64_t formula_counter_finish(FormulaCounter *counter)
{
    int64_t count = counter->count;
    g_string_free(counter->cell, true);
    g_free(counter);
    return count;
}
