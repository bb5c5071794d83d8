/* A JSON object whose longest arrays stay in their spools until they are sent. */
#pragma once

#include "src/core/spool.h"
#include "src/http/exchange.h"

typedef struct ReplyBody ReplyBody;

/* Takes the text of an object that is still open, and has a member. */
ReplyBody *reply_body_new(GString *object);
void reply_body_free(ReplyBody *reply_body);

/* Adds a member, unless `elements` is NULL or empty. Borrows the spool. */
void reply_body_add_list(ReplyBody *reply_body, const char *key, const Spool *elements);

uint64_t reply_body_size(const ReplyBody *reply_body);
StreamReader reply_body_read;
