/*
 * Told to use TLS but not to verify names, libmariadb carries on without TLS if the server has
 * none, and caching_sha2_password then sends the password in the clear. So the weaker modes take
 * effect only once the server's greeting is seen to offer TLS.
 */
#include <sys/socket.h>

#include "pool/driver/mariadb/login.h"
#include "pool/driver/mariadb/wire.h"

#define HASHING_PLUGINS                                                                            \
    "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec,"           \
    "auth_gssapi_client"

/* A greeting has the protocol's number, the server's version, these bytes, and then its flags. */
enum {
    PACKET_HEADER = 4,
    GREETING_PROTOCOL = 10,
    BYTES_BEFORE_FLAGS = 1 + 4 + 8 + 1,
};

static bool greeting_offers_tls(my_socket socket)
{
    guchar packet[256] = { 0 };
    ssize_t size = recv(socket, packet, sizeof packet - 1, MSG_PEEK | MSG_DONTWAIT);
    ssize_t end = MIN(size, PACKET_HEADER + (packet[0] | packet[1] << 8 | packet[2] << 16));
    ssize_t flags =
        PACKET_HEADER + (ssize_t)strlen((char *)packet + PACKET_HEADER) + BYTES_BEFORE_FLAGS;

    return packet[PACKET_HEADER] == GREETING_PROTOCOL && flags + 2 <= end &&
           (packet[flags] | packet[flags + 1] << 8) & CLIENT_SSL;
}

static void set_file(const Mariadb *maria, enum mysql_option option, const char *path)
{
    if (!path)
        return;
    bool is_relative = maria->directory && !g_path_is_absolute(path);
    g_autofree char *whole = g_build_filename(is_relative ? maria->directory : "", path, NULL);
    mysql_optionsv(maria->mysql, option, whole);
}

/* Any site can get a certificate from the system's CAs, so with those the name must count. */
static bool checks_name(const MariadbSettings *given)
{
    return given->tls == TLS_VERIFY_IDENTITY || (given->tls == TLS_VERIFY_CA && !given->tls_ca);
}

/* The library checks the chain if it is given a CA, and the name too if it is told to verify. */
static void use_tls(const Mariadb *maria, my_bool verifies)
{
    const MariadbSettings *given = &maria->settings;

    set_file(maria, MYSQL_OPT_SSL_CA, given->tls >= TLS_VERIFY_CA ? given->tls_ca : NULL);
    set_file(maria, MYSQL_OPT_SSL_CERT, given->tls_cert);
    set_file(maria, MYSQL_OPT_SSL_KEY, given->tls_key);
    set_file(maria, MYSQL_OPT_SSL_CRL, given->tls_crl);
    mysql_optionsv(maria->mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){ true });
    mysql_optionsv(maria->mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
}

/* The wait hook until a socket has connected, which is the last moment before the library reads. */
static int wait_for_greeting(my_socket socket, my_bool for_reading, int library_timeout)
{
    Mariadb *maria = mariadb_current();
    int ready = mariadb_wait(socket, for_reading, library_timeout);
    struct sockaddr_storage peer;

    /* If this address has refused, the library tries the host's next. */
    if (ready <= 0 ||
        getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){ sizeof peer }) < 0)
        return ready;
    mysql_optionsv(maria->mysql, MARIADB_OPT_IO_WAIT, mariadb_wait);
    ready = mariadb_wait(socket, true, library_timeout);
    if (ready > 0 && greeting_offers_tls(socket))
        use_tls(maria, false);
    return ready;
}

void mariadb_configure_tls(Mariadb *maria, bool over_tcp)
{
    TlsMode mode = over_tcp ? maria->settings.tls : TLS_DISABLED;
    bool is_trusted = !over_tcp || checks_name(&maria->settings);

    /* Verifying, the library refuses a server without TLS before it says anything. */
    if (mode >= TLS_REQUIRED)
        use_tls(maria, true);
    if (mode != TLS_DISABLED && !is_trusted)
        mysql_optionsv(maria->mysql, MARIADB_OPT_IO_WAIT, wait_for_greeting);
    /* The handshake blocks on the socket, and turns to the wait hook only after this second. */
    mysql_optionsv(maria->mysql, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned int){ 1 });

    /* These two send the password as it is, and without one would ask the terminal. */
    mysql_optionsv(maria->mysql, MARIADB_OPT_RESTRICTED_AUTH,
                   is_trusted && maria->url->password ? HASHING_PLUGINS
                       ",mysql_clear_password,dialog"
                                                      : HASHING_PLUGINS);
}
