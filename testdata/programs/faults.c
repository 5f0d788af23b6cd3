/* Causes most of its page faults in a burst, which few samples stand for. */
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) void burst(volatile char *p) {
	for (long i = 0; i < 30000; i++)
		p[i << 12] = 1;
}

__attribute__((noinline)) void trickle(volatile char *p) {
	for (long i = 0; i < 200; i++)
		p[i << 12] = 1, usleep(1000);
}

int main(void) {
	char *p = mmap(0, 31000L << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(p, 31000L << 12, MADV_NOHUGEPAGE);
	trickle(p), burst(p + (1000 << 12));
}
