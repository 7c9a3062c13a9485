package sched

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"errors"
	"hash"

	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// result is the output of one run. A small one that comes whole stays in memory. Any other
// comes by stop-and-wait: the driver appends a piece to the spool, and only then does the box
// get the Receipt upon which it sends the next.
type result struct {
	size      int
	checksum  uint32 // tells the pieces of two runs apart
	received  int
	fileBytes int  // once it is whole
	spooled   bool // the driver has written to the spool, so it has to close it
	writing   bool // the next two fields are the driver's for now

	spool records.Spool
	hash  hash.Hash // nil unless a verifier needs the digest
}

func (l *lease) receivedBytes() int {
	if l.result == nil {
		return 0
	}
	return l.result.received
}

func (s *Scheduler) receivePiece(l *lease, piece wire.Result) {
	if l.result != nil && l.result.writing {
		return // a repeat, which the coming Receipt answers
	}
	l.discardTransfer()
	piece = normalize(piece, l.task.block.spec.Limits)
	whole := len(piece.Data) == piece.Size
	if whole && piece.Size <= records.SpoolMemory {
		if _, err := box.UnpackFiles(piece.Data[piece.Size-piece.FileBytes:]); err != nil {
			piece = withBadFiles(piece)
		}
		l.keepInMemory(piece)
		s.completeRun(l, piece)
		return
	}
	if !whole && !l.beginUpload(piece.Size) {
		return // the box will send it again
	}
	if l.result == nil || piece.Size != l.result.size || piece.Checksum != l.result.checksum {
		l.newResult(piece)
	}
	if piece.Offset == l.result.received {
		s.appendPiece(l, piece)
	} else {
		s.sendReceipt(l)
	}
}

// normalize enforces the limits on output and stderr, and drops the output of a run that failed.
func normalize(piece wire.Result, limits box.Limits) wire.Result {
	if limits.Output > 0 && int64(piece.Size) > limits.Output {
		piece.Outcome.Fault = box.TooMuchOutput
	}
	if piece.Outcome.Failed() {
		piece.Size, piece.Offset, piece.Data, piece.FileBytes = 0, 0, nil, 0
	}
	piece.Outcome.Stderr = bytes.Clone(wire.KeptStderr(piece.Outcome))
	return piece
}

// withBadFiles fails a result whose archive of files no sandbox would have made.
func withBadFiles(piece wire.Result) wire.Result {
	piece.Outcome.Fault = box.BadOutputFile
	return normalize(piece, box.Limits{})
}

func (l *lease) newResult(piece wire.Result) {
	l.discardResult()
	l.result = &result{size: piece.Size, checksum: piece.Checksum}
	if l.member.job.plugin.Verifier != nil {
		l.result.hash = sha256.New()
	}
}

func (l *lease) keepInMemory(piece wire.Result) {
	l.newResult(piece)
	r := l.result
	r.spool, r.received = records.SpoolOf(bytes.Clone(piece.Data)), piece.Size
	if r.hash != nil {
		r.hash.Write(piece.Data)
	}
}

func (s *Scheduler) appendPiece(l *lease, piece wire.Result) {
	r := l.result
	r.spooled, r.writing = true, true
	s.flow.batchBytes += len(piece.Data)
	op := ops.AppendResult{Spool: &r.spool, Hash: r.hash, Data: piece.Data}
	if r.received+len(piece.Data) == r.size {
		op.FileBytes = piece.FileBytes
	}
	s.requestFile(op, func(err error) {
		r.writing = false
		r.received += len(piece.Data)
		switch {
		case l.ended:
		case errors.Is(err, ops.ErrBadFiles):
			s.completeRun(l, withBadFiles(piece))
		case err != nil:
			l.member.job.abort(err)
		case r.received < r.size:
			s.sendReceipt(l)
		default:
			s.completeRun(l, piece)
		}
	})
}

func (s *Scheduler) sendReceipt(l *lease) {
	s.send(l.holder(), wire.Receipt{LeaseID: l.id, Have: l.result.received})
}

func (l *lease) discardResult() {
	l.scheduler().discard(l.result)
	l.result = nil
}

func (s *Scheduler) discard(r *result) {
	if r != nil && r.spooled {
		s.requestFile(ops.DiscardResult{Spool: &r.spool}, nil)
	}
}

// beginUpload takes the lease's upload slot, and reports whether it has that.
func (l *lease) beginUpload(size int) bool {
	f, n := &l.scheduler().flow, l.member.node
	if l.uploadBytes == 0 && f.uploadBytes < maxUploadBytes && n.uploads < maxBoxUploads {
		l.uploadBytes = min(size, records.SpoolMemory)
		f.uploadBytes += l.uploadBytes
		n.uploads++
	}
	return l.uploadBytes > 0
}

func (l *lease) endUpload() {
	if l.uploadBytes > 0 {
		l.scheduler().flow.uploadBytes -= l.uploadBytes
		l.member.node.uploads--
		l.uploadBytes = 0
	}
}

// completeRun ends a lease whose whole result has arrived.
func (s *Scheduler) completeRun(l *lease, last wire.Result) {
	b, m, outcome := l.task.block, l.member, last.Outcome
	l.result.fileBytes = last.FileBytes
	attempt := l.attempt()
	attempt.Returned, attempt.Outcome, attempt.OutputBytes = s.now, outcome, int64(l.result.size)
	if l.result.hash != nil && !outcome.Failed() {
		l.result.hash.Sum(attempt.Result[:0])
		if last.FileBytes > 0 { // where stdout ends counts too; another hash, so that no stdout alone has this digest
			attempt.Result = sha512.Sum512_256(binary.AppendUvarint(attempt.Result[:], uint64(last.FileBytes)))
		}
	}
	b.turnaround += (s.now.Sub(l.granted) - b.turnaround) / 8
	m.node.lastBackoff = 0
	s.flow.busy = true
	l.end()
	m.setSuspect(outcome.Fault == box.SandboxFailed)
	l.task.addAttempt(l, attempt)
	m.node.refresh()
}
