package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/status/statustest"
)

// browser drives a real Chromium by the DevTools protocol, over a pair of pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	lastID   int
	session  string
	// complaints are uncaught exceptions, and whatever the content security policy blocked.
	complaints []string
}

type params map[string]any

func newBrowser(t *testing.T) *browser {
	t.Helper()
	if testing.Short() {
		t.Skip("runs Chromium, which -short leaves out")
	}
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("the page is tested in a real browser: install chromium")
	}
	cmd := exec.Command(path, "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root otherwise
	}
	b := &browser{t: t}
	theirCommands, commands, err := os.Pipe()
	b.must(err)
	replies, theirReplies, err := os.Pipe()
	b.must(err)
	b.commands, b.replies, b.reader = commands, replies, bufio.NewReader(replies)
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	b.must(cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		commands.Close()
		replies.Close()
	})

	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Runtime.enable", nil, nil)
	b.call("Log.enable", nil, nil)
	return b
}

func (b *browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) call(method string, p params, result any) {
	b.t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.lastID, b.session, method, p})
	b.must(err)
	_, err = b.commands.Write(append(command, 0))
	b.must(err)
	b.must(b.replies.SetReadDeadline(time.Now().Add(statustest.Patience)))
	for {
		line, err := b.reader.ReadBytes(0)
		b.must(err)
		var reply struct {
			ID            int
			Method        string
			Params        struct{ Entry struct{ Source string } }
			Result, Error json.RawMessage
		}
		b.must(json.Unmarshal(line[:len(line)-1], &reply))
		switch {
		case reply.Method == "Runtime.exceptionThrown" || reply.Params.Entry.Source == "security":
			b.complaints = append(b.complaints, string(line))
		case reply.ID != b.lastID:
		case reply.Error != nil:
			b.t.Fatalf("%s: %s", method, reply.Error)
		case result == nil:
			return
		default:
			b.must(json.Unmarshal(reply.Result, result))
			return
		}
	}
}

// run is a subtest in the same tab, which starts as a blank desktop page and must draw no complaint.
func (b *browser) run(name string, test func(t *testing.T)) {
	parent := b.t
	defer func() { b.t = parent }()
	parent.Run(name, func(t *testing.T) {
		b.t, b.complaints = t, nil
		b.open("about:blank")
		b.emulate(1280, 800, "light")
		test(t)
		b.eval("0") // collects the last complaints
		for _, complaint := range b.complaints {
			t.Error(complaint)
		}
	})
}

// open returns once the page before has gone, so that nothing is read from that by mistake.
func (b *browser) open(url string) {
	b.eval("window.old = true")
	b.call("Page.navigate", params{"url": url}, nil)
	b.await("!window.old && document.readyState === 'complete'")
}

func (b *browser) emulate(width, height int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}, nil)
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// eval returns an expression's value as text, or "<nil>" if it throws.
func (b *browser) eval(format string, args ...any) string {
	b.t.Helper()
	var reply struct{ Result struct{ Value any } }
	b.call("Runtime.evaluate", params{"expression": fmt.Sprintf(format, args...), "returnByValue": true, "awaitPromise": true}, &reply)
	return fmt.Sprint(reply.Result.Value)
}

func (b *browser) await(format string, args ...any) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf(format, args...), func() bool { return b.eval(format, args...) == "true" })
}

func (b *browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await("document.querySelector(%q).innerText.includes(%q)", selector, text)
}

// mouse acts at a distance in pixels from the middle of the map.
func (b *browser) mouse(action string, dx, dy float64, more params) {
	b.t.Helper()
	var x, y float64
	_, err := fmt.Sscan(b.eval("{ const r = document.querySelector('#map').getBoundingClientRect(); `${r.x + r.width / 2} ${r.y + r.height / 2}` }"), &x, &y)
	b.must(err)
	more["type"], more["x"], more["y"] = action, x+dx, y+dy
	b.call("Input.dispatchMouseEvent", more, nil)
}

// awaitTip points at the map until it names what is there; an empty name waits for nothing to be.
func (b *browser) awaitTip(dx, dy float64, name string) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf("%q at %.0f,%.0f", name, dx, dy), func() bool {
		b.awaitPainted()
		b.mouse("mouseMoved", dx, dy, params{})
		return b.eval("document.querySelector('#map-tip').textContent") == name
	})
}

// pixelsPerMetre reads the scale bar as a person would.
func (b *browser) pixelsPerMetre() float64 {
	b.t.Helper()
	b.awaitText("#scale", "m")
	b.awaitPainted()
	var pixels, length float64
	var unit string
	_, err := fmt.Sscan(b.eval("{ const s = document.querySelector('#scale'); `${s.getBoundingClientRect().width} ${s.textContent}` }"), &pixels, &length, &unit)
	b.must(err)
	if unit == "km" {
		length *= 1000
	}
	return pixels / length
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.await("document.querySelector(%q).click() === undefined", selector)
}

func (b *browser) awaitPainted() {
	b.t.Helper()
	b.await("new Promise(requestAnimationFrame).then(() => document.querySelector('#map').ariaBusy === 'false')")
}

// painted tells whether a colour of the theme shows on the map, within 5 pixels of a distance from its middle.
func (b *browser) painted(colour string, dx, dy float64) bool {
	b.t.Helper()
	b.awaitPainted()
	return b.eval(`{
		const canvas = document.querySelector('#map');
		const want = getComputedStyle(canvas).getPropertyValue('--%s').match(/\w\w/g).map((hex) => parseInt(hex, 16));
		const { data } = canvas.getContext('2d').getImageData(canvas.width / 2 + %f - 5, canvas.height / 2 + %f - 5, 10, 10);
		data.some((alpha, i) => i %% 4 === 3 && alpha > 120 && want.every((value, c) => Math.abs(data[i - 3 + c] - value) < 24));
	}`, colour, dx, dy) == "true"
}

// checkLegible fails for text under 4.5:1 contrast, for text or buttons that overlap, and for a page too wide.
func (b *browser) checkLegible(width int) {
	b.t.Helper()
	script, err := os.ReadFile("testdata/legible.js")
	b.must(err)
	for _, scheme := range []string{"light", "dark"} {
		b.emulate(width, 700, scheme)
		b.awaitPainted()
		if faults := b.eval("{%s\nfaults(%d).join('\\n')}", script, width); faults != "" {
			b.t.Errorf("%d pixels wide, %s:\n%s", width, scheme, faults)
		}
	}
}
