// Package e2e tests the built program as its users run it, with perf, gprof,
// pprof, compilers and a browser as independent judges. It has only tests.
package e2e
