package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// Seeding gives a block's programs their seeds. A task's is First plus its first record,
// and the pre and post programs have the two below First.
type Seeding struct {
	First  box.Seed
	Chosen bool // by the user, so a result with another seed will not do

	stored bool // jobs of the first format have no seed, and their keys must not change
}

// Seeding returns the block's part of the job's seed.
func (j *Job) Seeding(b *backend.BlockSpec) Seeding {
	chosen := j.Spec.Seed != nil
	return Seeding{First: derive(box.Seed(j.Seed), []byte(b.Name)), Chosen: chosen, stored: chosen || j.Seed != 0}
}

// Task returns the seed of the task that starts at a record.
func (s Seeding) Task(first int64) box.Seed { return s.First + box.Seed(first) }

// Pre returns the seed of the pre program.
func (s Seeding) Pre() box.Seed { return s.First - 1 }

// Post returns the seed of the post program.
func (s Seeding) Post() box.Seed { return s.First - 2 }

// Apart returns other seeds, which follow from these and from the block's records.
func (s Seeding) Apart(records box.Digest) Seeding {
	s.First = derive(s.First, records[:])
	return s
}

func (s Seeding) append(key []byte) []byte {
	if !s.stored {
		return key
	}
	return fmt.Appendf(key, " %d %t", s.First, s.Chosen)
}

func derive(seed box.Seed, label []byte) box.Seed {
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, uint64(seed)), label...))
	return box.Seed(binary.BigEndian.Uint64(sum[:]))
}

// NewStart returns a submission. Its seed is the spec's, or else follows from random.
func NewStart(spec backend.JobSpec, random uint64) Start {
	start := Start{Spec: spec, Seed: 1 + random%backend.MaxSeed}
	start.takeChosenSeed()
	return start
}

func (s *Start) takeChosenSeed() {
	if s.Spec.Seed != nil {
		s.Seed = *s.Spec.Seed
	}
}
