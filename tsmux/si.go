package tsmux

import "encoding/binary"

// StatusRunning is the running status of a service that is on air.
const StatusRunning = 4

// SDT describes the services of this transport stream.
type SDT struct {
	TransportStreamID uint16
	OriginalNetworkID uint16
	Version           uint8
	Services          []Service
}

// Service is an entry of the SDT. Its id is its program's number.
type Service struct {
	ID            uint16
	EITSchedule   bool
	EITPresent    bool
	RunningStatus uint8
	Scrambled     bool
	Descriptors   Descriptors
}

// Sections encodes the table.
func (t SDT) Sections() ([]Section, error) {
	e := tableEncoder{name: "SDT"}
	for _, s := range t.Services {
		entry := append(binary.BigEndian.AppendUint16(nil, s.ID), 0xFC|bit(s.EITSchedule)<<1|bit(s.EITPresent))
		e.add(e.appendDescriptors(entry, s.RunningStatus<<1|bit(s.Scrambled), s.Descriptors))
	}
	head := append(binary.BigEndian.AppendUint16(nil, t.OriginalNetworkID), 0xFF)
	return e.sections(SectionHeader{TableID: TableSDT, Private: true, Extension: t.TransportStreamID, Version: t.Version}, head, false)
}

// ParseSDT decodes one section of an SDT. The extension is the transport stream id.
//
//	original_network_id:16 reserved:8
//	{service_id:16 reserved:6 EIT_schedule:1 EIT_present:1 running_status:3 scrambled:1 descriptors<12>}
func ParseSDT(s Section) (SDT, error) {
	r, err := openTable(s, TableSDT, "SDT")
	if err != nil {
		return SDT{}, err
	}
	t := SDT{TransportStreamID: s.Extension(), Version: s.Version(), OriginalNetworkID: r.U16()}
	r.Bytes(1)
	for r.Len() > 0 {
		id, eit := r.U16(), r.U8()
		ahead := *r
		status := ahead.U8() >> 4
		t.Services = append(t.Services, Service{
			ID: id, EITSchedule: eit&2 != 0, EITPresent: eit&1 != 0,
			RunningStatus: status >> 1, Scrambled: status&1 != 0, Descriptors: readDescriptors(r),
		})
	}
	return t, closeTable(r, "SDT")
}

// NIT describes this network.
type NIT struct {
	NetworkID   uint16
	Version     uint8
	Descriptors Descriptors
	Multiplexes []Multiplex
}

// Multiplex is a transport stream of a network.
type Multiplex struct {
	TransportStreamID uint16
	OriginalNetworkID uint16
	Descriptors       Descriptors
}

// Sections encodes the table. The extension is the network id.
//
//	descriptors<12> multiplexes<12>{transport_stream_id:16 original_network_id:16 descriptors<12>}
func (t NIT) Sections() ([]Section, error) {
	e := tableEncoder{name: "NIT"}
	for _, m := range t.Multiplexes {
		entry := binary.BigEndian.AppendUint32(nil, uint32(m.TransportStreamID)<<16|uint32(m.OriginalNetworkID))
		e.add(e.appendDescriptors(entry, reservedLoop, m.Descriptors))
	}
	head := e.appendDescriptors(nil, reservedLoop, t.Descriptors)
	return e.sections(SectionHeader{TableID: TableNIT, Private: true, Extension: t.NetworkID, Version: t.Version}, head, true)
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}
