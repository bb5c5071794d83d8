#include "src/pgwire/protocol/scram.h"

#include <glib.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

enum {
    ITERATIONS = 4096,
    SALT_SIZE = 16,
    NONCE_SIZE = 18,
    MOST_KEPT = 10000,
};

typedef struct {
    guchar bytes[SHA256_DIGEST_LENGTH];
} ScramKey;

struct ScramKeys {
    ScramKey secret;    /* gives each user a salt that stays the same, known user or not */
    GHashTable *salted; /* "PASSWORD USER" to its ScramKey; a token has no blank */
};

struct Scram {
    ScramKey salt;
    ScramKey salted_password;
    GByteArray *certificate_hash; /* NULL if binding is not offered */
    char *expected_start;         /* of the client's final message */
    GString *transcript;
};

static ScramKey random_key(void)
{
    ScramKey key;

    if (RAND_bytes(key.bytes, sizeof key.bytes) != 1)
        g_error("the system gives no random numbers");
    return key;
}

static ScramKey sign(const ScramKey *key, const char *text)
{
    ScramKey result;

    HMAC(EVP_sha256(), key->bytes, sizeof key->bytes, (const guchar *)text, strlen(text),
         result.bytes, NULL);
    return result;
}

ScramKeys *scram_keys_new(void)
{
    ScramKeys *keys = g_new(ScramKeys, 1);

    *keys =
        (ScramKeys){ random_key(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    return keys;
}

void scram_keys_free(ScramKeys *keys)
{
    g_hash_table_unref(keys->salted);
    g_free(keys);
}

static ScramKey salt_password(ScramKeys *keys, const char *user, const char *password,
                              const ScramKey *salt)
{
    g_autofree char *name = g_strconcat(password, " ", user, NULL);
    ScramKey *key = g_hash_table_lookup(keys->salted, name);

    if (key)
        return *key;
    if (g_hash_table_size(keys->salted) >= MOST_KEPT)
        g_hash_table_remove_all(keys->salted);
    key = g_new(ScramKey, 1);
    if (!PKCS5_PBKDF2_HMAC(password, -1, salt->bytes, SALT_SIZE, ITERATIONS, EVP_sha256(),
                           sizeof key->bytes, key->bytes))
        *key = random_key();
    g_hash_table_insert(keys->salted, g_steal_pointer(&name), key);
    return *key;
}

/* As RFC 5929 has it for tls-server-end-point. NULL if the signature names no digest. */
static GByteArray *hash_certificate(X509 *certificate)
{
    guchar hash[EVP_MAX_MD_SIZE];
    unsigned size;
    int digest = NID_undef;

    X509_get_signature_info(certificate, &digest, NULL, NULL, NULL);
    const EVP_MD *type =
        digest == NID_md5 || digest == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(digest);
    if (!type || !X509_digest(certificate, type, hash, &size))
        return NULL;
    return g_byte_array_append(g_byte_array_new(), hash, size);
}

Scram *scram_new(ScramKeys *keys, const char *user, const char *password, SSL *tls)
{
    Scram *scram = g_new0(Scram, 1);

    scram->salt = sign(&keys->secret, user);
    scram->salted_password =
        password ? salt_password(keys, user, password, &scram->salt) : random_key();
    scram->certificate_hash = tls ? hash_certificate(SSL_get_certificate(tls)) : NULL;
    scram->transcript = g_string_new(NULL);
    return scram;
}

void scram_free(Scram *scram)
{
    g_clear_pointer(&scram->certificate_hash, g_byte_array_unref);
    g_free(scram->expected_start);
    g_string_free(scram->transcript, true);
    g_free(scram);
}

bool scram_offers_binding(const Scram *scram)
{
    return scram->certificate_hash != NULL;
}

/* "y" says that the client saw no offer of binding. If there was one, somebody has removed it. */
static bool accepts_binding(const Scram *scram, const char *mechanism, const char *flag)
{
    if (g_str_equal(mechanism, SCRAM_BOUND_MECHANISM))
        return scram->certificate_hash && g_str_equal(flag, "p=tls-server-end-point");
    return g_str_equal(mechanism, SCRAM_MECHANISM) &&
           (g_str_equal(flag, "n") || (g_str_equal(flag, "y") && !scram->certificate_hash));
}

static char *encode_binding(const Scram *scram, const char *flag)
{
    g_autoptr(GString) binding = g_string_append(g_string_new(flag), ",,");

    if (*flag == 'p')
        g_string_append_len(binding, (char *)scram->certificate_hash->data,
                            scram->certificate_hash->len);
    return g_base64_encode((guchar *)binding->str, binding->len);
}

char *scram_answer_first(Scram *scram, const char *mechanism, Span message)
{
    enum {
        FLAG,
        OTHER_IDENTITY,
        USER,
        NONCE
    };
    g_autofree char *text = g_strndup(message.data, message.size);
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);

    if (g_strv_length(parts) <= NONCE || !accepts_binding(scram, mechanism, parts[FLAG]) ||
        *parts[OTHER_IDENTITY] || !g_str_has_prefix(parts[USER], "n=") ||
        !g_str_has_prefix(parts[NONCE], "r="))
        return NULL;

    g_autofree char *nonce = g_base64_encode(random_key().bytes, NONCE_SIZE);
    g_autofree char *salt = g_base64_encode(scram->salt.bytes, SALT_SIZE);
    g_autofree char *binding = encode_binding(scram, parts[FLAG]);
    char *answer = g_strdup_printf("%s%s,s=%s,i=%d", parts[NONCE], nonce, salt, ITERATIONS);

    scram->expected_start = g_strdup_printf("c=%s,%s%s,", binding, parts[NONCE], nonce);
    g_string_printf(scram->transcript, "%s,%s,", text + strlen(parts[FLAG]) + strlen(",,"), answer);
    return answer;
}

GVariant *scram_save(const Scram *scram)
{
    const ScramKey *key = &scram->salted_password;

    return g_variant_new("(@ay^ay^ay)",
                         g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, key, sizeof *key, 1),
                         scram->expected_start, scram->transcript->str);
}

Scram *scram_restore(GVariant *saved)
{
    g_autoptr(GVariant) key = NULL;
    const char *expected_start, *transcript;

    if (!g_variant_is_of_type(saved, G_VARIANT_TYPE("(ayayay)")))
        return NULL;
    g_variant_get(saved, "(@ay^&ay^&ay)", &key, &expected_start, &transcript);
    if (g_variant_get_size(key) != sizeof(ScramKey))
        return NULL;

    Scram *scram = g_new0(Scram, 1);
    g_variant_store(key, &scram->salted_password);
    scram->expected_start = g_strdup(expected_start);
    scram->transcript = g_string_new(transcript);
    return scram;
}

static char *expected_proof(const Scram *scram)
{
    ScramKey proof = sign(&scram->salted_password, "Client Key");
    ScramKey stored_key;

    SHA256(proof.bytes, sizeof proof.bytes, stored_key.bytes);
    ScramKey signature = sign(&stored_key, scram->transcript->str);
    for (size_t i = 0; i < sizeof proof.bytes; i++)
        proof.bytes[i] ^= signature.bytes[i];
    return g_base64_encode(proof.bytes, sizeof proof.bytes);
}

char *scram_answer_final(Scram *scram, Span message)
{
    g_autofree char *text = g_strndup(message.data, message.size);
    const char *attribute = g_strrstr(text, ",p=");

    if (!attribute || !g_str_has_prefix(text, scram->expected_start))
        return NULL;
    g_string_append_len(scram->transcript, text, attribute - text);

    const char *proof = attribute + strlen(",p=");
    g_autofree char *expected = expected_proof(scram);
    if (strlen(proof) != strlen(expected) || CRYPTO_memcmp(proof, expected, strlen(expected)) != 0)
        return NULL;

    ScramKey server_key = sign(&scram->salted_password, "Server Key");
    ScramKey signature = sign(&server_key, scram->transcript->str);
    g_autofree char *encoded = g_base64_encode(signature.bytes, sizeof signature.bytes);
    return g_strconcat("v=", encoded, NULL);
}
