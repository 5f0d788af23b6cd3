/* Loads two libraries at one address, forks, and outlives its main thread. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void call(const char *path, const char *name) {
	void *library = dlopen(path, RTLD_NOW);
	((void (*)(void))dlsym(library, name))();
	dlclose(library);
}

static void *late(void *unused) {
	call("./first.so", "first");
	return 0;
}

int main(void) {
	call("./first.so", "first");
	if (fork() == 0) {
		call("./second.so", "second");
		execl("./other", "other", (char *)0);
	}
	call("./second.so", "second");
	wait(0);
	pthread_t thread;
	pthread_create(&thread, 0, late, 0);
	pthread_exit(0);
}
