/* Requests that their clients may ask about by id. Loop thread only. */
#pragma once

#include "src/service/admission.h"

RequestIndex *request_index_new(void);
void request_index_free(RequestIndex *index);

/* Both ignore a request without a body, or without an id of its client's own. */
void request_index_add(RequestIndex *index, const Admission *admission, Request *request);
void request_index_remove(RequestIndex *index, const Admission *admission, const Request *request);

/* Of two with one id, the later is found. NULL if there is none. */
const Request *request_index_find(const RequestIndex *index, const char *client, const char *id);

/* A stream of rows has no place to say why it was cut short, so that is kept here for a while. */
void request_index_add_failure(RequestIndex *index, const Admission *admission, const Fault *fault);
const Fault *request_index_find_failure(const RequestIndex *index, const char *client,
                                        const char *id);
