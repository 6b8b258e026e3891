package main

import (
	"errors"
	"os"

	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status/page"
)

// report is the file that `replay --html` writes.
type report struct {
	*page.Report
	path string
}

// newReport fails before a long replay rather than after it, and leaves an existing report as it is.
func newReport(path, title string) (*report, error) {
	_, missing := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	err = file.Close()
	if missing != nil {
		// A replay that fails must not leave an empty report.
		err = errors.Join(err, os.Remove(path))
	}
	return &report{page.NewReport(title), path}, err
}

func (r *report) write(index *spatial.Index, distanceM float64) error {
	file, err := os.Create(r.path)
	if err != nil {
		return err
	}
	return errors.Join(r.WriteHTML(file, index, distanceM), file.Close())
}
