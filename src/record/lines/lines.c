#include "src/record/lines/lines.h"

ParseResult lines_next(ReaderContext *context, Fault **fault)
{
    InputWindow *source = context->source;
    for (;;) {
        size_t end;
        if (!window_find_line_end(source, 0, &end, fault) || !window_check_size(source, end, fault))
            return PARSE_FAILED;
        Span unread = window_bytes(source);
        if (unread.size == 0)
            return PARSE_END;
        size_t size = 0;
        while (size < end && g_ascii_isspace(unread.data[size]))
            size++;
        bool blank = size == end;
        if (!blank)
            builder_begin(&context->builder,
                          (Span){ unread.data, end - (unread.data[end - 1] == '\r') },
                          window_line(source, 0));
        window_consume(source, MIN(end + 1, unread.size));
        if (!blank)
            return PARSE_RECORD;
    }
}
