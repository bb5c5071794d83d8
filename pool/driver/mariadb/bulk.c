#include "pool/driver/mariadb/bulk.h"

#include "pool/driver/mariadb/parameters.h"
#include "pool/driver/mariadb/run.h"
#include "pool/driver/mariadb/wire.h"

enum {
    SLICE_BYTES = 128 * 1024,
    /* The server waits while the first slice is made, and works while the others are. */
    FIRST_SLICE_BYTES = 16 * 1024,
    LONG_BULK_ROWS = 1000,
    MAX_PARAMETERS = 65535,
    /* A list's length is a power of two, so that a few prepared statements serve every count. */
    MAX_LIST_ROWS = 512,
    MARIADB_WITH_ROW_NUMBER = 100700,
};

/* One change's rows on their way to the server. */
typedef struct {
    Mariadb *maria;
    const Change *change;
    Bulk *bulk;
    const Statement *single; /* the statement for one row */
    bool as_array;
} BulkLoad;

/* The rows that go in one execution. */
typedef struct {
    size_t first, count;
    size_t sent;          /* 2 where a lone row is sent twice */
    MYSQL_STMT *prepared; /* NULL until it has been started */
} BulkSlice;

/* ON DUPLICATE KEY builds a whole new row first, and numbers it if it is given NULL. */
static bool can_try_as_insert(const Change *change)
{
    for (guint cell = change->key_count; cell < change->column_count; cell++) {
        if (change->columns[cell]->identity)
            return false;
    }
    return change_fills_required_columns(change);
}

static bool may_skip_row(const Change *change)
{
    return change->action == ACTION_INSERT_IGNORE ||
           (change->action == ACTION_UPSERT && change->version != NO_VERSION);
}

Statement *mariadb_native_upsert(Connection *connection, const Change *change)
{
    const Mariadb *maria = mariadb_of(connection);

    if (change->returning_count || change->table->nontransactional || change->table->is_view)
        return NULL;
    /* A row that ON DUPLICATE KEY leaves alone counts as found, so skipping would not show. */
    if (!may_skip_row(change) && !change_is_seen_by_triggers(change) &&
        change_is_keyed_uniquely(change) && can_try_as_insert(change))
        return mariadb_bulk_statement(maria, change, 1);
    return maria->is_mariadb ? mariadb_probing_upsert(maria, change) : NULL;
}

bool mariadb_can_bulk(Connection *connection, const Change *change)
{
    const Mariadb *maria = mariadb_of(connection);

    if (change->column_count == 0 || change->table->nontransactional)
        return false;
    /* ON DUPLICATE KEY fires the triggers of an update even for a row that it leaves alone. */
    if (change->table->has_triggers && may_skip_row(change))
        return false;
    if (!maria->is_mariadb && change->action == ACTION_DELETE)
        return false;
    if (!maria->binds_arrays && (change->action == ACTION_UPDATE || change->version != NO_VERSION))
        return false;
    return (change->action != ACTION_UPSERT && change->action != ACTION_INSERT_IGNORE) ||
           can_try_as_insert(change);
}

bool mariadb_bulk_can_keep_order(Connection *connection, const Change *change)
{
    const Table *table = change->table;

    /* With versions, all the new rows go in before any of the others is updated. */
    if (change->action == ACTION_UPSERT && change->version != NO_VERSION)
        return table->keys->len == 1 && !table->has_other_exclusions;
    /* An IN list is read in the order of the index. */
    return mariadb_of(connection)->binds_arrays || change->action != ACTION_DELETE;
}

/* MariaDB runs a whole DELETE for each row of an array, which costs more than one long IN list. */
static bool goes_as_array(const Mariadb *maria, const Change *change, bool in_order)
{
    return maria->binds_arrays && (change->action != ACTION_DELETE || change->key_count > 1 ||
                                   change->version != NO_VERSION || in_order);
}

/* Has at least one row, if any is left. */
static BulkSlice slice_from(const BulkLoad *load, size_t first)
{
    const Cell *const *rows = load->bulk->rows + first;
    size_t available = load->bulk->row_count - first;
    bool starts_long_bulk = first == 0 && load->as_array && available >= LONG_BULK_ROWS;
    size_t room =
        MIN(starts_long_bulk ? FIRST_SLICE_BYTES : SLICE_BYTES, load->maria->max_packet / 2);
    size_t count = 0;

    if (!load->as_array)
        available =
            MIN(available, MIN(MAX_LIST_ROWS, MAX_PARAMETERS / load->single->parameter_count));
    for (size_t bytes = 0; count < available; count++) {
        bytes += mariadb_bound_size(load->single, rows[count]);
        if (bytes > room && count > 0)
            break;
    }
    if (!load->as_array && count > 0)
        count = (size_t)1 << (g_bit_storage(count) - 1);
    /* Duplicates are counted only among several rows. So a lone row is sent twice. */
    bool needs_twin = load->change->action == ACTION_INSERT_IGNORE && count == 1;
    return (BulkSlice){ first, count, count + needs_twin };
}

/* The server says "Records: 3  Duplicates: 1  Warnings: 0", in the language that it is set to. */
static bool count_new_rows(const Mariadb *maria, size_t sent, int64_t *count, Fault **fault)
{
    const char *info = mysql_info(maria->mysql);
    const char *first = info ? strchr(info, ':') : NULL;
    const char *second = first ? strchr(first + 1, ':') : NULL;

    if (!second)
        return fault_set(fault, FAULT_BAD_VALUE, "the server did not count the duplicates");
    *count = (int64_t)sent - g_ascii_strtoll(second + 1, NULL, 10);
    return true;
}

static bool start_slice(const BulkLoad *load, BulkSlice *slice, Fault **fault)
{
    Mariadb *maria = load->maria;
    const Cell *const *rows = load->bulk->rows + slice->first;
    const Cell *twins[] = { rows[0], rows[0] };

    if (slice->count == 1) {
        rows = twins;
        if (!mariadb_check_size(maria, slice->sent * mariadb_bound_size(load->single, rows[0]),
                                fault))
            return false;
    }

    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Statement) listed =
        load->as_array ? NULL : mariadb_bulk_statement(maria, load->change, slice->sent);
    MYSQL_STMT *prepared = mariadb_prepare(maria, listed ? listed : load->single, fault);
    if (!prepared)
        return false;
    if (listed)
        mariadb_bind_rows(prepared, listed, rows, slice->sent, arena);
    else
        mariadb_bind_array(prepared, load->single, rows, slice->sent, arena);
    slice->prepared = prepared;
    return mariadb_start(maria, prepared, fault);
}

static bool finish_slice(const BulkLoad *load, const BulkSlice *slice, Fault **fault)
{
    Mariadb *maria = load->maria;
    Action action = load->change->action;
    Call call = { 0 };

    if (!mariadb_finish(maria, slice->prepared, &call, fault))
        return false;
    if (mysql_warning_count(maria->mysql) > 0)
        return fault_set(fault, FAULT_BAD_VALUE, "the server warned of a value among the rows");
    if (action == ACTION_INSERT_IGNORE && !count_new_rows(maria, slice->sent, &call.count, fault))
        return false;
    load->bulk->written += action == ACTION_UPSERT ? (int64_t)slice->count : call.count;
    return true;
}

/* The row, from 1, at which the last statement failed with `fault`; 0 if the server cannot say. */
static size_t failed_row(Mariadb *maria, const Fault *fault)
{
    static const char marker[] = " at row ";
    const char *named = g_strrstr(fault->message, marker);

    if (named)
        return g_ascii_strtoull(named + strlen(marker), NULL, 10);
    if (!maria->is_mariadb || mysql_get_server_version(maria->mysql) < MARIADB_WITH_ROW_NUMBER ||
        fault_blame(fault) != BLAME_DATA)
        return 0;

    g_autoptr(Rows) rows = mariadb_fetch(
        maria, "GET DIAGNOSTICS CONDITION 1 @penstock_row = ROW_NUMBER; SELECT @penstock_row",
        NULL);
    return rows && rows->len ? g_ascii_strtoull(rows_at(rows, 0)[0], NULL, 10) : 0;
}

static bool fail_at(const BulkLoad *load, const BulkSlice *slice, const BulkSlice *next,
                    Fault *cause, Fault **fault)
{
    mariadb_recover(load->maria, load->single, cause, &next->prepared, next->prepared ? 1 : 0);
    if (load->change->action == ACTION_INSERT && !next->prepared) {
        size_t row = failed_row(load->maria, cause);
        if (row >= 1 && row <= slice->count)
            load->bulk->suspect = slice->first + row - 1;
    }
    return fault_pass(fault, cause);
}

static bool send_rows(Mariadb *maria, const Change *change, Bulk *bulk, Fault **fault)
{
    g_autoptr(Statement) single = mariadb_bulk_statement(maria, change, 1);
    const BulkLoad load = { maria, change, bulk, single,
                            goes_as_array(maria, change, bulk->in_order) };

    bulk->written = 0;
    for (BulkSlice slice = slice_from(&load, 0), next; slice.count > 0; slice = next) {
        Fault *cause = NULL;

        if (!slice.prepared && !start_slice(&load, &slice, fault))
            return false;
        next = slice_from(&load, slice.first + slice.count);
        /* Sent ahead, so that the server never waits. It is prepared already, and fits. */
        if (load.as_array && next.count > 1 && !start_slice(&load, &next, fault)) {
            mariadb_abandon(maria);
            return false;
        }
        if (!finish_slice(&load, &slice, &cause))
            return fail_at(&load, &slice, &next, cause, fault);
    }
    return true;
}

/* Close enough to an index's order. */
static int by_first_key(const void *left, const void *right)
{
    return cell_compare(**(const Cell *const *)left, **(const Cell *const *)right);
}

static bool send_changes(Mariadb *maria, const Bulk *bulk, int64_t *written, Fault **fault)
{
    g_autofree const Cell **rows = g_memdup2(bulk->rows, bulk->row_count * sizeof *rows);
    Bulk sorted = { bulk->change, rows, bulk->row_count, .in_order = bulk->in_order };
    Change step = *bulk->change;

    /* In key order, rows share pages. */
    if (!bulk->in_order)
        qsort(rows, bulk->row_count, sizeof *rows, by_first_key);
    /* Once every key has its row, locked, the update counts the new rows and the newer ones. */
    if (step.action == ACTION_UPSERT && step.version != NO_VERSION) {
        step.action = ACTION_INSERT_IGNORE;
        if (!send_rows(maria, &step, &sorted, fault))
            return false;
        step.action = ACTION_UPDATE;
    }
    bool sent = send_rows(maria, &step, &sorted, fault);
    *written = sorted.written;
    return sent;
}

bool mariadb_bulk(Connection *connection, Bulk *bulk, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);

    return bulk->change->action == ACTION_INSERT ? send_rows(maria, bulk->change, bulk, fault)
                                                 : send_changes(maria, bulk, &bulk->written, fault);
}
