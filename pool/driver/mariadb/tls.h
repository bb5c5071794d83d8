/* How a login is protected: TLS, and the plugins that may be given the password. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

/* Before mysql_real_connect. A Unix socket is never encrypted. */
void mariadb_configure_tls(Mariadb *maria, bool over_tcp);
