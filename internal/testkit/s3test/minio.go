// Package s3test runs tests beside a real MinIO server, in a network namespace
// that has only loopback, and puts a proxy before it that counts, delays and
// breaks requests.
package s3test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/minio/minio-go/v7"

	"github.com/mkgmon/mkgmon/internal/archive/backend/s3"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// marker is set in a process that Restart started. No other AWS settings are ever used.
const marker = "MKGMON_BESIDE_MINIO"

// Tool returns the path of a script that starts a server, or why it cannot be used.
// The script is named from the top of the source tree.
func Tool(script string, programs ...string) (string, error) {
	for _, program := range append(programs, "unshare", "ip") {
		if _, err := exec.LookPath(program); err != nil {
			return "", errors.New("needs " + program)
		}
	}
	if exec.Command("unshare", "--map-root-user", "--net", "true").Run() != nil {
		return "", errors.New("needs permission to make a network namespace")
	}
	return filepath.Join(testenv.Root(), script), nil
}

// WithMinIO returns the path of with-minio, or why it cannot be used.
func WithMinIO() (string, error) { return Tool("scripts/with-minio", "minio", "curl") }

// Environ returns the environment without the settings that could lead to another server.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "AWS_") || strings.HasPrefix(setting, "MKGMON_") || strings.HasPrefix(setting, "IN_NAMESPACE=")
	})
}

// Restart returns the command that runs a program beside a server of its own.
func Restart(args ...string) ([]string, error) {
	tool, err := WithMinIO()
	return slices.Concat([]string{tool, "env", marker + "=1"}, args), err
}

// Endpoint returns the server that this process was started beside, or nil.
func Endpoint() *url.URL {
	endpoint, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	if err != nil || os.Getenv(marker) == "" || !net.ParseIP(endpoint.Hostname()).IsLoopback() {
		return nil
	}
	return endpoint
}

// Main is a TestMain. It runs the test binary again beside MinIO, if that can be done.
func Main(m *testing.M) {
	isFuzzing := slices.ContainsFunc(os.Args, func(arg string) bool {
		return strings.HasPrefix(arg, "-test.fuzz=") || arg == "-test.fuzzworker"
	})
	if Endpoint() == nil && !isFuzzing {
		if command, err := Restart(os.Args...); err == nil {
			panic(syscall.Exec(command[0], command, Environ()))
		}
	}
	minio.DefaultRetryUnit = time.Millisecond // the library pauses after a failure, even its last
	m.Run()
}

// A Prefix is a place in the server's bucket that one test has to itself.
type Prefix struct {
	Location string
	Config   s3.Config
}

// New returns an empty prefix on the MinIO server.
func New(t testing.TB) Prefix {
	t.Helper()
	if Endpoint() == nil {
		_, why := WithMinIO()
		testenv.Absent(t, fmt.Sprint("no MinIO server: ", why))
	}
	return At(Endpoint())
}

// At returns a new prefix on a server, with the keys that with-minio sets. Pauses
// are short, but no lock goes stale in a test's time.
func At(endpoint *url.URL) Prefix {
	return Prefix{"s3://test/" + rand.Text(), s3.Config{
		Endpoint: endpoint, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("testkey", "testsecret", ""),
		Timing: s3.Timing{
			Contact: time.Minute, Stall: time.Minute, Backoff: 2 * time.Millisecond,
			Refresh: time.Minute, Trust: 10 * time.Minute, Stale: 15 * time.Minute, Late: time.Millisecond,
		},
	}}
}

// Backend returns a new client of the prefix.
func (p Prefix) Backend(t testing.TB) *s3.Bucket {
	t.Helper()
	bucket, err := s3.New(t.Context(), p.Location, p.Config)
	testenv.Check(t, err)
	return bucket
}

// Through returns the same prefix behind a proxy, which ends with the test.
func (p Prefix) Through(t testing.TB, decide Decider) Prefix {
	proxy := NewProxy(p.Config.Endpoint, decide)
	t.Cleanup(proxy.Close)
	p.Config.Endpoint = proxy.URL
	return p
}
