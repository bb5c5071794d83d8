/* A request's reply. Each of these is for a request whose client is still there, and unanswered. */
#pragma once

#include "src/service/request.h"

/* The outcome and its status, the request's members, and its report. */
void answer_with_report(Request *request);

/* Status 200, and a body that is not a report. The text is taken. */
void answer_with_text(Request *request, const char *content_type, GString *text);
void answer_with_stream(Request *request, const char *content_type, StreamReader *read, void *data);
