#include "src/value/render.h"
#include "tests/unit/unit.h"

static Type boolean = { TYPE_BOOLEAN };
static Type small = { TYPE_INTEGER, .min = INT16_MIN, .max = INT16_MAX };
static Type big = { TYPE_INTEGER, .min = INT64_MIN, .max = INT64_MAX };
static Type ubig = { TYPE_INTEGER, .max = UINT64_MAX };
static Type euros = { TYPE_OTHER, .subkind = SUBKIND_MONEY, .format = "1.234.567,00 €" };
static Type yen = { TYPE_OTHER, .subkind = SUBKIND_MONEY, .format = "￥1,234,567" };
static Type dinars = { TYPE_OTHER, .subkind = SUBKIND_MONEY, .format = " د.ك. 1,234,567.000" };
static Type money = { TYPE_DECIMAL, .precision = 9, .scale = 2 };
static Type ratio = { TYPE_DECIMAL, .precision = 2, .scale = 2, .is_unsigned = true };
static Type hundreds = { TYPE_DECIMAL, .precision = 2, .scale = -2 };
static Type numeric = { TYPE_DECIMAL, .has_infinities = true };
static Type inexact = { TYPE_DECIMAL, .exact_digits = 15 };
static Type real = { TYPE_FLOAT, .precision = 24 };
static Type wide = { TYPE_FLOAT, .precision = 53, .has_infinities = true };
static Type text = { TYPE_TEXT };
static Type code = { TYPE_TEXT, .max_chars = 3, .max_bytes = 7, .refuses_nul = true };
static Type binary = { TYPE_BINARY, .max_bytes = 8 };
static Type date = { TYPE_DATE, .has_infinities = true };
static Type clock_time = { TYPE_TIME, .scale = 6 };
static Type stamp = { TYPE_TIMESTAMP, .scale = 6 };
static Type seconds = { TYPE_TIMESTAMP };
static Type instant = { TYPE_INSTANT, .scale = 6 };
static Type uuid = { TYPE_UUID };
static Type json = { TYPE_JSON, .refuses_nul = true };
static Type mood = { TYPE_ENUM, .labels = (char *[]){ "sad", "ok ", NULL } };
static Type any = { TYPE_ANY };
static Type texts = { TYPE_ARRAY, .element = &text };
static Type smalls = { TYPE_ARRAY, .element = &small };
static Type jsons = { TYPE_ARRAY, .element = &json };
static Type binaries = { TYPE_ARRAY, .element = &binary };
static Type instants = { TYPE_ARRAY, .element = &instant };

typedef struct {
    const Type *type;
    ValueKind kind;
    const char *input;
    const char *cell; /* or ! and part of the message or the hint */
    ValueOptions options;
    InputTraits traits;
    const char *database_zone;
} Case;

#define CSV VALUE_UNTYPED
#define UNIT(unit) .options.epoch_unit = EPOCH_##unit
#define ROUND .options.excess_digits = EXCESS_DIGITS_ROUND
#define EXACT .options.excess_digits = EXCESS_DIGITS_FAIL
#define ZONE(name) .options.time_zone = (name)
#define SEMICOLONS .traits.may_use_decimal_comma = true
#define DEBEZIUM .traits.is_debezium = true

static const Case cases[] = {
    { &boolean, VALUE_BOOLEAN, "true", "1" },
    { &boolean, CSV, " No ", "0" },
    { &boolean, VALUE_NUMBER, "2", "!not a boolean" },
    { &boolean, CSV, "", "!not a boolean" },

    { &big, VALUE_NUMBER, "9007199254740993", "9007199254740993" },
    { &big, VALUE_NUMBER, "-9223372036854775808", "-9223372036854775808" },
    { &big, VALUE_NUMBER, "9223372036854775808", "!out of range" },
    { &big, VALUE_NUMBER, "1e999999999", "!out of range" },
    { &ubig, VALUE_NUMBER, "18446744073709551615", "18446744073709551615" },
    { &ubig, VALUE_NUMBER, "18446744073709551616", "!out of range" },
    { &ubig, VALUE_NUMBER, "-1", "!out of range" },
    { &ubig, VALUE_NUMBER, "-0", "0" },
    { &small, VALUE_NUMBER, "65537", "!-32768 to 32767" },
    { &small, VALUE_NUMBER, "3.9", "!excess_digits" },
    { &small, VALUE_NUMBER, "-3.5", "-4", ROUND },
    { &small, VALUE_NUMBER, "32767.5", "!out of range", ROUND },
    { &small, VALUE_NUMBER, "1.20e2", "120" },
    { &small, VALUE_BOOLEAN, "true", "1" },
    { &small, CSV, "\u00A0+007 ", "7" },
    { &small, CSV, "ten", "!\"ten\" is not an integer" },
    { &small, CSV, "0x10", "!not an integer" },
    { &small, CSV, "1 2", "!not an integer" },
    { &small, CSV, "-", "!not an integer" },
    { &small, CSV, "1,000", "!decimal=" },
    { &small, CSV, "1.000", "!decimal=", SEMICOLONS },
    { &small, CSV, "1.000", "1000", .options.decimal = "," },
    { &small, VALUE_NUMBER, "1.000", "1", .options.decimal = "," },

    { &money, VALUE_NUMBER, "1.5", "1.50" },
    { &money, VALUE_NUMBER, "-0.00", "0.00" },
    { &money, VALUE_NUMBER, "1.5000", "1.50" },
    { &money, VALUE_NUMBER, "1.005", "!more decimals than the 2" },
    { &money, VALUE_NUMBER, "1.005", "1.01", ROUND },
    { &money, VALUE_NUMBER, "-0.005", "-0.01", ROUND },
    { &money, VALUE_NUMBER, "-0.0009", "0.00", ROUND },
    { &money, VALUE_NUMBER, "99.996", "100.00", ROUND },
    { &money, VALUE_NUMBER, "9999999.995", "!7 digits before", ROUND },
    { &money, VALUE_NUMBER, "10000000.00", "!7 digits before" },
    { &money, CSV, "NaN", "!not a finite number" },
    { &money, CSV, "12,5", "12.50" },
    { &money, CSV, "12.5", "12.50", SEMICOLONS },
    { &money, CSV, "1.234,56", "1234.56" },
    { &money, CSV, "1,234.56", "1234.56" },
    { &money, CSV, "1,234,567", "1234567.00" },
    { &money, CSV, "12,34,567.5", "1234567.50" },
    { &money, CSV, "\u22121\u202F234,5", "-1234.50" },
    { &money, CSV, "1'234.5", "1234.50" },
    { &money, CSV, ".5", "0.50" },
    { &money, CSV, "1,234", "1234.00", .options.decimal = "point" },
    { &money, CSV, "1.5", "!the mark is \",\"", .options.decimal = "comma" },
    { &money, CSV, "192.168.100.200", "!not a number" },
    { &money, CSV, "10.100.100.100", "!not a number", SEMICOLONS },
    { &money, CSV, "10.100.100.100", "!too large", .options.decimal = "comma" },
    { &money, CSV, "1,2,3", "!not a number" },
    { &money, CSV, "31.12.202", "!not a number" },
    { &money, CSV, "1,23.4", "!not a number" },
    { &euros, VALUE_NUMBER, "12.5", "12,50" },
    { &euros, CSV, "-1.250 €", "-1250,00" },
    { &euros, CSV, "$5", "!not in the server's currency" },
    { &yen, CSV, "￥1,250", "1250" },
    { &yen, CSV, "12.5", "!more decimals" },
    { &dinars, CSV, "د.ك. 1.250", "1.250" },
    { &money, CSV, "$5", "!has a currency" },
    { &money, CSV, "(5.00)", "-5.00" },
    { &money, CSV, "(5)", "!not a number" },
    { &money, CSV, "(-5.00)", "!not a number" },
    { &money, CSV, "5 KGS", "!not a number" },
    { &money, VALUE_NUMBER, "0.30000000000000004", "0.30" },
    { &money, VALUE_NUMBER, "0.30000000000000004", "!more decimals", EXACT },
    { &money, VALUE_NUMBER, "-434.99999999999994", "-435.00" },
    { &money, VALUE_NUMBER, "0.09999999999999432", "0.10" },
    { &money, CSV, "3.000000000000000444e-01", "0.30" },
    { &money, VALUE_NUMBER, "1.000000000000000001", "!more decimals" },
    { &money, VALUE_NUMBER, "1.00000000000001", "!more decimals" },
    { &money, VALUE_NUMBER, "0.3333333333333333", "!more decimals" },
    { &money, VALUE_NUMBER, "0.30500000000000005", "!more decimals" },
    { &money, VALUE_NUMBER, "5.551115123125783e-17", "!more decimals" },
    { &big, VALUE_NUMBER, "3.0000000000000004", "3" },
    { &big, VALUE_NUMBER, "123456789000.0456", "!not an integer" },
    { &numeric, VALUE_NUMBER, "0.30000000000000004", "0.30000000000000004" },
    { &inexact, VALUE_NUMBER, "0.30000000000000004", "0.3" },
    { &money, VALUE_STRING, "MDk=", "!decimal.handling.mode", DEBEZIUM },
    { &ratio, VALUE_NUMBER, "0.25", "0.25" },
    { &ratio, VALUE_NUMBER, "1", "!too large" },
    { &ratio, VALUE_NUMBER, "-0.25", "!unsigned" },
    { &hundreds, VALUE_NUMBER, "1200", "1200" },
    { &hundreds, VALUE_NUMBER, "1250", "!more decimals" },
    { &numeric, CSV, "0,125", "0.125" },
    { &numeric, CSV, "1234,567", "1234.567" },
    { &numeric, CSV, "1,234E+03", "1234" },
    { &numeric, CSV, "+1.50", "1.50" },
    { &numeric, VALUE_NUMBER, "15e-4", "0.0015" },
    { &numeric, VALUE_NUMBER, "1e5000", "!exponent" },
    { &numeric, VALUE_NUMBER, "0e-5000", "!exponent" },
    { &numeric, CSV, "-inf", "-Infinity" },
    { &inexact, VALUE_NUMBER, "12345678901234567.89", "!would be rounded" },
    { &inexact, VALUE_NUMBER, "9007199254740993.00", "9007199254740993" },
    { &inexact, VALUE_NUMBER, "1e400", "!would be rounded" },
    { &real, VALUE_NUMBER, "3.4028235e38", "0.34028235e39" },
    { &real, VALUE_NUMBER, "1e39", "!too large" },
    { &real, VALUE_NUMBER, "1e-50", "!too small" },
    { &wide, VALUE_NUMBER, "-0.0", "-0" },
    { &wide, CSV, "2,5e3", "2500" },
    { &wide, CSV, "nan", "NaN" },

    { &text, VALUE_NUMBER, "1.50", "1.50" },
    { &text, VALUE_BYTES, "\xff", "!not UTF-8" },
    { &code, CSV, "äöü", "äöü" },
    { &code, CSV, "abc ", "!4 characters long" },
    { &code, CSV, "日本語", "!9 bytes long" },
    { &binary, VALUE_STRING, "hi", "hi" },
    { &binary, VALUE_STRING, "\\x68ff", "h\xff" },
    { &binary, VALUE_BYTES, "\\x68", "\\x68" },
    { &binary, VALUE_STRING, "123456789", "!9 bytes long" },
    { &binary, CSV, "0x6869", "hi", .options.binary_format = BINARY_HEX },
    { &binary, CSV, "686", "!hexadecimal", .options.binary_format = BINARY_HEX },
    { &binary, CSV, "aGk", "hi", .options.binary_format = BINARY_BASE64 },
    { &binary, CSV, "\\x6869", "hi", .options.binary_format = BINARY_BASE64 },
    { &binary, CSV, "aG!k", "!not base64", .options.binary_format = BINARY_BASE64 },
    { &binary, CSV, "aA==aA==", "!not base64", .options.binary_format = BINARY_BASE64 },
    { &binary, VALUE_STRING, "aGk=", "hi", DEBEZIUM },

    { &date, CSV, "2024-02-29", "2024-02-29" },
    { &date, CSV, "2026-02-29", "!exists" },
    { &date, CSV, "0000-00-00", "!exists" },
    { &date, CSV, "1.2.2026", "2026-02-01" },
    { &date, CSV, " 2026/12/31 ", "2026-12-31" },
    { &date, CSV, "31/12/2026", "2026-12-31" },
    { &date, CSV, "12/31/2026", "2026-12-31" },
    { &date, CSV, "03/04/2026", "!date_format" },
    { &date, CSV, "03/04/2026", "2026-04-03", .options.date_format = "dd/MM/yyyy" },
    { &date, CSV, "03/04/2026", "2026-03-04", .options.date_format = "%m/%d/%Y" },
    { &date, CSV, "Wed 03/04/2026", "2026-03-04", .options.date_format = "ddd MM/dd/yyyy" },
    { &date, CSV, "Friday, 03/04/2026", "2026-04-03", .options.date_format = "dddd, dd/MM/yyyy" },
    { &date, CSV, "31/12/2026", "!exists", .options.date_format = "mdy" },
    { &date, CSV, "31.12.26", "!set date_format=dd/MM/yy or date_format=yy/MM/dd," },
    { &date, CSV, "12/31/26", "!set date_format=MM/dd/yy," },
    { &date, CSV, "12.31.2026", "!set date_format=MM/dd/yyyy" },
    { &date, CSV, "December 31st, 2026", "2026-12-31" },
    { &date, CSV, "2026年1月2日", "2026-01-02" },
    { &date, CSV, "2026. 1. 2.", "2026-01-02" },
    { &date, CSV, "1. 2. 2026", "2026-02-01" },
    { &date, CSV, "31.12.69", "1969-12-31", .options.date_format = "DD.MM.YY" },
    { &date, CSV, "01022026", "2026-02-01", .options.date_format = "ddMMyyyy" },
    { &date, CSV, "31-DEC-2026", "2026-12-31" },
    { &date, CSV, "December 31, 2026", "2026-12-31" },
    { &date, VALUE_NUMBER, "20261231", "2026-12-31" },
    { &date, CSV, "20261331", "!exists" },
    { &date, CSV, "2026-12-31T00:00:00+09:00", "2026-12-31" },
    { &date, CSV, "2026-12-31 10:00", "!time of day" },
    { &date, CSV, "46387", "!epoch_unit=excel" },
    { &date, CSV, "46387", "2026-12-31", UNIT(EXCEL) },
    { &date, CSV, "59", "1900-02-28", UNIT(EXCEL) },
    { &date, CSV, "60", "!calendar", UNIT(EXCEL) },
    { &date, CSV, "61", "1900-03-01", UNIT(EXCEL) },
    { &date, CSV, "46387.5", "!time of day", UNIT(EXCEL) },
    { &date, CSV, "20818", "!epoch_unit=days" },
    { &date, VALUE_NUMBER, "86400000", "!epoch_unit=s" },
    { &date, VALUE_NUMBER, "86400000", "1970-01-02", UNIT(MS) },
    { &date, VALUE_NUMBER, "1767222000000", "2026-01-01", .options.time_zone = "+01:00" },
    { &date, VALUE_NUMBER, "-1", "1969-12-31", .options.epoch_unit = EPOCH_DAYS },
    { &date, VALUE_NUMBER, "20818", "2026-12-31", DEBEZIUM },
    { &date, CSV, "-Infinity", "-infinity" },
    { &clock_time, CSV, "9:05", "09:05:00" },
    { &clock_time, CSV, "12:30:01,250\u202FAM", "00:30:01.25" },
    { &clock_time, CSV, "24:00:00", "24:00:00" },
    { &clock_time, CSV, "23:59:60", "!not a time" },
    { &clock_time, CSV, "12.30", "!not a time" },
    { &clock_time, CSV, "10:00+01", "!has an offset" },
    { &clock_time, CSV, "2026-12-31 10:00", "!not a time" },
    { &clock_time, VALUE_NUMBER, "3600000001", "01:00:00.000001", DEBEZIUM },
    { &clock_time, VALUE_NUMBER, "-1", "!within a day", UNIT(MS) },
    { &clock_time, CSV, "1745", "!17:45" },
    { &clock_time, VALUE_NUMBER, "1745", "00:29:05", UNIT(S) },
    { &clock_time, CSV, "0.739583333333333", "17:45:00", UNIT(EXCEL) },
    { &stamp, CSV, "2024-03-01T09:00:00.120Z", "2024-03-01 09:00:00.12" },
    { &stamp, CSV, "2024-03-01 09:00:00.000", "2024-03-01 09:00:00" },
    { &stamp, CSV, "2024-03-01T09:00:00+09:00", "2024-03-01 00:00:00" },
    { &stamp, CSV, "2024-03-01T09:00Z", "2024-03-01 17:00:00", .database_zone = "GMT+8" },
    { &stamp, CSV, "2024-03-01 09:00:00", "2024-03-01 09:00:00", .database_zone = "Asia/Tokyo" },
    { &stamp, CSV, "2024-07-01 09:00:00", "2024-07-01 07:00:00", .options.time_zone = "CET" },
    { &stamp, CSV, "20261231T235959Z", "2026-12-31 23:59:59" },
    { &stamp, CSV, "Thu, 31 Dec 2026 10:00:00 GMT", "2026-12-31 10:00:00" },
    { &stamp, CSV, "31/Dec/2026:10:00:00 -0130", "2026-12-31 11:30:00" },
    { &stamp, CSV, "12/31/2026 1:02 pm", "2026-12-31 13:02:00" },
    { &stamp, CSV, "2026-01-01T00:00+01:00[Europe/Paris]", "2025-12-31 23:00:00" },
    { &stamp, CSV, "2026-12-31", "2026-12-31 00:00:00" },
    { &stamp, CSV, "2026-12-31 10:00:00 CST", "!time_zone" },
    { &stamp, CSV, "2026-12-31 10:00:00 CST", "2026-12-31 02:00:00", ZONE("Asia/Shanghai") },
    { &stamp, CSV, "2026-12-31 10:00:00 CST", "2026-12-31 16:00:00", ZONE("America/Chicago") },
    { &stamp, CSV, "2026-12-31 10:00:00 CST", "!time_zone", ZONE("Europe/Berlin") },
    { &stamp, CSV, "2026-11-01 01:30:00 CDT", "2026-11-01 06:30:00", ZONE("America/Chicago") },
    { &stamp, CSV, "2026-11-01 01:30:00 CST", "2026-11-01 07:30:00", ZONE("America/Chicago") },
    { &stamp, CSV, "2026-10-25 02:30:00 Europe/Berlin", "!happens twice" },
    { &stamp, CSV, "2026-12-31 10:00:00 Mars/Olympus", "!no one offset" },
    { &stamp, CSV, "2026-12-31 10:00:00 +01 +02", "!not a timestamp" },
    { &stamp, CSV, "2026-12-31-05:00", "!not a timestamp" },
    { &stamp, CSV, "2026-12-31T10.50", "!not a timestamp" },
    { &stamp, CSV, "2026-12-31 10", "!not a timestamp" },
    { &stamp, CSV, "Dec 31 10:00:00", "!has no year", .options.date_format = "MM/dd/yy" },
    { &stamp, CSV, "2026-12-31 23:59:59.9999999", "2026-12-31 23:59:59.999999" },
    { &stamp, CSV, "2026-12-31 10:00:00.1234567", "!excess_digits", EXACT },
    { &stamp, CSV, "2026-12-31 10:00:00.1234567", "2026-12-31 10:00:00.123457", ROUND },
    { &stamp, CSV, "1700000000123456789", "2023-11-14 22:13:20.123456", UNIT(NS) },
    { &seconds, CSV, "2026-12-31 10:00:00.0000001", "!than the 0" },
    { &stamp, CSV, "9999-12-31 23:00:00-02", "!years 1 to 9999" },
    { &stamp, CSV, "infinity", "!not a timestamp" },
    { &stamp, VALUE_NUMBER, "1700000000123", "2023-11-14 22:13:20.123" },
    { &stamp, VALUE_NUMBER, "-1", "1969-12-31 23:59:59.999", UNIT(MS) },
    { &stamp, VALUE_NUMBER, "1767225600", "!epoch_unit=s" },
    { &stamp, VALUE_NUMBER, "-9999999999", "!epoch_unit=s" },
    { &stamp, VALUE_NUMBER, "10000000000", "1970-04-26 17:46:40" },
    { &stamp, VALUE_NUMBER, "-631152000000", "1950-01-01 00:00:00" },
    { &stamp, VALUE_NUMBER, "253402300799999", "9999-12-31 23:59:59.999" },
    { &stamp, VALUE_NUMBER, "1700000000123456", "!epoch_unit=us" },
    { &stamp, VALUE_NUMBER, "1700000000123456000", "!epoch_unit=ns" },
    { &stamp, VALUE_NUMBER, "20261231235959", "!date_format=yyyyMMddHHmmss" },
    { &stamp, CSV, "202612312359", "!date_format=yyyyMMddHHmm " },
    { &stamp, CSV, "202612312359", "2026-12-31 23:59:00", .options.date_format = "yyyyMMddHHmm" },
    { &stamp, CSV, "261231235959", "!date_format=yyMMddHHmmss" },
    { &stamp, CSV, "261231235959", "2026-12-31 23:59:59", .options.date_format = "yyMMddHHmmss" },
    { &stamp, CSV, "46387.25", "!epoch_unit=excel" },
    { &stamp, CSV, "46387,25", "2026-12-31 06:00:00", UNIT(EXCEL) },
    { &stamp, CSV, "46,387", "!not a timestamp", UNIT(EXCEL) },
    { &stamp, CSV, "1767225600.123456", "!epoch_unit=s" },
    { &stamp, CSV, "46387.0000057870", "2026-12-31 00:00:00.5", UNIT(EXCEL) },
    { &stamp, CSV, "46387.999999999", "2027-01-01 00:00:00", UNIT(EXCEL) },
    { &stamp, CSV, "1700000000.5", "2023-11-14 22:13:20.5", .options.epoch_unit = EPOCH_S },
    { &stamp, VALUE_NUMBER, "1000", "1970-01-01 00:00:00.000001", .options.epoch_unit = EPOCH_NS },
    { &stamp, VALUE_NUMBER, "0", "1970-01-01 09:00:00", .database_zone = "Asia/Tokyo" },
    { &stamp, VALUE_NUMBER, "0", "1970-01-01 00:00:00", DEBEZIUM, .database_zone = "Asia/Tokyo" },
    { &seconds, CSV, "2026-12-31 23:59:59.5", "!than the 0" },
    { &seconds, CSV, "2026-12-31 23:59:59.5", "2027-01-01 00:00:00", ROUND },
    { &instant, CSV, "2026-03-29 03:30:00", "2026-03-29 01:30:00", .database_zone = "CET" },
    { &instant, CSV, "2026-03-29 02:30:00", "!does not exist", .database_zone = "CET" },
    { &instant, CSV, "2026-10-25 02:30:00", "!happens twice", .database_zone = "CET" },
    { &instant, CSV, "2090-07-01 12:00:00", "2090-07-01 10:00:00", .database_zone = "CET" },

    { &uuid, CSV, "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11" },
    { &uuid, VALUE_BYTES, "0123456789abcdef", "30313233-3435-3637-3839-616263646566" },
    { &uuid, CSV, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1", "!not a UUID" },
    { &mood, CSV, " sad", "sad" },
    { &mood, CSV, "ok ", "ok " },
    { &mood, VALUE_NUMBER, "1", "!\"sad\", \"ok \"" },
    { &json, VALUE_STRING, "{\"a\": 1}", "{\"a\": 1}" },
    { &json, VALUE_STRING, "12", "\"12\"" },
    { &json, VALUE_STRING, "{a", "!not valid JSON" },
    { &json, CSV, "12", "12" },
    { &json, CSV, "0\"", "!not valid JSON" },
    { &smalls, CSV, "[[[[[[[1]]]]]]]", "!dimensions" },
    { &json, CSV, "hello", "!not valid JSON" },
    { &json, VALUE_ARRAY, "[\"\\u0000\"]", "!NUL" },
    { &json, VALUE_ARRAY, "[\"\\\\u0000\"]", "[\"\\\\u0000\"]" },
    { &any, VALUE_NUMBER, "1e2", "100" },
    { &texts, VALUE_ARRAY, "[\"a,\\\"b\",null,\"NULL\",\"\"]", "{\"a,\\\"b\",NULL,\"NULL\",\"\"}" },
    { &texts, CSV, "{ a b , null,\"\"}", "{\"a b\",NULL,\"\"}" },
    { &texts, VALUE_ARRAY, "[\"\\ud800x\"]", "!surrogate" },
    { &texts, CSV, "{a,}", "!not an array" },
    { &texts, VALUE_OBJECT, "{}", "!not an array" },
    { &smalls, CSV, "[[1,2],[3,4]]", "{{\"1\",\"2\"},{\"3\",\"4\"}}" },
    { &smalls, CSV, "[0:0]={1}", "[0:0]={\"1\"}" },
    { &smalls, VALUE_ARRAY, "[1,70000]", "!in the array, \"70000\" is out of range" },
    { &jsons, VALUE_ARRAY, "[{\"a\":[1]}, [2], 3]", "{\"{\\\"a\\\":[1]}\",\"[2]\",\"3\"}" },
    { &binaries, VALUE_ARRAY, "[\"hi\"]", "{\"\\\\x6869\"}" },
    { &instants, CSV, "{2026-01-01 00:00+01}", "{\"2025-12-31 23:00:00\"}" },
};

static void assert_cell(Cell cell, const char *expected)
{
    g_autofree char *seen = g_strndup(cell.data, cell.size);
    ck_assert_str_eq(seen, expected);
}

START_TEST(converts_or_refuses)
{
    const Case *c = &cases[_i];
    g_autoptr(Converter) converter = converter_new(&c->options, c->database_zone, NULL);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Fault) fault = NULL;
    Cell cell;

    converter_set_traits(converter, &c->traits);
    if (convert_value(converter, c->type, value_of(span_of(c->input), c->kind), arena, &cell,
                      &fault)) {
        assert_cell(cell, c->cell);
        return;
    }
    g_autofree char *said = g_strjoin("; ", fault->message, fault->hint, NULL);
    ck_assert_msg(c->cell[0] == '!' && strstr(said, c->cell + 1), "%s", said);
    ck_assert_int_eq(fault->code, FAULT_BAD_VALUE);
}

/* One instant, as each language, database or log prints it unless told otherwise. */
static const char *const default_spellings[] = {
    "2026-01-02 16:04:05 +0100 CET",                                      /* Go */
    "2026-01-02 12:04:05.000000001 -0300 -03 m=+0.000012345",             /* Go's time.Now() */
    "2026-01-02T16:04:05.0000001+01:00",                                  /* .NET's round trip */
    "01/02/2026 4:04:05 PM +01:00",                                       /* .NET */
    "/Date(1767366245000+0100)/",                                         /* .NET's JSON */
    "Friday, January 2, 2026 3:04:05 PM",                                 /* PowerShell */
    "Fri Jan 02 2026 16:04:05 GMT+0100 (Central European Standard Time)", /* JavaScript */
    "Fri Jan 02 16:04:05 CET 2026",                                       /* Java's Date */
    "Fri Jan 02 23:04:05 GMT+08:00 2026",
    "2026-01-02T15:04:05Z[UTC]",
    "2026-01-02T16:04:05[Europe/Paris]",
    "Jan 2, 2026, 3:04:05\u202FPM",                   /* Gson */
    "January 2, 2026 at 3:04:05 PM GMT",              /* Swift */
    "Fri Jan  2 15:04:05 2026",                       /* ctime, Perl */
    "Fri Jan  2 10:04:05 AM EST 2026",                /* date */
    "Fri  2 Jan 15:04:05 UTC 2026",                   /* date, in Britain */
    "Fri Jan 2 16:04:05 2026 +0100",                  /* git */
    "Fri Jan 02 15:04:05 +0000 2026",                 /* Twitter */
    "[Fri Jan 02 15:04:05.000000 2026]",              /* Apache's errors */
    "[02/Jan/2026:16:04:05 +0100]",                   /* access logs */
    "2026/01/02 - 15:04:05",                          /* Gin */
    "Jan 2, 2026 @ 15:04:05.000",                     /* Kibana */
    "2026-01-02 15:04:05,000",                        /* Python's logging */
    "2026-01-02 15:04:05 UTC",                        /* Ruby, Rust */
    "Fri, 02 Jan 2026 16:04:05.000000000 CET +01:00", /* Rails */
    "Fri, 2 Jan 2026 07:04:05 -0800 (PST)",           /* mail */
    "2026-01-02 15:04:05.0 +00:00:00",                /* Rust's time */
    "2026-01-02 10:04:05.000000 America/New_York",    /* PHP, Trino */
    "2026-01-02-15.04.05.000000",                     /* DB2 */
    "02-JAN-2026 03.04.05.000000000 PM",              /* Oracle */
    "2026:01:02 15:04:05",                            /* Exif */
};

START_TEST(reads_times_as_programs_print_them)
{
    g_autoptr(Converter) converter =
        converter_new(&(ValueOptions){ .date_format = "mdy" }, NULL, NULL);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Fault) fault = NULL;
    Cell cell;

    convert_value(converter, &instant, value_of(span_of(default_spellings[_i]), CSV), arena, &cell,
                  &fault);
    ck_assert_msg(!fault, "%s", fault ? fault->message : "");
    assert_cell(cell, "2026-01-02 15:04:05");
}

START_TEST(agrees_with_glib_on_every_day)
{
    g_autoptr(Converter) converter =
        converter_new(&(ValueOptions){ .epoch_unit = EPOCH_DAYS }, NULL, NULL);
    g_autoptr(Arena) arena = arena_new();

    /* A count is spelt by GLib's calendar, and text with a space after it is read by ours. */
    for (int day = -719162; day <= 2932896; day += 97) {
        g_autofree char *count = g_strdup_printf("%d", day);
        Cell first, second;
        convert_value(converter, &date, value_of(span_of(count), VALUE_NUMBER), arena, &first,
                      NULL);
        g_autofree char *spelt = g_strdup_printf("%.10s ", first.data);
        if (!convert_value(converter, &date, value_of(span_of(spelt), CSV), arena, &second, NULL) ||
            !span_equal(cell_span(first), cell_span(second)))
            ck_abort_msg("day %d, %s", day, spelt);
    }
}

static const struct {
    ValueOptions options;
    const char *message;
} bad_options[] = {
    { { .decimal = ";" }, "decimal must be" },
    { { .date_format = "HH:mm" }, "does not spell a date" },
    { { .date_format = "HH:mm dd/MM/yyyy" }, "does not spell a date" },
    { { .time_zone = "Mars/Olympus" }, "not a known time zone" },
    { { .time_zone = "/usr/share/zoneinfo/CET" }, "not a known time zone" },
    { { .time_zone = "+25:00" }, "not a known time zone" },
};

START_TEST(refuses_bad_options)
{
    g_autoptr(Fault) fault = NULL;
    ck_assert_ptr_null(converter_new(&bad_options[_i].options, "UTC", &fault));
    ck_assert_ptr_nonnull(strstr(fault->message, bad_options[_i].message));
}

static const struct {
    const char *type, *format, *input, *cell;
    TypeKind kind;
} arguments[] = {
    { NULL, NULL, "007", "007", TYPE_TEXT },
    { "4", NULL, "007", "7", TYPE_INTEGER },
    { "boolean", NULL, "TRUE", "1", TYPE_BOOLEAN },
    { "93", NULL, "1767225601000", "2026-01-01 00:00:01", TYPE_TIMESTAMP },
    { "93", "MM/dd/yyyy HH:mm:ss", "03/04/2026 10:00:00", "2026-03-04 10:00:00", TYPE_TIMESTAMP },
    { "91", "ISO_LOCAL_DATE", "2026-03-04", "2026-03-04", TYPE_DATE },
    { "-3", "base64", "aGk=", "hi", TYPE_BINARY },
    { "-3", "rot13", "uv" },
    { "5", NULL, "70000" },
    { "9999", NULL, "1" },
};

START_TEST(types_arguments_as_jdbc_does)
{
    g_autoptr(Converter) converter = converter_new(&(ValueOptions){ 0 }, NULL, NULL);
    g_autoptr(Arena) arena = arena_new();
    Cell cell;

    bool taken = convert_argument(converter, arguments[_i].type, arguments[_i].format,
                                  value_of(span_of(arguments[_i].input), CSV), arena, &cell, NULL);
    ck_assert_int_eq(taken, arguments[_i].cell != NULL);
    if (taken) {
        assert_cell(cell, arguments[_i].cell);
        ck_assert_int_eq(cell.kind, arguments[_i].kind);
    }
}

static const struct {
    const Type *type;
    const char *cell, *json, *text;
    BinaryFormat format;
} renderings[] = {
    { &big, NULL, "null" },
    { &boolean, "0", "false", "false" },
    { &money, "-1.50", "-1.50", "-1.50" },
    { &wide, "1e+20", "1e+20", "1e+20" },
    { &wide, "NaN", "\"NaN\"", "NaN" },
    { &instant, "2026-12-31 10:00:00", "\"2026-12-31T10:00:00Z\"", "2026-12-31T10:00:00Z" },
    { &instant, "infinity", "\"infinity\"", "infinity" },
    { &binary, "hi", "\"hi\"", "hi" },
    { &binary, "h\xff", "\"\\\\x68ff\"", "\\x68ff" },
    { &binary, "hi", "\"aGk=\"", "aGk=", BINARY_BASE64 },
    { &json, "{\n\"a\":1}", "{ \"a\":1}", "{\n\"a\":1}" },
    { &json, "null", "\"null\"", "null" },
    { &json, "\"[1]\"", "\"\\\"[1]\\\"\"", "\"[1]\"" },
    { &smalls, "{{1,NULL},{3,4}}", "[[1,null],[3,4]]", "[[1,null],[3,4]]" },
    { &smalls, "[0:0]={1}", "\"[0:0]={1}\"", "[0:0]={1}" },
    { &binaries, "{\"\\\\x6869\"}", "[\"hi\"]", "[\"hi\"]" },
};

START_TEST(renders)
{
    const Type *type = renderings[_i].type;
    Cell cell = cell_of(type->kind, renderings[_i].cell);
    g_autoptr(GString) out = g_string_new(NULL);

    render_json(out, type, cell, renderings[_i].format);
    ck_assert_str_eq(out->str, renderings[_i].json);
    if (cell.data) {
        render_text(g_string_truncate(out, 0), type, cell, renderings[_i].format);
        ck_assert_str_eq(out->str, renderings[_i].text);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, converts_or_refuses, 0, G_N_ELEMENTS(cases));
    tcase_add_loop_test(tests, reads_times_as_programs_print_them, 0,
                        G_N_ELEMENTS(default_spellings));
    tcase_add_test(tests, agrees_with_glib_on_every_day);
    tcase_add_loop_test(tests, refuses_bad_options, 0, G_N_ELEMENTS(bad_options));
    tcase_add_loop_test(tests, types_arguments_as_jdbc_does, 0, G_N_ELEMENTS(arguments));
    tcase_add_loop_test(tests, renders, 0, G_N_ELEMENTS(renderings));
}
