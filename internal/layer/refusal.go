package layer

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

const cureSize = "simplify the zones, or keep only those of the area that this gateway works in"

var (
	errEmpty    = errors.New("the file is empty; save the layer again")
	errCutShort = errors.New("the file ends too soon; if it is not still being written, save it again")
	errNesting  = fmt.Errorf("nested more than %d deep; flatten it", maxNesting)
	errFeatures = fmt.Errorf("the layers hold more than %d features; %s", maxFeatures, cureSize)
	errVertices = fmt.Errorf("the layers hold more than %d vertices; %s", maxVertices, cureSize)
)

// A convertible is a fault that ogr2ogr cures.
type convertible struct {
	fault      string
	unknownCRS bool // the file may not say what its coordinates are
}

func (c convertible) Error() string { return c.fault }

// explainConversion adds the ogr2ogr line to an error that it cures.
func explainConversion(err error, in input) error {
	c, ok := errors.AsType[convertible](err)
	if !ok {
		return err
	}
	target := filepath.Join(filepath.Dir(in.file), in.layer+".geojson")
	if strings.EqualFold(target, filepath.Clean(in.file)) {
		target = filepath.Join(filepath.Dir(in.file), in.layer+"-wgs84.geojson")
	}
	note := ""
	if c.unknownCRS {
		note = " (add -s_srs EPSG:CODE if the file does not name its projection)"
	}
	return fmt.Errorf("%w; convert it%s with: ogr2ogr -f GeoJSON -t_srs EPSG:4326 -lco RFC7946=YES %s %s",
		err, note, shellWord(target), shellWord(in.file))
}

// shellWord quotes a path so that a line that holds it is safe to paste.
func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
	if strings.Trim(path, plain) == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// explainFileError drops the operation and the path, which the caller names, and adds the cure.
func explainFileError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w; put the layer there, or correct the path", err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; let the user that gnssd runs as read it", err)
	}
	return err
}
