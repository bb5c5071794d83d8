/* Hands libpq's socket to a relay, with whatever encrypts it. */
#pragma once

#include "pool/driver/relay.h"

extern const RelaySupport pg_relay_support;
