package sched

import (
	"time"

	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// A checkpoint comes in pieces as a large result does, and a box fetches it as if it followed
// the task's input. Either way it passes through a spool, which takes the lease's upload slot.

// The station allows a lease twice the rate that a sandbox keeps to, and two checkpoints more:
// one in transit and the last of a run that fails. It drops any beyond that.
const (
	savesAtOnce        = 2
	saveEvery          = 5 * time.Second
	saveBytesPerSecond = 64 << 10
)

// savedTransfer is a lease's part in moving checkpoints.
type savedTransfer struct {
	incoming, outgoing *result
	storing            bool // a checkpoint is on its way to the disk
	saves, savedBytes  int64
	saveMessages       int64 // that brought new bytes
}

func (s *Scheduler) receiveSave(l *lease, piece wire.Save) {
	answer := func(have int) { s.send(l.holder(), wire.Saved{LeaseID: l.id, Checksum: piece.Checksum, Have: have}) }
	if l.storing || l.result != nil || l.incoming != nil && l.incoming.writing {
		return // a repeat
	}
	if l.saved != nil && l.saved.Size == piece.Size && l.saved.Checksum == piece.Checksum {
		answer(piece.Size)
		return
	}
	if s.flow.storingSaved >= maxStoringSaved || s.flow.journalBehind() {
		return // the box will send it again
	}
	if l.incoming == nil || l.incoming.size != piece.Size || l.incoming.checksum != piece.Checksum {
		if !l.maySave(piece.Size) {
			answer(piece.Size)
			return
		}
		l.discardTransfer()
		if !l.beginUpload(piece.Size) {
			return
		}
		l.incoming = &result{size: piece.Size, checksum: piece.Checksum}
		l.saves, l.savedBytes = l.saves+1, l.savedBytes+int64(piece.Size)
	}
	if piece.Offset != l.incoming.received {
		answer(l.incoming.received)
		return
	}
	l.saveMessages++
	l.appendSave(piece, answer)
}

func (l *lease) maySave(size int) bool {
	age := l.scheduler().now.Sub(l.granted)
	return l.saves < savesAtOnce+int64(age/saveEvery) &&
		l.savedBytes+int64(size) <= savesAtOnce*box.MaxCheckpoint+int64(age.Seconds()*saveBytesPerSecond)
}

func (l *lease) appendSave(piece wire.Save, answer func(have int)) {
	s, r := l.scheduler(), l.incoming
	r.spooled, r.writing = true, true
	s.flow.batchBytes += len(piece.Data)
	s.flow.storingSaved++
	s.requestFile(ops.AppendResult{Spool: &r.spool, Data: piece.Data}, func(err error) {
		r.writing = false
		r.received += len(piece.Data)
		s.flow.storingSaved--
		switch {
		case l.incoming != r:
		case err != nil:
			l.member.job.abort(err)
		case r.received < r.size:
			answer(r.received)
		default:
			l.incoming, l.storing = nil, true
			l.endUpload()
			l.journal()
			s.flow.storingSaved++
			l.storeSaved(r.spool, r.checksum, func() {
				l.storing = false
				s.flow.storingSaved--
				answer(r.size)
			})
		}
	})
}

// sendSavedPiece answers a fetch beyond the input. An empty piece says that the checkpoint is lost.
func (s *Scheduler) sendSavedPiece(l *lease, fetch wire.Fetch) {
	piece := wire.Piece{LeaseID: l.id, Offset: fetch.Offset}
	switch r := l.outgoing; {
	case l.saved == nil:
		s.send(l.holder(), piece)
	case r == nil:
		l.loadSaved(fetch)
	case !r.writing:
		offset := min(int64(fetch.Offset)-l.task.span.Size, r.spool.Size())
		length := min(int64(fetch.Length), r.spool.Size()-offset)
		l.fetched += length
		s.sendWithInput(l.holder(), piece, ops.Payload{Spool: &r.spool, Offset: offset, Length: length, Failed: l.task.block.readFailed})
	}
}

// loadSaved reads the lease's checkpoint once every earlier write is durable, and then answers the fetch.
func (l *lease) loadSaved(fetch wire.Fetch) {
	if l.result != nil || l.incoming != nil || !l.beginUpload(l.saved.Size) {
		return
	}
	s, r := l.scheduler(), &result{writing: true}
	op := &ops.LoadSaved{Saved: *l.saved, Spool: &r.spool}
	l.outgoing = r
	l.fetched += int64(l.saved.Size)
	loaded := func(error) { // what cannot be read only has to be computed again
		r.spooled, r.writing = true, false
		if l.outgoing == r {
			s.sendSavedPiece(l, fetch)
		} else {
			s.discard(r)
		}
	}
	s.commit(store.Write{}, func() {
		if l.outgoing == r {
			l.member.job.startBackground(op, loaded)
		}
	})
}

// discardTransfer frees what the lease has of a checkpoint in transit.
func (l *lease) discardTransfer() {
	if l.incoming == nil && l.outgoing == nil {
		return
	}
	l.scheduler().discard(l.incoming)
	l.scheduler().discard(l.outgoing)
	l.incoming, l.outgoing = nil, nil
	l.endUpload()
}
