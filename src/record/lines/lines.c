#include "src/record/lines/lines.h"

Step lines_next(Reading *reading, Fault **fault)
{
    Source *source = reading->source;
    for (;;) {
        size_t end;
        if (!source_find_line_end(source, 0, &end, fault) || !source_check_size(source, end, fault))
            return STEP_FAILED;
        Span window = source_window(source);
        if (window.size == 0)
            return STEP_END;
        size_t size = 0;
        while (size < end && g_ascii_isspace(window.data[size]))
            size++;
        bool blank = size == end;
        if (!blank)
            draft_begin(&reading->draft,
                        (Span){ window.data, end - (window.data[end - 1] == '\r') },
                        source_line(source, 0));
        source_take(source, MIN(end + 1, window.size));
        if (!blank)
            return STEP_RECORD;
    }
}
