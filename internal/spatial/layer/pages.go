package layer

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A page is what a FeatureCollection says of being part of something longer, as ArcGIS and OGC API answers do.
type page struct {
	exceeded          bool   // ArcGIS has more
	next              string // a link
	matched, returned int    // features in all, and here; 0 if it does not say
}

// note takes a member of the collection. One of another shape than expected says nothing.
func (p *page) note(key string, value jsontext.Value) {
	switch key {
	case "exceededTransferLimit":
		p.exceeded = p.exceeded || value.Kind() == 't'
	case "properties":
		var properties struct {
			Exceeded bool `json:"exceededTransferLimit"`
		}
		p.exceeded = p.exceeded || json.Unmarshal(value, &properties) == nil && properties.Exceeded
	case "links":
		var links []struct {
			Rel  string `json:"rel"`
			Type string `json:"type"`
			Href string `json:"href"`
		}
		_ = json.Unmarshal(value, &links)
		for _, link := range links {
			if strings.EqualFold(link.Rel, "next") && (p.next == "" || strings.Contains(link.Type, "geo+json")) {
				p.next = link.Href
			}
		}
	case "numberMatched":
		p.matched, _ = strconv.Atoi(string(value))
	case "numberReturned":
		p.returned, _ = strconv.Atoi(string(value))
	}
}

func (p *page) hasNext() bool { return p.exceeded || p.next != "" }

func (p *page) checkWhole() error {
	var sign string
	switch {
	case p.exceeded:
		sign = "exceededTransferLimit"
	case p.matched > 0 && p.returned == p.matched: // some servers link onward from a page that has everything
		return nil
	case p.next != "":
		sign = `a "next" link`
	case p.returned > 0 && p.returned < p.matched:
		sign = fmt.Sprintf("numberMatched is %d and numberReturned %d", p.matched, p.returned)
	default:
		return nil
	}
	return fmt.Errorf("it is one page of a longer answer (%s); export the whole layer, "+
		"or list the query's URL under zones, and gnssd fetches every page", sign)
}

// pageText is a page as it was downloaded.
type pageText struct {
	page
	crs      jsontext.Value
	features []byte // without the brackets
	count    int
}

// readPage gives nil for what is no collection of features.
func readPage(text []byte) *pageText {
	var p pageText
	found := false
	d := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimPrefix(text, []byte("\ufeff"))))
	if d.PeekKind() != '{' {
		return nil
	}
	err := eachMember(d, func(key string) error {
		if key == "features" && d.PeekKind() == '[' {
			found = true
			return eachItem(d, func() error {
				feature, err := d.ReadValue()
				p.features, p.count = append(append(p.features, ','), feature...), p.count+1
				return err
			})
		}
		value, err := d.ReadValue()
		if p.note(key, value); key == "crs" {
			p.crs = value.Clone()
		}
		return err
	})
	if err != nil || !found {
		return nil
	}
	return &p
}

// allPages follows the first answer to the last page, and joins them as one collection. That has no validators, since
// those of the first page say nothing of the others.
func (f *fetch) allPages(first *download, source string, at *url.URL) (*download, error) {
	p := readPage(first.text)
	switch {
	case p == nil || !p.hasNext() && p.checkWhole() == nil:
		return first, nil
	case !p.hasNext():
		return nil, badLayer{fmt.Errorf("the server gives %d of %d features and no link to the rest; "+
			"raise the limit in the URL, or export the whole layer to a file", p.returned, p.matched)}
	}
	origin, _ := url.Parse(source) // it has been asked
	hosts := [...]string{hostOf(origin), hostOf(at)}
	crs, matched, count := p.crs, p.matched, 0
	var features []byte
	seen := map[string]bool{}
	for number := 2; ; number++ {
		digest := shortHash(string(p.features))
		if seen[digest] {
			return nil, badLayer{errors.New("the server gives the same page again; export the whole layer to a file")}
		}
		seen[digest] = true
		features, count = append(features, p.features...), count+p.count
		if p.count == 0 && !p.exceeded || !p.hasNext() {
			break
		}
		next, err := p.nextURL(at)
		if err != nil || next.Scheme != "https" || hostOf(next) != hosts[0] && hostOf(next) != hosts[1] {
			return nil, badLayer{errors.New("the next page is not on the same https host; export the whole layer to a file")}
		}
		if next.User == nil && hostOf(next) == hosts[0] {
			next.User = origin.User
		}
		var got *download
		if got, at, err = f.get(next.String(), nil); err != nil {
			return nil, fmt.Errorf("page %d: %w", number, err)
		}
		if p = readPage(got.text); p == nil {
			return nil, fmt.Errorf("page %d is not a whole GeoJSON FeatureCollection; check the server", number)
		}
		if p.count > 0 && p.matched > 0 && matched > 0 && p.matched != matched {
			return nil, errors.New("the layer changed between its pages; it will be asked for again")
		}
	}
	if count < matched {
		return nil, fmt.Errorf("its pages hold only %d of %d features; check the server", count, matched)
	}
	if crs == nil {
		crs = jsontext.Value("null")
	}
	features = bytes.TrimPrefix(features, []byte(","))
	return &download{text: fmt.Appendf(nil, `{"type":"FeatureCollection","crs":%s,"features":[%s]}`, []byte(crs), features)}, nil
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Host), ":443") }

// nextURL follows the link or, for ArcGIS, which gives none, moves the query's offset on.
func (p *pageText) nextURL(at *url.URL) (*url.URL, error) {
	if p.next != "" {
		return at.Parse(p.next)
	}
	const key = "resultOffset"
	next, offset := *at, 0
	var kept []string
	for pair := range strings.SplitSeq(at.RawQuery, "&") { // as they were written, which parsing would not keep
		if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(name, key) {
			offset, _ = strconv.Atoi(value)
		} else if pair != "" {
			kept = append(kept, pair)
		}
	}
	next.RawQuery = strings.Join(append(kept, key+"="+strconv.Itoa(offset+p.count)), "&")
	return &next, nil
}
