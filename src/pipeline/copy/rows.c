#include "src/pipeline/copy/rows.h"

#include <inttypes.h>
#include <pthread.h>

#include "src/cli/output/progress.h"

enum {
    PIECE_BYTES = 6 * 1024 * 1024
};

typedef struct {
    const TableCopy *item;
    Endpoint *from;
    SessionRequest *write; /* of `piece` */
    GString *arriving;

    /* While `is_writing`, these and the target belong to the thread. */
    bool is_writing;
    pthread_t thread;
    GString *piece;
    Span body;
    Fault *fault;
    _Atomic int64_t written;
    atomic_bool has_written;
} RowTransfer;

static void *write_piece(void *data)
{
    RowTransfer *transfer = data;
    g_autoptr(Reply) reply =
        endpoint_send(transfer->from->other, transfer->write, &transfer->fault);

    if (reply)
        transfer->written += reply_records(reply);
    else if (transfer->fault->record)
        transfer->fault->record += transfer->written;
    transfer->has_written = true;
    return NULL;
}

static bool finish_piece(RowTransfer *transfer)
{
    if (transfer->is_writing)
        pthread_join(transfer->thread, NULL);
    transfer->is_writing = false;
    return !transfer->fault;
}

/* Hands over the first `size` bytes that have arrived. */
static bool start_piece(RowTransfer *transfer, size_t size)
{
    if (!finish_piece(transfer))
        return false;

    GString *piece = transfer->arriving;
    transfer->arriving = g_string_truncate(transfer->piece, 0);
    g_string_append_len(transfer->arriving, piece->str + size, (gssize)(piece->len - size));
    transfer->piece = piece;
    transfer->body = (Span){ piece->str, size };
    transfer->write->body = upload_of_span(&transfer->body);
    transfer->has_written = false;

    int error = pthread_create(&transfer->thread, NULL, write_piece, transfer);
    transfer->is_writing = error == 0;
    return transfer->is_writing || fault_set(&transfer->fault, FAULT_UNAVAILABLE,
                                             "cannot start a thread: %s", g_strerror(error));
}

static bool take_rows(void *context, Span bytes, Fault **fault)
{
    RowTransfer *transfer = context;
    const char *last_line_end = memrchr(bytes.data, '\n', bytes.size);
    size_t before = transfer->arriving->len;

    g_string_append_len(transfer->arriving, bytes.data, (gssize)bytes.size);
    return transfer->arriving->len < PIECE_BYTES || !last_line_end ||
           start_piece(transfer, before + (size_t)(last_line_end + 1 - bytes.data)) ||
           fault_set(fault, FAULT_UNAVAILABLE, "the target refused a write");
}

static void show_progress(RowTransfer *transfer)
{
    const TableCopy *item = transfer->item;

    if (item->source_rows == SIZE_UNKNOWN)
        observer_progress(&terminal_observer, "%s: %" PRId64 " rows", item->name,
                          (int64_t)transfer->written);
    else
        observer_progress(&terminal_observer, "%s: %" PRId64 " of %" PRId64 " rows", item->name,
                          (int64_t)transfer->written, item->source_rows);
}

static bool wait_for_rows(void *context, G_GNUC_UNUSED int64_t sent)
{
    RowTransfer *transfer = context;

    show_progress(transfer);
    if (transfer->is_writing && !transfer->has_written)
        return true;
    if (!finish_piece(transfer))
        return false;
    endpoint_keep_alive(transfer->from->other);
    return true;
}

static bool read_all(RowTransfer *transfer, Fault **fault)
{
    Span statement = span_of(transfer->item->select);
    g_autoptr(SessionRequest) request =
        endpoint_request(transfer->from, OPERATION_QUERY, &statement);

    option_values_set(request->options, "binary_format", "base64");
    option_values_set(request->options, "strict", "true");
    option_values_set(request->options, "cast", transfer->item->casts);
    request->receiver = (RowReceiver){ take_rows, transfer };
    request->ticker = (Ticker){ wait_for_rows, transfer };
    g_autoptr(Reply) reply = endpoint_send(transfer->from, request, fault);
    return reply != NULL;
}

bool copy_rows(TableCopy *item, Endpoint *from, const Arguments *arguments, bool upserts,
               Fault **fault)
{
    g_autoptr(SessionRequest) write = endpoint_write_request(from->other, item->name);
    client_add_options(arguments, write->options);
    option_values_set(write->options, "statement.type", upserts ? "upsert" : "insert");
    RowTransfer transfer = { item, from, write, g_string_new(NULL), .piece = g_string_new(NULL) };
    g_autoptr(Fault) unread = NULL;

    bool has_read = read_all(&transfer, &unread);
    if (finish_piece(&transfer) && has_read && transfer.arriving->len > 0) {
        /* The source has fallen silent, and must outlast this last piece. */
        endpoint_keep_other_alive_during(from->other, write);
        start_piece(&transfer, transfer.arriving->len);
        finish_piece(&transfer);
    }
    observer_end_progress(&terminal_observer);
    g_string_free(transfer.arriving, true);
    g_string_free(transfer.piece, true);

    if (transfer.fault || unread)
        return fault_pass(fault, transfer.fault ? transfer.fault : g_steal_pointer(&unread));
    if (item->source_rows == SIZE_UNKNOWN)
        item->source_rows = transfer.written;
    return transfer.written == item->source_rows ||
           fault_set(fault, FAULT_BAD_REQUEST, "%" PRId64 " of its %" PRId64 " rows arrived",
                     (int64_t)transfer.written, item->source_rows);
}
