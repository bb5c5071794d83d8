#include "src/write/ledger/sha256.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <pthread.h>

#include "src/core/text.h"

static EVP_MD *algorithm;

static void fetch_algorithm(void)
{
    algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
}

Sha256 *sha256_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Sha256 *hash = EVP_MD_CTX_new();

    pthread_once(&once, fetch_algorithm);
    if (!hash || !EVP_DigestInit_ex(hash, algorithm, NULL))
        g_error("OpenSSL has no SHA-256");
    return hash;
}

void sha256_free(Sha256 *hash)
{
    EVP_MD_CTX_free(hash);
}

void sha256_add(Sha256 *hash, Span bytes)
{
    EVP_DigestUpdate(hash, bytes.data, bytes.size);
}

char *sha256_finish(Sha256 *hash)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    GString *digits = g_string_sized_new(2 * sizeof digest);

    EVP_DigestFinal_ex(hash, digest, NULL);
    hex_append(digits, (Span){ (const char *)digest, sizeof digest });
    return g_string_free(digits, false);
}

char *sha256_of(const char *text)
{
    g_autoptr(Sha256) hash = sha256_new();
    sha256_add(hash, span_of(text));
    return sha256_finish(hash);
}
