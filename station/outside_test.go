package station

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/provider"
)

func TestMain(m *testing.M) {
	dve.Main()
	m.Run()
}

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

// onStockServer opens a station on one outside server with a store of 32 MiB.
func onStockServer(t *testing.T, maxPayload int32) (*Station, logLines, error) {
	dir, log := t.TempDir(), make(logLines, 100)
	options := &server.Options{}
	testenv.Check(t, options.ProcessConfigString(natsserver.Keys{Station: testenv.Must(keys.LoadOrCreate(filepath.Join(dir, keyFile)))}.Accounts()))
	options.Host, options.Port, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
	options.JetStream, options.StoreDir, options.MaxPayload = true, t.TempDir(), maxPayload
	options.JetStreamMaxMemory, options.JetStreamMaxStore = 1<<20, 32<<20
	outside := testenv.Must(server.NewServer(options))
	outside.Start()
	t.Cleanup(outside.Shutdown)
	outside.ReadyForConnections(time.Minute)
	service := &Service{Addresses: func(uint16) []string { return nil }}
	s, err := Open(t.Context(), Config{Dir: dir, NATS: outside.ClientURL(), Service: service, Log: zerolog.New(log).Level(zerolog.WarnLevel)})
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, log, err
}

func TestUploadsStayWithinAnOutsideServersLimit(t *testing.T) {
	s, log, err := onStockServer(t, neededPayload)
	testenv.Check(t, err)
	<-log // the server has reported
	for i := range 3 {
		content, err := s.Disk.Upload(bytes.NewReader(bytes.Repeat([]byte{byte(i)}, 12<<20)), -1)
		testenv.Check(t, err)
		_, _, err = s.Provider.Put(t.Context(), content)
		if content.Close(); errors.Is(err, provider.ErrNoSpace) != (i == 2) {
			t.Fatalf("upload %d: %v", i, err)
		}
	}
}

func TestAnOutsideServersSettingsAreChecked(t *testing.T) {
	if _, _, err := onStockServer(t, 512<<10); err == nil || !strings.Contains(err.Error(), "max_payload") {
		t.Errorf("with small messages: %v", err)
	}
	_, log, err := onStockServer(t, neededPayload)
	if testenv.Check(t, err); !strings.Contains(<-log, "sync_interval") {
		t.Error("the first warning is not about the default sync interval")
	}
}

func TestWhichVersionsLimitBoxes(t *testing.T) {
	for version, want := range map[string]bool{
		"2.10.29": false, "2.14.9": false, "2.14.10": true, "2.15.2": false, "2.15.3": true, "2.16.0-dev": true, "3.0.0": true, "": false,
	} {
		if limitsBoxes(version) != want {
			t.Errorf("%q: want %v", version, want)
		}
	}
}
