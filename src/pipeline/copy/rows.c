#include "src/pipeline/copy/rows.h"

#include <inttypes.h>
#include <pthread.h>

#include "src/cli/output/progress.h"

enum {
    PIECE_BYTES = 6 * 1024 * 1024
};

typedef struct {
    const Item *item;
    Side *from;
    Request *write; /* of `piece` */
    GString *arriving;
    Progress progress;

    /* While `is_writing`, these and the target belong to the thread. */
    bool is_writing;
    pthread_t thread;
    GString *piece;
    Span body;
    Fault *fault;
    _Atomic int64_t written;
    atomic_bool has_written;
} Pump;

static void *write_piece(void *data)
{
    Pump *pump = data;
    g_autoptr(Reply) reply = side_send(pump->from->other, pump->write, &pump->fault);

    if (reply)
        pump->written += member_integer(reply_json(reply), "records");
    else if (pump->fault->record)
        pump->fault->record += pump->written;
    pump->has_written = true;
    return NULL;
}

static bool finish_piece(Pump *pump)
{
    if (pump->is_writing)
        pthread_join(pump->thread, NULL);
    pump->is_writing = false;
    return !pump->fault;
}

/* Hands over the first `size` bytes that have arrived. */
static bool start_piece(Pump *pump, size_t size)
{
    if (!finish_piece(pump))
        return false;

    GString *piece = pump->arriving;
    pump->arriving = g_string_truncate(pump->piece, 0);
    g_string_append_len(pump->arriving, piece->str + size, (gssize)(piece->len - size));
    pump->piece = piece;
    pump->body = (Span){ piece->str, size };
    pump->write->body = upload_of_span(&pump->body);
    pump->has_written = false;

    int error = pthread_create(&pump->thread, NULL, write_piece, pump);
    pump->is_writing = error == 0;
    return pump->is_writing || fault_set(&pump->fault, FAULT_UNAVAILABLE,
                                         "cannot start a thread: %s", g_strerror(error));
}

static bool take_rows(void *context, Span bytes, Fault **fault)
{
    Pump *pump = context;
    const char *last_line_end = memrchr(bytes.data, '\n', bytes.size);
    size_t before = pump->arriving->len;

    g_string_append_len(pump->arriving, bytes.data, (gssize)bytes.size);
    return pump->arriving->len < PIECE_BYTES || !last_line_end ||
           start_piece(pump, before + (size_t)(last_line_end + 1 - bytes.data)) ||
           fault_set(fault, FAULT_UNAVAILABLE, "the target refused a write");
}

static void show_progress(Pump *pump)
{
    const Item *item = pump->item;

    if (!progress_is_due(&pump->progress))
        return;
    if (item->source_rows == SIZE_UNKNOWN)
        say_in_passing("%s: %" PRId64 " rows", item->name, (int64_t)pump->written);
    else
        say_in_passing("%s: %" PRId64 " of %" PRId64 " rows", item->name, (int64_t)pump->written,
                       item->source_rows);
}

static bool wait_for_rows(void *context, G_GNUC_UNUSED int64_t sent)
{
    Pump *pump = context;

    show_progress(pump);
    if (pump->is_writing && !pump->has_written)
        return true;
    if (!finish_piece(pump))
        return false;
    side_keep_alive(pump->from->other);
    return true;
}

static bool read_all(Pump *pump, Fault **fault)
{
    Span statement = span_of(pump->item->select);
    g_autoptr(Request) request = side_request(pump->from, "/v1/query", &statement);

    request_set(request, "binary_format", "base64");
    request_set(request, "strict", "true");
    request_set(request, "cast", pump->item->casts);
    request->reads_only = true;
    request->context = pump;
    request->receive = take_rows;
    request->tick = wait_for_rows;
    g_autoptr(Reply) reply = side_send(pump->from, request, fault);
    return reply != NULL;
}

bool copy_rows(Item *item, Side *from, const Arguments *arguments, bool upserts, Fault **fault)
{
    g_autoptr(Request) write = side_write_request(from->other, item->name);
    request_set_flags(write, arguments);
    request_set(write, "statement.type", upserts ? "upsert" : "insert");
    Pump pump = { item, from, write, g_string_new(NULL), .piece = g_string_new(NULL) };
    g_autoptr(Fault) unread = NULL;

    bool has_read = read_all(&pump, &unread);
    if (finish_piece(&pump) && has_read && pump.arriving->len > 0) {
        /* The source has fallen silent, and must outlast this last piece. */
        side_mind_other(from->other, write);
        start_piece(&pump, pump.arriving->len);
        finish_piece(&pump);
    }
    unsay();
    g_string_free(pump.arriving, true);
    g_string_free(pump.piece, true);

    if (pump.fault || unread)
        return fault_pass(fault, pump.fault ? pump.fault : g_steal_pointer(&unread));
    if (item->source_rows == SIZE_UNKNOWN)
        item->source_rows = pump.written;
    return pump.written == item->source_rows ||
           fault_set(fault, FAULT_BAD_REQUEST, "%" PRId64 " of its %" PRId64 " rows arrived",
                     (int64_t)pump.written, item->source_rows);
}
