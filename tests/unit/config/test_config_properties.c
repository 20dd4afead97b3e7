#include "tests/unit/config/helpers.h"

enum { ROUNDS = 2000 };

/* Text made of all that means something in an INI file. */
static const char *awkward_text(uint64_t *seed, char text[static 128])
{
    static const char *const pieces[] = {
        "a", " ", "\t", "\n", "\r", "\"", "'",  "\\",      "\\n",      ";",           "#",
        "=", ":", ",",  "[",  "]",  "$",  "${", "${RACK}", "\xc2\xa0", "\xe2\x80\x9c"};
    char *end = text;
    for (size_t count = 1 + pick(seed, 8); count > 0; count--)
        end = stpcpy(end, ANY(seed, pieces));
    return text;
}

TEST(any_text_survives_printing)
{
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        struct pcollect_config *config = new_config();
        char name[128], filter[128], label[128];
        uint64_t seed = round;
        assert_int_equal(pcollect_config_add_events(config, awkward_text(&seed, name), "s:e",
                                                    awkward_text(&seed, filter), NULL, NULL),
                         0);
        assert_int_equal(
            pcollect_config_set(config, "labels", "Mixed", awkward_text(&seed, label), NULL, NULL),
            0);
        const struct pc_settings *settings = compile(printed(config));
        assert_string_equal(settings->groups->name, name);
        assert_string_equal(settings->groups->items->filter, filter);
        assert_string_equal(settings->labels->name, "Mixed");
        assert_string_equal(settings->labels->value, label);
    }
}

struct styled {
    uint64_t seed;
    struct pc_buffer text;
    const char *newline;
};

static void end_line(struct styled *out)
{
    static const char *const endings[] = {"", " ", " ; it's \"x", "\t# y = 1"};
    do
        pc_buffer_printf(&out->text, "%s%s", ANY(&out->seed, endings), out->newline);
    while (pick(&out->seed, 4) == 0);
}

static void write_key(struct styled *out, const char *key)
{
    static const char *const indents[] = {"", "  ", "\t"}, *const signs[] = {" = ", "=", ": "};
    pc_buffer_text(&out->text, ANY(&out->seed, indents));
    for (; *key; key++)
        pc_buffer_char(&out->text, (char)(pick(&out->seed, 3) ? *key : *key - 'a' + 'A'));
    pc_buffer_text(&out->text, ANY(&out->seed, signs));
}

static void write_list(struct styled *out, const char *key, const char *const *items, size_t count)
{
    static const char *const quotes[] = {"", "", "\"", "'"};
    write_key(out, key);
    for (size_t i = 0; i < count; i++) {
        const char *quote = ANY(&out->seed, quotes);
        size_t style = pick(&out->seed, 4);
        pc_buffer_printf(&out->text, "%s%s%s%s", quote, items[i], quote, style ? "," : "");
        if (style < 3 || i == count - 1)
            end_line(out);
        if (style < 2)
            pc_buffer_text(&out->text, "   ");
    }
}

TEST(style_changes_nothing_and_printing_keeps_all)
{
    static const char *const newlines[] = {"\n", "\r\n", "\r"};
    static const char *const events[] = {"s:e", "{a,b}:u", "cpu/x=1,y/k", "mem:8/8:w", "${RACK}"};
    static const char *const per[] = {"cpu", "node"};
    static const char clean[] = "[group g]\nevents = s:e,{a,b}:u,cpu/x=1,y/k,mem:8/8:w,r12\n"
                                "per = cpu,node\ninterval = 1s";
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        struct styled out = {.seed = round};
        out.newline = ANY(&out.seed, newlines);
        pc_buffer_text(&out.text, "[group g]");
        end_line(&out);
        write_list(&out, "events", events, PC_COUNT(events));
        write_list(&out, "per", per, PC_COUNT(per));
        write_key(&out, "interval");
        pc_buffer_text(&out.text, "1000ms");
        assert_same_settings(pc_buffer_string(&out.text), clean);

        struct pcollect_config *config = new_config();
        assert_int_equal(pcollect_config_parse(config, out.text.data, NULL), 0);
        assert_same_settings(printed(config), clean);
        pc_buffer_free(&out.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_survives_printing),
        cmocka_unit_test(style_changes_nothing_and_printing_keeps_all),
    };
    return cmocka_run_group_tests(tests, NULL, free_leftovers);
}
