/* Keeps what options ask for of the objects around the records at data_path. */
#pragma once

#include "src/record/builder.h"
#include "src/record/shape/field_path.h"

typedef struct EnvelopeBuilder EnvelopeBuilder;

/* Borrows both. `outer_paths` is as in Input. */
EnvelopeBuilder *envelope_builder_new(const FieldPath *data_path, const GPtrArray *outer_paths);
void envelope_builder_free(EnvelopeBuilder *builder);

/*
 * For a new object in which data_path's `step` is looked for. Returns the empty text that its
 * wanted members are to be added to, or NULL if none can be wanted.
 */
GString *envelope_builder_enter(EnvelopeBuilder *builder, guint step);

/* A MemberTest, whose context is the builder. */
bool envelope_builder_wants(const void *builder, guint step, const char *name);

/* Adds the wanted members of an object that is all in memory. */
void envelope_builder_gather(EnvelopeBuilder *builder, guint step, const JsonToken *object,
                             GString *text);

/* Gives the record that has been begun its envelope. A chunk's records share one while they can. */
void envelope_builder_attach(EnvelopeBuilder *builder, RecordBuilder *record);

/* Appends the record alone in its envelope, as data_path would find it again. */
void envelope_append_record(GString *text, const FieldPath *data_path, const Record *record);
