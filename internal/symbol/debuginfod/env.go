// Package debuginfod is a client of debuginfod servers, which the variables of
// elfutils' own client configure.
package debuginfod

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/symbol/hextext"
)

// A Client is safe for concurrent use.
type Client struct {
	Servers []*url.URL
	// Cache is the folder that elfutils keeps its files in, as ID/ARTIFACT.
	Cache string

	headers http.Header
	// stall is how long a server may send nothing, and total how long a file may take.
	stall, total time.Duration
	maxSize      int64
	retries      int64

	down sync.Map // the hosts that failed, which are not asked again
}

// ErrNoServers says that the environment names none.
var ErrNoServers = errors.New("DEBUGINFOD_URLS holds the address of no server")

// FromEnv returns the client that the environment describes.
func FromEnv() (*Client, error) {
	servers, err := parseServers(os.Getenv("DEBUGINFOD_URLS"))
	if err != nil {
		return nil, err
	}
	c := &Client{Servers: servers}
	c.Cache, err = cacheFolder()
	if err != nil {
		return nil, err
	}
	c.headers, err = readHeaders(os.Getenv("DEBUGINFOD_HEADERS_FILE"))
	if err != nil {
		return nil, fmt.Errorf("DEBUGINFOD_HEADERS_FILE: %w", err)
	}
	return c, c.readLimits()
}

func parseServers(list string) ([]*url.URL, error) {
	var servers []*url.URL
	for text := range strings.FieldsSeq(list) {
		switch {
		case text == "ima:enforcing":
			return nil, errors.New("DEBUGINFOD_URLS asks for ima:enforcing, but mkgmon cannot check signatures; list only servers that you trust without")
		case strings.HasPrefix(text, "ima:"):
			continue
		case !strings.Contains(text, "://") && !strings.HasPrefix(text, "file:/"):
			text = "http://" + text
		}
		server, err := url.Parse(text)
		if err != nil || server.Host == "" && server.Scheme != "file" {
			continue
		}
		if server.Scheme == "file" && server.Host != "" && server.Host != "localhost" {
			return nil, fmt.Errorf("DEBUGINFOD_URLS has %s, which names a host; write a folder as file:///PATH", text)
		}
		server.Path, server.RawPath = strings.TrimSuffix(strings.TrimSuffix(server.Path, "/"), "/buildid"), ""
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, ErrNoServers
	}
	return servers, nil
}

func cacheFolder() (string, error) {
	if folder := os.Getenv("DEBUGINFOD_CACHE_PATH"); folder != "" {
		return folder, nil
	}
	if home, err := os.UserHomeDir(); err == nil { // elfutils stays with its first place once that exists
		old := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(old); err == nil {
			return old, nil
		}
	}
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; set DEBUGINFOD_CACHE_PATH", err)
	}
	return filepath.Join(caches, "debuginfod_client"), nil
}

func readHeaders(file string) (http.Header, error) {
	if file == "" {
		return http.Header{}, nil
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	const maxSize = 1 << 20
	text, err := hextext.Read(f, maxSize)
	if err != nil {
		return nil, err
	}
	return parseHeaders(text)
}

var headerLine = lazy.Regexp("^([\\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([^\x00-\x08\x0a-\x1f\x7f]*)$")

// parseHeaders never quotes a line, since it may hold a secret.
func parseHeaders(text string) (http.Header, error) {
	headers := http.Header{}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		parts := headerLine().FindStringSubmatch(line)
		if parts == nil {
			return nil, fmt.Errorf("line %d is not \"Name: value\"", i+1)
		}
		headers.Add(parts[1], parts[2])
	}
	return headers, nil
}

func (c *Client) readLimits() error {
	const forEver = math.MaxInt32 // seconds
	stall, stallErr := limitIn("DEBUGINFOD_TIMEOUT", 30, forEver)
	total, totalErr := limitIn("DEBUGINFOD_MAXTIME", 600, forEver)
	size, sizeErr := limitIn("DEBUGINFOD_MAXSIZE", 4<<30, math.MaxInt64-1)
	retries, retriesErr := numberIn("DEBUGINFOD_RETRY_LIMIT", 2)
	c.stall, c.total = time.Duration(stall)*time.Second, time.Duration(total)*time.Second
	c.maxSize, c.retries = size, retries
	return errors.Join(stallErr, totalErr, sizeErr, retriesErr)
}

// limitIn reads a variable in which 0 or less means no limit.
func limitIn(name string, unset, none int64) (int64, error) {
	n, err := numberIn(name, unset)
	if n <= 0 {
		return none, err
	}
	return min(n, none), err
}

func numberIn(name string, unset int64) (int64, error) {
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return unset, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s=%q: set it to a whole number", name, text)
	}
	return n, nil
}
