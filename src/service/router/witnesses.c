#include "src/service/router/witnesses.h"

#include "src/record/body_source.h"
#include "src/record/part/part.h"

struct Witnesses {
    GMutex lock;
    ConventionSet *search; /* NULL once it has ended */
    Fault *fault;          /* why it ended early, or NULL */
    Spool *frames;
};

typedef struct {
    RecordCursor cursor;
    Witnesses *witnesses;
    int64_t number;
} WitnessCursor;

Witnesses *witnesses_new(const WriteRequest *request, const Shaping *shaping, LookAheadOpener *open,
                         void *context)
{
    Witnesses *witnesses = g_new0(Witnesses, 1);

    g_mutex_init(&witnesses->lock);
    witnesses->search = convention_set_new(open, context, shaping, false);
    convention_set_start(witnesses->search, request);
    witnesses->frames = spool_new(request->spool_space);
    return witnesses;
}

void witnesses_free(Witnesses *witnesses)
{
    g_clear_pointer(&witnesses->search, convention_set_free);
    fault_free(witnesses->fault);
    spool_free(witnesses->frames);
    g_mutex_clear(&witnesses->lock);
    g_free(witnesses);
}

static void add_witness(void *block, const Record *record)
{
    record_block_add(block, record, 1, NULL);
}

static void search_further(Witnesses *witnesses)
{
    RecordBlock block = { 0 };
    g_autoptr(GString) frame = g_string_new(NULL);
    bool has_more = convention_set_visit_witnesses(witnesses->search, add_witness, &block);

    if (block.bytes)
        part_append_block(frame, FRAME_WITNESSES, &block);
    record_block_clear(&block);
    if (!convention_set_check(witnesses->search, &witnesses->fault) ||
        !spool_append(witnesses->frames, (Span){ frame->str, frame->len }, &witnesses->fault) ||
        !has_more)
        g_clear_pointer(&witnesses->search, convention_set_free);
}

/* Until there is a frame at `offset`, or the body has ended. */
static bool search_past(Witnesses *witnesses, int64_t offset, Fault **fault)
{
    while (witnesses->search && spool_size(witnesses->frames) <= offset)
        search_further(witnesses);
    return !witnesses->fault || fault_pass(fault, fault_copy(witnesses->fault));
}

static bool read_records(RecordCursor *cursor, Chunk *chunk, size_t max_bytes G_GNUC_UNUSED,
                         Fault **fault)
{
    WitnessCursor *self = (WitnessCursor *)cursor;
    Witnesses *witnesses = self->witnesses;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&witnesses->lock);

    if (!search_past(witnesses, cursor->position, fault))
        return false;
    SpoolSource frames = spool_source_of(witnesses->frames, COMPRESSION_NONE);
    cursor->at_end = cursor->position == spool_size(witnesses->frames);
    return cursor->at_end ||
           part_read_block(&frames.source, &cursor->position, chunk, &self->number, fault);
}

static void close_cursor(RecordCursor *cursor)
{
    g_free(cursor);
}

RecordCursor *witnesses_open(Witnesses *witnesses)
{
    static const RecordCursorOps ops = { .read = read_records, .close = close_cursor };
    static const InputTraits no_traits;
    WitnessCursor *self = g_new(WitnessCursor, 1);

    *self = (WitnessCursor){ { &ops, &no_traits }, witnesses };
    return &self->cursor;
}

const Spool *witnesses_find_all(Witnesses *witnesses, Fault **fault)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&witnesses->lock);
    return search_past(witnesses, INT64_MAX, fault) ? witnesses->frames : NULL;
}
