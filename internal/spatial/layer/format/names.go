package format

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gnssd/gnssd/internal/spatial"
)

// placeholder matches what editors call a shape until it is given a name, in the languages that they speak.
var placeholder = sync.OnceValue(func() *regexp.Regexp {
	const (
		untitled = `untitled|unnamed|no ?name|unbenannt\pL*|ohne (titel|namen)|sans (titre|nom)|s(in|em) (t[ií]tulo|nombre|nome)|` +
			`senza (titolo|nome)|naamlo(os|ze)|zonder titel|namnlös\pL*|u[td]en (navn|tittel|titel)|unavngive[nt]|nimetön|` +
			`névtelen|bez (tytułu|nazwy|názvu)|fără titlu|başlıksız|adsız|tanpa (judul|nama)|без (названия|имени|назви)|χωρίς τίτλο`
		unspaced = `無題|无标题|未命名|제목 ?없[는음]`
		shapes   = `pol[yií]go+n[eo]?|placemark|point|marker|shape|circle|rectangle|feature`
	)
	return regexp.MustCompile(`(?i)(^|\PL)(` + untitled + `)(\PL|$)|` + unspaced +
		`|^(new )?((` + shapes + `)( \d+)?|(polygon|circle|line|path)( measure)?|<?null>?)$`)
})

// nameZones gives each zone its name, and makes the features that share one agree.
func (layer *Layer) nameZones(labels []label) error {
	dropSharedIDs(labels)
	n := naming{layer: layer, labels: labels, firsts: make(map[string]int, len(labels)), shares: map[string]sharing{}}
	// Names that people gave come first, so that a position or a number never takes one.
	unnamed, err := n.useGivenNames()
	if err != nil {
		return err
	}
	n.makeUpNames(unnamed)
	n.shareApproaches()
	layer.Names = len(n.firsts)
	layer.noteShared(n.shares)
	return nil
}

// A naming is the work of naming one layer's zones. A feature goes by its index in labels and in the layer's zones.
type naming struct {
	layer  *Layer
	labels []label
	firsts map[string]int     // the first feature of each name
	shares map[string]sharing // for each name that several features have
}

func (n *naming) call(feature int, name string) {
	n.layer.Zones[feature].Name = n.layer.Name + "/" + name
}

func (n *naming) isTaken(name string) bool {
	_, taken := n.firsts[name]
	return taken
}

// useGivenNames returns the features that are left: those with no name, and those that repeat a placeholder.
func (n *naming) useGivenNames() (unnamed []int, err error) {
	for i, l := range n.labels {
		name := l.given()
		if len(name) > maxNameBytes {
			return nil, l.explain(fmt.Errorf("the name is longer than %d bytes; give the feature a short id", maxNameBytes))
		}
		if name == "" {
			unnamed = append(unnamed, i)
			continue
		}
		n.call(i, name)
		first, seen := n.firsts[name]
		if !seen {
			n.firsts[name] = i
			continue
		}
		share, known := n.shares[name]
		if !known {
			share = sharing{features: 1, numbered: placeholder().MatchString(name)}
		}
		share.features++
		n.shares[name] = share
		if share.numbered {
			unnamed = append(unnamed, i)
		} else if err := merge(&n.layer.Zones[first], &n.layer.Zones[i]); err != nil {
			return nil, l.explain(err)
		}
	}
	return unnamed, nil
}

// makeUpNames calls each feature by its placeholder or its position, with #2, #3 and so on after one that is taken.
func (n *naming) makeUpNames(features []int) {
	numbers := map[string]int{} // the last that was put after each stem
	for _, i := range features {
		stem := cmp.Or(n.labels[i].given(), strconv.Itoa(n.labels[i].position))
		name := stem
		for n.isTaken(name) {
			numbers[stem] = max(numbers[stem], 1) + 1
			name = stem + "#" + strconv.Itoa(numbers[stem])
		}
		n.firsts[name] = i
		n.call(i, name)
	}
}

// shareApproaches gives every part of a merged zone the approach_m that merge has gathered in the first.
func (n *naming) shareApproaches() {
	for i, l := range n.labels {
		if name := l.given(); n.shares[name].isMerged() {
			n.layer.Zones[i].ApproachM = n.layer.Zones[n.firsts[name]].ApproachM
		}
	}
}

// sharing says what became of the features that have one name.
type sharing struct {
	features int
	numbered bool
}

func (s sharing) isMerged() bool { return s.features > 1 && !s.numbered }

// dropSharedIDs takes away each id that features with different names share, such as the 0 of an unused column.
func dropSharedIDs(labels []label) {
	names := map[string]string{} // the first that came with each id
	shared := map[string]bool{}
	for _, l := range labels {
		if l.id == "" || l.name == "" || shared[l.id] {
			continue
		}
		if name, seen := names[l.id]; !seen {
			names[l.id] = l.name
		} else if name != l.name || placeholder().MatchString(name) {
			shared[l.id] = true
		}
	}
	for i := range labels {
		if shared[labels[i].id] {
			labels[i].id = ""
		}
	}
}

// merge gives a zone's first feature the settings of a later one.
func merge(first, later *spatial.Zone) error {
	var key string
	switch {
	case first.MarginM != nil && later.MarginM != nil && *first.MarginM != *later.MarginM:
		key = "margin_m"
	case first.Dwell != 0 && later.Dwell != 0 && first.Dwell != later.Dwell:
		key = "dwell"
	case first.ApproachM != 0 && later.ApproachM != 0 && first.ApproachM != later.ApproachM:
		key = "approach_m"
	case first.Watch != 0 && later.Watch != 0 && first.Watch != later.Watch:
		key = "watch"
	case first.Cross != later.Cross:
		key = "cross"
	default:
		first.Watch = cmp.Or(first.Watch, later.Watch)
		first.MarginM = cmp.Or(first.MarginM, later.MarginM)
		first.Dwell = cmp.Or(first.Dwell, later.Dwell)
		first.ApproachM = cmp.Or(first.ApproachM, later.ApproachM)
		return nil
	}
	return fmt.Errorf("features of this name disagree on %s; give them one value, or different names", key)
}

func (layer *Layer) noteSkipped(skipped []label) {
	slices.SortFunc(skipped, func(a, b label) int { return cmp.Compare(a.position, b.position) })
	if len(skipped) > 0 {
		layer.Notes = append(layer.Notes, "skipped, for want of coordinates or of a radius_m: "+someOf(skipped))
	}
}

func (layer *Layer) noteShared(shares map[string]sharing) {
	var merged, numbered []string
	for name, share := range shares {
		text := fmt.Sprintf("%.80q (%d features)", name, share.features)
		if share.numbered {
			numbered = append(numbered, text)
		} else {
			merged = append(merged, text)
		}
	}
	slices.Sort(merged)
	slices.Sort(numbered)
	if len(merged) > 0 {
		layer.Notes = append(layer.Notes, "merged, one zone for each name: "+someOf(merged))
	}
	if len(numbered) > 0 {
		layer.Notes = append(layer.Notes, "numbered from the second on, with #2: "+someOf(numbered))
	}
}

// someOf lists the first few items, and counts the rest.
func someOf[T any](items []T) string {
	const few = 10
	var texts []string
	for _, item := range items[:min(len(items), few)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > few {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-few))
	}
	return strings.Join(texts, ", ")
}
