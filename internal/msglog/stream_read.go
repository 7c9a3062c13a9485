package msglog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Next implements [Log].
func (s *Stream) Next(ctx context.Context, filter string, after uint64) (message Message, found bool, err error) {
	var stored *jetstream.RawStreamMsg
	var unreadable error
	attempts := 0
	err = s.retry(ctx, func(ctx context.Context) (err error) {
		stored, err = s.next(ctx, s.prefix+filter, after)
		if !errors.Is(err, ErrUnreadable) {
			return err
		}
		attempts++
		if _, known := s.unreadable.Load(filter); !known && attempts < readAttempts {
			return err
		}
		s.unreadable.Store(filter, true)
		unreadable = err
		return nil
	})
	if stored == nil {
		return message, false, cmp.Or(err, unreadable)
	}
	return Message{strings.TrimPrefix(stored.Subject, s.prefix), stored.Sequence, stored.Data}, true, nil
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
		err = ErrUnreadable
	}
	return stored, err
}

// Subjects implements [Log].
func (s *Stream) Subjects(ctx context.Context, filter string) ([]string, error) {
	counts, err := s.Counts(ctx, filter)
	return slices.Sorted(maps.Keys(counts)), err
}

// Counts returns the number of messages on each matching subject, unreadable ones included.
func (s *Stream) Counts(ctx context.Context, filter string) (map[string]uint64, error) {
	counts := map[string]uint64{}
	return counts, s.retry(ctx, func(ctx context.Context) error {
		state, err := s.state(ctx, jetstream.WithSubjectFilter(s.prefix+filter))
		for subject, count := range state.Subjects {
			counts[strings.TrimPrefix(subject, s.prefix)] = count
		}
		return err
	})
}
