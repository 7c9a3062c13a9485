package carousel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

const (
	dataServiceType = 0x0C
	// Room for the PMT and the AIT to grow by a packet each while on air.
	tableHeadroom = 12 * tsmux.PacketBits
)

// Service is one program of a [Multiplex], and needs a PMTPID. The first service also gives what
// all share: the rate, the clock's PID, the network and the transport stream's id.
type Service struct {
	ServiceConfig
	// Profile decides the character set of the names.
	Profile Profile
	// Addition is what it carries. Revision is the first version of its tables.
	tsmux.Addition
}

// Multiplex is a constant-rate stream of data services, which can change while it is read.
type Multiplex struct {
	*tsmux.Mux
	versions *tsmux.TableVersions
}

// NewMultiplex returns a stream of services, whose tables take their versions from versions.
// A rate that is too low gives a [*tsmux.RateError].
func NewMultiplex(versions *tsmux.TableVersions, services ...Service) (*Multiplex, error) {
	m := &Multiplex{versions: versions}
	config, err := m.prepare(services)
	if err == nil {
		m.Mux, err = tsmux.NewMux(config)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Set replaces the services between two packets, and only tables that change get a new version.
// Without a MuxRate, the rate rises if it has to. After an error nothing has changed.
func (m *Multiplex) Set(services ...Service) error {
	config, err := m.prepare(services)
	if err != nil {
		return err
	}
	return m.Mux.Set(config)
}

func (m *Multiplex) prepare(services []Service) (tsmux.MuxConfig, error) {
	if len(services) == 0 {
		return tsmux.MuxConfig{}, errors.New("a multiplex needs a service")
	}
	trial, err := m.configure(services, m.versions.Clone())
	if err := cmp.Or(err, trial.Validate()); err != nil {
		return trial, err
	}
	return m.configure(services, m.versions)
}

func (m *Multiplex) configure(services []Service, versions *tsmux.TableVersions) (tsmux.MuxConfig, error) {
	services = slices.Clone(services)
	for i := range services {
		services[i].ServiceConfig = services[i].withDefaults()
	}
	first := services[0]
	config := tsmux.MuxConfig{Rate: first.MuxRate}
	for _, s := range services {
		sources := slices.DeleteFunc(slices.Clone(s.Streams), func(stream tsmux.Stream) bool { return stream.Table != nil && (first.Bare || isAIT(stream.Table)) })
		config.Streams = tsmux.JoinStreams(config.Streams, sources)
	}
	if first.Bare {
		return config, nil
	}
	t := &tableSet{versions: versions}
	t.addPAT(services)
	for _, s := range services {
		t.addProgram(s, first.PCRPID)
	}
	t.addSDT(services)
	t.addNIT(services)
	config.PCRPID, config.Streams = first.PCRPID, slices.Concat(t.tables, config.Streams, t.aits)
	if m.Mux != nil && config.MinRate() <= m.Rate() {
		config.Rate = cmp.Or(config.Rate, m.Rate())
	}
	config.Rate = cmp.Or(config.Rate, config.MinRate()+tableHeadroom)
	return config, cmp.Or(t.err, checkPID(first.PCRPID))
}

func isAIT(table *tsmux.Table) bool {
	return len(table.Sections()) == 0 || table.Sections()[0].TableID() == tsmux.TableAIT
}

// tableSet encodes a multiplex's tables, and remembers the first error.
type tableSet struct {
	versions     *tsmux.TableVersions
	tables, aits []tsmux.Stream
	err          error
}

func (t *tableSet) add(pid tsmux.PID, interval time.Duration, key tsmux.TableKey, first uint8, encode func(uint8) ([]tsmux.Section, error)) {
	sections, err := t.versions.Encode(key, first, encode)
	t.tables, t.err = append(t.tables, tsmux.Stream{PID: pid, Table: tsmux.NewTable(interval, sections...)}), cmp.Or(t.err, err)
}

func (t *tableSet) addPAT(services []Service) {
	pat := tsmux.PAT{TransportStreamID: services[0].TransportStreamID, Programs: []tsmux.Program{{PID: tsmux.PIDNIT}}}
	for _, s := range services {
		pat.Programs, t.err = append(pat.Programs, tsmux.Program{Number: s.ServiceID, PID: s.PMTPID}), cmp.Or(t.err, checkPID(s.PMTPID))
	}
	t.add(tsmux.PIDPAT, tsmux.PATInterval, tsmux.TableKey{TableID: tsmux.TablePAT}, services[0].Revision, func(version uint8) ([]tsmux.Section, error) {
		pat.Version = version
		return pat.Sections()
	})
}

// addProgram adds the AITs, and the PMT that repeats their versions.
func (t *tableSet) addProgram(s Service, pcrPID tsmux.PID) {
	components := slices.Clone(s.Components)
	for _, stream := range s.Streams {
		at := slices.IndexFunc(components, func(c tsmux.Component) bool { return c.PID == stream.PID })
		if stream.Table != nil && isAIT(stream.Table) && at >= 0 {
			components[at] = t.addAITs(s.ServiceID, stream)
		}
	}
	pmt := tsmux.PMT{Program: s.ServiceID, PCRPID: pcrPID, Components: tsmux.JoinComponents(nil, components, false)}
	t.add(s.PMTPID, tsmux.PMTInterval, tsmux.TableKey{TableID: tsmux.TablePMT, Program: s.ServiceID}, s.Revision, func(version uint8) ([]tsmux.Section, error) {
		pmt.Version = version
		return pmt.Sections()
	})
}

func (t *tableSet) addAITs(program uint16, stream tsmux.Stream) tsmux.Component {
	aits, err := tsmux.SplitAITs(stream.Table.Sections())
	t.err = cmp.Or(t.err, err)
	var all []tsmux.Section
	for i, ait := range aits {
		sections, err := t.versions.Encode(tsmux.TableKey{TableID: tsmux.TableAIT, Program: program, Extension: ait.Type}, ait.Version, ait.WithVersion)
		t.err = cmp.Or(t.err, err)
		if err == nil {
			aits[i].Version, all = sections[0].Version(), append(all, sections...)
		}
	}
	t.aits = append(t.aits, tsmux.Stream{PID: stream.PID, Table: tsmux.NewTable(tsmux.AITInterval, all...)})
	return AITComponent(stream.PID, aits...)
}

func (t *tableSet) text(profile Profile, text string) []byte {
	const maxName = 124 // two of them share a descriptor
	encoded, err := profile.EncodeText(text)
	if len(encoded) > 2*maxName {
		err = fmt.Errorf("the service's names are too long: %q has %d bytes", text, len(encoded))
	}
	t.err = cmp.Or(t.err, err)
	return encoded
}

func (t *tableSet) addSDT(services []Service) {
	sdt := tsmux.SDT{TransportStreamID: services[0].TransportStreamID, OriginalNetworkID: services[0].NetworkID}
	for _, s := range services {
		names := field.Writer{dataServiceType}.Bytes8(t.text(s.Profile, s.ProviderName)).Bytes8(t.text(s.Profile, s.ServiceName))
		sdt.Services = append(sdt.Services, tsmux.Service{
			ID: s.ServiceID, RunningStatus: tsmux.StatusRunning, Descriptors: tsmux.Descriptors{{Tag: tsmux.TagService, Data: names}},
		})
	}
	t.add(tsmux.PIDSDT, tsmux.SDTInterval, tsmux.TableKey{TableID: tsmux.TableSDT}, services[0].Revision, func(version uint8) ([]tsmux.Section, error) {
		sdt.Version = version
		return sdt.Sections()
	})
}

func (t *tableSet) addNIT(services []Service) {
	first := services[0]
	var list field.Writer
	for _, s := range services {
		list = list.U16(s.ServiceID).U8(dataServiceType)
	}
	nit := tsmux.NIT{
		NetworkID:   first.NetworkID,
		Descriptors: tsmux.Descriptors{{Tag: tsmux.TagNetworkName, Data: t.text(first.Profile, first.NetworkName)}},
		Multiplexes: []tsmux.Multiplex{{
			TransportStreamID: first.TransportStreamID, OriginalNetworkID: first.NetworkID,
			Descriptors: tsmux.Descriptors{{Tag: tsmux.TagServiceList, Data: list}},
		}},
	}
	for _, s := range services {
		nit.Descriptors = append(nit.Descriptors, SSULinkage(first.TransportStreamID, first.NetworkID, s.ServiceID, s.Components)...)
	}
	t.add(tsmux.PIDNIT, tsmux.NITInterval, tsmux.TableKey{TableID: tsmux.TableNIT}, first.Revision, func(version uint8) ([]tsmux.Section, error) {
		nit.Version = version
		return nit.Sections()
	})
}
