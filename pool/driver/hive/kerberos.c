#include "pool/driver/hive/kerberos.h"

#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

enum {
    LAYER_NONE = 1,
    LAYER_INTEGRITY = 2,
    LAYER_PRIVACY = 4,
    OFFER_SIZE = 4, /* the layers, and three bytes for the largest frame */
};

struct HiveKerberos {
    gss_cred_id_t credentials;
    gss_name_t service;
    gss_ctx_id_t context;
    bool is_established;
    int layer; /* 0 until it is agreed */
    OM_uint32 frame_size;
};

static bool check(OM_uint32 major, const OM_uint32 *minor, Fault **fault)
{
    gss_buffer_desc text = GSS_C_EMPTY_BUFFER;
    OM_uint32 ignored, more = 0;

    if (!GSS_ERROR(major))
        return true;
    gss_display_status(&ignored, *minor ? *minor : major, *minor ? GSS_C_MECH_CODE : GSS_C_GSS_CODE,
                       GSS_C_NO_OID, &more, &text);
    fault_set(fault, FAULT_UNAVAILABLE, "Kerberos failed: %s",
              excerpt((Span){ text.value, text.length }).text);
    gss_release_buffer(&ignored, &text);
    return fault_hint(fault, "check kerberos_principal, kerberos_keytab and the URL's principal");
}

static bool import_name(const char *text, gss_name_t *name, Fault **fault)
{
    gss_buffer_desc buffer = { strlen(text), (void *)text };
    OM_uint32 minor;

    return check(gss_import_name(&minor, &buffer, GSS_KRB5_NT_PRINCIPAL_NAME, name), &minor, fault);
}

/* Each identity has a cache of its own, which the library fills and renews from the keytab. */
static bool acquire_credentials(HiveKerberos *kerberos, const Login *login, Fault **fault)
{
    const char *principal = login->kerberos_principal, *keytab = login->kerberos_keytab;
    g_autofree char *cache =
        g_strdup_printf("MEMORY:hive %s %s", principal ? principal : "", keytab ? keytab : "");
    gss_key_value_element_desc places[] = { { "ccache", cache }, { "client_keytab", keytab } };
    gss_key_value_set_desc store = { keytab ? 2 : 1, places };
    gss_name_t name = GSS_C_NO_NAME;
    OM_uint32 minor;

    if (!principal && !keytab)
        return true;
    if (principal && !import_name(principal, &name, fault))
        return false;
    bool acquired =
        check(gss_acquire_cred_from(&minor, name, GSS_C_INDEFINITE, gss_mech_set_krb5,
                                    GSS_C_INITIATE, &store, &kerberos->credentials, NULL, NULL),
              &minor, fault);
    gss_release_name(&minor, &name);
    return acquired;
}

HiveKerberos *hive_kerberos_new(const Login *login, const char *service, Fault **fault)
{
    HiveKerberos *kerberos = g_new0(HiveKerberos, 1);

    if (import_name(service, &kerberos->service, fault) &&
        acquire_credentials(kerberos, login, fault))
        return kerberos;
    hive_kerberos_free(kerberos);
    return NULL;
}

void hive_kerberos_free(HiveKerberos *kerberos)
{
    OM_uint32 minor;

    gss_delete_sec_context(&minor, &kerberos->context, GSS_C_NO_BUFFER);
    gss_release_name(&minor, &kerberos->service);
    gss_release_cred(&minor, &kerberos->credentials);
    g_free(kerberos);
}

static void take_output(GString *token, gss_buffer_t output)
{
    g_string_append_len(g_string_truncate(token, 0), output->value, (gssize)output->length);
    gss_release_buffer(&(OM_uint32){ 0 }, output);
}

bool hive_kerberos_wrap(HiveKerberos *kerberos, GString *frame, Fault **fault)
{
    gss_buffer_desc input = { frame->len, frame->str }, output = GSS_C_EMPTY_BUFFER;
    OM_uint32 minor;
    OM_uint32 major = gss_wrap(&minor, kerberos->context, kerberos->layer == LAYER_PRIVACY,
                               GSS_C_QOP_DEFAULT, &input, NULL, &output);

    take_output(frame, &output);
    return check(major, &minor, fault);
}

bool hive_kerberos_unwrap(HiveKerberos *kerberos, GString *frame, Fault **fault)
{
    gss_buffer_desc input = { frame->len, frame->str }, output = GSS_C_EMPTY_BUFFER;
    OM_uint32 minor;
    OM_uint32 major = gss_unwrap(&minor, kerberos->context, &input, &output, NULL, NULL);

    take_output(frame, &output);
    /* Any other status tells of a frame that is repeated or out of order. */
    return check(major == GSS_S_COMPLETE ? major : major | GSS_S_FAILURE, &minor, fault);
}

/* Takes the strongest protection that the server offers. */
static bool choose_layer(HiveKerberos *kerberos, GString *token, Fault **fault)
{
    OM_uint32 minor;

    if (!hive_kerberos_unwrap(kerberos, token, fault))
        return false;
    const guchar *offer = (guchar *)token->str;
    if (token->len != OFFER_SIZE)
        return fault_set(fault, FAULT_UNAVAILABLE,
                         "the server's offer of SASL layers is malformed");
    int layer = offer[0] & LAYER_PRIVACY     ? LAYER_PRIVACY
                : offer[0] & LAYER_INTEGRITY ? LAYER_INTEGRITY
                                             : LAYER_NONE;
    if (layer != LAYER_NONE) {
        gss_wrap_size_limit(&minor, kerberos->context, layer == LAYER_PRIVACY, GSS_C_QOP_DEFAULT,
                            offer[1] << 16 | offer[2] << 8 | offer[3], &kerberos->frame_size);
        kerberos->frame_size = MAX(kerberos->frame_size, 1);
    }
    memset(token->str, layer == LAYER_NONE ? 0 : UINT8_MAX, OFFER_SIZE);
    token->str[0] = (char)layer;
    bool wrapped = hive_kerberos_wrap(kerberos, token, fault);
    kerberos->layer = layer;
    return wrapped;
}

bool hive_kerberos_answer(HiveKerberos *kerberos, GString *token, Fault **fault)
{
    if (kerberos->is_established)
        return choose_layer(kerberos, token, fault);

    gss_buffer_desc input = { token->len, token->str }, output = GSS_C_EMPTY_BUFFER;
    OM_uint32 flags = GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
    OM_uint32 minor;
    OM_uint32 major = gss_init_sec_context(
        &minor, kerberos->credentials, &kerberos->context, kerberos->service, gss_mech_krb5, flags,
        GSS_C_INDEFINITE, GSS_C_NO_CHANNEL_BINDINGS, &input, NULL, &output, NULL, NULL);

    take_output(token, &output);
    kerberos->is_established = major == GSS_S_COMPLETE;
    return check(major, &minor, fault);
}

bool hive_kerberos_is_complete(const HiveKerberos *kerberos)
{
    return kerberos->layer != 0;
}

size_t hive_kerberos_frame_size(const HiveKerberos *kerberos)
{
    return kerberos->frame_size;
}
