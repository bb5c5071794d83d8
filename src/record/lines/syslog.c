/* A line of RFC 5424, of RFC 3164, or of the files that syslog daemons write without a priority. */
#include "src/core/json.h"
#include "src/record/format.h"

enum {
    HIGHEST_PRIORITY = 191,
    SEVERITIES = 8,
    /* A message without a year may be this far ahead, for a sender's zone or clock. */
    DAYS_AHEAD = 7,
    LONGEST_APP_NAME = 48, /* RFC 5424's limit */
};

typedef struct {
    const InputLimits *limits;
    RecordBuilder *builder;
    const char *at; /* in the record's source */
} SyslogReader;

static Span rest_of_line(const SyslogReader *syslog)
{
    Span line = syslog->builder->record.source;
    return (Span){ syslog->at, (size_t)(line.data + line.size - syslog->at) };
}

static bool fail_expecting(const SyslogReader *syslog, const char *what)
{
    return fault_set(&syslog->builder->fault, FAULT_BAD_INPUT, "invalid syslog: expected %s at %s",
                     what, excerpt(rest_of_line(syslog)).text);
}

static bool skip(SyslogReader *syslog, const char *text)
{
    bool found = g_str_has_prefix(syslog->at, text);
    syslog->at += found ? strlen(text) : 0;
    return found;
}

static Span take_until(SyslogReader *syslog, const char *stops)
{
    Span word = { syslog->at, strcspn(syslog->at, stops) };
    syslog->at += word.size;
    return word;
}

/* Reads from one to `limit` digits. -1 if there are none, or more. */
static int take_number(SyslogReader *syslog, size_t limit)
{
    size_t digits = strspn(syslog->at, "0123456789");
    if (digits == 0 || digits > limit)
        return -1;
    int number = 0;
    while (digits-- > 0)
        number = number * 10 + *syslog->at++ - '0';
    return number;
}

static void add_number(RecordBuilder *builder, const char *name, int number)
{
    char *digits = arena_alloc(builder->arena, sizeof "191");
    g_snprintf(digits, sizeof "191", "%d", number);
    builder_add(builder, span_of(name), span_of(digits), VALUE_NUMBER);
}

static bool read_priority(SyslogReader *syslog)
{
    int priority = take_number(syslog, 3);
    if (priority < 0 || priority > HIGHEST_PRIORITY || !skip(syslog, ">"))
        return fail_expecting(syslog, "a priority from <0> to <191>");
    add_number(syslog->builder, "priority", priority);
    add_number(syslog->builder, "facility", priority / SEVERITIES);
    add_number(syslog->builder, "severity", priority % SEVERITIES);
    return true;
}

/* A lone hyphen is NULL. */
static bool read_word(SyslogReader *syslog, const char *name)
{
    Span word = take_until(syslog, " ");
    if (word.size == 0)
        return fail_expecting(syslog, name);
    skip(syslog, " ");
    builder_add(syslog->builder, span_of(name), word,
                span_equal(word, span_of("-")) ? VALUE_NULL : VALUE_UNTYPED);
    return true;
}

/* RFC 5424 lets a parameter repeat, so its values are collected before any is written. */
static bool read_parameter(SyslogReader *syslog, GHashTable *values, GPtrArray *names)
{
    Span name = take_until(syslog, "= ]\"");
    if (name.size == 0 || !skip(syslog, "=\""))
        return fail_expecting(syslog, "name=\"value\"");
    g_autoptr(GString) value = g_string_new(NULL);
    while (!skip(syslog, "\"")) {
        if (!*syslog->at)
            return fail_expecting(syslog, "a closing quote");
        syslog->at += syslog->at[0] == '\\' && syslog->at[1] && strchr("\"\\]", syslog->at[1]);
        g_string_append_c(value, *syslog->at++);
    }
    g_autofree char *key = g_strndup(name.data, name.size);
    GPtrArray *list = g_hash_table_lookup(values, key);
    if (!list) {
        list = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(names, key);
        g_hash_table_insert(values, g_steal_pointer(&key), list);
    }
    g_ptr_array_add(list, g_strdup(value->str));
    return true;
}

static bool read_element(SyslogReader *syslog, GString *json)
{
    g_autoptr(GHashTable) values =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    json_append_separator(json);
    json_append_string(json, take_until(syslog, " ]"));
    while (skip(syslog, " ")) {
        if (!read_parameter(syslog, values, names))
            return false;
    }
    g_string_append(json, ":{");
    for (guint i = 0; i < names->len; i++) {
        const GPtrArray *list = g_hash_table_lookup(values, names->pdata[i]);
        json_add_key(json, names->pdata[i]);
        g_string_append(json, list->len > 1 ? "[" : "");
        for (guint j = 0; j < list->len; j++)
            json_append_string(g_string_append(json, j > 0 ? "," : ""), span_of(list->pdata[j]));
        g_string_append(json, list->len > 1 ? "]" : "");
    }
    g_string_append_c(json, '}');
    return skip(syslog, "]") || fail_expecting(syslog, "]");
}

static bool read_structured_data(SyslogReader *syslog)
{
    if (*syslog->at != '[' && *syslog->at != '-')
        return fail_expecting(syslog, "structured data or -");
    bool none = skip(syslog, "-");
    g_autoptr(GString) json = g_string_new("{");
    for (size_t count = 1; !none && skip(syslog, "["); count++) {
        if (!check_field_count(count, syslog->limits, NULL))
            return fail_expecting(syslog, "at most max_fields elements of structured data");
        if (!read_element(syslog, json))
            return false;
    }
    g_string_append_c(json, '}');
    Span text = arena_copy(syslog->builder->arena, (Span){ json->str, json->len });
    builder_add(syslog->builder, span_of("structured_data"), text,
                none ? VALUE_NULL : VALUE_OBJECT);
    return !*syslog->at || skip(syslog, " ") || fail_expecting(syslog, "a space");
}

static bool read_5424_header(SyslogReader *syslog)
{
    static const char *const words[] = { "timestamp", "hostname", "app_name", "procid", "msgid" };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (!read_word(syslog, words[i]))
            return false;
    }
    return read_structured_data(syslog);
}

/* The latest year that puts the date at most DAYS_AHEAD from now; 0 if no year has that date. */
static int year_of(int month, int day)
{
    enum {
        MAX_YEARS_BETWEEN_LEAP_DAYS = 8
    };
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autoptr(GDateTime) latest = g_date_time_add_days(now, DAYS_AHEAD);
    int year, latest_month, latest_day;
    g_date_time_get_ymd(latest, &year, &latest_month, &latest_day);
    year -= month > latest_month || (month == latest_month && day > latest_day);
    for (int back = 0; day > 0 && back <= MAX_YEARS_BETWEEN_LEAP_DAYS; back++) {
        if (g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)(year - back)))
            return year - back;
    }
    return 0;
}

/* As in "Mar  1 09:00:00", with a year before the time on some devices. */
static bool read_3164_timestamp(SyslogReader *syslog)
{
    static const char *const months[] = { "Jan ", "Feb ", "Mar ", "Apr ", "May ", "Jun ",
                                          "Jul ", "Aug ", "Sep ", "Oct ", "Nov ", "Dec " };
    int month = 1;
    while (month <= G_DATE_DECEMBER && !skip(syslog, months[month - 1]))
        month++;
    skip(syslog, " ");
    int day = month <= G_DATE_DECEMBER ? take_number(syslog, 2) : -1;
    if (day < 0 || !skip(syslog, " "))
        return fail_expecting(syslog, "a timestamp");
    bool has_year = strspn(syslog->at, "0123456789") == 4;
    int year = has_year ? take_number(syslog, 4) : year_of(month, day);
    skip(syslog, " ");
    Span time = take_until(syslog, " ");
    if (year == 0 || time.size < strlen("00:00:00") || time.data[2] != ':')
        return fault_set(&syslog->builder->fault, FAULT_BAD_INPUT,
                         "invalid syslog: a bad timestamp");
    skip(syslog, " ");
    Span iso = arena_printf(syslog->builder->arena, "%04d-%02d-%02dT%.*s", year, month, day,
                            (int)time.size, time.data);
    builder_add(syslog->builder, span_of("timestamp"), iso, VALUE_UNTYPED);
    return true;
}

static void add_tag(RecordBuilder *builder, Span name, Span process)
{
    builder_add(builder, span_of("app_name"), name, VALUE_UNTYPED);
    builder_add(builder, span_of("procid"), process, process.data ? VALUE_UNTYPED : VALUE_NULL);
}

/* As in "sshd[42]: ". What does not look like that is left to the message. */
static bool read_tag(SyslogReader *syslog)
{
    const char *start = syslog->at;
    Span name = take_until(syslog, " :[");
    Span process = { 0 };
    if (skip(syslog, "["))
        process = take_until(syslog, "] ");
    bool has_colon = skip(syslog, process.data ? "]:" : ":");
    if (name.size == 0 || !has_colon || (*syslog->at && !skip(syslog, " "))) {
        syslog->at = start;
        return false;
    }
    add_tag(syslog->builder, name, process);
    return true;
}

/*
 * As in "Microsoft Word[42]: " and "launchd[1] (job): ", whose "(job): " is left to the message.
 * Only the process's number tells such a tag from the start of a message.
 */
static void read_loose_tag(SyslogReader *syslog)
{
    const char *start = syslog->at;
    syslog->at += strspn(syslog->at, " ");
    Span name = take_until(syslog, "[");
    bool has_bracket = skip(syslog, "[");
    Span process = { syslog->at, strspn(syslog->at, "0123456789") };
    syslog->at += process.size;

    bool is_name = name.size > 0 && name.size <= LONGEST_APP_NAME &&
                   name.data[name.size - 1] != ' ' && !memmem(name.data, name.size, ": ", 2);
    bool is_closed = skip(syslog, "]") && (skip(syslog, ":") || g_str_has_prefix(syslog->at, " ("));
    if (!is_name || !has_bracket || process.size == 0 || !is_closed) {
        syslog->at = start;
        return;
    }
    skip(syslog, " ");
    add_tag(syslog->builder, name, process);
}

static bool read_3164_header(SyslogReader *syslog)
{
    bool is_iso = strspn(syslog->at, "0123456789") == 4 && syslog->at[4] == '-';
    if (is_iso ? !read_word(syslog, "timestamp") : !read_3164_timestamp(syslog))
        return false;
    /* Programs that write to /dev/log name no host, nor does macOS's note of a repeat. */
    if (read_tag(syslog) || g_str_has_prefix(syslog->at, "--- "))
        return true;
    if (!read_word(syslog, "hostname"))
        return false;
    if (!read_tag(syslog))
        read_loose_tag(syslog);
    return true;
}

static ParseResult syslog_next(void *state, Fault **fault)
{
    ReaderContext *context = state;
    SyslogReader *syslog = &(SyslogReader){ context->input.limits, &context->builder };
    ParseResult parsed = lines_next(context, fault);
    if (parsed != PARSE_RECORD || syslog->builder->fault)
        return parsed;
    syslog->at = syslog->builder->record.source.data;
    if (skip(syslog, "<") && !read_priority(syslog))
        return PARSE_RECORD;
    if (skip(syslog, "1 ") ? read_5424_header(syslog) : read_3164_header(syslog)) {
        skip(syslog, UTF8_BOM);
        builder_add(syslog->builder, span_of("message"), rest_of_line(syslog), VALUE_STRING);
    }
    return PARSE_RECORD;
}

const Format syslog_format = {
    .name = "syslog",
    .extensions = NAMES("syslog"),
    .optional_fields = NAMES("priority", "facility", "severity", "timestamp", "hostname",
                             "app_name", "procid", "msgid"),
    .nested = NESTED_UNTYPED,
    .next = syslog_next,
};
