/* Requests that their clients have named by X-Request-Id, and may ask after. Loop thread only. */
#pragma once

#include "src/service/request.h"

RequestIndex *request_index_new(void);
void request_index_free(RequestIndex *index);

/* Of two with one name, the later is found. */
void request_index_add(RequestIndex *index, Request *request);

/* For any request that finishes. If its rows were cut short, the reason is kept for a while. */
void request_index_remove(RequestIndex *index, Request *request);

/* Adds to the open JSON object what is known of a client's request; false if nothing is. */
bool request_index_describe(const RequestIndex *index, const char *client, const char *id,
                            GString *json);
