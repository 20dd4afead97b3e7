#include "lib/base/buffer.h"
#include "lib/config/expression.h"
#include "tests/unit/config/checks.h"

#include <math.h>

static const char *const names[] = {"a",   "b",          "a-b",          "task-clock", "a:u",
                                    "s:e", "cpu/x=1,y/", "cpu/x=1,y/uk", "missing",    "r.1"};
static const double values[] = {6, 2, 100, 1000, 5, 7, 11, 13, NAN, 17};
static struct pc_vocabulary vocabulary;

static int evaluate(const char *text, double *value, struct pcollect_error *error)
{
    struct pc_arena arena = {0};
    struct pc_expression expression;
    int result = pc_expression_compile(&arena, text, &vocabulary, &expression, error);
    *value = result == 0 ? pc_expression_evaluate(&expression, values, 0.5) : 0;
    pc_arena_free(&arena);
    return result;
}

static void assert_value(const char *text, double wanted)
{
    struct pcollect_error error;
    double value;
    if (evaluate(text, &value, &error) < 0)
        fail_msg("%s: %s", text, error.message);
    if (value != wanted && !(isnan(value) && isnan(wanted)))
        fail_msg("%s is %g, not %g", text, value, wanted);
}

TEST(operators_bind_as_usual)
{
    assert_value("1 + 2 * 3 - 8 / 4 / 2", 6);
    assert_value("(1 + 2) * -3", -9);
    assert_value("2 - - 1e3 * .5", 502);
    assert_value("a / Seconds", 12);
    assert_value("MIN(a, b, 4) + max (a, 7)", 9);
}

TEST(conditions_bind_more_loosely_than_arithmetic)
{
    assert_value("(a < 6) + 2 * (a <= 6) + 4 * (a>b) + 8 * (b>=a) + 16 * (a==6) + 32 * (a!=6)", 22);
    assert_value("a > 1 + 2 * b", 1);
    assert_value("a or b and 0", 1);
    assert_value("50ms + 1.5 s+2us - 7ns", 1550001993);
    assert_value("a > 9 OR b > 9", 0);
    assert_value("a + 1 if b > 9 else 2 if a < b else 3", 3);
    assert_value("a + 1 if b else 2", 7);
    assert_value("a / (b - 2) if b != 2 else -1", -1);
    assert_value("d_ratio(a, b) + d_ratio(a, 0)", 3);
    assert_value("duration_time / seconds", 1e9);
}

TEST(a_branch_that_is_never_taken_has_no_operands)
{
    struct pc_arena arena = {0};
    struct pc_expression expression;
    const char *text = "1 + (missing * a if 2 < 1 else b) * (3 if 1 or 0 else a)";
    assert_int_equal(pc_expression_compile(&arena, text, &vocabulary, &expression, NULL), 0);
    assert_int_equal(expression.operand_count, 1);
    assert_int_equal(expression.operands[0], 1);
    assert_value(text, 7);
    pc_arena_free(&arena);
}

TEST(the_longest_name_is_meant)
{
    assert_value("a-b", 100);
    assert_value("a - b", 4);
    assert_value("b-a", -4);
    assert_value("a-b-b", 98);
    assert_value("\"a\"-'b'", 4);
    assert_value("task-clock/a:u-s:e+r.1", 210);
    assert_value("max(cpu/x=1,y/,cpu/x=1,y/uk)*cpu/x=1,y//11", 13);
}

TEST(nothing_hides_a_missing_value)
{
    assert_value("min(missing, 1)", NAN);
    assert_value("min(1, missing)", NAN);
    assert_value("max(1, missing, 2)", NAN);
    assert_value("0 * missing", NAN);
    assert_value("missing > 1 or 1", 1);
    assert_value("0 or missing > 1", NAN);
    assert_value("missing > 1 and 0", 0);
    assert_value("1 and missing > 1", NAN);
    assert_value("1 if missing else 1", NAN);
    assert_value("min(a / 0, 1)", NAN);
    assert_value("1 / (a / 0)", NAN);
}

TEST(operands_are_listed_once)
{
    struct pc_arena arena = {0};
    struct pc_expression expression;
    assert_int_equal(pc_expression_compile(&arena, "b / (a + b)", &vocabulary, &expression, NULL),
                     0);
    assert_int_equal(expression.operand_count, 2);
    assert_int_equal(expression.operands[0], 1);
    assert_int_equal(expression.operands[1], 0);
    pc_arena_free(&arena);
}

TEST(bad_expressions_say_why)
{
    static const struct refusal cases[] = {
        {"task-clok / 2", "no event 'task-clok'; did you mean 'task-clock'?"},
        {"a / second", "did you mean 'seconds'?"},
        {"b:u", "no event 'b:u'"},
        {"\"x y\"", "no event 'x y'"},
        {"\"a", "closing \" is missing"},
        {"sqrt(a)", "unknown function 'sqrt'"},
        {"min(a)", "two or more"},
        {"(a + b", "a ')' is missing at the end"},
        {"a +", "is missing at the end"},
        {"a \xe2\x80\x93 b", "b', whose first character is not ASCII"},
        {"a b", "and or if, is expected at 'b'"},
        {"a = b", "is expected at '= b'"},
        {"1 < a < 9", "comparisons do not chain"},
        {"a if b", "'else' is missing at the end"},
        {"d_ratio(a, b, 1)", "a ')' is expected"},
        {"#num_cores", "no constant #num_cores"},
        {"a * 1,5", "expected at ',5'"},
        {"10k", "a number such as"},
        {"1e999", "a number such as"},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        struct pcollect_error error;
        double value;
        assert_refused(evaluate(cases[i].input, &value, &error), &error, cases[i]);
    }
}

TEST(nesting_is_bounded)
{
    for (int depth = 64; depth <= 65; depth++) {
        struct pc_buffer text = {0};
        struct pcollect_error error;
        double value;
        for (int i = 0; i < depth; i++)
            pc_buffer_text(&text, "1 + 1 * max(0, ");
        pc_buffer_text(&text, "1 + 1 * 1");
        for (int i = 0; i < depth; i++)
            pc_buffer_char(&text, ')');
        if (depth == 64)
            assert_value(pc_buffer_string(&text), 66);
        else
            assert_refused(evaluate(pc_buffer_string(&text), &value, &error), &error,
                           (struct refusal){text.data, "limit of 64"});
        pc_buffer_free(&text);
    }
}

/* Writes a random sum of products, and gives its value. */
static double write_sum(uint64_t *seed, int depth, struct pc_buffer *text)
{
    double sum = 0, product = 1;
    for (char sign = '*'; sign; sign = "+-*/\0"[pick(seed, 5)]) {
        size_t name = pick(seed, 8);
        double factor = values[name];
        if (text->length && text->data[text->length - 1] != '(')
            pc_buffer_printf(text, " %c ", sign);
        if (depth && pick(seed, 5) == 0) {
            pc_buffer_text(text, "-(");
            factor = -write_sum(seed, depth - 1, text);
            pc_buffer_char(text, ')');
        } else {
            pc_buffer_printf(text, pick(seed, 2) ? "%s" : "\"%s\"", names[name]);
        }
        if (sign == '+' || sign == '-') {
            sum += product;
            product = sign == '+' ? factor : -factor;
        } else {
            product = sign == '*' ? product * factor : factor != 0 ? product / factor : NAN;
        }
    }
    return sum + product;
}

TEST(random_expressions_have_their_value)
{
    for (uint64_t round = 1; round <= 2000; round++) {
        struct pc_buffer text = {0};
        uint64_t seed = round;
        double value = write_sum(&seed, 3, &text);
        assert_value(pc_buffer_string(&text), value);
        pc_buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_usual),
        cmocka_unit_test(conditions_bind_more_loosely_than_arithmetic),
        cmocka_unit_test(a_branch_that_is_never_taken_has_no_operands),
        cmocka_unit_test(the_longest_name_is_meant),
        cmocka_unit_test(nothing_hides_a_missing_value),
        cmocka_unit_test(operands_are_listed_once),
        cmocka_unit_test(bad_expressions_say_why),
        cmocka_unit_test(nesting_is_bounded),
        cmocka_unit_test(random_expressions_have_their_value),
    };
    int failed = pc_vocabulary_init(&vocabulary, names, PC_COUNT(names)) < 0 ||
                 cmocka_run_group_tests(tests, NULL, NULL);
    pc_vocabulary_free(&vocabulary);
    return failed;
}
