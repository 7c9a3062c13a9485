package journal

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/wire"
)

// AllSaved matches the checkpoints of all tasks. They have a stream of their own, since each
// replaces another and a lost one only costs time. A subject says all but the content:
//
//	saved.<block>.<job>.<first>_<records>_<origin>_<generation>_<lease>_<size>_<crc32>_<stranger>
const AllSaved = "saved.*.*.*"

const savedFields = "%d_%d_%d_%d_%d_%d_%d_%s"

// NoStranger is the [Saved.Stranger] of a checkpoint that the operator's or the owner's boxes wrote.
const NoStranger = "none"

// Saved is a checkpoint that a task's program wrote. Each run that continues it stores
// the next generation in its place.
type Saved struct {
	Results        string // the subject of its block's results
	First, Records int64
	Origin         uint64 // the same in all its generations, and in no other's
	Generation     int
	Lease          wire.LeaseID // that wrote this one
	Size           int
	Checksum       uint32
	Stranger       string // by [StrangerKey], or NoStranger
}

// StrangerKey names a lender in a subject.
func StrangerKey(lender backend.Lender) string {
	return token(fmt.Appendf(nil, "%q %q", lender.Account, lender.Network))
}

// SavedOfJob matches a job's checkpoints.
func SavedOfJob(job uuid.UUID) string { return "saved.*." + job.String() + ".*" }

// SavedOfBlock matches the checkpoints of the block whose results have that subject.
func SavedOfBlock(results string) string { return savedPrefix(results) + "*" }

func savedPrefix(results string) string {
	job, _ := JobOf(results) // [Results] has made it
	return "saved." + token([]byte(results)) + "." + job.String() + "."
}

// Subject returns where the checkpoint is stored.
func (s *Saved) Subject() string {
	return savedPrefix(s.Results) + fmt.Sprintf(savedFields, s.First, s.Records, s.Origin, s.Generation, s.Lease, s.Size, s.Checksum, s.Stranger)
}

// ParseSaved reads a subject that [SavedOfBlock] matches.
func ParseSaved(results, subject string) (s Saved, ok bool) {
	s.Results = results
	fields := strings.ReplaceAll(subject[strings.LastIndexByte(subject, '.')+1:], "_", " ")
	_, err := fmt.Sscan(fields, &s.First, &s.Records, &s.Origin, &s.Generation, &s.Lease, &s.Size, &s.Checksum, &s.Stranger)
	return s, err == nil && s.Subject() == subject
}
