package wire

import (
	"strconv"

	"github.com/oddci/oddci/box"
)

// What lies under NATS on a box's line: TLS 1.3 records, and IPv4 packets of 1,500
// bytes with TCP timestamps.
const (
	recordPayload, recordHeader = 16384, 22
	packetPayload, packetHeader = 1448, 52
)

// Framed returns the bytes that a message of this size takes on a box's line if it
// travels alone. TCP's acknowledgements and the link's own framing are left out.
func (t Topic) Framed(size int) int {
	size += len("PUB  \r\n\r\n") + len(t.Subject(box.ID{})) + len(strconv.Itoa(size))
	size += recordHeader * ((size + recordPayload - 1) / recordPayload)
	return size + packetHeader*((size+packetPayload-1)/packetPayload)
}
