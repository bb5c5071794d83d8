#include "src/pipeline/follow/file_batch.h"

#include <inttypes.h>

#include "src/pipeline/follow/framer.h"
#include "src/pipeline/follow/preamble.h"
#include "src/pipeline/follow/stream_setup.h"

/* How long a rotated file's last line may lack its end before it is taken as it is. */
#define PATIENCE (5 * G_TIME_SPAN_SECOND)

/* What was read of one file. */
typedef struct {
    LogSet *set;
    const CutSettings *settings;
    guint index;
    FileMark *mark;
    LogFile *file;

    GString *preceding;
    GString *text; /* what is carried over, and then the bytes from the offset on */
    size_t carried_size;
    size_t whole;
    bool reached_end;
    bool is_final; /* the text is all there will be */
} Reading;

static Span span_of_string(const GString *text)
{
    return (Span){ text->str, text->len };
}

void file_batch_free(FileBatch *batch)
{
    g_string_free(batch->body, true);
    g_string_free(batch->preceding, true);
    g_free(batch->path);
    g_free(batch);
}

Span file_batch_records(const FileBatch *batch)
{
    return (Span){ batch->body->str + batch->header_size, batch->body->len - batch->header_size };
}

static size_t whole_size(Span text, const InputOptions *options)
{
    Framer framer = framer_of(options);
    framer_scan(&framer, text);
    return framer.whole;
}

/* Whether its writer was in the middle of a line when it was truncated, and goes on in the next. */
static bool continues_in_next(const LogSet *set, guint index)
{
    const FollowPosition *position = &set->position;
    if (!(position->marks[index].flags & MARK_IS_COPY))
        return false;
    return index + 1 == position->count ||
           (set->files[index + 1] && file_mark_is_at_start(&position->marks[index + 1]));
}

static bool is_finished(const LogSet *set, guint index)
{
    const FollowPosition *position = &set->position;
    const FileStatus *status = log_file_status(set->files[index]);
    if (position->marks[index].flags & MARK_IS_LIVE || continues_in_next(set, index))
        return false;
    if (log_file_is_compressed(set->files[index]))
        return true;
    /* Until a later file has something, the writer may not have noticed the rotation. */
    bool has_moved_on = status->is_deleted || set->has_backlog;
    for (guint i = index + 1; i < position->count; i++)
        has_moved_on |= position->marks[i].size > 0;
    return has_moved_on && file_status_is_quiet(status, PATIENCE);
}

static bool read_more(Reading *reading, size_t most, Fault **fault)
{
    int64_t from = reading->mark->offset + (int64_t)(reading->text->len - reading->carried_size);
    size_t wanted = (size_t)CLAMP(reading->mark->size - from, 0, (int64_t)most);
    size_t before = reading->text->len;
    if (!log_file_read(reading->file, from, wanted, reading->text, fault))
        return false;
    reading->reached_end = reading->text->len - before < most;
    reading->whole = whole_size(span_of_string(reading->text), reading->settings->options);
    return true;
}

static bool read_records(Reading *reading, Fault **fault)
{
    FileMark *mark = reading->mark;
    if (mark->size == UNKNOWN_SIZE && !log_file_measure(reading->file, &mark->size, fault))
        return false;
    int64_t from = MAX(mark->offset - MARK_TAIL_SIZE, mark->start);
    if (!log_file_read(reading->file, from, (size_t)(mark->offset - from), reading->preceding,
                       fault))
        return false;
    do {
        if (!stream_check_unended(reading->text->len, log_file_path(reading->file), mark->lines + 1,
                                  fault))
            return false;
        if (!read_more(reading, MAX(reading->text->len, BATCH_BYTES), fault))
            return false;
    } while (reading->whole == 0 && !reading->reached_end);

    reading->is_final =
        reading->reached_end && (mark->begun.size > 0 || is_finished(reading->set, reading->index));
    if (reading->is_final)
        reading->whole = reading->text->len;
    return true;
}

typedef enum {
    HEADER_FAILED,
    HEADER_PENDING, /* more of the file is needed to tell */
    HEADER_SETTLED,
} HeaderState;

static void keep_header(FollowPosition *position, Span header)
{
    bool fits = header.size <= MAX_KEPT_HEADER && !memchr(header.data, '\0', header.size);
    memset(position->header, 0, sizeof position->header);
    if (fits)
        memcpy(position->header, header.data, header.size);
}

/* A writer repeats its header in a file that it has opened anew, but not after a truncation. */
static bool lacks_header(const Reading *reading, Span text)
{
    const FollowPosition *position = &reading->set->position;
    const CutSettings *settings = reading->settings;
    if (!*position->header || (!position->rotates_by_truncation && !settings->expected_fields))
        return false;
    return !preamble_has_header_like(text, position->header, settings->options,
                                     position->rotates_by_truncation);
}

/* For a file of which nothing is written yet. `*size` stays 0 if it has no header of its own. */
static HeaderState find_header(const Reading *reading, size_t *size, Fault **fault)
{
    const CutSettings *settings = reading->settings;
    Span text = { reading->text->str, reading->whole };
    bool is_closed = reading->is_final || reading->mark->flags & MARK_IS_COPY;
    bool is_all = is_closed || settings->is_last || !reading->reached_end;
    if (!is_all && count_lines(text) < count_lines(span_of(reading->set->position.header)))
        return HEADER_PENDING;
    if (lacks_header(reading, text))
        return HEADER_SETTLED;

    int64_t line =
        preamble_first_record(text, settings->options, settings->expected_fields, is_all, fault);
    if (line < 0) {
        fault_prefix(fault, "%s: ", log_file_path(reading->file));
        return HEADER_FAILED;
    }
    *size = line == 0 ? text.size : size_of_lines(text, line - 1);
    return line > 0 || is_closed ? HEADER_SETTLED : HEADER_PENDING;
}

static void advance_mark(FileBatch *batch)
{
    size_t skipped = batch->header_size + batch->carried_size;
    Span own = { batch->body->str + skipped, batch->body->len - skipped };
    FileMark *mark = &batch->after.marks[batch->index];
    *mark = batch->before;
    mark->begun = (SpanHash){ 0 };
    mark->offset += (int64_t)own.size;
    mark->lines += count_lines(own);

    g_autoptr(GString) bytes =
        g_string_new_len(batch->preceding->str, (gssize)batch->preceding->len);
    if (mark->lead.size == 0) {
        g_string_append_len(bytes, own.data, (gssize)size_of_lines(own, 1));
        mark->lead = span_hash((Span){ bytes->str, MIN(bytes->len, MARK_HEAD_SIZE) });
        g_string_truncate(bytes, batch->preceding->len);
    }
    size_t taken = MIN(own.size, MARK_TAIL_SIZE);
    g_string_append_len(bytes, own.data + own.size - taken, (gssize)taken);
    size_t tail_size = MIN(bytes->len, MARK_TAIL_SIZE);
    mark->tail = span_hash((Span){ bytes->str + bytes->len - tail_size, tail_size });
}

/* Moves a header that was just found from the text to what precedes it. */
static void pass_header(FileBatch *batch, Reading *reading, size_t size)
{
    Span header = { reading->text->str, size };
    keep_header(&batch->after, header);
    g_string_append_len(batch->preceding, header.data, (gssize)size);
    batch->before.header_size = (int64_t)size;
    batch->before.offset += (int64_t)size;
    batch->before.lines += count_lines(header);
    g_string_erase(reading->text, 0, (gssize)size);
    reading->whole -= size;
}

static bool add_header(FileBatch *batch, const Reading *reading, Fault **fault)
{
    const FileMark *mark = &batch->before;
    if (mark->header_size > 0)
        return log_file_read(reading->file, mark->start, (size_t)mark->header_size, batch->body,
                             fault);
    g_string_append(batch->body, batch->after.header);
    return true;
}

/* The files that began the batch's first line are finished by it. */
static bool finish_carriers(FileBatch *batch, const LogSet *set, Fault **fault)
{
    size_t left = batch->carried_size;
    for (guint i = batch->index; left > 0 && i-- > 0;) {
        FileMark *mark = &batch->after.marks[i];
        g_autoptr(GString) tail = g_string_new(NULL);
        int64_t from = MAX(mark->size - MARK_TAIL_SIZE, mark->start);
        if (!log_file_read(set->files[i], from, (size_t)(mark->size - from), tail, fault))
            return false;
        left -= MIN(left, (size_t)MAX(mark->size - mark->offset, 0));
        mark->offset = mark->size;
        mark->tail = span_hash(span_of_string(tail));
    }
    return true;
}

static FileBatch *make_batch(Reading *reading, size_t new_header_size, Fault **fault)
{
    g_autoptr(FileBatch) batch = g_new(FileBatch, 1);
    *batch = (FileBatch){
        .body = g_string_new(NULL),
        .path = g_strdup(log_file_path(reading->file)),
        .can_wait = reading->reached_end && reading->mark->flags & MARK_IS_LIVE,
        .after = reading->set->position,
        .index = reading->index,
        .before = *reading->mark,
        .preceding = g_string_new_len(reading->preceding->str, (gssize)reading->preceding->len),
        .carried_size = reading->carried_size,
    };
    if (new_header_size > 0)
        pass_header(batch, reading, new_header_size);
    if (reading->whole > 0 && !add_header(batch, reading, fault))
        return NULL;
    batch->header_size = batch->body->len;
    g_string_append_len(batch->body, reading->text->str, (gssize)reading->whole);
    Span borrowed = { batch->body->str, batch->header_size + batch->carried_size };
    batch->line_offset = batch->before.lines - count_lines(borrowed);
    advance_mark(batch);
    return finish_carriers(batch, reading->set, fault) ? g_steal_pointer(&batch) : NULL;
}

/* What was read is of no use if the file was truncated before that was over. */
static bool drop_if_truncated(const Reading *reading, FileBatch **batch, Fault **fault)
{
    bool is_intact = true;
    bool is_checked = log_file_is_compressed(reading->file) ||
                      file_mark_matches(reading->mark, reading->file, &is_intact, fault);
    reading->set->was_overtaken = !is_intact;
    if (!is_checked || !is_intact)
        g_clear_pointer(batch, file_batch_free);
    return is_checked;
}

static bool cut_from_file(Reading *reading, FileBatch **batch, Fault **fault)
{
    if (!read_records(reading, fault))
        return false;
    if (reading->whole <= reading->carried_size && !(reading->is_final && reading->whole > 0))
        return true;
    bool is_at_start = file_mark_is_at_start(reading->mark) && reading->carried_size == 0;
    if (is_at_start && !stream_check_start(span_of_string(reading->text), fault))
        return fault_prefix(fault, "%s: ", log_file_path(reading->file));

    size_t header_size = 0;
    HeaderState state = is_at_start && input_has_header(reading->settings->options)
                            ? find_header(reading, &header_size, fault)
                            : HEADER_SETTLED;
    /* A header alone is nothing that a truncation could lose. */
    if (state == HEADER_PENDING && header_size == reading->text->len &&
        count_lines(span_of_string(reading->text)) == 1) {
        reading->mark->size = reading->mark->offset;
        g_string_truncate(reading->text, 0);
    }
    if (state != HEADER_SETTLED)
        return state == HEADER_PENDING;
    *batch = make_batch(reading, header_size, fault);
    return *batch && drop_if_truncated(reading, batch, fault);
}

/* The marks before `first` only carry the start of a line over to it. */
static bool cut_between(LogSet *set, const CutSettings *settings, guint first, guint end,
                        FileBatch **batch, Fault **fault)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < end && !*batch && !set->was_overtaken; i++) {
        FileMark *mark = &set->position.marks[i];
        if (mark->flags & MARK_IS_LIVE && set->has_backlog && mark->begun.size == 0)
            break;
        if (!set->files[i])
            continue;
        g_autoptr(GString) preceding = g_string_new(NULL);
        Reading reading = { set, settings, i, mark, set->files[i], preceding, text, text->len };
        bool has_text = file_mark_has_unread(mark) || text->len > 0;
        if (has_text &&
            !(i < first ? read_records(&reading, fault) : cut_from_file(&reading, batch, fault)))
            return false;
        if (!continues_in_next(set, i))
            g_string_truncate(text, 0);
    }
    return true;
}

static bool shorten_to_begun(FileBatch *batch, SpanHash begun)
{
    Span records = file_batch_records(batch);
    size_t size = (size_t)begun.size;
    if (records.size < size || size < batch->carried_size ||
        span_hash((Span){ records.data, size }).hash != begun.hash)
        return false;
    g_string_truncate(batch->body, batch->header_size + size);
    batch->can_wait = false;
    batch->is_repeat = true;
    advance_mark(batch);
    return true;
}

/* The databases that have the batch pass over it, so it must hold the very same records. */
static bool cut_begun(LogSet *set, const CutSettings *settings, guint index, FileBatch **batch,
                      Fault **fault)
{
    FileMark *mark = &set->position.marks[index];
    if (!cut_between(set, settings, index, index + 1, batch, fault))
        return false;
    if (set->was_overtaken || (*batch && shorten_to_begun(*batch, mark->begun)))
        return true;

    g_clear_pointer(batch, file_batch_free);
    g_autoptr(Fault) change =
        fault_new(FAULT_FENCED,
                  "%s:%" PRId64 ": some databases have the lines from here on, but they have "
                  "changed since",
                  log_file_path(set->files[index]), mark->lines + 1);
    fault_hint(&change, "put them back, and pass a bad one with --max-errors; --accept-data-loss "
                        "writes them as they are, and so some of them twice");
    if (!settings->accepts_loss)
        return fault_pass(fault, g_steal_pointer(&change));
    set->observer->notice("warning: %s", change->message);
    mark->begun = (SpanHash){ 0 };
    return cut_between(set, settings, 0, set->position.count, batch, fault);
}

bool file_batch_cut(LogSet *set, const CutSettings *settings, FileBatch **batch, Fault **fault)
{
    for (guint i = 0; i < set->position.count; i++) {
        if (set->position.marks[i].begun.size > 0 && set->files[i])
            return cut_begun(set, settings, i, batch, fault);
    }
    return cut_between(set, settings, 0, set->position.count, batch, fault);
}

bool file_batch_shorten(FileBatch *batch, const InputOptions *options, int64_t line)
{
    size_t end = size_of_lines(span_of_string(batch->body), line - batch->line_offset - 1);
    if (end <= batch->header_size || end == batch->body->len)
        return false;
    size_t whole = whole_size(
        (Span){ batch->body->str + batch->header_size, end - batch->header_size }, options);
    if (whole <= batch->carried_size)
        return false;
    g_string_truncate(batch->body, batch->header_size + whole);
    batch->can_wait = false;
    advance_mark(batch);
    return true;
}
