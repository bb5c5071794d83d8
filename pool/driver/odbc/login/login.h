/* Opens a connection and learns what is at its other end; resets and closes it. */
#pragma once

#include "pool/driver/odbc/odbc.h"

Connection *odbc_open(const Url *url, const Login *login, gint64 deadline, Fault **fault);
void odbc_close(Connection *connection);
bool odbc_reset(Connection *connection, Fault **fault);

/* connect.c */
bool odbc_connect(Odbc *odbc, const Url *url, const Login *login, Fault **fault);

/* pooler.c. The login must give the attribute this value, for the second call to see a pooler. */
#define LIBPQ_OPTIONS "pqopt"
char *pooler_libpq_options(const Url *url);
bool pooler_adapt(Odbc *odbc, const Url *url, const Login *login, Fault **fault);

/* url.c, url_sqlserver.c: the URL's parameters become ODBC attributes. */
extern const char *const odbc_schemes[];
bool odbc_parse_url(Url *url, const char *after_scheme, Fault **fault);
bool odbc_parse_sqlserver_url(Url *url, const char *after_scheme, Fault **fault);

/* freetds_conf.c: fails unless FreeTDS will verify the server of that section. */
bool freetds_check_ca_file(const char *section, Fault **fault);

/* activity.c */
bool odbc_identify_session(Odbc *odbc, Fault **fault);
BackendState odbc_inspect(Connection *observer, const Connection *subject);
void odbc_terminate(Connection *observer, const Connection *subject);
