#include "src/net/tls.h"

#include <openssl/err.h>

static bool configure(SSL_CTX *context, const char *certificate, const char *key)
{
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    /* Clients resume by ticket, which takes none of our memory. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    /* Without a passphrase, OpenSSL would ask for one on the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");

    long oldest = MAX(SSL_CTX_get_min_proto_version(context), TLS1_2_VERSION);
    return SSL_CTX_set_min_proto_version(context, oldest) == 1 &&
           SSL_CTX_use_certificate_chain_file(context, certificate) == 1 &&
           SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) == 1 &&
           SSL_CTX_check_private_key(context) == 1;
}

static const char *take_first_error(void)
{
    unsigned long error = ERR_peek_error();
    const char *reason = ERR_SYSTEM_ERROR(error) ? g_strerror(ERR_GET_REASON(error))
                                                 : ERR_reason_error_string(error);
    ERR_clear_error();
    return reason ? reason : "OpenSSL refuses them";
}

SSL_CTX *tls_context_new(const char *certificate, const char *key, Fault **fault)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (context && configure(context, certificate, key))
        return context;

    fault_set(fault, FAULT_BAD_CONFIG,
              "cannot start TLS with the certificate %s and the key %s: %s", certificate, key,
              take_first_error());
    fault_hint(fault,
               "both must be PEM, and the key must be the certificate's own, without a passphrase");
    SSL_CTX_free(context);
    return NULL;
}
