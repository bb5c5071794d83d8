/* SASL's GSSAPI mechanism (RFC 4752), as the client. Every function that can fail gives a fault. */
#pragma once

#include "pool/driver/driver.h"

typedef struct HiveKerberos HiveKerberos;

/* `service` is the server's principal. The login's keytab, if any, says who the client is. */
HiveKerberos *hive_kerberos_new(const Login *login, const char *service, Fault **fault);
void hive_kerberos_free(HiveKerberos *kerberos);

/* Replaces the server's challenge, which is empty at first, with the answer to it. */
bool hive_kerberos_answer(HiveKerberos *kerberos, GString *token, Fault **fault);

/* Whether the server has proved who it is, and the two have agreed on what protects frames. */
bool hive_kerberos_is_complete(const HiveKerberos *kerberos);

/* How many bytes one protected frame may hold; 0 if frames go as they are. */
size_t hive_kerberos_frame_size(const HiveKerberos *kerberos);

/* Each replaces the frame. */
bool hive_kerberos_wrap(HiveKerberos *kerberos, GString *frame, Fault **fault);
bool hive_kerberos_unwrap(HiveKerberos *kerberos, GString *frame, Fault **fault);
