package format

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// kmlReader walks a document an element at a time. It goes by local names, so that every edition of KML reads alike.
type kmlReader struct {
	stream  *xml.Decoder
	builder *builder
	guard   tokenGuard
	depth   int
	links   int // NetworkLinks, which are never followed
}

func readKML(content *io.SectionReader, b *builder) error {
	r := kmlReader{builder: b}
	if err := r.document(fromStart(content)); err != nil {
		return err
	}
	return r.checkLinks()
}

// readKMZ reads every KML file in the archive: GDAL keeps the placemarks in files that doc.kml only links to.
func readKMZ(content *io.SectionReader, b *builder) error {
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return errors.New("not a whole KMZ archive; if it is not still being written, save it again")
	}
	var files []*zip.File
	var unpacked uint64
	for _, file := range archive.File {
		if name := path.Base(file.Name); KindOf(name) == KML && IsMapFile(name) {
			files = append(files, file)
			unpacked += min(file.UncompressedSize64, maxFileBytes+1) // archive/zip holds a file to the size it declares
		}
	}
	switch {
	case len(files) == 0:
		return errors.New("the archive holds no .kml file; save the layer again as KMZ")
	case unpacked > maxFileBytes:
		return fmt.Errorf("it unpacks to more than the limit of %d MiB; %s", maxFileBytes>>20, CureSize)
	}
	r := kmlReader{builder: b}
	// A file may be longer than it declares. Finding that out while parsing could take four times the limit in memory.
	for _, read := range []func(io.Reader) error{checkUnpacks, r.document} {
		for _, file := range files {
			if err := unpack(file, read); err != nil {
				return fmt.Errorf("%.80q: %w", file.Name, err)
			}
		}
	}
	return r.checkLinks()
}

func unpack(file *zip.File, read func(io.Reader) error) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return read(content)
}

func checkUnpacks(content io.Reader) error {
	if _, err := io.Copy(io.Discard, content); err != nil {
		return fmt.Errorf("it is damaged, or unpacks to more than it declares (%w); save the layer again, within the limit of %d MiB",
			err, maxFileBytes>>20)
	}
	return nil
}

func (r *kmlReader) checkLinks() error {
	if r.links > 0 && len(r.builder.zones)+len(r.builder.skipped) == 0 {
		return errors.New("it only links to another map (NetworkLink), which gnssd does not follow; export the places themselves")
	}
	return nil
}

func (r *kmlReader) document(content io.Reader) error {
	r.guard = tokenGuard{Reader: asText(content)}
	r.stream = xml.NewDecoder(&r.guard)
	r.stream.CharsetReader = fromCharset
	found := false
	err := r.children(func(root xml.StartElement) error {
		found = true
		switch root.Name.Local {
		case "kml", "Document", "Folder", "Placemark":
			return r.container(root)
		}
		return fmt.Errorf("not KML: it starts with <%.40s>; save it as KML, or give it the extension of its format", root.Name.Local)
	})
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return explainXML(syntax)
	}
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case !found:
		return errors.New("not KML: it holds no XML element; save it as KML, or give it the extension of its format")
	}
	return nil
}

func explainXML(err *xml.SyntaxError) error {
	cure := "mend it, or save the layer again"
	switch {
	case strings.HasPrefix(err.Msg, "unexpected EOF"):
		return errCutShort
	case strings.Contains(err.Msg, "character entity"):
		return fmt.Errorf("line %d: a bare & is not XML; write it as &amp;", err.Line)
	case strings.Contains(err.Msg, "UTF-8"):
		cure = "save it as KML in UTF-8"
	case strings.Contains(err.Msg, "expected element name"):
		cure = "write a < in text as &lt;"
	}
	return fmt.Errorf("line %d: %.200s; %s", err.Line, err.Msg, cure)
}

// tokenGuard ends a token that is too long. The decoder holds each whole, several times over, and a small KMZ can
// unpack to one that would take all of a gateway's memory.
type tokenGuard struct {
	io.Reader
	bytes int // since the token began
}

func (g *tokenGuard) Read(p []byte) (int, error) {
	if g.bytes > maxKMLTextBytes {
		return 0, fmt.Errorf("one element has more than %d MiB of text; %s", maxKMLTextBytes>>20, CureSize)
	}
	n, err := g.Reader.Read(p)
	g.bytes += n
	return n, err
}

func fromCharset(label string, text io.Reader) (io.Reader, error) {
	switch strings.ToLower(label) {
	case "utf8", "us-ascii", "utf-16": // asText has dealt with UTF-16
		return text, nil
	case "iso-8859-1", "windows-1252":
		return charmap.Windows1252.NewDecoder().Reader(text), nil
	}
	return nil, errors.New("save it in UTF-8")
}

// container finds the placemarks in an element, however deep in folders they lie.
func (r *kmlReader) container(element xml.StartElement) error {
	switch element.Name.Local {
	case "Placemark":
		f, err := r.placemark(element)
		if err != nil {
			return err
		}
		return r.builder.add(&f)
	case "NetworkLink":
		r.links++
	}
	return r.children(r.container)
}

// children reads to the end of the open element. For each child it calls read, which must read to the child's end.
func (r *kmlReader) children(read func(xml.StartElement) error) error {
	return r.content(read, func(xml.CharData) {})
}

// content is like children, and also hands over the text that lies between the children.
func (r *kmlReader) content(read func(xml.StartElement) error, text func(xml.CharData)) error {
	if r.depth > maxNesting {
		return errNesting
	}
	r.depth++
	defer func() { r.depth-- }()
	for {
		r.guard.bytes = 0
		token, err := r.stream.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = read(token)
		case xml.CharData:
			text(token)
		case xml.EndElement:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *kmlReader) skip(xml.StartElement) error { return r.children(r.skip) }

// text reads the open element's text, with that of any markup in it.
func (r *kmlReader) text() (string, error) {
	var text strings.Builder
	var gather func(xml.StartElement) error
	gather = func(xml.StartElement) error {
		return r.content(gather, func(data xml.CharData) { text.Write(data) })
	}
	err := gather(xml.StartElement{})
	return strings.TrimSpace(text.String()), err
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}
