/* Finds the settings that a client's RESET would take back to the server's defaults. */
#pragma once

#include "src/pgwire/session/settings.h"

typedef struct {
    GBytes *settings;
    bool for_transaction;
    bool is_relied_on; /* a later statement of the same SQL would run without them */
} DroppedSettings;

DroppedSettings reset_dropped_settings(const char *sql, GBytes *settings);
