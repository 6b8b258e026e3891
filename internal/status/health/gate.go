package health

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/config"
)

// gate decides who may learn where the gateway is.
type gate struct {
	token config.Secret
	names []string // the host names that are this machine's own
}

func newGate(listen string, token config.Secret) gate {
	g := gate{token: token, names: []string{"localhost"}}
	if name, err := os.Hostname(); err == nil {
		g.names = append(g.names, hostName(name), hostName(name)+".local")
	}
	if name := hostName(listen); name != "" {
		g.names = append(g.names, name)
	}
	return g
}

func (g gate) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !g.isOwnHost(r.Host):
			http.Error(w, "gnssd does not show its position under this host name. Open the page by the gateway's IP address or its own host name.", http.StatusForbidden)
		case g.isLoopback(r) || g.hasToken(r):
			next(w, r)
		case g.token == "":
			http.Error(w, "This shows where the gateway is, so other machines need a token. Set http.token in gnssd's configuration, or use an SSH tunnel.", http.StatusForbidden)
		default:
			// Basic makes a browser ask, and keeps the token out of URLs and their history.
			w.Header().Set("WWW-Authenticate", `Basic realm="gnssd: any user name, and http.token as the password", charset="UTF-8"`)
			http.Error(w, "Give http.token as the password, with any user name, or as a bearer token.", http.StatusUnauthorized)
		}
	}
}

// trusts reports whether a client may read text that could tell where the gateway is.
func (g gate) trusts(r *http.Request) bool {
	return g.hasToken(r) || (g.isLoopback(r) && g.isOwnHost(r.Host))
}

// isOwnHost keeps out a web site that points its own name at the gateway (DNS rebinding). An IP address cannot be
// pointed elsewhere, so any will do, as it must behind a forwarded port.
func (g gate) isOwnHost(header string) bool {
	name := hostName(header)
	_, err := netip.ParseAddr(name)
	return err == nil || slices.Contains(g.names, name)
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

// isLoopback reports whether the client is on this machine. A proxy on this machine speaks for one that is not.
func (g gate) isLoopback(r *http.Request) bool {
	if g.token != "" && !r.ProtoAtLeast(1, 1) {
		return false // nginx adds no header unless it is told to, but asks in HTTP/1.0, as no browser does.
	}
	for _, header := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Via"} {
		if r.Header.Get(header) != "" {
			return false
		}
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return net.ParseIP(host).IsLoopback()
}

func (g gate) hasToken(r *http.Request) bool {
	_, given, _ := r.BasicAuth()
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = bearer
	}
	// Comparing digests hides the token's length as well.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(g.token.Reveal()))
	return g.token != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
