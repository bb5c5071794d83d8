/* Has a writer work on one batch, on a thread of its own, while its caller prepares the next. */
#pragma once

#include "src/write/exec/writer.h"

typedef struct Courier Courier;

/* Without `overlap`, or if no thread can be had, the rows are written as they are handed over. */
Courier *courier_new(Writer *writer, bool overlap);

/* Waits for the rows in hand. */
void courier_free(Courier *courier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Courier, courier_free)

/*
 * Waits for the rows before, and fails if they did. The new rows, the writer and its job are the
 * courier's until the next of these calls returns.
 */
bool courier_hand(Courier *courier, Row *rows, size_t count, Fault **fault);
bool courier_wait(Courier *courier, Fault **fault);
