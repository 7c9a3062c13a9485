package jobcmd

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/flate"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/emulator/estimate"
)

// sizeOnAir counts blobs as the carousel compresses them. Pieces are compressed already.
func (l localImages) sizeOnAir() int64 {
	var size byteCounter
	compressor, _ := flate.NewWriter(&size, flate.DefaultCompression) // the level is valid
	for _, blob := range l.blobs {
		_, _ = compressor.Write(blob.Bytes) // counting cannot fail
	}
	compressor.Close()
	for _, piece := range l.pieces {
		size += byteCounter(piece.Size())
	}
	return int64(size)
}

type byteCounter int64

func (c *byteCounter) Write(b []byte) (int, error) {
	*c += byteCounter(len(b))
	return len(b), nil
}

// describeAirtime says how long a box waits that holds none of an image.
func describeAirtime(size, bitrate int64, parity float64) string {
	seconds := estimate.Wakeup(int64(float64(size)*(1+parity)), bitrate)
	return fmt.Sprintf("Broadcasting %s at %s takes about %s", humanize.Bytes(uint64(size)), humanize.SI(float64(bitrate), "bit/s"), formatSeconds(seconds))
}

func (f *emulationFlags) announceAirtime(progress *cliutil.Progress, local localImages) {
	if size := local.sizeOnAir(); f.bitrate.unpaced {
		progress.Say("Broadcasting %s unpaced takes a moment.", humanize.Bytes(uint64(size)))
	} else {
		progress.Say("%s; --bitrate max skips the wait.", describeAirtime(size, int64(f.bitrate.Count), float64(f.parity)))
	}
}

func (f *provisionFlags) announceAirtime(cmd *cobra.Command, target *targetStation, local localImages) {
	progress := cliutil.NewProgress(cmd)
	if target.server == nil {
		f.emulation.announceAirtime(progress, local)
	} else if overview, err := target.Overview(cmd.Context()); err == nil { // otherwise the upload tells why
		progress.Say("%s.", describeAirtime(local.sizeOnAir(), overview.Broadcast.Bitrate, 0))
	}
}
