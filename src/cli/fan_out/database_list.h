/* Asks the daemon which databases a list of names and patterns stands for. */
#pragma once

#include "src/pipeline/session.h"

/*
 * Sorted, each once, and never none. Fails if any item leads nowhere, so that a slip in a list is
 * found before anything runs. Of `like`, only its session and retry_for are used.
 */
GStrv database_list_resolve(const SessionRequest *like, const char *list, Fault **fault);
