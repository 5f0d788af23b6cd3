package debuginfod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"syscall"
	"time"
)

// ErrNotServed says that a server does not have a file.
var ErrNotServed = errors.New("not there")

// A LimitError says that a download passed the limit in an environment variable.
type LimitError struct{ What, Variable string }

func (e *LimitError) Error() string { return e.What + "; raise " + e.Variable }

// A statusError is an answer other than the file.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// Fetch writes the file at an address to what create returns, which must be
// empty each time: a download that breaks off is started again.
func (c *Client) Fetch(ctx context.Context, address *url.URL, create func() (io.WriteCloser, error)) error {
	if address.Scheme == "file" {
		return c.copyLocal(address.Path, create)
	}
	if _, isDown := c.down.Load(address.Host); isDown {
		return fmt.Errorf("not asked, since the server failed before: %w", ErrNotServed)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.total, &LimitError{"timed out", "DEBUGINFOD_MAXTIME"})
	defer cancel()
	err := c.get(ctx, address, create)
	for retry := int64(1); retry <= c.retries && isTransient(err) && ctx.Err() == nil; retry++ {
		const pause, longestPause = 50 * time.Millisecond, time.Second
		time.Sleep(min(time.Duration(retry)*pause, longestPause))
		err = c.get(ctx, address, create)
	}
	urlErr, unreachable := errors.AsType[*url.Error](err)
	if unreachable || errors.Is(err, errStalled) || ctx.Err() != nil {
		c.down.Store(address.Host, true)
	}
	if unreachable {
		return urlErr.Err
	}
	return err
}

// isTransient reports whether trying again can help.
func isTransient(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	}
	_, pastLimit := errors.AsType[*LimitError](err)
	_, onOurSide := errors.AsType[*fs.PathError](err)
	return err != nil && !pastLimit && !onOurSide && !errors.Is(err, ErrNotServed)
}

var errStalled = &LimitError{"timed out", "DEBUGINFOD_TIMEOUT"}

func (c *Client) get(ctx context.Context, address *url.URL, create func() (io.WriteCloser, error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watchdog := time.AfterFunc(c.stall, func() { stop(errStalled) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	request.Header, request.Host = c.headers.Clone(), c.headers.Get("Host")
	response, err := (&http.Client{CheckRedirect: c.redirect}).Do(request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return ErrNotServed
	default:
		return statusError(response.StatusCode)
	}
	body := io.TeeReader(response.Body, notifier(func() { watchdog.Reset(c.stall) }))
	if err := c.save(body, response.ContentLength, create); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// redirect keeps the user's headers, which may be secrets, from any other server.
func (c *Client) redirect(next *http.Request, earlier []*http.Request) error {
	const maxRedirects = 10
	if len(earlier) >= maxRedirects {
		return errors.New("too many redirects")
	}
	from, to := earlier[0].URL, next.URL
	isUpgrade := from.Scheme == "http" && to.Scheme == "https" && from.Hostname() == to.Hostname()
	if !isUpgrade && (from.Scheme != to.Scheme || from.Host != to.Host) {
		for name := range c.headers {
			next.Header.Del(name)
		}
	}
	return nil
}

func (c *Client) copyLocal(path string, create func() (io.WriteCloser, error)) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !info.Mode().IsRegular() {
		return ErrNotServed
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return c.save(f, -1, create)
}

// save takes a size of -1 if that is not known.
func (c *Client) save(content io.Reader, size int64, create func() (io.WriteCloser, error)) error {
	tooLarge := &LimitError{fmt.Sprintf("larger than the limit of %d bytes", c.maxSize), "DEBUGINFOD_MAXSIZE"}
	if size > c.maxSize {
		return tooLarge
	}
	out, err := create()
	if err != nil {
		return err
	}
	size, err = io.Copy(out, io.LimitReader(content, c.maxSize+1))
	if size > c.maxSize {
		err = tooLarge
	}
	return errors.Join(err, out.Close())
}

// A notifier is called on every write.
type notifier func()

func (n notifier) Write(p []byte) (int, error) {
	n()
	return len(p), nil
}
