/* Splits the input into lines, for the formats in which a line is a record. */
#include "src/record/format.h"

static bool is_blank(Span line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (!g_ascii_isspace(line.data[i]))
            return false;
    }
    return true;
}

/* A CR may be part of a line, so it ends one only in an input that has no LF at all. */
static bool find_line_end(ReaderContext *context, size_t *end, Fault **fault)
{
    InputWindow *window = context->window;

    if (!context->lines_end_in_cr) {
        if (!window_find_line_end(window, 0, end, fault))
            return false;
        context->lines_end_in_cr = *end == window_bytes(window).size &&
                                   window_line(window, 0) == 1 && !context->input.options->stream;
    }
    if (context->lines_end_in_cr) {
        Span unread = window_bytes(window);
        const char *cr = memchr(unread.data, '\r', unread.size);
        *end = cr ? (size_t)(cr - unread.data) : unread.size;
    }
    return true;
}

ParseResult lines_next(ReaderContext *context, Fault **fault)
{
    InputWindow *window = context->window;
    for (;;) {
        size_t end;
        if (!find_line_end(context, &end, fault) || !window_check_size(window, end, fault))
            return PARSE_FAILED;
        Span unread = window_bytes(window);
        if (unread.size == 0)
            return PARSE_END;
        bool blank = is_blank((Span){ unread.data, end });
        if (!blank)
            builder_begin(&context->builder,
                          (Span){ unread.data, end - (unread.data[end - 1] == '\r') },
                          window_line(window, 0));
        window_consume(window, MIN(end + 1, unread.size));
        if (!blank)
            return PARSE_RECORD;
    }
}

static ParseResult whole_line_next(void *state, Fault **fault)
{
    ReaderContext *context = state;
    RecordBuilder *builder = &context->builder;
    ParseResult parsed = lines_next(context, fault);

    if (parsed == PARSE_RECORD)
        builder_add(builder, span_of("line"), builder->record.source, VALUE_UNTYPED);
    return parsed;
}

const Format lines_format = {
    .name = "lines",
    .next = whole_line_next,
};
