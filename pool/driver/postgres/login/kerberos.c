#include "pool/driver/postgres/login/kerberos.h"

#include <gssapi/gssapi_krb5.h>
#include <krb5.h>

struct KerberosIdentity {
    krb5_context context;
    krb5_keytab keytab;
    krb5_principal principal;
    krb5_ccache cache; /* in memory, and this identity's alone */
};

static krb5_error_code take_first_principal(KerberosIdentity *identity)
{
    krb5_kt_cursor cursor;
    krb5_keytab_entry entry;
    krb5_error_code error = krb5_kt_start_seq_get(identity->context, identity->keytab, &cursor);

    if (error)
        return error;
    error = krb5_kt_next_entry(identity->context, identity->keytab, &entry, &cursor);
    if (!error) {
        error = krb5_copy_principal(identity->context, entry.principal, &identity->principal);
        krb5_free_keytab_entry_contents(identity->context, &entry);
    }
    krb5_kt_end_seq_get(identity->context, identity->keytab, &cursor);
    return error;
}

static krb5_error_code find_identity(KerberosIdentity *identity, const char *principal,
                                     const char *keytab)
{
    krb5_error_code error = keytab ? krb5_kt_resolve(identity->context, keytab, &identity->keytab)
                                   : krb5_kt_client_default(identity->context, &identity->keytab);
    if (error)
        return error;
    return principal ? krb5_parse_name(identity->context, principal, &identity->principal)
                     : take_first_principal(identity);
}

static krb5_error_code ask_kdc(KerberosIdentity *identity)
{
    krb5_context context = identity->context;
    krb5_creds credentials;
    krb5_error_code error = krb5_get_init_creds_keytab(context, &credentials, identity->principal,
                                                       identity->keytab, 0, NULL, NULL);
    if (error)
        return error;
    error = krb5_cc_new_unique(context, "MEMORY", NULL, &identity->cache);
    if (!error)
        error = krb5_cc_initialize(context, identity->cache, credentials.client);
    if (!error)
        error = krb5_cc_store_cred(context, identity->cache, &credentials);
    krb5_free_cred_contents(context, &credentials);
    return error;
}

/* NULL goes back to the process's default. */
static krb5_error_code use_cache_on_this_thread(const char *name)
{
    OM_uint32 error;

    return gss_krb5_ccache_name(&error, name, NULL) == GSS_S_COMPLETE ? 0 : (krb5_error_code)error;
}

KerberosIdentity *kerberos_log_in(const char *principal, const char *keytab, Fault **fault)
{
    g_autoptr(KerberosIdentity) identity = g_new0(KerberosIdentity, 1);
    krb5_error_code error = krb5_init_context(&identity->context);

    if (!error)
        error = find_identity(identity, principal, keytab);
    if (!error)
        error = ask_kdc(identity);
    if (!error) {
        g_autofree char *name =
            g_strconcat("MEMORY:", krb5_cc_get_name(identity->context, identity->cache), NULL);
        error = use_cache_on_this_thread(name);
    }
    if (!error)
        return g_steal_pointer(&identity);

    const char *cause = krb5_get_error_message(identity->context, error);
    fault_set(fault, FAULT_UNAVAILABLE, "Kerberos gave no ticket: %s", cause);
    fault_hint(fault, "check kerberos_principal and kerberos_keytab");
    krb5_free_error_message(identity->context, cause);
    return NULL;
}

void kerberos_log_out(KerberosIdentity *identity)
{
    use_cache_on_this_thread(NULL);
    if (identity->cache)
        krb5_cc_destroy(identity->context, identity->cache);
    if (identity->keytab)
        krb5_kt_close(identity->context, identity->keytab);
    krb5_free_principal(identity->context, identity->principal);
    krb5_free_context(identity->context);
    g_free(identity);
}
