/* Ordinary C++, whose time goes to inlined templates. It runs for argv[1] seconds of CPU time. */
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>
#include <vector>

int main(int argc, char **argv)
{
    unsigned state = 1;
    size_t total = 0;
    while (argc > 1 && (double)clock() / CLOCKS_PER_SEC < atof(argv[1])) {
        std::vector<unsigned> numbers(20000);
        std::generate(numbers.begin(), numbers.end(), [&] { return state = state * 69069 + 1; });
        std::map<std::string, int> words;
        for (unsigned number : numbers)
            words[std::to_string(number % 997)]++;
        std::sort(numbers.begin(), numbers.end());
        total += words.size() + numbers[0];
    }
    return total == 1;
}
