// Goes east for ever, without looking.
#include <unistd.h>

int main(void)
{
    static char input[1 << 16];
    static char const reply[] = "MOVE E\nENDTURN\n";
    while (read(0, input, sizeof input) > 0)
        write(1, reply, sizeof reply - 1);
}
