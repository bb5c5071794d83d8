openapi: 3.1.0
info:
  title: Penstock
  version: "1"
  description: >
    Writes batches of records into pooled databases. The server listens on a Unix socket, and on TCP
    if it is configured to; off loopback, all but the probes need TLS or allow_plaintext. Write
    options default to the pool's settings. Durations have a unit, as in 500ms.
    Replies may gain fields in later versions.
servers:
  - url: http://localhost
security:
  - {}
  - token: []

paths:
  /v1/records:
    post:
      operationId: writeRecords
      summary: Write the body's records
      parameters: &write_parameters
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
        - {$ref: "#/components/parameters/maxWait"}
        - {$ref: "#/components/parameters/transaction"}
        - {$ref: "#/components/parameters/requestId"}
        - {name: Idempotency-Key, in: header, schema: {type: string, minLength: 1, maxLength: 255},
           description: "the request takes effect once, however often it is sent"}
        - {name: Content-Encoding, in: header, schema: {type: string, enum: [gzip, zstd, xz, bzip2, zip, identity]}}
        - {name: statement.type, in: header, schema: {type: string}}
        - {name: ignore_defaults, in: query, schema: {type: string, enum: [none, spelling, all]},
           description: "which of the pool's defaults to set aside"}
        - {name: table, in: query, schema: {type: string},
           description: "the table to write to"}
        - {name: schema, in: query, schema: {type: string},
           description: "the table's schema"}
        - {name: catalog, in: query, schema: {type: string},
           description: "the table's catalog"}
        - {name: statement.type, in: query, schema: {type: string, enum: [insert, update, upsert, insert_ignore, delete, sql]},
           description: "what to do with each record"}
        - {name: keys, in: query, schema: {type: string},
           description: "columns that identify a row, if not the primary key; * deletes by every field"}
        - {name: translate_field_names, in: query, schema: {type: boolean},
           description: "match fields to columns ignoring case, spaces, _ - . and a leading @"}
        - {name: map, in: query, schema: {type: string},
           description: "fields that go to other columns, as path:column,..."}
        - {name: drop, in: query, schema: {type: string},
           description: "fields to leave out on purpose"}
        - {name: partitions, in: query, schema: {type: boolean},
           description: "take fields from the file's folders, as in year=2026; put does so for a directory"}
        - {name: set, in: query, schema: {type: string},
           description: "values for every row, as column:value,...; or @now, @database, @file, @line"}
        - {name: record_column, in: query, schema: {type: string},
           description: "the column that takes the whole record, as JSON"}
        - {name: rest_column, in: query, schema: {type: string},
           description: "the column that takes the fields which have none, as JSON"}
        - {name: unmatched_fields, in: query, schema: {type: string, enum: [ignore, fail]},
           description: "what to do with a value that has no column"}
        - {name: unmatched_columns, in: query, schema: {type: string, enum: [ignore, fail, warn]},
           description: "what to do when a new row lacks a required column"}
        - {name: type_field, in: query, schema: {type: string},
           description: "the field that holds each record's statement type"}
        - {name: type_map, in: query, schema: {type: string},
           description: "what that field's values mean, as 0:delete,*:upsert"}
        - {name: table_field, in: query, schema: {type: string},
           description: "the field that holds each record's table"}
        - {name: database_field, in: query, schema: {type: string},
           description: "the field that holds each record's database, or what goes in place of a * in database.name"}
        - {name: route, in: query, schema: {type: string, enum: ["true", "false", list]},
           description: "with database_field: false writes all to database.name; list only says where each record goes"}
        - {name: version_field, in: query, schema: {type: string},
           description: "change a row only if this field is not less than the row's"}
        - {name: no_match, in: query, schema: {type: string, enum: [skip, reject]},
           description: "what to do with an update or delete that finds no row"}
        - {name: sql, in: query, schema: {type: string},
           description: "a template with $field, run once per record"}
        - {name: sql_field, in: query, schema: {type: string},
           description: "the field that holds the statement of a record of type sql"}
        - {name: multiple_statements, in: query, schema: {type: boolean},
           description: "let that field hold several statements"}
        - {name: autocommit, in: query, schema: {type: boolean},
           description: "run a lone statement outside any transaction, as VACUUM needs"}
        - {name: pre_sql, in: query, schema: {type: string},
           description: "SQL to run before the first record"}
        - {name: post_sql, in: query, schema: {type: string},
           description: "SQL to run after the last record"}
        - {name: returning, in: query, schema: {type: string},
           description: "columns to send back for each record"}
        - {name: batch_size, in: query, schema: {type: integer},
           description: "most records in a batch; 0 leaves it to Penstock"}
        - {name: commit, in: query, schema: {type: string},
           description: "when to commit: end, batch, or after every N accepted records"}
        - {name: max_errors, in: query, schema: {type: integer},
           description: "records that may be rejected before the request fails; -1 for any number"}
        - {name: reject_table, in: query, schema: {type: string},
           description: "also store the rejects in this table"}
        - {name: reject_source, in: query, schema: {type: boolean},
           description: "give each reject's text in the input's own format too"}
        - {name: on_error, in: query, schema: {type: string, enum: [rollback, commit]},
           description: "what becomes of the records before the one that passed max_errors"}
        - {name: rollback_on_failure, in: query, schema: {type: boolean},
           description: "answer retry where the data would get failure"}
        - {name: delivery, in: query, schema: {type: string, enum: [direct, queued, auto]},
           description: "queued answers once it is on the daemon's disk; auto does so while the database is down"}
        - {name: statement_timeout, in: query, schema: {type: string},
           description: "longest that a statement may run"}
        - {name: lock_timeout, in: query, schema: {type: string},
           description: "longest that a statement may wait for a lock"}
        - {name: skip, in: query, schema: {type: integer},
           description: "leading records to pass over, to resume a request"}
        - {name: once, in: query, schema: {type: boolean},
           description: "skip a file whose content this table has loaded before"}
        - {name: once_scope, in: query, schema: {type: string},
           description: "a name under which those loads are remembered; a new one loads each file again"}
        - {name: if_emptied, in: query, schema: {type: string, enum: [fail, reload, continue]},
           description: "what once does if the table has lost what it loaded"}
        - {name: dry_run, in: query, schema: {type: boolean},
           description: "show the mapping and SQL, check the values, and write nothing"}
        - {name: create_table, in: query, schema: {type: boolean},
           description: "create a missing table from the records' fields, with keys as its primary key"}
        - {name: add_columns, in: query, schema: {type: boolean},
           description: "add a column for each field that has none"}
        - {name: column_types, in: query, schema: {type: string},
           description: "types for new columns, as id:bigint not null,price:decimal(9,2)"}
        - {name: watermark, in: query, schema: {type: string},
           description: "a stream whose position is kept in the ledger; by itself, claims it"}
        - {name: watermark_owner, in: query, schema: {type: string},
           description: "who claims it, or has done so"}
        - {name: watermark_from, in: query, schema: {type: integer},
           description: "the position at which it must stand"}
        - {name: watermark_to, in: query, schema: {type: integer},
           description: "the position to which these records bring it"}
        - {name: watermark_note, in: query, schema: {type: string},
           description: "text to keep with that position, for whoever claims it next"}
        - {name: format, in: query, schema: {type: string},
           description: "the input's format, such as json or csv"}
        - {name: file_name, in: query, schema: {type: string},
           description: "the name of the file that the input came from; put gives each file's own"}
        - {name: stream, in: query, schema: {type: boolean},
           description: "the body is a piece of a stream, so no row settles how another is read"}
        - {name: line_offset, in: query, schema: {type: integer},
           description: "what to add to the body's line numbers, if it is a piece of a file"}
        - {name: encoding, in: query, schema: {type: string},
           description: "the input's encoding, if not UTF-8"}
        - {name: data_path, in: query, schema: {type: string},
           description: "where the records are in each JSON value, as a.b or /a/b; * is each element"}
        - {name: delete_field, in: query, schema: {type: string},
           description: "a JSON line that has this field deletes the row whose key the field holds"}
        - {name: event_fields, in: query, schema: {type: string},
           description: "parts of Debezium's envelope to add as fields, such as source.table"}
        - {name: unavailable_value, in: query, schema: {type: string},
           description: "Debezium's unavailable.value.placeholder, if the connector has its own"}
        - {name: record_element, in: query, schema: {type: string},
           description: "the XML element of each record, if not the root's children"}
        - {name: pattern, in: query, schema: {type: string},
           description: "for formats regex and grok: a pattern whose named parts are the fields"}
        - {name: patterns, in: query, schema: {type: string},
           description: "always refused: only the configuration can name a file of Grok patterns"}
        - {name: script, in: query, schema: {type: string},
           description: "the name of the daemon's script that rewrites each record"}
        - {name: delimiter, in: query, schema: {type: string},
           description: "the character between CSV cells"}
        - {name: quote, in: query, schema: {type: string},
           description: "the character that quotes CSV cells, or none"}
        - {name: header_line, in: query, schema: {type: integer},
           description: "the line that holds the CSV header"}
        - {name: short_rows, in: query, schema: {type: string, enum: [fail, pad]},
           description: "what to do with a CSV row that lacks its last cells"}
        - {name: skip_footer, in: query, schema: {type: string},
           description: "rows to leave out at the end; none says that the last rows are records"}
        - {name: columns, in: query, schema: {type: string},
           description: "field names for CSV that has no header"}
        - {name: "null", in: query, schema: {type: string},
           description: "the CSV cells that stand for NULL, as NA,-"}
        - {name: empty, in: query, schema: {type: string, enum: ["null", absent]},
           description: "what an empty unquoted CSV cell means"}
        - {name: formulas, in: query, schema: {type: string, enum: [escape, raw]},
           description: "whether CSV has an apostrophe before text that a spreadsheet would run"}
        - {name: sheet, in: query, schema: {type: string},
           description: "the name or number of a workbook's sheet"}
        - {name: decimal, in: query, schema: {type: string},
           description: "the decimal mark, a point or a comma, where numbers leave it open"}
        - {name: date_format, in: query, schema: {type: string},
           description: "how dates are spelt, where they leave it open"}
        - {name: time_zone, in: query, schema: {type: string},
           description: "the zone of times that have no offset"}
        - {name: epoch_unit, in: query, schema: {type: string, enum: [auto, ms, s, us, ns, days, excel]},
           description: "the unit of numbers sent to time columns"}
        - {name: binary_format, in: query, schema: {type: string, enum: [utf8, hex, base64]},
           description: "how text for binary columns is encoded"}
        - {name: excess_digits, in: query, schema: {type: string, enum: [auto, fail, round]},
           description: "what to do with decimals that a column cannot keep"}
        - {name: verbatim, in: query, schema: {type: boolean},
           description: "in SQLite, store text and numbers as they are sent, whatever the column's type"}
      requestBody:
        description: Records, in the format that Content-Type or the format option names
        content:
          application/x-ndjson: {schema: {type: string}}
          application/json: {schema: {type: [object, array]}}
          text/csv: {schema: {type: string}}
          "*/*": {}
      responses: &write_responses
        "200":
          description: Committed; in a transaction, applied
          content: {application/json: {schema: {$ref: "#/components/schemas/WriteReply"}}}
        "202":
          description: Queued, so it is on the daemon's disk and will be written once
          content: {application/json: {schema: {$ref: "#/components/schemas/QueuedReply"}}}
        "409":
          description: Partial, so resume with skip; or unknown, since the commit's answer was lost
          content: {application/json: {schema: {$ref: "#/components/schemas/WriteReply"}}}
        "503":
          description: Retry, which is always safe
          headers: {Retry-After: {schema: {type: integer}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/WriteReply"}}}
        default:
          description: Failure, and the same request would fail again
          content: {application/json: {schema: {$ref: "#/components/schemas/WriteReply"}}}
  /v1/sql:
    parameters:
      - {$ref: "#/components/parameters/arguments"}
    post:
      operationId: runSql
      summary: Run the body as SQL or, with the sql option, a template for each of its records
      parameters: *write_parameters
      requestBody:
        content:
          text/plain: {schema: {type: string}}
          application/vnd.penstock.statement+json: {schema: {$ref: "#/components/schemas/Statement"}}
          "*/*": {}
      responses: *write_responses
  /v1/create_table:
    post:
      operationId: createTable
      summary: Create the table, if it is missing, from a body that is its column_types
      parameters: *write_parameters
      requestBody:
        required: true
        content:
          text/plain: {schema: {type: string}}
      responses: *write_responses
  /v1/copy_in:
    post:
      operationId: copyIn
      summary: Insert rows that are in a format of PostgreSQL's COPY, without reading them
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
        - {$ref: "#/components/parameters/maxWait"}
        - {$ref: "#/components/parameters/transaction"}
        - {$ref: "#/components/parameters/statementTimeout"}
        - {$ref: "#/components/parameters/lockTimeout"}
        - {name: table, in: query, required: true, schema: {type: string}}
        - {name: format, in: query, required: true,
           schema: {type: string, enum: [postgres_text, postgres_binary]}}
        - {name: freeze, in: query, schema: {type: boolean},
           description: "COPY's FREEZE, for a table that the transaction has created or truncated"}
        - {name: schema, in: query, schema: {type: string},
           description: "the schema to look in"}
        - {name: catalog, in: query, schema: {type: string},
           description: "the catalog to look in"}
      requestBody:
        content:
          application/octet-stream: {schema: {type: string, format: binary}}
      responses: *write_responses
  /v1/sequences:
    post:
      operationId: advanceSequences
      summary: Move the sequences that number a table's columns past the values in them
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
        - {$ref: "#/components/parameters/maxWait"}
        - {$ref: "#/components/parameters/transaction"}
        - {name: table, in: query, required: true, schema: {type: string}}
        - {name: schema, in: query, schema: {type: string},
           description: "the schema to look in"}
        - {name: catalog, in: query, schema: {type: string},
           description: "the catalog to look in"}
      responses:
        "200":
          description: Moved
          content: {application/json: {schema: {$ref: "#/components/schemas/Success"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/ledger:
    get:
      operationId: findLedger
      summary: Say where the ledger is, and by which name it knows this tenant
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
        - {$ref: "#/components/parameters/maxWait"}
        - {$ref: "#/components/parameters/transaction"}
        - {name: schema, in: query, schema: {type: string},
           description: "the schema to look in"}
      responses:
        "200":
          description: Found
          content:
            application/json:
              schema:
                type: object
                required: [outcome, sql_name]
                properties:
                  outcome: {const: success}
                  database: {type: string}
                  sql_name: {type: string}
                  schema: {type: string}
                  catalog: {type: string}
                  tenant: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/ledger/entries:
    post:
      operationId: importLedger
      summary: Take in the entries of another database's ledger
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
        - {$ref: "#/components/parameters/maxWait"}
        - {name: schema, in: query, schema: {type: string},
           description: "the schema whose ledger takes them"}
        - {name: source, in: query, schema: {type: string},
           description: "the tenant whose entries become this one's"}
        - {name: source_only, in: query, schema: {type: boolean},
           description: "leave out other tenants' entries"}
        - {name: tenant, in: query, schema: {type: string},
           description: "take only this tenant's entries, which stay its own"}
        - {name: replace, in: query, schema: {type: boolean},
           description: "replace an entry even if it has got further"}
      requestBody:
        content: {application/x-ndjson: {schema: {type: string}}}
      responses:
        "200":
          description: Stored
          content:
            application/json:
              schema:
                type: object
                required: [outcome, entries]
                properties:
                  outcome: {$ref: "#/components/schemas/Outcome"}
                  database: {type: string}
                  warnings: {$ref: "#/components/schemas/Names"}
                  entries: {type: integer, description: those that were not left out}
        default: {$ref: "#/components/responses/Error"}
  /v1/query:
    post:
      operationId: query
      summary: Stream the rows of one read-only statement
      description: In a transaction that writes, the statement may lock and write, as part of it.
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
        - {$ref: "#/components/parameters/maxWait"}
        - {$ref: "#/components/parameters/transaction"}
        - {$ref: "#/components/parameters/requestId"}
        - {$ref: "#/components/parameters/arguments"}
        - {$ref: "#/components/parameters/statementTimeout"}
        - {$ref: "#/components/parameters/lockTimeout"}
        - {name: format, in: query,
           schema: {type: string, enum: [json, ndjson, csv, xlsx, postgres_text, postgres_binary]},
           description: "an object per line, CSV with a header, a workbook, or the rows of a COPY"}
        - {name: describe, in: query, schema: {type: boolean},
           description: "give the result's columns in place of its rows"}
        - {name: strict, in: query, schema: {type: boolean},
           description: "fail at a value that would be read back as something else"}
        - {name: cast, in: query, schema: {type: string},
           description: "columns to spell for a target of another type, as 2:bits,5:real"}
        - {name: "null", in: query, schema: {type: string},
           description: "what stands for NULL in CSV"}
        - {name: formulas, in: query, schema: {type: string, enum: [escape, raw]},
           description: "whether CSV has an apostrophe before text that a spreadsheet would run"}
        - {name: binary_format, in: query, schema: {type: string, enum: [utf8, hex, base64]},
           description: "how bytes are spelt"}
        - {name: time_zone, in: query, schema: {type: string},
           description: "the zone of arguments that have no offset"}
        - {name: epoch_unit, in: query, schema: {type: string, enum: [auto, ms, s, us, ns, days, excel]},
           description: "the unit of numbers given for times"}
        - {name: date_format, in: query, schema: {type: string},
           description: "how the dates among the arguments are spelt"}
        - {name: decimal, in: query, schema: {type: string},
           description: "the arguments' decimal mark"}
      requestBody:
        required: true
        content:
          text/plain: {schema: {type: string}}
          application/vnd.penstock.statement+json: {schema: {$ref: "#/components/schemas/Statement"}}
      responses:
        "200":
          description: The rows. After a late error the connection is dropped before the last chunk
          content:
            application/x-ndjson: {schema: {type: string}}
            text/csv: {schema: {type: string}}
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
              {schema: {type: string, format: binary}}
            application/octet-stream: {schema: {type: string, format: binary}}
            application/json: {schema: {$ref: "#/components/schemas/ResultColumns"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/defaults:
    get:
      operationId: showDefaults
      summary: Show the write options that a pool sets for requests that do not give them
      parameters:
        - {name: database_field, in: query, schema: {type: string},
           description: "asks for the defaults with which a routed body is read; database.name may be a pattern"}
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
      responses:
        "200":
          description: Those that differ from Penstock's own defaults, without the pool's SQL
          content: {application/json: {schema: {$ref: "#/components/schemas/Defaults"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tables:
    get:
      operationId: listTables
      summary: List tables and views
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
        - {$ref: "#/components/parameters/maxWait"}
        - {$ref: "#/components/parameters/transaction"}
        - {name: schema, in: query, schema: {type: string},
           description: "the schema to look in"}
        - {name: catalog, in: query, schema: {type: string},
           description: "the catalog to look in"}
      responses:
        "200":
          description: Their names
          content: {application/json: {schema: {$ref: "#/components/schemas/Tables"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tables/{name}:
    get:
      operationId: describeTable
      summary: Describe a table
      parameters:
        - {$ref: "#/components/parameters/name"}
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
        - {$ref: "#/components/parameters/maxWait"}
        - {$ref: "#/components/parameters/transaction"}
        - {name: schema, in: query, schema: {type: string},
           description: "the schema to look in"}
        - {name: catalog, in: query, schema: {type: string},
           description: "the catalog to look in"}
      responses:
        "200":
          description: Its keys and columns
          content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/transactions:
    post:
      operationId: begin
      summary: Borrow a connection and begin a transaction
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/databaseHeader"}
        - {$ref: "#/components/parameters/maxWait"}
        - {$ref: "#/components/parameters/statementTimeout"}
        - {$ref: "#/components/parameters/lockTimeout"}
        - {name: read_only, in: query, schema: {type: boolean},
           description: "see one snapshot, and change nothing"}
        - {name: isolation, in: query,
           schema: {type: string, enum: [read_committed, repeatable_read, serializable], default: read_committed},
           description: "what the transaction may see of others"}
        - {name: export_snapshot, in: query, schema: {type: boolean},
           description: "give the id of that snapshot, on PostgreSQL"}
        - {name: snapshot, in: query, schema: {type: string},
           description: "see the snapshot that an open transaction has exported"}
      responses:
        "200":
          description: Begun
          content: {application/json: {schema: {$ref: "#/components/schemas/Transaction"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/transactions/{id}/commit:
    post:
      operationId: commit
      summary: Commit, and give the connection back
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: Committed
          content: {application/json: {schema: {$ref: "#/components/schemas/Success"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/transactions/{id}/rollback:
    post:
      operationId: rollback
      summary: Roll back, and give the connection back
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: Rolled back
          content: {application/json: {schema: {$ref: "#/components/schemas/Success"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/requests/{id}:
    get:
      operationId: followRequest
      summary: Ask after a request by its X-Request-Id
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: How far it has got, or why its rows were cut short
          content: {application/json: {schema: {$ref: "#/components/schemas/Progress"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/databases/{pattern}:
    get:
      operationId: listDatabases
      summary: The databases that a name or pattern stands for
      parameters:
        - {name: pattern, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: All of those that the client may use
          content: {application/json: {schema: {$ref: "#/components/schemas/Databases"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/pools:
    get:
      operationId: listPools
      summary: The state of every pool
      responses:
        "200":
          description: The pools that the client may use
          content: {application/json: {schema: {$ref: "#/components/schemas/Pools"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/pools/{name}:
    get:
      operationId: showPool
      summary: The state of one pool
      parameters:
        - {$ref: "#/components/parameters/name"}
      responses:
        "200":
          description: The pool
          content: {application/json: {schema: {$ref: "#/components/schemas/Pool"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/pools/{name}/pause:
    post:
      operationId: pausePool
      summary: Have its requests wait, and answer once it holds no connection
      description: After a 503 with the code timeout, the pool is paused but still holds connections.
      parameters:
        - {$ref: "#/components/parameters/name"}
        - {name: timeout, in: query, schema: {type: string, default: 30s},
           description: how long to wait for the connections to close}
      responses:
        "200":
          description: The pool
          content: {application/json: {schema: {$ref: "#/components/schemas/Pool"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/pools/{name}/resume:
    post:
      operationId: resumePool
      summary: End a pause
      parameters:
        - {$ref: "#/components/parameters/name"}
      responses:
        "200":
          description: The pool
          content: {application/json: {schema: {$ref: "#/components/schemas/Pool"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/pools/{name}/reconnect:
    post:
      operationId: reconnectPool
      summary: Replace its connections
      parameters:
        - {$ref: "#/components/parameters/name"}
      responses:
        "200":
          description: The pool
          content: {application/json: {schema: {$ref: "#/components/schemas/Pool"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/pools/{name}/refresh:
    post:
      operationId: refreshPool
      summary: Read its directory now
      description: If its row says paused, the reply comes once the pool holds no connection.
      parameters:
        - {$ref: "#/components/parameters/name"}
        - {name: timeout, in: query, schema: {type: string, default: 30s},
           description: "how long to wait for the directory, and then for the connections to close"}
      responses:
        "200":
          description: The pool
          content: {application/json: {schema: {$ref: "#/components/schemas/Pool"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/activity:
    get:
      operationId: getActivity
      summary: The requests, transactions and PostgreSQL clients that are under way, oldest first
      responses:
        "200":
          description: Those on the client's databases
          content: {application/json: {schema: {$ref: "#/components/schemas/Activity"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/activity/{id}/cancel:
    post:
      operationId: cancelActivity
      summary: Stop one, and roll back what it has not committed
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: What came of it
          content: {application/json: {schema: {$ref: "#/components/schemas/Cancellation"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reload:
    post:
      operationId: reload
      summary: Read the configuration again
      responses:
        "200":
          description: Applied
          content: {application/json: {schema: {$ref: "#/components/schemas/Success"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue:
    get:
      operationId: getQueue
      summary: What each database has in the queue
      responses:
        "200":
          description: The databases that have anything there
          content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue/list:
    get:
      operationId: listQueued
      summary: A database's queued requests, oldest first and 200 at a time
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/only"}
        - {name: after, in: query, schema: {type: string}, description: the last id of the page before}
      responses:
        "200":
          description: One page
          content: {application/json: {schema: {$ref: "#/components/schemas/QueuedRequests"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue/retry:
    post:
      operationId: retryAllQueued
      summary: Put a database's kept requests at the end of its queue
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/only"}
      responses:
        "200":
          description: How many
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueChange"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue/drop:
    post:
      operationId: dropAllQueued
      summary: Delete a database's queued requests
      parameters:
        - {$ref: "#/components/parameters/database"}
        - {$ref: "#/components/parameters/only"}
      responses:
        "200":
          description: How many
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueChange"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue/{id}:
    get:
      operationId: getQueued
      summary: What became of a queued request
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: Its state
          content: {application/json: {schema: {$ref: "#/components/schemas/QueuedRequest"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue/{id}/body:
    get:
      operationId: getQueuedBody
      summary: Its body as it was sent, or its rejected records
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: What a retry would send
          content: {application/octet-stream: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue/{id}/retry:
    post:
      operationId: retryQueued
      summary: Put a failed request, or its rejected records, at the end of the queue
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: Its new id
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueChange"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue/{id}/drop:
    post:
      operationId: dropQueued
      summary: Delete a queued request
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: It is gone
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueChange"}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      responses:
        "200":
          description: The text format
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: health
      summary: Liveness
      security: []
      responses:
        "200":
          description: Alive
          content: {application/json: {schema: {$ref: "#/components/schemas/Success"}}}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: ready
      summary: Readiness
      security: []
      responses:
        "200":
          description: Not draining
          content: {application/json: {schema: {$ref: "#/components/schemas/Success"}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    only: {name: only, in: query, schema: {type: string, enum: [failed, rejects, pending, held], default: failed}}
    database: {name: database.name, in: query, schema: {type: string}, description: picks the pool}
    databaseHeader: {name: database.name, in: header, schema: {type: string}}
    maxWait: {name: max_wait, in: query, schema: {type: string},
              description: how long to queue for a connection}
    transaction: {name: transaction, in: query, schema: {type: string},
                  description: the transaction to run in}
    statementTimeout: {name: statement_timeout, in: query, schema: {type: string}}
    lockTimeout: {name: lock_timeout, in: query, schema: {type: string}}
    requestId: {name: X-Request-Id, in: header, schema: {type: string, maxLength: 128}}
    arguments:
      name: sql.args
      in: query
      explode: true
      schema: {type: object, additionalProperties: {type: string}}
      description: sql.args.N.value, sql.args.N.type and sql.args.N.format, for the Nth parameter
      example: {sql.args.1.value: "42"}
    name: {name: name, in: path, required: true, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}

  responses:
    Error:
      description: Failure (4xx), retry (503), or a commit whose outcome is unknown (409)
      content: {application/json: {schema: {$ref: "#/components/schemas/ErrorReply"}}}

  schemas:
    Outcome: {type: string, enum: [success, failure, retry, partial, unknown, queued]}
    Statement:
      type: object
      required: [sql]
      additionalProperties: false
      properties:
        sql: {type: string, description: "with ? or $1 for each argument"}
        args: {type: array, maxItems: 65535, items: {}}
        types: {type: array, items: {}, description: "each argument's JDBC type by name or number, or null"}
        formats: {type: array, items: {}, description: "each argument's format, or null"}
    Names: {type: array, items: {type: string}}
    Fault:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          enum: [bad_request, bad_config, unauthorized, forbidden, not_found, unknown_database,
                 unknown_table, unknown_transaction, too_large, nontransactional, sql_error,
                 key_reused, fenced, key_expired, queue_damaged, queue_full, tenant_changed,
                 bad_input, bad_value, unmatched_field, unmatched_column,
                 missing_key, no_match, constraint, pool_exhausted, rate_limited,
                 unavailable, timeout,
                 deadlock, commit_unknown]
        message: {type: string}
        hint: {type: string}
        sqlstate: {type: string}
        record: {type: integer, minimum: 1}
        line: {type: integer, minimum: 1}
        column: {type: string}
        data: {description: "in a reject: the record, or its text if it could not be read"}
        source: {type: string, description: "in a reject, with reject_source: its text in the input"}
        source_base64: {type: string, description: "its bytes, where they are not valid UTF-8"}
    Success:
      type: object
      required: [outcome]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        warnings: {$ref: "#/components/schemas/Names"}
    ErrorReply:
      type: object
      required: [outcome, error]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        transaction_ended: {type: boolean}
        error: {$ref: "#/components/schemas/Fault"}
    WriteReply:
      type: object
      required: [outcome, records, written, skipped, rejected, committed]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        columns: {type: array, items: {$ref: "#/components/schemas/Column"},
                  description: "of the table, from /v1/copy_in"}
        records: {type: integer}
        written: {type: integer}
        skipped: {type: integer}
        rejected: {type: integer}
        committed: {type: integer, description: leading records that are settled for good}
        rows: {type: integer, description: that your own SQL matched or returned}
        watermark: {type: integer}
        watermark_note: {type: string}
        replayed: {type: boolean}
        dry_run: {type: boolean}
        transaction_ended: {type: boolean}
        ignored_fields: {$ref: "#/components/schemas/Names"}
        warnings: {$ref: "#/components/schemas/Names"}
        ddl: {$ref: "#/components/schemas/Names"}
        plans: {type: array, items: {$ref: "#/components/schemas/Plan"}}
        error: {$ref: "#/components/schemas/Fault"}
        source_prologue: {type: string}
        source_epilogue: {type: string}
        rejects: {type: array, items: {$ref: "#/components/schemas/Fault"}}
        returned: {type: array, items: {type: object}}
        databases:
          type: object
          description: with database_field, the reply of each database, by its name
          additionalProperties: {$ref: "#/components/schemas/WriteReply"}
    QueuedReply:
      type: object
      required: [outcome]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        id: {type: string, description: for /v1/queue}
        replayed: {type: boolean, description: a request with this key is pending already}
        databases: {type: object, description: "with database_field: each database's reply, beside the totals of a WriteReply"}
    Queue:
      type: object
      required: [outcome, max_queue, databases]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        max_queue: {type: integer}
        databases:
          type: array
          items:
            type: object
            required: [name, pending, failed, with_rejects, bytes, held]
            properties:
              name: {type: string}
              pending: {type: integer}
              failed: {type: integer}
              with_rejects: {type: integer}
              bytes: {type: integer}
              oldest_age_ms: {type: integer}
              held: {type: boolean, description: its pending requests wait for an operator}
              waits_for: {$ref: "#/components/schemas/Fault"}
    QueuedRequest:
      type: object
      required: [id, state, database]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        id: {type: string}
        state: {type: string, enum: [pending, done, failed, dropped, retried]}
        database: {type: string}
        client: {type: string}
        table: {type: string}
        retried_as: {type: string}
        bytes: {type: integer}
        age_ms: {type: integer}
        reply: {$ref: "#/components/schemas/WriteReply"}
        rejects: {type: array, items: {$ref: "#/components/schemas/Fault"}}
    QueuedRequests:
      type: object
      required: [outcome, requests, more]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        requests: {type: array, items: {$ref: "#/components/schemas/QueuedRequest"}}
        more: {type: boolean}
    QueueChange:
      type: object
      required: [outcome]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        id: {type: string}
        retried: {type: integer}
        dropped: {type: integer}
    Plan:
      type: object
      required: [sql]
      properties:
        table: {type: string}
        type: {type: string}
        mapping: {type: object, additionalProperties: {type: string}}
        sql: {$ref: "#/components/schemas/Names"}
    Transaction:
      type: object
      required: [outcome, database, transaction]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        transaction: {type: string}
        snapshot: {type: string}
    Progress:
      type: object
      required: [outcome]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        bytes: {type: integer}
        read: {type: integer}
        cut_short: {$ref: "#/components/schemas/Fault"}
    Defaults:
      type: object
      required: [outcome, database, defaults]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        defaults: {type: object, additionalProperties: {type: string}}
    Tables:
      type: object
      required: [outcome, database, tables]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        tables: {$ref: "#/components/schemas/Names"}
        engine: {type: string, description: "such as PostgreSQL, MariaDB, MySQL or SQLite"}
        driver: {type: string}
        database_time_zone: {type: string}
        tenant_column: {type: string, description: "its name, if the pool has one"}
    Databases:
      type: object
      required: [outcome, databases]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        databases: {$ref: "#/components/schemas/Names"}
        warnings: {type: array, items: {type: string}}
    Table:
      type: object
      required: [outcome, name, sql_name, is_view, primary_key, unique_keys, parents, columns]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        name: {type: string}
        schema: {type: string}
        catalog: {type: string}
        sql_name: {type: string}
        is_view: {type: boolean}
        is_ledger: {type: boolean}
        nontransactional: {type: boolean}
        hides_rows: {type: boolean}
        definition: {type: string}
        only_inserts: {type: boolean}
        is_partitioned: {type: boolean}
        descendants: {$ref: "#/components/schemas/Names"}
        primary_key: {$ref: "#/components/schemas/Names"}
        unique_keys: {type: array, items: {$ref: "#/components/schemas/Names"}}
        parents: {$ref: "#/components/schemas/Names"}
        columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
    ResultColumns:
      type: object
      required: [outcome, columns]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
    Column:
      type: object
      description: A column or, with only the fields of a type, an array's element
      required: [type, kind]
      properties:
        name: {type: string}
        sql_name: {type: string}
        not_null: {type: boolean}
        has_default: {type: boolean}
        identity: {type: boolean}
        generated: {type: boolean}
        portable_type: {type: string}
        type: {type: string}
        kind:
          type: string
          enum: [boolean, integer, decimal, float, text, binary, date, time, timestamp, instant,
                 uuid, json, enum, array, any, other]
        min: {type: integer}
        max: {type: integer}
        precision: {type: integer}
        scale: {type: integer}
        exact_digits: {type: integer}
        max_chars: {type: integer}
        max_bytes: {type: integer}
        unsigned: {type: boolean}
        bit_string: {type: boolean}
        geometry: {type: boolean}
        sql_select: {type: string}
        refuses_nul: {type: boolean}
        has_infinities: {type: boolean}
        labels: {$ref: "#/components/schemas/Names"}
        element: {$ref: "#/components/schemas/Column"}
    Pools:
      type: object
      required: [outcome, pools]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        version: {type: string}
        clients: {type: integer}
        max_clients: {type: integer}
        transactions: {type: integer}
        max_connections: {type: integer}
        pools: {type: array, items: {$ref: "#/components/schemas/Pool"}}
        directories: {type: array, items: {$ref: "#/components/schemas/Directory"}}
    Directory:
      type: object
      required: [pattern, pool, refreshes, failed_refreshes]
      properties:
        pattern: {type: string}
        pool: {type: string, description: the pool that runs the query}
        tenants: {type: integer, description: absent until there is a list}
        bad_rows: {type: integer}
        first_bad_row: {type: string}
        age_ms: {type: integer}
        refreshes: {type: integer}
        failed_refreshes: {type: integer}
        last_error: {type: string}
    Activity:
      type: object
      required: [outcome, requests]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        requests:
          type: array
          items:
            type: object
            required: [id, kind, state, age_ms]
            properties:
              id: {type: string}
              kind: {type: string, description: "a route's name, transaction, delivery or postgres"}
              request_id: {type: string, description: its X-Request-Id}
              part_of: {type: string, description: the id of its transaction or routed request}
              client: {type: string}
              database: {type: string}
              table: {type: string}
              state:
                type: string
                enum: [receiving, waiting, running, streaming, idle, pinned, cancelling]
              age_ms: {type: integer}
    Cancellation:
      type: object
      required: [outcome, result]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        result:
          type: string
          enum: [rolled_back, partial, completed, unknown, queued, cancelling]
    Pool:
      type: object
      required: [name, url, paused, active, idle, waiting, opened, closed, timeouts]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        database: {type: string}
        name: {type: string}
        pattern: {type: string}
        url: {type: string}
        paused: {type: boolean}
        paused_by_row: {type: boolean, description: only for a tenant of a directory}
        max_total: {type: integer}
        active: {type: integer}
        pinned:
          type: integer
          description: Active connections that PostgreSQL clients keep for the state of their sessions.
        idle: {type: integer}
        opening: {type: integer}
        testing: {type: integer}
        closing: {type: integer}
        waiting: {type: integer}
        oldest_wait_ms: {type: integer}
        borrowed: {type: integer}
        opened: {type: integer}
        closed: {type: integer}
        timeouts: {type: integer}
        failed_opens: {type: integer}
        failed_tests: {type: integer}
        requests_per_second: {type: number, description: this and the next three cover 10 to 20 seconds}
        records_per_second: {type: number}
        mean_ms: {type: number}
        max_ms: {type: number}
        last_error: {type: string}
