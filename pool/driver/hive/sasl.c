#include "pool/driver/hive/sasl.h"

enum {
    SASL_START = 1,
    SASL_OK = 2,
    SASL_COMPLETE = 5,
    MAX_CHALLENGE = 64 * 1024,
    MAX_CHALLENGES = 8,
};

static bool send_frame(HiveWire *wire, Span bytes, Fault **fault)
{
    uint32_t size = GUINT32_TO_BE(bytes.size);

    return hive_wire_send(wire, (Span){ (char *)&size, sizeof size }, fault) &&
           hive_wire_send(wire, bytes, fault);
}

static bool receive_size(HiveWire *wire, uint32_t *size, Fault **fault)
{
    bool received = hive_wire_receive(wire, size, sizeof *size, fault);

    *size = GUINT32_FROM_BE(*size);
    return received;
}

static bool receive_frame(HiveWire *wire, GString *frame, size_t most, Fault **fault)
{
    uint32_t size = 0;

    if (!receive_size(wire, &size, fault))
        return false;
    if (size > most)
        return hive_wire_fail_protocol(wire, fault);
    return hive_wire_receive(wire, g_string_set_size(frame, size)->str, size, fault);
}

static bool send_step(HiveWire *wire, char status, Span payload, Fault **fault)
{
    return hive_wire_send(wire, (Span){ &status, 1 }, fault) && send_frame(wire, payload, fault);
}

/* Sends the token, and replaces it with the server's. The login is done once `is_framed` is set. */
static bool exchange(HiveWire *wire, GString *token, Fault **fault)
{
    char status;

    if (!send_step(wire, SASL_OK, (Span){ token->str, token->len }, fault) ||
        !hive_wire_receive(wire, &status, 1, fault) ||
        !receive_frame(wire, token, MAX_CHALLENGE, fault))
        return false;
    wire->is_framed = status == SASL_COMPLETE;
    return wire->is_framed || status == SASL_OK ||
           fault_set(fault, FAULT_UNAVAILABLE, "Hive refused the login: %s", QUOTED(token->str));
}

bool hive_sasl_log_in_plain(HiveWire *wire, const char *user, const char *password, Fault **fault)
{
    g_autoptr(GString) token = g_string_new(NULL);

    g_string_append(g_string_append_c(token, '\0'), user);
    g_string_append(g_string_append_c(token, '\0'), password);
    if (!send_step(wire, SASL_START, span_of("PLAIN"), fault) || !exchange(wire, token, fault))
        return false;
    return wire->is_framed || hive_wire_fail_protocol(wire, fault);
}

bool hive_sasl_log_in_kerberos(HiveWire *wire, const Login *login, const char *service,
                               Fault **fault)
{
    g_autoptr(GString) token = g_string_new(NULL);

    wire->kerberos = hive_kerberos_new(login, service, fault);
    if (!wire->kerberos || !send_step(wire, SASL_START, span_of("GSSAPI"), fault))
        return false;
    for (int i = 0; i < MAX_CHALLENGES && !wire->is_framed; i++) {
        if (!hive_kerberos_answer(wire->kerberos, token, fault) || !exchange(wire, token, fault))
            return false;
    }
    if (!wire->is_framed || !hive_kerberos_is_complete(wire->kerberos))
        return hive_wire_fail_protocol(wire, fault);
    if (hive_kerberos_frame_size(wire->kerberos) > 0)
        wire->unwrapped = g_string_new(NULL);
    return true;
}

static bool fail_protected(HiveWire *wire)
{
    wire->connection->broken = true;
    return false;
}

bool hive_sasl_send(HiveWire *wire, Span message, Fault **fault)
{
    if (!wire->unwrapped)
        return (wire->is_framed ? send_frame : hive_wire_send)(wire, message, fault);

    for (size_t done = 0, part; done < message.size; done += part) {
        part = MIN(message.size - done, hive_kerberos_frame_size(wire->kerberos));
        g_autoptr(GString) frame = g_string_new_len(message.data + done, (gssize)part);
        if (!hive_kerberos_wrap(wire->kerberos, frame, fault) ||
            !send_frame(wire, (Span){ frame->str, frame->len }, fault))
            return fail_protected(wire);
    }
    return true;
}

static bool start_frame(HiveWire *wire, Fault **fault)
{
    if (!wire->unwrapped)
        return receive_size(wire, &wire->frame_left, fault);
    if (!receive_frame(wire, wire->unwrapped, HIVE_MAX_REPLY_MEBIBYTES << 20, fault) ||
        !hive_kerberos_unwrap(wire->kerberos, wire->unwrapped, fault))
        return fail_protected(wire);
    wire->frame_left = (uint32_t)wire->unwrapped->len;
    return true;
}

bool hive_sasl_receive(HiveWire *wire, void *bytes, size_t size, Fault **fault)
{
    const GString *unwrapped = wire->unwrapped;

    if (!wire->is_framed)
        return hive_wire_receive(wire, bytes, size, fault);
    for (size_t done = 0, part; done < size; done += part, wire->frame_left -= part) {
        if (wire->frame_left == 0 && !start_frame(wire, fault))
            return false;
        part = MIN(size - done, wire->frame_left);
        if (unwrapped)
            memcpy((char *)bytes + done, unwrapped->str + unwrapped->len - wire->frame_left, part);
        else if (!hive_wire_receive(wire, (char *)bytes + done, part, fault))
            return false;
    }
    return true;
}
