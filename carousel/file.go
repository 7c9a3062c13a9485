package carousel

import (
	"fmt"
	"time"
)

// File is an entry of the tree that a [Sender] broadcasts. The directories that
// lead to it are implied.
type File struct {
	// Path is relative to the root, with forward slashes.
	Path string
	// Data must not change once a Sender has it. Passing the same slice in a
	// later update tells the Sender, at no cost, that the file is unchanged.
	Data []byte
	// Source stands in for Data where a file is too large to keep in memory beside
	// its compressed form. It implies Alone.
	Source *Source
	// Dir makes the entry a directory, which only an empty one needs.
	Dir bool
	// Events makes the entry a StreamEvent object with these names.
	Events []EventName

	// Alone gives the file a module of its own, so that it neither changes
	// nor has to be received with any other. Interval and Share imply it.
	Alone bool
	// Interval repeats the file at least this often, ahead of all others, and
	// sends it at once when it changes. Such a file has no parity.
	Interval time.Duration
	// Share is the file's part of the rate, from 0 to 1. Files without one
	// take turns in what is left. See [Sender.SetShares].
	Share float64
	// Dense compresses the file at zlib's highest level, which is several times
	// slower and saves a few percent more. It implies Alone.
	Dense bool
}

// Source is the content of a file that never changes under its path. A [Sender]
// loads it when the path is new, one file at a time, and keeps only the bytes on air.
type Source struct {
	Size int
	Load func() ([]byte, error)
	// Streamed keeps nothing in memory. The file is sent uncompressed, and is loaded again, in
	// another goroutine, shortly before each turn. After three errors it misses that turn.
	Streamed bool
}

func (f File) isStreamed() bool { return f.Source != nil && f.Source.Streamed }

func (f File) loadSource() ([]byte, error) {
	data, err := f.Source.Load()
	if err != nil {
		return nil, fmt.Errorf("loading %q: %w", f.Path, err)
	}
	if len(data) != f.Source.Size {
		return nil, treeErrorf(f.Path, "its Source has a Size of %d and loads %d bytes", f.Source.Size, len(data))
	}
	return data, nil
}

func (f File) contentSize() int {
	if f.Source != nil {
		return f.Source.Size
	}
	return len(f.Data)
}

// EventName is the name under which applications subscribe to a stream event.
type EventName struct {
	Name string
	ID   uint16 // 1 to 0x3FFF
}

// TreeError reports a file that a carousel cannot carry.
type TreeError struct {
	Path   string
	Reason string // the limit, and what to do about it
}

func (e *TreeError) Error() string { return fmt.Sprintf("%q: %s", e.Path, e.Reason) }

func treeErrorf(path, format string, args ...any) error {
	if path == "" {
		path = "."
	}
	return &TreeError{path, fmt.Sprintf(format, args...)}
}
