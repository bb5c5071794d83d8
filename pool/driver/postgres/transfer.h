/* COPY's data as it is, and snapshots that several connections share. */
#pragma once

#include "pool/driver/driver.h"

extern const TransferSupport pg_transfer;
