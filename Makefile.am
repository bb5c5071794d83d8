AM_CPPFLAGS = -I$(top_srcdir) -include config.h $(BASE_CFLAGS)
AM_CFLAGS = -std=c17 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-missing-field-initializers
PENSTOCK_LIBS = libpenstock.a $(BASE_LIBS) -lm

bin_PROGRAMS = penstock
penstock_SOURCES = src/cli/main.c
penstock_LDADD = $(PENSTOCK_LIBS)
if UNDER_TSAN
penstock_SOURCES += tests/tsan_glib.c
endif

# Everything but main, so that the unit tests link what the program links.
noinst_LIBRARIES = libpenstock.a
libpenstock_a_SOURCES =

EXTRA_DIST = README.md CHANGELOG.md dev conf docs packaging tests
EXTRA_DIST += .ci .clang-format .clang-tidy .flake8 .mypy.ini

include src/core/sources.am
include pool/driver/sources.am
include pool/sources.am
include lookup/sources.am
include src/record/sources.am
include src/value/sources.am
include src/write/sources.am
include src/config/sources.am
include src/tenant/sources.am
include src/net/sources.am
include src/service/sources.am
include src/queue/sources.am
include src/pgwire/sources.am
include src/http/sources.am
include src/pipeline/sources.am
include src/cli/sources.am
include tests/unit/sources.am
include packaging/install.am
