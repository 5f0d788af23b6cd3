package s3test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
)

// A Fault is what the proxy does to a request.
type Fault uint8

// The faults.
const (
	Pass Fault = iota
	// DropRequest closes the connection, and the server sees nothing.
	DropRequest
	// DropAnswer closes it after the server has done the work.
	DropAnswer
	// CutAnswer closes it half way through the answer's body.
	CutAnswer
	// Deny answers as a bucket's policy would.
	Deny
	// Throttle answers that there are too many requests.
	Throttle
	// NotImplemented and FailCondition are how some servers answer a conditional write.
	NotImplemented
	FailCondition
)

var refusals = map[Fault]struct {
	status int
	code   string
}{
	Deny:           {http.StatusForbidden, "AccessDenied"},
	Throttle:       {http.StatusTooManyRequests, "SlowDown"},
	NotImplemented: {http.StatusBadRequest, "NotImplemented"},
	FailCondition:  {http.StatusPreconditionFailed, "PreconditionFailed"},
}

// A Decider is called for each request, before it is passed on. It may block.
type Decider func(*http.Request) Fault

// A Proxy listens on loopback.
type Proxy struct {
	URL       *url.URL
	server    *httptest.Server
	target    *url.URL
	decide    Decider
	transport *http.Transport
}

// NewProxy starts a proxy for the server at target.
func NewProxy(target *url.URL, decide Decider) *Proxy {
	p := &Proxy{target: target, decide: decide, transport: &http.Transport{MaxIdleConnsPerHost: 128, DisableCompression: true}}
	p.server = httptest.NewServer(p)
	p.URL = &url.URL{Scheme: "http", Host: p.server.Listener.Addr().String()}
	return p
}

// Close stops the proxy.
func (p *Proxy) Close() {
	p.server.Close()
	p.transport.CloseIdleConnections()
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fault := p.decide(r)
	if fault == DropRequest {
		panic(http.ErrAbortHandler)
	}
	if refusal, ok := refusals[fault]; ok {
		http.Error(w, "<Error><Code>"+refusal.code+"</Code></Error>", refusal.status)
		return
	}
	onward := r.Clone(r.Context()) // with the same Host, which is signed
	onward.RequestURI, onward.URL.Scheme, onward.URL.Host = "", p.target.Scheme, p.target.Host
	answer, err := p.transport.RoundTrip(onward)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil || fault == DropAnswer || fault == CutAnswer && len(body) == 0 {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.Header)
	w.WriteHeader(answer.StatusCode)
	if fault == CutAnswer {
		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = w.Write(body) // a client that has gone is the test's business
}

// IsWrite reports a request that changes the bucket.
func IsWrite(r *http.Request) bool { return r.Method != http.MethodGet && r.Method != http.MethodHead }
