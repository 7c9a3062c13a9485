package tsmux

// Layer is a hierarchical layer of an ISDB-Tb broadcast stream, as the trailer
// of each 204-byte packet gives it.
type Layer uint8

// The layers. The zero value is that of packets which are never transmitted.
const (
	LayerA Layer = iota + 1
	LayerB
	LayerC

	layerCount = 16
	// pidISDBInformation carries the modulator's parameters.
	pidISDBInformation PID = 0x1FF0
)

func (l Layer) String() string {
	if !l.transmitted() {
		return "none"
	}
	return string(rune('A' + l - LayerA))
}

func (l Layer) transmitted() bool { return l >= LayerA && l <= LayerC }

func layerOf(frame []byte) Layer {
	if len(frame) != sizeWithTrailer {
		return 0
	}
	return Layer(frame[PacketSize+1] >> 4)
}
