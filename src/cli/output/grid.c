#include "src/cli/output/grid.h"

enum {
    PAGE_BYTES = 256 * 1024,
    WIDEST_PADDING = 60, /* one long value does not spread every row out */
    GAP = 2,
};

typedef struct {
    int width;
    bool has_numbers;
} AlignedColumn;

struct Grid {
    AlignedColumn *columns;
    guint count;
    GString *page; /* cells not yet printed, each ending in NUL */
    guint next_column;
    bool has_printed_heading;
};

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return width;
}

/* Control characters are spelt out, so that data can neither break rows nor drive the terminal. */
static void append_printable(GString *page, Span text)
{
    for (const char *at = text.data; at < text.data + text.size; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '\n' || character == '\t')
            g_string_append(page, character == '\n' ? "\\n" : "\\t");
        else if (g_unichar_iscntrl(character))
            g_string_append_printf(page, "\\x%02x", character);
        else
            g_string_append_unichar(page, character);
    }
}

/* Returns the cell after the row's last. */
static const char *print_row(const Grid *grid, const char *cell)
{
    int spaces_due = 0;
    for (guint i = 0; i < grid->count; i++, cell += strlen(cell) + 1) {
        const AlignedColumn *column = &grid->columns[i];
        int padding = MAX(column->width - width_of(cell), 0);
        int before = column->has_numbers ? padding : 0;
        spaces_due += before;
        if (*cell) {
            printf("%*s%s", spaces_due, "", cell);
            spaces_due = 0;
        }
        spaces_due += padding - before + GAP;
    }
    putchar('\n');
    return cell;
}

static void print_rule(const Grid *grid)
{
    for (guint i = 0; i < grid->count; i++) {
        g_autofree char *rule = g_strnfill(grid->columns[i].width, '-');
        printf("%*s%s", i > 0 ? GAP : 0, "", rule);
    }
    putchar('\n');
}

static void print_page(Grid *grid)
{
    for (const char *cell = grid->page->str; cell < grid->page->str + grid->page->len;) {
        cell = print_row(grid, cell);
        if (!grid->has_printed_heading)
            print_rule(grid);
        grid->has_printed_heading = true;
    }
    g_string_truncate(grid->page, 0);
}

Grid *grid_new(const char *const *headings)
{
    Grid *grid = g_new0(Grid, 1);
    grid->count = g_strv_length((char **)headings);
    grid->columns = g_new0(AlignedColumn, grid->count);
    grid->page = g_string_new(NULL);
    for (; *headings; headings++)
        grid_add_text(grid, *headings);
    return grid;
}

void grid_add(Grid *grid, Span text, bool is_number)
{
    size_t start = grid->page->len;
    append_printable(grid->page, text);
    int width = width_of(grid->page->str + start);
    g_string_append_c(grid->page, '\0');

    AlignedColumn *column = &grid->columns[grid->next_column];
    column->width = CLAMP(width, column->width, WIDEST_PADDING);
    column->has_numbers |= is_number;
    grid->next_column = (grid->next_column + 1) % grid->count;
    if (grid->next_column == 0 && grid->page->len >= PAGE_BYTES)
        print_page(grid);
}

void grid_add_text(Grid *grid, const char *text_or_null)
{
    grid_add(grid, span_of(text_or_null ? text_or_null : ""), false);
}

void grid_finish(Grid *grid)
{
    print_page(grid);
    g_free(grid->columns);
    g_string_free(grid->page, true);
    g_free(grid);
}
