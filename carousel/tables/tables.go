// Package tables decodes the PSI, SI and AITs of a transport stream, with their descriptors.
//
// It is not a stable API, and may change in any release.
package tables

import (
	"errors"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
)

// Beyond so many different sections, all are forgotten, and each is shown once more.
const maxSections = 1 << 18

// place identifies a section among its repeats. SDTs and EITs of other streams differ also by the ids that open their body.
type place struct {
	pid           tsmux.PID
	table, number uint8
	extension     uint16
	current       bool
	stream        [4]byte
}

type reader struct {
	pids    []tsmux.PID
	digests map[place]uint64
	isdb    bool
	show    func(Record) error
	err     error
}

// Read calls show for each section that is new or has changed, until the input ends or show fails.
// With pids it keeps to those, and also shows tables that it does not know, apart from a carousel's.
func Read(input io.Reader, pids []tsmux.PID, show func(Record) error) error {
	r := &reader{pids: pids, digests: map[place]uint64{}, show: show}
	packets, demux := tsmux.NewReader(input), tsmux.NewDemux(r.handle)
	for r.err == nil {
		p, err := packets.Next()
		switch {
		case errors.Is(err, io.EOF) && packets.Stats().Packets == 0:
			return tsmux.ErrNoPackets
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		r.isdb = r.isdb || p.PID() == label.PIDISDBInformation
		demux.Feed(p)
	}
	return r.err
}

func (r *reader) handle(pid tsmux.PID, section tsmux.Section) {
	h := section.Header()
	_, known := formOf(section)
	// Short sections have no CRC, so any payload can look like one. They count only where DVB puts them.
	plausible := known && (section.Long() || pid < tsmux.FirstFreePID)
	asked := slices.Contains(r.pids, pid)
	if r.err != nil || h.TableID == dsmcc.TableControl || h.TableID == dsmcc.TableData || !plausible && !asked {
		return
	}
	at := place{pid: pid, table: h.TableID, number: h.Number, extension: h.Extension, current: section.Current()}
	if isEIT(h.TableID) {
		copy(at.stream[:], section.Body())
	} else if h.TableID == tableSDTOther {
		copy(at.stream[:2], section.Body())
	}
	digest := xxhash.Sum64(section)
	if r.digests[at] == digest {
		return
	}
	if len(r.digests) == maxSections {
		clear(r.digests)
	}
	r.digests[at] = digest
	if h.TableID == tsmux.TablePMT {
		pmt, _ := tsmux.ParsePMT(section) // what precedes a fault still tells
		r.isdb = r.isdb || label.IsISDB(pmt)
	}
	if asked || len(r.pids) == 0 {
		r.err = r.show(Decode(pid, section, r.isdb))
	}
}
