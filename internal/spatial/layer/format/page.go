package format

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Paging is what a FeatureCollection says of being part of something longer, as ArcGIS and OGC API answers do.
type Paging struct {
	Exceeded bool   // ArcGIS has more features
	Next     string // the link to the next page
	Matched  int    // the features of all pages; 0 if it does not say
	Returned int    // the features of this page; 0 if it does not say
}

// note takes a member of the collection. One of another shape than expected says nothing.
func (p *Paging) note(key string, value jsontext.Value) {
	switch key {
	case "exceededTransferLimit":
		if value.Kind() == 't' {
			p.Exceeded = true
		}
	case "properties":
		var properties struct {
			Exceeded bool `json:"exceededTransferLimit"`
		}
		if err := json.Unmarshal(value, &properties); err == nil && properties.Exceeded {
			p.Exceeded = true
		}
	case "links":
		var links []struct {
			Rel  string `json:"rel"`
			Type string `json:"type"`
			Href string `json:"href"`
		}
		_ = json.Unmarshal(value, &links)
		for _, link := range links {
			if strings.EqualFold(link.Rel, "next") && (p.Next == "" || strings.Contains(link.Type, "geo+json")) {
				p.Next = link.Href
			}
		}
	case "numberMatched":
		p.Matched, _ = strconv.Atoi(string(value))
	case "numberReturned":
		p.Returned, _ = strconv.Atoi(string(value))
	}
}

// HasNext reports whether the server offers another page.
func (p *Paging) HasNext() bool { return p.Exceeded || p.Next != "" }

// IsShort reports whether the server counts more features than it has given here.
func (p *Paging) IsShort() bool { return p.Returned > 0 && p.Returned < p.Matched }

// checkWhole refuses a collection that is only a part of its layer.
func (p *Paging) checkWhole() error {
	var sign string
	switch {
	case p.Exceeded:
		sign = "exceededTransferLimit"
	case p.Matched > 0 && p.Returned == p.Matched: // some servers link onward from a page that has everything
		return nil
	case p.Next != "":
		sign = `a "next" link`
	case p.IsShort():
		sign = fmt.Sprintf("numberMatched is %d and numberReturned %d", p.Matched, p.Returned)
	default:
		return nil
	}
	return fmt.Errorf("it is one page of a longer answer (%s); export the whole layer, "+
		"or list the query's URL under zones, and gnssd fetches every page", sign)
}

// A Page is one answer of a server that gives a FeatureCollection in parts.
type Page struct {
	Paging
	Features []byte // their text, with a comma before each
	Count    int    // of the features
	crs      jsontext.Value
}

// ReadPage returns nil if the text is not a whole collection of features.
func ReadPage(text []byte) *Page {
	d := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimPrefix(text, []byte("\ufeff"))))
	if d.PeekKind() != '{' {
		return nil
	}
	var p Page
	hasFeatures := false
	err := eachMember(d, func(key string) error {
		if key == "features" && d.PeekKind() == '[' {
			hasFeatures = true
			return eachItem(d, func() error { return p.readFeature(d) })
		}
		value, err := d.ReadValue()
		p.note(key, value)
		if key == "crs" {
			p.crs = value.Clone()
		}
		return err
	})
	if err != nil || !hasFeatures {
		return nil
	}
	return &p
}

func (p *Page) readFeature(d *jsontext.Decoder) error {
	feature, err := d.ReadValue()
	p.Features = append(p.Features, ',')
	p.Features = append(p.Features, feature...)
	p.Count++
	return err
}

// Append adds the features of a later page.
func (p *Page) Append(later *Page) {
	p.Features = append(p.Features, later.Features...)
	p.Count += later.Count
}

// Collection returns the features as a FeatureCollection that says nothing of pages.
func (p *Page) Collection() []byte {
	crs := []byte(p.crs)
	if crs == nil {
		crs = []byte("null")
	}
	features := bytes.TrimPrefix(p.Features, []byte(","))
	return fmt.Appendf(nil, `{"type":"FeatureCollection","crs":%s,"features":[%s]}`, crs, features)
}
