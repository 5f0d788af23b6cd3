package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// firefoxPreferences let Marionette choose a port, and keep Firefox off the network.
const firefoxPreferences = `
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.manage-offline-status", false);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("browser.region.network.url", "");
user_pref("dom.push.connection.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

// A Page is what a Tab and a Firefox both do, so that one test can serve both.
type Page interface {
	Click(selector string, text ...string)
	Follow(selector string, text ...string)
	Type(selector, text string)
	Texts(selector string) []string
}

// A Firefox is a browser with one tab, driven over loopback by its own protocol,
// Marionette, whose messages are a length, a colon and JSON.
type Firefox struct {
	t       testing.TB
	conn    net.Conn
	replies *bufio.Reader
}

// StartFirefox starts a browser that ends with the test.
func StartFirefox(t testing.TB) Firefox {
	t.Helper()
	home := t.TempDir()
	testenv.WriteFile(t, home, "user.js", []byte(firefoxPreferences))
	cmd := testenv.Command(t, home, "firefox-esr", "--headless", "--offline", "--marionette", "--no-remote", "--profile", home)
	cmd.Env = append(cmd.Env, "HOME="+home, "MOZ_REMOTE_SETTINGS_DEVTOOLS=1", "MOZ_CRASHREPORTER_DISABLE=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	var messages strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &messages, &messages, time.Second
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("Firefox printed:\n%s", &messages)
		}
	})

	var port []byte
	waitFor(t, "Firefox to listen", func() bool {
		port, _ = os.ReadFile(filepath.Join(home, "MarionetteActivePort"))
		return len(port) > 0
	})
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	testenv.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	f := Firefox{t, conn, bufio.NewReader(conn)}
	f.read() // the greeting
	f.call("WebDriver:NewSession", struct{}{})
	return f
}

func waitFor(t testing.TB, what string, isDone func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !isDone(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func (f Firefox) read() []byte {
	f.t.Helper()
	testenv.Check(f.t, f.conn.SetDeadline(time.Now().Add(2*patience)))
	var size int
	_, err := fmt.Fscanf(f.replies, "%d:", &size)
	testenv.Check(f.t, err)
	message := make([]byte, size)
	_, err = io.ReadFull(f.replies, message)
	testenv.Check(f.t, err)
	return message
}

// call runs a command and returns the value of its result.
func (f Firefox) call(command string, parameters any) json.RawMessage {
	f.t.Helper()
	request, err := json.Marshal([]any{0, 1, command, parameters})
	testenv.Check(f.t, err)
	_, err = fmt.Fprintf(f.conn, "%d:%s", len(request), request)
	testenv.Check(f.t, err)
	var failure *struct{ Message string }
	var result struct{ Value json.RawMessage }
	testenv.Check(f.t, json.Unmarshal(f.read(), &[]any{nil, nil, &failure, &result}))
	if failure != nil {
		f.t.Fatalf("%s: %s", command, failure.Message)
	}
	return result.Value
}

func (f Firefox) eval(script string) json.RawMessage {
	f.t.Helper()
	return f.call("WebDriver:ExecuteScript", map[string]string{"script": "return " + script})
}

func (f Firefox) settle() {
	f.t.Helper()
	waitFor(f.t, "the page", func() bool { return string(f.eval(isIdle)) == "true" })
}

// Open opens a file, whose path may end in a fragment.
func (f Firefox) Open(path string) {
	f.t.Helper()
	f.call("WebDriver:Navigate", map[string]string{"url": "file://" + path})
	f.settle()
}

// Click is Tab.Click.
func (f Firefox) Click(selector string, text ...string) {
	f.t.Helper()
	var element map[string]string // WebDriver's reference has one entry
	testenv.Check(f.t, json.Unmarshal(f.eval(finder(selector, text)), &element))
	for _, id := range element {
		f.call("WebDriver:ElementClick", map[string]string{"id": id})
	}
	f.settle()
}

// Follow is Tab.Follow. WebDriver's click waits for the page that it opens.
func (f Firefox) Follow(selector string, text ...string) {
	f.t.Helper()
	f.Click(selector, text...)
}

// Type is Tab.Type.
func (f Firefox) Type(selector, text string) {
	f.t.Helper()
	f.eval("(field => { field.focus(); field.select(); })(" + finder(selector, nil) + ")")
	var strokes []map[string]string
	for _, key := range strings.ReplaceAll(text, "\t", "\uE004") { // WebDriver's code for Tab
		strokes = append(strokes, map[string]string{"type": "keyDown", "value": string(key)}, map[string]string{"type": "keyUp", "value": string(key)})
	}
	type source struct {
		Type    string              `json:"type"`
		ID      string              `json:"id"`
		Actions []map[string]string `json:"actions"`
	}
	f.call("WebDriver:PerformActions", map[string][]source{"actions": {{"key", "keyboard", strokes}}})
	f.settle()
}

// Texts is Tab.Texts.
func (f Firefox) Texts(selector string) (texts []string) {
	f.t.Helper()
	testenv.Check(f.t, json.Unmarshal(f.eval(textsOf(selector)), &texts))
	return texts
}
