package carousel

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/internal/field"
)

// reel is a series of sections that goes round: a module, a group's parity, or signalling.
type reel struct {
	count, size int
	// section appends the nth section. It may use scratch, which holds a block.
	section func(w field.Writer, scratch []byte, n int) field.Writer
	*place
}

// place is how far a reel has come. It passes from edition to edition while
// the content stays the same, so that an update disturbs no other download.
type place struct {
	next    int
	unsent  int           // sections that the current cycle still lacks
	started time.Duration // when the latest round of a timed reel began
	rush    bool          // the reel is new, and goes ahead of its turn if it is timed
}

func newReel(count, size int, section func(field.Writer, []byte, int) field.Writer) *reel {
	return &reel{count, size, section, &place{rush: true}}
}

func sectionReel(sections ...[]byte) *reel {
	size := 0
	for _, section := range sections {
		size += len(section)
	}
	return newReel(len(sections), size, func(w field.Writer, _ []byte, n int) field.Writer { return w.U8(sections[n]...) })
}

func sizeOf(reels []*reel) (size float64) {
	for _, r := range reels {
		size += float64(r.size)
	}
	return size
}

func (r *reel) sections() [][]byte {
	sections := make([][]byte, r.count)
	for n := range sections {
		sections[n] = r.section(nil, nil, n)
	}
	return sections
}

// signallingReels are the reels that describe an edition. Each keeps its place
// until its content changes, and is then sent at once.
type signallingReels struct{ listing, directories, groups lastingReel }

type lastingReel struct {
	reel   *reel
	digest uint64
}

func (l *lastingReel) set(sections [][]byte) {
	if digest := xxhash.Sum64(slices.Concat(sections...)); len(sections) == 0 {
		*l = lastingReel{}
	} else if digest != l.digest {
		*l = lastingReel{sectionReel(sections...), digest}
	}
}

func (r *signallingReels) follow(e *edition) {
	var directories, groups [][]byte
	for _, m := range e.modules {
		if m.repeatsWithDirectories() {
			directories = append(directories, m.reel.sections()...)
		}
	}
	for _, g := range e.groups {
		groups = append(groups, g.Append(nil))
	}
	if len(groups) == 0 {
		groups = [][]byte{parity.Group{}.Append(nil)} // keeps an announced PID from falling silent
	}
	r.listing.set(e.messages)
	r.directories.set(directories)
	r.groups.set(groups)
}
