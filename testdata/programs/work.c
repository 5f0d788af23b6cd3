/* A little of everything that makes optimised code hard to profile. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

static volatile unsigned long sink;

static inline unsigned long inlined_mix(unsigned long x) { return (x ^ x >> 7) * 0x9e3779b97f4a7c15; }

static inline unsigned long inlined_twice(unsigned long x) { return inlined_mix(inlined_mix(x) + 1); }

/* gcc clones this one, under a name with a dot. */
static NOINLINE void cloned(long n, int unused) {
	while (n--)
		sink = inlined_twice(sink);
}

NOINLINE void shared(long n) {
	while (n--)
		sink = inlined_mix(sink);
}

NOINLINE void three_parts(void) { shared(900000), sink++; }

NOINLINE void one_part(void) { shared(300000), sink++; }

NOINLINE void recurse(int depth) { depth ? recurse(depth - 1) : cloned(300000, 0), sink++; }

static int compare(const void *a, const void *b) { return strcmp(a, b); }

NOINLINE void sort_words(void) {
	static char words[4000][8];
	for (int i = 0; i < 4000; i++)
		words[i][0] = 'a' + rand() % 26, words[i][1] = 'a' + rand() % 26;
	qsort(words, 4000, 8, compare);
}

NOINLINE void read_clock(void) {
	struct timespec now;
	for (int i = 0; i < 15000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static void on_signal(int number) { cloned(200000, 0), sink++; }

int main(void) {
	signal(SIGUSR1, on_signal);
	while (clock() < CLOCKS_PER_SEC * 0.4)
		three_parts(), one_part(), recurse(5), sort_words(), read_clock(), raise(SIGUSR1);
}
