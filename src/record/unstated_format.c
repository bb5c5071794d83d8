#include "src/record/unstated_format.h"

#include "src/core/text.h"

enum {
    HEAD_SIZE = 4096
};

bool unstated_format_may_have_tabs(const InputOptions *options)
{
    if (options->format || !options->file_name || options->stream)
        return false;
    g_autofree char *stem = compression_strip_suffix(options->file_name);
    const char *dot = strrchr(stem, '.');
    return dot && g_ascii_strcasecmp(dot, ".txt") == 0;
}

static bool may_start_json(Span text)
{
    text = span_trim(text);
    return text.size == 0 || *text.data == '{' || *text.data == '[';
}

bool unstated_format_has_tabs(InputWindow *window)
{
    window_fill(window, HEAD_SIZE, NULL);
    Span head = window_bytes(window);
    return head.data[strcspn(head.data, "\t\r\n")] == '\t' && !may_start_json(head);
}

void unstated_format_hint(Span text, Fault **fault)
{
    if (!fault || !*fault || (*fault)->code != FAULT_BAD_INPUT || may_start_json(text))
        return;
    fault_hint(fault, "the input was read as JSON; set format to the one that it has, such as "
                      "format=csv");
}
