AC_PREREQ([2.69])
AC_INIT([Penstock], [0.2.0], [], [penstock])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([BASE], [glib-2.0 >= 2.74 libevent libevent_pthreads openssl libcurl
                           libsystemd zlib expat libpcre2-8 libzstd snappy rdkafka
                           libarchive liblzma liblz4 libbrotlidec lua5.4 sqlite3])
AC_SEARCH_LIBS([BZ2_bzDecompress], [bz2], [], [AC_MSG_ERROR([libbz2 is missing])])
AC_SEARCH_LIBS([http_parser_set_max_header_size], [http_parser], [],
               [AC_MSG_ERROR([http-parser 2.9 is missing])])

dnl PENSTOCK_DRIVER(name, PREFIX, pkg-config modules)
AC_DEFUN([PENSTOCK_DRIVER], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out the $1 driver])])
    AS_IF([test "x$with_$1" != xno], [
        PKG_CHECK_MODULES([$2], [$3])
        AC_DEFINE([WITH_$2], [1], [Define to build the $1 driver.])
    ])
    AM_CONDITIONAL([WITH_$2], [test "x$with_$1" != xno])
])
PENSTOCK_DRIVER([sqlite], [SQLITE], [sqlite3])
PENSTOCK_DRIVER([postgres], [POSTGRES], [libpq >= 14 krb5-gssapi krb5])
PENSTOCK_DRIVER([mariadb], [MARIADB], [libmariadb])
PENSTOCK_DRIVER([hive], [HIVE], [krb5-gssapi])
PENSTOCK_DRIVER([odbc], [ODBC], [odbc odbcinst])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "x$have_check" = xyes])

AC_CHECK_DECL([__SANITIZE_THREAD__], [under_tsan=yes], [under_tsan=no])
AM_CONDITIONAL([UNDER_TSAN], [test "x$under_tsan" = xyes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
