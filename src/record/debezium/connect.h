/* Reads a row of Kafka Connect's JSON, whose schema says how its values are encoded. */
#pragma once

#include "src/core/json_scan.h"
#include "src/record/builder.h"

/* Remembers the latest schema, which every message of a stream repeats. */
typedef struct ConnectSchema ConnectSchema;

ConnectSchema *connect_schema_new(void);
void connect_schema_free(ConnectSchema *connect);

/*
 * Sets the schema of the rows that follow: that of the struct `schema` describes, or of its field
 * `part` unless that is NULL. Anything but an object means that they have none.
 */
void connect_schema_set(ConnectSchema *connect, const JsonToken *schema, const char *part);

bool connect_schema_is_known(const ConnectSchema *connect);

/* Whether the value is the default that the schema gives the field. */
bool connect_schema_is_default(const ConnectSchema *connect, Span name, const JsonToken *value);

/* Adds one of a row's members to the builder, decoded. */
void connect_schema_add_field(ConnectSchema *connect, const JsonMember *member,
                              RecordBuilder *builder);
