package monitor

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

func TestInputsAreWatchedApartAndOpenedAgain(t *testing.T) {
	stream := testenv.Must(io.ReadAll(io.LimitReader(newRig(t).mux, 188*200)))
	pipe, file := filepath.Join(t.TempDir(), "pipe"), filepath.Join(t.TempDir(), "file.ts")
	testenv.Check(t, syscall.Mkfifo(pipe, 0o600))
	testenv.Check(t, os.WriteFile(file, stream, 0o600))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	losses := make(chan State, 100)
	m := testenv.Must(Open(ctx, Config{Addresses: []string{pipe, file}, OnAlarm: func(a Alarm) {
		if a.Input == file || a.Time.IsZero() {
			t.Errorf("unexpected: %+v", a)
		}
		if a.Detail == "the input has ended" {
			losses <- a.State
		}
	}}))
	defer m.Close()
	done := make(chan error)
	go func() { done <- m.Run() }()
	metrics := func() string {
		page := httptest.NewRecorder()
		m.Metrics().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return page.Body.String()
	}
	for range 2 {
		testenv.Check(t, os.WriteFile(pipe, stream, 0o600))
		<-losses
	}
	for _, want := range []string{
		`oddci_monitor_input_up{input="` + pipe + `"} 0`, `oddci_monitor_packets_total{input="` + pipe + `"} 400`,
		`oddci_monitor_alarms{check="input",input="` + pipe + `"} 1`, `oddci_monitor_alarms{check="1.4",input="` + file + `"} 0`,
	} {
		if page := metrics(); !strings.Contains(page, want) {
			t.Errorf("the metrics lack %s:\n%s", want, page)
		}
	}
	stop()
	testenv.Check(t, <-done)
}
