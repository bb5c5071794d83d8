/* Avro schemas by number, from a registry with Confluent's API. Each is fetched once. */
#pragma once

#include "src/record/avro/schema.h"

typedef struct SchemaRegistry SchemaRegistry;

/* Borrows the URL, which may hold a user and password. */
SchemaRegistry *schema_registry_new(const char *url);
void schema_registry_free(SchemaRegistry *registry);

/* A number that it does not know is the data's fault, and an outage is circumstance. */
const AvroSchema *schema_registry_get(SchemaRegistry *registry, uint32_t id, Fault **fault);
