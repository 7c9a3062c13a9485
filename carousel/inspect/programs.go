package inspect

import (
	"cmp"
	"fmt"

	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

var fixedPIDs = map[tsmux.PID]string{
	tsmux.PIDPAT: "PAT", tsmux.PIDCAT: "CAT", tsmux.PIDNIT: "NIT", tsmux.PIDSDT: "SDT",
	0x12: "EIT", 0x13: "RST", 0x14: "TDT", 0x1FF0: "ISDB-Tb information", tsmux.PIDNull: "null",
}

func (in *inspector) programs() []Program {
	programs := []Program{}
	for _, watched := range in.monitor.Programs() {
		p := Program{Number: watched.Number, PMTPID: watched.PID, PCRPID: tsmux.PIDNull, Components: []Component{}}
		p.Provider, p.Name = serviceNames(in.services[p.Number])
		if pmt := watched.PMT; pmt != nil {
			p.HasPMT, p.Version, p.PCRPID = true, pmt.Version, pmt.PCRPID
			for _, c := range pmt.Components {
				component := Component{PID: c.PID, Type: c.Type, Kind: label.Component(c)}
				if tag, tagged := c.Tag(); tagged {
					component.Tag = &tag
				}
				p.Components = append(p.Components, component)
			}
		}
		programs = append(programs, p)
	}
	return programs
}

// serviceNames reads the service descriptor: type:8 provider<8> name<8>.
func serviceNames(ds tsmux.Descriptors) (provider, name string) {
	data, _ := ds.Find(tsmux.TagService)
	r := field.NewReader(data)
	r.U8()
	return decodeText(r.Bytes8()), decodeText(r.Bytes8())
}

func (in *inspector) pids(programs []Program) (pids []PID) {
	listed := map[tsmux.PID]string{}
	for _, p := range programs {
		listed[p.PCRPID] = cmp.Or(listed[p.PCRPID], "PCR")
		listed[p.PMTPID] = "PMT"
		for _, c := range p.Components {
			listed[c.PID] = c.Kind
		}
	}
	for pid := range tsmux.PIDNull + 1 {
		if stats := in.monitor.Stats(pid); stats.Packets > 0 {
			pids = append(pids, PID{
				PID: pid, Kind: cmp.Or(fixedPIDs[pid], listed[pid], in.tables[pid], "unlisted"),
				Packets: stats.Packets, Bitrate: in.bitrate(stats.Packets),
				Scrambled: stats.Scrambled, ContinuityErrors: stats.ContinuityErrors, CRCErrors: stats.CRCErrors,
			})
		}
	}
	return pids
}

// checkDataCRCs covers the sections that TR 101 290 leaves out.
func checkDataCRCs(pids []PID) tr101290.Check {
	c := tr101290.Check{ID: "data-crc", Name: "Data section CRC", Unit: "errors", Status: tr101290.Pass}
	for _, p := range pids {
		if p.CRCErrors > 0 && p.PID >= tsmux.FirstFreePID && p.Kind != "PMT" {
			c.Measured += float64(p.CRCErrors)
			c.Status, c.Detail = tr101290.Fail, cmp.Or(c.Detail, fmt.Sprintf("on PID %v", p.PID))
		}
	}
	return c
}
