/* Requests that their clients have named by X-Request-Id, and may ask after. Loop thread only. */
#pragma once

#include "src/service/request.h"

Tracker *tracker_new(void);
void tracker_free(Tracker *tracker);

/* Of two with one name, the later is found. */
void tracker_add(Tracker *tracker, Ticket *ticket);

/* For any ticket that finishes. If its rows were cut short, the reason is kept for a while. */
void tracker_remove(Tracker *tracker, Ticket *ticket);

/* Adds to the open JSON object what is known of a client's request; false if nothing is. */
bool tracker_describe(const Tracker *tracker, const char *client, const char *id, GString *json);
