package carousel

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/tsmux"
)

// Sender broadcasts a tree of files as an object carousel. Its methods may be
// called from any goroutine while one multiplexer reads its streams.
type Sender struct {
	config   Config
	versions versionTable

	// editing serialises changes. Hashing, compressing and saving hold only this
	// lock, so they never delay the stream.
	editing  sync.Mutex
	encoder  encoder
	current  *snapshot
	shares   map[string]float64
	series   []Series
	loops    signallingLoops
	plan     *ratePlan
	report   Report
	ait      tsmux.AIT
	aitTable *tsmux.Table
	// onTables lets a service follow the AIT.
	onTables func() error

	// airing guards what the multiplexer reads. It is held only briefly, and taken after editing.
	airing       sync.Mutex
	data, parity scheduler
	events       eventQueue
}

// NewSender returns a sender of the given files. It fails with a [*TreeError]
// if the format cannot carry them. The same files give the same bytes.
func NewSender(config Config, files []File) (*Sender, error) {
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, err
	}
	saved, err := decodeVersions(config.State)
	if err != nil {
		return nil, err
	}
	s := &Sender{config: config, encoder: encoder{config: config}, versions: versionTable{committed: saved, save: config.Save}, current: &snapshot{}}
	s.data.offline = config.Offline
	s.events.resume(saved)
	next := maps.Clone(saved)
	ait, sections, err := s.prepareAIT(config.Applications, next)
	if err != nil {
		return nil, err
	}
	s.ait, s.aitTable = ait, tsmux.NewTable(tsmux.AITInterval, sections...)
	if _, err := s.update(files, next); err != nil {
		return nil, err
	}
	return s, nil
}

// Config returns the configuration with its defaults filled in.
func (s *Sender) Config() Config { return s.config }

// State returns the version numbers in use, for [Config.State] after a restart. A new
// sender sends nothing until a multiplexer reads it, so there is time to store them.
func (s *Sender) State() []byte { return s.versions.state(nil) }

// SetShares replaces every file's [File.Share] until the next update, and
// changes no version. Only a file with a module of its own can have a share.
//
// Shares divide what signalling and files with an interval leave. The files
// without a share get the rest, and at least 1%. Shares are scaled down if they
// add up to more, and up if there is no such file.
func (s *Sender) SetShares(shares map[string]float64) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	for path, share := range shares {
		if err := s.current.checkShare(path, share); err != nil {
			return err
		}
	}
	s.shares = maps.Clone(shares)
	s.replan()
	return nil
}

func (s *Sender) replan() {
	clients := s.current.clients(s.series, s.shares)
	s.plan = s.current.planData(s.config.dataRate(), clients, s.loops.listing.loop, s.loops.directories.loop)
	var parity *ratePlan
	if s.config.Parity > 0 {
		parity = planParity(s.config.parityRate(), clients, s.loops.groups.loop)
	}
	s.airing.Lock()
	defer s.airing.Unlock()
	s.data.nextPlan, s.parity.nextPlan = s.plan, parity
}

// Report describes the tree on air.
func (s *Sender) Report() Report {
	s.editing.Lock()
	defer s.editing.Unlock()
	return s.report
}

// Schedule returns the cycle time, and each file's share and worst wait.
func (s *Sender) Schedule() Schedule {
	s.editing.Lock()
	defer s.editing.Unlock()
	return s.current.schedule(s.plan, s.loops.directories.loop)
}

// Cycles counts the times that every section, parity included, has been put
// into packets. A change restarts the current cycle.
func (s *Sender) Cycles() int {
	s.airing.Lock()
	defer s.airing.Unlock()
	if s.config.Parity > 0 {
		return min(s.data.cycles, s.parity.cycles)
	}
	return s.data.cycles
}

// Addition returns what an inserter or another multiplexer needs: the streams and
// their entries in the PMT. The carousel comes first in both, and the AIT last. While
// there are no applications, the AIT's stream is silent and it has no entry.
func (s *Sender) Addition() tsmux.Addition {
	s.editing.Lock()
	defer s.editing.Unlock()
	return s.addition()
}

func (s *Sender) addition() tsmux.Addition {
	return tsmux.Addition{Components: s.config.components(s.ait), Streams: s.streams(), Revision: s.ait.Version}
}

func (s *Sender) streams() []tsmux.Stream {
	streams := []tsmux.Stream{s.stream(s.config.PID, s.config.dataRate(), s.data.next)}
	if s.config.Parity > 0 {
		streams = append(streams, s.stream(s.config.ParityPID, s.config.parityRate(), s.parity.next))
	}
	if s.config.Events {
		events := s.stream(s.config.EventPID, eventRate, s.events.next)
		events.Urgent = true
		streams = append(streams, events)
	}
	return append(streams, tsmux.Stream{PID: s.config.AITPID, Table: s.aitTable})
}

func (s *Sender) stream(pid tsmux.PID, rate int64, next tsmux.SectionFunc) tsmux.Stream {
	return tsmux.Stream{PID: pid, Rate: rate, Source: tsmux.SectionFunc(func(now time.Duration) tsmux.Section {
		s.airing.Lock()
		defer s.airing.Unlock()
		return next(now)
	})}
}

// SetApplications replaces the AIT's entries, or with none withdraws it. The stream
// of [NewService] updates its PMT; other multiplexers need [Sender.Addition] again.
func (s *Sender) SetApplications(applications ...Application) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	next := s.versions.draft(versionKey.isTables)
	ait, sections, err := s.prepareAIT(applications, next)
	if err != nil || ait.Version == s.ait.Version {
		return err
	}
	if err := s.versions.commit(next); err != nil {
		return err
	}
	s.ait = ait
	s.aitTable.Set(sections...)
	if s.onTables != nil {
		return s.onTables()
	}
	return nil
}

func (s *Sender) prepareAIT(applications []Application, v versions) (tsmux.AIT, []tsmux.Section, error) {
	ait, err := s.config.ait(applications)
	if err != nil {
		return ait, nil, err
	}
	unversioned, err := ait.Sections()
	if err != nil {
		return ait, nil, err
	}
	pmt, err := tsmux.PMT{Components: s.config.components(ait)}.Sections()
	if err != nil {
		return ait, nil, err
	}
	ait.Version = uint8(v.assign(keyTables, xxhash.Sum64(slices.Concat(append(unversioned, pmt...)...))) % 32)
	if len(applications) == 0 {
		return ait, nil, nil
	}
	sections, err := ait.Sections()
	return ait, sections, err
}
