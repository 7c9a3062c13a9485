package tsio

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

// These are what a C compiler makes of linux/dvb/dmx.h with each architecture's asm/ioctl.h.
func TestDemuxRequests(t *testing.T) {
	common := demuxRequests{0x40146F2C, 0x00006F2D, 0x40026F33, 0x40026F34}
	for arch, want := range map[string]demuxRequests{
		"amd64": common, "arm": common, "arm64": common, "mipsle": {0x80146F2C, 0x20006F2D, 0x80026F33, 0x80026F34},
	} {
		if got := requestsFor(arch); got != want {
			t.Errorf("%s: got %X, want %X", arch, got, want)
		}
	}
}

func TestADeviceThatIsNoDemuxIsRefused(t *testing.T) {
	in := newInput(t.Context())
	defer in.stop()
	err := in.openDemux(os.DevNull, TuneConfig{}, func() (demuxDevice, error) { return openDemuxDevice(os.DevNull) })
	if err == nil || !strings.Contains(err.Error(), "refuses a filter") {
		t.Error(err)
	}
}

func TestADemuxIsKnownByItsName(t *testing.T) {
	device, link := filepath.Join(t.TempDir(), "dvb0.demux12"), filepath.Join(t.TempDir(), "tuner")
	testenv.Check(t, os.WriteFile(device, nil, 0o666))
	testenv.Check(t, os.Symlink(device, link))
	if !isDemux(link) || !isDemux("demux0") || isDemux("dvr0") {
		t.Error("want the link and demux0, and not dvr0")
	}
}
