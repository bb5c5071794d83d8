#include "src/record/window.h"

#include "src/record/compression/decompressor.h"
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
    Decompressor *decompressor;
    bool binary;
    bool started;
    bool complete;
    Fault *fault;           /* why nothing more can be read, or NULL */
    Transcoder *transcoder; /* NULL for UTF-8 */
    GString *buffer;
    size_t consumed;
    int64_t line;
    size_t read_size;
    size_t max_record;
    MemoryBudget budget;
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

/* Binary files that are often sent by mistake. Parsing one as text would give a confusing error. */
static const struct {
    const char *magic;
    const char *what;
    const char *hint;
} binary_signatures[] = {
    { "7z\xBC\xAF\x27\x1C", "a 7-Zip archive", "unpack it first" },
    { "Rar!\x1A\7", "a RAR archive", "unpack it first" },
    { "\4\x22\x4D\x18", "lz4", "unpack it first" },
    { "\xD0\xCF\x11\xE0", "an .xls workbook, or one with a password",
      "save it as .xlsx, without a password" },
    { "Obj\1", "an Avro file", "set format=avro" },
    { "PAR1\x15", "a Parquet file", "set format=parquet" }, /* text may start with PAR1 */
};

InputWindow *window_new(const Input *input, bool binary)
{
    SourceSize size = source_size(input->source);
    InputWindow *window = g_new(InputWindow, 1);
    *window = (InputWindow){ .input = input, .binary = binary, .line = 1 };
    window->budget.request = input->limits;
    window->decompressor = decompressor_new(input);
    /* One byte more than a small body has, so that the first read also finds its end. */
    window->read_size = size.compression ? READ_SIZE : (size_t)MIN(size.bytes + 1, READ_SIZE);
    window->buffer = g_string_sized_new(window->read_size);
    window->max_record = limits_max_record(input->limits);
    return window;
}

void window_free(InputWindow *window)
{
    if (window->transcoder) {
        g_iconv_close(window->transcoder->iconv);
        g_string_free(window->transcoder->pending, true);
        g_free(window->transcoder);
    }
    memory_budget_release(&window->budget);
    fault_free(window->fault);
    decompressor_free(window->decompressor);
    g_string_free(window->buffer, true);
    g_free(window);
}

bool window_check_encoding(const char *encoding, Fault **fault)
{
    /* To iconv, an empty name is the locale's, and a slash starts options that drop bad bytes. */
    if (*encoding && !strchr(encoding, '/')) {
        GIConv iconv = g_iconv_open("UTF-8", encoding);
        if ((gintptr)iconv != -1)
            return g_iconv_close(iconv) == 0;
    }
    fault_set(fault, FAULT_BAD_REQUEST, "there is no encoding %s", QUOTED(encoding));
    return fault_hint(fault, "iconv --list shows the names, such as windows-1252 and UTF-16LE");
}

static bool append_from_body(InputWindow *window, GString *bytes, bool *ended, Fault **fault)
{
    size_t before = bytes->len;
    g_string_set_size(bytes, before + window->read_size);
    ssize_t count =
        decompressor_read(window->decompressor, bytes->str + before, window->read_size, fault);
    g_string_truncate(bytes, before + (size_t)MAX(count, 0));
    *ended = count >= 0 && (size_t)count < window->read_size;
    return count >= 0;
}

/* Fails only when a bad byte is next, so that the records before it are still read. */
static bool append_transcoded(InputWindow *window, Fault **fault)
{
    Transcoder *transcoder = window->transcoder;
    GString *pending = transcoder->pending;
    if (!transcoder->body_ended && pending->len < window->read_size &&
        !append_from_body(window, pending, &transcoder->body_ended, fault))
        return false;

    size_t before = window->buffer->len;
    gsize unread = pending->len;
    gsize space = (unread + 2) * MAX_UTF8_PER_BYTE;
    g_string_set_size(window->buffer, before + space);
    char *in = pending->str;
    char *out = window->buffer->str + before;
    g_iconv(transcoder->iconv, &in, &unread, &out, &space);
    window->complete = transcoder->body_ended && unread == 0;
    /* Flush: some encodings buffer a letter in case a combining accent follows. */
    if (window->complete)
        g_iconv(transcoder->iconv, NULL, NULL, &out, &space);
    g_string_truncate(window->buffer, (gsize)(out - window->buffer->str));

    bool stuck = unread > 0 && unread == pending->len;
    g_string_erase(pending, 0, in - pending->str);
    if (!stuck)
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "the byte 0x%02X is not valid %s here",
              (guchar)pending->str[0], transcoder->name);
    fault_hint(fault, "set encoding to the one that the input was saved in");
    return window_locate_fault(window, window_bytes(window).size, fault);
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
    return fault_hint(fault,
                      "if it is UTF-16, set encoding=UTF-16%s; if it is not text, set format",
                      head.data[0] ? "LE" : "BE");
}

static bool check_is_unpacked(const InputWindow *window, Fault **fault)
{
    Compression found = compression_of_bytes(window_bytes(window));
    if (found == COMPRESSION_NONE)
        return true;
    const char *name = compression_name(found);
    const char *or_workbook = found == COMPRESSION_ZIP ? ", or for a workbook set format=xlsx" : "";
    fault_set(fault, FAULT_BAD_INPUT, "the input is %s, not text", name);
    if (source_size(window->input->source).compression)
        return fault_hint(fault, "it was compressed twice, so unpack it once%s", or_workbook);
    return fault_hint(fault, "send Content-Encoding: %s%s", name, or_workbook);
}

static bool check_is_text(InputWindow *window, Fault **fault)
{
    if (check_is_unpacked(window, fault) && check_signature(window_bytes(window), fault))
        return true;
    g_string_truncate(window->buffer, 0);
    window->complete = false;
    return window_locate_fault(window, 0, fault);
}

/* A byte order mark overrides the option, which may be only a pool's default. */
static bool choose_encoding(InputWindow *window, Fault **fault)
{
    const char *encoding = window->input->options->encoding;
    Span head = window_bytes(window);
    for (size_t i = 0; i < G_N_ELEMENTS(byte_order_marks); i++) {
        Span mark = byte_order_marks[i].bytes;
        if (span_equal(mark, (Span){ head.data, MIN(head.size, mark.size) })) {
            encoding = byte_order_marks[i].encoding;
            g_string_erase(window->buffer, 0, (gssize)mark.size);
            break;
        }
    }
    if (!encoding || g_ascii_strcasecmp(encoding, "UTF-8") == 0)
        return check_is_text(window, fault);

    window->transcoder = g_new(Transcoder, 1);
    *window->transcoder =
        (Transcoder){ g_iconv_open("UTF-8", encoding), encoding, window->buffer, window->complete };
    window->buffer = g_string_new(NULL);
    return append_transcoded(window, fault);
}

static bool append_next_block(InputWindow *window, Fault **fault)
{
    if (!memory_budget_reserve(&window->budget, window->buffer->len, fault))
        return false;
    if (window->transcoder)
        return append_transcoded(window, fault);
    if (!append_from_body(window, window->buffer, &window->complete, fault))
        return false;
    if (window->started || window->binary)
        return true;
    window->started = true;
    return choose_encoding(window, fault);
}

bool window_reserve(InputWindow *window, size_t size, Fault **fault)
{
    return memory_budget_reserve(&window->budget, size, fault);
}

bool window_fill(InputWindow *window, size_t size, Fault **fault)
{
    while (!window->complete && window_bytes(window).size < size) {
        g_string_erase(window->buffer, 0, (gssize)window->consumed);
        window->consumed = 0;
        if (window->fault || !append_next_block(window, &window->fault))
            return fault_pass(fault, fault_copy(window->fault));
    }
    return true;
}

bool window_check_size(const InputWindow *window, size_t size, Fault **fault)
{
    if (check_record_size(size, window->input->limits, fault))
        return true;
    fault_hint(fault, "look for a quote, bracket or line that never ends, or raise max_record");
    return window_locate_fault(window, 0, fault);
}

bool window_grow(InputWindow *window, Fault **fault)
{
    size_t size = window_bytes(window).size;
    /* Allow for the look-ahead that finds the end of a record. */
    if (size > window->max_record + READ_SIZE)
        return window_check_size(window, size, fault);
    size_t wanted = size < READ_SIZE ? size : MIN(size * 2, window->max_record + READ_SIZE);
    return window_fill(window, wanted + 1, fault);
}

bool window_find_line_end(InputWindow *window, size_t offset, size_t *end, Fault **fault)
{
    for (;;) {
        Span unread = window_bytes(window);
        const char *newline = memchr(unread.data + offset, '\n', unread.size - offset);
        *end = newline ? (size_t)(newline - unread.data) : unread.size;
        if (newline || window->complete)
            return true;
        offset = unread.size;
        if (!window_grow(window, fault))
            return false;
    }
}

Span window_bytes(const InputWindow *window)
{
    return (Span){ window->buffer->str + window->consumed, window->buffer->len - window->consumed };
}

int64_t window_line(const InputWindow *window, size_t offset)
{
    if (window->binary)
        return 0;
    int64_t line = window->line;
    const char *at = window_bytes(window).data;
    const char *end = at + offset;
    for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
        line++;
    return line;
}

void window_consume(InputWindow *window, size_t size)
{
    const char *next = window_bytes(window).data + size;
    window->line = window_line(window, size);
    if (size > 0 && next[-1] == '\r' && next[0] != '\n' && next[0] != '\0')
        window->line++;
    window->consumed += size;
}

bool window_locate_fault(const InputWindow *window, size_t offset, Fault **fault)
{
    if (fault && *fault)
        (*fault)->line = window_line(window, offset);
    return false;
}

bool window_is_complete(const InputWindow *window)
{
    return window->complete;
}

bool window_is_transcoded(const InputWindow *window)
{
    return window->transcoder;
}

int64_t window_position(const InputWindow *window)
{
    int64_t unread = source_size(window->input->source).compression || window->transcoder
                         ? 0
                         : window_bytes(window).size;
    return decompressor_position(window->decompressor) - unread;
}
