package engine_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func (r *rig) stream(name string) jetstream.Stream {
	return testenv.Must(r.config.JetStream.Stream(r.tb.Context(), name))
}

// lose deletes the first or the last message on a subject.
func (r *rig) lose(subject string, last bool) {
	name, _, _ := strings.Cut(subject, ".")
	stream, ctx := r.stream(name), r.tb.Context()
	message := testenv.Must(stream.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(subject)))
	if last {
		message = testenv.Must(stream.GetLastMsgForSubject(ctx, subject))
	}
	testenv.Check(r.tb, stream.DeleteMsg(ctx, message.Sequence))
}

// reopen returns what the next engine logs as it starts.
func (r *rig) reopen() string {
	var log bytes.Buffer
	r.config.Log = zerolog.New(&log).Level(zerolog.ErrorLevel)
	r.open()
	return log.String()
}

// stopsAt copies its input, but waits with one line until the gate is closed.
func stopsAt(line string, gate <-chan struct{}) runnerFunc {
	return func(ctx context.Context, task box.Task) box.Outcome {
		input := testenv.Must(io.ReadAll(task.Stdin))
		if string(input) == line {
			select {
			case <-gate:
			case <-ctx.Done():
			}
		}
		_, _ = task.Stdout.Write(input) // it fails once the task is dropped
		return box.Outcome{}
	}
}

func (r *rig) awaitDone(id uuid.UUID, tasks int64) (status backend.JobStatus) {
	for tick := time.Tick(5 * time.Millisecond); status.Done < tasks; <-tick {
		status = testenv.Must(r.Status(r.tb.Context(), id))
	}
	return status
}

func (r *rig) restartsQuietly(when string) {
	r.Close()
	if log := r.reopen(); log != "" {
		r.tb.Errorf("a start %s logs %q", when, log)
	}
}

func TestAJobWithLostRecordsFailsAloneAndResumes(t *testing.T) {
	notes := func(id uuid.UUID) string { return "oddci-journal.job." + id.String() }
	results := func(id uuid.UUID) string { return "oddci-journal.results.*." + id.String() + ".*" }
	garble := func(r *rig, filter, data string) {
		last := testenv.Must(r.stream("oddci-journal").GetLastMsgForSubject(r.tb.Context(), filter))
		testenv.Must(r.config.JetStream.Publish(r.tb.Context(), last.Subject, []byte(data)))
	}
	for name, c := range map[string]struct {
		running bool
		damage  func(*rig, uuid.UUID)
	}{
		"a gap in a done job":     {false, func(r *rig, id uuid.UUID) { r.lose(results(id), false) }},
		"a gap in a running job":  {true, func(r *rig, id uuid.UUID) { r.lose(results(id), false) }},
		"the tail of its results": {true, func(r *rig, id uuid.UUID) { r.lose(results(id), true) }},
		"its end":                 {false, func(r *rig, id uuid.UUID) { r.lose(notes(id), true) }},
		"a damaged note":          {false, func(r *rig, id uuid.UUID) { garble(r, notes(id), "\x01\x03{") }},
		"a damaged result":        {true, func(r *rig, id uuid.UUID) { garble(r, results(id), "\x01\x03\x7f") }},
		"a damaged header":        {true, func(r *rig, id uuid.UUID) { garble(r, results(id), "garbage") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gate, ctx := make(chan struct{}), t.Context()
			r := newRig(t, 2, stopsAt("20\n", gate))
			input, lines := numbers(19)
			other := r.submit(r.job(backend.BlockSpec{Input: input, Chunk: 2}))
			r.wait(other)
			if c.running {
				input, lines = numbers(20)
			}
			id := r.submit(r.job(backend.BlockSpec{Input: input}))
			if r.awaitDone(id, 19); !c.running {
				r.wait(id)
			}
			r.Close()
			c.damage(r, id)
			if log := r.reopen(); !strings.Contains(log, id.String()) || strings.Contains(log, other.String()) {
				t.Errorf("the log is %q", log)
			}
			r.restartsQuietly("after the report")
			if status := testenv.Must(r.Status(ctx, id)); status.State != backend.Failed || !strings.Contains(status.Error, "resume the job") || status.Tasks < 19 {
				t.Errorf("the job is %+v", status)
			}
			if status, _ := r.wait(other); status.State != backend.Done {
				t.Errorf("the other job is %+v", status)
			}
			close(gate)
			testenv.Check(t, r.Resume(ctx, id, backend.ResumeOptions{}))
			if status, output := r.wait(id); status.State != backend.Done || output != lines {
				t.Errorf("resumed, it is %+v with output %q", status, output)
			}
			testenv.Check(t, r.Delete(ctx, id))
			r.restartsQuietly("after a deletion")
		})
	}
}

func TestAJobWhoseNotesAreAllLostIsListedUntilDeleted(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, 1, copier), t.Context()
	input, _ := numbers(3)
	spec := r.job(backend.BlockSpec{Input: input})
	spec.Owner = "ana"
	id := r.submit(spec)
	r.wait(id)
	r.Close()
	testenv.Check(t, r.config.JetStream.DeleteStream(ctx, "oddci-journal"))
	for range 2 {
		r.Close()
		log := r.reopen()
		if status := testenv.Must(r.Wait(ctx, id)); status.State != backend.Failed || status.Owner != "ana" || !strings.Contains(log, status.Error) {
			t.Errorf("the job is %+v, and the log %q", status, log)
		}
	}
	if err := r.Resume(ctx, id, backend.ResumeOptions{}); !errors.Is(err, backend.ErrNotFound) || !strings.Contains(err.Error(), "submit the job again") {
		t.Errorf("resuming gives %v", err)
	}
	testenv.Check(t, r.Delete(ctx, id))
	r.Close()
	if log := r.reopen(); log != "" || len(testenv.Must(r.List(ctx))) > 0 {
		t.Errorf("it is still there: %s", log)
	}
}

func TestAJobWithALostBlobFailsAndRunsAfterAnUpload(t *testing.T) {
	_, lines := numbers(5)
	const program = "a program"
	for name, subject := range map[string]string{
		"its input":           box.NewBlob([]byte(lines)).Digest.String() + ".size",
		"part of its input":   box.NewBlob([]byte(lines)).Digest.String() + ".data",
		"part of its program": box.NewBlob([]byte(program)).Digest.String() + ".data",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gate := make(chan struct{})
			r := newRig(t, 1, stopsAt("5\n", gate))
			image := box.Image{Programs: map[box.Platform]box.Digest{box.WASI: r.put(program)}}
			id := r.submit(r.job(backend.BlockSpec{Input: backend.Input{File: r.put(lines)}, Image: image}))
			before := r.awaitDone(id, 4)
			r.Close()
			if strings.HasSuffix(name, "program") { // only an instance that is opened again needs it
				testenv.Check(t, pool{r}.Release(t.Context(), before.Instances[0]))
			}
			r.lose("oddci-blobs."+subject, false)
			r.open()
			if status, _ := r.wait(id); status.State != backend.Failed || status.Done != 4 || !strings.Contains(status.Error, "upload it again") {
				t.Errorf("the job is %+v", status)
			}
			close(gate)
			for _, content := range []string{lines, program} { // as a client does
				if _, err := r.Size(t.Context(), box.NewBlob([]byte(content)).Digest); errors.Is(err, backend.ErrNotFound) {
					r.put(content)
				}
			}
			testenv.Check(t, r.Resume(t.Context(), id, backend.ResumeOptions{}))
			if status, output := r.wait(id); output != lines {
				t.Errorf("resumed, it is %+v with output %q", status, output)
			}
		})
	}
}

func TestAStatusIsTrueFromTheStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, stopsAt("20\n", nil))
	_, lines := numbers(20)
	id := r.submit(r.job(backend.BlockSpec{Input: backend.Input{File: r.put(lines)}}))
	before := r.awaitDone(id, 19)
	check := func(when string) {
		s := testenv.Must(r.Status(t.Context(), id))
		if s.Tasks != 20 || s.Done != 19 || s.Records != 20 || s.RecordsDone != 19 || s.StoredBytes != before.StoredBytes {
			t.Errorf("%s the job is %+v", when, s)
		}
	}
	r.Close()
	r.open()
	check("after a restart")
	r.Close()
	r.config.CancelInterrupted = true // it never reads its input
	r.open()
	check("cancelled at a restart")
	testenv.Check(t, r.Resume(t.Context(), id, backend.ResumeOptions{}))
	check("resumed")
}
