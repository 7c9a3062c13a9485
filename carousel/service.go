package carousel

import (
	"cmp"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/tsmux"
)

const privateNetwork = 0xFF01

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
	c.PMTPID = cmp.Or(c.PMTPID, s.config.freePID(DefaultPMTPID, c.PCRPID))
	c.PCRPID = cmp.Or(c.PCRPID, s.config.freePID(DefaultPCRPID, c.PMTPID))
	s.editing.Lock()
	defer s.editing.Unlock()
	draft := s.versions.draft(versionKey.isService)
	revision := uint8(draft.assign(keyService, c.digest()))
	service := func() Service {
		addition := s.addition()
		addition.Revision += revision
		return Service{c, s.config.Profile, addition}
	}
	multiplex, err := NewMultiplex(new(tsmux.TableVersions), service())
	if err == nil {
		err = s.versions.commit(draft)
	}
	if err != nil {
		return nil, err
	}
	s.onTables = func() error { return multiplex.Set(service()) }
	return multiplex.Mux, nil
}

// digest stands for what the PAT, the PMT, the SDT and the NIT take from the configuration.
func (c ServiceConfig) digest() uint64 {
	return xxhash.Sum64(fmt.Appendf(nil, "%d %d %d %q %q %q %d %d",
		c.TransportStreamID, c.ServiceID, c.NetworkID, c.ServiceName, c.ProviderName, c.NetworkName, c.PMTPID, c.PCRPID))
}

func (c ServiceConfig) withDefaults() ServiceConfig {
	c.TransportStreamID, c.ServiceID = cmp.Or(c.TransportStreamID, 1), cmp.Or(c.ServiceID, 1)
	c.NetworkID = cmp.Or(c.NetworkID, privateNetwork)
	for _, name := range []*string{&c.ServiceName, &c.ProviderName, &c.NetworkName} {
		*name = cmp.Or(*name, "Carousel")
	}
	return c
}
