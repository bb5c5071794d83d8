/*
 * ODBC's connection strings. A Url holds their attributes as its parameters, each value still spelt
 * as in a connection string, since drivers differ in which spellings they read.
 */
#pragma once

#include "pool/driver/url.h"

/* Adds `name=value;name={va;lue}...`. UID, PWD and their synonyms go to the URL's own fields. */
bool attributes_parse(Url *url, const char *text, Fault **fault);

/* Both ignore the case of `name`, and deal in plain values. The caller frees what it gets. */
void attributes_set(Url *url, const char *name, const char *value);
char *attributes_get(const Url *url, const char *name);

/* The value as a connection string spells it. */
char *attributes_quote(const char *value);
