/*
 * Writes the batches of a followed file, each in one transaction with the position after it.
 *
 * Under database_field no one transaction can do that. The position first notes the batch as
 * begun, under a number. Each database then takes its records together with that number, and
 * passes over a batch whose number it has. A run that finds a batch begun sends it again.
 */
#pragma once

#include "src/pipeline/follow/file_batch.h"
#include "src/pipeline/follow/stream_setup.h"

typedef struct {
    const FollowSettings *settings;
    const WriteOptions *options;
    StopSignals *signals;
    Counts *total;

    char *name;
    char *owner;
    int64_t position;       /* it goes up by one with each write */
    char *note;             /* NULL until something has been written */
    int64_t rejects_handed; /* the position whose rejects were last handed on */
    bool has_kept_rejects;  /* the ledger keeps them until the next write */
    bool has_claimed;
    bool has_waited; /* an outage has held a request up; for the caller to clear */
} FileWatermark;

typedef enum {
    WATERMARK_DONE,
    WATERMARK_WENT_BACK, /* the database has lost writes, so start again from `note` */
    WATERMARK_STOPPED,   /* by a signal, in an outage */
    WATERMARK_GAVE_UP,   /* retry_for is over */
    WATERMARK_FAILED,
} WatermarkResult;

/* The first four members are set, and the others zero. */
void file_watermark_init(FileWatermark *watermark);
void file_watermark_clear(FileWatermark *watermark);

/* These set the fault only for a failure that no reply has shown. */
WatermarkResult file_watermark_claim(FileWatermark *watermark, Fault **fault);

/* May shorten the batch, to the records before one that ends the command. `before` is where it was
 * cut. */
WatermarkResult file_watermark_write(FileWatermark *watermark, FileBatch *batch,
                                     const FollowPosition *before, Fault **fault);

/* Writes the position alone, unless the ledger has it so and keeps no rejects. */
WatermarkResult file_watermark_save(FileWatermark *watermark, const FollowPosition *position,
                                    Fault **fault);
