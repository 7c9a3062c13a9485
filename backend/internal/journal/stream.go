package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	writerHeader   = "Oddci-Writer"
	claimSubject   = "writer" // holds one empty message, from the process that may write
	requestTimeout = 10 * time.Second

	// minPayload is a whole part with room for its headers, which count toward max_payload.
	minPayload = PartBytes + 1<<10
)

// ErrSuperseded means that another process has written to the stream.
var ErrSuperseded = errors.New("another station has taken over the journal")

// Stream is a [Log] in a JetStream stream. It waits out an outage, a full disk
// or an election, and stores each message once however often it has to try.
type Stream struct {
	js      jetstream.JetStream
	stream  jetstream.Stream
	prefix  string
	trouble func(error)

	turn    chan struct{} // held by the one writer; it guards what follows
	writer  string
	last    uint64
	counter int
}

// OpenStream opens or makes a stream, and ends any other writer's use of it.
// Trouble hears of each error that is retried.
func OpenStream(ctx context.Context, js jetstream.JetStream, name string, replicas int, trouble func(error)) (*Stream, error) {
	// A connection that is still waiting for its first server knows no limit.
	if limit := js.Conn().MaxPayload(); limit > 0 && limit < minPayload {
		return nil, fmt.Errorf("the NATS server's max_payload is %d bytes and the journal needs %d: raise it to the default, 1MB", limit, minPayload)
	}
	stream, err := js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: name, Subjects: []string{name + ".>"}, Storage: jetstream.FileStorage, Replicas: replicas,
		AllowRollup: true,
		AllowDirect: replicas <= 1, // a follower's direct answer may be stale
	})
	if err != nil {
		return nil, fmt.Errorf("opening the JetStream stream %s: %w", name, err)
	}
	s := &Stream{js: js, stream: stream, prefix: name + ".", trouble: trouble, turn: make(chan struct{}, 1), writer: rand.Text()[:10] + " "}
	claim := nats.Header{writerHeader: {s.writer + "0"}, jetstream.MsgRollup: {jetstream.MsgRollupSubject}}
	ack, err := js.PublishMsg(ctx, &nats.Msg{Subject: s.prefix + claimSubject, Header: claim})
	if err != nil {
		return nil, fmt.Errorf("claiming the JetStream stream %s: %w", name, err)
	}
	s.last = ack.Sequence
	return s, nil
}

// checkClaim returns [ErrSuperseded] once another process has opened the stream.
func (s *Stream) checkClaim(ctx context.Context) error {
	claim, err := s.stream.GetLastMsgForSubject(ctx, s.prefix+claimSubject)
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
	newest, err := s.stream.GetMsg(ctx, state.LastSeq)
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound): // purged, so no part of a record that is being written
	case err != nil:
		return err
	case !strings.HasPrefix(newest.Header.Get(writerHeader), s.writer):
		return ErrSuperseded
	case newest.Header.Get(writerHeader) == message.Header.Get(writerHeader):
		s.last = state.LastSeq
		return nil
	}
	s.last = state.LastSeq // a message that its caller gave up on was stored after all
	return s.publish(ctx, message)
}

func (s *Stream) state(ctx context.Context, options ...jetstream.StreamInfoOpt) (jetstream.StreamState, error) {
	info, err := s.stream.Info(ctx, options...)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return info.State, nil
}

// Next implements [Log].
func (s *Stream) Next(ctx context.Context, filter string, after uint64) (message Message, found bool, err error) {
	err = s.retry(ctx, func(ctx context.Context) error {
		stored, err := s.next(ctx, s.prefix+filter, after)
		if found = stored != nil; found {
			message = Message{strings.TrimPrefix(stored.Subject, s.prefix), stored.Sequence, stored.Data}
		}
		return err
	})
	return message, found, err
}

// next returns nil at the end of the log. The server also says "not found" when it cannot
// read its disk, so the end needs proof: the last match, or that there is none at all.
func (s *Stream) next(ctx context.Context, filter string, after uint64) (*jetstream.RawStreamMsg, error) {
	get := func() (*jetstream.RawStreamMsg, error) {
		return s.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(filter))
	}
	if stored, err := get(); !errors.Is(err, jetstream.ErrMsgNotFound) {
		return stored, err
	}
	last, err := s.stream.GetLastMsgForSubject(ctx, filter)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		if state, err := s.state(ctx, jetstream.WithSubjectFilter(filter)); err != nil || len(state.Subjects) == 0 {
			return nil, err
		}
	} else if err != nil || last.Sequence <= after {
		return nil, err
	}
	stored, err := get() // it may have been written just now
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = fmt.Errorf("the server holds messages on %s and cannot read them: check its disk and its limit on open files", filter)
	}
	return stored, err
}

// Subjects implements [Log].
func (s *Stream) Subjects(ctx context.Context, filter string) (subjects []string, err error) {
	err = s.retry(ctx, func(ctx context.Context) error {
		state, err := s.state(ctx, jetstream.WithSubjectFilter(s.prefix+filter))
		subjects = slices.Sorted(maps.Keys(state.Subjects))
		return err
	})
	for i, subject := range subjects {
		subjects[i] = strings.TrimPrefix(subject, s.prefix)
	}
	return subjects, err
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
