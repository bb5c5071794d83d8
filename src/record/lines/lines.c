/* Splits the input into lines, for the formats in which a line is a record. */
#include "src/record/format.h"

ParseResult lines_next(ReaderContext *context, Fault **fault)
{
    InputWindow *window = context->window;
    for (;;) {
        size_t end;
        if (!window_find_line_end(window, 0, &end, fault) || !window_check_size(window, end, fault))
            return PARSE_FAILED;
        Span unread = window_bytes(window);
        if (unread.size == 0)
            return PARSE_END;
        bool blank = strspn(unread.data, " \t\f\r") >= end;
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
