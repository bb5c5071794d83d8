#include "src/pipeline/kafka/message_router.h"

#include "src/pipeline/kafka/message_source.h"
#include "src/record/json_records.h"

static void set_fault(Message *message, Fault *taken)
{
    taken->record = taken->line = 0;
    fault_pass(&message->fault, taken);
    message->tenant = (DatabaseName){ 0 };
}

static bool fail_for_line(int64_t line, Fault **fault)
{
    return fault_set(fault, FAULT_BAD_REQUEST,
                     "the reply names line %" G_GINT64_FORMAT ", which is no message", line);
}

static bool take_reject(void *source, Fault *cause, Fault **fault)
{
    Message *message = message_source_at_line(source, cause->line);
    if (!message)
        return fail_for_line(cause->line, fault);
    set_fault(message, fault_copy(cause));
    return true;
}

/* A message is written with its offset, and so in one transaction. */
static bool take_route(void *source, const Record *row, Fault **fault)
{
    g_autoptr(Arena) arena = arena_new();
    const JsonNode *json = json_tree_parse(row->source, arena);
    const char *database = json_find_text(json, "database");
    Message *message = message_source_at_line(source, json_find_integer(json, "line"));

    if (!message || !database)
        return fail_for_line(json_find_integer(json, "line"), fault);
    if (*message->tenant.text && !g_str_equal(message->tenant.text, database))
        set_fault(message,
                  fault_new(FAULT_BAD_VALUE, "the message's records name more than one database"));
    return message->fault || database_name_parse(database, &message->tenant, fault);
}

/* Takes as many of the source's messages as fit in a body. */
static bool route_some(const SessionScope *scope, OptionValues *options, MessageDecoder *decoder,
                       MessageSource *source, Fault **fault)
{
    g_autoptr(GString) body = g_string_new(NULL);
    if (!message_source_encode(source, decoder, body, fault))
        return false;
    g_autoptr(Reply) reply = session_write(scope, options, &source->lines.source, fault);
    return reply && reply_for_each_reject(reply, take_reject, source, fault) &&
           json_records_for_each(reply_list(reply, LIST_RETURNED), take_route, source, fault);
}

static OptionValues *list_options(const ConsumeSettings *settings, const MessageDecoder *decoder)
{
    OptionValues *options = option_values_new();

    option_values_add_all(options, settings->options);
    message_decoder_set_options(decoder, options);
    option_values_set(options, "route", "list");
    option_values_set(options, "rollback_on_failure", "false");
    option_values_set(options, "skip", "0");
    option_values_set_integer(options, "max_errors", NO_LIMIT);
    return options;
}

/* The field takes the place of any header. */
static guint reset_unrouted(const GPtrArray *messages)
{
    guint first = messages->len;

    for (; first > 0 && !((Message *)messages->pdata[first - 1])->is_routed; first--) {
        Message *message = messages->pdata[first - 1];
        message->tenant = (DatabaseName){ 0 };
        fault_clear(&message->fault);
    }
    return first;
}

bool message_router_route(const ConsumeSettings *settings, MessageDecoder *decoder, Ticker ticker,
                          const GPtrArray *messages, Fault **fault)
{
    g_autoptr(OptionValues) options = list_options(settings, decoder);
    SessionScope scope = { settings->session, .ticker = ticker };

    for (guint done = reset_unrouted(messages), most = messages->len; done < messages->len;) {
        MessageSource source = { .messages = (Message **)messages->pdata + done,
                                 .count = MIN(most, messages->len - done) };
        g_autoptr(Fault) error = NULL;
        route_some(&scope, options, decoder, &source, &error);
        if (error && fault_blame(error) != BLAME_DATA && error->code != FAULT_TOO_LARGE)
            return fault_pass(fault, g_steal_pointer(&error));
        /* A record past a limit fails the whole body, and halving finds it. */
        if (error && source.count > 1) {
            most = source.count / 2;
            continue;
        }
        if (error)
            set_fault(source.messages[0], g_steal_pointer(&error));
        for (guint i = 0; i < source.count; i++)
            source.messages[i]->is_routed = true;
        done += source.count;
        most = MIN(most * 2, messages->len);
    }
    return true;
}
