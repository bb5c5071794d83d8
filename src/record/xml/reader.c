/* Each child of the root, or each element named record_element, is a record. */
#include "src/record/format.h"
#include "src/record/xml/memory.h"
#include "src/record/xml/tree.h"

enum {
    /* Expat may use this much, plus a few copies of the longest tag, which it buffers whole. */
    PARSER_MEMORY = 32 * 1024 * 1024,
    COPIES_OF_TAG = 4,
    /* A record's tree may use this much or max_record, whichever is larger. */
    LARGE_TREE = 64 * 1024 * 1024,
};

typedef struct {
    ReaderContext *context;
    const char *record_element; /* or NULL */
    XML_Parser parser;          /* NULL until the input's encoding is known */
    XmlMemory memory;
    XmlTree *tree;
    int depth; /* of the elements around records */
    int64_t line;
    bool suspended; /* at the end of a record */
    size_t bytes_without_event;
    bool has_other_elements;
    Fault *fault; /* why a handler stopped the parser */
} XmlReader;

static void *xml_open(ReaderContext *context)
{
    XmlReader *xml = g_new0(XmlReader, 1);
    xml->context = context;
    xml->record_element = context->input.options->record_element;
    xml->memory.limit = PARSER_MEMORY;
    xml->tree = xml_tree_new();
    context->traits.prologue = "<rejected-records>\n";
    context->traits.epilogue = "</rejected-records>\n";
    return xml;
}

static void xml_close(void *state)
{
    XmlReader *xml = state;
    xml_memory_charge_to(&xml->memory);
    XML_ParserFree(xml->parser);
    xml_tree_free(xml->tree);
    fault_free(xml->fault);
    g_free(xml);
}

static bool check_tree(XmlReader *xml)
{
    const InputLimits *limits = xml->context->input.limits;
    size_t text_size = xml_tree_size(xml->tree);
    size_t nodes_size = xml_tree_overhead(xml->tree);

    if (!check_depth(MAX(xml->depth, xml_tree_depth(xml->tree) - 1), limits, &xml->fault) ||
        !check_record_size(text_size, limits, &xml->fault))
        return false;
    if (nodes_size > MAX(limits_max_record(limits), LARGE_TREE)) {
        fault_set(&xml->fault, FAULT_TOO_LARGE, "a record has too many elements and attributes");
        return fault_hint(&xml->fault, "set record_element if it holds many records, or raise "
                                       "max_record");
    }
    return window_reserve(xml->context->window, text_size + nodes_size, &xml->fault);
}

static void enforce_limits(XmlReader *xml)
{
    xml->bytes_without_event = 0;
    if (!check_tree(xml))
        XML_StopParser(xml->parser, false);
}

static bool is_record(const XmlReader *xml, const char *name)
{
    if (!xml->record_element)
        return xml->depth == 1;
    return g_str_equal(name, xml->record_element) ||
           g_str_equal(xml_local_name(name), xml->record_element);
}

static void on_start(void *state, const char *name, const char **attributes)
{
    XmlReader *xml = state;
    bool within = xml_tree_depth(xml->tree) > 0;
    if (!within)
        xml->line = (int64_t)XML_GetCurrentLineNumber(xml->parser);
    if (within || is_record(xml, name))
        xml_tree_open(xml->tree, name, attributes);
    else
        xml->has_other_elements |= xml->depth++ > 0;
    enforce_limits(xml);
}

static void on_text(void *state, const char *text, int size)
{
    XmlReader *xml = state;
    if (xml_tree_depth(xml->tree) > 0)
        xml_tree_add_text(xml->tree, (Span){ text, (size_t)size });
    enforce_limits(xml);
}

static void on_end(void *state, const char *name)
{
    XmlReader *xml = state;
    if (xml_tree_depth(xml->tree) == 0) {
        xml->depth--;
        return;
    }
    xml_tree_close(xml->tree, name);
    if (xml_tree_depth(xml->tree) == 0 && !xml->fault)
        XML_StopParser(xml->parser, true);
}

/* If an external DTD were only ignored, Expat would silently drop its entities from attributes. */
static int refuse_outside_reference(void *state)
{
    XmlReader *xml = state;
    fault_set(&xml->fault, FAULT_BAD_INPUT, "the XML refers to an external entity or DTD");
    fault_hint(&xml->fault, "these are never read: remove the DOCTYPE");
    return XML_STATUS_ERROR;
}

static int on_external_entity(XML_Parser parser, const char *context G_GNUC_UNUSED,
                              const char *base G_GNUC_UNUSED, const char *system G_GNUC_UNUSED,
                              const char *public G_GNUC_UNUSED)
{
    return refuse_outside_reference(XML_GetUserData(parser));
}

/* Expat knows Latin-1 and Unicode, and takes a table for any other encoding of single bytes. */
static int describe_encoding(void *state G_GNUC_UNUSED, const char *name, XML_Encoding *encoding)
{
    for (size_t i = 0; i < G_N_ELEMENTS(encoding->map); i++) {
        g_autofree char *text = g_convert(&(char){ (char)i }, 1, "UTF-8", name, NULL, NULL, NULL);
        encoding->map[i] = text ? (int)g_utf8_get_char(text) : -1;
    }
    return XML_STATUS_OK;
}

static void start_parser(XmlReader *xml)
{
    bool overridden =
        xml->context->input.options->encoding || window_is_transcoded(xml->context->window);
    xml->parser = XML_ParserCreate_MM(overridden ? "UTF-8" : NULL, &xml_memory_suite, NULL);
    XML_SetUserData(xml->parser, xml);
    XML_SetElementHandler(xml->parser, on_start, on_end);
    XML_SetCharacterDataHandler(xml->parser, on_text);
    XML_SetNotStandaloneHandler(xml->parser, refuse_outside_reference);
    XML_SetExternalEntityRefHandler(xml->parser, on_external_entity);
    XML_SetUnknownEncodingHandler(xml->parser, describe_encoding, NULL);
}

static ParseResult fail_for_xml(XmlReader *xml, Fault **fault)
{
    enum XML_Error error = XML_GetErrorCode(xml->parser);
    if (!xml->fault && error == XML_ERROR_NO_MEMORY) {
        xml->fault =
            fault_new(FAULT_TOO_LARGE, "the XML has too many attributes or distinct names");
    } else if (!xml->fault) {
        xml->fault =
            fault_new(FAULT_BAD_INPUT, "invalid XML at column %lu: %s",
                      XML_GetCurrentColumnNumber(xml->parser) + 1,
                      error == XML_ERROR_NO_ELEMENTS ? "it ends early" : XML_ErrorString(error));
        if (error == XML_ERROR_INVALID_TOKEN || error == XML_ERROR_UNKNOWN_ENCODING ||
            error == XML_ERROR_INCORRECT_ENCODING)
            fault_hint(&xml->fault, "write & and < in text as &amp; and &lt;, and set encoding if "
                                    "the input is not in the one that it declares");
    }
    xml->fault->line = (int64_t)XML_GetCurrentLineNumber(xml->parser);
    fault_pass(fault, g_steal_pointer(&xml->fault));
    return PARSE_FAILED;
}

/* Fails if record_element matched nothing in a document that has elements: it may be misspelt. */
static ParseResult end_of_input(const XmlReader *xml, Fault **fault)
{
    if (xml->context->builder.record.number > 0 || !xml->has_other_elements)
        return PARSE_END;
    fault_set(fault, FAULT_BAD_INPUT, "the XML has no element %s", QUOTED(xml->record_element));
    return PARSE_FAILED;
}

static enum XML_Status parse_window(XmlReader *xml)
{
    InputWindow *window = xml->context->window;
    Span unread = window_bytes(window);
    /* Expat holds an unfinished tag or comment whole. */
    if (!check_record_size(xml->bytes_without_event, xml->context->input.limits, &xml->fault))
        return XML_STATUS_ERROR;
    xml->bytes_without_event += unread.size;
    if (!window_reserve(window, xml->bytes_without_event, &xml->fault))
        return XML_STATUS_ERROR;
    xml->memory.limit =
        MAX(xml->memory.limit, PARSER_MEMORY + COPIES_OF_TAG * xml->bytes_without_event);
    window_consume(window, unread.size);
    return XML_Parse(xml->parser, unread.data, (int)unread.size, window_is_complete(window));
}

static ParseResult xml_next(void *state, Fault **fault)
{
    XmlReader *xml = state;
    InputWindow *window = xml->context->window;
    xml_memory_charge_to(&xml->memory);
    for (;;) {
        if (!xml->suspended && !window_fill(window, 1, fault))
            return PARSE_FAILED;
        if (!xml->parser && window_bytes(window).size == 0)
            return PARSE_END;
        if (!xml->parser)
            start_parser(xml);
        enum XML_Status status = xml->suspended ? XML_ResumeParser(xml->parser) : parse_window(xml);
        xml->suspended = status == XML_STATUS_SUSPENDED;
        if (status == XML_STATUS_ERROR)
            return fail_for_xml(xml, fault);
        if (xml->suspended) {
            xml_tree_take(xml->tree, &xml->context->builder, xml->line,
                          xml->context->input.options);
            return PARSE_RECORD;
        }
        if (window_is_complete(window))
            return end_of_input(xml, fault);
    }
}

const Format xml_format = {
    .name = "xml",
    .nested = NESTED_UNTYPED,
    .content_types = NAMES("application/xml", "text/xml"),
    .extensions = NAMES("xml"),
    .open = xml_open,
    .next = xml_next,
    .close = xml_close,
};
