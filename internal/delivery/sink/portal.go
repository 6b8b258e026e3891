package sink

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

const (
	comments = `(\s|<!--.*?-->)*`
	htmlRoot = `<(!doctype\s+html|html)`
	// A page may leave out its root. Tags such as <b> and <br> are not here, as PHP prints them before a real answer.
	htmlPart = `<(head|meta|script|body|title|style|iframe)[\s/>]`

	htmlStart  = comments + `(` + htmlRoot + `|` + htmlPart + `)`
	xhtmlStart = comments + `<\?xml[^>]*>` + comments + htmlRoot
	// XML may begin with a comment too, so it takes a page's tag further on.
	commentStart = `\s*<!--.*<(html|body|div|form|h1|p|a)[\s>]`
)

// webPage matches the start of an HTML document. Content-Type shows nothing, as many servers call any answer text/html.
// http.DetectContentType misses <meta and XHTML, and takes PHP's notices and XML that begins with a comment for pages.
var webPage = regexp.MustCompile(`(?is)^\x{feff}?(` + htmlStart + `|` + xhtmlStart + `|` + commentStart + `)`)

// portalMayAnswer reports whether a network's login portal could answer in place of the server at u.
// It goes by the host as typed, since a portal resolves every name to a private address of its own.
func portalMayAnswer(u *url.URL) bool {
	return u.Scheme == "http" && !isLocal(u.Hostname())
}

// isLocal reports whether a host is on this machine or its own network. A relay there may answer with its web page,
// and would switch again at each repeat.
func isLocal(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsPrivate() || address.IsLinkLocalUnicast()
	}
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || strings.HasSuffix(name, ".local")
}
