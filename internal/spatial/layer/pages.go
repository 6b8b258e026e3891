package layer

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/gnssd/gnssd/internal/spatial/layer/format"
)

// allPages follows the first answer, which came from at, to the last page, and joins the pages as one collection.
// That has no validators, since those of the first page say nothing of the others.
func (f *fetch) allPages(first *download, source string, at *url.URL) (*download, error) {
	whole := format.ReadPage(first.text)
	switch {
	case whole == nil: // parsing it as a layer will say what it is
		return first, nil
	case !whole.HasNext() && whole.IsShort():
		return nil, badLayer{fmt.Errorf("the server gives %d of %d features and no link to the rest; "+
			"raise the limit in the URL, or export the whole layer to a file", whole.Returned, whole.Matched)}
	case !whole.HasNext():
		return first, nil
	}
	origin, _ := url.Parse(source) // newRemote has checked it
	p := pager{fetch: f, origin: origin, firstHost: hostOf(at), at: at, number: 1}
	seen := map[string]bool{shortHash(string(whole.Features)): true}
	for page := whole; !isLast(page); {
		var err error
		page, err = p.after(page)
		if err != nil {
			return nil, err
		}
		if page.Count > 0 && page.Matched > 0 && whole.Matched > 0 && page.Matched != whole.Matched {
			return nil, errors.New("the layer changed between its pages; it will be asked for again")
		}
		digest := shortHash(string(page.Features))
		if seen[digest] {
			return nil, badLayer{errors.New("the server gives the same page again; export the whole layer to a file")}
		}
		seen[digest] = true
		whole.Append(page)
	}
	if whole.Count < whole.Matched {
		return nil, fmt.Errorf("its pages hold only %d of %d features; check the server", whole.Count, whole.Matched)
	}
	return &download{text: whole.Collection()}, nil
}

// isLast takes an empty page for the last, since some servers link onward from every page.
func isLast(page *format.Page) bool { return !page.HasNext() || page.Count == 0 && !page.Exceeded }

// A pager goes from one page of a layer to the next.
type pager struct {
	fetch     *fetch
	origin    *url.URL // as configured
	firstHost string   // the one that gave the first page, after any redirects
	at        *url.URL // of the latest page
	number    int      // of the latest page
}

// after downloads the page that follows the latest. It follows no link to a host other than the first page's or the
// configured one, and gives the configured password only to the latter.
func (p *pager) after(latest *format.Page) (*format.Page, error) {
	next, err := nextURL(latest, p.at)
	if err != nil || next.Scheme != "https" || hostOf(next) != hostOf(p.origin) && hostOf(next) != p.firstHost {
		return nil, badLayer{errors.New("the next page is not on the same https host; export the whole layer to a file")}
	}
	if next.User == nil && hostOf(next) == hostOf(p.origin) {
		next.User = p.origin.User
	}
	p.number++
	got, at, err := p.fetch.get(next.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("page %d: %w", p.number, err)
	}
	p.at = at
	page := format.ReadPage(got.text)
	if page == nil {
		return nil, fmt.Errorf("page %d is not a whole GeoJSON FeatureCollection; check the server", p.number)
	}
	return page, nil
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Host), ":443") }

// nextURL follows the link or, for ArcGIS, which gives none, moves the query's offset on.
func nextURL(page *format.Page, at *url.URL) (*url.URL, error) {
	if page.Next != "" {
		return at.Parse(page.Next)
	}
	const key = "resultOffset"
	offset := 0
	var kept []string
	for pair := range strings.SplitSeq(at.RawQuery, "&") { // url.Values would change how they are written
		if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(name, key) {
			offset, _ = strconv.Atoi(value)
		} else if pair != "" {
			kept = append(kept, pair)
		}
	}
	next := *at
	next.RawQuery = strings.Join(append(kept, key+"="+strconv.Itoa(offset+page.Count)), "&")
	return &next, nil
}
