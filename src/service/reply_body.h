/* A reply's JSON, and the long arrays in it that stay in their spools until they are sent. */
#pragma once

#include "src/core/stream.h"
#include "src/service/admission.h"

/* One line of JSON, without the result's two spools. `members` may be NULL. */
GString *reply_format_result(const Admission *admission, const GString *members,
                             const WriteResult *result);

typedef struct ReplyBody ReplyBody;

/* Takes the text. */
ReplyBody *reply_body_new(GString *text);
void reply_body_free(ReplyBody *body);

/* Adds a member to such a line, unless `elements` is NULL or empty. Borrows the spool. */
void reply_body_add_list(ReplyBody *body, const char *key, const Spool *elements);

/* Likewise, but an empty one is added too. */
void reply_body_add_object(ReplyBody *body, const char *key, const Spool *members);

uint64_t reply_body_size(const ReplyBody *body);
StreamReader reply_body_read;
