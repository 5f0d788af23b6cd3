// A program that does a fixed amount of work in a dozen functions: it makes up
// a text, counts and sorts its words, compresses it and measures edit distances.
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef BUCKETS
#define BUCKETS 4096
#endif
enum { ROUNDS = 60, TEXT = 1 << 18, WORDS = 1 << 16, LONGEST = 12 };

struct word {
	struct word *next;
	int count, length;
	char text[LONGEST];
};

static char text[TEXT + LONGEST];
static struct word *buckets[BUCKETS], *words[WORDS];
static int count;

static uint32_t next_random(uint32_t *state) { return (*state = *state * 1664525 + 1013904223) >> 8; }
static int least(int a, int b) { return a < b ? a : b; }

__attribute__((noinline)) static void make_text(uint32_t seed) {
	for (int at = 0; at < TEXT;) {
		uint32_t word = next_random(&seed) % (1 + next_random(&seed) % 8000);
		for (int n = 3 + word % 8; n > 0; n--)
			text[at++] = 'a' + next_random(&word) % 26;
		text[at++] = ' ';
	}
}

static uint32_t hash(const char *s, int length) {
	uint32_t h = 2166136261;
	for (int i = 0; i < length; i++)
		h = (h ^ s[i]) * 16777619;
	return h;
}

__attribute__((noinline)) static struct word *intern(const char *s, int length) {
	struct word **bucket = &buckets[hash(s, length) % BUCKETS];
	for (struct word *w = *bucket; w; w = w->next)
		if (w->length == length && memcmp(w->text, s, length) == 0)
			return w;
	struct word *w = calloc(1, sizeof *w);
	assert(w && length < LONGEST && count < WORDS);
	memcpy(w->text, s, w->length = length);
	w->next = *bucket;
	return words[count++] = *bucket = w;
}

__attribute__((noinline)) static void count_words(void) {
	for (int at = 0, start = 0; at < TEXT; at++)
		if (text[at] == ' ') {
			intern(text + start, at - start)->count++;
			start = at + 1;
		}
}

static int by_count(const void *a, const void *b) {
	const struct word *v = *(struct word *const *)a, *w = *(struct word *const *)b;
	return v->count != w->count ? w->count - v->count : strcmp(v->text, w->text);
}

static int match_length(int a, int b) {
	int n = 0;
	while (b + n < TEXT && text[a + n] == text[b + n])
		n++;
	return n;
}

__attribute__((noinline)) static int compressed_size(void) {
	int seen[4096] = {0}, size = 0;
	for (int at = 1; at < TEXT - 4; size++) {
		int *slot = &seen[hash(text + at, 4) % 4096], n = match_length(*slot, at);
		*slot = at;
		at += n < 4 ? 1 : n;
	}
	return size;
}

__attribute__((noinline)) static uint32_t checksum(void) {
	uint32_t a = 1, b = 0;
	for (int at = 0; at < TEXT; at++)
		b = (b + (a = (a + text[at]) % 65521)) % 65521;
	return b << 16 | a;
}

__attribute__((noinline)) static int distance(const struct word *v, const struct word *w) {
	int d[LONGEST][LONGEST];
	for (int i = 0; i <= v->length; i++)
		for (int j = 0; j <= w->length; j++)
			d[i][j] = !i || !j ? i + j : least(least(d[i - 1][j], d[i][j - 1]) + 1, d[i - 1][j - 1] + (v->text[i - 1] != w->text[j - 1]));
	return d[v->length][w->length];
}

int main(void) {
	uint32_t sum = 0;
	for (int round = 0; round < ROUNDS; round++) {
		make_text(round);
		count_words();
		qsort(words, count, sizeof *words, by_count);
		sum += compressed_size() + checksum();
		for (int i = 1; i < count; i++)
			sum += distance(words[i - 1], words[i]);
		while (count > 0)
			free(words[--count]);
		memset(buckets, 0, sizeof buckets);
	}
	printf("%u\n", sum);
}
