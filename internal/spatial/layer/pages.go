package layer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/gnssd/gnssd/internal/spatial/layer/format"
)

// The signs of a server that takes no notice of resultOffset.
const (
	maxIdlePages = 1000    // that bring no new feature, one after the other
	maxPageSize  = 200_000 // well above what ArcGIS allows
)

var errSamePage = badLayer{errors.New("the server gives the same page again and again; export the whole layer to a file")}

// allPages follows the first answer, which came from at, to the last page, and joins the pages as one collection.
// Several pages have no validators, since those of the first say nothing of the others.
func (f *fetch) allPages(first *download, at *url.URL) (*download, error) {
	page := format.ReadPage(first.text)
	switch {
	case page == nil: // parsing it as a layer will say what it is
		return first, nil
	case !page.HasNext() && len(page.Features) < page.Matched:
		return nil, badLayer{fmt.Errorf("the server gives %d of %d features and no link to the rest; "+
			"raise the limit in the URL, or export the whole layer to a file", len(page.Features), page.Matched)}
	case !page.HasNext():
		return &download{validators: first.validators, text: page.Collection()}, nil
	}
	p := pager{fetch: f, firstHost: hostOf(at), at: at, number: 1, byLinks: page.Next != "", pageSize: 1, metAt: map[[sha256.Size]byte]int{}}
	whole := *page
	whole.Features = nil
	for {
		fresh, err := p.freshFeatures(page)
		if err != nil {
			return nil, err
		}
		whole.Features = append(whole.Features, fresh...)
		if isLast(page) {
			break
		}
		page, err = p.after(page)
		if err != nil {
			return nil, err
		}
		if len(page.Features) > 0 && page.Matched > 0 && whole.Matched > 0 && page.Matched != whole.Matched {
			return nil, errors.New("the layer changed between its pages; it will be asked for again")
		}
	}
	if len(whole.Features) < whole.Matched {
		return nil, fmt.Errorf("its pages hold only %d of %d features; check the server", len(whole.Features), whole.Matched)
	}
	return &download{text: whole.Collection()}, nil
}

// isLast takes an empty page for the last, since some servers link onward from every page.
func isLast(page *format.Page) bool {
	return !page.HasNext() || len(page.Features) == 0 && !page.Exceeded
}

// A pager goes from one page of a layer to the next.
type pager struct {
	fetch     *fetch
	firstHost string   // the one that gave the first page, after any redirects
	at        *url.URL // of the latest page
	number    int      // of the latest page

	offset    int                       // of the latest page, from the first
	pageSize  int                       // the least that the server's can be
	metAt     map[[sha256.Size]byte]int // the offset of the first page that held each feature
	idlePages int
	byLinks   bool // the server links its pages
}

// freshFeatures returns the features of the latest page that no earlier one held.
//
// ArcGIS cuts a page and then filters it, so a page may be thin or empty, and it may cut less than resultRecordCount
// asks for. The offset therefore moves on only by what the pages prove of their size: as many features as one held,
// and as far as the offset has moved while a feature stayed in them. Pages may so overlap, but none is skipped.
func (p *pager) freshFeatures(page *format.Page) (fresh [][]byte, err error) {
	p.pageSize = max(p.pageSize, len(page.Features))
	for _, feature := range page.Features {
		key := sha256.Sum256(feature)
		offset, met := p.metAt[key]
		switch {
		case !met:
			p.metAt[key] = p.offset
			fresh = append(fresh, feature)
		case !p.byLinks && format.HasID(feature): // without one it may be another that is just like it
			p.pageSize = max(p.pageSize, p.offset-offset+1)
		}
	}
	p.idlePages++
	if len(fresh) > 0 {
		p.idlePages = 0
	}
	switch {
	case p.idlePages > maxIdlePages || p.pageSize > max(maxPageSize, len(p.metAt)):
		return nil, errSamePage
	case !p.byLinks:
		return fresh, nil
	case len(fresh) == 0 && len(page.Features) > 0:
		return nil, errSamePage
	}
	return page.Features, nil // linked pages do not overlap, and their total counts features that are alike
}

// after downloads the page that follows the latest. It follows no link to a host other than the first page's or the
// configured one, and gives the configured password only to the latter.
func (p *pager) after(latest *format.Page) (*format.Page, error) {
	origin := p.fetch.origin
	next, err := nextURL(latest, p.at, p.pageSize)
	if err != nil || next.Scheme != "https" || hostOf(next) != hostOf(origin) && hostOf(next) != p.firstHost {
		return nil, badLayer{errors.New("the next page is not on the same https host; export the whole layer to a file")}
	}
	if next.User == nil && hostOf(next) == hostOf(origin) {
		next.User = origin.User
	}
	p.number++
	p.offset += p.pageSize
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
func nextURL(page *format.Page, at *url.URL, step int) (*url.URL, error) {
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
	next.RawQuery = strings.Join(append(kept, key+"="+strconv.Itoa(offset+step)), "&")
	return &next, nil
}
