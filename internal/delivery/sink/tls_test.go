package sink

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
)

// identity is a certificate for 127.0.0.1 that is its own authority.
type identity struct{ cert, key string }

func newIdentity(t *testing.T, validFrom time.Time) identity {
	return identityFor(t, validFrom, net.IPv4(127, 0, 0, 1))
}

func identityFor(t *testing.T, validFrom time.Time, addresses ...net.IP) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: addresses,
		NotBefore: validFrom, NotAfter: validFrom.Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	dir := t.TempDir()
	id := identity{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")}
	write(t, id.cert, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	write(t, id.key, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return id
}

func secureBroker(t *testing.T, server, client identity) config.Sink {
	return mqttSettings("mqtts://" + sinktest.StartBroker(t,
		"certfile "+server.cert, "keyfile "+server.key, "cafile "+client.cert, "require_certificate true").Addr)
}

func secureWebSocket(t *testing.T, server, _ identity) config.Sink {
	return mqttSettings("wss://" + sinktest.StartBroker(t,
		"protocol websockets", "socket_domain ipv4", "certfile "+server.cert, "keyfile "+server.key).Addr + "/?key=" + secret)
}

func secureHook(t *testing.T, server, client identity) config.Sink {
	pair, err := tls.LoadX509KeyPair(server.cert, server.key)
	check(t, err)
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	s.TLS.ClientCAs.AppendCertsFromPEM([]byte(read(client.cert)))
	s.StartTLS()
	t.Cleanup(s.Close)
	return webhookSettings(s.URL + "/" + secret)
}

func TestTLS(t *testing.T) {
	for kind, start := range map[string]func(t *testing.T, server, client identity) config.Sink{
		"mqtt": secureBroker, "wss": secureWebSocket, "webhook": secureHook,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			now := time.Now().Add(-time.Hour)
			server, client, stranger := newIdentity(t, now), newIdentity(t, now), newIdentity(t, now)
			isOutage := func(s Sink, words string) {
				t.Helper()
				_, err := attempt(t.Context(), s, fixLine(1))
				if wantError(t, err, words); isRejection(err) {
					t.Error("the record was blamed")
				}
			}

			settings := start(t, server, client)
			isOutage(open(t, settings), "set ca_file")

			settings.CAFile, settings.CertFile, settings.KeyFile = server.cert, stranger.cert, stranger.key
			s := open(t, settings)
			if kind != "wss" { // whose broker asks for no certificate
				isOutage(s, "127.0.0.1")
			}
			write(t, stranger.cert, "\ufeff"+read(client.cert)) // as Windows saves it
			write(t, stranger.key, "\ufeff"+read(client.key))
			deliver(t, s, eventLines(300)...)

			early := newIdentity(t, now.AddDate(57, 0, 0)) // as any certificate looks from 1970
			settings = start(t, early, client)
			settings.CAFile = early.cert
			isOutage(open(t, settings), "clock")

			unnamed := identityFor(t, now)
			settings = start(t, unnamed, client)
			isOutage(open(t, settings), "subjectAltName")
			settings.CAFile = unnamed.cert
			isOutage(open(t, settings), "subjectAltName")
		})
	}
}

func TestOpenRefusesWhatRetryingCannotCure(t *testing.T) {
	id, other := newIdentity(t, noon), newIdentity(t, noon)
	const url = "mqtts://me:" + secret + "@127.0.0.1"
	for words, settings := range map[string]config.Sink{
		`type "pigeon"`:       {Type: "pigeon"},
		"stdout is not open":  {Type: config.Stdout},
		"like http://":        {Type: config.Webhook, URL: "http://127.0.0.1:x/" + secret},
		"like mqtt://":        {Type: config.MQTT, URL: "http://127.0.0.1/" + secret},
		"ca_file: open":       {Type: config.MQTT, URL: url, CAFile: id.cert + ".missing"},
		"no PEM certificate":  {Type: config.MQTT, URL: url, CAFile: id.key},
		"key does not match":  {Type: config.MQTT, URL: url, CertFile: id.cert, KeyFile: other.key},
		"wildcard":            {Type: config.MQTT, URL: url, Topic: "gw/+"},
		`"a\x00" must be`:     {Type: config.MQTT, URL: url, Topic: "a\x00"},
		`"\xff" must be`:      {Type: config.MQTT, URL: url, Topic: "\xff"},
		`"\uffff" must be`:    {Type: config.MQTT, URL: url, Topic: "\uffff"},
		"longer than 1024 by": {Type: config.MQTT, URL: url, Topic: string(make([]byte, 2000))},
	} {
		_, err := Open(settings, Environment{})
		wantError(t, err, words)
	}
}

func TestSessionIsResumedUntilTheCertificateIsRenewed(t *testing.T) {
	t.Parallel()
	now := time.Now().Add(-time.Hour)
	server, client, renewed := newIdentity(t, now), newIdentity(t, now), newIdentity(t, now)
	pair, err := tls.LoadX509KeyPair(server.cert, server.key)
	check(t, err)
	resumed := make(chan bool, 1)
	hook := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		resumed <- r.TLS.DidResume
	}))
	hook.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	hook.StartTLS()
	defer hook.Close()
	settings := webhookSettings(hook.URL)
	settings.CAFile, settings.CertFile, settings.KeyFile = server.cert, client.cert, client.key
	s := open(t, settings)
	for i, want := range []bool{false, true, false, true} {
		if i == 2 {
			write(t, client.cert, read(renewed.cert))
			write(t, client.key, read(renewed.key))
		}
		if deliver(t, s, fixLine(1)); <-resumed != want {
			t.Errorf("connection %d: resumed is not %v", i, want)
		}
	}
}

func TestBrokerIsOfferedALPN(t *testing.T) {
	t.Parallel()
	offered := make(chan []string, 1)
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		offered <- hello.SupportedProtos
		return nil, io.EOF
	}}
	server.StartTLS()
	defer server.Close()
	s := open(t, configured(t, t.TempDir(), "{type: mqtt, url: 'mqtts://"+server.Listener.Addr().String()+"', alpn: x-amzn-mqtt-ca}"))
	wantError(t, s.Ready(t.Context()), "tls")
	if got := <-offered; len(got) != 1 || got[0] != "x-amzn-mqtt-ca" {
		t.Errorf("offered %q", got)
	}
}
