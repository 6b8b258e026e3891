package ntrip

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	testrig "github.com/gnssd/gnssd/internal/rig"
)

// until calls step every few milliseconds, until the client's state and detail hold want.
func (r *rig) until(want string, step func()) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		step()
		got := r.Report(time.Now())
		if strings.Contains(fmt.Sprint(got.State, ": ", got.Detail), want) && (got.Trouble() || got.Messages > 0) {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("got %+v, want %s", got, want)
		}
	}
}

func TestOverTLS(t *testing.T) {
	t.Parallel()
	caster := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "gnss/data")
		_, _ = w.Write(rtcm(1, 8))
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	}))
	caster.Config.ErrorLog = log.New(io.Discard, "", 0)
	caster.StartTLS()
	t.Cleanup(caster.Close)
	for want, trusted := range map[string]bool{"ok: ": true, "add its authority": false} {
		r := newRig(t, Options{URL: fmt.Sprintf("ntrips://%s/BASE", caster.Listener.Addr())})
		if r.caster.tls.RootCAs = x509.NewCertPool(); trusted {
			r.caster.tls.RootCAs.AddCert(caster.Certificate())
		}
		r.start()
		r.until(want, func() {})
	}
}

func TestAgainstStr2str(t *testing.T) {
	testrig.NeedsProgram(t)
	t.Parallel()
	for want, form := range map[string]string{
		"ok: ":     "ntrip://rover:pw@%s/BASE",
		"password": "ntrip://rover:wrong@%s/BASE",
		"no TLS":   "ntrips://rover:pw@%s/BASE",
		"no such":  "ntrip://rover:pw@%s/OTHER",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			address := testrig.FreeAddress(t)
			_, port, _ := strings.Cut(address, ":")
			caster := exec.CommandContext(t.Context(), "str2str", "-out", "ntripc://rover:pw@:"+port+"/BASE")
			base, _ := caster.StdinPipe() // it fails only after Start
			if err := caster.Start(); err != nil {
				t.Fatalf("%v; install rtklib", err)
			}
			t.Cleanup(func() { _ = caster.Wait() })             // the test's context has ended it
			testrig.Until(t, "str2str to listen", func() bool { // or the second call would be 10 s later
				conn, err := net.Dial("tcp", address)
				return err == nil && conn.Close() == nil
			})

			r := newRig(t, Options{URL: fmt.Sprintf(form, address)})
			r.start()
			r.until(want, func() { _, _ = base.Write(rtcm(7, 300)) })
			for _, m := range r.messages() {
				if !bytes.Equal(m, rtcm(7, 300)) {
					t.Errorf("the receiver got %x", m)
				}
			}
		})
	}
}
