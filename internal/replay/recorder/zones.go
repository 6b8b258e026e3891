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
	"github.com/gnssd/gnssd/internal/system/durable"
)

// The zones that were in force during a segment are copied beside it, so that a later edit does not rewrite the past.
// A copy is gzipped JSON: a line with the layers that had yet to load, then a line for each zone.

const (
	copySuffix = ".zones.gz"
	// copyDraft is the name of a copy until it is whole.
	copyDraft = ".partial" + copySuffix
)

var copyName = regexp.MustCompile(`^([0-9a-f]{16})\.zones\.gz$`)

// IsZonesCopy reports whether a file of this name is a copy of the zones.
func IsZonesCopy(name string) bool { return copyName.MatchString(name) }

// A fingerprint is two hashes in hex: of the zones as their files give them, and of the limits that are read from
// their properties only while a consumer asks for those events.
const (
	zonesHashLen  = 12
	limitsHashLen = 4
)

// Fingerprint is the same for two indexes if they give the same events.
func Fingerprint(index *spatial.Index) string {
	zones, awaited := index.Contents()
	zones = slices.Clone(zones)
	zonesHash := sha256.New()
	limitsHash := sha256.New()
	for i := range zones {
		fmt.Fprintln(limitsHash, zones[i].ApproachM, zones[i].SpeedLimitMPS)
		if zones[i].Watch != 0 { // Recordings have fingerprints from before there was a watch.
			fmt.Fprintln(limitsHash, zones[i].Watch)
		}
		zones[i].Watch = 0
		zones[i].ApproachM = 0
		zones[i].SpeedLimitMPS = 0
	}
	_ = encodeZones(zonesHash, zones, awaited) // A hash takes anything, and an index holds only finite numbers.
	return hex.EncodeToString(zonesHash.Sum(nil))[:zonesHashLen] + hex.EncodeToString(limitsHash.Sum(nil))[:limitsHashLen]
}

// SameZones reports whether two fingerprints are of the same zones, whichever of their properties were read.
func SameZones(a, b string) bool {
	return len(a) > zonesHashLen && strings.HasPrefix(b, a[:zonesHashLen])
}

func encodeZones(w io.Writer, zones []spatial.Zone, awaited []string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // Properties must come back byte for byte.
	if awaited == nil {
		awaited = []string{} // The format has [] here, never null.
	}
	if err := encoder.Encode(awaited); err != nil {
		return err
	}
	for _, zone := range zones {
		if err := encoder.Encode(storeZone(zone)); err != nil {
			return err
		}
	}
	return nil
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
		f.copies[f.fingerprint] = 0 // This keeps each later batch from trying again.
		return nil
	}
	if err := f.makeRoom(onDisk(size)); err != nil {
		return err
	}
	disk := durable.Folder{Path: f.path, FileMode: fileMode}
	if err := durable.WriteFile(disk, copyDraft, f.fingerprint+copySuffix, zipped.Bytes()); err != nil {
		return err
	}
	f.copies[f.fingerprint] = size
	f.used += onDisk(size)
	return nil
}

// HasZones reports whether the recording in dir has a copy of the zones of this fingerprint.
func HasZones(dir, fingerprint string) bool {
	_, err := os.Stat(filepath.Join(dir, fingerprint+copySuffix))
	return err == nil
}

// ReadZones returns the zones of this fingerprint from the recording in dir.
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
	if err := decoder.Decode(&awaited); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var zones []spatial.Zone
	for {
		var stored storedZone
		err := decoder.Decode(&stored)
		if errors.Is(err, io.EOF) {
			return spatial.NewIndex(zones, awaited...)
		}
		if err != nil {
			return nil, err
		}
		zones = append(zones, stored.zone())
	}
}
