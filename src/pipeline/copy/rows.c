/* Moves one table's rows in pieces, each written while the next is read. */
#include <inttypes.h>

#include "src/pipeline/copy/internal.h"

enum {
    PIECE_BYTES = 6 * 1024 * 1024
};

typedef struct {
    DatabaseCopy *copy;
    const TableCopy *table;
    GString *arriving;
    _Atomic int64_t written;

    /* While `writing` is set, the rest and the target's transaction belong to its thread. */
    Future *writing;
    SessionScope target;
    OptionValues *options;
    GString *piece;
    Fault *fault;
} RowTransfer;

static void write_piece(void *data)
{
    RowTransfer *transfer = data;
    SpanSource rows = span_source_of((Span){ transfer->piece->str, transfer->piece->len });
    g_autoptr(Reply) reply =
        session_write(&transfer->target, transfer->options, &rows.source, &transfer->fault);

    if (reply)
        transfer->written += reply_records(reply);
    else if (transfer->fault->record)
        transfer->fault->record += transfer->written;
}

/* Waits for the piece that is being written, if any. False if a write has failed. */
static bool finish_piece(RowTransfer *transfer)
{
    if (transfer->writing) {
        future_join(g_steal_pointer(&transfer->writing));
        transfer->copy->to.last_used = g_get_monotonic_time();
    }
    return !transfer->fault;
}

/* Makes a piece of the first `size` bytes that have arrived. */
static void cut_piece(RowTransfer *transfer, size_t size)
{
    GString *piece = transfer->arriving;

    transfer->arriving = g_string_truncate(transfer->piece, 0);
    g_string_append_len(transfer->arriving, piece->str + size, (gssize)(piece->len - size));
    transfer->piece = g_string_truncate(piece, size);
}

static bool receive_rows(void *context, Span bytes, Fault **fault)
{
    RowTransfer *transfer = context;
    const char *last_line_end = memrchr(bytes.data, '\n', bytes.size);
    size_t before = transfer->arriving->len;

    g_string_append_len(transfer->arriving, bytes.data, (gssize)bytes.size);
    if (transfer->arriving->len < PIECE_BYTES || !last_line_end)
        return true;
    if (finish_piece(transfer)) {
        cut_piece(transfer, before + (size_t)(last_line_end + 1 - bytes.data));
        transfer->writing = thread_pool_start(write_piece, transfer, &transfer->fault);
    }
    return transfer->writing || fault_set(fault, FAULT_UNAVAILABLE, "the target refused a write");
}

static void report_progress(const RowTransfer *transfer)
{
    const TableCopy *table = transfer->table;
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "%s: %" PRId64, table->name, (int64_t)transfer->written);
    if (table->source_rows != ROWS_UNKNOWN)
        g_string_append_printf(text, " of %" PRId64, table->source_rows);
    transfer->copy->settings->observer->progress(g_string_append(text, " rows")->str);
}

static bool tick_while_reading(void *context, G_GNUC_UNUSED int64_t sent)
{
    RowTransfer *transfer = context;

    report_progress(transfer);
    if (transfer->writing && !future_is_done(transfer->writing))
        return true;
    if (!finish_piece(transfer))
        return false;
    endpoint_keep_alive(&transfer->copy->to);
    return true;
}

static bool read_rows(RowTransfer *transfer, Fault **fault)
{
    g_autoptr(OptionValues) options = option_values_new();
    SessionScope source = *endpoint_use(&transfer->copy->from);
    RowReceiver receiver = { receive_rows, transfer };

    source.ticker = (Ticker){ tick_while_reading, transfer };
    option_values_set(options, "binary_format", "base64");
    option_values_set(options, "strict", "true");
    option_values_set(options, "cast", transfer->table->casts);
    return session_query(&source, transfer->table->select, options, receiver, fault);
}

static OptionValues *options_for_writing(const CopySettings *settings, const TableCopy *table)
{
    OptionValues *options = option_values_new();
    bool upserts = settings->existing == EXISTING_UPSERT && table->rows_before > 0;

    option_values_add_all(options, settings->write_options);
    option_values_set(options, "table", table->name);
    option_values_set(options, "schema", settings->to_schema);
    option_values_set(options, "ignore_defaults", "all");
    option_values_set(options, "stream", "true");
    option_values_set(options, "excess_digits", settings->may_round ? "round" : "fail");
    option_values_set(options, "binary_format", "base64");
    option_values_set(options, "statement.type", upserts ? "upsert" : "insert");
    return options;
}

bool copy_rows(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    g_autoptr(OptionValues) options = options_for_writing(copy->settings, table);
    g_autoptr(Fault) read_fault = NULL;
    RowTransfer transfer = { copy,
                             table,
                             .arriving = g_string_new(NULL),
                             .target = copy->to.scope,
                             .options = options,
                             .piece = g_string_new(NULL) };

    /* The source is busy while the pieces are written, except for the last. */
    transfer.target.ticker = (Ticker){ NULL };
    bool has_read = read_rows(&transfer, &read_fault);
    if (finish_piece(&transfer) && has_read && transfer.arriving->len > 0) {
        transfer.target = *endpoint_use(&copy->to);
        cut_piece(&transfer, transfer.arriving->len);
        write_piece(&transfer);
    }
    copy->settings->observer->progress(NULL);
    g_string_free(transfer.arriving, true);
    g_string_free(transfer.piece, true);

    if (transfer.fault || read_fault)
        return fault_pass(fault, transfer.fault ? transfer.fault : g_steal_pointer(&read_fault));
    if (table->source_rows == ROWS_UNKNOWN)
        table->source_rows = transfer.written;
    return transfer.written == table->source_rows ||
           fault_set(fault, FAULT_BAD_REQUEST, "%" PRId64 " of its %" PRId64 " rows arrived",
                     (int64_t)transfer.written, table->source_rows);
}
