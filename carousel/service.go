package carousel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

const (
	privateNetwork  = 0xFF01
	dataServiceType = 0x0C
	// Room for the PMT and the AIT to grow by a packet each while on air.
	tableHeadroom = 12 * tsmux.PacketBits
)

// ServiceConfig describes the transport stream around a carousel. Its zero
// value is a working one.
type ServiceConfig struct {
	// MuxRate is the whole stream's bit/s. The default is just enough.
	MuxRate int64
	// Bare leaves out every table and the clock, and sends the carousel's PID
	// alone, with its parity and events if it has any.
	Bare bool
	// The ids default to 1, and the network's to 0xFF01, which is for private use.
	TransportStreamID, ServiceID, NetworkID uint16
	// The names default to "Carousel".
	ServiceName, ProviderName, NetworkName string
	// PMTPID defaults to 0x100 and PCRPID to 0x105, or the next free ones. The PCR has a PID
	// of its own because some decoders take PCR packets on a carousel's PID for lost data.
	PMTPID, PCRPID tsmux.PID
}

// NewService returns an endless constant-rate transport stream with PAT, PMT,
// SDT, NIT, AIT, a clock and the carousel. It is an
// io.Reader that runs in stream time, as fast as it is read. A rate that is too
// low gives a [*tsmux.RateError]. A Sender serves one multiplexer only.
func NewService(s *Sender, c ServiceConfig) (*tsmux.Mux, error) {
	streams := s.streams()
	if c.Bare {
		return tsmux.NewMux(tsmux.MuxConfig{Rate: c.MuxRate, Streams: streams[:len(streams)-1]})
	}
	c = c.withDefaults(s.config)
	if err := cmp.Or(checkPID(c.PMTPID), checkPID(c.PCRPID)); err != nil {
		return nil, err
	}
	tables, err := c.tables()
	if err != nil {
		return nil, err
	}
	pmt := tsmux.NewTable(tsmux.PMTInterval)
	announce := func(components []tsmux.Component, version uint8) error {
		sections, err := tsmux.PMT{Program: c.ServiceID, Version: version, PCRPID: c.PCRPID, Components: components}.Sections()
		if err == nil {
			pmt.Set(sections...)
		}
		return err
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	if err := announce(s.config.components(s.ait), s.ait.Version); err != nil {
		return nil, err
	}
	s.onTables = announce
	tables = slices.Insert(tables, 1, tsmux.Stream{PID: c.PMTPID, Table: pmt})
	mux := tsmux.MuxConfig{PCRPID: c.PCRPID, Streams: append(tables, streams...)}
	mux.Rate = cmp.Or(c.MuxRate, mux.MinRate()+tableHeadroom)
	return tsmux.NewMux(mux)
}

func (c ServiceConfig) withDefaults(carousel Config) ServiceConfig {
	c.TransportStreamID, c.ServiceID = cmp.Or(c.TransportStreamID, 1), cmp.Or(c.ServiceID, 1)
	c.NetworkID = cmp.Or(c.NetworkID, privateNetwork)
	for _, name := range []*string{&c.ServiceName, &c.ProviderName, &c.NetworkName} {
		*name = cmp.Or(*name, "Carousel")
	}
	c.PMTPID = cmp.Or(c.PMTPID, carousel.freePID(defaultPMTPID, c.PCRPID))
	c.PCRPID = cmp.Or(c.PCRPID, carousel.freePID(defaultPCRPID, c.PMTPID))
	return c
}

// tables returns the PAT, the SDT and the NIT.
func (c ServiceConfig) tables() ([]tsmux.Stream, error) {
	pat, patErr := tsmux.PAT{
		TransportStreamID: c.TransportStreamID,
		Programs:          []tsmux.Program{{PID: tsmux.PIDNIT}, {Number: c.ServiceID, PID: c.PMTPID}},
	}.Sections()
	sdt, sdtErr := tsmux.SDT{
		TransportStreamID: c.TransportStreamID, OriginalNetworkID: c.NetworkID,
		Services: []tsmux.Service{{
			ID: c.ServiceID, RunningStatus: tsmux.StatusRunning,
			Descriptors: tsmux.Descriptors{tsmux.ServiceDescriptor(dataServiceType, c.ProviderName, c.ServiceName)},
		}},
	}.Sections()
	nit, nitErr := tsmux.NIT{
		NetworkID:   c.NetworkID,
		Descriptors: tsmux.Descriptors{{Tag: tsmux.TagNetworkName, Data: tsmux.EncodeText(c.NetworkName)}},
		Multiplexes: []tsmux.Multiplex{{
			TransportStreamID: c.TransportStreamID, OriginalNetworkID: c.NetworkID,
			Descriptors: tsmux.Descriptors{{Tag: tsmux.TagServiceList, Data: field.Writer{}.U16(c.ServiceID).U8(dataServiceType)}},
		}},
	}.Sections()
	if err := cmp.Or(patErr, sdtErr, nitErr); err != nil {
		return nil, fmt.Errorf("the service's names are too long: %w", err)
	}
	return []tsmux.Stream{
		{PID: tsmux.PIDPAT, Table: tsmux.NewTable(tsmux.PATInterval, pat...)},
		{PID: tsmux.PIDSDT, Table: tsmux.NewTable(tsmux.SDTInterval, sdt...)},
		{PID: tsmux.PIDNIT, Table: tsmux.NewTable(tsmux.NITInterval, nit...)},
	}, nil
}
