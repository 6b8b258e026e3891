package status

// Recorder is what keeps the receiver's bytes on disk.
type Recorder struct {
	Failure      string `json:"failure,omitempty"` // why nothing can be written at present
	DiskBytes    int64  `json:"disk_bytes"`
	MaxBytes     int64  `json:"max_bytes"`
	Bytes        uint64 `json:"bytes"`         // of the receiver's, recorded since the start
	DroppedBytes uint64 `json:"dropped_bytes"` // of the receiver's, that could not be recorded
	// DeletedForDisk counts the files that were deleted within MaxBytes, because the disk was nearly full.
	DeletedForDisk uint64 `json:"deleted_for_disk"`
}
