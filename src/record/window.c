#include "src/record/window.h"

#include "src/record/decompress.h"
#include "src/record/input_limits.h"
#include "src/record/memory_budget.h"

enum {
    READ_SIZE = 64 * 1024,
    MOST_UTF8_PER_BYTE = 4,
};

typedef struct {
    GIConv iconv;
    const char *name;
    GString *pending; /* read, and not yet converted */
    bool body_ended;
} Decoder;

struct Source {
    const Input *input;
    Body *body;
    bool binary;
    bool started;
    bool complete;
    Fault *fault;     /* why nothing more can be read, or NULL */
    Decoder *decoder; /* NULL for UTF-8 */
    GString *buffer;
    size_t taken;
    int64_t line;
    size_t read_size;
    size_t largest_record;
    Room room;
};

static const struct {
    Span bytes;
    const char *encoding;
} byte_order_marks[] = {
    { { UTF8_BOM, 3 }, NULL },
    { { "\xFF\xFE\0\0", 4 }, "UTF-32LE" },
    { { "\0\0\xFE\xFF", 4 }, "UTF-32BE" },
    { { "\xFF\xFE", 2 }, "UTF-16LE" },
    { { "\xFE\xFF", 2 }, "UTF-16BE" },
};

/* What people send by mistake, which would otherwise get a puzzling complaint about its text. */
static const struct {
    const char *magic;
    const char *what;
    const char *hint;
} not_text[] = {
    { "\x1F\x8B", "gzip", "send Content-Encoding: gzip, or end the file's name in .gz" },
    { "PK\3\4", "a ZIP archive or a workbook", "unpack it, or save the sheet as CSV" },
    { "\xD0\xCF\x11\xE0", "a workbook", "save the sheet as CSV" },
    { "Obj\1", "an Avro file", "set format=avro" },
};

Source *source_new(const Input *input, bool binary)
{
    Source *source = g_new0(Source, 1);
    source->input = input;
    source->body = body_new(input);
    source->binary = binary;
    source->line = 1;
    /* One byte more than a small body has, so that the first read also finds its end. */
    source->read_size =
        input->gzip ? READ_SIZE : (size_t)MIN(spool_size(input->body) + 1, READ_SIZE);
    source->buffer = g_string_sized_new(source->read_size);
    source->largest_record = largest_record(input->limits);
    return source;
}

void source_free(Source *source)
{
    if (source->decoder) {
        g_iconv_close(source->decoder->iconv);
        g_string_free(source->decoder->pending, true);
        g_free(source->decoder);
    }
    room_release(&source->room);
    fault_free(source->fault);
    body_free(source->body);
    g_string_free(source->buffer, true);
    g_free(source);
}

bool encoding_check(const char *encoding, Fault **fault)
{
    /* To iconv, no name means the locale's, and a slash starts options that drop bad bytes. */
    if (*encoding && !strchr(encoding, '/')) {
        GIConv iconv = g_iconv_open("UTF-8", encoding);
        if ((gintptr)iconv != -1)
            return g_iconv_close(iconv) == 0;
    }
    fault_set(fault, FAULT_BAD_REQUEST, "there is no encoding %s", excerpt(span_of(encoding)).text);
    return fault_hint(fault, "iconv --list shows the names, such as windows-1252 and UTF-16LE");
}

static bool append_from_body(Source *source, GString *bytes, bool *ended, Fault **fault)
{
    size_t before = bytes->len;
    g_string_set_size(bytes, before + source->read_size);
    ssize_t count = body_read(source->body, bytes->str + before, source->read_size, fault);
    g_string_truncate(bytes, before + (size_t)MAX(count, 0));
    *ended = count >= 0 && (size_t)count < source->read_size;
    return count >= 0;
}

/* Bad bytes fail only once they are next, so that the records before them are still read. */
static bool append_decoded(Source *source, Fault **fault)
{
    Decoder *decoder = source->decoder;
    GString *pending = decoder->pending;
    if (!decoder->body_ended && pending->len < source->read_size &&
        !append_from_body(source, pending, &decoder->body_ended, fault))
        return false;

    size_t before = source->buffer->len;
    gsize unread = pending->len;
    gsize room = (unread + 2) * MOST_UTF8_PER_BYTE;
    g_string_set_size(source->buffer, before + room);
    char *in = pending->str;
    char *out = source->buffer->str + before;
    g_iconv(decoder->iconv, &in, &unread, &out, &room);
    source->complete = decoder->body_ended && unread == 0;
    /* Some encodings hold a letter back, in case an accent follows. */
    if (source->complete)
        g_iconv(decoder->iconv, NULL, NULL, &out, &room);
    g_string_truncate(source->buffer, (gsize)(out - source->buffer->str));

    bool stuck = unread > 0 && unread == pending->len;
    g_string_erase(pending, 0, in - pending->str);
    if (!stuck)
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "the byte 0x%02X is not valid %s here",
              (guchar)pending->str[0], decoder->name);
    fault_hint(fault, "set encoding to the one that the input was saved in");
    return source_locate(source, source_window(source).size, fault);
}

static bool check_head(Span head, Fault **fault)
{
    for (size_t i = 0; i < G_N_ELEMENTS(not_text); i++) {
        if (g_str_has_prefix(head.data, not_text[i].magic)) {
            fault_set(fault, FAULT_BAD_INPUT, "the input is %s, not text", not_text[i].what);
            return fault_hint(fault, "%s", not_text[i].hint);
        }
    }
    if (head.size < 2 || !memchr(head.data, '\0', 2))
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "the input starts with a NUL byte, so it is not UTF-8 text");
    return fault_hint(fault, "if it is UTF-16, set encoding=UTF-16%s", head.data[0] ? "LE" : "BE");
}

static bool check_is_text(Source *source, Fault **fault)
{
    if (check_head(source_window(source), fault))
        return true;
    g_string_truncate(source->buffer, 0);
    source->complete = false;
    return source_locate(source, 0, fault);
}

/* A byte order mark outranks the option, which may be only a pool's default. */
static bool choose_encoding(Source *source, Fault **fault)
{
    const char *encoding = source->input->options->encoding;
    Span head = source_window(source);
    for (size_t i = 0; i < G_N_ELEMENTS(byte_order_marks); i++) {
        Span mark = byte_order_marks[i].bytes;
        if (span_equal(mark, (Span){ head.data, MIN(head.size, mark.size) })) {
            encoding = byte_order_marks[i].encoding;
            g_string_erase(source->buffer, 0, (gssize)mark.size);
            break;
        }
    }
    if (!encoding || g_ascii_strcasecmp(encoding, "UTF-8") == 0)
        return check_is_text(source, fault);

    source->decoder = g_new(Decoder, 1);
    *source->decoder =
        (Decoder){ g_iconv_open("UTF-8", encoding), encoding, source->buffer, source->complete };
    source->buffer = g_string_new(NULL);
    return append_decoded(source, fault);
}

static bool append_some(Source *source, Fault **fault)
{
    if (source->decoder)
        return append_decoded(source, fault);
    if (!append_from_body(source, source->buffer, &source->complete, fault))
        return false;
    bool first = !source->started;
    source->started = true;
    return !first || source->binary || choose_encoding(source, fault);
}

bool source_reserve(Source *source, size_t size, Fault **fault)
{
    return room_reserve(&source->room, size, fault);
}

bool source_fill(Source *source, size_t size, Fault **fault)
{
    while (!source->complete && source_window(source).size < size) {
        g_string_erase(source->buffer, 0, (gssize)source->taken);
        source->taken = 0;
        if (source->fault || !source_reserve(source, source->buffer->len, &source->fault) ||
            !append_some(source, &source->fault))
            return fault_pass(fault, fault_copy(source->fault));
    }
    return true;
}

bool source_check_size(const Source *source, size_t size, Fault **fault)
{
    return check_record_size(size, source->input->limits, fault) || source_locate(source, 0, fault);
}

bool source_grow(Source *source, Fault **fault)
{
    size_t size = source_window(source).size;
    /* Finding where a record ends takes a look at what follows it. */
    if (size > source->largest_record + READ_SIZE)
        return source_check_size(source, size, fault);
    size_t wanted = size < READ_SIZE ? size : MIN(size * 2, source->largest_record + READ_SIZE);
    return source_fill(source, wanted + 1, fault);
}

bool source_find_line_end(Source *source, size_t offset, size_t *end, Fault **fault)
{
    for (;;) {
        Span window = source_window(source);
        const char *feed = memchr(window.data + offset, '\n', window.size - offset);
        *end = feed ? (size_t)(feed - window.data) : window.size;
        if (feed || source->complete)
            return true;
        offset = window.size;
        if (!source_grow(source, fault))
            return false;
    }
}

Span source_window(const Source *source)
{
    return (Span){ source->buffer->str + source->taken, source->buffer->len - source->taken };
}

int64_t source_line(const Source *source, size_t offset)
{
    if (source->binary)
        return 0;
    int64_t line = source->line;
    const char *at = source_window(source).data;
    const char *end = at + offset;
    for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
        line++;
    return line;
}

void source_take(Source *source, size_t size)
{
    const char *next = source_window(source).data + size;
    source->line = source_line(source, size);
    if (size > 0 && next[-1] == '\r' && next[0] != '\n' && next[0] != '\0')
        source->line++;
    source->taken += size;
}

bool source_locate(const Source *source, size_t offset, Fault **fault)
{
    if (fault && *fault)
        (*fault)->line = source_line(source, offset);
    return false;
}

bool source_is_complete(const Source *source)
{
    return source->complete;
}

bool source_is_converted(const Source *source)
{
    return source->decoder;
}

int64_t source_position(const Source *source)
{
    int64_t unread = source->input->gzip || source->decoder ? 0 : source_window(source).size;
    return body_position(source->body) - unread;
}
