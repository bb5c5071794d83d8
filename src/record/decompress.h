/* A request's bytes in order, inflated if they are gzip, and held to max_body. */
#pragma once

#include "src/record/reader.h"

typedef struct Body Body;

Body *body_new(const Input *input);
void body_free(Body *body);

/* Fills `buffer` unless the body ends first. Returns the count, or -1. */
ssize_t body_read(Body *body, char *buffer, size_t size, Fault **fault);

/* How far into the spool it has read. */
int64_t body_position(const Body *body);
