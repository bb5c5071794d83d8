/* A ticket's reply. Each of these is for a ticket whose client is still there, and unanswered. */
#pragma once

#include "src/service/request.h"

/* The outcome and its status, the ticket's members, and its report. */
void answer_with_report(Ticket *ticket);

/* Status 200, and a body that is not a report. The text is taken. */
void answer_with_text(Ticket *ticket, const char *content_type, GString *text);
void answer_with_stream(Ticket *ticket, const char *content_type, StreamReader *read, void *data);
