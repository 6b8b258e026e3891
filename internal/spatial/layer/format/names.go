package layer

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

// name gives each zone its name, and makes the features that share one agree.
func (p *parsed) name(labels []label) error {
	dropSharedIDs(labels)
	// Names that people gave come first, so that a position or a number never takes one.
	firsts := make(map[string]int, len(labels)) // the first feature of each name
	shares := map[string]sharing{}
	var unnamed []int
	for i, l := range labels {
		name := cmp.Or(l.id, l.name)
		if len(name) > maxNameBytes {
			return l.explain(fmt.Errorf("the name is longer than %d bytes; give the feature a short id", maxNameBytes))
		}
		first, seen := firsts[name]
		if name == "" {
			unnamed = append(unnamed, i)
			continue
		}
		p.zones[i].Name = p.summary.Name + "/" + name
		if !seen {
			firsts[name] = i
			continue
		}
		share, known := shares[name]
		if !known {
			share = sharing{features: 1, numbered: placeholder().MatchString(name)}
		}
		share.features++
		shares[name] = share
		if share.numbered {
			unnamed = append(unnamed, i)
		} else if err := merge(&p.zones[first], &p.zones[i]); err != nil {
			return l.explain(err)
		}
	}

	numbers := map[string]int{} // the last that was put after each name
	for _, i := range unnamed {
		stem := cmp.Or(labels[i].id, labels[i].name, strconv.Itoa(labels[i].position))
		name := stem
		for _, taken := firsts[name]; taken; _, taken = firsts[name] {
			numbers[stem] = max(numbers[stem], 1) + 1
			name = stem + "#" + strconv.Itoa(numbers[stem])
		}
		firsts[name], p.zones[i].Name = i, p.summary.Name+"/"+name
	}
	for i, l := range labels {
		if name := cmp.Or(l.id, l.name); len(shares) > 0 && shares[name].isMerged() {
			p.zones[i].ApproachM = p.zones[firsts[name]].ApproachM
		}
	}
	p.summary.Zones = len(firsts)
	p.summary.noteShared(shares)
	return nil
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
	default:
		first.MarginM = cmp.Or(first.MarginM, later.MarginM)
		first.Dwell = cmp.Or(first.Dwell, later.Dwell)
		first.ApproachM = cmp.Or(first.ApproachM, later.ApproachM)
		return nil
	}
	return fmt.Errorf("features of this name disagree on %s; give them one value, or different names", key)
}

func (s *Summary) noteSkipped(skipped []label) {
	slices.SortFunc(skipped, func(a, b label) int { return cmp.Compare(a.position, b.position) })
	if len(skipped) > 0 {
		s.Notes = append(s.Notes, "skipped, with no area and no radius_m: "+someOf(skipped))
	}
}

func (s *Summary) noteShared(shares map[string]sharing) {
	var merged, numbered []string
	for name, share := range shares {
		if text := fmt.Sprintf("%.80q (%d features)", name, share.features); share.numbered {
			numbered = append(numbered, text)
		} else {
			merged = append(merged, text)
		}
	}
	slices.Sort(merged)
	slices.Sort(numbered)
	if len(merged) > 0 {
		s.Notes = append(s.Notes, "merged, one zone for each name: "+someOf(merged))
	}
	if len(numbered) > 0 {
		s.Notes = append(s.Notes, "numbered from the second on, with #2: "+someOf(numbered))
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
