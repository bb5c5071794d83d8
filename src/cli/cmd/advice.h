/* Hints that only a command can give, for a write that failed. */
#pragma once

#include "src/pipeline/session.h"

void advice_for_records(const SessionRequest *request, const Reply *reply);
void advice_for_statement(const char *statement, const Reply *reply);
