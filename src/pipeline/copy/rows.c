/* Moves one table's rows in pieces, each written while the next is read. */
#include "src/pipeline/copy/raw_rows.h"

#define POLL_INTERVAL (2 * G_TIME_SPAN_MILLISECOND)

enum {
    PIECE_BYTES = 6 * 1024 * 1024,
    BLOCK_BYTES = 64 * 1024,
};

typedef struct {
    DatabaseCopy *copy;
    TableCopy *table;
    const RawRoute *raw; /* NULL for records */
    bool may_be_repeated;
    bool has_turn; /* at the source's transaction that the jobs share */
    GString *arriving;

    /* Rows that come after `arriving`, from `backlog_used` on. */
    Spool *backlog;
    int64_t backlog_used;

    /* While `writing` is set, the rest and the target's transaction belong to its thread. */
    Future *writing;
    SessionScope target;
    OptionValues *options;
    GString *piece;
    int64_t written;
    Fault *fault;
} RowTransfer;

static void write_piece(void *data)
{
    RowTransfer *transfer = data;
    SpanSource rows = span_source_of((Span){ transfer->piece->str, transfer->piece->len });
    g_autoptr(Reply) reply = (transfer->raw ? session_copy_in : session_write)(
        &transfer->target, transfer->options, &rows.source, &transfer->fault);

    if (reply) {
        transfer->written += reply_records(reply);
        transfer->table->written += reply_records(reply);
    } else if (transfer->fault->record) {
        transfer->fault->record += transfer->written;
    }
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

/* Stopping a query can cost the source its snapshot, which another attempt would need. */
static bool drops_rest(const RowTransfer *transfer)
{
    return !transfer->writing && transfer->fault && transfer->may_be_repeated &&
           transfer->has_turn && fault_blame(transfer->fault) != BLAME_CIRCUMSTANCE;
}

/* Of all that has arrived, up to the last row that ends in the `latest` bytes; or 0. */
static size_t size_of_whole_rows(const RowTransfer *transfer, size_t latest)
{
    const GString *rows = transfer->arriving;

    if (transfer->raw && transfer->raw->is_binary)
        return raw_whole_rows_size((Span){ rows->str, rows->len });
    const char *line_end = memrchr(rows->str + rows->len - latest, '\n', latest);
    return line_end ? (size_t)(line_end + 1 - rows->str) : 0;
}

static bool add_rows(RowTransfer *transfer, Span bytes, Fault **fault)
{
    if (drops_rest(transfer))
        return true;
    g_string_append_len(transfer->arriving, bytes.data, (gssize)bytes.size);

    bool is_full = transfer->arriving->len >= PIECE_BYTES;
    size_t size = is_full ? size_of_whole_rows(transfer, bytes.size) : 0;
    if (size == 0)
        return true;
    if (finish_piece(transfer)) {
        cut_piece(transfer, size);
        transfer->writing = thread_pool_start(write_piece, transfer, &transfer->fault);
    }
    return transfer->writing || drops_rest(transfer) ||
           fault_set(fault, FAULT_UNAVAILABLE, "the target refused a write");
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
    const SourceTurn *turn = transfer->has_turn ? transfer->copy->turn : NULL;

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
        return drops_rest(transfer);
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

/* Fails if the snapshot cannot be shared, or the source's pool has no connection to spare. */
static bool join_snapshot(const DatabaseCopy *copy, SessionScope *scope)
{
    g_autoptr(OptionValues) options = option_values_new();

    option_values_set(options, "read_only", "true");
    option_values_set(options, "snapshot", copy->snapshot);
    option_values_set(options, "max_wait", "0");
    g_autoptr(Reply) reply = copy->snapshot ? session_begin_with(scope, options, NULL) : NULL;
    return reply != NULL;
}

static bool read_rows(RowTransfer *transfer, const char *select, Fault **fault)
{
    DatabaseCopy *copy = transfer->copy;
    const RawRoute *raw = transfer->raw;
    g_autoptr(OptionValues) options =
        raw ? g_tree_ref(raw->reading) : copy_reading_options(transfer->table->casts);
    RowReceiver receiver = { receive_rows, transfer };
    SessionScope source = { copy->from.scope.session, .ticker = { tick_while_reading, transfer } };

    transfer->has_turn = source_turn_try(copy->turn);
    if (!transfer->has_turn && !join_snapshot(copy, &source)) {
        source_turn_take(copy->turn, &copy->to);
        transfer->has_turn = true;
    }
    if (transfer->has_turn)
        source.transaction = endpoint_use(&copy->from)->transaction;

    bool has_read = session_query(&source, raw ? raw->select : select, options, receiver, fault);
    source.ticker = (Ticker){ NULL };
    if (transfer->has_turn)
        source_turn_release(copy->turn);
    else
        session_rollback(&source);
    transfer->has_turn = false;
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
    option_values_set(options, "verbatim", table->is_verbatim ? "true" : NULL);
    option_values_set(options, "statement.type", action);
    /* A cascade may have deleted the row already. */
    if (g_str_equal(action, "delete"))
        option_values_set(options, "no_match", "skip");
    return options;
}

/* Writes the rows of the backlog, or if there is none those of `select`. */
static bool transfer_rows(RowTransfer *transfer, const char *select, Fault **fault)
{
    DatabaseCopy *copy = transfer->copy;
    g_autoptr(Spool) overflow = spool_new(&unlimited_spool_space);
    g_autoptr(Fault) read_fault = NULL;

    transfer->backlog = select ? overflow : transfer->backlog;
    transfer->arriving = g_string_new(NULL);
    transfer->piece = g_string_new(NULL);
    transfer->target = copy->to.scope;
    /* The source is busy while the pieces are written, except for the last. */
    transfer->target.ticker = (Ticker){ NULL };

    bool has_read = (!select || read_rows(transfer, select, &read_fault)) &&
                    drain_backlog(transfer, &read_fault);
    if (finish_piece(transfer) && has_read && transfer->arriving->len > 0) {
        transfer->target = *endpoint_use(&copy->to);
        cut_piece(transfer, transfer->arriving->len);
        write_piece(transfer);
    }
    g_string_free(transfer->arriving, true);
    g_string_free(transfer->piece, true);

    if (transfer->fault || read_fault)
        return fault_pass(fault, transfer->fault ? transfer->fault : g_steal_pointer(&read_fault));
    return true;
}

bool copy_rows(DatabaseCopy *copy, TableCopy *table, TableWrite *write, Fault **fault)
{
    bool upserts = copy->settings->existing == EXISTING_UPSERT && table->rows_before > 0;
    bool may_be_raw = !upserts && !write->avoids_raw && endpoint_is_postgres(&copy->from) &&
                      endpoint_is_postgres(&copy->to);
    g_autofree char *select =
        table->range_count ? ranges_select(table, write->range) : g_strdup(table->select);
    g_autoptr(RawRoute) raw = may_be_raw ? raw_route_find(copy, table, select, fault) : NULL;

    write->was_raw |= raw || *fault;
    if (*fault)
        return false;

    g_autoptr(OptionValues) options =
        raw ? g_tree_ref(raw->writing)
            : options_for_writing(copy->settings, table, upserts ? "upsert" : "insert");
    RowTransfer transfer = { copy, table, raw, write->was_raw || write->has_cycle,
                             .options = options };
    bool is_written = transfer_rows(&transfer, select, fault);
    write->written += transfer.written;
    return is_written &&
           (table->range_count || table_copy_check_arrival(table, transfer.written, fault));
}

bool copy_spooled_rows(DatabaseCopy *copy, TableCopy *table, Spool *rows, const char *action,
                       Fault **fault)
{
    g_autoptr(OptionValues) options = options_for_writing(copy->settings, table, action);
    RowTransfer transfer = { copy, table, .backlog = rows, .options = options };

    if (transfer_rows(&transfer, NULL, fault))
        return true;
    (*fault)->record = 0; /* its place among these is no help */
    return false;
}
