/* Moves a function to anonymous memory at the same address, as programs do to get huge pages. */
#include <string.h>
#include <sys/mman.h>

static volatile unsigned long sink;

__attribute__((noinline, aligned(4096), section("movable"))) void moved(void) {
	for (long i = 0; i < 200000000; i++)
		sink = sink * 3;
}

__attribute__((aligned(4096))) int main(void) {
	static char copy[4096];
	memcpy(copy, moved, sizeof copy);
	memcpy(mmap(moved, sizeof copy, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), copy, sizeof copy);
	moved();
}
