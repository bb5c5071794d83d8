#include "src/pipeline/follow/position.h"

#include <inttypes.h>

#include "src/core/text.h"

enum {
    NOTE_FORMAT = 1,
    ROUTED_NOTE_FORMAT = 2, /* with a last part for database_field */
};

/* The parts of a note. The marks follow these. */
enum {
    PART_FORMAT,
    PART_HORIZON,
    PART_TRUNCATION,
    PART_HEADER,
    PART_FIRST_MARK
};

#define AT(field) offsetof(FileMark, field)

static const size_t mark_fields[] = {
    AT(identity.inode), AT(identity.born), AT(modified),  AT(size),        AT(start),
    AT(head.size),      AT(head.hash),     AT(lead.size), AT(lead.hash),   AT(tail.size),
    AT(tail.hash),      AT(offset),        AT(lines),     AT(header_size), AT(flags),
};

static void append_routing(GString *note, const FollowPosition *position)
{
    g_string_append_printf(note, "_%" PRIx64 ".%" PRIx64, position->stream_id,
                           position->batch_number);
    for (guint i = 0; i < position->count; i++) {
        SpanHash begun = position->marks[i].begun;
        if (begun.size > 0)
            g_string_append_printf(note, ".%x.%" PRIx64 ".%" PRIx64, i, begun.size, begun.hash);
    }
}

/* In characters that a URL takes as they are. */
char *follow_position_format(const FollowPosition *position)
{
    GString *note = g_string_new(NULL);
    g_string_printf(note, "%d_%" PRIx64 "_%d_",
                    position->stream_id ? ROUTED_NOTE_FORMAT : NOTE_FORMAT, position->horizon,
                    position->rotates_by_truncation);
    hex_append(note, span_of(position->header));
    for (guint i = 0; i < position->count; i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(mark_fields); k++)
            g_string_append_printf(note, "%c%" PRIx64, k == 0 ? '_' : '.',
                                   G_STRUCT_MEMBER(int64_t, &position->marks[i], mark_fields[k]));
    }
    if (position->stream_id)
        append_routing(note, position);
    return g_string_free(note, false);
}

static bool parse_number(const char *digits, int64_t *number)
{
    guint64 value = 0;
    bool is_number = g_ascii_string_to_unsigned(digits, 16, 0, G_MAXUINT64, &value, NULL);
    *number = (int64_t)value;
    return is_number;
}

static bool is_within(int64_t number, int64_t most)
{
    return number >= 0 && number <= most;
}

static bool parse_mark(const char *text, FileMark *mark)
{
    g_auto(GStrv) numbers = g_strsplit(text, ".", -1);
    bool is_valid = g_strv_length(numbers) == G_N_ELEMENTS(mark_fields);
    for (size_t k = 0; is_valid && k < G_N_ELEMENTS(mark_fields); k++)
        is_valid = parse_number(numbers[k], &G_STRUCT_MEMBER(int64_t, mark, mark_fields[k]));
    return is_valid && is_within(mark->offset, INT64_MAX / 2) &&
           is_within(mark->start, mark->offset) && is_within(mark->head.size, MARK_HEAD_SIZE) &&
           is_within(mark->lead.size, MARK_HEAD_SIZE) &&
           is_within(mark->tail.size, MIN(MARK_TAIL_SIZE, mark->offset)) &&
           is_within(mark->header_size, MIN(mark->offset, INT_MAX));
}

static bool parse_header(const char *digits, FollowPosition *position)
{
    g_autoptr(Arena) arena = arena_new();
    Span header;
    if (!hex_decode(span_of(digits), arena, &header) || header.size > MAX_KEPT_HEADER)
        return false;
    if (header.size > 0)
        memcpy(position->header, header.data, header.size);
    return true;
}

static bool parse_routing(const char *text, FollowPosition *position)
{
    g_auto(GStrv) numbers = g_strsplit(text, ".", -1);
    guint count = g_strv_length(numbers);
    int64_t index;

    if (count < 2 || !parse_number(numbers[0], &position->stream_id) ||
        !parse_number(numbers[1], &position->batch_number))
        return false;
    if (count == 2)
        return true;
    if (count != 5 || !parse_number(numbers[2], &index) ||
        !is_within(index, (int64_t)position->count - 1))
        return false;
    SpanHash *begun = &position->marks[index].begun;
    return parse_number(numbers[3], &begun->size) && parse_number(numbers[4], &begun->hash) &&
           is_within(begun->size, INT_MAX);
}

static bool parse_parts(FollowPosition *position, GStrv parts)
{
    guint count = g_strv_length(parts);
    int64_t format;
    if (count < PART_FIRST_MARK || !parse_number(parts[PART_FORMAT], &format) ||
        (format != NOTE_FORMAT && format != ROUTED_NOTE_FORMAT))
        return false;
    guint marks_end = count - (format == ROUTED_NOTE_FORMAT);
    if (marks_end < PART_FIRST_MARK || marks_end > PART_FIRST_MARK + MAX_MARKS)
        return false;
    for (guint i = PART_FIRST_MARK; i < marks_end; i++) {
        if (!parse_mark(parts[i], &position->marks[position->count++]))
            return false;
    }
    position->rotates_by_truncation = g_str_equal(parts[PART_TRUNCATION], "1");
    return parse_number(parts[PART_HORIZON], &position->horizon) &&
           parse_header(parts[PART_HEADER], position) &&
           (marks_end == count || parse_routing(parts[marks_end], position));
}

bool follow_position_parse(FollowPosition *position, const char *note, Fault **fault)
{
    g_auto(GStrv) parts = g_strsplit(note, "_", -1);
    *position = (FollowPosition){ 0 };
    if (parse_parts(position, parts))
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "the watermark holds no position in a file");
    return fault_hint(fault, "--watermark gives this file one of another name");
}

SpanHash span_hash(Span bytes)
{
    g_autofree char *digits =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes.data, bytes.size);
    digits[2 * sizeof(int64_t)] = '\0';
    return (SpanHash){ (int64_t)bytes.size, (int64_t)g_ascii_strtoull(digits, NULL, 16) };
}

static bool starts_with_hashed(const GString *bytes, SpanHash hashed)
{
    return hashed.size == 0 ||
           (bytes->len >= (size_t)hashed.size &&
            span_hash((Span){ bytes->str, (size_t)hashed.size }).hash == hashed.hash);
}

static bool has_at(LogFile *file, int64_t offset, SpanHash hashed, bool *has, Fault **fault)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    if (!log_file_read(file, offset, (size_t)hashed.size, bytes, fault))
        return false;
    *has = starts_with_hashed(bytes, hashed);
    return true;
}

bool file_mark_matches(const FileMark *mark, LogFile *file, bool *matches, Fault **fault)
{
    if (!has_at(file, mark->start, mark->head, matches, fault))
        return false;
    return !*matches || has_at(file, mark->offset - mark->tail.size, mark->tail, matches, fault);
}

bool file_mark_matches_shorter(const FileMark *mark, LogFile *file, bool *matches, Fault **fault)
{
    g_autoptr(GString) head = g_string_new(NULL);
    if (!log_file_read(file, mark->start, MARK_HEAD_SIZE, head, fault))
        return false;
    bool has_head = head->len >= (size_t)mark->head.size;
    *matches = mark->lead.size > 0 && starts_with_hashed(head, has_head ? mark->head : mark->lead);
    int64_t size = 0;
    if (*matches && !log_file_measure(file, &size, fault))
        return false;
    *matches &= size < MAX(mark->offset, mark->start + mark->head.size);
    return true;
}

static bool find_start(LogFile *file, int64_t *start, Fault **fault)
{
    g_autoptr(GString) block = g_string_new(NULL);
    for (*start = 0;; g_string_truncate(block, 0)) {
        if (!log_file_read(file, *start, MARK_HEAD_SIZE, block, fault))
            return false;
        size_t nuls = 0;
        while (nuls < block->len && block->str[nuls] == '\0')
            nuls++;
        *start += (int64_t)nuls;
        if (nuls < MARK_HEAD_SIZE)
            return true;
    }
}

bool file_mark_extend_head(FileMark *mark, LogFile *file, Fault **fault)
{
    if (mark->head.size == 0) {
        if (!find_start(file, &mark->start, fault))
            return false;
        mark->offset = mark->start;
    }
    int64_t wanted = MIN(mark->size - mark->start, MARK_HEAD_SIZE);
    if (wanted <= mark->head.size)
        return true;
    g_autoptr(GString) head = g_string_new(NULL);
    if (!log_file_read(file, mark->start, (size_t)wanted, head, fault))
        return false;
    /* It may have been truncated since it was matched. */
    if (starts_with_hashed(head, mark->head))
        mark->head = span_hash((Span){ head->str, head->len });
    return true;
}
