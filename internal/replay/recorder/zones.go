package recorder

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/spatial"
)

// Each set of zones that a segment met is copied beside it, so that a later edit does not rewrite the past.
// A copy is gzipped JSON: a line with the layers that had yet to load, then a line for each zone.

const copySuffix = ".zones.gz"

var copyName = regexp.MustCompile(`^([0-9a-f]{16})\.zones\.gz$`)

// IsZonesCopy reports whether a file of this name is a copy of the zones.
func IsZonesCopy(name string) bool { return copyName.MatchString(name) }

// A fingerprint is two hashes in hex: of the zones as their files give them, and of the limits that are read from
// their properties only while a consumer asks for those events.
const zonesHashLen, limitsHashLen = 12, 4

// Fingerprint is the same for two indexes if they give the same events.
func Fingerprint(index *spatial.Index) string {
	zones, awaited := index.Contents()
	zones = slices.Clone(zones)
	zonesHash, limitsHash := sha256.New(), sha256.New()
	for i := range zones {
		fmt.Fprintln(limitsHash, zones[i].ApproachM, zones[i].SpeedLimitMPS)
		zones[i].ApproachM, zones[i].SpeedLimitMPS = 0, 0
	}
	_ = encodeZones(zonesHash, zones, awaited) // a hash takes anything, and an index holds only finite numbers
	return hex.EncodeToString(zonesHash.Sum(nil))[:zonesHashLen] + hex.EncodeToString(limitsHash.Sum(nil))[:limitsHashLen]
}

// SameZones reports whether two fingerprints are of the same zones, whichever of their properties were read.
func SameZones(a, b string) bool {
	return len(a) > zonesHashLen && strings.HasPrefix(b, a[:zonesHashLen])
}

func encodeZones(w io.Writer, zones []spatial.Zone, awaited []string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // properties must come back byte for byte
	err := encoder.Encode(append([]string{}, awaited...))
	for i := 0; i < len(zones) && err == nil; i++ {
		err = encoder.Encode(storeZone(zones[i]))
	}
	return err
}

// copyZones keeps the zones in force, unless they are kept already or would take over half of the bound.
func (f *folder) copyZones() error {
	if _, kept := f.copies[f.fingerprint]; kept {
		return nil
	}
	var zipped bytes.Buffer
	zones, awaited := f.index.Contents()
	f.zip.Reset(&zipped)
	if err := errors.Join(encodeZones(f.zip, zones, awaited), f.zip.Close()); err != nil {
		return err
	}
	size := int64(zipped.Len())
	if size > f.maxBytes/2 {
		f.copies[f.fingerprint] = 0 // so that each segment does not try again
		return nil
	}
	if err := f.makeRoom(onDisk(size)); err != nil {
		return err
	}
	partial := filepath.Join(f.path, ".partial"+copySuffix)
	defer os.Remove(partial)
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	_, err = zipped.WriteTo(file)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial, filepath.Join(f.path, f.fingerprint+copySuffix)); err != nil {
		return err
	}
	f.copies[f.fingerprint] = size
	f.used += onDisk(size)
	return nil
}

// ReadZones returns the zones of this fingerprint from a recorder's folder.
func ReadZones(dir, fingerprint string) (*spatial.Index, error) {
	name := fingerprint + copySuffix
	if !IsZonesCopy(name) {
		return nil, fmt.Errorf("%q is no fingerprint of zones", fingerprint)
	}
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	index, err := decodeZones(bufio.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", file.Name(), err)
	}
	return index, nil
}

func decodeZones(r io.Reader) (*spatial.Index, error) {
	zip, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(zip)
	var awaited []string
	var zones []spatial.Zone
	for err = decoder.Decode(&awaited); err == nil; {
		var stored storedZone
		if err = decoder.Decode(&stored); err == nil {
			zones = append(zones, stored.zone())
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return spatial.NewIndex(zones, awaited...)
}
