#include "src/record/xlsx/part.h"

#include "src/record/xlsx/escape.h"
#include "src/record/xml/memory.h"
#include "src/record/xml/tree.h"

enum {
    PART_BLOCK_SIZE = 64 * 1024,
    /* For Expat, which keeps every distinct name, and an unfinished tag whole. */
    PART_PARSER_MEMORY = 16 * 1024 * 1024,
};

struct Part {
    Package *package;
    char *name;
    PartHandlers handlers;
    XML_Parser parser;
    XmlMemory memory;
    int depth;
    int max_depth;
    int skipped_depth; /* of the element that is being skipped, or 0 */
    int string_depth;  /* of the string that is being captured, or 0 */
    GString *string;
    size_t run_start;
    bool had_escapes;
    GString *capture; /* where text goes now, or NULL */
    bool is_paused;
    bool has_ended;
    Fault *fault; /* why a handler stopped the parser */
};

static void stop(Part *part)
{
    XML_StopParser(part->parser, false);
}

static void call(Part *part, ElementHandler *handler, const char *name, const char **attributes)
{
    PartElement element = { part, name, part->depth, attributes };
    if (handler && !handler(part->handlers.state, &element, &part->fault))
        stop(part);
}

static void start_in_string(Part *part, const char *name)
{
    if (g_str_equal(name, "t")) {
        part->capture = part->string;
        part->run_start = part->string->len;
    } else if (!g_str_equal(name, "r")) {
        part_skip_element(part);
    }
}

static void on_start(void *state, const char *name, const char **attributes)
{
    Part *part = state;
    if (part->fault)
        return;
    if (++part->depth > part->max_depth) {
        check_depth(part->depth, package_limits(part->package), &part->fault);
        stop(part);
    } else if (part->skipped_depth > 0) {
        return;
    } else if (part->capture) {
        part_skip_element(part);
    } else if (part->string_depth > 0) {
        start_in_string(part, xml_local_name(name));
    } else {
        call(part, part->handlers.on_start, xml_local_name(name), attributes);
    }
}

static void end_element(Part *part, const char *name)
{
    if (part->capture && part->string_depth > 0)
        part->had_escapes |= xlsx_unescape(part->string, part->run_start);
    part->capture = NULL;
    if (part->string_depth == part->depth)
        part->string_depth = 0;
    if (part->string_depth == 0)
        call(part, part->handlers.on_end, xml_local_name(name), NULL);
}

static void on_end(void *state, const char *name)
{
    Part *part = state;
    if (part->fault)
        return;
    if (part->skipped_depth == 0)
        end_element(part, name);
    else if (part->skipped_depth == part->depth)
        part->skipped_depth = 0;
    part->depth--;
}

static void on_text(void *state, const char *text, int size)
{
    Part *part = state;
    if (!part->capture || part->skipped_depth > 0 || part->fault)
        return;
    size_t total = part->capture->len + (size_t)size;
    if (check_record_size(total, package_limits(part->package), &part->fault) &&
        package_reserve(part->package, total, &part->fault))
        g_string_append_len(part->capture, text, size);
    else
        stop(part);
}

/* The format forbids one, and without one there are no entities to expand. */
static void on_doctype(void *state, const char *name G_GNUC_UNUSED,
                       const char *system G_GNUC_UNUSED, const char *public G_GNUC_UNUSED,
                       int has_subset G_GNUC_UNUSED)
{
    Part *part = state;
    fail_for_damage(&part->fault, "%s has a DOCTYPE", QUOTED(part->name));
    stop(part);
}

Part *part_open(Package *package, const char *name, PartHandlers handlers, Fault **fault)
{
    if (!package_seek(package, name, fault))
        return NULL;
    Part *part = g_new(Part, 1);
    *part = (Part){ package, g_strdup(name), handlers, .memory.limit = PART_PARSER_MEMORY,
                    .max_depth = limits_max_depth(package_limits(package)) };
    xml_memory_charge_to(&part->memory);
    part->parser = XML_ParserCreate_MM(NULL, &xml_memory_suite, NULL);
    XML_SetUserData(part->parser, part);
    XML_SetElementHandler(part->parser, on_start, on_end);
    XML_SetCharacterDataHandler(part->parser, on_text);
    XML_SetStartDoctypeDeclHandler(part->parser, on_doctype);
    return part;
}

void part_free(Part *part)
{
    xml_memory_charge_to(&part->memory);
    XML_ParserFree(part->parser);
    fault_free(part->fault);
    g_free(part->name);
    g_free(part);
}

static enum XML_Status parse_block(Part *part)
{
    char *buffer = XML_GetBuffer(part->parser, PART_BLOCK_SIZE);
    if (!buffer || !package_reserve(part->package, part->memory.used, &part->fault))
        return XML_STATUS_ERROR;
    ssize_t size = package_read(part->package, buffer, PART_BLOCK_SIZE, &part->fault);
    if (size < 0)
        return XML_STATUS_ERROR;
    return XML_ParseBuffer(part->parser, (int)size, size < PART_BLOCK_SIZE);
}

static bool fail_in_part(Part *part, Fault **fault)
{
    enum XML_Error error = XML_GetErrorCode(part->parser);
    if (part->fault)
        return fault_pass(fault, fault_copy(part->fault));
    if (error == XML_ERROR_NO_MEMORY)
        return fault_set(fault, FAULT_TOO_LARGE,
                         "%s in the workbook has too long a tag, or too many distinct names",
                         QUOTED(part->name));
    return fail_for_damage(fault, "%s is not valid XML: %s", QUOTED(part->name),
                           XML_ErrorString(error));
}

bool part_parse(Part *part, Fault **fault)
{
    xml_memory_charge_to(&part->memory);
    while (!part->has_ended) {
        enum XML_Status status =
            part->is_paused ? XML_ResumeParser(part->parser) : parse_block(part);
        if (status == XML_STATUS_ERROR)
            return fail_in_part(part, fault);
        part->is_paused = status == XML_STATUS_SUSPENDED;
        if (part->is_paused)
            break;
        XML_ParsingStatus parsing;
        XML_GetParsingStatus(part->parser, &parsing);
        part->has_ended = parsing.finalBuffer;
    }
    return true;
}

bool part_read(Package *package, const char *name, PartHandlers handlers, Fault **fault)
{
    g_autoptr(Part) part = part_open(package, name, handlers, fault);
    return part && part_parse(part, fault);
}

void part_pause(Part *part)
{
    XML_StopParser(part->parser, true);
}

void part_skip_element(Part *part)
{
    part->skipped_depth = part->depth;
}

void part_capture_text(Part *part, GString *text)
{
    part->capture = text;
}

void part_capture_string(Part *part, GString *text)
{
    part->string = text;
    part->string_depth = part->depth;
    part->had_escapes = false;
}

bool part_string_had_escapes(const Part *part)
{
    return part->had_escapes;
}

const char *element_attribute(const PartElement *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2) {
        if (g_str_equal(xml_local_name(pair[0]), name) && !g_str_has_prefix(pair[0], "xmlns:"))
            return pair[1];
    }
    return NULL;
}

bool element_flag(const PartElement *element, const char *name)
{
    const char *value = element_attribute(element, name);
    return value && (g_str_equal(value, "1") || g_str_equal(value, "true"));
}

bool parse_index(const char *text, guint *index)
{
    uint64_t number = 0;
    const char *at = text;
    for (; at && g_ascii_isdigit(*at) && number <= G_MAXINT; at++)
        number = number * 10 + (uint64_t)(*at - '0');
    *index = (guint)number;
    return at != text && *at == '\0' && number <= G_MAXINT;
}
