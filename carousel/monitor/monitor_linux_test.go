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
		if a.Check == "input" && a.State == Raised {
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
	for _, total := range []string{"200", "400"} {
		// Each writer gets a new pipe, so that none writes to a reader that is about to close.
		writer := testenv.Must(os.OpenFile(pipe, os.O_WRONLY, 0))
		testenv.Check(t, os.Remove(pipe))
		testenv.Check(t, syscall.Mkfifo(pipe, 0o600))
		testenv.Must(writer.Write(stream))
		testenv.Check(t, writer.Close())
		for arrived := false; !arrived; {
			<-losses
			page := metrics()
			arrived = strings.Contains(page, `packets_total{input="`+pipe+`"} `+total) && strings.Contains(page, `input_up{input="`+pipe+`"} 0`)
		}
	}
	for _, want := range []string{
		`oddci_monitor_alarms{check="input",input="` + pipe + `"} 1`, `oddci_monitor_alarms{check="1.4",input="` + file + `"} 0`,
	} {
		if page := metrics(); !strings.Contains(page, want) {
			t.Errorf("the metrics lack %s:\n%s", want, page)
		}
	}
	stop()
	testenv.Check(t, <-done)
}
