/* How fields are read and shown, and what is refused. */
#include "tests/unit/breakdown/rig.h"

#define EVENT "[event x]\nspec = a:b\n"
#define SPAN "[span x]\nfrom = a:from\nto = a:to\n"

static void expect(const char *keys, const char *fields, const void *data, size_t size,
                   const char *results)
{
    struct rig rig;
    uint64_t words[4] = {0};
    if (rig_compile(&rig, keys, &fields) < 0)
        fail_msg("%s", rig.error.message);
    memcpy(words, data, size);
    rig_hit(&rig, 0, 1, 1, words, (size + 7) / 8);
    rig_hit(&rig, 0, 2, 1, words, (size + 7) / 8);
    assert_string_equal(rig_results(&rig), results);
    assert_int_equal(rig.gaps, results[0] ? 0 : 2);
    rig_free(&rig);
}

TEST(an_argument_of_a_system_call_has_its_declared_type)
{
    static const uint64_t words[] = {0, 0x12345678ffffff9c, 0xfffffffffffffffb};
    static const char fields[] = "int __syscall_nr:8:4-;int dfd:16:8;unsigned int fd:16:8;off_t "
                                 "offset:24:8;size_t count:24:8";
    expect(EVENT "by = dfd, fd, count\nsum = offset", fields, words, sizeof(words),
           "1 -100 4294967196 18446744073709551611=-10");
}

TEST(addresses_and_arrays_are_shown_as_text)
{
    static const unsigned char bytes[16] = {10, 0, 0, 1, [15] = 1};
    static const uint64_t address = 0xffff0010;
    expect(EVENT "by = saddr, saddr_v6, mac, saddr[3]",
           "__u8 saddr[4]:8:4;__u8 saddr_v6[16]:8:16;u8 mac[6]:8:6", bytes, sizeof(bytes),
           "1 10.0.0.1 a00:1::1 0a0000010000 1=2");
    expect(EVENT "by = page", "void * page:8:8", &address, sizeof(address), "1 0xffff0010=2");
}

TEST(a_text_ends_at_its_nul_or_its_fields_end)
{
    expect(EVENT "by = a, b, comm", "char a[8]:8:8;char b[8]:16:8", "ab\0stale12345678", 16,
           "1 ab 12345678 name=2");
}

TEST(a_field_outside_the_record_is_a_gap)
{
    expect(EVENT "sum = far", "u64 far:16:8", "12345678", 8, "");
    expect(EVENT "by = text", "__data_loc char[] text:8:4", "\x10\x10\x10\x10", 4, "");
}

TEST(faults_name_their_line_and_cause)
{
    static const char *const formats[] = {"int __syscall_nr:8:4;const char * path:16:8;int id:24:4",
                                          "char id[8]:8:8;long ret:16:8"};
    static const struct refusal refusals[] = {
        {EVENT "by = id ret", ":5: bad by 'id ret': put commas between fields"},
        {EVENT "by = id, id", ":5: 'by' names id twice"},
        {EVENT "by =", ":5: 'by' has no value"},
        {EVENT "by = a,b,c,d,e,f,g,h,i", ":5: 'by' has more than the limit of 8 fields"},
        {EVENT "by = path", ":5: 'path' of a:b only points to a text"},
        {EVENT "histogram = Id", ":5: a:b has no field 'Id'"},
        {EVENT "histogram = id\nunit = kB\nscale = 2",
         ":5: a histogram has the field's own values"},
        {"max_series = 0\n" EVENT, ":3: bad max_series '0'"},
        {"aggregate = bpf\n" EVENT, ":3: bad aggregate 'bpf'"},
        {"period = 1\n" EVENT "by = id", ":2: x is a breakdown, which needs a group that counts"},
        {"[span x]\nfrom = a:from", ":3: [span x] needs 'to = SPEC'"},
        {"[span x]\nfrom = a:b, a:c\nto = a:d", ":4: each end of a span is one event"},
        {"[span x]\nfrom = x\nto = a:d", ":4: 'x' is a span"},
        {"[span x]\nfrom = latency:block\nto = a:d", ":4: 'latency:block' is a span"},
        {"[span x]\nfrom = y\nto = a:d\n[event y]\nspec = a:b\nby = id", ":4: [event y] has by"},
        {SPAN "filter = id == 1", ":6: 'filter' belongs in [event], not in [span]"},
        {SPAN EVENT, ":3: [span x] has the name of the [event]"},
        {SPAN "[span y]\nfrom = a:b\nto = a:c", ":6: no group lists [span y]"},
        {SPAN "match = id=", ":6: bad match 'id='"},
        {SPAN "match = a,b,c,d,e", ":6: 'match' has more than the limit of 4 fields"},
        {SPAN "match = id", ":6: 'id' of a:from is a number and 'id' of a:to is a text"},
        {SPAN "match = ret", ":6: a:from has no field 'ret'"},
        {SPAN "by = rett", "; and a:to has no field 'rett'"},
        {SPAN "by = from.ret", ":6: a:from has no field 'ret'"},
        {"[event x]\nspec = latency:block\nspec = a:b", ":5: a latency spec is a span"},
    };
    for (size_t i = 0; i < PC_COUNT(refusals); i++) {
        struct rig rig;
        assert_refused(rig_compile(&rig, refusals[i].input, formats), &rig.error, refusals[i]);
        rig_free(&rig);
    }
}

static uint64_t signature_of(const char *keys)
{
    static const char *const formats[] = {"int a:8:4;int b:12:4", "int a:8:4;int b:12:4"};
    struct rig rig;
    assert_int_equal(rig_compile(&rig, keys, formats), 0);
    uint64_t signature = strtoull(rig.settings.groups->signature, NULL, 16);
    rig_free(&rig);
    return signature;
}

TEST(a_reload_notices_each_key)
{
    static const char *const configs[] = {
        EVENT,
        EVENT "by = a",
        EVENT "by = a, b",
        EVENT "sum = a",
        EVENT "histogram = a",
        "max_series = 5\n" EVENT,
        "aggregate = user\n" EVENT,
        SPAN,
        SPAN "by = a",
        SPAN "match = a",
        SPAN "match = a=b",
        "[span x]\nfrom = a:from\nto = a:other",
        "[span x]\nfrom = a:from\nto = y\n[event y]\nspec = a:to\nfilter = a == 1"};
    for (size_t i = 0; i < PC_COUNT(configs); i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(signature_of(configs[i]), signature_of(configs[j]));
    assert_int_equal(signature_of(SPAN), signature_of(SPAN "MATCH: thread ; as it is anyway"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_argument_of_a_system_call_has_its_declared_type),
        cmocka_unit_test(addresses_and_arrays_are_shown_as_text),
        cmocka_unit_test(a_text_ends_at_its_nul_or_its_fields_end),
        cmocka_unit_test(a_field_outside_the_record_is_a_gap),
        cmocka_unit_test(faults_name_their_line_and_cause),
        cmocka_unit_test(a_reload_notices_each_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
