package pcap

import (
	"net/netip"

	"github.com/oddci/oddci/internal/field"
)

// Datagram is a UDP datagram.
type Datagram struct {
	To      netip.AddrPort
	Payload []byte
	// Partial is set if the capture has only its start: it was cut at the snap length, or sent in fragments.
	Partial bool
}

// The link types, as tcpdump.org numbers them.
const (
	linkNull, linkEthernet, linkRaw, linkLoop = 0, 1, 101, 108
	linkCooked, linkCooked2                   = 113, 276 // of tcpdump -i any
	linkIPv4, linkIPv6                        = 228, 229
)

const (
	etherIPv4, etherIPv6      = 0x0800, 0x86DD
	etherVLAN, etherOuterVLAN = 0x8100, 0x88A8
	protocolUDP               = 17
	udpHeaderSize             = 8
)

func parseFrame(link uint16, frame []byte) (Datagram, bool) {
	r := field.NewReader(frame)
	var etherType uint16 = etherIPv4 // the packet's own version decides
	switch link {
	case linkNull, linkLoop:
		r.Bytes(4)
	case linkEthernet:
		r.Bytes(12)
		etherType = r.U16()
	case linkCooked:
		r.Bytes(14)
		etherType = r.U16()
	case linkCooked2:
		etherType = r.U16()
		r.Bytes(18)
	case linkRaw, linkIPv4, linkIPv6:
	default:
		return Datagram{}, false
	}
	for etherType == etherVLAN || etherType == etherOuterVLAN {
		r.U16()
		etherType = r.U16()
	}
	if etherType != etherIPv4 && etherType != etherIPv6 {
		return Datagram{}, false
	}
	return parseIP(r)
}

// parseIP reads an IP header and a UDP header.
//
//	IPv4: version:4 words:4 class:8 length:16 id:16 flags:3 fragment:13 ttl:8 protocol:8 sum:16 from:32 to:32 options
//	IPv6: version:4 class:8 flow:20 length:16 protocol:8 hops:8 from:128 to:128
//	UDP:  from:16 to:16 length:16 sum:16
func parseIP(r *field.Reader) (Datagram, bool) {
	var protocol uint8
	var to []byte
	switch first := r.U8(); {
	case first>>4 == 4 && first&0x0F >= 5:
		r.Bytes(5)
		if fragment := r.U16() & 0x1FFF; fragment != 0 {
			return Datagram{}, false
		}
		protocol = uint8(r.U16())
		r.Bytes(6)
		to = r.Bytes(4)
		r.Bytes(4 * uint32(first&0x0F-5))
	case first>>4 == 6:
		r.Bytes(5)
		protocol = r.U8()
		r.Bytes(17)
		to = r.Bytes(16)
	}
	host, _ := netip.AddrFromSlice(to)
	_, port, length, _ := r.U16(), r.U16(), int(r.U16())-udpHeaderSize, r.U16()
	if r.Short() || protocol != protocolUDP || length < 0 {
		return Datagram{}, false
	}
	payload := r.Rest()
	return Datagram{netip.AddrPortFrom(host, port), payload[:min(length, len(payload))], length > len(payload)}, true
}
