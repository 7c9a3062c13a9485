package msglog

import (
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/internal/testenv"
)

func openStream(t *testing.T) *Stream {
	js, _ := serve(t, t.TempDir())
	return claimed(t, js, "writer", func(err error) { t.Log(err) })
}

func one(message ...byte) iter.Seq[[]byte] { return slices.Values([][]byte{message}) }

func readAll(t *testing.T, log Log, filter string) (all []string) {
	for record, err := range Read(t.Context(), log, filter, 0) {
		testenv.Check(t, err)
		all = append(all, string(record.Data))
	}
	return all
}

func TestARecordIsReadWholeOrNotAtAll(t *testing.T) {
	for _, log := range []Log{new(Memory), openStream(t)} {
		large := strings.Repeat("x", 2*PartBytes+1)
		testenv.Check(t, Write(t.Context(), log, "a.1", nil))
		testenv.Check(t, log.Append(t.Context(), "a.1", one(version, isFirst, '?'))) // a crash cuts this one short
		testenv.Check(t, Write(t.Context(), log, "a.2", []byte(large)))
		testenv.Check(t, Write(t.Context(), log, "b.1", []byte("other")))
		if got := readAll(t, log, "a.*"); !cmp.Equal(got, []string{"", large}) {
			t.Errorf("%T: read %.20q", log, got)
		}
		testenv.Check(t, log.Purge(t.Context(), "*.1"))
		if got := testenv.Must(log.Subjects(t.Context(), "*.*")); !cmp.Equal(got, []string{"a.2"}) {
			t.Errorf("%T: after a purge the subjects are %v", log, got)
		}
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	log := new(Memory)
	testenv.Check(t, log.Append(t.Context(), "a", one(version+1, isFirst|isLast)))
	var refusal error
	for _, err := range Read(t.Context(), log, "a", 0) {
		refusal = err
	}
	if refusal == nil || !strings.Contains(refusal.Error(), "has format 2 and this program reads 1") {
		t.Errorf("got %v", refusal)
	}
}

func TestAMessageWhoseAcknowledgementWasLostIsStoredOnce(t *testing.T) {
	s := openStream(t)
	write := func(text string) { testenv.Check(t, Write(t.Context(), s, "a", []byte(text))) }
	write("first")
	s.last, s.counter = s.last-1, s.counter-1 // as if it were tried again
	write("first")
	s.last-- // as if its caller had given up
	write("second")
	if got := readAll(t, s, "a"); !cmp.Equal(got, []string{"first", "second"}) {
		t.Errorf("stored %q", got)
	}
}
