/*
 * One byte picks the server and the job. The rest is either all that the server replies to a query,
 * or a nested type, a line break and a value for it.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "pool/driver/hive/nested.h"
#include "pool/driver/hive/nested_query.h"
#include "src/core/json_scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool check_row(G_GNUC_UNUSED RowSink *sink, const Cell *cells, guint count,
                      G_GNUC_UNUSED Fault **fault)
{
    for (guint i = 0; i < count; i++) {
        if (!cells[i].data)
            continue;
        g_autofree char *text = g_strndup(cells[i].data, cells[i].size);
        g_assert(cells[i].kind != TYPE_JSON || json_is_valid(cell_span(cells[i])));
        g_assert(cells[i].kind != TYPE_INTEGER ||
                 g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, NULL, NULL));
    }
    return true;
}

static void read_replies(Span replies, bool is_spark, bool is_framed)
{
    int ends[2];
    g_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    g_assert(write(ends[1], replies.data, replies.size) >= 0);
    shutdown(ends[1], SHUT_WR);

    g_autoptr(GString) session = g_string_new(NULL);
    g_autoptr(Fault) fault = NULL;
    /* Nobody reads the calls, so a long talk ends at the deadline. */
    Hive hive = { .base.deadline = g_get_monotonic_time() + G_TIME_SPAN_SECOND / 10,
                  .wire = { &hive.base, ends[0], .is_framed = is_framed },
                  .session = session,
                  .is_spark = is_spark };
    RowSink sink = { .row = check_row };
    int64_t count;
    g_assert(hive_execute_exactly(&hive, "SELECT 1", true, &sink, &count, &fault) == !fault);
    hive_wire_close(&hive.wire);
    close(ends[1]);
}

static void write_nested(Span input, bool is_spark)
{
    const char *line_end = memchr(input.data, '\n', input.size);
    if (!line_end)
        return;
    g_autofree char *name = g_strndup(input.data, line_end - input.data);
    g_autoptr(NestedType) type = nested_type_parse(name, is_spark);
    Span document = { line_end + 1, input.size - (size_t)(line_end + 1 - input.data) };
    if (!type || !g_utf8_validate_len(document.data, document.size, NULL))
        return;

    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) times = g_string_new(NULL);
    if (is_spark && nested_append_for_spark(text, type, document) &&
        g_utf8_validate(name, -1, NULL))
        g_assert(json_is_valid((Span){ text->str, text->len }));
    if (!is_spark && nested_append_for_hive(text, type, document, times)) {
        g_assert(!memchr(text->str, '\n', text->len));
        /* They go into SQL as they are. */
        g_assert(strspn(times->str, G_CSET_DIGITS "-: .,") == times->len);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 1)
        return 0;

    Span rest = { (const char *)data + 1, size - 1 };
    if (data[0] & 4)
        write_nested(rest, data[0] & 1);
    else
        read_replies(rest, data[0] & 1, data[0] & 2);
    return 0;
}
