/* Any file loads or is refused with its place, and a password that loads is the one written. */
#include <sys/mman.h>
#include <unistd.h>

#include "src/config/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The settings of the name "a", if the text loads and serves it. */
static const PoolConfig *load(Span text)
{
    int file = memfd_create("fuzz", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    g_autoptr(Fault) fault = NULL;
    DatabaseName name;

    g_assert(write(file, text.data, text.size) == (ssize_t)text.size);
    g_autoptr(Config) config = config_load(path, NULL, &fault);
    close(file);
    if (config)
        return config_resolve(config, "a", &name, NULL) ? config_pool(config, &name, NULL) : NULL;
    g_assert(g_str_has_prefix(fault->message, path));
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* That setting would have other files read. */
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autofree char *lower = g_ascii_strdown(text, -1);
    if (strstr(lower, "token"))
        return -1;
    pool_config_unref(load((Span){ (const char *)data, size }));

    char *password = g_strstrip(g_strdelimit(text, "\r\n$", '_'));
    g_autofree char *file = g_strconcat("[pool a]\nurl = sqlite:a\npassword = ", password, NULL);
    const PoolConfig *pool = load(span_of(file));
    if (pool && *password != '"' && *password != '\'')
        g_assert_cmpstr(pool->login.password, ==, password);
    pool_config_unref(pool);
    return 0;
}
