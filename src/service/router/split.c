#include "src/service/router/split.h"

#include <inttypes.h>

#include "src/core/json.h"
#include "src/service/router/route_finder.h"
#include "src/write/exec/row_results.h"
#include "src/write/ledger/digest.h"
#include "src/write/plan/field_map.h"
#include "src/write/plan/request_records.h"
#include "src/write/result_builder.h"

enum {
    CHUNK_BYTES = 128 * 1024
};

typedef struct {
    Split *split;
    const WriteOptions *options;
    RouteFinder *finder;
    ResultBuilder builder;
} SplitPass;

/* No table is known yet, so only the fields that options name can show a header. */
static RecordCursor *open_body(void *context, const WriteRequest *request, Fault **fault)
{
    const Split *split = context;
    g_autoptr(GHashTable) fields =
        input_has_header(&request->options.input)
            ? field_map_expected_fields(&(FieldMap){ &request->options }, NULL)
            : NULL;
    return request_records_open(request, split->shaping, fields, fault);
}

static const RecordCursor *cursor_for_rejects(const SplitPass *pass)
{
    const Split *split = pass->split;
    return pass->options->reject_source || split->settings.is_for_storing ? split->cursor : NULL;
}

static bool reject(SplitPass *pass, const Record *record, Fault *taken, Fault **fault)
{
    g_autoptr(Fault) cause = taken;
    int64_t rejected = pass->builder.counts.rejected;

    fault_locate(cause, record);
    if (cause->code != FAULT_TOO_LARGE && rejected != pass->options->max_errors)
        return result_builder_add_reject(&pass->builder, record, cause, cursor_for_rejects(pass),
                                         fault);
    if (cause->code != FAULT_TOO_LARGE && rejected > 0)
        write_result_warn(pass->builder.result, "more than %" PRId64 " records are bad", rejected);
    return fault_pass(fault, g_steal_pointer(&cause));
}

static bool list_route(SplitPass *pass, const Record *record, const DatabaseRoute *route,
                       Fault **fault)
{
    g_autoptr(GString) row = g_string_new("{");

    json_add_integer(row, "record", record->number);
    json_add_integer(row, "line", record->line);
    json_add_text(row, "database", route->name.text);
    g_string_append_c(row, '}');
    return result_list_append(&pass->builder.result->returned, pass->builder.space, row, fault);
}

/* For a record, or all that a script has made of one. */
static bool sort_records(SplitPass *pass, const Record *records, size_t count, Fault **fault)
{
    Fault *cause = NULL;
    DatabaseRoute *route = route_finder_find(pass->finder, records, count, &cause);

    if (cause)
        return reject(pass, records, cause, fault);
    if (!route) {
        pass->builder.counts.skipped++;
        return true;
    }
    route->records++;
    route->input_size += records->source.size;
    if (pass->split->settings.only_lists)
        return list_route(pass, records, route, fault);
    return chained_spool_add(pass->split->spool, &route->chain, records, count,
                             cursor_for_rejects(pass), fault);
}

static bool sort_chunk(SplitPass *pass, Chunk *chunk, Fault **fault)
{
    size_t count;
    const Record *records = chunk_records(chunk, &count);

    route_finder_start_chunk(pass->finder, chunk);
    for (size_t first = 0, i = 0; i < count; i++) {
        if (records[i].has_next_sibling)
            continue;
        if (!sort_records(pass, &records[first], i + 1 - first, fault))
            return false;
        first = i + 1;
    }
    return true;
}

static bool sort_body(SplitPass *pass, Fault **fault)
{
    WriteRequest *request = pass->split->request;
    RecordCursor *cursor = pass->split->cursor;
    g_autoptr(Chunk) chunk = chunk_new();

    for (; !cursor->at_end; chunk_clear(chunk)) {
        if (!write_request_check_not_cancelled(request, fault))
            return false;
        g_autoptr(Fault) unreadable = NULL;
        record_cursor_read(cursor, chunk, CHUNK_BYTES, &unreadable);
        /* Writing the parts is the other half. */
        request->progress = cursor->position / 2;
        if (!sort_chunk(pass, chunk, fault))
            return false;
        if (unreadable)
            return fault_pass(fault, g_steal_pointer(&unreadable));
    }
    return true;
}

static bool prepare(Split *split, Fault **fault)
{
    WriteRequest *request = split->request;

    split->table = route_table_new(split->admission);
    request_take_format_from_zip(request);
    split->shaping = shaping_new(&request->options, NULL, fault);
    return split->shaping != NULL;
}

static bool take_digest(Split *split, Fault **fault)
{
    const WriteRequest *request = split->request;

    if (split->body_digest ||
        !(request->idempotency_key || request->options.once || split->settings.is_for_storing))
        return true;
    split->body_digest = digest_unpacked_body(request, fault);
    return split->body_digest != NULL;
}

static void clear_pass(Split *split)
{
    const GPtrArray *routes = route_table_routes(split->table);

    for (guint i = 0; i < routes->len; i++) {
        DatabaseRoute *route = routes->pdata[i];
        record_block_clear(&route->chain.block);
        *route = (DatabaseRoute){ route->name, route->spelling, route->refusal, route->is_checked };
    }
    split->stored_examples = NULL;
    g_clear_pointer(&split->examples, example_set_free);
    g_clear_pointer(&split->spool, chained_spool_free);
    g_clear_pointer(&split->cursor, record_cursor_close);
    fault_clear(&split->stop);
}

static void make_pass(Split *split)
{
    WriteRequest *request = split->request;
    g_autoptr(RouteFinder) finder = route_finder_new(request, split->table);
    SplitPass pass = { split, &request->options, finder, result_builder_start(request) };

    split->spool = chained_spool_new(request->spool_space);
    sort_body(&pass, &split->stop);
    result_builder_keep(&pass.builder);
    if (split->cursor->traits->notice)
        write_result_warn(&request->result, "%s", split->cursor->traits->notice);
    if (pass.builder.counts.rejected > 0 && request->options.reject_table)
        write_result_warn(&request->result, "reject_table lacks the records that reached no "
                                            "database; only the reply has them");
}

static bool complete_parts(Split *split, Fault **fault)
{
    if (!chained_spool_flush(split->spool, fault))
        return false;
    split->examples = example_set_new(split->request, split->shaping, open_body, split);
    if (!split->settings.is_for_storing || split->request->options.input.stream)
        return true;
    split->stored_examples = example_set_find_all(split->examples, fault);
    return split->stored_examples != NULL;
}

void split_run(Split *split)
{
    if (split->table)
        clear_pass(split);
    else if (!prepare(split, &split->stop))
        return;
    if (!take_digest(split, &split->stop))
        return;
    write_result_clear(&split->request->result);
    if (!(split->cursor = open_body(split, split->request, &split->stop)))
        return;
    make_pass(split);

    Fault *failure = NULL;
    if (split_may_be_written(split) && !complete_parts(split, &failure)) {
        fault_free(split->stop);
        split->stop = failure;
    }
}

bool split_is_bad_record(const Fault *fault)
{
    return fault_blame(fault) == BLAME_DATA || fault->code == FAULT_FORBIDDEN ||
           fault->code == FAULT_UNKNOWN_DATABASE;
}

bool split_may_be_written(const Split *split)
{
    return !split->stop || (split->spool && split_is_bad_record(split->stop) &&
                            split->request->options.on_error == ON_ERROR_COMMIT);
}

void split_clear(Split *split)
{
    if (split->table)
        clear_pass(split);
    g_clear_pointer(&split->table, route_table_free);
    g_clear_pointer(&split->shaping, shaping_free);
    g_clear_pointer(&split->body_digest, g_free);
}
