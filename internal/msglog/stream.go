package msglog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	writerHeader   = "Oddci-Writer"
	requestTimeout = 10 * time.Second

	// readAttempts take 3 s. The server answers alike for a message with a wrong checksum
	// and for a file that it cannot open just now.
	readAttempts = 7

	// minPayload is a whole part with room for its headers, which count toward max_payload.
	minPayload = PartBytes + 1<<10
)

// ErrSuperseded means that another process has claimed the stream.
var ErrSuperseded = errors.New("another station has taken over the journal")

// ErrUnreadable marks messages that the server lists and does not deliver. It matches [ErrDamaged].
var ErrUnreadable = fmt.Errorf("%w, or the NATS server cannot read it (check its disk and its limit on open files)", ErrDamaged)

// Config is what a [Stream] is opened with.
type Config struct {
	JetStream jetstream.JetStream
	Replicas  int
	KeepLast  bool        // a message replaces the one before it on its subject
	Trouble   func(error) // hears of each error that is retried
}

// Stream is a [Log] in a JetStream stream. It waits out an outage, a full disk
// or an election, and stores each message once however often it has to try.
type Stream struct {
	js      jetstream.JetStream
	stream  jetstream.Stream
	prefix  string
	trouble func(error)
	writer  string
	claim   string // the subject of one empty message, from the process that may write
	claimed uint64

	unreadable sync.Map // the filters on which Next has given up once, and so tries only once

	turn    chan struct{} // held by the one writer; it guards what follows
	last    uint64
	counter int
}

// Open opens or makes a stream for reading. Call [Stream.Claim] before writing.
func Open(ctx context.Context, name string, config Config) (*Stream, error) {
	js := config.JetStream
	// A connection that is still waiting for its first server knows no limit.
	if limit := js.Conn().MaxPayload(); limit > 0 && limit < minPayload {
		return nil, fmt.Errorf("the NATS server's max_payload is %d bytes and the journal needs %d: raise it to the default, 1MB", limit, minPayload)
	}
	wanted := jetstream.StreamConfig{
		Name: name, Subjects: []string{name + ".>"}, Storage: jetstream.FileStorage, Replicas: config.Replicas,
		AllowRollup: true,
		AllowDirect: config.Replicas <= 1, // a follower's direct answer may be stale
	}
	if config.KeepLast {
		wanted.MaxMsgsPerSubject = 1
	}
	stream, err := js.CreateOrUpdateStream(ctx, wanted)
	if err != nil {
		return nil, fmt.Errorf("opening the JetStream stream %s: %w", name, err)
	}
	return &Stream{js: js, stream: stream, prefix: name + ".", trouble: config.Trouble, turn: make(chan struct{}, 1), writer: rand.Text()[:10] + " "}, nil
}

// Claim makes this the stream's writer in a role, and ends the last one's use of it.
// Writers in different roles must keep to records of one message, since theirs interleave.
func (s *Stream) Claim(ctx context.Context, role string) error {
	s.claim = s.prefix + role
	header := nats.Header{writerHeader: {s.writer + "0"}, jetstream.MsgRollup: {jetstream.MsgRollupSubject}}
	ack, err := s.js.PublishMsg(ctx, &nats.Msg{Subject: s.claim, Header: header})
	if err != nil {
		return fmt.Errorf("claiming the JetStream stream %s: %w", strings.TrimSuffix(s.prefix, "."), err)
	}
	s.last, s.claimed = ack.Sequence, ack.Sequence
	return nil
}

// Claimed returns the sequence number of the claim, which follows all that earlier writers left.
func (s *Stream) Claimed() uint64 { return s.claimed }

// checkClaim returns [ErrSuperseded] once another process has claimed the role.
func (s *Stream) checkClaim(ctx context.Context) error {
	claim, err := s.stream.GetLastMsgForSubject(ctx, s.claim)
	if err == nil && !strings.HasPrefix(claim.Header.Get(writerHeader), s.writer) {
		return ErrSuperseded
	}
	return err
}

// Append implements [Log].
func (s *Stream) Append(ctx context.Context, subject string, messages iter.Seq[[]byte]) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for data := range messages {
		s.counter++
		message := &nats.Msg{Subject: s.prefix + subject, Data: data, Header: nats.Header{writerHeader: {fmt.Sprint(s.writer, s.counter)}}}
		if err := s.retry(ctx, func(ctx context.Context) error { return s.publish(ctx, message) }); err != nil {
			return err
		}
	}
	return nil
}

// publish stores the message only if the stream still ends where this writer
// left it, which rules out both a repeat and a second writer.
func (s *Stream) publish(ctx context.Context, message *nats.Msg) error {
	ack, err := s.js.PublishMsg(ctx, message, jetstream.WithExpectLastSequence(s.last))
	if err == nil {
		s.last = ack.Sequence
		return nil
	}
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || refusal.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence {
		return err
	}
	state, err := s.state(ctx)
	if err != nil {
		return err
	}
	if state.LastSeq == s.last {
		return refusal // a cluster counts a message from its proposal, and shows it only once a majority has it
	}
	if err := s.checkClaim(ctx); err != nil {
		return err
	}
	newest, err := s.stream.GetLastMsgForSubject(ctx, message.Subject)
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return err
	}
	s.last = state.LastSeq
	if err == nil && newest.Header.Get(writerHeader) == message.Header.Get(writerHeader) {
		return nil
	}
	// Another role has written, or a message that its caller gave up on was stored after all.
	return s.publish(ctx, message)
}

func (s *Stream) state(ctx context.Context, options ...jetstream.StreamInfoOpt) (jetstream.StreamState, error) {
	info, err := s.stream.Info(ctx, options...)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	// While there is no leader any replica answers, however far behind it is.
	if info.Config.Replicas > 1 && info.Cluster != nil && info.Cluster.Leader == "" {
		return jetstream.StreamState{}, fmt.Errorf("the JetStream stream %s has no leader", info.Config.Name)
	}
	return info.State, nil
}

// Purge implements [Log].
func (s *Stream) Purge(ctx context.Context, filter string) error {
	return s.retry(ctx, func(ctx context.Context) error {
		// What a successor stores after the check lies beyond this end.
		state, err := s.state(ctx)
		if err == nil {
			err = s.checkClaim(ctx)
		}
		if err != nil {
			return err
		}
		return s.stream.Purge(ctx, jetstream.WithPurgeSubject(s.prefix+filter), jetstream.WithPurgeSequence(state.LastSeq+1))
	})
}

func (s *Stream) retry(ctx context.Context, request func(context.Context) error) error {
	for pause := 50 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 2*time.Second) {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err := request(attempt)
		cancel()
		if err == nil || errors.Is(err, ErrSuperseded) || errors.Is(err, nats.ErrConnectionClosed) || errors.Is(err, nats.ErrMaxPayload) {
			return err
		}
		if ctx.Err() == nil {
			s.trouble(err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
