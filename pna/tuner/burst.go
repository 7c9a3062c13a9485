package tuner

import (
	"errors"
	"io"

	"github.com/oddci/oddci/tsmux"
)

const maxBurst = 128 << 10

// EachBurst reads a stream to its end, and hands over all the 188-byte packets that have
// arrived together, in a buffer that it reuses. One by one, each packet would wait for a
// busy agent's lock, and the boxes would fall behind the broadcast.
func EachBurst(stream io.Reader, take func(packets []byte) error) error {
	var burst []byte
	for packets := tsmux.NewReader(stream); ; {
		packet, err := packets.Next()
		if errors.Is(err, io.EOF) {
			return take(burst)
		} else if err != nil {
			return err
		}
		burst = append(burst, packet[:]...)
		if packets.Buffered() && len(burst) < maxBurst {
			continue
		}
		if err := take(burst); err != nil {
			return err
		}
		burst = burst[:0]
	}
}
