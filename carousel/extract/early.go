package extract

import (
	"io"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

// moduleKey identifies a module. A DII lists one version of it at a time.
type moduleKey struct {
	download uint32
	module   uint16
}

// rereadEarlyBlocks reads a file again, for the blocks that came ahead of their DII. A receiver keeps
// only so many of those, because it cannot tell which it will need. It has had every other block.
func (s *stream) rereadEarlyBlocks(feed func(tsmux.PID, tsmux.Section)) {
	if _, err := s.input.Seek(0, io.SeekStart); err != nil {
		return // a live input repeats them by itself
	}
	listed := map[moduleKey]uint8{}
	demux := tsmux.NewDemux(func(pid tsmux.PID, section tsmux.Section) {
		switch message, _ := dsmcc.ParseMessage(section); message.Type {
		case dsmcc.MessageDII:
			dii, _ := message.DII() // a malformed one lists nothing
			for _, module := range dii.Modules {
				listed[moduleKey{dii.Download, module.ID}] = module.Version
			}
		case dsmcc.MessageBlock:
			block, err := message.Block()
			version, known := listed[moduleKey{block.Download, block.Module}]
			if err == nil && (!known || version != block.Version) {
				feed(pid, section)
			}
		}
	})
	// An error here only leaves the carousel incomplete, which the caller reports.
	reader := tsmux.NewReader(s.input)
	for p, err := reader.Next(); err == nil; p, err = reader.Next() {
		demux.Feed(p)
	}
}
