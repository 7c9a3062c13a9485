package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/oddci/oddci/internal/testenv"
)

// report holds the JSON keys of provision and of run.
type report struct {
	Size           int
	SizeMin        int `json:"size_min"`
	SizeMax        int `json:"size_max"`
	Heartbeats     int
	CentreMessages int `json:"centre_messages"`
	Tasks, Resumed int
	Rate           float64 `json:"tasks_per_second"`

	elapsed time.Duration
	peakMiB float64
}

// command is oddci, with its working and temporary files in dir.
func command(tb testing.TB, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(tb.Context(), "oddci", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir)
	return cmd
}

func succeed(tb testing.TB, dir string, args ...string) report {
	tb.Helper()
	return measure(tb, command(tb, dir, slices.Insert(args, 1, "--json")...))
}

func measure(tb testing.TB, cmd *exec.Cmd) (r report) {
	tb.Helper()
	var stderr strings.Builder
	args := cmd.Args[1:]
	cmd.Stderr = &stderr
	start := time.Now()
	stdout, err := cmd.Output()
	if err != nil {
		tb.Fatalf("oddci %v: %v\n%s", args, err, &stderr)
	}
	testenv.Check(tb, json.Unmarshal(stdout, &r))
	r.elapsed, r.peakMiB = time.Since(start), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024
	return r
}

func read(tb testing.TB, path ...string) []byte {
	tb.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	testenv.Check(tb, err)
	return content
}

func numbers(last int) (lines []byte) {
	for i := range last {
		lines = fmt.Appendln(lines, i+1)
	}
	return lines
}

var midway = regexp.MustCompile(`s [1-9][\d,]{3,} of`)

// interrupt starts a job too long to finish, signals it once a thousand tasks are
// done, and returns the rest of what it says.
func interrupt(t *testing.T, dir string, signal os.Signal, args ...string) string {
	cmd := command(t, dir, append([]string{"run", "--range", "1..100000000", "--size", "20", "-o", "out.txt"}, args...)...)
	stderr, err := cmd.StderrPipe()
	testenv.Check(t, err)
	testenv.Check(t, cmd.Start())
	lines := bufio.NewScanner(stderr)
	for !midway.MatchString(lines.Text()) {
		if !lines.Scan() {
			t.Fatal("the job ended by itself")
		}
	}
	children, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", cmd.Process.Pid))
	testenv.Check(t, err)
	var sandboxes []string
	for _, list := range children {
		pids, _ := os.ReadFile(list) // a thread may have ended
		sandboxes = append(sandboxes, strings.Fields(string(pids))...)
	}
	testenv.Check(t, cmd.Process.Signal(signal))
	var rest []string
	for lines.Scan() {
		rest = append(rest, lines.Text())
	}
	said := strings.Join(rest, "\n")
	if cmd.Wait() == nil {
		t.Fatalf("it exits with 0 after saying:\n%s", said)
	}
	for _, pid := range sandboxes {
		if command, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(command) > 0 && signal != os.Kill {
			t.Errorf("process %s is left behind", pid)
		}
	}
	return said
}

func TestCtrlCKeepsResultsAndSaysHowToResume(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	said := interrupt(t, dir, os.Interrupt)
	if !bytes.HasPrefix(read(t, dir, "out.txt.partial"), numbers(100)) {
		t.Error("the partial output lacks the first results")
	}
	state := regexp.MustCompile(`To resume: .*oddci run --range 1..100000000 .* --dir (\S+)`).FindStringSubmatch(said)
	if state == nil {
		t.Fatalf("it said:\n%s", said)
	}
	if r := succeed(t, dir, "run", "--range", "1..100", "-o", "out.txt", "--dir", state[1]); r.Resumed != 100 {
		t.Errorf("%d results were kept", r.Resumed)
	}
}

func TestKilledJobResumesToTheSameOutput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	interrupt(t, dir, os.Kill, "--dir", "state")
	r := succeed(t, dir, "run", "--range", "1..30000", "--size", "20", "-o", "out.txt", "--dir", "state")
	if !bytes.Equal(read(t, dir, "out.txt"), numbers(30000)) || r.Resumed < 1000 {
		t.Errorf("after %d resumed results the output differs", r.Resumed)
	}
}

func TestEveryByteOfTheInputComesThrough(t *testing.T) {
	t.Parallel()
	largest := make([]byte, 64<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(largest)
	for name, c := range map[string]struct {
		input []byte
		chunk string
		tasks int
	}{
		"CRLF and no last newline": {[]byte("a\r\n\r\nb\r\nc"), "1", 4},
		"the largest task":         {largest, "1e9", 1},
	} {
		dir := t.TempDir()
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "in"), c.input, 0o600))
		if r := succeed(t, dir, "run", "--input", "in", "--chunk", c.chunk, "-o", "out"); r.Tasks != c.tasks || !bytes.Equal(read(t, dir, "out"), c.input) {
			t.Errorf("%s: the output of %d tasks differs", name, r.Tasks)
		}
	}
}

func TestOutsideNATSServer(t *testing.T) {
	t.Parallel()
	outside, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true})
	testenv.Check(t, err)
	outside.Start()
	defer outside.WaitForShutdown()
	defer outside.Shutdown()
	outside.ReadyForConnections(time.Hour)

	dir := t.TempDir()
	if r := succeed(t, dir, "provision", "--size", "500", "--nats", outside.ClientURL()); r.Size != 500 {
		t.Errorf("%d boxes woke", r.Size)
	}
	succeed(t, dir, "run", "--range", "1..50", "-o", "out", "--churn", "1", "--nats", outside.ClientURL())
	if !bytes.Equal(read(t, dir, "out"), numbers(50)) {
		t.Error("the output differs")
	}
}

func TestPublishedAlignmentScores(t *testing.T) {
	t.Parallel()
	want := map[[2]string][]string{}
	rows := strings.Split(strings.TrimSpace(string(read(t, testenv.Data(t, "proteins/expected-scores.tsv")))), "\n")[1:]
	for _, row := range rows {
		cells := strings.SplitN(row, "\t", 3)
		want[[2]string(cells)] = append(want[[2]string(cells)], cells[2])
	}
	if len(rows) != 830 {
		t.Fatalf("%d scores are published", len(rows))
	}
	for pair, scores := range want {
		dir := t.TempDir()
		testenv.Check(t, os.Mkdir(filepath.Join(dir, "data"), 0o700))
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "data", "query.fa"), read(t, testenv.Data(t, "proteins/"+pair[0])), 0o600))
		succeed(t, dir, "run", "--image", filepath.Join(testenv.Root(), "examples", "align"), "--data", "data", "--bitrate", "max",
			"--input", testenv.Data(t, "proteins/"+pair[1]), "--record-start", ">", "--chunk", "10", "-o", "scores.tsv")
		got := strings.Split(strings.TrimSpace(string(read(t, dir, "scores.tsv"))), "\n")
		if diff := cmp.Diff(slices.Sorted(slices.Values(scores)), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%v: %s", pair, diff)
		}
	}
}
