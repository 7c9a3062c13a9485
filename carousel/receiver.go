package carousel

import (
	"cmp"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/tsmux"
)

// How a Receiver works. Each section updates the signalling (signalling.go) or the block
// store (store.go). process then rebuilds the tree if it has changed (walk.go), decodes
// the modules that are complete (collect.go), and reports completion (completion.go).
//
// Invariants:
//   - A file is delivered only while every directory above it is of the current version.
//   - The blocks of a needed module are pinned. All others are spare, and bounded.
//   - Memory is taken for bytes that have arrived, never for a size that the stream claims.
//   - process never runs inside itself, so callbacks may call the Receiver.

const (
	defaultSpare   = 1 << 20
	defaultMaxSize = 1 << 30
	// Until the directories have arrived, it is unknown which blocks are wanted.
	earlySpareWithFilter    = 16 << 20
	earlySpareWithoutFilter = 64 << 20
)

// ReceiverConfig says what a [Receiver] should look for. With its zero value it
// takes every file of the first carousel.
//
// The functions are called from within the Receiver's methods. Those named On…
// may call any of them but Feed.
type ReceiverConfig struct {
	// PID, if not 0, is that of the carousel's DSI.
	PID tsmux.PID
	// Holding, if set, skips carousels that have no such path, and searches again after a change of channel.
	Holding string

	// Want chooses the files to receive. Call [Receiver.Refresh] when its answers change.
	Want func(path string) bool
	// Reread marks wanted files to be delivered at every repetition. A module's version
	// wraps at 256, so a file that changes often can come back under an old version.
	Reread func(path string) bool

	// OnFile gets each wanted file as it completes, and again whenever its
	// module changes. The data is the callee's to keep, but not to modify.
	OnFile func(path string, data []byte)
	// ReuseData makes OnFile's data valid during the call only. That saves garbage
	// collection when files are written out at once.
	ReuseData bool
	// OnRemove is called when a delivered file has left the carousel.
	OnRemove func(path string)
	// OnComplete is called when the files delivered, and not removed, make up
	// one whole state of the carousel, apart from what is unwanted or refused.
	OnComplete func()
	// OnAIT gets the application tables of the carousel's program as they
	// change. One that is withdrawn comes without applications.
	OnAIT func(tsmux.AIT)
	// OnEvent gets each firing of the program's stream events, once.
	OnEvent func(Event)
	// EventsByData, for analysers, also counts new data under an old version as a firing.
	EventsByData bool

	// Spare bounds the bytes kept of the latest unwanted blocks, in case they
	// are wanted a moment later. The default is 1 MiB.
	Spare int64
	// MaxSize bounds the uncompressed size of all that is wanted. Files beyond
	// it are refused. The default is 1 GiB.
	MaxSize int64
	// Spill, if set, takes the blocks of incomplete modules of up to 16 MB out of memory between
	// their turns. Memory then stays bounded under loss, however many are wanted.
	Spill Spill
}

// Receiver rebuilds the files of one carousel from a transport stream. It keeps
// blocks from any point of the cycle, also ahead of their DII, repairs them
// from parity if there is any, and holds no file once it is delivered.
//
// A Receiver is not safe for concurrent use.
type Receiver struct {
	config     ReceiverConfig
	demux      *tsmux.Demux
	pat        tsmux.PAT // the latest, if ReceiverConfig.Holding is set
	programs   programs
	signalling signalling
	store      *store
	seen       seenTables
	repairs    repairs
	workspace  workspace

	selected  *pidSignalling // the PID of the carousel's DSI; nil until one is selected
	confirmed bool           // the carousel has the path ReceiverConfig.Holding, if that is set
	receivedTree
	ended      bool
	processing bool
	peers      int // other receivers of a Survey, which keep the same early blocks
}

// NewReceiver returns a receiver that waits for packets.
func NewReceiver(config ReceiverConfig) *Receiver {
	config.Spare = max(cmp.Or(config.Spare, defaultSpare), 0)
	config.MaxSize = cmp.Or(config.MaxSize, defaultMaxSize)
	r := &Receiver{config: config, store: newStore(config.Spill), repairs: newRepairs(), signalling: signalling{byPID: map[tsmux.PID]*pidSignalling{}}}
	r.workspace.reuse = config.ReuseData
	r.demux = tsmux.NewDemux(r.FeedSection)
	r.needsWalk, r.confirmed = true, config.Holding == "" || config.PID != 0
	if config.PID != 0 {
		r.selected = r.signalling.forPID(config.PID)
	}
	return r
}

// Feed takes the stream's next packet.
func (r *Receiver) Feed(p *tsmux.Packet) { r.demux.Feed(p) }

// FeedSection takes the stream's next valid section, in place of its packets,
// from a caller that has a demultiplexer of its own.
func (r *Receiver) FeedSection(pid tsmux.PID, section tsmux.Section) {
	if !section.Long() || (pid == tsmux.PIDPAT) != (section.TableID() == tsmux.TablePAT) {
		return
	}
	switch section.TableID() {
	case tsmux.TablePAT:
		r.handlePAT(section)
	case tsmux.TablePMT:
		r.handlePMT(section)
	case tsmux.TableAIT:
		r.handleAIT(pid, section)
	case dsmcc.TableControl, dsmcc.TableData:
		r.handleMessage(pid, section)
	case dsmcc.TableEvent:
		r.handleEvents(pid, section)
	case parity.TableGroup:
		r.handleGroup(pid, section)
	case parity.TableShard:
		r.handleShard(pid, section)
	}
	r.process()
}

// End says that the stream is over. The receiver stops waiting for more signalling,
// and delivers what it can.
func (r *Receiver) End() {
	r.ended, r.needsWalk = true, true
	r.selectCarousel()
	r.process()
}

// Refresh asks Want and Reread again. Files that are now wanted and whose
// blocks are all among the spare ones are delivered at once.
func (r *Receiver) Refresh() {
	r.needsWalk = true
	r.process()
}

// Reacquire forgets that a file was delivered, and all that has been received of
// it, so that it is received afresh for as long as it is wanted. For a path
// that is not in the tree, it is the nearest directory that is received afresh.
func (r *Receiver) Reacquire(path string) {
	delete(r.delivered, path)
	for r.entries[path] == nil && path != "" {
		path = parentOf(path)
	}
	if e := r.entries[path]; e != nil && e.module != nil {
		r.discard(e.module)
		// The module is decoded again, but its other files are not delivered twice.
		e.module.decoded = 0
	}
	r.Refresh()
}

// Progress returns how many of the bytes that a file's module has on air have
// arrived, counting parity. Both are 0 while the file or its size is unknown.
func (r *Receiver) Progress(path string) (received, total int64) {
	e := r.entries[path]
	if e == nil || e.module == nil {
		return 0, 0
	}
	total = int64(e.module.size)
	if r.isDelivered(e) {
		return total, total
	}
	blocks := int64(r.blocksHeld(e.module) + r.shardsHeld(e.module))
	return max(min(blocks*int64(e.module.blockSize), total-1), 0), total
}

func (r *Receiver) handlePMT(section tsmux.Section) {
	before := r.programs.streamType(r.selectedPID())
	changed := r.programs.handle(section)
	if !changed {
		return
	}
	after := r.programs.streamType(r.selectedPID())
	if r.selected != nil && r.config.PID == 0 && before != 0 && after != before && !carriesCarousels(after) {
		// The carousel has moved or gone, and its PID may be another stream's now.
		r.selected.dsi, r.selected.root, r.selected.repeats = nil, nil, 0
		r.selected, r.confirmed = nil, r.config.Holding == ""
		r.selectCarousel()
	}
	r.needsWalk = true
	r.withdrawAITs()
}

func (r *Receiver) handleMessage(pid tsmux.PID, section tsmux.Section) {
	message, ok := dsmcc.ParseMessage(section)
	if !ok {
		return
	}
	p, changed := r.signalling.forPID(pid), false
	p.seen = true
	switch message.Type {
	case dsmcc.MessageBlock:
		if block, err := message.Block(); err == nil {
			r.handleBlock(pid, block)
		}
		return
	case dsmcc.MessageDSI:
		changed = p.handleDSI(message)
	case dsmcc.MessageDII:
		changed = r.signalling.handleDII(p, message)
	}
	if changed {
		r.needsWalk, p.skipped = true, false
	}
	r.selectCarousel()
}

// process runs until the tree is up to date and no module is queued. A call from inside
// a callback only sets a flag or queues a module, which the running loop handles.
func (r *Receiver) process() {
	if r.processing {
		return
	}
	r.processing = true
	defer func() { r.processing = false }()
	for r.needsWalk || len(r.queue) > 0 {
		if r.needsWalk {
			r.walk()
		}
		for len(r.queue) > 0 && !r.needsWalk {
			m := r.queue[0]
			r.queue, m.queued = r.queue[1:], false
			r.processModule(m)
		}
		if !r.needsWalk {
			r.checkCompletion()
		}
	}
	r.store.trim(r.spareLimit())
}

// spareLimit returns how many bytes of blocks that nothing needs yet may be kept.
func (r *Receiver) spareLimit() int64 {
	switch {
	case r.treeKnown:
		return r.config.Spare
	case r.config.Want != nil:
		return max(r.config.Spare, earlySpareWithFilter)
	}
	return max(r.config.Spare, (earlySpareWithoutFilter+min(r.signalling.moduleBytes, r.config.MaxSize))/int64(1+r.peers))
}
