package msglog

import (
	"context"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"
)

// Memory is a [Log] for simulations. The zero value is empty.
type Memory struct {
	mu       sync.Mutex
	last     uint64
	subjects map[string][]Message
}

// Append implements [Log].
func (m *Memory) Append(_ context.Context, subject string, messages iter.Seq[[]byte]) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.subjects == nil {
		m.subjects = map[string][]Message{}
	}
	for data := range messages {
		m.last++
		m.subjects[subject] = append(m.subjects[subject], Message{subject, m.last, slices.Clip(slices.Clone(data))})
	}
	return nil
}

// Next implements [Log].
func (m *Memory) Next(_ context.Context, filter string, after uint64) (next Message, found bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, subject := range m.matching(filter) {
		messages := m.subjects[subject]
		i := sort.Search(len(messages), func(i int) bool { return messages[i].Sequence > after })
		if i < len(messages) && (!found || messages[i].Sequence < next.Sequence) {
			next, found = messages[i], true
		}
	}
	return next, found, nil
}

// Subjects implements [Log].
func (m *Memory) Subjects(_ context.Context, filter string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(slices.Values(m.matching(filter))), nil
}

// Purge implements [Log].
func (m *Memory) Purge(_ context.Context, filter string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, subject := range m.matching(filter) {
		delete(m.subjects, subject)
	}
	return nil
}

func (m *Memory) matching(filter string) (subjects []string) {
	if !strings.Contains(filter, "*") {
		if _, ok := m.subjects[filter]; ok {
			subjects = append(subjects, filter)
		}
		return subjects
	}
	tokens := strings.Split(filter, ".")
	for subject := range m.subjects {
		if slices.EqualFunc(tokens, strings.Split(subject, "."), func(want, have string) bool { return want == "*" || want == have }) {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}
