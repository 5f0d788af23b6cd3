/* Spins in the function NAME, and then in one that never changes. */
#ifndef ROUNDS
#define ROUNDS 100
#endif

static volatile unsigned long sink;

__attribute__((noinline)) void NAME(void) {
	unsigned long x = sink;
	for (long i = 0; i < ROUNDS * 1000000L; i++)
		x = x * x + i;
	sink = x;
}

__attribute__((noinline)) void steady(void) {
	unsigned long x = sink;
	for (long i = 0; i < 100000000; i++)
		x = x * x - i;
	sink = x;
}

int main(void) { NAME(), steady(); }
