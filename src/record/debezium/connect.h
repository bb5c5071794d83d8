/* Reads a row of Kafka Connect's JSON, whose schema says how its values are encoded. */
#pragma once

#include "src/record/builder.h"
#include "src/record/json/scan.h"

/* Remembers the latest schema, which every message of a stream repeats. */
typedef struct ConnectRows ConnectRows;

ConnectRows *connect_rows_new(void);
void connect_rows_free(ConnectRows *rows);

/*
 * Sets the schema of the rows that follow: that of the struct `schema` describes, or of its field
 * `part` unless that is NULL. Anything but an object means that they have none.
 */
void connect_rows_set_schema(ConnectRows *rows, const JsonToken *schema, const char *part);

bool connect_rows_have_schema(const ConnectRows *rows);

/* Whether a row's member holds the default that the schema gives it. */
bool connect_rows_is_default(ConnectRows *rows, const JsonMember *member);

/* Adds one of a row's members to the draft, decoded. */
void connect_rows_add(ConnectRows *rows, const JsonMember *member, Draft *draft);
