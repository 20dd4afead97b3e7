// Calls each function 10 times. `risky` throws in every other call.
#include <cstdlib>
#include <stdexcept>

#define KEPT __attribute__((noipa))

static volatile int sink;

namespace db {
struct Row {
    KEPT void load() { sink = 1; }
    KEPT void load(int value) { sink = value; }
    KEPT int operator+(int value) { return sink = value; }
    KEPT void e() { sink = 2; }
    KEPT virtual ~Row() { sink = 3; }
};

template <typename A, typename B> KEPT void join(A, B) { sink = 4; }
}

KEPT int risky(int value)
{
    if (value % 2)
        throw std::runtime_error("odd");
    return value;
}

KEPT int passes_on(int value) { return risky(value + 2); }

int main()
{
    for (int i = 0; i < 10; i++) {
        db::Row *volatile row = new db::Row;
        row->load();
        row->load(i);
        *row + i;
        row->e();
        db::join(1u, 'c');
        delete row;
        try {
            passes_on(i);
        } catch (const std::runtime_error &) {
        }
    }
}
