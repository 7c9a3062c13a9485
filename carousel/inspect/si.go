package inspect

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/asticode/go-astits"

	"github.com/oddci/oddci/carousel/internal/dvbtext"
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

const (
	pidEIT           tsmux.PID = 0x0012
	pidTDT           tsmux.PID = 0x0014
	pidISDBMobileEIT tsmux.PID = 0x0026
	pidISDBOneSegEIT tsmux.PID = 0x0027

	tablePresentFollowing = 0x4E
	tableTDT              = 0x70
	tableTOT              = 0x73

	timeSize    = 5 // modified Julian date:16, then hours, minutes and seconds in BCD
	maxServices = 1024
)

// serviceInformation keeps the latest sections of DVB's SI tables (EN 300 468). They
// are decoded once, for the report, so a repeat costs only a copy and memory is bounded.
type serviceInformation struct {
	transportStreamID uint16
	originalNetworkID *uint16 // nil without an SDT
	services          map[uint16]*serviceTables
	nit               []tsmux.Section // by section number
	nitHeader         tsmux.SectionHeader
	time              []byte // of the latest TDT or TOT
	tot               tsmux.Section
	// isdb is set for ISDB-Tb, which has another default character table, and local times.
	isdb bool
}

type serviceTables struct {
	descriptors tsmux.Descriptors // from the SDT
	eit         [2]tsmux.Section  // present and following
}

// service returns nil for a new service beyond the limit.
func (si *serviceInformation) service(id uint16) *serviceTables {
	if si.services[id] == nil && len(si.services) < maxServices {
		si.services[id] = new(serviceTables)
	}
	return si.services[id]
}

func (si *serviceInformation) handle(pid tsmux.PID, section tsmux.Section) {
	h := section.Header()
	switch {
	case pid == pidTDT && (h.TableID == tableTDT || h.TableID == tableTOT) && len(section.Body()) >= timeSize:
		si.time = append(si.time[:0], section.Body()[:timeSize]...)
		if h.TableID == tableTOT {
			si.tot = append(si.tot[:0], section...)
		}
	case !section.Long():
	case h.TableID == tsmux.TablePAT && pid == tsmux.PIDPAT:
		si.transportStreamID = h.Extension
	case h.TableID == tsmux.TableSDT:
		si.handleSDT(section)
	case h.TableID == tsmux.TableNIT && pid == tsmux.PIDNIT && h.Number <= h.Last:
		if si.nit == nil || h.Extension != si.nitHeader.Extension || h.Version != si.nitHeader.Version || h.Last != si.nitHeader.Last {
			si.nit, si.nitHeader = make([]tsmux.Section, int(h.Last)+1), h
		}
		si.nit[h.Number] = append(si.nit[h.Number][:0], section...)
	case h.TableID == tablePresentFollowing && h.Number <= 1 && (pid == pidEIT || pid == pidISDBMobileEIT || pid == pidISDBOneSegEIT):
		if s := si.service(h.Extension); s != nil {
			s.eit[h.Number] = append(s.eit[h.Number][:0], section...)
		}
	}
}

func (si *serviceInformation) handleSDT(section tsmux.Section) {
	sdt, _ := tsmux.ParseSDT(section) // what precedes a fault still names services
	si.transportStreamID, si.originalNetworkID = sdt.TransportStreamID, new(sdt.OriginalNetworkID)
	for _, service := range sdt.Services {
		if s := si.service(service.ID); s != nil {
			s.descriptors = service.Descriptors
		}
	}
}

func (si *serviceInformation) text(b []byte) string { return dvbtext.Decode(b, si.isdb) }

// formatTime gives no zone for ISDB-Tb, whose tables hold the country's own time.
func (si *serviceInformation) formatTime(t time.Time) string {
	if si.isdb {
		return t.Format("2006-01-02T15:04:05")
	}
	return t.Format(time.RFC3339)
}

// describe adds a program's names, and its present and following events.
func (si *serviceInformation) describe(p *Program) {
	s := si.services[p.Number]
	if s == nil {
		return
	}
	// service_type:8 provider<8> name<8>
	data, _ := s.descriptors.Find(tsmux.TagService)
	r := field.NewReader(data)
	r.U8()
	p.Provider, p.Name = si.text(r.Bytes8()), si.text(r.Bytes8())
	p.Now, p.Next = si.event(s.eit[0]), si.event(s.eit[1])
}

// event returns the one event of a present/following section, if it has any.
//
//	transport_stream_id:16 original_network_id:16 segment_last_section:8 last_table_id:8
//	event_id:16 start:40 duration:24 running_status:3 scrambled:1 descriptors<12>
func (si *serviceInformation) event(section tsmux.Section) *GuideEvent {
	const startOffset, durationOffset, eventEnd = 8, 13, 18
	eit, body := decodeSection(section).EIT, section.Body()
	if eit == nil || len(eit.Events) == 0 || len(body) < eventEnd {
		return nil
	}
	e := eit.Events[0]
	event := &GuideEvent{ID: e.EventID}
	if isTimeOfDay(body[startOffset+2 : durationOffset]) {
		event.Start = si.formatTime(e.StartTime)
	}
	if isBCD(body[durationOffset:][:3]) {
		event.Seconds = e.Duration.Seconds()
	}
	for _, d := range e.Descriptors {
		// language:24 name<8> text<8>
		if short := d.ShortEvent; short != nil && 5+len(short.EventName) <= int(d.Length) {
			event.Title, event.Language = si.text(short.EventName), letterCode(short.Language)
			break
		}
	}
	return event
}

// isBCD is false for the all-ones that stand for an undefined time.
func isBCD(digits []byte) bool {
	return !slices.ContainsFunc(digits, func(b byte) bool { return b>>4 > 9 || b&0x0F > 9 })
}

func isTimeOfDay(hms []byte) bool {
	return isBCD(hms) && hms[0] <= 0x23 && hms[1] <= 0x59 && hms[2] <= 0x60
}

// clock returns the time of the last TDT or TOT, with the local offsets of the last TOT.
func (si *serviceInformation) clock() *Clock {
	if si.time == nil || !isTimeOfDay(si.time[2:]) {
		return nil
	}
	// go-astits skips the TDT, so it is given the same time as a TOT without descriptors.
	bare := slices.Concat([]byte{tableTOT, 0x70, timeSize + 2 + 4}, si.time, []byte{0xF0, 0})
	latest := decodeSection(binary.BigEndian.AppendUint32(bare, tsmux.CRC(bare))).TOT
	if latest == nil {
		return nil
	}
	clock := &Clock{Time: si.formatTime(latest.UTCTime), Offsets: []LocalOffset{}}
	if tot := decodeSection(si.tot).TOT; tot != nil {
		for _, d := range tot.Descriptors {
			clock.Offsets = append(clock.Offsets, localOffsets(d)...)
		}
	}
	return clock
}

func localOffsets(d *astits.Descriptor) (offsets []LocalOffset) {
	const itemSize = 13
	if d.LocalTimeOffset == nil {
		return nil
	}
	for _, item := range d.LocalTimeOffset.Items[:d.Length/itemSize] {
		offset, sign := item.LocalTimeOffset, '+'
		if item.LocalTimeOffsetPolarity {
			sign = '-'
		}
		offsets = append(offsets, LocalOffset{
			Country: strings.ToUpper(letterCode(item.CountryCode)), Region: item.CountryRegionID,
			Offset: fmt.Sprintf("%c%02d:%02d", sign, offset/time.Hour, offset%time.Hour/time.Minute),
		})
	}
	return offsets
}
