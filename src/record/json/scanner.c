#include "src/record/json/scanner.h"

bool scanner_scan(JsonScanner *scanner, ScanFunction *scan, size_t limit, Fault **fault)
{
    for (;;) {
        Span unread = window_bytes(scanner->window);
        scanner->cursor = json_cursor(unread, scanner->max_depth);
        scan(scanner);
        if (scanner->cursor.depth_left < 0) {
            check_depth(scanner->max_depth + 1, scanner->limits, fault);
            return window_locate_fault(scanner->window, scanner_offset(scanner), fault);
        }
        if (!scanner_needs_more(scanner) || unread.size >= limit)
            return true;
        if (!window_grow(scanner->window, fault))
            return false;
    }
}

bool scanner_scan_valid(JsonScanner *scanner, ScanFunction *scan, Fault **fault)
{
    if (!scanner_scan(scanner, scan, SIZE_MAX, fault))
        return false;
    return !scanner->cursor.expected || scanner_fail_for_syntax(scanner, fault);
}

void scan_value(JsonScanner *scanner)
{
    json_scan(&scanner->cursor, &scanner->value, &scanner->members);
}

bool scanner_fail_for_syntax(const JsonScanner *scanner, Fault **fault)
{
    json_syntax_fault(&scanner->cursor, fault);
    return window_locate_fault(scanner->window, scanner_offset(scanner), fault);
}

bool scanner_skip_space(JsonScanner *scanner, Fault **fault)
{
    for (InputWindow *window = scanner->window;;) {
        Span unread = window_bytes(window);
        size_t size = (size_t)(json_skip_space(unread.data) - unread.data);
        window_consume(window, size);
        if (size < unread.size || window_is_complete(window))
            return true;
        if (!window_fill(window, 1, fault))
            return false;
    }
}

bool scanner_pass_comma(JsonScanner *scanner, char closer, Fault **fault)
{
    Span unread = window_bytes(scanner->window);
    if (unread.data[0] != ',') {
        scanner->cursor = json_cursor(unread, 0);
        scanner->cursor.expected = closer == '}' ? "a comma or }" : "a comma or ]";
        return scanner_fail_for_syntax(scanner, fault);
    }
    window_consume(scanner->window, 1);
    return scanner_skip_space(scanner, fault);
}
