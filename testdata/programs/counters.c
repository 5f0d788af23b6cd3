/* Two loops over one table: sum reads it in order, and chase jumps about in it. */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
enum { ROWS = 1 << 23 };

NOINLINE unsigned sum(const unsigned *next)
{
	unsigned total = 0;
	for (unsigned i = 0; i < ROWS; i++)
		total += next[i];
	return total;
}

NOINLINE unsigned chase(const unsigned *next)
{
	unsigned at = 0;
	for (unsigned i = 0; i < ROWS / 8; i++)
		at = next[at];
	return at;
}

int main(void)
{
	unsigned *next = malloc(ROWS * sizeof *next);
	if (!next)
		return 1;
	for (unsigned i = 0; i < ROWS; i++)
		next[i] = (i * 1664525u + 1013904223u) % ROWS;
	volatile unsigned result = sum(next) + chase(next);
	(void)result;
	return 0;
}
