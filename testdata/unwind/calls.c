/* Makes each kind of frame. Every function has one caller, so its name gives the whole stack. */
#define NOIPA __attribute__((noipa))

static volatile long sink;
static volatile char *volatile address;

NOIPA long leaf(long x) { return x * 3 + 1; }

NOIPA void large(void) {
	char buffer[1200];
	address = buffer, sink = leaf(sink), address = 0;
}

/* A leaf that has to save registers. */
NOIPA void crowded(void) {
	long a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink, h = sink;
	sink = h, sink = g, sink = f, sink = e, sink = d, sink = c, sink = b, sink = a;
}

NOIPA void dynamic(long size) { address = __builtin_alloca(size), large(), crowded(), sink++; }

/* It makes its frame only on one of its paths. */
NOIPA long wrapped(long size) {
	if (__builtin_expect(size == 0, 1))
		return 0;
	dynamic(size);
	return sink + size;
}

NOIPA void variadic(int count, ...) {
	__builtin_va_list sizes;
	__builtin_va_start(sizes, count);
	while (count--)
		sink += wrapped(__builtin_va_arg(sizes, long));
	__builtin_va_end(sizes);
}

NOIPA void outer(void) { variadic(2, 0L, 40L), sink++; }

NOIPA void _start(void) {
	for (;;)
		outer();
}
