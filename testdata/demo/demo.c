/* The program of the bundled recording. It is built without a C library, so
 * that its binary is small and holds nothing but this file. */

#define NOINLINE __attribute__((noinline))

static unsigned numbers[6000];
static volatile unsigned sink;

static inline unsigned next_random(unsigned state) {
	state ^= state << 13;
	state ^= state >> 17;
	return state ^ state << 5;
}

NOINLINE void shuffle(unsigned seed) {
	for (int i = 0; i < 6000; i++)
		numbers[i] = seed = next_random(seed);
}

NOINLINE void insertion_sort(void) {
	for (int i = 1; i < 6000; i++) {
		unsigned value = numbers[i];
		int j = i;
		for (; j > 0 && numbers[j - 1] > value; j--)
			numbers[j] = numbers[j - 1];
		numbers[j] = value;
	}
}

NOINLINE unsigned checksum(int rounds) {
	unsigned sum = 1;
	while (rounds--)
		for (int i = 0; i < 6000; i++)
			sum = next_random(sum + numbers[i]);
	return sum;
}

NOINLINE void load(unsigned seed) {
	shuffle(seed);
	sink = checksum(300);
}

NOINLINE void save(void) {
	insertion_sort();
	sink = checksum(100);
}

NOINLINE int main(void) {
	for (unsigned night = 1; night <= 40; night++) {
		load(night);
		save();
	}
	return 0;
}

void _start(void) { __asm__ volatile("syscall" : : "a"(60), "D"(main())); }
