package format

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// passingID is the pattern of the id that GeoServer makes up, anew for each answer, where a table has no primary key.
const passingID = `(?:[^"\\]*\.)?fid--?[0-9a-f]+_[0-9a-f]+_-?[0-9a-f]+`

var (
	wholePassingID  = regexp.MustCompile(`^` + passingID + `$`)
	passingIDMember = regexp.MustCompile(`"id"\s*:\s*"` + passingID + `"`)
)

// lastingID returns "" for an id that is no identity.
func lastingID(id string) string {
	if strings.Contains(id, "fid-") && wholePassingID.MatchString(id) {
		return ""
	}
	return id
}

// identity returns what a GeoJSON feature keeps from one edition to the next, or "". For a drone zone of ED-318 that is
// its identifier, whatever id the publisher's software gives it.
func (f *feature) identity() string {
	if !bytes.Contains(f.properties, []byte(`"identifier"`)) {
		return lastingID(f.id)
	}
	var zone struct {
		Identifier jsontext.Value `json:"identifier"`
		Name       jsontext.Value `json:"name"`
		Variant    jsontext.Value `json:"variant"`
		Authority  jsontext.Value `json:"zoneAuthority"`
	}
	_ = json.Unmarshal(f.properties, &zone) // the builder reports properties that are no object
	if zone.Variant == nil && zone.Authority == nil && zone.Name.Kind() != '[' {
		return lastingID(f.id)
	}
	return cmp.Or(scalarText(zone.Identifier), lastingID(f.id))
}
