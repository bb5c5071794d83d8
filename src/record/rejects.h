/* Rejected records as input again, from the texts that reject_source adds to a reply. */
#pragma once

#include "src/core/spool.h"

/* The format of those texts, for input of this one. */
const char *rejects_format(const char *format);

typedef bool RejectSourceVisitor(void *context, Span text, Fault **fault);

/* `rejects` is a reply's JSON array, or NULL. */
bool rejects_for_each_source(const Spool *rejects, RejectSourceVisitor *visit, void *context,
                             Fault **fault);
