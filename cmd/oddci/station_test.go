package main

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// station is a real "oddci serve", which a script reaches through ODDCI_SERVER and ODDCI_TOKEN.
type station struct {
	process *exec.Cmd
	listen  string
}

func stationOf(ts *testscript.TestScript) *station { return ts.Value(station{}).(*station) }

// serve starts the station with its state in state/, and again at the same address.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	s := stationOf(ts)
	if s.listen == "" {
		s.listen = "127.0.0.1:0"
		ts.Defer(func() { crash(ts, false, nil) })
	}
	s.process = exec.Command("oddci", append([]string{"serve", "--json", "--dir", "state", "--listen", s.listen, "--nats-listen", "127.0.0.1:0"}, args...)...)
	var log strings.Builder
	s.process.Dir, s.process.Stderr = ts.MkAbs("."), &log
	stdout, err := s.process.StdoutPipe()
	ts.Check(err)
	ts.Check(s.process.Start())
	var listening struct{ URL string }
	if err := json.NewDecoder(stdout).Decode(&listening); err != nil {
		ts.Fatalf("oddci serve: %v: %s", s.process.Wait(), &log)
	}
	s.listen = strings.TrimPrefix(listening.URL, "http://")
	ts.Setenv("ODDCI_SERVER", listening.URL)
	ts.Setenv("ODDCI_TOKEN", strings.TrimSpace(ts.ReadFile("state/admin.token")))
}

func crash(ts *testscript.TestScript, _ bool, _ []string) {
	if s := stationOf(ts); s.process.Process != nil {
		_ = s.process.Process.Kill() // it may be dead already
		_ = s.process.Wait()
	}
}

// secure puts a proxy with a self-signed certificate before the station.
func secure(ts *testscript.TestScript, _ bool, args []string) {
	proxy := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: stationOf(ts).listen}))
	ts.Defer(proxy.Close)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}), 0o600))
	ts.Setenv("ODDCI_SERVER", proxy.URL)
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("stdout does not match %s", args[1])
	}
	ts.Setenv(args[0], found[len(found)-1])
}

func until(ts *testscript.TestScript, _ bool, args []string) {
	const hopeless = 3 * time.Minute
	wanted := regexp.MustCompile(args[0])
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		command := exec.Command(args[1], args[2:]...)
		command.Env = []string{"ODDCI_SERVER=" + ts.Getenv("ODDCI_SERVER"), "ODDCI_TOKEN=" + ts.Getenv("ODDCI_TOKEN")}
		output, err := command.CombinedOutput()
		if wanted.Match(output) {
			fmt.Fprintf(ts.Stdout(), "%s", output)
			return
		}
		if err != nil || time.Since(start) > hopeless {
			ts.Fatalf("%v: %s does not match %s", err, output, wanted)
		}
	}
}
