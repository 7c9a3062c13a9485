package carousel

import (
	"cmp"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/tsmux"
)

const (
	defaultSpare   = 1 << 20
	defaultMaxSize = 1 << 30
	// Until the directories are in, nobody can say which blocks are wanted.
	earlySpareOfSome = 16 << 20
	earlySpareOfAll  = 64 << 20
)

// ReceiverConfig says what a [Receiver] should look for. With its zero value it
// takes every file of the first carousel.
//
// The functions are called from within the Receiver's methods. Those named On…
// may call any of them but Feed.
type ReceiverConfig struct {
	// PID, if not 0, is that of the carousel's DSI.
	PID tsmux.PID
	// Holding, if set, passes over carousels that have no such path.
	Holding string

	// Want chooses the files to receive. Call [Receiver.Refresh] when its answers change.
	Want func(path string) bool
	// Reread marks wanted files to be delivered at every repetition. A module's
	// version wraps at 256, so it cannot vouch for a file that changes often.
	Reread func(path string) bool

	// OnFile gets each wanted file as it completes, and again whenever its
	// module changes. The data is the callee's to keep, but not to modify.
	OnFile func(path string, data []byte)
	// ReuseData makes OnFile's data valid during the call only, which spares the
	// garbage collector where files are written out at once.
	ReuseData bool
	// OnRemove learns that a delivered file has left the carousel.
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
}

// Receiver rebuilds the files of one carousel from a transport stream. It keeps
// blocks from any point of the cycle, also ahead of their DII, repairs them
// from parity if there is any, and holds no file once it is delivered.
//
// A Receiver is not safe for concurrent use.
type Receiver struct {
	config    ReceiverConfig
	demux     *tsmux.Demux
	programs  programs
	catalog   catalog
	store     *store
	notices   notices
	repairs   repairs
	workspace workspace

	home      *track // nil until a carousel is chosen
	confirmed bool   // by ReceiverConfig.Holding
	mount
	ended   bool
	working bool
	rivals  int // other receivers of a Survey, which keep the same early blocks
}

// NewReceiver returns a receiver that waits for packets.
func NewReceiver(config ReceiverConfig) *Receiver {
	config.Spare = max(cmp.Or(config.Spare, defaultSpare), 0)
	config.MaxSize = cmp.Or(config.MaxSize, defaultMaxSize)
	r := &Receiver{config: config, store: newStore(), repairs: newRepairs(), catalog: catalog{byPID: map[tsmux.PID]*track{}}}
	r.workspace.reuse = config.ReuseData
	r.demux = tsmux.NewDemux(r.FeedSection)
	r.outdated, r.confirmed = true, config.Holding == "" || config.PID != 0
	if config.PID != 0 {
		r.home = r.catalog.track(config.PID)
	}
	return r
}

// Feed takes the stream's next packet.
func (r *Receiver) Feed(p *tsmux.Packet) { r.demux.Feed(p) }

// FeedSection takes the stream's next valid section, in place of its packets,
// from a caller that has a demultiplexer of its own.
func (r *Receiver) FeedSection(pid tsmux.PID, section tsmux.Section) {
	if !section.Long() || pid == tsmux.PIDPAT {
		return
	}
	switch section.TableID() {
	case tsmux.TablePMT:
		r.takePMT(section)
	case tsmux.TableAIT:
		r.takeAIT(pid, section)
	case dsmcc.TableControl, dsmcc.TableData:
		r.takeMessage(pid, section)
	case dsmcc.TableEvent:
		r.takeEvents(pid, section)
	case parity.TableGroup:
		r.takeGroup(pid, section)
	case parity.TableShard:
		r.takeShard(pid, section)
	}
	r.work()
}

// End says that the stream is over, so that the receiver stops waiting for
// signalling that would have settled a doubt, and makes the best of what it has.
func (r *Receiver) End() {
	r.ended, r.outdated = true, true
	r.choose()
	r.work()
}

// Refresh asks Want and Reread again. Files that are now wanted and whose
// blocks are all among the spare ones are delivered at once.
func (r *Receiver) Refresh() {
	r.outdated = true
	r.work()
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
		// What the module holds is in doubt too, but its other files stay delivered.
		e.module.read = 0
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

func (r *Receiver) takePMT(section tsmux.Section) {
	before := r.programs.streamType(r.homePID())
	if !r.programs.take(section) {
		return
	}
	after := r.programs.streamType(r.homePID())
	if r.home != nil && r.config.PID == 0 && before != 0 && after != before && !carriesCarousels(after) {
		// The carousel has moved or gone, and its PID may be another stream's now.
		r.home.dsi, r.home.root, r.home.repeats = nil, nil, 0
		r.home, r.confirmed = nil, r.config.Holding == ""
		r.choose()
	}
	r.outdated = true
	r.withdrawAITs()
}

func (r *Receiver) takeMessage(pid tsmux.PID, section tsmux.Section) {
	message, ok := dsmcc.ParseMessage(section)
	if !ok {
		return
	}
	t, news := r.catalog.track(pid), false
	t.heard = true
	switch message.Type {
	case dsmcc.MessageBlock:
		if block, err := message.Block(); err == nil {
			r.takeBlock(pid, block)
		}
		return
	case dsmcc.MessageDSI:
		news = t.takeDSI(message)
	case dsmcc.MessageDII:
		news = r.catalog.takeDII(t, message)
	}
	if news {
		r.outdated, t.passed = true, false
	}
	r.choose()
}

// work follows up on whatever has changed. Callbacks that change more only leave word.
func (r *Receiver) work() {
	if r.working {
		return
	}
	r.working = true
	defer func() { r.working = false }()
	for r.outdated || len(r.queue) > 0 {
		if r.outdated {
			r.walk()
		}
		for len(r.queue) > 0 && !r.outdated {
			m := r.queue[0]
			r.queue, m.queued = r.queue[1:], false
			r.attend(m)
		}
		if !r.outdated {
			r.review()
		}
	}
	r.store.trim(r.spareLimit())
}

func (r *Receiver) spareLimit() int64 {
	switch {
	case r.settled:
		return r.config.Spare
	case r.config.Want != nil:
		return max(r.config.Spare, earlySpareOfSome)
	}
	return max(r.config.Spare, (earlySpareOfAll+min(r.catalog.listed, r.config.MaxSize))/int64(1+r.rivals))
}
