package format

import (
	"bytes"
	"fmt"
	"slices"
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
	case "numberMatched", "totalFeatures":
		total, _ := strconv.Atoi(scalarText(value))
		p.Matched = max(p.Matched, total)
	}
}

// HasNext reports whether the server offers another page.
func (p *Paging) HasNext() bool { return p.Exceeded || p.Next != "" }

// checkWhole refuses a collection of so many features if it is only a part of its layer.
func (p *Paging) checkWhole(features int) error {
	var sign string
	switch {
	case p.Exceeded:
		sign = "exceededTransferLimit"
	case p.Matched > 0 && features >= p.Matched: // some servers link onward from a page that has everything
		return nil
	case p.Next != "":
		sign = `a "next" link`
	case features < p.Matched:
		sign = fmt.Sprintf("%d features, where its numberMatched or totalFeatures is %d", features, p.Matched)
	default:
		return nil
	}
	return fmt.Errorf("it is one page of a longer answer (%s); export the whole layer, "+
		"or list the query's URL under zones, and gnssd fetches every page", sign)
}

// A Page is one answer of a server that gives a FeatureCollection in parts.
type Page struct {
	Paging
	Features [][]byte // the text of each
	crs      jsontext.Value
}

// ReadPage returns nil if the text is not a whole collection of features. The page refers to the text.
func ReadPage(text []byte) *Page {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	d := jsontext.NewDecoder(bytes.NewBuffer(text))
	if d.PeekKind() != '{' {
		return nil
	}
	var p Page
	hasFeatures := false
	err := eachMember(d, func(key string) error {
		if key == "features" && d.PeekKind() == '[' {
			hasFeatures = true
			return eachItem(d, func() error {
				feature, err := d.ReadValue()
				end := int(d.InputOffset())
				p.Features = append(p.Features, text[end-len(feature):end])
				return err
			})
		}
		value, err := d.ReadValue()
		p.note(key, value)
		if key == "crs" {
			p.crs = value.Clone()
		}
		return err
	})
	if err != nil || !hasFeatures || len(bytes.TrimSpace(text[d.InputOffset():])) > 0 {
		return nil
	}
	return &p
}

// HasID reports whether the text of a feature has an id.
func HasID(feature []byte) bool {
	var members struct {
		ID jsontext.Value `json:"id"`
	}
	err := json.Unmarshal(feature, &members)
	return err == nil && scalarText(members.ID) != ""
}

// Collection returns the features as a FeatureCollection. It leaves out what differs between two answers for the same
// zones: a timeStamp, links and passing ids.
func (p *Page) Collection() []byte {
	text := []byte(`{"type":"FeatureCollection",`)
	if p.crs != nil {
		text = fmt.Appendf(text, `"crs":%s,`, []byte(p.crs))
	}
	text = slices.Concat(text, []byte(`"features":[`), bytes.Join(p.Features, []byte(",")), []byte("]}"))
	return passingIDMember.ReplaceAllLiteral(text, []byte(`"id":null`))
}
