#include "src/pipeline/kafka/client.h"

#include <syslog.h>

#include "src/core/text_file.h"

typedef struct {
    const char *name;
    const char *value;
    bool is_fixed; /* writing exactly once depends on it */
} KafkaProperty;

static bool set_property(rd_kafka_conf_t *conf, const char *name, const char *value, Fault **fault)
{
    char cause[512];
    return rd_kafka_conf_set(conf, name, value, cause, sizeof cause) == RD_KAFKA_CONF_OK ||
           fault_set(fault, FAULT_BAD_REQUEST, "%s", cause);
}

static bool set_properties(rd_kafka_conf_t *conf, const KafkaProperty *list, Fault **fault)
{
    for (const KafkaProperty *property = list; property->name; property++) {
        if (!set_property(conf, property->name, property->value, fault))
            return false;
    }
    return true;
}

/* The text is never quoted, as it may be a password. */
static bool set_user_property(rd_kafka_conf_t *conf, const char *text, const KafkaProperty *own,
                              Fault **fault)
{
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    if (g_strv_length(parts) < 2)
        return fault_set(fault, FAULT_BAD_REQUEST, "a Kafka property is written NAME=VALUE");
    const char *name = g_strstrip(parts[0]);
    for (; own->name; own++) {
        if (own->is_fixed && g_str_equal(own->name, name))
            return fault_set(fault, FAULT_BAD_REQUEST, "the property %s is Penstock's to set",
                             name);
    }
    return set_property(conf, name, g_strchug(parts[1]), fault);
}

static bool set_from_file(rd_kafka_conf_t *conf, const char *path, const KafkaProperty *own,
                          Fault **fault)
{
    g_autofree char *text = read_text_file(path, fault);
    if (!text)
        return false;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        if (*line && *line != '#' && !set_user_property(conf, line, own, fault))
            return fault_prefix(fault, "%s:%u: ", path, i + 1);
    }
    return true;
}

static bool configure(rd_kafka_conf_t *conf, const ConsumeSettings *settings,
                      const KafkaProperty *own, Fault **fault)
{
    if (!set_property(conf, "client.id", "penstock", fault) || !set_properties(conf, own, fault))
        return false;
    if (settings->properties_file && !set_from_file(conf, settings->properties_file, own, fault))
        return false;
    for (guint i = 0; i < settings->properties->len; i++) {
        if (!set_user_property(conf, settings->properties->pdata[i], own, fault))
            return false;
    }
    return set_property(conf, "bootstrap.servers", settings->brokers, fault);
}

/* On librdkafka's threads. CONFWARN is noise: each client also gets the other's properties. */
static void on_log(const rd_kafka_t *kafka, int level, const char *facility, const char *text)
{
    const ConsumeSettings **owner = rd_kafka_opaque(kafka);
    if ((level <= LOG_WARNING || level == LOG_DEBUG) && !g_str_equal(facility, "CONFWARN"))
        (*owner)->observer->notice("Kafka: %s", text);
}

/* `overrides` prevail over the user's properties. */
static rd_kafka_t *open_client(rd_kafka_type_t type, rd_kafka_conf_t *conf,
                               const ConsumeSettings **owner, const KafkaProperty *overrides,
                               Fault **fault)
{
    const ConsumeSettings *settings = *owner;
    const KafkaProperty of_consumer[] = {
        { "group.id", settings->group, true },
        { "enable.auto.commit", "false", true },
        { "enable.partition.eof", "true", true },
        { "auto.offset.reset", "earliest" },
        { NULL },
    };
    /* Dead letters are sent inside a transaction, which must not stay idle for long. */
    const KafkaProperty of_producer[] = {
        { "message.timeout.ms", "20000" },
        { "acks", "all" },
        /* Only the broker limits a message's size. Small batches keep its refusal to that one. */
        { "message.max.bytes", "1000000000" },
        { "batch.size", "16384" },
        { NULL },
    };
    char cause[512];
    rd_kafka_t *kafka = NULL;
    rd_kafka_conf_set_opaque(conf, owner);
    rd_kafka_conf_set_log_cb(conf, on_log);
    if (configure(conf, settings, type == RD_KAFKA_CONSUMER ? of_consumer : of_producer, fault) &&
        set_properties(conf, overrides, fault) &&
        !(kafka = rd_kafka_new(type, conf, cause, sizeof cause)))
        fault_set(fault, FAULT_BAD_REQUEST, "%s", cause);
    if (!kafka)
        rd_kafka_conf_destroy(conf);
    return kafka;
}

rd_kafka_t *kafka_client_open(rd_kafka_type_t type, rd_kafka_conf_t *conf,
                              const ConsumeSettings **owner, Fault **fault)
{
    return open_client(type, conf, owner, &(KafkaProperty){ NULL }, fault);
}

rd_kafka_t *kafka_client_open_probe(const ConsumeSettings **owner, Fault **fault)
{
    /* A broker sends at least one batch, however small the limit. */
    static const KafkaProperty of_probe[] = {
        { "auto.offset.reset", "error" },
        { "fetch.message.max.bytes", "1" },
        { "fetch.min.bytes", "1" },
        { "fetch.wait.max.ms", "0" },
        /* What is left of the last fetch must not fill the queue: that delays the next by 1 s. */
        { "queued.max.messages.kbytes", "16384" },
        { "queued.min.messages", "10000000" },
        { NULL },
    };
    return open_client(RD_KAFKA_CONSUMER, rd_kafka_conf_new(), owner, of_probe, fault);
}
