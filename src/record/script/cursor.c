#include "src/record/script/cursor.h"

#include "src/record/chunk.h"
#include "src/record/script/transform.h"

/* A chunk ends after this much work, so that the writer soon sees a script that overruns. */
enum {
    MAX_CHUNK_STEPS = 10 * 1000 * 1000
};

typedef struct {
    RecordCursor cursor;
    RecordCursor *input;
    Script *script;
    const InputLimits *limits;
    const atomic_bool *cancelled;
    MemoryBudget memory; /* for a run, and then for what it has put in the chunk */
} ScriptCursor;

/* One call of record_cursor_read. */
typedef struct {
    ScriptCursor *self;
    Sandbox *sandbox;
    Chunk *chunk;
    uint64_t steps;
} ScriptReading;

static size_t count_records(const Chunk *chunk)
{
    size_t count;

    chunk_records(chunk, &count);
    return count;
}

static size_t record_size(const Record *record)
{
    size_t size = 0;

    for (guint i = 0; i < record->shape->count; i++)
        size += record->values[i].size;
    return size;
}

static void add_bad_record(const Transform *transform, Fault *cause)
{
    Record record = transform_empty_record(transform);

    cause->record = record.number;
    cause->line = record.line;
    chunk_add(transform->chunk, &record, cause);
}

/* Replaces the chunk's last record, which is at `position`. */
static bool transform_record(ScriptReading *reading, size_t position, Fault **fault)
{
    ScriptCursor *self = reading->self;
    Chunk *chunk = reading->chunk;
    const Record *record = &chunk_records(chunk, &(size_t){ 0 })[position];
    if (record->fault || record->event == EVENT_SKIP)
        return true;

    Record *original = arena_alloc(chunk_arena(chunk), sizeof *original);
    *original = *record;
    chunk_truncate(chunk, position);

    Transform transform = { original, self->limits, chunk };
    SandboxRun run = { transform_run, &transform, record_size(original), self->cancelled,
                       &self->memory };
    Fault *failure = NULL;
    bool succeeded = sandbox_run(reading->sandbox, &run, &failure);
    reading->steps += run.steps;
    if (succeeded)
        return true;
    chunk_truncate(chunk, position);
    if (fault_blame(failure) != BLAME_DATA)
        return fault_pass(fault, failure);
    add_bad_record(&transform, failure);
    return true;
}

/* A record at a time, since any of them may grow to fill the chunk. */
static bool fill_chunk(ScriptReading *reading, size_t max_bytes, Fault **fault)
{
    RecordCursor *input = reading->self->input;
    Chunk *chunk = reading->chunk;

    do {
        size_t position = count_records(chunk);
        if (!record_cursor_read(input, chunk, 0, fault))
            return false;
        if (count_records(chunk) > position && !transform_record(reading, position, fault))
            return false;
    } while (!input->at_end && chunk_bytes(chunk) < max_bytes && reading->steps < MAX_CHUNK_STEPS);
    return true;
}

static bool read_records(RecordCursor *cursor, Chunk *chunk, size_t max_bytes, Fault **fault)
{
    ScriptCursor *self = (ScriptCursor *)cursor;
    ScriptReading reading = { self, script_take_sandbox(self->script, fault), chunk };
    if (!reading.sandbox)
        return false;

    memory_budget_release(&self->memory);
    bool is_readable = fill_chunk(&reading, max_bytes, fault);
    script_give_back(self->script, reading.sandbox);
    cursor->position = self->input->position;
    cursor->at_end = self->input->at_end;
    return is_readable;
}

static void append_resendable(const RecordCursor *cursor, const Record *record, GString *text)
{
    record_cursor_append_resendable(((const ScriptCursor *)cursor)->input, record_as_read(record),
                                    text);
}

static void close_cursor(RecordCursor *cursor)
{
    ScriptCursor *self = (ScriptCursor *)cursor;

    memory_budget_release(&self->memory);
    record_cursor_close(self->input);
    g_free(self);
}

RecordCursor *script_cursor_open(Script *script, RecordCursor *input, const InputLimits *limits,
                                 const atomic_bool *cancelled)
{
    static const RecordCursorOps ops = { read_records, append_resendable, close_cursor };
    ScriptCursor *self = g_new(ScriptCursor, 1);

    *self = (ScriptCursor){ { &ops, input->traits }, input, script, limits, cancelled };
    self->memory.request = limits;
    return &self->cursor;
}
