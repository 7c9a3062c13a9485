package journal

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/notify"
)

const (
	journalStream = "oddci-journal"
	countStream   = "oddci-counts"
	savedStream   = "oddci-checkpoints"
	writerRole    = "writer"

	// countTimeout keeps a full disk from holding up a purge, which would make room.
	countTimeout = 2 * time.Second
)

// Count is what is known of a job apart from its records.
type Count struct {
	Messages uint64 `json:"messages"` // the journal has acknowledged at least so many
	Owner    string `json:"owner,omitempty"`
}

// Journal is the backend's log in JetStream. A log cannot tell a lost message from one that
// was purged or never written, so a second stream has the number of each job's messages.
//
// A stored count never exceeds the truth: it is raised after a write, and removed before a purge.
type Journal struct {
	*msglog.Stream
	Saved *msglog.Stream // the tasks' checkpoints, which are not counted

	stored  *msglog.Stream
	storing sync.Mutex // held while a stored count is written or removed
	changed notify.Signal

	mu       sync.Mutex
	counts   map[uuid.UUID]Count
	unstored map[uuid.UUID]bool
}

// Open opens the journal, and ends its last writer's use of it.
func Open(ctx context.Context, config msglog.Config) (*Journal, error) {
	open := func(name string) (*msglog.Stream, error) {
		stream, err := msglog.Open(ctx, name, config)
		if err != nil {
			return nil, err
		}
		return stream, stream.Claim(ctx, writerRole)
	}
	j := &Journal{changed: notify.New(), counts: map[uuid.UUID]Count{}, unstored: map[uuid.UUID]bool{}}
	var err error
	if j.Stream, err = open(journalStream); err != nil {
		return nil, err
	}
	if j.Saved, err = open(savedStream); err != nil {
		return nil, err
	}
	config.KeepLast = true
	if j.stored, err = open(countStream); err != nil {
		return nil, err
	}
	// A damaged count is left out, and recovery sets it anew.
	for record, err := range msglog.Read(ctx, j.stored, AllNotes, 0) {
		if err != nil && !errors.Is(err, msglog.ErrDamaged) {
			return nil, err
		}
		var count Count
		if id, err := JobOf(record.Subject); err == nil && json.Unmarshal(record.Data, &count) == nil {
			j.counts[id] = count
		}
	}
	return j, nil
}

// Expected returns each job's count.
func (j *Journal) Expected() map[uuid.UUID]Count {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.counts)
}

// SetMessages sets a job's count to what recovery has found.
func (j *Journal) SetMessages(job uuid.UUID, messages uint64) {
	j.edit(job, func(c *Count) { c.Messages = messages })
}

// SetOwner says whom to tell if all of a job's records are lost.
func (j *Journal) SetOwner(job uuid.UUID, owner string) {
	j.edit(job, func(c *Count) { c.Owner = owner })
}

func (j *Journal) edit(job uuid.UUID, change func(*Count)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	count := j.counts[job]
	change(&count)
	if count != j.counts[job] {
		j.counts[job], j.unstored[job] = count, true
		j.changed.Notify()
	}
}

// Append implements [msglog.Log].
func (j *Journal) Append(ctx context.Context, subject string, messages iter.Seq[[]byte]) error {
	job, err := JobOf(subject)
	if err != nil {
		return err
	}
	return j.Stream.Append(ctx, subject, func(yield func([]byte) bool) {
		for message := range messages {
			if !yield(message) {
				return
			}
			j.edit(job, func(c *Count) { c.Messages++ })
		}
	})
}

// Purge implements [msglog.Log], for subjects of one job that is not running. Without
// its notes the job is no longer counted.
func (j *Journal) Purge(ctx context.Context, filter string) error {
	job, err := JobOf(filter)
	if err != nil {
		return err
	}
	purged, err := j.Counts(ctx, filter)
	if err != nil {
		return err
	}
	j.storing.Lock()
	defer j.storing.Unlock()
	if err := j.stored.Purge(ctx, NotesOf(job)); err != nil {
		return err
	}
	j.mu.Lock()
	if count, counted := j.counts[job]; counted && filter != NotesOf(job) {
		for _, messages := range purged {
			count.Messages -= min(messages, count.Messages)
		}
		j.counts[job], j.unstored[job] = count, true
		j.changed.Notify()
	} else {
		delete(j.counts, job)
		delete(j.unstored, job)
	}
	j.mu.Unlock()
	return j.Stream.Purge(ctx, filter)
}

// Changed rings when there are counts to store.
func (j *Journal) Changed() <-chan struct{} { return j.changed }

// StoreCounts stores the counts that have changed.
func (j *Journal) StoreCounts(ctx context.Context) error {
	j.mu.Lock()
	jobs := slices.Collect(maps.Keys(j.unstored))
	j.mu.Unlock()
	for _, job := range jobs {
		if err := j.storeCount(ctx, job); err != nil {
			j.changed.Notify()
			return err
		}
	}
	return nil
}

func (j *Journal) storeCount(ctx context.Context, job uuid.UUID) error {
	j.storing.Lock()
	defer j.storing.Unlock()
	j.mu.Lock()
	count, unstored := j.counts[job], j.unstored[job]
	j.mu.Unlock()
	record, err := json.Marshal(count)
	if err != nil || !unstored {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, countTimeout)
	defer cancel()
	if err := msglog.Write(ctx, j.stored, NotesOf(job), record); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.counts[job] == count {
		delete(j.unstored, job)
	}
	return nil
}
