/* The program of the guides. It counts made-up keys in a hash table, sorts
   them with the C library, and writes them out through the kernel. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
enum { BUCKETS = 4096, KEYS = 8192, ROUNDS = 30 };

static struct item {
	struct item *next;
	unsigned key, count;
} items[KEYS], *buckets[BUCKETS], *sorted[KEYS];
static int used;

NOINLINE struct item *lookup(unsigned key)
{
	struct item **bucket = &buckets[key % BUCKETS], *item = *bucket;
	while (item && item->key != key)
		item = item->next;
	if (item)
		return item;
	items[used] = (struct item){*bucket, key};
	sorted[used] = *bucket = &items[used];
	return sorted[used++];
}

NOINLINE void count_keys(void)
{
	for (int i = 0; i < 150000; i++)
		lookup(rand() % KEYS)->count++;
}

static int by_count(const void *a, const void *b)
{
	return (*(struct item **)b)->count - (*(struct item **)a)->count;
}

NOINLINE void save(FILE *out)
{
	qsort(sorted, used, sizeof *sorted, by_count);
	for (int i = 0; i < used; i++)
		fprintf(out, "%u %u\n", sorted[i]->key, sorted[i]->count);
}

int main(void)
{
	FILE *out = fopen("/dev/null", "w");
	if (!out || setvbuf(out, NULL, _IOLBF, 0))
		return 1;
	for (int round = 0; round < ROUNDS; round++) {
		count_keys();
		save(out);
	}
}
