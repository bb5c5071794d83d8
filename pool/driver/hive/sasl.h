/* Thrift's SASL transport: the login, and then the frames that each message goes in. */
#pragma once

#include "pool/driver/hive/wire.h"

bool hive_sasl_log_in_plain(HiveWire *wire, const char *user, const char *password, Fault **fault);
bool hive_sasl_log_in_kerberos(HiveWire *wire, const Login *login, const char *service,
                               Fault **fault);

/* Without a login, these move the bytes as they are. */
bool hive_sasl_send(HiveWire *wire, Span message, Fault **fault);
bool hive_sasl_receive(HiveWire *wire, void *bytes, size_t size, Fault **fault);
