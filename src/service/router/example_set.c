#include "src/service/router/example_set.h"

#include "src/record/body_source.h"
#include "src/record/part/part.h"

struct ExampleSet {
    GMutex lock;
    ConventionSet *search; /* NULL once it has ended */
    Fault *fault;          /* why it ended early, or NULL */
    Spool *frames;
};

typedef struct {
    RecordCursor cursor;
    ExampleSet *examples;
    int64_t number;
} ExampleCursor;

ExampleSet *example_set_new(const WriteRequest *request, const Shaping *shaping,
                            LookAheadOpener *open, void *context)
{
    ExampleSet *examples = g_new0(ExampleSet, 1);

    g_mutex_init(&examples->lock);
    examples->search = convention_set_new(open, context, shaping, false);
    convention_set_start(examples->search, request);
    examples->frames = spool_new(request->spool_space);
    return examples;
}

void example_set_free(ExampleSet *examples)
{
    g_clear_pointer(&examples->search, convention_set_free);
    fault_free(examples->fault);
    spool_free(examples->frames);
    g_mutex_clear(&examples->lock);
    g_free(examples);
}

static void add_example(void *block, const Record *record)
{
    record_block_add(block, record, 1, NULL);
}

static void search_further(ExampleSet *examples)
{
    RecordBlock block = { 0 };
    g_autoptr(GString) frame = g_string_new(NULL);
    bool has_more = convention_set_visit_examples(examples->search, add_example, &block);

    if (block.bytes)
        part_append_block(frame, FRAME_EXAMPLES, &block);
    record_block_clear(&block);
    if (!convention_set_check(examples->search, &examples->fault) ||
        !spool_append(examples->frames, (Span){ frame->str, frame->len }, &examples->fault) ||
        !has_more)
        g_clear_pointer(&examples->search, convention_set_free);
}

/* Until there is a frame at `offset`, or the body has ended. */
static bool search_past(ExampleSet *examples, int64_t offset, Fault **fault)
{
    while (examples->search && spool_size(examples->frames) <= offset)
        search_further(examples);
    return !examples->fault || fault_pass(fault, fault_copy(examples->fault));
}

static bool read_records(RecordCursor *cursor, Chunk *chunk, size_t max_bytes G_GNUC_UNUSED,
                         Fault **fault)
{
    ExampleCursor *self = (ExampleCursor *)cursor;
    ExampleSet *examples = self->examples;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&examples->lock);

    if (!search_past(examples, cursor->position, fault))
        return false;
    SpoolSource frames = spool_source_of(examples->frames, COMPRESSION_NONE);
    cursor->at_end = cursor->position == spool_size(examples->frames);
    return cursor->at_end ||
           part_read_block(&frames.source, &cursor->position, chunk, &self->number, fault);
}

static void close_cursor(RecordCursor *cursor)
{
    g_free(cursor);
}

RecordCursor *example_set_open(ExampleSet *examples)
{
    static const RecordCursorOps ops = { .read = read_records, .close = close_cursor };
    static const InputTraits no_traits;
    ExampleCursor *self = g_new(ExampleCursor, 1);

    *self = (ExampleCursor){ { &ops, &no_traits }, examples };
    return &self->cursor;
}

const Spool *example_set_find_all(ExampleSet *examples, Fault **fault)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&examples->lock);
    return search_past(examples, INT64_MAX, fault) ? examples->frames : NULL;
}
