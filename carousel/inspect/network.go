package inspect

import (
	"fmt"
	"slices"

	"github.com/asticode/go-astits"
)

const (
	tagISDBTerrestrialDelivery = 0xFA
	// The satellite, cable and terrestrial delivery descriptors all have this length.
	deliverySize = 11
)

// The values of the delivery descriptors' fields (EN 300 468, 6.2.13).
var (
	polarizations          = map[uint8]string{0: "horizontal", 1: "vertical", 2: "left", 3: "right"}
	satelliteModulations   = map[uint8]string{1: "QPSK", 2: "8PSK", 3: "16-QAM"}
	cableModulations       = map[uint8]string{1: "16-QAM", 2: "32-QAM", 3: "64-QAM", 4: "128-QAM", 5: "256-QAM"}
	terrestrialModulations = map[uint8]string{0: "QPSK", 1: "16-QAM", 2: "64-QAM"}
	bandwidths             = map[uint8]int64{0: 8e6, 1: 7e6, 2: 6e6, 3: 5e6, 4: 10e6, 5: 1712e3}
)

// decodeNIT joins the sections that decode, and keeps only this transport stream's entries.
func (si *serviceInformation) decodeNIT() (nit astits.NITData) {
	for _, section := range si.nit {
		part := decodeSection(section).NIT
		if part == nil {
			continue
		}
		nit.NetworkDescriptors = append(nit.NetworkDescriptors, part.NetworkDescriptors...)
		for _, ts := range part.TransportStreams {
			if ts.TransportStreamID == si.transportStreamID && (si.originalNetworkID == nil || ts.OriginalNetworkID == *si.originalNetworkID) {
				nit.TransportStreams = append(nit.TransportStreams, ts)
			}
		}
	}
	return nit
}

func isISDBNetwork(nit astits.NITData) bool {
	d := deliveryOf(nit)
	return d != nil && d.System == "ISDB-T"
}

func (si *serviceInformation) network(nit astits.NITData) *Network {
	if si.nit == nil {
		return nil
	}
	n := &Network{ID: si.nitHeader.Extension, Delivery: deliveryOf(nit)}
	if i := slices.IndexFunc(nit.NetworkDescriptors, func(d *astits.Descriptor) bool { return d.NetworkName != nil }); i >= 0 {
		n.Name = si.text(nit.NetworkDescriptors[i].NetworkName.Name)
	}
	return n
}

func deliveryOf(nit astits.NITData) *Delivery {
	for _, ts := range nit.TransportStreams {
		for _, d := range ts.TransportDescriptors {
			if delivery := describeDelivery(d); delivery != nil {
				return delivery
			}
		}
	}
	return nil
}

func describeDelivery(d *astits.Descriptor) *Delivery {
	switch {
	case d.Extension != nil && d.Extension.T2DeliverySystem != nil:
		// go-astits misreads the cells' frequencies, so they are left out.
		delivery := &Delivery{System: "DVB-T2"}
		if t2 := d.Extension.T2DeliverySystem; t2.HasExtendedInfo {
			delivery.Bandwidth = bandwidths[t2.Bandwidth]
		}
		return delivery
	case d.Tag == tagISDBTerrestrialDelivery && len(d.UserDefined) >= 4:
		// area_code:12 guard_interval:2 mode:2 {frequency:16}, in sevenths of a MHz
		return &Delivery{System: "ISDB-T", Frequency: (int64(d.UserDefined[2])<<8 | int64(d.UserDefined[3])) * 1e6 / 7}
	case d.Length < deliverySize:
	case d.SatelliteDeliverySystem != nil:
		return describeSatellite(d.SatelliteDeliverySystem)
	case d.CableDeliverySystem != nil:
		c := d.CableDeliverySystem
		return &Delivery{System: "DVB-C", Frequency: 100 * int64(c.Frequency), SymbolRate: 100 * int64(c.SymbolRate), Modulation: cableModulations[c.Modulation]}
	case d.TerrestrialDeliverySystem != nil:
		t := d.TerrestrialDeliverySystem
		delivery := &Delivery{System: "DVB-T", Bandwidth: bandwidths[t.Bandwidth], Modulation: terrestrialModulations[t.Constellation]}
		// A network whose transmitters share one NIT gives all ones.
		if t.Frequency != 0xFFFFFFFF {
			delivery.Frequency = 10 * int64(t.Frequency)
		}
		return delivery
	}
	return nil
}

func describeSatellite(s *astits.DescriptorSatelliteDeliverySystem) *Delivery {
	system, side := "DVB-S", 'W'
	if s.ModulationSystem {
		system = "DVB-S2"
	}
	if s.WestEastFlag {
		side = 'E'
	}
	return &Delivery{
		System: system, Frequency: 10_000 * int64(s.Frequency), SymbolRate: 100 * int64(s.SymbolRate),
		Modulation: satelliteModulations[s.ModulationType], Polarization: polarizations[s.Polarization],
		Orbit: fmt.Sprintf("%X.%X%c", s.OrbitalPosition>>4, s.OrbitalPosition&0x0F, side), // BCD, in tenths of a degree
	}
}
