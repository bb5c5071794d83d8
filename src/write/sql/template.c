#include "src/write/sql/template.h"

#include "pool/driver/sql_lexer.h"
#include "src/write/sql/savepoint_sql.h"
#include "src/write/sql/session_sql.h"

typedef struct {
    const Dialect *dialect;
    TemplateKind kind;
    Template *template;
    GHashTable *field_numbers; /* by name, from 1 */
    GHashTable *used_numbers;  /* the N of each $N; NULL unless those stand for the arguments */
    bool has_mark;             /* with those, there is a ? that cannot be an operator */

    /* The statement so far. */
    GString *sql;
    GArray *sources;
    GHashTable *places; /* for the N of a $N, its parameter, where the dialect can repeat one */
    Token previous;     /* its last token that was not blank */
    bool has_body;      /* BEGIN opens a block in it */
    bool has_numbered;  /* it holds a $1 that is left as it is */
    bool owns_numbers;  /* a $1 in it is a parameter of the routine or statement that it defines */
    guint blocks;       /* those still open, inside which a `;` does not end it */
    guint parentheses;
} TemplateParser;

static bool defines_routine(Token first)
{
    if (!token_is(first, "create alter"))
        return false;
    /* Modifiers such as OR REPLACE and DEFINER = a@b come before the kind of object. */
    for (Token token = first; token.kind != TOKEN_END; token = token_next(token)) {
        if (token_is(token, "trigger procedure proc function event"))
            return true;
        if (token_is(token, "; table view index schema database sequence type domain role user"))
            break;
    }
    return false;
}

/* Whether this BEGIN starts a block of statements, rather than a transaction. */
static bool begins_block(Token token)
{
    if (!token_is(token, "begin"))
        return false;

    Token next = token_next(token);
    if (token_is(next, "not"))
        return token_is(token_next(next), "atomic");
    return next.kind == TOKEN_WORD &&
           !token_is(next, "transaction tran work deferred immediate exclusive isolation read "
                           "deferrable distributed");
}

/* The END of a CASE expression follows a value, and that of a block follows a statement. */
static bool ends_block(const TemplateParser *parser, Token token)
{
    return token_is(token, "end") && token_is(parser->previous, "; begin atomic") &&
           !token_is(token_next(token), "if loop while repeat for case");
}

static bool controls_transaction(Token first)
{
    Token second = token_next(first);

    if (token_is(first, "rollback"))
        return !token_is(second, "to") && !token_is(token_next(second), "to");
    if (token_is(first, "start prepare"))
        return token_is(second, "transaction");
    return token_is(first, "begin commit end abort xa") && !begins_block(first);
}

static void start_statement(TemplateParser *parser, Token first)
{
    parser->has_body = defines_routine(first) || begins_block(first);
    parser->owns_numbers = defines_routine(first) || token_is(first, "prepare");
    if (controls_transaction(first))
        parser->template->ends_transaction = true;
    if (!token_is(first, "insert update delete merge replace with"))
        parser->template->only_changes_rows = false;
}

static bool check_numbered(const TemplateParser *parser, Fault **fault)
{
    if (parser->kind == TEMPLATE_FIELDS) {
        fault_set(fault, FAULT_BAD_REQUEST, "the SQL has a numbered parameter, such as $1");
        return fault_hint(fault, "name a field as $name or ${any name}");
    }
    /* In other dialects, $1 can be a name or an amount of money. */
    bool needs_value = parser->kind == TEMPLATE_ARGUMENTS && !parser->owns_numbers &&
                       parser->dialect->numbered_parameter;
    if (parser->sources->len == 0 && !needs_value)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "the SQL mixes ? with numbered parameters, such as $1");
    return fault_hint(fault, "write all parameters in one of the two ways");
}

static bool end_statement(TemplateParser *parser, Fault **fault)
{
    guint count = parser->sources->len;

    if (parser->has_numbered && !check_numbered(parser, fault))
        return false;
    if (count > MOST_PARAMETERS)
        return fault_set(fault, FAULT_TOO_LARGE, "a statement has more than %d parameters",
                         MOST_PARAMETERS);
    if (!session_sql_check(parser->dialect, parser->sql->str, fault))
        return false;
    if (parser->previous.start) {
        Statement *statement = g_new0(Statement, 1);
        statement->sql = g_strstrip(g_strdup(parser->sql->str));
        statement->parameter_count = count;
        statement->sources = g_array_steal(parser->sources, NULL);
        g_ptr_array_add(parser->template->statements, statement);
    }
    g_string_truncate(parser->sql, 0);
    parser->previous = (Token){ 0 };
    parser->has_numbered = parser->owns_numbers = false;
    g_hash_table_remove_all(parser->places);
    return true;
}

static void track_nesting(TemplateParser *parser, Token token)
{
    if (token_is(token, "("))
        parser->parentheses++;
    else if (token_is(token, ")") && parser->parentheses > 0)
        parser->parentheses--;

    if (!parser->has_body || parser->parentheses > 0 || token_is(parser->previous, ". @"))
        return;
    if (begins_block(token))
        parser->blocks++;
    else if (parser->blocks > 0 && ends_block(parser, token))
        parser->blocks--;
}

static void add_parameter(TemplateParser *parser, guint source, Token token)
{
    /* Otherwise `limit?` and `${a}0` would run into their neighbours. */
    if (parser->previous.kind == TOKEN_WORD && parser->previous.end == token.start)
        g_string_append_c(parser->sql, ' ');
    g_array_append_val(parser->sources, source);
    sql_append_parameter(parser->sql, parser->dialect, parser->sources->len);
    if (g_ascii_isalnum(*token.end) || *token.end == '$')
        g_string_append_c(parser->sql, ' ');
}

static bool add_field(TemplateParser *parser, Token token, Fault **fault)
{
    Span text = token_span(token);
    g_autofree char *name = text.data[1] == '{' ? g_strndup(text.data + 2, text.size - 3)
                                                : g_strndup(text.data + 1, text.size - 1);
    if (*name == '\0')
        return fault_set(fault, FAULT_BAD_REQUEST, "the SQL has a ${} that names no field");

    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(parser->field_numbers, name));
    if (number == 0) {
        number = parser->template->fields->len + 1;
        g_hash_table_insert(parser->field_numbers, name, GUINT_TO_POINTER(number));
        g_ptr_array_add(parser->template->fields, g_steal_pointer(&name));
    }
    add_parameter(parser, number - 1, token);
    return true;
}

/* Where it can, a repeat stays one parameter, so that the server infers one type for it. */
static bool add_numbered(TemplateParser *parser, Token token, Fault **fault)
{
    char *end;
    guint64 number = g_ascii_strtoull(token.start + 1, &end, 10);
    if (end != token.end || number < 1 || number > MOST_PARAMETERS)
        return fault_set(fault, FAULT_BAD_REQUEST, "%s is not a parameter from $1 to $%d",
                         excerpt(token_span(token)).text, MOST_PARAMETERS);

    void *key = GUINT_TO_POINTER((guint)number);
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(parser->places, key));
    if (place > 0) {
        sql_append_parameter(parser->sql, parser->dialect, place);
        return true;
    }
    add_parameter(parser, (guint)number - 1, token);
    if (parser->dialect->numbered_parameter)
        g_hash_table_insert(parser->places, key, GUINT_TO_POINTER(parser->sources->len));
    g_hash_table_add(parser->used_numbers, key);
    parser->template->argument_count = MAX(parser->template->argument_count, (guint)number);
    return true;
}

/* Whether the ? has the operands of one of PostgreSQL's operators, of which ?- and ?| need one. */
static bool stands_as_operator(Token previous, Token mark)
{
    if (!previous.start || token_is(previous, "( , ="))
        return *mark.end == '-' || *mark.end == '|';
    Token next = token_next(mark);
    return token_is(previous, ".") || (next.kind != TOKEN_END && !token_is(next, ", ) ; :"));
}

/* Extends the token over the second mark of a `??`. */
static bool add_question_mark(TemplateParser *parser, Token *token, Fault **fault)
{
    bool may_be_operator = parser->dialect->numbered_parameter != NULL;

    if (parser->kind != TEMPLATE_ARGUMENTS && !may_be_operator) {
        fault_set(fault, FAULT_BAD_REQUEST, "the SQL has a ? that nothing gives a value to");
        return fault_hint(
            fault,
            parser->kind == TEMPLATE_FIELDS
                ? "name a field as $name or ${any name}"
                : "a lone statement takes values from sql.args or --arg; other SQL takes none");
    }
    if (parser->used_numbers) {
        parser->has_mark |= !stands_as_operator(parser->previous, *token);
        g_string_append_c(parser->sql, '?');
    } else if (parser->kind != TEMPLATE_ARGUMENTS) {
        g_string_append_c(parser->sql, '?');
    } else if (may_be_operator && *token->end == '?') {
        g_string_append_c(parser->sql, *token->end++);
    } else {
        add_parameter(parser, parser->template->argument_count++, *token);
    }
    return true;
}

static bool add_token(TemplateParser *parser, Token *token, Fault **fault)
{
    Span text = token_span(*token);

    if (token->kind == TOKEN_UNCLOSED)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "the SQL has a quote, comment or ${ that is never closed, at %s",
                         excerpt(text).text);
    if (token->kind == TOKEN_FIELD && parser->kind == TEMPLATE_FIELDS)
        return add_field(parser, *token, fault);
    if (token_is(*token, "?"))
        return add_question_mark(parser, token, fault);
    if (token->kind == TOKEN_NUMBERED && parser->used_numbers && !parser->owns_numbers)
        return add_numbered(parser, *token, fault);
    if (token->kind == TOKEN_NUMBERED)
        parser->has_numbered = true;
    g_string_append_len(parser->sql, text.data, (gssize)text.size);
    return true;
}

static bool parse(TemplateParser *parser, const char *sql, Fault **fault)
{
    Syntax syntax = parser->dialect->syntax;

    for (Token token = token_at(syntax, sql); token.kind != TOKEN_END;
         token = token_at(syntax, token.end)) {
        if (token_is(token, ";") && parser->blocks == 0 && parser->parentheses == 0) {
            if (!end_statement(parser, fault))
                return false;
            continue;
        }
        if (!add_token(parser, &token, fault))
            return false;
        if (token.kind == TOKEN_BLANK)
            continue;
        if (!parser->previous.start)
            start_statement(parser, token);
        track_nesting(parser, token);
        parser->previous = token;
    }
    return end_statement(parser, fault);
}

/* `parser` comes with its dialect, its kind and any used_numbers. */
static Template *build(TemplateParser *parser, const char *sql, Fault **fault)
{
    g_autoptr(Template) template = g_new(Template, 1);
    *template = (Template){
        .statements = g_ptr_array_new_with_free_func((GDestroyNotify)statement_free),
        .fields = g_ptr_array_new_with_free_func(g_free),
        .only_changes_rows = true,
    };
    g_autoptr(GHashTable) field_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) statement = g_string_new(NULL);
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(guint));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    parser->template = template;
    parser->field_numbers = field_numbers;
    parser->sql = statement;
    parser->sources = sources;
    parser->places = places;
    return parse(parser, sql, fault) ? g_steal_pointer(&template) : NULL;
}

static bool check_no_gap(GHashTable *used_numbers, guint highest, Fault **fault)
{
    for (guint number = 1; number < highest; number++) {
        if (g_hash_table_contains(used_numbers, GUINT_TO_POINTER(number)))
            continue;
        fault_set(fault, FAULT_BAD_REQUEST, "the SQL has $%u and no $%u", highest, number);
        return fault_hint(fault, "number the parameters from $1, and use every argument");
    }
    return true;
}

static bool has_question_mark(Syntax syntax, const char *sql)
{
    Token token = token_first(syntax, sql);
    while (token.kind != TOKEN_END && !token_is(token, "?"))
        token = token_next(token);
    return token.kind != TOKEN_END;
}

/* The arguments are for the $1 and so on, if there are any and no ? stands for a value. */
static Template *build_either_way(const Dialect *dialect, const char *sql, Fault **fault)
{
    g_autoptr(GHashTable) used_numbers = g_hash_table_new(NULL, NULL);
    TemplateParser parser = { dialect, TEMPLATE_ARGUMENTS, .used_numbers = used_numbers };
    g_autoptr(Fault) failure = NULL;
    g_autoptr(Template) template = build(&parser, sql, &failure);

    if (parser.has_mark || (template && template->argument_count == 0))
        return build(&(TemplateParser){ dialect, TEMPLATE_ARGUMENTS }, sql, fault);
    if (!template) {
        fault_pass(fault, g_steal_pointer(&failure));
        return NULL;
    }
    template->numbers_arguments = true;
    return check_no_gap(used_numbers, template->argument_count, fault) ? g_steal_pointer(&template)
                                                                       : NULL;
}

Template *template_parse(const Dialect *dialect, Span sql, TemplateKind kind, Fault **fault)
{
    if (!g_utf8_validate_len(sql.data, sql.size, NULL)) {
        fault_set(fault, FAULT_BAD_REQUEST, "the SQL holds a NUL, or bytes that are not UTF-8");
        return NULL;
    }

    g_autofree char *text = g_strndup(sql.size ? sql.data : "", sql.size);
    const char *start = text + (g_str_has_prefix(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0);
    if (kind == TEMPLATE_ARGUMENTS && sql_has_token(dialect->syntax, start, TOKEN_NUMBERED) &&
        (dialect->numbered_parameter || !has_question_mark(dialect->syntax, start)))
        return build_either_way(dialect, start, fault);
    return build(&(TemplateParser){ dialect, kind }, start, fault);
}

Template *template_parse_for_write(const Dialect *dialect, const char *origin, Span sql,
                                   TemplateKind kind, Fault **fault)
{
    g_autoptr(Template) template = template_parse(dialect, sql, kind, fault);
    SavepointUse savepoints;
    if (!template ||
        !savepoint_sql_survey(template->statements, dialect->syntax, &savepoints, fault)) {
        fault_prefix(fault, "in %s: ", origin);
    } else if (template->statements->len == 0) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s holds no statement", origin);
    } else if (template->ends_transaction) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s may not begin or end a transaction", origin);
        fault_hint(fault, "the commit option says when records are committed");
    } else if (savepoints.first_to_reach_back < template->statements->len) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s may use only the savepoints that it sets", origin);
        fault_hint(fault, "send ROLLBACK TO or RELEASE as a request of its own");
    } else {
        return g_steal_pointer(&template);
    }
    return NULL;
}

void template_free(Template *template)
{
    if (!template)
        return;
    g_ptr_array_unref(template->statements);
    g_ptr_array_unref(template->fields);
    g_free(template);
}

TransactionEffect template_effect(const Template *template, const Dialect *dialect, guint statement)
{
    const char *sql = ((const Statement *)template->statements->pdata[statement])->sql;
    Token first = token_first(dialect->syntax, sql);

    if (controls_transaction(first))
        return EFFECT_ENDS;
    if (token_is(first, "insert update delete merge replace with select ( values show"))
        return EFFECT_NONE;
    Token kind = token_next(first);
    while (token_is(kind, "or replace"))
        kind = token_next(kind);
    bool defines = token_is(first, "create alter drop truncate rename grant revoke lock optimize "
                                   "comment reindex vacuum");
    return defines && !token_is(kind, "temporary") ? EFFECT_DDL : EFFECT_UNKNOWN;
}
