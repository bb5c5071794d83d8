/* Asks the service which database each message's records name, by the option database_field. */
#pragma once

#include "src/pipeline/kafka/message_decoder.h"

/*
 * Gives each message that is not yet routed its tenant, or a fault. One that is left with neither
 * has nothing to write.
 */
bool message_router_route(const ConsumeSettings *settings, MessageDecoder *decoder, Ticker ticker,
                          const GPtrArray *messages, Fault **fault);
