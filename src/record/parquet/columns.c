#include "src/record/parquet/columns.h"

#include "src/record/input_limits.h"

enum {
    /* A column whose page would bring them all past this goes to disk. */
    MAX_PAGES_MEMORY = 24 * 1024 * 1024,
    SPILL_BUFFERS_MEMORY = 2 * 1024 * 1024,
    MIN_SPILL_BUFFER = 256,
    MAX_SPILL_BUFFER = 32 * 1024,
    MAX_SPELT_ENTRIES = 16 * 1024,
    LONG_VALUE = 64,
};

/* A dictionary's number or time, once it has been spelt. */
struct SpeltEntry {
    uint8_t size; /* 0 until then */
    uint8_t kind;
    char text[30];
};

void columns_init(ColumnSet *set, const RecordSource *file, const ParquetFooter *footer,
                  const InputLimits *limits)
{
    *set = (ColumnSet){ footer->schema, limits, .budget.request = limits };
    set->readers = g_new0(ColumnReader, footer->schema->columns->len);
    set->pages = page_reader_open(file, footer->start, limits);
    set->spelling.text = g_string_new(NULL);
    spill_init(&set->spill, limits);
}

static void release_pages(ColumnSet *set, ColumnReader *reader)
{
    page_cursor_clear(&reader->pages);
    g_clear_pointer(&reader->spelt, g_free);
    set->memory -= reader->memory;
    reader->memory = 0;
}

static void close_readers(ColumnSet *set)
{
    for (guint i = 0; i < set->schema->columns->len; i++) {
        release_pages(set, &set->readers[i]);
        range_close(&set->readers[i].spilled);
    }
}

void columns_clear(ColumnSet *set)
{
    close_readers(set);
    g_free(set->readers);
    page_reader_close(&set->pages);
    spill_clear(&set->spill);
    g_string_free(set->spelling.text, true);
    memory_budget_release(&set->budget);
    fault_free(set->spelling.bad_value);
}

/* Reads on to the next page that has entries. */
static bool load_page(ColumnSet *set, PageCursor *pages, Fault **fault)
{
    while (pages->left_in_page == 0) {
        PageHeader header;
        if (!page_read_header(&set->pages, &pages->next_page, &header, fault))
            return false;
        size_t needed = pages->dictionary_memory + (size_t)(header.packed_size + header.plain_size);
        if (!memory_budget_reserve(&set->budget, needed, fault) ||
            !page_cursor_load(pages, &set->pages, &header, fault))
            return false;
    }
    return true;
}

static bool is_worth_spelling_once(const ColumnReader *reader)
{
    ColumnMeaning meaning = reader->pages.column->type.meaning;
    int64_t count = reader->pages.dictionary.count;
    return meaning != MEANING_BYTES && meaning != MEANING_TEXT && meaning != MEANING_JSON &&
           count > 0 && count <= MAX_SPELT_ENTRIES && 2 * count <= reader->unread;
}

/* Counts the page that was just loaded. False if there is no memory to keep it. */
static bool keep_page(ColumnSet *set, ColumnReader *reader)
{
    const PageCursor *pages = &reader->pages;
    if (!reader->spelt && is_worth_spelling_once(reader))
        reader->spelt = g_new0(SpeltEntry, pages->dictionary.count);

    set->memory -= reader->memory;
    reader->memory = pages->dictionary_memory + pages->page_memory;
    reader->memory += reader->spelt ? pages->dictionary.count * sizeof(SpeltEntry) : 0;
    set->memory += reader->memory;
    return set->memory <= MAX_PAGES_MEMORY &&
           memory_budget_reserve(&set->budget, set->memory, NULL);
}

/* A long value is checked with its repeats, so that a run of them is refused at its start. */
static bool check_long_value(const ColumnSet *set, const PageCursor *pages, size_t size,
                             Fault **fault)
{
    uint64_t repeats =
        MIN(value_decoder_repeats_left(&pages->values), (uint64_t)pages->left_in_page);
    return check_record_size(size, set->limits, fault) &&
           check_body_size(set->unpacked + (int64_t)(repeats * size), set->limits, fault);
}

static inline bool read_from_page(const ColumnSet *set, PageCursor *pages, Span *stored,
                                  Fault **fault)
{
    if (!page_cursor_read_value(pages, stored, fault))
        return false;
    return stored->size < LONG_VALUE || check_long_value(set, pages, stored->size, fault);
}

static bool spill_entry(ColumnSet *set, PageCursor *pages, Fault **fault)
{
    EntryLevels levels = { 0 };
    Span stored = { 0 };
    if (!load_page(set, pages, fault) || !page_cursor_read_levels(pages, &levels, fault))
        return false;
    bool has_value = levels.definition == pages->column->definition;
    if (has_value && !read_from_page(set, pages, &stored, fault))
        return false;
    return spill_write_entry(&set->spill, pages->column, levels, has_value ? &stored : NULL, fault);
}

static bool fail_for_excess(Fault **fault)
{
    return parquet_fail_damaged("a column has more values than its row group has rows", fault);
}

/* Moves all that is left of the column's chunk to disk. */
static bool spill_column(ColumnSet *set, ColumnReader *reader, Fault **fault)
{
    for (int64_t i = 0; i < reader->unread; i++) {
        if (!spill_entry(set, &reader->pages, fault))
            return false;
    }
    if (reader->pages.left_in_page > 0)
        return fail_for_excess(fault);
    release_pages(set, reader);
    size_t share = SPILL_BUFFERS_MEMORY / set->schema->columns->len;
    size_t buffer_size = CLAMP(share, MIN_SPILL_BUFFER, MAX_SPILL_BUFFER);
    return spill_end_column(&set->spill, buffer_size, &reader->spilled, fault);
}

static bool turn_page(ColumnSet *set, ColumnReader *reader, Fault **fault)
{
    if (!load_page(set, &reader->pages, fault))
        return false;
    return keep_page(set, reader) || spill_column(set, reader, fault);
}

G_GNUC_NO_INLINE static bool advance_off_page(ColumnSet *set, ColumnReader *reader, Fault **fault)
{
    if (reader->unread == 0) {
        reader->next = (EntryLevels){ 0, COLUMN_ENDED };
        return true;
    }
    if (!reader->spilled.buffer && !turn_page(set, reader, fault))
        return false;
    reader->unread--;
    if (reader->spilled.buffer)
        return spill_read_levels(&reader->spilled, reader->pages.column, &reader->next, fault);
    return page_cursor_read_levels(&reader->pages, &reader->next, fault);
}

static inline bool advance(ColumnSet *set, ColumnReader *reader, Fault **fault)
{
    PageCursor *pages = &reader->pages;
    if (pages->left_in_page == 0 || reader->unread == 0)
        return advance_off_page(set, reader, fault);
    reader->unread--;
    return page_cursor_read_levels(pages, &reader->next, fault);
}

static inline Value spell_value(Spelling *spelling, const ColumnReader *reader, Span stored)
{
    uint32_t index = reader->pages.values.index;
    SpeltEntry *spelt = reader->spelt && index != NOT_IN_DICTIONARY ? &reader->spelt[index] : NULL;
    if (spelt && spelt->size > 0)
        return (Value){ spelt->text, spelt->size, spelt->kind };

    spelling->type = &reader->pages.column->type;
    Value value = reader->spell(spelling, stored);
    if (spelt && !spelling->bad_value && value.size <= sizeof spelt->text) {
        spelt->size = (uint8_t)value.size;
        spelt->kind = (uint8_t)value.kind;
        memcpy(spelt->text, value.data, value.size);
    }
    return value;
}

static inline bool read_value(ColumnSet *set, ColumnReader *reader, Value *value, Fault **fault)
{
    Span stored;
    if (reader->spilled.buffer
            ? !spill_read_value(&set->spill, &reader->spilled, reader->pages.column, &stored, fault)
            : !read_from_page(set, &reader->pages, &stored, fault))
        return false;
    *value = spell_value(&set->spelling, reader, stored);
    return true;
}

bool column_advance(ColumnSet *set, ColumnReader *reader, Fault **fault)
{
    set->unpacked++;
    return advance(set, reader, fault);
}

bool column_read_value(ColumnSet *set, ColumnReader *reader, Value *value, Fault **fault)
{
    return read_value(set, reader, value, fault);
}

/* Most values come this way, so its steps are inlined. */
__attribute__((flatten)) bool column_read_field(ColumnSet *set, ColumnReader *reader, Arena *arena,
                                                Value *value, Fault **fault)
{
    if (reader->next.definition != reader->pages.column->definition) {
        *value = (Value){ .kind = VALUE_NULL };
        return column_expect(reader, 0, 0, fault) && advance(set, reader, fault);
    }
    if (!read_value(set, reader, value, fault))
        return false;
    value->data = memcpy(arena_alloc(arena, value->size), value->data, value->size);
    return advance(set, reader, fault);
}

bool columns_start_group(ColumnSet *set, const ColumnChunk *chunks, Fault **fault)
{
    const GPtrArray *columns = set->schema->columns;
    for (guint i = 0; i < columns->len; i++) {
        ColumnReader *reader = &set->readers[i];
        *reader = (ColumnReader){ .unread = chunks[i].entry_count };
        reader->pages = page_cursor_of(columns->pdata[i], &chunks[i]);
        reader->spell = parquet_find_speller(&reader->pages.column->type);
        if (!column_advance(set, reader, fault))
            return schema_node_blame(columns->pdata[i], fault);
    }
    return true;
}

bool columns_end_group(ColumnSet *set, Fault **fault)
{
    for (guint i = 0; i < set->schema->columns->len; i++) {
        const ColumnReader *reader = &set->readers[i];
        if (reader->next.definition != COLUMN_ENDED || reader->pages.left_in_page > 0) {
            fail_for_excess(fault);
            return schema_node_blame(reader->pages.column, fault);
        }
    }
    close_readers(set);
    spill_reset(&set->spill);
    return true;
}
