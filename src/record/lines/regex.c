/* Each line is a record, and the pattern's named groups are its fields. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "src/record/format.h"

enum {
    /* Limits for one line: backtracking steps, and the stack that they need. */
    MIN_STEPS = 10000000,
    STEPS_PER_BYTE = 100,
    MIN_STACK = 32 * 1024,
    MAX_STACK = 64 * 1024 * 1024,
    MAX_MESSAGE = 256,
};

/* The entries of PCRE's table that have one name. Each is a number of two bytes, then the name. */
typedef struct {
    PCRE2_SPTR entry;
    uint32_t entry_size;
    uint32_t count;
} NamedGroup;

typedef struct {
    ReaderContext *context;
    pcre2_code *pattern;
    GArray *groups; /* of NamedGroup, in the pattern's order */
    pcre2_match_data *match;
    pcre2_match_context *match_context;
    pcre2_jit_stack *stack; /* NULL until a line needs more than the usual one */
} RegexReader;

static pcre2_code *compile(const char *text, Fault **fault)
{
    int error;
    size_t offset;
    /* \C could split a character. */
    pcre2_code *pattern =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                      PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &error, &offset, NULL);

    if (!pattern) {
        PCRE2_UCHAR message[MAX_MESSAGE];
        pcre2_get_error_message(error, message, sizeof message);
        fault_set(fault, FAULT_BAD_REQUEST, "pattern is wrong at byte %zu: %s", offset + 1,
                  (const char *)message);
    }
    return pattern;
}

static uint32_t entry_number(PCRE2_SPTR entry)
{
    return (uint32_t)entry[0] << 8 | entry[1];
}

static const char *entry_name(PCRE2_SPTR entry)
{
    return (const char *)entry + 2;
}

static int compare_groups(const void *a, const void *b)
{
    const NamedGroup *first = a;
    const NamedGroup *second = b;
    return (int)entry_number(first->entry) - (int)entry_number(second->entry);
}

static GArray *list_groups(const pcre2_code *pattern)
{
    GArray *groups = g_array_new(false, false, sizeof(NamedGroup));
    NamedGroup next = { .count = 1 };
    NamedGroup *latest = NULL;
    uint32_t count;

    pcre2_pattern_info(pattern, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(pattern, PCRE2_INFO_NAMEENTRYSIZE, &next.entry_size);
    pcre2_pattern_info(pattern, PCRE2_INFO_NAMETABLE, &next.entry);
    for (; count-- > 0; next.entry += next.entry_size) {
        if (latest && g_str_equal(entry_name(latest->entry), entry_name(next.entry))) {
            latest->count++;
            continue;
        }
        g_array_append_val(groups, next);
        latest = &g_array_index(groups, NamedGroup, groups->len - 1);
    }
    g_array_sort(groups, compare_groups);
    return groups;
}

static bool regex_check(const InputOptions *options, Fault **fault)
{
    pcre2_code *pattern = compile(options->pattern ? options->pattern : "", fault);
    if (!pattern)
        return false;
    uint32_t count;
    pcre2_pattern_info(pattern, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_code_free(pattern);
    if (count > 0)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "format=regex needs a pattern with named groups");
    return fault_hint(fault, "each group is a field, as in pattern=(?<level>\\w+): (?<text>.*)");
}

static void *regex_open(ReaderContext *context)
{
    RegexReader *regex = g_new0(RegexReader, 1);
    regex->context = context;
    regex->pattern = compile(context->input.options->pattern, NULL);
    regex->groups = list_groups(regex->pattern);
    regex->match = pcre2_match_data_create_from_pattern(regex->pattern, NULL);
    regex->match_context = pcre2_match_context_create(NULL);
    /* Where the system allows no generated code, PCRE interprets the pattern, on the heap. */
    pcre2_jit_compile(regex->pattern, PCRE2_JIT_COMPLETE);
    pcre2_set_heap_limit(regex->match_context, MAX_STACK / 1024);
    return regex;
}

static void regex_close(void *state)
{
    RegexReader *regex = state;
    pcre2_jit_stack_free(regex->stack);
    pcre2_match_context_free(regex->match_context);
    pcre2_match_data_free(regex->match);
    g_array_unref(regex->groups);
    pcre2_code_free(regex->pattern);
    g_free(regex);
}

/* Of groups that share the name, the first that matched. */
static Span group_text(const RegexReader *regex, const NamedGroup *group, Span line)
{
    const size_t *offsets = pcre2_get_ovector_pointer(regex->match);

    for (uint32_t i = 0; i < group->count; i++) {
        uint32_t number = entry_number(group->entry + (size_t)i * group->entry_size);
        size_t size;
        if (pcre2_substring_length_bynumber(regex->match, number, &size) == 0)
            return (Span){ line.data + offsets[(size_t)2 * number], size };
    }
    return (Span){ line.data, 0 };
}

static int match_line(RegexReader *regex, Span line)
{
    uint64_t steps = MIN_STEPS + (uint64_t)line.size * STEPS_PER_BYTE;

    pcre2_set_match_limit(regex->match_context, (uint32_t)MIN(steps, UINT32_MAX));
    int result = pcre2_match(regex->pattern, (PCRE2_SPTR)line.data, line.size, 0,
                             PCRE2_NO_UTF_CHECK, regex->match, regex->match_context);
    if (result != PCRE2_ERROR_JIT_STACKLIMIT || regex->stack)
        return result;

    regex->stack = pcre2_jit_stack_create(MIN_STACK, MAX_STACK, NULL);
    pcre2_jit_stack_assign(regex->match_context, NULL, regex->stack);
    return regex->stack ? match_line(regex, line) : result;
}

static ParseResult regex_next(void *state, Fault **fault)
{
    RegexReader *regex = state;
    RecordBuilder *builder = &regex->context->builder;
    ParseResult parsed = lines_next(regex->context, fault);
    if (parsed != PARSE_RECORD || builder->fault)
        return parsed;

    Span line = builder->record.source;
    int result = match_line(regex, line);
    if (result == PCRE2_ERROR_NOMATCH) {
        fault_set(&builder->fault, FAULT_BAD_INPUT, "the line does not match the pattern");
    } else if (result < 0) {
        fault_set(&builder->fault, FAULT_BAD_INPUT, "the pattern backtracks too much on this line");
        fault_hint(&builder->fault, "make its repeats possessive, as in [^\"]*+");
        regex->context->ends_chunk = true;
    }
    for (guint i = 0; result >= 0 && i < regex->groups->len; i++) {
        const NamedGroup *group = &g_array_index(regex->groups, NamedGroup, i);
        builder_add_unquoted(builder, span_of(entry_name(group->entry)),
                             group_text(regex, group, line), regex->context->input.options);
    }
    return PARSE_RECORD;
}

const Format regex_format = {
    .name = "regex",
    .check = regex_check,
    .open = regex_open,
    .next = regex_next,
    .close = regex_close,
};
