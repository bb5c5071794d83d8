/* An entry is its levels, its value's size and its bytes. What the schema fixes is left out. */
#include "src/record/parquet/spill.h"

#include "src/record/input_limits.h"

enum {
    WRITE_SIZE = 256 * 1024
};

void spill_init(SpillFile *spill, const InputLimits *limits)
{
    *spill = (SpillFile){ limits, limits_new_spool(limits) };
    spill->source = spool_source_of(spill->spool, COMPRESSION_NONE);
    spill->unwritten = g_string_new(NULL);
    spill->value = g_string_new(NULL);
}

void spill_clear(SpillFile *spill)
{
    spool_free(spill->spool);
    g_string_free(spill->unwritten, true);
    g_string_free(spill->value, true);
}

void spill_reset(SpillFile *spill)
{
    spool_truncate(spill->spool, 0);
    spill->column_start = 0;
}

static void append_varint(GString *bytes, uint32_t number)
{
    for (; number >= VARINT_CONTINUES; number >>= VARINT_BITS)
        g_string_append_c(bytes, (char)(number | VARINT_CONTINUES));
    g_string_append_c(bytes, (char)number);
}

static bool write_bytes(SpillFile *spill, Span bytes, Fault **fault)
{
    return check_body_size(spool_size(spill->spool) + (int64_t)bytes.size, spill->limits, fault) &&
           spool_append(spill->spool, bytes, fault);
}

static bool flush(SpillFile *spill, Fault **fault)
{
    if (!write_bytes(spill, (Span){ spill->unwritten->str, spill->unwritten->len }, fault))
        return false;
    g_string_truncate(spill->unwritten, 0);
    return true;
}

bool spill_write_entry(SpillFile *spill, const SchemaNode *column, EntryLevels levels,
                       const Span *value, Fault **fault)
{
    GString *unwritten = spill->unwritten;
    if (column->repetition > 0)
        append_varint(unwritten, (uint32_t)levels.repetition);
    if (column->definition > 0)
        append_varint(unwritten, (uint32_t)levels.definition);
    if (value && !column->type.width)
        append_varint(unwritten, (uint32_t)value->size);
    if (value && value->size >= WRITE_SIZE)
        return flush(spill, fault) && write_bytes(spill, *value, fault);
    if (value)
        g_string_append_len(unwritten, value->data, (gssize)value->size);
    return unwritten->len < WRITE_SIZE || flush(spill, fault);
}

bool spill_end_column(SpillFile *spill, size_t buffer_size, RangeReader *entries, Fault **fault)
{
    if (!flush(spill, fault))
        return false;
    int64_t end = spool_size(spill->spool);
    *entries = range_open(&spill->source.source, spill->column_start, end, buffer_size);
    spill->column_start = end;
    return true;
}

bool spill_read_levels(RangeReader *entries, const SchemaNode *column, EntryLevels *levels,
                       Fault **fault)
{
    uint64_t repetition = 0;
    uint64_t definition = 0;
    if (column->repetition > 0 && !range_read_varint(entries, &repetition, fault))
        return false;
    if (column->definition > 0 && !range_read_varint(entries, &definition, fault))
        return false;
    *levels = (EntryLevels){ (int)repetition, (int)definition };
    return true;
}

bool spill_read_value(SpillFile *spill, RangeReader *entries, const SchemaNode *column, Span *value,
                      Fault **fault)
{
    uint64_t size = column->type.width;
    if (!size && !range_read_varint(entries, &size, fault))
        return false;
    if (size > spill->value->len)
        g_string_set_size(spill->value, size);
    *value = (Span){ spill->value->str, size };
    return range_read(entries, spill->value->str, size, fault);
}
