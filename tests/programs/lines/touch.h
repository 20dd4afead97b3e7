/* Inlined into faults.cpp from another file. A comment marks each line that the tests look for. */
namespace pages
{

template <typename Byte> struct Walker {
    volatile Byte *next;

    __attribute__((always_inline)) void touch()
    {
        *next = 1; // touch
        next += 65536;
    }
};

} // namespace pages
