#include "src/core/option.h"

#include <inttypes.h>

static const struct {
    size_t size;
    const char *expected; /* NULL where it depends on the option */
} types[] = {
    [OPTION_BOOLEAN] = { sizeof(bool), "true or false" },
    [OPTION_INTEGER] = { sizeof(int64_t) },
    [OPTION_SIZE] = { sizeof(int64_t), "a size such as 64MiB, or -1 for no limit" },
    [OPTION_DURATION] = { sizeof(GTimeSpan),
                          "a duration with its unit, such as 500ms or 30s, or -1 for no limit" },
    [OPTION_CHOICE] = { sizeof(int) },
    [OPTION_TEXT] = { sizeof(char *), "UTF-8 text" },
};

typedef struct {
    const char *spellings; /* each between spaces */
    int64_t factor;
} OptionUnit;

static const OptionUnit duration_units[] = {
    { " us micros microseconds ", 1 },
    { " ms milli millis msec msecs millisecond milliseconds ", G_TIME_SPAN_MILLISECOND },
    { " s sec secs second seconds ", G_TIME_SPAN_SECOND },
    { " m min mins minute minutes ", G_TIME_SPAN_MINUTE },
    { " h hr hrs hour hours ", G_TIME_SPAN_HOUR },
    { " d day days ", G_TIME_SPAN_DAY },
    { NULL },
};

static const OptionUnit size_units[] = {
    { "  b byte bytes ", 1 },
    { " kb ", 1000 },
    { " mb ", INT64_C(1000000) },
    { " gb ", INT64_C(1000000000) },
    { " k kib ", INT64_C(1) << 10 },
    { " m mib ", INT64_C(1) << 20 },
    { " g gib ", INT64_C(1) << 30 },
    { " t tib ", INT64_C(1) << 40 },
    { NULL },
};

static char fold_char(char letter)
{
    return letter == '.' || letter == '-' || letter == ' ' ? '_' : g_ascii_tolower(letter);
}

static bool same_name(const char *a, const char *b)
{
    for (; *a && (*a == *b || fold_char(*a) == fold_char(*b)); a++)
        b++;
    return !*a && !*b;
}

static int find_choice(const char *const *choices, const char *text)
{
    for (int i = 0; choices && choices[i]; i++) {
        if (same_name(choices[i], text))
            return i;
    }
    return -1;
}

static bool parse_boolean(const char *text, bool *truth)
{
    static const char *const words[] = {
        "false", "true", "no", "yes", "off", "on", "0", "1", NULL
    };
    int found = find_choice(words, text);
    *truth = found % 2 == 1;
    return found >= 0;
}

static bool parse_integer(const Option *option, const char *text, int64_t *number)
{
    int word = find_choice(option->choices, text);
    *number = word - 1;
    return word >= 0 ||
           g_ascii_string_to_signed(text, 10, option->minimum, INT64_C(1) << 60, number, NULL);
}

static bool parse_quantity(const OptionUnit *units, const char *text, int64_t *quantity)
{
    /* Small enough to add to a clock reading. */
    static const double limit = 0x1p60;

    char *rest;
    double number = g_ascii_strtod(text, &rest);
    if (rest == text || strspn(text, "-0123456789.") != (size_t)(rest - text))
        return false;
    if (number == NO_LIMIT || (number == 0 && !*rest)) {
        *quantity = (int64_t)number;
        return true;
    }
    g_autofree char *unit = g_ascii_strdown(rest + strspn(rest, " "), -1);
    g_autofree char *spaced = g_strconcat(" ", unit, " ", NULL);
    for (; units->spellings && !strchr(unit, ' '); units++) {
        double scaled = number * (double)units->factor;
        if (strstr(units->spellings, spaced) && scaled >= 0 && scaled <= limit) {
            *quantity = (int64_t)(scaled + 0.5);
            return true;
        }
    }
    return false;
}

static bool parse_value(const Option *option, const char *text, void *field)
{
    switch (option->type) {
    case OPTION_BOOLEAN:
        return parse_boolean(text, field);
    case OPTION_INTEGER:
        return parse_integer(option, text, field);
    case OPTION_SIZE:
        return parse_quantity(size_units, text, field);
    case OPTION_DURATION:
        return parse_quantity(duration_units, text, field);
    case OPTION_CHOICE:
        *(int *)field = find_choice(option->choices, text);
        return *(int *)field >= 0;
    case OPTION_TEXT:
        *(const char **)field = text;
        return g_utf8_validate(text, -1, NULL);
    }
    g_assert_not_reached();
}

static char *describe_expected(const Option *option)
{
    g_autofree char *words = option->choices ? g_strjoinv(", ", (char **)option->choices) : NULL;
    if (option->type == OPTION_CHOICE)
        return g_strdup_printf("one of %s", words);
    if (option->type == OPTION_INTEGER)
        return g_strdup_printf("%s%sa whole number from %" PRId64, words ? words : "",
                               words ? " or " : "", option->minimum);
    return g_strdup(types[option->type].expected);
}

const Option *option_find(const Option *table, const char *name)
{
    char initial = fold_char(*name);
    for (; table->name; table++) {
        if (*table->name == initial && same_name(table->name, name))
            return table;
    }
    return NULL;
}

bool option_set(const Option *option, void *settings, const char *text, Fault **fault)
{
    if (parse_value(option, text, (char *)settings + option->offset))
        return true;
    g_autofree char *expected = describe_expected(option);
    if (option->secret)
        return fault_set(fault, FAULT_BAD_REQUEST, "%s must be %s", option->name, expected);
    return fault_set(fault, FAULT_BAD_REQUEST, "%s must be %s, not %s", option->name, expected,
                     QUOTED(text));
}

void options_zero(const Option *table, void *settings)
{
    for (; table->name; table++)
        memset((char *)settings + table->offset, 0, types[table->type].size);
}

void options_init(const Option *table, void *settings)
{
    options_zero(table, settings);
    for (; table->name; table++) {
        if (table->initial && !option_set(table, settings, table->initial, NULL))
            g_error("the default of %s is not valid", table->name);
    }
}

/* Most are the same default, or both NULL. */
static bool texts_equal(const char *const *a, const char *const *b)
{
    return *a == *b || g_strcmp0(*a, *b) == 0;
}

bool options_equal(const Option *table, const void *a, const void *b)
{
    for (; table->name; table++) {
        const void *left = (const char *)a + table->offset;
        const void *right = (const char *)b + table->offset;
        bool equal = table->type == OPTION_TEXT ? texts_equal(left, right)
                                                : memcmp(left, right, types[table->type].size) == 0;
        if (!equal)
            return false;
    }
    return true;
}

/* How many letters must be added, dropped, changed or swapped to turn one name into the other. */
static size_t spelling_distance(const char *a, const char *b)
{
    enum {
        LONGEST = 48
    };
    size_t rows = strnlen(a, LONGEST);
    size_t columns = strnlen(b, LONGEST);
    size_t cost[LONGEST + 1][LONGEST + 1];

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = cost[i - 1][j - 1] + (fold_char(a[i - 1]) != fold_char(b[j - 1]));
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate)
{
    size_t distance = spelling_distance(candidate, suggestion->name);
    if (distance < suggestion->distance)
        *suggestion = (Suggestion){ suggestion->name, distance, candidate };
}

const char *option_suggest(const Option *const *tables, const char *name)
{
    Suggestion suggestion = { name, spelling_tolerance(name) + 1 };
    for (; *tables; tables++) {
        for (const Option *option = *tables; option->name; option++)
            suggestion_consider(&suggestion, option->name);
    }
    return suggestion.nearest;
}
