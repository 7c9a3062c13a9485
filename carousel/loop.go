package carousel

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/internal/field"
)

// sectionLoop is a series of sections that is sent over and over: a module, a group's parity, or signalling.
type sectionLoop struct {
	count, size int
	// section appends the nth section. It may use scratch, which holds a block.
	section func(w field.Writer, scratch []byte, n int) field.Writer
	*cursor

	load   func() (data []byte, shards [][]byte, err error) // set for a streamed module
	parity *sectionLoop                                     // of the group that starts with this module
}

// cursor is the position in a loop. A later snapshot shares it while the content stays
// the same, so that an update does not restart other downloads.
type cursor struct {
	next    int
	unsent  int           // sections that the current cycle still lacks
	started time.Duration // when the latest round of a periodic loop began
	sendNow bool          // the content is new, so a periodic loop does not wait for its period

	hasShare bool        // its client in the plan in force has one
	lastTurn uint64      // the number of its latest turn, or 0
	content  *moduleLoad // of a streamed module, around its turn
}

func newLoop(count, size int, section func(field.Writer, []byte, int) field.Writer) *sectionLoop {
	return &sectionLoop{count: count, size: size, section: section, cursor: &cursor{sendNow: true}}
}

func loopOf(sections ...[]byte) *sectionLoop {
	size := 0
	for _, section := range sections {
		size += len(section)
	}
	return newLoop(len(sections), size, func(w field.Writer, _ []byte, n int) field.Writer { return w.U8(sections[n]...) })
}

func sizeOf(loops []*sectionLoop) (size float64) {
	for _, l := range loops {
		size += float64(l.size)
	}
	return size
}

func (l *sectionLoop) sections() [][]byte {
	sections := make([][]byte, l.count)
	for n := range sections {
		sections[n] = l.section(nil, nil, n)
	}
	return sections
}

// signallingLoops are the loops that describe a snapshot.
type signallingLoops struct{ listing, directories, groups cachedLoop }

// cachedLoop keeps its loop, and so its cursor, until the content changes.
type cachedLoop struct {
	loop   *sectionLoop
	digest uint64
}

func (l *cachedLoop) set(sections [][]byte) {
	digest := xxhash.Sum64(slices.Concat(sections...))
	if len(sections) == 0 {
		*l = cachedLoop{}
	} else if digest != l.digest {
		*l = cachedLoop{loopOf(sections...), digest}
	}
}

func (l *signallingLoops) update(s *snapshot) {
	var directories, groups [][]byte
	for _, m := range s.modules {
		if m.repeatsWithDirectories() {
			directories = append(directories, m.loop.sections()...)
		}
	}
	for _, g := range s.groups {
		groups = append(groups, g.Append(nil))
	}
	if len(groups) == 0 {
		groups = [][]byte{parity.Group{}.Append(nil)} // a PID in the PMT must carry something
	}
	l.listing.set(s.messages)
	l.directories.set(directories)
	l.groups.set(groups)
}
