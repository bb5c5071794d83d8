/* The parameters of a MariaDB or MySQL URL, under the names that either's own clients know. */
#pragma once

#include "pool/driver/url.h"

typedef enum {
    TLS_DISABLED,
    TLS_PREFERRED,
    TLS_REQUIRED,
    TLS_VERIFY_CA,
    TLS_VERIFY_IDENTITY,
} TlsMode;

typedef enum {
    ZERO_DATE_KEEP,
    ZERO_DATE_FAIL,
    ZERO_DATE_NULL,
    ZERO_DATE_ROUND,
} ZeroDates;

/* The strings belong to the URL. */
typedef struct {
    const char *socket;
    TlsMode tls;
    const char *tls_ca;
    const char *tls_cert;
    const char *tls_key;
    const char *tls_crl;
    ZeroDates zero_dates;
    bool tinyint1_is_boolean;
} MariadbSettings;

bool mariadb_parse_url(Url *url, const char *after_scheme, Fault **fault);

/* Of a URL that mariadb_parse_url has accepted. */
MariadbSettings mariadb_settings(const Url *url);
