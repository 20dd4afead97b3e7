/* The input is a metric's expression. */
#include "lib/base/vector.h"
#include "lib/config/expression.h"
#include "tests/fuzz/harness.h"

#include <math.h>
#include <stdlib.h>

static const char *const names[] = {"a", "b", "a-b", "a:u", "cpu/event=1,inv/", "task-clock", "1x"};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pcollect_error error = {0};
    struct pc_arena arena = {0};
    struct pc_expression expression;
    struct pc_vocabulary vocabulary;
    REQUIRE(pc_vocabulary_init(&vocabulary, names, PC_COUNT(names)) == 0);
    char *text = fuzz_text(data, size);
    int result = pc_expression_compile(&arena, text, &vocabulary, &expression, &error);
    /* A missing operand, unless a condition passes over it, leaves the metric without a value. */
    for (size_t i = 0; fuzz_accepted(result, &error) && i < expression.operand_count; i++) {
        double values[PC_COUNT(names)] = {1, 2, 3, 0, 1e300, -6, 7};
        REQUIRE(expression.operands[i] < PC_COUNT(names));
        values[expression.operands[i]] = NAN;
        REQUIRE(isnan(pc_expression_evaluate(&expression, values, 0.5)) || strcasestr(text, "if"));
    }
    pc_vocabulary_free(&vocabulary);
    pc_arena_free(&arena);
    free(text);
    return 0;
}
