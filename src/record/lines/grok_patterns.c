#include "src/record/lines/grok_patterns.h"

#include <stddef.h>

const GrokPattern grok_patterns[] = {
    /* Words and numbers. A number neither starts nor ends in the middle of another. */
    { "DATA", ".*?" },
    { "GREEDYDATA", ".*" },
    { "SPACE", "\\s*" },
    { "NOTSPACE", "\\S+" },
    { "WORD", "(?<!\\w)\\w++" },
    { "INT", "[-+]?(?<![0-9])[0-9]++" },
    { "NONNEGINT", "(?<![0-9])[0-9]++" },
    { "POSINT", "(?!0)%{NONNEGINT}" },
    { "BASE10NUM", "(?<![0-9.])[-+]?(?=\\.?[0-9])[0-9]*+(?:\\.[0-9]++)?+" },
    { "NUMBER", "%{BASE10NUM}(?:[eE][-+]?[0-9]++)?" },
    { "BASE16NUM", "[-+]?(?<![[:xdigit:]])(?:0[xX])?[[:xdigit:]]++" },
    { "QUOTEDSTRING", "\"%{QUOTEDDATA}\"|"
                      "'(?:[^'\\\\]++|\\\\.)*+'|`(?:[^`\\\\]++|\\\\.)*+`" },
    { "QUOTEDDATA", "(?:[^\"\\\\]++|\\\\.)*+" },
    { "QS", "%{QUOTEDSTRING}" },
    { "UUID", "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){4}[[:xdigit:]]{8}" },
    { "LOGLEVEL", "(?i:trace[1-8]?|debug|info(?:rmation(?:al)?)?|notice|warn(?:ing)?|err(?:or)?|"
                  "crit(?:ical)?|alert|emerg(?:ency)?|severe|fatal|panic)(?!\\w)" },
    { "JAVACLASS", "[\\pL_$][\\w$]*(?:\\.[\\pL_$][\\w$]*)*" },

    /* People and machines */
    { "USERNAME", "[\\w.-]+" },
    { "USER", "%{USERNAME}" },
    { "EMAILLOCALPART", "[\\w.!#$%&'*+/=?^`{|}~-]+" },
    { "EMAILADDRESS", "%{EMAILLOCALPART}@%{HOSTNAME}" },
    { "HTTPDUSER", "%{USERNAME}|%{EMAILADDRESS}" },
    { "COMMONMAC", "[[:xdigit:]]{2}(?::[[:xdigit:]]{2}){5}" },
    { "WINDOWSMAC", "[[:xdigit:]]{2}(?:-[[:xdigit:]]{2}){5}" },
    { "CISCOMAC", "[[:xdigit:]]{4}(?:\\.[[:xdigit:]]{4}){2}" },
    { "MAC", "%{COMMONMAC}|%{WINDOWSMAC}|%{CISCOMAC}" },
    { "OCTET", "(?:[01]?[0-9]{1,2}|2[0-4][0-9]|25[0-5])(?![0-9])" },
    { "IPV4", "(?<![0-9])%{OCTET}(?:\\.%{OCTET}){3}" },
    { "HEXTET", "[[:xdigit:]]{1,4}+(?![[:xdigit:]]|\\.[0-9])" },
    { "IPV6", "(?<![[:xdigit:]])(?:(?:%{HEXTET}:){6}(?:%{IPV4}|%{HEXTET}:%{HEXTET})|"
              "(?:%{HEXTET}(?::%{HEXTET}){0,6})?::(?:(?:%{HEXTET}:){0,6}(?:%{IPV4}|%{HEXTET}))?)"
              "(?:%[\\w.-]+)?" },
    { "IP", "%{IPV4}|%{IPV6}" },
    { "HOSTNAME", "(?<![\\w-])\\w[\\w-]*(?:\\.\\w[\\w-]*)*(?!\\w)" },
    { "IPORHOST", "%{IP}(?![\\w-]|\\.\\w)|%{HOSTNAME}" },
    { "HOSTPORT", "(?:\\[%{IPV6}\\]|%{IPORHOST}):%{POSINT}" },

    /* Paths and URIs */
    { "UNIXPATH", "/[^\\s\"'<>|()\\[\\];]*" },
    { "WINPATH", "(?:[A-Za-z]:|\\\\)\\\\[^\"*:<>?|]*" },
    { "PATH", "%{UNIXPATH}|%{WINPATH}" },
    { "TTY", "/dev/(?:pts/[0-9]+|tty\\w*|console)" },
    { "URIPROTO", "[A-Za-z][A-Za-z0-9.+-]*" },
    { "URIHOST", "(?:\\[%{IPV6}\\]|%{IPORHOST})(?::%{POSINT})?" },
    { "URIPATH", "/[^\\s\"<>?]*" },
    { "URIQUERY", "[^\\s\"]*" },
    { "URIPARAM", "\\?%{URIQUERY}" },
    { "URIPATHPARAM", "%{URIPATH}%{URIPARAM}?" },
    { "URI", "%{URIPROTO}://(?:[^\\s\"/@]*@)?%{URIHOST}?%{URIPATH}?%{URIPARAM}?" },

    /* Dates and times. The longer choice comes first, so that none stops short. */
    { "YEAR", "[0-9]{4}|[0-9]{2}" },
    { "MONTHNUM2", "1[0-2]|0[1-9]" },
    { "MONTHNUM", "%{MONTHNUM2}|[1-9]" },
    { "MONTH", "(?<!\\pL)(?i:january|february|march|april|june|july|august|september|october|"
               "november|december|jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?!\\pL)" },
    { "MONTHDAY", "3[01]|[12][0-9]|0?[1-9]" },
    { "DAY", "(?i:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun)" },
    { "HOUR", "2[0-3]|1[0-9]|0?[0-9]" },
    { "MINUTE", "[0-5][0-9]" },
    { "SECOND", "(?:60|[0-5][0-9]|[0-9])(?:[.,:][0-9]+)?" },
    { "TIME", "(?<![0-9])%{HOUR}:%{MINUTE}(?::%{SECOND})?(?![0-9])" },
    { "TZ", "[A-Z]{2,4}T|UTC" },
    { "ISO8601_SECOND", "%{SECOND}" },
    { "ISO8601_TIMEZONE", "Z|[-+][0-9]{2}(?::?%{MINUTE})?" },
    { "TIMESTAMP_ISO8601", "%{YEAR}-%{MONTHNUM}-%{MONTHDAY}[ T]"
                           "(?:%{TIME}|%{HOUR}%{MINUTE}%{SECOND}?)%{ISO8601_TIMEZONE}?" },
    { "DATE_US", "(?<![0-9])%{MONTHNUM}[-/]%{MONTHDAY}[-/]%{YEAR}" },
    { "DATE_EU", "(?<![0-9])%{MONTHDAY}[-/.]%{MONTHNUM}[-/.]%{YEAR}" },
    { "DATE", "%{DATE_EU}|%{DATE_US}" },
    { "DATESTAMP", "%{DATE}[ -]%{TIME}" },
    { "DATESTAMP_RFC2822", "%{DAY}, +%{MONTHDAY} %{MONTH} %{YEAR} %{TIME} "
                           "(?:%{TZ}|%{ISO8601_TIMEZONE})" },
    { "DATESTAMP_OTHER", "%{DAY} %{SYSLOGTIMESTAMP} %{TZ} %{YEAR}" },
    { "HTTPDATE", "[0-9]{1,2}/%{MONTH}/[0-9]{4}:%{TIME} [-+][0-9]{4}" },
    { "HTTPDERROR_DATE", "%{DAY} %{SYSLOGTIMESTAMP} [0-9]{4}" },
    { "SYSLOGTIMESTAMP", "%{MONTH} {1,2}%{MONTHDAY} %{TIME}" },

    /* Syslog. Only with a pid may a program's name have spaces. */
    { "PROG", "[^\\s\\[\\]]+?(?=[\\s\\[]|:\\s|:$|$)" },
    { "SYSLOGHOST", "%{IPORHOST}" },
    { "SYSLOGPROG", "(?<program>[^\\s\\[:][^\\[:]{0,47}+(?=\\[[0-9]+\\])|%{PROG})"
                    "(?:\\[%{NONNEGINT:pid:int}\\])?" },
    { "SYSLOGFACILITY", "<%{NONNEGINT:facility:int}\\.%{NONNEGINT:priority:int}>" },
    { "SYSLOGSTART", "(?:%{SYSLOGTIMESTAMP:timestamp}|%{TIMESTAMP_ISO8601:timestamp}) "
                     "(?:%{SYSLOGFACILITY} )?%{SYSLOGHOST:logsource}" },
    { "SYSLOGBASE", "%{SYSLOGSTART} +%{SYSLOGPROG}:" },
    { "SYSLOGLINE", "%{SYSLOGSTART} +(?:%{SYSLOGPROG}(?:: ?|(?<=\\]) (?=\\()))?"
                    "%{GREEDYDATA:message}" },

    /* Web servers, which write - for no value. A client may put spaces in its user name. */
    { "HTTPD_REQUEST",
      "(?<verb>[\\w-]++) (?<request>(?:[^ \"\\\\]++|\\\\.)++)"
      "(?: HTTP/%{BASE10NUM:httpversion:string})?(?=\")|-(?=\")|%{QUOTEDDATA:rawrequest}" },
    { "COMMONAPACHELOG",
      "(?<![\\w.:-])(?<clientip>unix:|%{IPORHOST}) "
      "(?:- (?:-|\"\"|(?<auth>(?:[^\"\\\\]|\\\\.)*?))|%{NOTSPACE:ident} (?:-|%{NOTSPACE:auth})) "
      "\\[%{HTTPDATE:timestamp}\\] \"%{HTTPD_REQUEST}\" "
      "(?:-|%{NONNEGINT:response:int}) (?:-|%{NONNEGINT:bytes:int})" },
    { "COMBINEDAPACHELOG", "%{COMMONAPACHELOG} \"(?:-|%{QUOTEDDATA:referrer})\" "
                           "\"(?:-|%{QUOTEDDATA:agent})\"" },
    { "HTTPD_COMMONLOG", "%{COMMONAPACHELOG}" },
    { "HTTPD_COMBINEDLOG", "%{COMBINEDAPACHELOG}" },
    { "HTTPD20_ERRORLOG", "\\[%{HTTPDERROR_DATE:timestamp}\\] \\[%{LOGLEVEL:loglevel}\\] "
                          "(?:\\[client %{IPORHOST:clientip}\\] )?%{GREEDYDATA:message}" },
    { "HTTPD24_ERRORLOG",
      "\\[%{HTTPDERROR_DATE:timestamp}\\] \\[(?:-|(?<module>\\w*)):%{LOGLEVEL:loglevel}\\] "
      "\\[pid %{INT:pid:int}(?::tid %{INT:tid:int})?\\] "
      "(?:(?<source>\\S+\\([0-9]+\\)): )?"
      "(?:\\(%{INT:proxy_errorcode:int}\\)(?<proxy_message>[^:]*): )?"
      "(?:\\[(?:client|remote) (?<clientip>[^\\s\\]]+):%{INT:clientport:int}\\] )?"
      "(?:(?<errorcode>AH[0-9]+): )?%{GREEDYDATA:message}" },
    { "HTTPD_ERRORLOG", "%{HTTPD24_ERRORLOG}|%{HTTPD20_ERRORLOG}" },
    { "NGINXACCESS", "%{COMBINEDAPACHELOG}(?: \"(?:-|%{QUOTEDDATA:forwarded_for})\")?" },
    { "NGINXERROR",
      "(?<timestamp>[0-9]{4}/[0-9]{2}/[0-9]{2} %{TIME}) \\[%{LOGLEVEL:loglevel}\\] "
      "%{INT:pid:int}#%{INT:tid:int}: (?:\\*%{INT:connection:int} )?"
      "(?=(?:.*?, client: (?<clientip>unix:|%{IP}), server: )?)%{GREEDYDATA:message}" },
    { NULL },
};
