package carousel

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
)

// The limits of the format.
const (
	// MaxFileSize is what 65,536 blocks hold, less a file's header.
	MaxFileSize = maxModuleSize - fileOverhead

	maxModuleSize = dsmcc.MaxBlocks * dsmcc.MaxBlockSize
	fileOverhead  = 44
	maxNameSize   = 254
	maxBindings   = 0xFFFF
	maxEventNames = 0xFF
	maxModuleID   = 0xFFEF
	maxPathSize   = 4096 // our own limit: no receiver's file system takes more
)

// object is a file or directory to be packed into a module.
type object struct {
	File
	kind     biop.Kind
	children []*object // by name
	size     int       // of its message
	key      uint32
	module   *module
	digest   uint64 // of Data
}

func (o *object) name() string { return o.Path[strings.LastIndexByte(o.Path, '/')+1:] }

func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 0)] }

// tree holds the objects by path. The root's is empty.
type tree map[string]*object

func newTree(files []File, c Config) (tree, error) {
	t := tree{"": {kind: biop.Gateway}}
	for _, file := range files {
		if err := file.validate(c); err != nil {
			return nil, err
		}
		if err := t.add(file); err != nil {
			return nil, err
		}
	}
	for _, o := range t.sorted() {
		if len(o.children) > maxBindings {
			return nil, treeErrorf(o.Path, "%d entries, and a directory holds at most %d: spread them over subdirectories", len(o.children), maxBindings)
		}
		slices.SortFunc(o.children, byPath)
	}
	return t, nil
}

func byPath(a, b *object) int { return cmp.Compare(a.Path, b.Path) }

func (t tree) sorted() []*object { return slices.SortedFunc(maps.Values(t), byPath) }

func (t tree) add(file File) error {
	o := &object{File: file, kind: file.kind()}
	o.Alone = file.Alone || file.Source != nil || file.Dense || file.Interval > 0 || file.Share > 0
	if file.Dir {
		o.File = File{Path: file.Path, Dir: true}
	}
	if other, taken := t[o.Path]; taken {
		switch {
		case other.Dir && o.Dir:
			return nil
		case other.Dir || o.Dir:
			return treeErrorf(o.Path, "both a file and a directory: rename one")
		}
		return treeErrorf(o.Path, "listed twice: rename one")
	}
	parent := parentOf(o.Path)
	if parent != "" {
		if err := t.add(File{Path: parent, Dir: true}); err != nil {
			return err
		}
	}
	t[o.Path] = o
	t[parent].children = append(t[parent].children, o)
	// A receiver needs the directories above a file, so they repeat as often as it does.
	for path := o.Path; o.Interval > 0 && path != ""; {
		path = parentOf(path)
		t[path].Interval = min(cmp.Or(t[path].Interval, o.Interval), o.Interval)
	}
	return nil
}

func (f File) kind() biop.Kind {
	switch {
	case f.Dir:
		return biop.Directory
	case len(f.Events) > 0:
		return biop.StreamEvent
	}
	return biop.File
}

func (f File) validate(c Config) error {
	for name := range strings.SplitSeq(f.Path, "/") {
		if len(name) > maxNameSize {
			return treeErrorf(f.Path, "a name of %d bytes, and the limit is %d: shorten it", len(name), maxNameSize)
		}
	}
	switch {
	case !usablePath(f.Path):
		return &TreeError{f.Path, `not a plain relative path: leave out ".", "..", NULs and spare slashes`}
	case len(f.Path) > maxPathSize:
		return treeErrorf(f.Path, "a path of %d bytes, and the limit is %d: shorten it", len(f.Path), maxPathSize)
	case f.Source != nil && (f.Source.Load == nil || f.Source.Size < 0 || f.Data != nil):
		return treeErrorf(f.Path, "a Source needs a Size and a Load function, and no Data beside it")
	case f.isStreamed() && f.Interval > 0:
		return treeErrorf(f.Path, "a streamed file cannot have an interval")
	case f.contentSize() > MaxFileSize:
		return tooLarge(f.Path, int64(f.contentSize()))
	case f.kind() != biop.File && (len(f.Data) > 0 || f.Source != nil):
		return treeErrorf(f.Path, "only a plain file has data")
	case f.Interval < 0:
		return treeErrorf(f.Path, "an interval of %v: give 0 or more", f.Interval)
	case len(f.Events) > 0 && !c.Events:
		return treeErrorf(f.Path, "a StreamEvent object needs an event stream: turn events on")
	}
	return cmp.Or(checkShare(f.Path, f.Share), f.validateEvents())
}

func (f File) validateEvents() error {
	if len(f.Events) > maxEventNames {
		return treeErrorf(f.Path, "%d events, and an object holds at most %d: split it", len(f.Events), maxEventNames)
	}
	for i, event := range f.Events {
		switch {
		case event.Name == "" || len(event.Name) > maxNameSize || strings.ContainsRune(event.Name, 0):
			return treeErrorf(f.Path, "event name %q: give 1 to %d bytes without a NUL", event.Name, maxNameSize)
		case event.ID == 0 || event.ID > dsmcc.MaxEventID:
			return treeErrorf(f.Path, "event %q has id %d: give 1 to %d", event.Name, event.ID, dsmcc.MaxEventID)
		case slices.ContainsFunc(f.Events[:i], func(other EventName) bool { return other.Name == event.Name }):
			return treeErrorf(f.Path, "event %q is listed twice: rename one", event.Name)
		}
	}
	return nil
}

// usablePath is fs.ValidPath for names in any encoding, and without the root.
func usablePath(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." {
			return false
		}
	}
	return !strings.ContainsRune(path, 0)
}

func tooLarge(path string, size int64) error {
	return treeErrorf(path, "%d bytes, and a module of %d blocks holds a file of at most %d: split it", size, dsmcc.MaxBlocks, MaxFileSize)
}

func checkShare(path string, share float64) error {
	if share >= 0 && share <= 1 {
		return nil
	}
	return treeErrorf(path, "a share of %v: give 0 to 1", share)
}
