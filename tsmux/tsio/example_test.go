package tsio_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

type datagramPrinter struct{}

func (datagramPrinter) Write(b []byte) (int, error) {
	fmt.Println(len(b)/tsmux.PacketSize, "packets")
	return len(b), nil
}

// A short recording is played at the pace of its PCRs. To send it to the
// network, take the writer from tsio.Create("udp://239.1.1.1:1234", nil).
func ExamplePlay() {
	mux, err := tsmux.NewMux(tsmux.MuxConfig{Rate: 500_000, PCRPID: 0x100})
	if err != nil {
		log.Fatal(err)
	}
	recording, _ := io.ReadAll(io.LimitReader(mux, 18*tsmux.PacketSize))

	replay := tsmux.NewReplay(bytes.NewReader(recording), tsmux.ReplayConfig{})
	if err := tsio.Play(context.Background(), datagramPrinter{}, replay); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 7 packets
	// 7 packets
	// 4 packets
}
