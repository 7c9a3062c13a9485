package journal

import (
	"encoding/binary"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/wire"
)

// InputSum is the start of the SHA-256 of a task's input.
type InputSum [16]byte

// Entry is a task's accepted result, its final failure, or a lease that has lasted.
type Entry struct {
	backend.TaskRecord // its Block is not stored
	Sum                InputSum
	Lease              wire.LeaseID // set only for a lease
	Agreed             []box.ID     // further boxes that returned the same result
	Accounts           []string     // that lent Box and then each of Agreed; the first format has none
	Seed               box.Seed     // that the task ran with; the first format has none
	Tag                string       // starts each line of its stdout in the block's output
	Output             []byte       // its stdout, and then the archive of its files
}

// Stdout returns what the task printed.
func (e *Entry) Stdout() []byte { return e.Output[:e.OutputBytes-e.FileBytes] }

// Files returns the archive of the task's output files.
func (e *Entry) Files() []byte { return e.Output[e.OutputBytes-e.FileBytes:] }

const (
	entryFailed = 1 << iota
	entryReused
	entryLease
	entrySeed
	entryAccounts
	entryTask // its number is not that of its first record
	entryStderr
	entryStderrDropped
	entryLabels // its input's name, its tag and its parameters
	entryFiles
)

// IsResult reports whether the entry is an accepted result.
func (e *Entry) IsResult() bool { return !e.Failed && e.Lease == 0 }

// StartBatch begins a record of results, to which entries are appended.
func StartBatch(dst []byte, owner string) []byte { return appendText(dst, owner) }

// Append appends the entry to a batch, all but the OutputBytes of its output,
// which must follow.
func (e *Entry) Append(batch []byte) []byte {
	flags := e.flags()
	for _, n := range [...]int64{
		flags, e.First, e.Records, e.Leased.UnixMicro(), int64(e.Elapsed), int64(e.WallTime), int64(e.CPUTime),
		e.PeakMemory, e.InputBytes, int64(e.Runs), int64(e.ExitCode), int64(len(e.Fault)), int64(len(e.Agreed)), e.OutputBytes,
	} {
		batch = binary.AppendVarint(batch, n)
	}
	batch = append(append(append(batch, e.Sum[:]...), e.Box[:]...), e.Fault...)
	for _, id := range e.Agreed {
		batch = append(batch, id[:]...)
	}
	if e.Lease != 0 {
		batch = binary.AppendVarint(batch, int64(e.Lease))
	}
	if flags&entrySeed != 0 {
		batch = binary.AppendVarint(batch, int64(e.Seed))
	}
	for _, account := range e.Accounts {
		batch = appendText(batch, account)
	}
	if flags&entryTask != 0 {
		batch = binary.AppendVarint(batch, e.Task)
	}
	if flags&entryStderr != 0 {
		batch = appendText(batch, e.Stderr)
	}
	if flags&entryLabels != 0 {
		batch = binary.AppendVarint(appendText(appendText(batch, e.Input), e.Tag), int64(len(e.Params)))
		for _, param := range e.Params {
			batch = appendText(batch, param)
		}
	}
	if flags&entryFiles != 0 {
		batch = binary.AppendVarint(batch, e.FileBytes)
	}
	return batch
}

func (e *Entry) flags() (flags int64) {
	set := func(flag int64, on bool) {
		if on {
			flags |= flag
		}
	}
	set(entryFailed, e.Failed)
	set(entryReused, e.Reused)
	set(entryLease, e.Lease != 0)
	set(entrySeed, e.Seed != 0)
	set(entryAccounts, len(e.Accounts) > 0)
	set(entryTask, e.Task != e.First+1)
	set(entryStderr, e.Stderr != "")
	set(entryStderrDropped, e.StderrDropped)
	set(entryLabels, e.Input != "" || e.Tag != "" || len(e.Params) > 0)
	set(entryFiles, e.FileBytes > 0)
	return flags
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// ParseBatch reads a record of results. The outputs alias it.
func ParseBatch(record []byte) (owner string, entries []Entry, err error) {
	r := batchReader{rest: record}
	owner = r.text()
	for len(r.rest) > 0 {
		entries = append(entries, r.entry())
	}
	if r.damaged {
		return "", nil, msglog.ErrDamaged
	}
	return owner, entries, nil
}

type batchReader struct {
	rest    []byte
	damaged bool
}

func (r *batchReader) entry() (e Entry) {
	flags := r.number()
	e.Failed, e.Reused = flags&entryFailed != 0, flags&entryReused != 0
	e.First, e.Records, e.Leased = r.number(), r.number(), time.UnixMicro(r.number()).UTC()
	e.Elapsed, e.WallTime, e.CPUTime = time.Duration(r.number()), time.Duration(r.number()), time.Duration(r.number())
	e.PeakMemory, e.InputBytes, e.Runs, e.ExitCode = r.number(), r.number(), int(r.number()), int(r.number())
	faultBytes, agreed := r.number(), r.number()
	e.OutputBytes = r.number()
	e.Sum, e.Box, e.Fault = r.sixteen(), r.sixteen(), box.Fault(r.bytes(faultBytes))
	for ; agreed > 0 && !r.damaged; agreed-- {
		e.Agreed = append(e.Agreed, r.sixteen())
	}
	r.optionalFields(&e, flags)
	e.Output = r.bytes(e.OutputBytes)
	if e.First < 0 || e.First > backend.MaxRecords || e.Records < 1 || e.Records > backend.MaxRecords || e.FileBytes < 0 || e.FileBytes > e.OutputBytes {
		r.fail()
	}
	return e
}

func (r *batchReader) optionalFields(e *Entry, flags int64) {
	if flags&entryLease != 0 {
		e.Lease = wire.LeaseID(r.number())
	}
	if flags&entrySeed != 0 {
		e.Seed = box.Seed(r.number())
	}
	for flags&entryAccounts != 0 && len(e.Accounts) <= len(e.Agreed) {
		e.Accounts = append(e.Accounts, r.text())
	}
	e.Task = e.First + 1
	if flags&entryTask != 0 {
		e.Task = r.number()
	}
	if flags&entryStderr != 0 {
		e.Stderr = r.text()
	}
	e.StderrDropped = flags&entryStderrDropped != 0
	if flags&entryLabels != 0 {
		e.Input, e.Tag = r.text(), r.text()
		for left := r.number(); left > 0 && !r.damaged; left-- {
			e.Params = append(e.Params, r.text())
		}
	}
	if flags&entryFiles != 0 {
		e.FileBytes = r.number()
	}
}

func (r *batchReader) text() string { return string(r.bytes(r.number())) }

func (r *batchReader) fail() { r.rest, r.damaged = nil, true }

func (r *batchReader) number() int64 {
	n, width := binary.Varint(r.rest)
	if width <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[width:]
	return n
}

func (r *batchReader) bytes(n int64) (field []byte) {
	if n < 0 || n > int64(len(r.rest)) {
		r.fail()
		return nil
	}
	field, r.rest = r.rest[:n:n], r.rest[n:]
	return field
}

func (r *batchReader) sixteen() (field [16]byte) {
	copy(field[:], r.bytes(int64(len(field))))
	return field
}
