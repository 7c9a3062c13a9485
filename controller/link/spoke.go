package link

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

const (
	greetTimeout = 250 * time.Millisecond
	// NATS takes minutes to notice a connection whose other end has lost power.
	checkEvery   = 2 * time.Second
	missedChecks = 3
	// admitEvery spaces the calls about applicants, so that a crowd comes in batches.
	admitEvery    = 20 * time.Millisecond
	maxApplicants = 1024
)

// Handlers take what the centre sends to a cell. Each gets one call at a time.
type Handlers struct {
	Follow     func(*census.Directive)
	Counts     func(box.ID) bool
	Lease      func(id box.ID, message []byte)
	Disconnect func(box.ID)
	Answer     func(question json.RawMessage) json.RawMessage
}

// Spoke is a cell's end of its link, and its door's authority. It is safe for concurrent use.
type Spoke struct {
	end      *end
	bans     atomic.Pointer[Bans]
	applying chan application

	boot   atomic.Uint64
	chosen atomic.Bool // the centre takes this process for the cell, and not another with its token
}

type application struct {
	Applicant
	decided chan Decision
}

// NewSpoke takes a connection in the account that the leaf connection joins.
func NewSpoke(conn *nats.Conn, name Name, log zerolog.Logger) (*Spoke, error) {
	e, err := openEnd(conn, name, Up, Down, log)
	s := &Spoke{end: e, applying: make(chan application, maxApplicants)}
	s.bans.Store(&Bans{})
	return s, err
}

// Greet waits for the centre.
func (s *Spoke) Greet(ctx context.Context) (Greeting, error) {
	const quietTries = 12
	for try := 0; ; try++ {
		asking, cancel := context.WithTimeout(ctx, greetTimeout)
		greeting, err := call[Greeting](asking, s.end, greetings, struct{}{})
		cancel()
		switch {
		case !errors.Is(err, errNoAnswer):
			return greeting, err
		case ctx.Err() != nil:
			return greeting, ctx.Err()
		case try >= quietTries:
			s.end.log.Warn().Msg("waiting for the centre: check --centre and the token, and that the station is on air; its log says if it refuses this cell")
		}
	}
}

// Watch calls relink whenever the centre has not answered for some seconds, until ctx ends.
func (s *Spoke) Watch(ctx context.Context, relink func()) {
	for missed := 0; ctx.Err() == nil; {
		check, cancel := context.WithTimeout(ctx, checkEvery)
		_, err := call[struct{}](check, s.end, checks, struct{}{})
		<-check.Done()
		cancel()
		if missed++; err == nil {
			missed = 0
		}
		if missed == missedChecks && ctx.Err() == nil {
			s.end.log.Warn().Msg("the centre does not answer, so boxes wait for tasks and admission; dialing it again")
			relink()
			missed = 0
		}
	}
}

// Listen starts to hear the centre, and to send to it, until ctx ends.
func (s *Spoke) Listen(ctx context.Context, to Handlers) error {
	context.AfterFunc(ctx, s.end.close)
	go s.askAboutApplicants(ctx)
	return errors.Join(
		s.end.listen(tasks, func(_ uint32, batch []byte) {
			for id, message := range wire.Batch(batch).Messages {
				to.Lease(id, message)
			}
		}),
		listenJSON(s.end, directives, func(_ uint32, d *census.Directive) {
			s.chosen.Store(d.Boot == s.boot.Load())
			to.Follow(d)
		}),
		listenJSON(s.end, notices, func(_ uint32, n *notice) { s.takeNotice(n, to) }),
		listenJSON(s.end, questions, func(call uint32, question *json.RawMessage) {
			if s.chosen.Load() {
				sendJSON(s.end, replies, call, to.Answer(*question))
			}
		}),
	)
}

func (s *Spoke) takeNotice(n *notice, to Handlers) {
	if n.Refusal != "" && n.Boot == s.boot.Load() {
		s.chosen.Store(false)
		s.end.log.Warn().Msgf("the centre does not take this cell: %s", n.Refusal)
	}
	if n.Bans != nil {
		last := s.bans.Swap(n.Bans)
		for id := range n.Bans.Boxes {
			if !last.Boxes[id] {
				to.Disconnect(id)
			}
		}
	}
	for _, id := range append(n.Disconnect, slices.DeleteFunc(n.Revoked, func(id box.ID) bool { return !to.Counts(id) })...) {
		to.Disconnect(id)
	}
}

// Report sends the centre a report.
func (s *Spoke) Report(report *census.Report) {
	s.boot.Store(report.Boot)
	sendJSON(s.end, reports, 0, status{report, s.bans.Load().Edition})
}

// Forward sends the centre a box's task message.
func (s *Spoke) Forward(id box.ID, message []byte) { s.end.add(id, message) }

// Refuses reports whether a box is banned.
func (s *Spoke) Refuses(id box.ID) bool { return s.bans.Load().Boxes[id] }

// Decide asks the centre, so that a cell holds no secret by which tokens are made or checked.
func (s *Spoke) Decide(ctx context.Context, applicant Applicant) Decision {
	a := application{applicant, make(chan Decision, 1)}
	for applying := s.applying; ; {
		select {
		case applying <- a:
			applying = nil
		case decision := <-a.decided:
			return decision
		case <-ctx.Done():
			return noDecision
		}
	}
}

var noDecision = Decision{Refusal: "the centre does not answer"}

func (s *Spoke) askAboutApplicants(ctx context.Context) {
	for {
		var batch []application
		select {
		case <-ctx.Done():
			return
		case first := <-s.applying:
			batch = append(batch, first)
		}
		for range len(s.applying) {
			batch = append(batch, <-s.applying)
		}
		go s.askAbout(ctx, batch)
		time.Sleep(admitEvery)
	}
}

func (s *Spoke) askAbout(ctx context.Context, batch []application) {
	ctx, cancel := context.WithTimeout(ctx, decideTimeout)
	defer cancel()
	asked := make([]Applicant, len(batch))
	for i, a := range batch {
		asked[i] = a.Applicant
	}
	decisions, err := call[[]Decision](ctx, s.end, applicants, asked)
	for i, a := range batch {
		if err != nil || len(decisions) != len(batch) {
			a.decided <- noDecision
		} else {
			a.decided <- decisions[i]
		}
	}
}
