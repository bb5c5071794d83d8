/* Each line is a record, and the named groups of a regular expression or of Grok are its fields. */
#include "src/core/json_scan.h"
#include "src/record/format.h"
#include "src/record/lines/line_pattern.h"

enum {
    /* Limits for one line: backtracking steps, and the stack that they need. */
    MIN_STEPS = 10000000,
    STEPS_PER_BYTE = 100,
    MIN_STACK = 32 * 1024,
    MAX_STACK = 64 * 1024 * 1024,
};

typedef struct {
    ReaderContext *context;
    PatternSyntax syntax;
    LinePattern *pattern;
    pcre2_match_data *match;
    pcre2_match_context *match_context;
    pcre2_jit_stack *stack; /* NULL until a line needs more than the usual one */
} RegexReader;

static bool regex_check(const InputOptions *options, Fault **fault)
{
    g_autoptr(LinePattern) pattern = line_pattern_get(PATTERN_REGEX, options, fault);
    return pattern != NULL;
}

static bool grok_check(const InputOptions *options, Fault **fault)
{
    g_autoptr(LinePattern) pattern = line_pattern_get(PATTERN_GROK, options, fault);
    return pattern != NULL;
}

static RegexReader *reader_new(ReaderContext *context, PatternSyntax syntax)
{
    RegexReader *regex = g_new(RegexReader, 1);
    *regex = (RegexReader){ context, syntax };
    regex->pattern = line_pattern_get(syntax, context->input.options, NULL);
    regex->match = pcre2_match_data_create_from_pattern(regex->pattern->code, NULL);
    regex->match_context = pcre2_match_context_create(NULL);
    pcre2_set_heap_limit(regex->match_context, MAX_STACK / 1024);
    return regex;
}

static void *regex_open(ReaderContext *context)
{
    return reader_new(context, PATTERN_REGEX);
}

static void *grok_open(ReaderContext *context)
{
    return reader_new(context, PATTERN_GROK);
}

static void regex_close(void *state)
{
    RegexReader *regex = state;
    pcre2_jit_stack_free(regex->stack);
    pcre2_match_context_free(regex->match_context);
    pcre2_match_data_free(regex->match);
    line_pattern_unref(regex->pattern);
    g_free(regex);
}

/* Without data, if the group took no part in the match. */
static Span group_text(const RegexReader *regex, const FieldGroup *group, Span line)
{
    const size_t *offsets = pcre2_get_ovector_pointer(regex->match);
    size_t size;

    if (pcre2_substring_length_bynumber(regex->match, group->number, &size) != 0)
        return (Span){ 0 };
    return (Span){ line.data + offsets[(size_t)2 * group->number], size };
}

/* In JSON's grammar, which has no plus sign, no leading zeros and no bare point. */
static Span respell_number(Span text, Arena *arena)
{
    char *start = arena_alloc(arena, text.size + sizeof "0");
    char *out = start;
    const char *at = text.data;
    const char *end = at + text.size;

    if (*at == '-')
        *out++ = '-';
    at += *at == '-' || *at == '+';
    while (end - at > 1 && *at == '0' && g_ascii_isdigit(at[1]))
        at++;
    if (at < end && *at == '.')
        *out++ = '0';
    out = mempcpy(out, at, (size_t)(end - at));
    *out = '\0';
    return (Span){ start, (size_t)(out - start) };
}

/* The last field holds the text that its group took, and becomes a number. */
static void convert_to_number(RecordBuilder *builder, const char *name, CaptureType type)
{
    Value *value = &builder->values[builder->count - 1];
    if (value->kind == VALUE_NULL || span_equal(value_span(*value), span_of("-"))) {
        value->kind = VALUE_NULL;
        return;
    }
    Span number = respell_number(value_span(*value), builder->arena);
    JsonToken token;
    if (json_parse(number, 0, &token, NULL) && token.kind == VALUE_NUMBER &&
        (type == CAPTURE_FLOAT || !strpbrk(number.data, ".eE"))) {
        *value = value_of(token.text, VALUE_NUMBER);
        return;
    }
    fault_set(&builder->fault, FAULT_BAD_VALUE, "the field %s is to be %s, but is %s", QUOTED(name),
              type == CAPTURE_FLOAT ? "a number" : "an integer", excerpt(value_span(*value)).text);
}

/* Of groups that share a name, the first that matched counts. Grok's others must agree with it. */
static void add_field(const RegexReader *regex, const PatternField *field, Span line)
{
    RecordBuilder *builder = &regex->context->builder;
    const FieldGroup *chosen = NULL;
    Span text = { line.data, 0 };

    for (guint i = 0; i < field->groups->len; i++) {
        const FieldGroup *group = &g_array_index(field->groups, FieldGroup, i);
        Span taken = group_text(regex, group, line);
        if (taken.data && !chosen) {
            chosen = group;
            text = taken;
        } else if (taken.size > 0 && regex->syntax == PATTERN_GROK && !span_equal(taken, text)) {
            fault_set(&builder->fault, FAULT_BAD_INPUT, "the pattern gives the field %s two values",
                      QUOTED(field->name));
            fault_hint(&builder->fault, "give one of them another name");
        }
    }
    guint count = builder->count;
    CaptureType type = chosen ? chosen->type : CAPTURE_UNTYPED;
    builder_add_unquoted_as(builder, span_of(field->name), text,
                            type == CAPTURE_STRING ? VALUE_STRING : VALUE_UNTYPED,
                            regex->context->input.options);
    if ((type == CAPTURE_INTEGER || type == CAPTURE_FLOAT) && builder->count > count)
        convert_to_number(builder, field->name, type);
}

static int match_line(RegexReader *regex, Span line)
{
    uint64_t steps = MIN_STEPS + (uint64_t)line.size * STEPS_PER_BYTE;

    pcre2_set_match_limit(regex->match_context, (uint32_t)MIN(steps, UINT32_MAX));
    int result = pcre2_match(regex->pattern->code, (PCRE2_SPTR)line.data, line.size, 0,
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
    for (guint i = 0; !builder->fault && i < regex->pattern->fields->len; i++)
        add_field(regex, regex->pattern->fields->pdata[i], line);
    return PARSE_RECORD;
}

const Format regex_format = {
    .name = "regex",
    .check = regex_check,
    .open = regex_open,
    .next = regex_next,
    .close = regex_close,
};

const Format grok_format = {
    .name = "grok",
    .check = grok_check,
    .open = grok_open,
    .next = regex_next,
    .close = regex_close,
};
