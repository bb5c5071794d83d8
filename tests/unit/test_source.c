/* Sources other than a body. The writer needs no more of one than its table. */
#include "pool/driver/catalog.h"
#include "pool/driver/connection.h"
#include "src/pipeline/kafka/message_source.h"
#include "src/record/chunk.h"
#include "src/record/json_records.h"
#include "src/write/exec/write.h"
#include "src/write/write_request.h"
#include "tests/unit/unit.h"

/* Each character is a record, with the field "digit". Any that is not a digit is a bad one. */
typedef struct {
    RecordSource source;
    const char *digits;
} DigitSource;

typedef struct {
    RecordCursor cursor;
    const char *digits;
} DigitCursor;

static int open_cursors;

static SourceSize digits_size(const RecordSource *source)
{
    return (SourceSize){ (int64_t)strlen(((const DigitSource *)source)->digits) };
}

static ssize_t digits_read_bytes(const RecordSource *source, int64_t offset, char *buffer,
                                 size_t size, Fault **fault G_GNUC_UNUSED)
{
    const char *rest = ((const DigitSource *)source)->digits + offset;
    size = MIN(size, strlen(rest));
    memcpy(buffer, rest, size);
    return (ssize_t)size;
}

static bool digits_read(RecordCursor *cursor, Chunk *chunk, size_t max_bytes, Fault **fault)
{
    const char *digits = ((DigitCursor *)cursor)->digits;
    Span name = span_of("digit");
    while (digits[cursor->position] && chunk_bytes(chunk) < max_bytes) {
        Span text = arena_copy(chunk_arena(chunk), (Span){ digits + cursor->position++, 1 });
        bool is_digit = g_ascii_isdigit(*text.data);
        Value *value = arena_alloc(chunk_arena(chunk), sizeof *value);
        *value = (Value){ text.data, 1, VALUE_NUMBER };
        Record record = { chunk_shape(chunk, &name, is_digit, fault), value, cursor->position,
                          .source = text };
        chunk_add(chunk, &record, is_digit ? NULL : fault_new(FAULT_BAD_INPUT, "not a digit"));
    }
    cursor->at_end = !digits[cursor->position];
    return true;
}

static void digits_append_resendable(const RecordCursor *cursor G_GNUC_UNUSED, const Record *record,
                                     GString *text)
{
    g_string_append_printf(text, "<%s>", record->source.data);
}

static void digits_close(RecordCursor *cursor)
{
    open_cursors--;
    g_free(cursor);
}

static RecordCursor *digits_open(const Input *input, Fault **fault G_GNUC_UNUSED)
{
    static const RecordCursorOps ops = { digits_read, digits_append_resendable, digits_close };
    static const InputTraits traits = { .notice = "made in memory" };
    DigitCursor *self = g_new(DigitCursor, 1);
    *self = (DigitCursor){ { &ops, &traits }, ((const DigitSource *)input->source)->digits };
    open_cursors++;
    return &self->cursor;
}

static const RecordSourceOps digits_ops = { digits_size, digits_read_bytes, digits_open };

#define DIGITS(text) (&(DigitSource){ { &digits_ops }, text }.source)

static Connection *db;
static SchemaCache *cache;

static void set_up(void)
{
    static const Login login = { .url = "sqlite::memory:" };
    DatabaseSettings settings = { 0 };
    options_init(database_options, &settings);
    cache = schema_cache_new(&settings);
    db = connection_open(&login, NULL);
    ck_assert(connection_execute(db, "CREATE TABLE t (digit INTEGER)", NULL));
}

static void tear_down(void)
{
    connection_close(db);
    schema_cache_unref(cache);
    ck_assert_int_eq(open_cursors, 0);
}

static void start_request(WriteRequest *request, const RecordSource *source)
{
    static SpoolSpace space = { .max_on_disk = NO_LIMIT, .max_in_memory = NO_LIMIT };
    static const Tenancy tenancy = { .name = "" };
    *request = (WriteRequest){
        .source = source, .client = "", .tenancy = &tenancy, .spool_space = &space
    };
    options_init(write_options, &request->options);
    request->options.table = "t";
}

static void assert_digits(const char *table, const char *expected)
{
    g_autofree char *sql = g_strdup_printf("SELECT group_concat(digit, '') FROM %s", table);
    g_autoptr(Rows) rows = catalog_query(db, &(Statement){ .sql = sql }, NULL, NULL);
    ck_assert_pstr_eq(((char **)rows->pdata[0])[0], expected);
}

START_TEST(a_bad_record_is_rejected_with_its_own_fault_and_text)
{
    WriteRequest request;
    start_request(&request, DIGITS("12x3"));
    request.options.max_errors = 1;
    request.options.reject_source = true;
    write_in_own_transactions(db, cache, &request);

    assert_digits("t", "123");
    Span list = spool_in_memory(request.result.rejects);
    g_autofree char *rejects = g_strndup(list.data, list.size);
    ck_assert_ptr_nonnull(strstr(rejects, "not a digit"));
    ck_assert_ptr_nonnull(strstr(rejects, "<x>"));
    ck_assert_str_eq(request.result.warnings->pdata[0], "made in memory");
    ck_assert_int_eq(request.progress, 4);
    write_request_clear(&request);
}

START_TEST(schema_inference_reads_the_source_before_the_writer_does)
{
    WriteRequest request;
    start_request(&request, DIGITS("456"));
    request.options.table = "inferred";
    request.options.create_table = request.may_run_ddl = true;
    write_in_own_transactions(db, cache, &request);

    assert_digits("inferred", "456");
    write_request_clear(&request);
}

static Outcome write_with_key(const RecordSource *source)
{
    WriteRequest request;
    start_request(&request, source);
    request.idempotency_key = "key";
    write_in_own_transactions(db, cache, &request);
    Outcome outcome = request.result.outcome;
    write_request_clear(&request);
    return outcome;
}

START_TEST(the_digest_covers_the_sources_bytes)
{
    ck_assert_int_eq(write_with_key(DIGITS("78")), OUTCOME_SUCCESS);
    ck_assert_int_eq(write_with_key(DIGITS("78")), OUTCOME_SUCCESS);
    ck_assert_int_eq(write_with_key(DIGITS("79")), OUTCOME_FAILURE);
    assert_digits("t", "78");
}

START_TEST(sources_share_a_transaction)
{
    WriteRequest first, second;
    start_request(&first, DIGITS("12"));
    start_request(&second, DIGITS("3"));
    ck_assert(group_write_accepts(&first));
    group_write_run(db, cache, (WriteRequest *[]){ &first, &second }, &(size_t){ 2 });

    assert_digits("t", "123");
    ck_assert_int_eq(second.result.counts.written, 1);
    write_request_clear(&first);
    write_request_clear(&second);
}

START_TEST(a_kafka_message_that_cannot_be_decoded_is_a_bad_record)
{
    Message several = { &(rd_kafka_message_t){ .payload = "[{},{}]", .len = 7 } };
    Message empty = { &(rd_kafka_message_t){ 0 } };
    MessageSource source = { .messages = (Message *[]){ &several, &empty }, .count = 2 };
    ConsumeSettings settings = { 0 };
    MessageDecoder *decoder = message_decoder_new(&settings, NULL);
    g_autoptr(GString) buffer = g_string_new(NULL);
    ck_assert(message_source_encode(&source, decoder, buffer, NULL));
    message_decoder_free(decoder);
    g_autoptr(Fault) cause = empty.fault;

    Input input = { &source.lines.source, &settings.write.input, &no_input_limits };
    g_autoptr(RecordCursor) cursor = source_open(&input, NULL);
    g_autoptr(Chunk) chunk = chunk_new();
    ck_assert(record_cursor_read(cursor, chunk, SIZE_MAX, NULL));
    size_t count;
    const Record *records = chunk_records(chunk, &count);
    ck_assert_uint_eq(count, 3);
    ck_assert_int_eq(records[2].fault->code, FAULT_MISSING_KEY);
    ck_assert_str_eq(records[2].fault->message, cause->message);
    ck_assert_ptr_eq(message_source_at_line(&source, records[2].fault->line), &empty);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_bad_record_is_rejected_with_its_own_fault_and_text);
    tcase_add_test(tests, schema_inference_reads_the_source_before_the_writer_does);
    tcase_add_test(tests, the_digest_covers_the_sources_bytes);
    tcase_add_test(tests, sources_share_a_transaction);
    tcase_add_test(tests, a_kafka_message_that_cannot_be_decoded_is_a_bad_record);
}
