#include "src/write/ledger/ownership.h"

#include "src/core/form.h"
#include "src/write/ledger/sha256.h"

static const char TENANT[] = "tenant";
static const char SETUP[] = "setup";
static const char IDENTITY[] = "identity";
static const char COMMON_ID[] = "common_id";

void ownership_set_tenant(LedgerEntry *entry, const Tenancy *tenancy)
{
    form_set(&entry->remarks, TENANT, tenancy->name);
    form_set(&entry->remarks, SETUP, tenancy->setup);
    form_set(&entry->remarks, IDENTITY, tenancy->identity);
}

char *ownership_tenant(const LedgerEntry *entry)
{
    return form_get(entry->remarks, TENANT);
}

void ownership_release(LedgerEntry *entry)
{
    form_set(&entry->remarks, SETUP, NULL);
}

static void copy_remark(LedgerEntry *entry, const LedgerEntry *source, const char *name)
{
    g_autofree char *value = form_get(source->remarks, name);
    form_set(&entry->remarks, name, value);
}

static void copy_owner(LedgerEntry *entry, const LedgerEntry *source)
{
    copy_remark(entry, source, TENANT);
    copy_remark(entry, source, SETUP);
    copy_remark(entry, source, IDENTITY);
}

bool ownership_is_foreign(const LedgerEntry *entry, const Tenancy *tenancy)
{
    g_autofree char *name = ownership_tenant(entry);
    /* Format 1 names no tenant, and a URL may stand for any name. */
    if (!name || !*name != !*tenancy->name)
        return false;
    g_autofree char *identity = form_get(entry->remarks, IDENTITY);
    if (identity && tenancy->identity && g_str_equal(name, tenancy->name))
        return !g_str_equal(identity, tenancy->identity);

    TenantRelation relation =
        *name ? tenancy->relation_to(tenancy->context, name) : RELATION_STRANGER;
    if (relation != RELATION_STRANGER)
        return relation == RELATION_NEIGHBOUR;
    /* Either this tenant's former name, or a tenant that only another sidecar serves. */
    g_autofree char *setup = form_get(entry->remarks, SETUP);
    return setup && tenancy->setup && !g_str_equal(setup, tenancy->setup);
}

bool ownership_is_private(const LedgerEntry *entry)
{
    g_autofree char *common = form_get(entry->remarks, COMMON_ID);
    return common != NULL;
}

static char *common_id(const LedgerEntry *entry)
{
    char *common = form_get(entry->remarks, COMMON_ID);
    return common ? common : g_strdup(entry->id);
}

static char *private_id(const LedgerEntry *entry, const char *tenant)
{
    g_autofree char *common = common_id(entry);
    g_autofree char *identity = form_get(entry->remarks, IDENTITY);
    g_autofree char *text = g_strjoin(" ", common, tenant, identity, NULL);
    return sha256_of(text);
}

static char *own_private_id(const LedgerEntry *entry, const Tenancy *tenancy)
{
    return private_id(entry, *tenancy->name || !tenancy->setup ? tenancy->name : tenancy->setup);
}

static void set_id(LedgerEntry *entry, char *taken)
{
    g_autofree char *common = common_id(entry);
    form_set(&entry->remarks, COMMON_ID, g_str_equal(taken, common) ? NULL : common);
    g_free(entry->id);
    entry->id = taken;
}

void ownership_make_common(LedgerEntry *entry)
{
    set_id(entry, common_id(entry));
}

void ownership_make_private(LedgerEntry *entry, const Tenancy *tenancy)
{
    set_id(entry, own_private_id(entry, tenancy));
}

/* The tenant may have written the entry under a former name, which has become an alias. */
static bool read_under_aliases(Ledger *ledger, const Tenancy *tenancy, const LedgerEntry *wanted,
                               LedgerEntry *stored, Fault **fault)
{
    g_auto(GStrv) aliases = tenancy->list_aliases(tenancy->context);
    for (char **alias = aliases; *alias && !stored->id; alias++) {
        g_autofree char *id = private_id(wanted, *alias);
        if (!ledger_read(ledger, id, stored, fault))
            return false;
    }
    return true;
}

bool ownership_find_entry(Ledger *ledger, const Tenancy *tenancy, LedgerEntry *wanted,
                          LedgerEntry *stored, Fault **fault)
{
    ownership_set_tenant(wanted, tenancy);
    ownership_make_private(wanted, tenancy);
    if (!ledger_read(ledger, wanted->id, stored, fault))
        return false;
    if (stored->id)
        return true;

    g_autofree char *common = common_id(wanted);
    if (!ledger_read(ledger, common, stored, fault))
        return false;
    if (stored->id && ownership_is_foreign(stored, tenancy)) {
        ledger_entry_clear(stored);
        return read_under_aliases(ledger, tenancy, wanted, stored, fault);
    }
    ownership_make_common(wanted);
    /* A command given a URL has no name, so the entry keeps its tenant. */
    if (stored->id && !*tenancy->name)
        copy_owner(wanted, stored);
    return true;
}

static TenantRelation relation_by_name(const void *own_name, const char *name)
{
    return g_str_equal(own_name, name) ? RELATION_SAME : RELATION_NEIGHBOUR;
}

static GStrv list_no_aliases(const void *own_name G_GNUC_UNUSED)
{
    return g_new0(char *, 1);
}

bool ownership_find_for_owner(Ledger *ledger, LedgerEntry *wanted, LedgerEntry *stored,
                              Fault **fault)
{
    g_autofree char *name = ownership_tenant(wanted);
    g_autofree char *setup = form_get(wanted->remarks, SETUP);
    g_autofree char *identity = form_get(wanted->remarks, IDENTITY);
    Tenancy owner = { name, setup, identity, name, relation_by_name, list_no_aliases };

    return ownership_find_entry(ledger, &owner, wanted, stored, fault);
}

void ownership_copy(LedgerEntry *entry, const LedgerEntry *source)
{
    copy_owner(entry, source);
    set_id(entry, g_strdup(source->id));
}

bool ownership_adopt(Ledger *ledger, const LedgerEntry *stored, const LedgerEntry *wanted,
                     Fault **fault)
{
    g_autofree char *before = ownership_tenant(stored);
    g_autofree char *after = ownership_tenant(wanted);
    if (g_strcmp0(before, after) == 0)
        return true;

    g_auto(LedgerEntry) entry = { 0 };
    ledger_entry_assign(&entry, stored);
    ownership_copy(&entry, wanted);
    bool replaced;
    return ledger_replace(ledger, stored, &entry, &replaced, fault);
}

bool ownership_fail_taken(Fault **fault)
{
    return fault_set(fault, FAULT_DEADLOCK, "another request has taken the key");
}

/* A private entry can outlast the common one that made it necessary, so both ids are checked. */
bool ownership_insert(Ledger *ledger, const Tenancy *tenancy, const LedgerEntry *entries,
                      size_t count, bool *taken, Fault **fault)
{
    if (!ledger_insert(ledger, entries, count, taken, fault))
        return false;
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        if (!ownership_is_private(&entries[i]))
            g_ptr_array_add(ids, own_private_id(&entries[i], tenancy));
    }
    if (!ledger_has_any(ledger, ids, taken, fault))
        return false;
    return !*taken || ownership_fail_taken(fault);
}

bool ownership_is_displaced(Ledger *ledger, const Tenancy *tenancy, const LedgerEntry *entry,
                            bool *displaced, Fault **fault)
{
    g_autofree char *id = common_id(entry);
    g_auto(LedgerEntry) common = { 0 };
    if (!ledger_read(ledger, id, &common, fault))
        return false;
    *displaced = common.id && ownership_is_foreign(&common, tenancy);
    return true;
}
