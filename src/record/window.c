#include "src/record/window.h"

#include "src/record/decompressor.h"
#include "src/record/input_limits.h"
#include "src/record/memory_budget.h"

enum {
    READ_SIZE = 64 * 1024,
    MAX_UTF8_PER_BYTE = 4,
};

typedef struct {
    GIConv iconv;
    const char *name;
    GString *pending; /* read, and not yet converted */
    bool body_ended;
} Transcoder;

struct InputWindow {
    const Input *input;
    Decompressor *body;
    bool binary;
    bool started;
    bool complete;
    Fault *fault;           /* why nothing more can be read, or NULL */
    Transcoder *transcoder; /* NULL for UTF-8 */
    GString *buffer;
    size_t consumed;
    int64_t line;
    size_t read_size;
    size_t limits_max_record;
    MemoryBudget room;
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
} binary_signatures[] = {
    { "\x1F\x8B", "gzip", "send Content-Encoding: gzip, or end the file's name in .gz" },
    { "PK\3\4", "a ZIP archive or a workbook", "unpack it, or save the sheet as CSV" },
    { "\xD0\xCF\x11\xE0", "a workbook", "save the sheet as CSV" },
    { "Obj\1", "an Avro file", "set format=avro" },
};

InputWindow *window_new(const Input *input, bool binary)
{
    InputWindow *source = g_new0(InputWindow, 1);
    source->input = input;
    source->body = decompressor_new(input);
    source->binary = binary;
    source->line = 1;
    /* One byte more than a small body has, so that the first read also finds its end. */
    source->read_size =
        input->gzip ? READ_SIZE : (size_t)MIN(spool_size(input->body) + 1, READ_SIZE);
    source->buffer = g_string_sized_new(source->read_size);
    source->limits_max_record = limits_max_record(input->limits);
    return source;
}

void window_free(InputWindow *source)
{
    if (source->transcoder) {
        g_iconv_close(source->transcoder->iconv);
        g_string_free(source->transcoder->pending, true);
        g_free(source->transcoder);
    }
    memory_budget_release(&source->room);
    fault_free(source->fault);
    decompressor_free(source->body);
    g_string_free(source->buffer, true);
    g_free(source);
}

bool window_check_encoding(const char *encoding, Fault **fault)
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

static bool append_from_body(InputWindow *source, GString *bytes, bool *ended, Fault **fault)
{
    size_t before = bytes->len;
    g_string_set_size(bytes, before + source->read_size);
    ssize_t count = decompressor_read(source->body, bytes->str + before, source->read_size, fault);
    g_string_truncate(bytes, before + (size_t)MAX(count, 0));
    *ended = count >= 0 && (size_t)count < source->read_size;
    return count >= 0;
}

/* Bad bytes fail only once they are next, so that the records before them are still read. */
static bool append_transcoded(InputWindow *source, Fault **fault)
{
    Transcoder *transcoder = source->transcoder;
    GString *pending = transcoder->pending;
    if (!transcoder->body_ended && pending->len < source->read_size &&
        !append_from_body(source, pending, &transcoder->body_ended, fault))
        return false;

    size_t before = source->buffer->len;
    gsize unread = pending->len;
    gsize room = (unread + 2) * MAX_UTF8_PER_BYTE;
    g_string_set_size(source->buffer, before + room);
    char *in = pending->str;
    char *out = source->buffer->str + before;
    g_iconv(transcoder->iconv, &in, &unread, &out, &room);
    source->complete = transcoder->body_ended && unread == 0;
    /* Some encodings hold a letter back, in case an accent follows. */
    if (source->complete)
        g_iconv(transcoder->iconv, NULL, NULL, &out, &room);
    g_string_truncate(source->buffer, (gsize)(out - source->buffer->str));

    bool stuck = unread > 0 && unread == pending->len;
    g_string_erase(pending, 0, in - pending->str);
    if (!stuck)
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "the byte 0x%02X is not valid %s here",
              (guchar)pending->str[0], transcoder->name);
    fault_hint(fault, "set encoding to the one that the input was saved in");
    return window_locate_fault(source, window_bytes(source).size, fault);
}

static bool check_signature(Span head, Fault **fault)
{
    for (size_t i = 0; i < G_N_ELEMENTS(binary_signatures); i++) {
        if (g_str_has_prefix(head.data, binary_signatures[i].magic)) {
            fault_set(fault, FAULT_BAD_INPUT, "the input is %s, not text",
                      binary_signatures[i].what);
            return fault_hint(fault, "%s", binary_signatures[i].hint);
        }
    }
    if (head.size < 2 || !memchr(head.data, '\0', 2))
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "the input starts with a NUL byte, so it is not UTF-8 text");
    return fault_hint(fault, "if it is UTF-16, set encoding=UTF-16%s", head.data[0] ? "LE" : "BE");
}

static bool check_is_text(InputWindow *source, Fault **fault)
{
    if (check_signature(window_bytes(source), fault))
        return true;
    g_string_truncate(source->buffer, 0);
    source->complete = false;
    return window_locate_fault(source, 0, fault);
}

/* A byte order mark outranks the option, which may be only a pool's default. */
static bool choose_encoding(InputWindow *source, Fault **fault)
{
    const char *encoding = source->input->options->encoding;
    Span head = window_bytes(source);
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

    source->transcoder = g_new(Transcoder, 1);
    *source->transcoder =
        (Transcoder){ g_iconv_open("UTF-8", encoding), encoding, source->buffer, source->complete };
    source->buffer = g_string_new(NULL);
    return append_transcoded(source, fault);
}

static bool append_next_block(InputWindow *source, Fault **fault)
{
    if (source->transcoder)
        return append_transcoded(source, fault);
    if (!append_from_body(source, source->buffer, &source->complete, fault))
        return false;
    bool first = !source->started;
    source->started = true;
    return !first || source->binary || choose_encoding(source, fault);
}

bool window_reserve(InputWindow *source, size_t size, Fault **fault)
{
    return memory_budget_reserve(&source->room, size, fault);
}

bool window_fill(InputWindow *source, size_t size, Fault **fault)
{
    while (!source->complete && window_bytes(source).size < size) {
        g_string_erase(source->buffer, 0, (gssize)source->consumed);
        source->consumed = 0;
        if (source->fault || !window_reserve(source, source->buffer->len, &source->fault) ||
            !append_next_block(source, &source->fault))
            return fault_pass(fault, fault_copy(source->fault));
    }
    return true;
}

bool window_check_size(const InputWindow *source, size_t size, Fault **fault)
{
    return check_record_size(size, source->input->limits, fault) ||
           window_locate_fault(source, 0, fault);
}

bool window_grow(InputWindow *source, Fault **fault)
{
    size_t size = window_bytes(source).size;
    /* Finding where a record ends takes a look at what follows it. */
    if (size > source->limits_max_record + READ_SIZE)
        return window_check_size(source, size, fault);
    size_t wanted = size < READ_SIZE ? size : MIN(size * 2, source->limits_max_record + READ_SIZE);
    return window_fill(source, wanted + 1, fault);
}

bool window_find_line_end(InputWindow *source, size_t offset, size_t *end, Fault **fault)
{
    for (;;) {
        Span unread = window_bytes(source);
        const char *newline = memchr(unread.data + offset, '\n', unread.size - offset);
        *end = newline ? (size_t)(newline - unread.data) : unread.size;
        if (newline || source->complete)
            return true;
        offset = unread.size;
        if (!window_grow(source, fault))
            return false;
    }
}

Span window_bytes(const InputWindow *source)
{
    return (Span){ source->buffer->str + source->consumed, source->buffer->len - source->consumed };
}

int64_t window_line(const InputWindow *source, size_t offset)
{
    if (source->binary)
        return 0;
    int64_t line = source->line;
    const char *at = window_bytes(source).data;
    const char *end = at + offset;
    for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
        line++;
    return line;
}

void window_consume(InputWindow *source, size_t size)
{
    const char *next = window_bytes(source).data + size;
    source->line = window_line(source, size);
    if (size > 0 && next[-1] == '\r' && next[0] != '\n' && next[0] != '\0')
        source->line++;
    source->consumed += size;
}

bool window_locate_fault(const InputWindow *source, size_t offset, Fault **fault)
{
    if (fault && *fault)
        (*fault)->line = window_line(source, offset);
    return false;
}

bool window_is_complete(const InputWindow *source)
{
    return source->complete;
}

bool window_is_transcoded(const InputWindow *source)
{
    return source->transcoder;
}

int64_t window_position(const InputWindow *source)
{
    int64_t unread = source->input->gzip || source->transcoder ? 0 : window_bytes(source).size;
    return decompressor_position(source->body) - unread;
}
