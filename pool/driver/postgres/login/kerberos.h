/* A Kerberos identity for one thread's login, so that each pool can have its own. */
#pragma once

#include "src/core/fault.h"

typedef struct KerberosIdentity KerberosIdentity;

/*
 * Asks the KDC, and has GSSAPI use the answer on this thread until the same thread drops it.
 * Without a principal the keytab's first is taken; without a keytab, the default one for clients.
 */
KerberosIdentity *kerberos_log_in(const char *principal, const char *keytab, Fault **fault);
void kerberos_log_out(KerberosIdentity *identity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerberosIdentity, kerberos_log_out)
