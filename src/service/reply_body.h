/* A JSON object whose longest arrays stay in their spools until they are sent. */
#pragma once

#include "src/core/spool.h"
#include "src/http/exchange.h"

typedef struct Collage Collage;

/* Takes the text of an object that is still open, and has a member. */
Collage *collage_new(GString *object);
void collage_free(Collage *collage);

/* Adds a member, unless `elements` is NULL or empty. Borrows the spool. */
void collage_add_list(Collage *collage, const char *key, const Spool *elements);

uint64_t collage_size(const Collage *collage);
StreamReader collage_read;
