package sched_test

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

func boxName(id box.ID) string {
	if id == (box.ID{}) {
		return "the station"
	}
	return string(id[:1])
}

func describeBytes(data []byte) string {
	if len(data) > 40 && bytes.Count(data, data[:1]) == len(data) {
		return fmt.Sprintf("%d times %q", len(data), data[:1])
	}
	return fmt.Sprintf("%.60q", data)
}

// describeSpan counts records from 1.
func describeSpan(span records.Span) string {
	if span.Count == 1 {
		return fmt.Sprint("record ", span.End())
	}
	return fmt.Sprintf("records %d-%d", span.First+1, span.End())
}

func describeProgress(p backend.Progress) string {
	parts := []string{fmt.Sprintf("%d of %d tasks done", p.Done, p.Tasks)}
	names := []string{"resumed", "running", "failed", "retried", "lost"}
	for i, count := range []int64{p.Resumed, p.Running, p.Failed, p.Retried, p.Lost} {
		if count != 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, names[i]))
		}
	}
	return strings.Join(parts, ", ")
}

func describeMessage(message wire.TaskMessage) string {
	switch m := message.(type) {
	case wire.Saved:
		return fmt.Sprintf("saved %d for %d bytes", m.LeaseID, m.Have)
	case wire.Lease:
		if m.CheckpointSize > 0 {
			return fmt.Sprintf("lease %d %s with a checkpoint of %d bytes", m.LeaseID, describeBytes(m.Input), m.CheckpointSize)
		}
		if len(m.Input) < m.InputSize {
			return fmt.Sprintf("lease %d of %d bytes", m.LeaseID, m.InputSize)
		}
		return fmt.Sprintf("lease %d %s", m.LeaseID, describeBytes(m.Input))
	case wire.Piece:
		return fmt.Sprintf("piece %d from byte %d: %s", m.LeaseID, m.Offset, describeBytes(m.Data))
	case wire.Receipt:
		return fmt.Sprintf("receipt %d for %d bytes", m.LeaseID, m.Have)
	case wire.Close:
		return fmt.Sprint("close ", m.LeaseID)
	}
	return fmt.Sprintf("%+v", message)
}

func describeOp(op ops.Op) string {
	switch op := op.(type) {
	case *ops.Locate:
		var spans []string
		for _, span := range op.Spans {
			spans = append(spans, describeSpan(span))
		}
		return "locate " + strings.Join(spans, ", ")
	case *ops.ReadExcerpt:
		return "read the start of " + describeSpan(op.Span)
	case ops.AppendResult:
		return "append " + describeBytes(op.Data)
	case ops.DiscardResult:
		return "discard a result"
	case ops.CloseInput:
		return "close an input"
	case *ops.PrepareBlock:
		return "prepare block " + op.Block.Spec.Name
	case *ops.FinishBlock:
		return "finish block " + op.Spec.Name
	case *ops.LoadSaved:
		return fmt.Sprint("load the checkpoint of lease ", op.Saved.Lease)
	case *ops.RunTask:
		return describeSpan(op.Span) + " at the station"
	}
	return fmt.Sprintf("%T", op)
}

func describeWrite(w store.Write) string {
	switch note := w.Note; {
	case w.Saved != nil && w.Saved.Add != nil:
		return fmt.Sprintf("checkpoint of lease %d, generation %d", w.Saved.Add.Lease, w.Saved.Add.Generation)
	case w.Saved != nil:
		return fmt.Sprint("removal of the checkpoint of lease ", w.Saved.Remove.Lease)
	case note == nil:
		return describeEntry(w.Result)
	case note.Start != nil:
		return fmt.Sprintf("job %d started", w.Job[0])
	case note.Block != nil && note.Block.Done:
		return fmt.Sprintf("block %s done", note.Block.Name)
	case note.Block != nil:
		return fmt.Sprintf("block %s running", note.Block.Name)
	case note.Ignored != nil:
		return fmt.Sprintf("%s ignored: %s", boxName(note.Ignored.Box), note.Ignored.Reason)
	}
	return fmt.Sprintf("job %d %s", w.Job[0], w.Note.End.State)
}

func describeEntry(r *store.Result) string {
	e, span := &r.Entry, describeSpan(r.Span)
	switch {
	case e.Lease != 0:
		return fmt.Sprintf("lease %d of %s to %s", e.Lease, span, boxName(e.Box))
	case e.Failed:
		return fmt.Sprintf("failure of %s in run %d", span, e.Runs)
	}
	boxes := []string{boxName(e.Box)}
	for _, id := range e.Agreed {
		boxes = append(boxes, boxName(id))
	}
	return fmt.Sprintf("result of %s from %s, %d bytes", span, strings.Join(boxes, " and "), e.OutputBytes)
}
