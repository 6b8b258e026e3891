package page

import "testing"

// Browser lends the browser to the tests that play a whole replay. Those are in another package, as replay imports this.
type Browser struct{ b *browser }

func NewBrowser(t *testing.T) Browser { return Browser{newBrowser(t)} }

func (b Browser) Run(name string, test func(*testing.T)) { b.b.run(name, test) }
func (b Browser) Open(path string)                       { b.b.open("file://" + path) }
func (b Browser) Click(selector string)                  { b.b.click(selector) }
func (b Browser) AwaitText(selector, text string)        { b.b.awaitText(selector, text) }
func (b Browser) CheckLegible(width int)                 { b.b.checkLegible(width) }
func (b Browser) Eval(format string, args ...any) string { return b.b.eval(format, args...) }

// Print returns the page as a PDF.
func (b Browser) Print() []byte {
	var pdf struct{ Data []byte }
	b.b.call("Page.printToPDF", params{}, &pdf)
	return pdf.Data
}
