package carousel_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func TestWiresharkFindsNoFault(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	files := []carousel.File{
		{Path: "index.html", Data: []byte(strings.Repeat("<p>text</p>", 1000))},
		{Path: "media/large", Data: noise(1, 1_100_000)},
		{Path: "sync", Events: []carousel.EventName{{Name: "go", ID: 1}}},
	}
	for name, config := range map[string]carousel.Config{
		"hbbtv with parity": {Profile: carousel.HbbTV, Parity: 0.35, Bitrate: 10e6},
		"mhp":               {Profile: carousel.MHP, Bitrate: 100e3},  // timeouts of 16 minutes
		"ginga":             {Profile: carousel.Ginga, Bitrate: 20e3}, // and of 64
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config.Events, config.Applications = true, []carousel.Application{{Entry: "index.html"}}
			s := newStation(t, config, files...)
			if err := s.Fire(0, 1, []byte("now")); err != nil {
				t.Fatal(err)
			}
			stream := testenv.Must(io.ReadAll(io.LimitReader(s.mux, 5000*tsmux.PacketSize)))
			testenv.Must(s.Update(files[:2]))
			stream = append(stream, testenv.Must(io.ReadAll(io.LimitReader(s.mux, 5000*tsmux.PacketSize)))...)
			path := filepath.Join(t.TempDir(), "stream.ts")
			if err := os.WriteFile(path, stream, 0o666); err != nil {
				t.Fatal(err)
			}
			report := testenv.Must(exec.Command(tshark, "-X", "read_format:MPEG2 transport stream", "-r", path,
				"-o", "mpeg_dsmcc.verify_crc:TRUE", "-o", "mpeg_sect.verify_crc:TRUE", "-T", "fields",
				"-e", "mpeg_dsmcc.message_id", "-e", "mpeg_sect.crc.invalid", "-e", "_ws.malformed", "-e", "mp2t.cc.drop").Output())
			for line := range strings.Lines(string(report)) {
				if _, faults, _ := strings.Cut(line, "\t"); strings.TrimSpace(faults) != "" {
					t.Fatal(line)
				}
			}
			for _, message := range []string{"0x1002", "0x1003"} {
				if !strings.Contains(string(report), message) {
					t.Errorf("tshark saw no message %s", message)
				}
			}
		})
	}
}
