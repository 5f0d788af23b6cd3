/* Prints its registers, in perf's order, and then its stack, as they are inside leaf. */
#include <alloca.h>
#include <unistd.h>

#define NOIPA __attribute__((noipa))

static struct { unsigned long regs[33], stack[256]; } snapshot;
static volatile char *volatile sink;

NOIPA void leaf(void) {
	unsigned long *regs = snapshot.regs;
	__asm__ volatile("stp x29, x30, [%0, 232]; mov x9, sp; adr x10, .; stp x9, x10, [%0, 248]" : : "r"(regs) : "x9", "x10", "memory");
	for (int i = 0; i < 256; i++)
		snapshot.stack[i] = ((volatile unsigned long *)regs[31])[i];
}

NOIPA void inner(int depth) {
	char buffer[200];
	depth ? inner(depth - 1) : leaf(), sink = buffer;
}

NOIPA void outer(int size) { sink = alloca(size), inner(2), sink++; }

int main(void) {
	outer(100);
	return write(1, &snapshot, sizeof snapshot) < 0;
}
