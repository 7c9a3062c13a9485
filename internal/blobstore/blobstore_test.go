package blobstore

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/testenv"
)

var sample = func() box.Blob {
	content := make([]byte, 2*msglog.PartBytes+5)
	testenv.Must(rand.NewChaCha8([32]byte{}).Read(content))
	return box.NewBlob(content)
}()

func put(t *testing.T, s *Store, holder Holder) {
	t.Helper()
	testenv.Check(t, s.Put(t.Context(), holder, sample.Digest, int64(len(sample.Bytes)), bytes.NewReader(sample.Bytes)))
}

func messages(t *testing.T, log msglog.Log) (n int) {
	for range msglog.Read(t.Context(), log, "*.*", 0) {
		n++
	}
	return n
}

func TestABlobIsKeptOnceUntilItsLastHolderDropsIt(t *testing.T) {
	for _, order := range [][]Holder{{Backend, Controller}, {Controller, Backend}} {
		s, ctx := New(new(msglog.Memory)), t.Context()
		for _, holder := range slices.Concat(order, order) {
			put(t, s, holder)
		}
		if n := messages(t, s.log); n != 5 {
			t.Errorf("%d messages, want three parts and two holders", n)
		}
		first, second := testenv.Must(s.Load(ctx, sample.Digest)), testenv.Must(s.Load(ctx, sample.Digest))
		if &first.Bytes[0] != &second.Bytes[0] {
			t.Error("two loads make two copies")
		}
		testenv.Check(t, s.Drop(ctx, order[0], sample.Digest, func(box.Digest) bool { return true }))
		if _, err := s.Size(ctx, order[0], sample.Digest); !errors.Is(err, ErrNotFound) || len(testenv.Must(s.List(ctx, order[0]))) > 0 {
			t.Errorf("%v still has the blob: %v", order[0], err)
		}
		testenv.Must(New(s.log).Check(ctx, sample.Digest, order[1]))
		testenv.Check(t, s.Drop(ctx, order[1], sample.Digest, func(box.Digest) bool { return true }))
		if _, err := s.Load(ctx, sample.Digest); !errors.Is(err, ErrNotFound) || messages(t, s.log) > 0 {
			t.Errorf("%d messages are left: %v", messages(t, s.log), err)
		}
	}
}

func TestALostBlobIsReportedAndMendedByAPut(t *testing.T) {
	parts, size := slices.Collect(slices.Chunk(sample.Bytes, msglog.PartBytes)), "1572869"
	for name, c := range map[string]struct {
		parts [][]byte
		size  string
		want  error
	}{
		"cut short by a crash": {parts[:1], "", ErrNotFound},
		"no parts":             {nil, size, msglog.ErrDamaged},
		"a missing part":       {[][]byte{parts[0], parts[2]}, size, msglog.ErrDamaged},
		"altered parts":        {[][]byte{parts[1], parts[0], parts[2]}, size, msglog.ErrDamaged},
		"too small a size":     {parts, "7", msglog.ErrDamaged},
		"a size of zero":       {parts, "0", msglog.ErrDamaged},
		"no number as size":    {parts, "x", msglog.ErrDamaged},
	} {
		s, ctx := New(new(msglog.Memory)), t.Context()
		for _, part := range c.parts {
			testenv.Check(t, msglog.Write(ctx, s.log, subject(sample.Digest, dataToken), part))
		}
		if c.size != "" {
			testenv.Check(t, msglog.Write(ctx, s.log, subject(sample.Digest, Backend.token), []byte(c.size)))
		}
		_, loadErr := s.Load(ctx, sample.Digest)
		_, checkErr := s.Check(ctx, sample.Digest, Backend)
		content, getErr := s.Get(ctx, Backend, sample.Digest)
		if getErr == nil {
			_, getErr = io.ReadFull(content, make([]byte, len(sample.Bytes)))
		}
		if !errors.Is(loadErr, c.want) || !errors.Is(checkErr, c.want) || !errors.Is(getErr, c.want) {
			t.Errorf("%s: got %v, %v and %v", name, loadErr, checkErr, getErr)
		}
		put(t, s, Backend)
		if blob, err := New(s.log).Load(ctx, sample.Digest); !bytes.Equal(blob.Bytes, sample.Bytes) || messages(t, s.log) != 4 {
			t.Errorf("%s: after a put there are %d messages: %v", name, messages(t, s.log), err)
		}
	}
}
