package tv_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/emulator/tv"
	"github.com/oddci/oddci/emulator/tv/tvtest"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux/tsio"
)

// onAir broadcasts files to a new set over UDP, and returns the sender and the set's page.
func onAir(t *testing.T, files []carousel.File, applications []carousel.Application, allow ...string) (*carousel.Sender, string) {
	probe := testenv.Must(net.ListenPacket("udp", "127.0.0.1:0"))
	address := probe.LocalAddr().String()
	probe.Close()
	page := tvtest.Serve(t, tv.Config{Tuner: "udp://" + address, Allow: allow})

	config := carousel.Config{Profile: carousel.HbbTV, Bitrate: 200_000, Events: true, Applications: applications}
	sender := testenv.Must(carousel.NewSender(config, files))
	stream := testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{ServiceName: "Sport One"}))
	out, ended := testenv.Must(net.Dial("udp", address)), make(chan struct{})
	go func() {
		defer close(ended)
		_ = tsio.Play(t.Context(), out, stream) // the set may close first
	}()
	t.Cleanup(func() { <-ended; out.Close() })
	return sender, page
}

// recording returns a file with two seconds of a service.
func recording(t *testing.T) string {
	sender := testenv.Must(carousel.NewSender(carousel.Config{Profile: carousel.HbbTV}, []carousel.File{{Path: "a"}}))
	stream := testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{}))
	name := filepath.Join(t.TempDir(), "service.ts")
	if err := os.WriteFile(name, testenv.Must(io.ReadAll(io.LimitReader(stream, 188*1500))), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func file(path, content string) carousel.File {
	return carousel.File{Path: path, Data: []byte(content)}
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
