/* Moves one table's rows in pieces, each written while the next is read. */
#include "src/pipeline/copy/internal.h"

#define POLL_INTERVAL (2 * G_TIME_SPAN_MILLISECOND)

enum {
    PIECE_BYTES = 6 * 1024 * 1024,
    BLOCK_BYTES = 64 * 1024,
};

typedef struct {
    DatabaseCopy *copy;
    TableCopy *table;
    GString *arriving;

    /* Rows that come after `arriving`, from `backlog_used` on. */
    Spool *backlog;
    int64_t backlog_used;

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
        transfer->table->written += reply_records(reply);
    else if (transfer->fault->record)
        transfer->fault->record += transfer->table->written;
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

static bool add_rows(RowTransfer *transfer, Span bytes, Fault **fault)
{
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

static bool is_writing(const RowTransfer *transfer)
{
    return transfer->writing && !future_is_done(transfer->writing);
}

static bool has_backlog(const RowTransfer *transfer)
{
    return transfer->backlog_used < spool_size(transfer->backlog);
}

static bool take_from_backlog(RowTransfer *transfer, Fault **fault)
{
    char block[BLOCK_BYTES];
    ssize_t count =
        spool_read(transfer->backlog, transfer->backlog_used, block, sizeof block, fault);

    transfer->backlog_used += MAX(count, 0);
    return count >= 0 && add_rows(transfer, (Span){ block, (size_t)count }, fault);
}

/* Waits until the target can take `size` more bytes, unless another job needs the source. */
static bool must_spill(const RowTransfer *transfer, size_t size)
{
    const SourceTurn *turn = transfer->copy->turn;

    for (; turn && transfer->arriving->len + size >= PIECE_BYTES && is_writing(transfer);
         g_usleep(POLL_INTERVAL)) {
        if (source_turn_is_awaited(turn))
            return true;
    }
    return false;
}

static bool receive_rows(void *context, Span bytes, Fault **fault)
{
    RowTransfer *transfer = context;

    while (has_backlog(transfer) && !must_spill(transfer, BLOCK_BYTES)) {
        if (!take_from_backlog(transfer, fault))
            return false;
    }
    if (has_backlog(transfer) || must_spill(transfer, bytes.size))
        return spool_append(transfer->backlog, bytes, fault);
    return add_rows(transfer, bytes, fault);
}

static bool tick_while_reading(void *context, G_GNUC_UNUSED int64_t sent)
{
    RowTransfer *transfer = context;

    copy_show_progress(transfer->copy);
    if (is_writing(transfer))
        return true;
    if (!finish_piece(transfer))
        return false;
    endpoint_keep_alive(&transfer->copy->to);
    return true;
}

OptionValues *copy_reading_options(const char *casts)
{
    OptionValues *options = option_values_new();

    option_values_set(options, "binary_format", "base64");
    option_values_set(options, "strict", "true");
    option_values_set(options, "cast", casts);
    return options;
}

static bool read_rows(RowTransfer *transfer, Fault **fault)
{
    g_autoptr(OptionValues) options = copy_reading_options(transfer->table->casts);
    RowReceiver receiver = { receive_rows, transfer };

    source_turn_take(transfer->copy->turn, &transfer->copy->to);
    SessionScope source = *endpoint_use(&transfer->copy->from);
    source.ticker = (Ticker){ tick_while_reading, transfer };
    bool has_read = session_query(&source, transfer->table->select, options, receiver, fault);
    source_turn_release(transfer->copy->turn);
    return has_read;
}

static bool drain_backlog(RowTransfer *transfer, Fault **fault)
{
    while (has_backlog(transfer)) {
        if (!take_from_backlog(transfer, fault))
            return false;
        copy_show_progress(transfer->copy);
        if (transfer->copy->to.other)
            endpoint_keep_alive(transfer->copy->to.other);
    }
    return true;
}

static OptionValues *options_for_writing(const CopySettings *settings, const TableCopy *table,
                                         const char *action)
{
    OptionValues *options = option_values_new();

    option_values_add_all(options, settings->write_options);
    option_values_set(options, "table", table->name);
    option_values_set(options, "schema", settings->to_schema);
    option_values_set(options, "ignore_defaults", "all");
    option_values_set(options, "stream", "true");
    option_values_set(options, "excess_digits", settings->may_round ? "round" : "fail");
    option_values_set(options, "binary_format", "base64");
    option_values_set(options, "statement.type", action);
    /* A cascade may have deleted the row already. */
    if (g_str_equal(action, "delete"))
        option_values_set(options, "no_match", "skip");
    return options;
}

/* Writes the rows of `spooled`, or if that is NULL the source's. */
static bool transfer_rows(DatabaseCopy *copy, TableCopy *table, Spool *spooled, const char *action,
                          Fault **fault)
{
    g_autoptr(OptionValues) options = options_for_writing(copy->settings, table, action);
    g_autoptr(Spool) overflow = spool_new(&unlimited_spool_space);
    g_autoptr(Fault) read_fault = NULL;
    RowTransfer transfer = { copy,
                             table,
                             .arriving = g_string_new(NULL),
                             .backlog = spooled ? spooled : overflow,
                             .target = copy->to.scope,
                             .options = options,
                             .piece = g_string_new(NULL) };

    table->written = 0;
    table->activity = ACTIVITY_WRITING;
    /* The source is busy while the pieces are written, except for the last. */
    transfer.target.ticker = (Ticker){ NULL };
    bool has_read =
        (spooled || read_rows(&transfer, &read_fault)) && drain_backlog(&transfer, &read_fault);
    if (finish_piece(&transfer) && has_read && transfer.arriving->len > 0) {
        transfer.target = *endpoint_use(&copy->to);
        cut_piece(&transfer, transfer.arriving->len);
        write_piece(&transfer);
    }
    table->activity = ACTIVITY_NONE;
    g_string_free(transfer.arriving, true);
    g_string_free(transfer.piece, true);

    if (transfer.fault || read_fault)
        return fault_pass(fault, transfer.fault ? transfer.fault : g_steal_pointer(&read_fault));
    return true;
}

bool copy_rows(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    bool upserts = copy->settings->existing == EXISTING_UPSERT && table->rows_before > 0;

    return transfer_rows(copy, table, NULL, upserts ? "upsert" : "insert", fault) &&
           table_copy_check_arrival(table, table->written, fault);
}

bool copy_spooled_rows(DatabaseCopy *copy, TableCopy *table, Spool *rows, const char *action,
                       Fault **fault)
{
    if (transfer_rows(copy, table, rows, action, fault))
        return true;
    (*fault)->record = 0; /* its place among these is no help */
    return false;
}
