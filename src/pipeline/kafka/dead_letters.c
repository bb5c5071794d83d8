#include "src/pipeline/kafka/dead_letters.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "src/core/json.h"
#include "src/core/text_file.h"

enum {
    WAIT_MS = 100,
    MIN_PART_SIZE = 1024,
};

struct DeadLetters {
    const ConsumeSettings *settings;
    rd_kafka_t *producer; /* or NULL */
    rd_kafka_resp_err_t error;
    int file; /* or -1 */
    GString *lines;
};

/* A message for the topic, with all of the rejected one's value or a part of it. */
typedef struct {
    Span key;
    Span value;
    size_t start; /* of this part in the whole value */
    const rd_kafka_headers_t *headers;
} DeadLetter;

static void set_header(rd_kafka_headers_t *headers, const char *name, const char *value)
{
    rd_kafka_header_remove(headers, name);
    rd_kafka_header_add(headers, name, -1, value, -1);
}

static void set_number_header(rd_kafka_headers_t *headers, const char *name, int64_t number)
{
    g_autofree char *digits = g_strdup_printf("%" PRId64, number);
    set_header(headers, name, digits);
}

static void produce(DeadLetters *letters, const DeadLetter *letter);

static void produce_part(DeadLetters *letters, const DeadLetter *whole, size_t from, size_t to)
{
    rd_kafka_headers_t *headers = rd_kafka_headers_copy(whole->headers);
    DeadLetter part = {
        whole->key, { whole->value.data + from, to - from }, whole->start + from, headers
    };
    set_number_header(headers, "penstock.part_start", (int64_t)part.start);
    produce(letters, &part);
    rd_kafka_headers_destroy(headers);
}

/* Splits a message that fitted its own topic, but is too large uncompressed or with our headers. */
static void handle_refusal(DeadLetters *letters, const DeadLetter *letter,
                           rd_kafka_resp_err_t error)
{
    bool is_too_large = error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
                        error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
    size_t half = letter->value.size / 2;
    if (letters->error)
        return;
    if (!is_too_large || half < MIN_PART_SIZE) {
        letters->error = error;
        return;
    }
    produce_part(letters, letter, 0, half);
    produce_part(letters, letter, half, letter->value.size);
}

static void produce(DeadLetters *letters, const DeadLetter *letter)
{
    rd_kafka_headers_t *headers = rd_kafka_headers_copy(letter->headers);
    rd_kafka_resp_err_t error;
    while ((error = rd_kafka_producev(
                letters->producer, RD_KAFKA_V_TOPIC(letters->settings->dead_letter_topic),
                RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                RD_KAFKA_V_KEY(letter->key.data, letter->key.size),
                RD_KAFKA_V_VALUE((char *)letter->value.data, letter->value.size),
                RD_KAFKA_V_OPAQUE(GSIZE_TO_POINTER(letter->start)), RD_KAFKA_V_HEADERS(headers),
                RD_KAFKA_V_END)) == RD_KAFKA_RESP_ERR__QUEUE_FULL)
        rd_kafka_poll(letters->producer, WAIT_MS);
    if (error) {
        rd_kafka_headers_destroy(headers);
        handle_refusal(letters, letter, error);
    }
}

static void on_delivery(rd_kafka_t *producer G_GNUC_UNUSED, const rd_kafka_message_t *message,
                        void *context)
{
    DeadLetters *letters = context;
    rd_kafka_headers_t *headers;
    if (!message->err)
        return;
    if (rd_kafka_message_headers(message, &headers)) {
        letters->error = message->err;
        return;
    }
    DeadLetter letter = { { message->key, message->key_len },
                          { message->payload, message->len },
                          GPOINTER_TO_SIZE(message->_private),
                          headers };
    handle_refusal(letters, &letter, message->err);
}

static bool open_destinations(DeadLetters *letters, Fault **fault)
{
    const char *path = letters->settings->rejects;
    if (path) {
        letters->file = g_str_equal(path, "-")
                            ? dup(STDOUT_FILENO)
                            : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        if (letters->file < 0)
            return fail_to_write_file(letters->settings->rejects, fault);
    }
    if (!letters->settings->dead_letter_topic)
        return true;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    letters->producer = kafka_client_open(RD_KAFKA_PRODUCER, conf, &letters->settings, fault);
    return letters->producer;
}

DeadLetters *dead_letters_new(const ConsumeSettings *settings, Fault **fault)
{
    DeadLetters *letters = g_new(DeadLetters, 1);
    *letters = (DeadLetters){ settings, .file = -1, .lines = g_string_new(NULL) };
    if (open_destinations(letters, fault))
        return letters;
    dead_letters_free(letters);
    return NULL;
}

void dead_letters_free(DeadLetters *letters)
{
    g_clear_pointer(&letters->producer, rd_kafka_destroy);
    if (letters->file >= 0)
        close(letters->file);
    g_string_free(letters->lines, true);
    g_free(letters);
}

static void add_bytes(GString *json, const char *name, Span bytes)
{
    bool is_text = !bytes.data || utf8_is_valid(bytes);
    g_autofree char *key = g_strconcat(name, is_text ? "" : "_base64", NULL);
    ValueKind kind = !bytes.data ? VALUE_NULL : is_text ? VALUE_STRING : VALUE_BYTES;
    json_add_key(json, key);
    value_append_json(json, value_of(bytes, kind));
}

static void add_line(GString *json, const Message *message, const Fault *cause)
{
    g_string_append_c(json, '{');
    json_add_text(json, "topic", message_topic(message));
    json_add_integer(json, "partition", message->kafka->partition);
    json_add_integer(json, "offset", message->kafka->offset);
    json_add_text(json, "database", *message->tenant.text ? message->tenant.text : NULL);
    fault_add_members(json, cause);
    add_bytes(json, "key", message_key(message));
    add_bytes(json, "value", message_value(message));
    g_string_append(json, "}\n");
}

static rd_kafka_headers_t *headers_for(const Message *message, const Fault *cause)
{
    rd_kafka_headers_t *own;
    rd_kafka_headers_t *headers = rd_kafka_message_headers(message->kafka, &own)
                                      ? rd_kafka_headers_new(0)
                                      : rd_kafka_headers_copy(own);
    set_header(headers, "penstock.topic", message_topic(message));
    set_number_header(headers, "penstock.partition", message->kafka->partition);
    set_number_header(headers, "penstock.offset", message->kafka->offset);
    set_number_header(headers, "penstock.size", (int64_t)message->kafka->len);
    set_header(headers, "penstock.code", fault_code_name(cause->code));
    set_header(headers, "penstock.message", cause->message);
    return headers;
}

void dead_letters_add(DeadLetters *letters, const Message *message, const Fault *cause)
{
    if (letters->file >= 0)
        add_line(letters->lines, message, cause);
    if (!letters->producer)
        return;
    rd_kafka_headers_t *headers = headers_for(message, cause);
    produce(letters, &(DeadLetter){ message_key(message), message_value(message), 0, headers });
    rd_kafka_headers_destroy(headers);
}

static bool flush_topic(DeadLetters *letters, Fault **fault)
{
    /* Each message gives up by itself, after message.timeout.ms. */
    while (rd_kafka_flush(letters->producer, WAIT_MS))
        continue;
    rd_kafka_resp_err_t error = letters->error;
    letters->error = RD_KAFKA_RESP_ERR_NO_ERROR;
    return !error || fault_set(fault,
                               error == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT ? FAULT_UNAVAILABLE
                                                                         : FAULT_BAD_REQUEST,
                               "cannot send to the dead-letter topic: %s", rd_kafka_err2str(error));
}

static bool flush_file(const DeadLetters *letters, Fault **fault)
{
    for (size_t done = 0; done < letters->lines->len;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            write(letters->file, letters->lines->str + done, letters->lines->len - done));
        if (count < 0)
            return fail_to_write_file(letters->settings->rejects, fault);
        done += (size_t)count;
    }
    /* A pipe or a terminal cannot be synced. */
    return fdatasync(letters->file) == 0 || errno == EINVAL ||
           fail_to_write_file(letters->settings->rejects, fault);
}

bool dead_letters_flush(DeadLetters *letters, Fault **fault)
{
    bool stored = (!letters->producer || flush_topic(letters, fault)) &&
                  (letters->lines->len == 0 || flush_file(letters, fault));
    g_string_truncate(letters->lines, 0);
    return stored;
}
