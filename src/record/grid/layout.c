#include "src/record/grid/layout.h"

#include <inttypes.h>

#include "src/record/grid/cell.h"
#include "src/record/grid/header_search.h"

void grid_layout_warn(GridLayout *layout, ReaderContext *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *before = context->traits.notice;
    context->traits.notice =
        arena_printf(layout->arena, "%s%s%s", before ? before : "", before ? "; " : "", text).data;
}

/* Rejects are read again under the same options, so the header must keep its line. */
static void set_prologue(GridLayout *layout, const GridSource *source, ReaderContext *context)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int64_t line = 1;
    if (source->first_line) {
        g_string_append_printf(text, "%s\n", source->first_line);
        line++;
    }
    if (layout->header_source.data) {
        for (; line < context->input.options->header_line; line++)
            g_string_append_c(text, '\n');
        g_string_append_len(text, layout->header_source.data, (gssize)layout->header_source.size);
        g_string_append_c(text, '\n');
    }
    if (text->len > 0)
        context->traits.prologue = arena_copy(layout->arena, (Span){ text->str, text->len }).data;
}

/* Likewise, skip_footer must find rows to pass over that are not rejects. */
static void set_epilogue(GridLayout *layout, ReaderContext *context)
{
    const InputOptions *options = context->input.options;
    if (options->skip_footer <= 0)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int64_t i = 0; i < options->skip_footer; i++)
        g_string_append(text, "footer\n");
    context->traits.epilogue = arena_copy(layout->arena, (Span){ text->str, text->len }).data;
}

static bool check_can_be_header(const GridRow *row, const Input *input, Fault **fault)
{
    if (row->source.size > MAX_NAMES_SIZE) {
        fault_set(fault, FAULT_TOO_LARGE, "the header is over %d bytes", MAX_NAMES_SIZE);
        return fault_hint(
            fault, "set format if this is not CSV, or header_line if this is not the header");
    }
    if (!check_field_count(row->count + row->surplus, input->limits, fault))
        return false;
    if (memchr(row->source.data, '\0', row->source.size) && !utf8_is_valid(row->source)) {
        fault_set(fault, FAULT_BAD_INPUT, "the input is not text");
        return fault_hint(fault, "set format to the one that it has, or encoding if it is text");
    }
    if (!check_utf8(row->source, row->line, fault))
        return false;
    return !row->fault || fault_pass(fault, fault_copy(row->fault));
}

static bool check_header(const GridRow *row, const Input *input, Fault **fault)
{
    if (check_can_be_header(row, input, fault))
        return true;
    if (fault && (*fault)->line == 0)
        (*fault)->line = row->line;
    return false;
}

static bool take_header(GridLayout *layout, RowQueue *queue, ReaderContext *context, Fault **fault)
{
    const GridRow *row = row_queue_take(queue);
    if (!check_header(row, &context->input, fault))
        return false;
    if (context->input.options->columns)
        grid_header_set_given(&layout->header, row, layout->arena);
    else
        grid_header_set_names(&layout->header, row, layout->arena);
    if (layout->header.renamed)
        grid_layout_warn(layout, context, "%s", layout->header.renamed);
    layout->header_source = arena_copy(layout->arena, row->source);
    layout->header_line = row->line;
    layout->is_padded =
        queue->source.is_padded && queue->source.is_padded(queue->source.state, row);
    return true;
}

static bool take_stated_header(GridLayout *layout, RowQueue *queue, ReaderContext *context,
                               Fault **fault)
{
    int64_t line = context->input.options->header_line;
    const GridRow *row;
    while ((row = row_queue_peek(queue, 0)) && row->line < line)
        row_queue_take(queue);
    if (row && row->line == line)
        return take_header(layout, queue, context, fault);
    if (!row && queue->fault)
        return fault_pass(fault, fault_copy(queue->fault));
    if (!row)
        return line == 1 ||
               fault_set(fault, FAULT_BAD_INPUT,
                         "header_line is %" PRId64 ", but the input ends before it", line);
    if (context->input.options->columns) {
        layout->header_source = span_of("");
        return true;
    }
    fault_set(fault, FAULT_BAD_INPUT, "header_line is %" PRId64 ", but that line is blank", line);
    return fault_hint(fault, "blank lines count; the next that is not is line %" PRId64, row->line);
}

static bool take_found_header(GridLayout *layout, RowQueue *queue, ReaderContext *context,
                              Fault **fault)
{
    const GridRow *first = row_queue_peek(queue, 0);
    if (!first)
        return true;
    size_t index;
    g_autoptr(Fault) doubt = NULL;
    if (!header_search(queue, &context->input, &index, &doubt)) {
        /* A row that cannot be read is the likelier cause. */
        if (!check_header(first, &context->input, fault))
            return false;
        return fault_pass(fault, queue->fault ? fault_copy(queue->fault) : g_steal_pointer(&doubt));
    }
    if (index > 0) {
        const GridCell *title = queue->source.is_sparse ? grid_row_first_filled(first) : NULL;
        grid_layout_warn(layout, context,
                         "the header is line %" PRId64 "; what is above it was passed over: %s",
                         row_queue_peek(queue, index)->line,
                         excerpt(title ? grid_cell_text(title) : first->source).text);
    }
    for (; index > 0; index--)
        row_queue_take(queue);
    return take_header(layout, queue, context, fault);
}

/* An input that was said to have no header may start with these very names. */
static bool take_header_if_stated_names(GridLayout *layout, RowQueue *queue, ReaderContext *context,
                                        Fault **fault)
{
    const GridRow *first = row_queue_peek(queue, 0);
    if (!first || grid_header_compare(&layout->header, first) != ROW_REPEATS_HEADER)
        return true;
    return take_header(layout, queue, context, fault);
}

bool grid_layout_read(GridLayout *layout, RowQueue *queue, ReaderContext *context, Fault **fault)
{
    const InputOptions *options = context->input.options;
    if (options->columns &&
        !grid_header_parse_columns(&layout->header, options->columns, layout->arena, fault))
        return false;

    bool is_read;
    if (options->header_line > 0)
        is_read = take_stated_header(layout, queue, context, fault);
    else if (options->columns)
        is_read = take_header_if_stated_names(layout, queue, context, fault);
    else
        is_read = take_found_header(layout, queue, context, fault);
    set_prologue(layout, &queue->source, context);
    set_epilogue(layout, context);
    return is_read;
}

bool grid_layout_allow_last_delimiter(GridLayout *layout, RowQueue *queue, ReaderContext *context)
{
    size_t width = layout->header.count;
    size_t count = row_queue_sample(queue);
    size_t alike = 0;
    for (size_t i = 0; i < count; i++) {
        const GridRow *row = row_queue_peek(queue, i);
        if (row->count < width || grid_header_compare(&layout->header, row) == ROW_REPEATS_HEADER)
            continue;
        if (row->count == width || row->cells[row->count - 1].value.size > 0)
            return false;
        alike += row->count == width + 1;
    }
    if (alike == 0)
        return false;

    grid_header_widen(&layout->header, width + 1, layout->arena);
    grid_layout_warn(layout, context, "the rows end in a delimiter that the header lacks");
    if (layout->header_source.data) {
        layout->header_source = arena_printf(layout->arena, "%s%c", layout->header_source.data,
                                             queue->source.delimiter);
        set_prologue(layout, &queue->source, context);
    }
    return true;
}
