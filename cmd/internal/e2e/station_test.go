//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/client"
	"github.com/oddci/oddci/station/daemon"
)

var takenPorts sync.Map

// freeAddress keeps below the range from which the kernel gives ports to connections,
// so that a process which restarts finds its port still free.
func freeAddress() string {
	for port := 10000 + os.Getpid()%200*100; ; port++ {
		address := fmt.Sprint("127.0.0.1:", port)
		if _, taken := takenPorts.LoadOrStore(port, true); taken {
			continue
		}
		if stream, err := net.Listen("tcp", address); err == nil {
			datagrams, err := net.ListenPacket("udp", address)
			if stream.Close(); err == nil {
				datagrams.Close()
				return address
			}
		}
	}
}

// station is oddci serve, which keeps its directory and addresses when it starts again.
type station struct {
	*process
	daemon.Addresses
	t       testing.TB
	dir     string
	program string
	args    []string
	cert    string // that its users trust
	http    *http.Client
	wrap    func(*exec.Cmd)
	host    *host // where it and its users run; nil is this machine
}

func newStation(t testing.TB, args ...string) *station {
	s := &station{t: t, dir: t.TempDir(), program: agentless, http: &http.Client{}, wrap: func(*exec.Cmd) {}}
	s.args = append([]string{"serve", "--json", "--dir", s.dir, "--listen", freeAddress()}, args...)
	if !strings.Contains(strings.Join(args, " "), "--nats") {
		s.args = append(s.args, "--nats-listen", freeAddress())
	}
	return s
}

// withAgent has the station air the pna beside it.
func (s *station) withAgent() *station {
	s.program = "oddci"
	return s
}

func (s *station) launch() {
	cmd := command(s.t, s.program, s.args...)
	s.wrap(cmd)
	s.host.enter(cmd)
	s.process = start(s.t, cmd)
}

func (s *station) start() *station {
	s.t.Helper()
	s.launch()
	s.awaitAddresses()
	return s
}

func (s *station) awaitAddresses() {
	s.t.Helper()
	eventually(s.t, "the station prints its addresses", func() bool { return !s.running() || strings.HasSuffix(s.out.String(), "\n") })
	testenv.Check(s.t, json.Unmarshal([]byte(s.out.String()), &s.Addresses))
}

func (s *station) file(name string) string { return filepath.Join(s.dir, name) }

func (s *station) token(kind string) string {
	return testenv.Must(uplink.ReadToken(s.file(kind + ".token")))
}

func (s *station) health() int {
	response, err := s.http.Get(s.URL + "/healthz")
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

func (s *station) awaitHealth(status int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("/healthz answers ", status), func() bool { return s.health() == status })
}

func (s *station) api() *client.Client {
	return testenv.Must(client.New(client.Config{URL: s.URL, Token: s.token("admin"), HTTP: s.http, Patience: patience}))
}

func (s *station) impatientAPI() *client.Client {
	return testenv.Must(client.New(client.Config{URL: s.URL, Token: s.token("admin"), HTTP: s.http}))
}

// user starts a user's command against the station.
func (s *station) user(args ...string) *process {
	s.t.Helper()
	cmd := command(s.t, "oddci", args...)
	cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+s.cert, "ODDCI_SERVER="+s.URL, "ODDCI_TOKEN="+s.token("admin"))
	s.host.enter(cmd)
	return start(s.t, cmd)
}

// oddci runs a user's command, and returns what it prints.
func (s *station) oddci(args ...string) string {
	s.t.Helper()
	p := s.user(args...)
	if status := p.wait(); status != 0 {
		s.t.Fatalf("oddci %v: exit status %d", args, status)
	}
	return p.out.String()
}

// receiver is a pna, or an emulated set-top box.
type receiver struct {
	*process
	again func() *process
}

func (s *station) box(program, tuner string, args ...string) *receiver {
	args = append(args, "--tuner", tuner, "--trust", s.file("station.pub"), "--token-file", s.file("enrol.token"), "--dir", s.t.TempDir())
	again := func() *process { return start(s.t, command(s.t, program, args...)) }
	return &receiver{again(), again}
}

func (r *receiver) id() box.ID {
	r.await("tuning in")
	return testenv.Must(box.ParseID(regexp.MustCompile(`box=([0-9a-f]{32})`).FindStringSubmatch(r.log.String())[1]))
}

// stayed checks that a box was woken once, and never reset.
func (r *receiver) stayed() {
	r.t.Helper()
	if _, since, woken := strings.Cut(r.log.String(), "ticket is drawn"); !woken || strings.Contains(since, "idle:") {
		r.t.Errorf("box %s did not stay in its instance", r.id())
	}
}

func (s *station) awaitAudience(size int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("the audience is ", size), func() bool { return testenv.Must(s.api().Overview(s.t.Context())).Audience == size })
}

func (s *station) upload(content []byte) box.Digest {
	s.t.Helper()
	digest, _, err := s.api().Put(s.t.Context(), bytes.NewReader(content))
	testenv.Check(s.t, err)
	return digest
}

// provision wakes boxes for the built-in image, which copies its input.
func (s *station) provision(size int) uuid.UUID {
	s.t.Helper()
	s.upload(builtin.Blob().Bytes)
	instance := testenv.Must(s.api().CreateInstance(s.t.Context(), provider.InstanceRequest{Image: builtin.Image(), Size: size})).ID
	s.awaitBusy(instance, size)
	return instance
}

func (s *station) awaitBusy(instance uuid.UUID, size int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint(size, " boxes are busy"), func() bool { return testenv.Must(s.api().Instance(s.t.Context(), instance)).Busy == size })
}

// copyJob is a job whose output must be its input.
type copyJob struct {
	id       uuid.UUID
	instance uuid.UUID
	input    []byte
	done     int64 // the most results that a station has called durable
}

func (s *station) submit(instance uuid.UUID, tasks int) *copyJob {
	s.t.Helper()
	job, salt, path := &copyJob{instance: instance}, uuid.NewString()[:8], filepath.Join(s.t.TempDir(), "input")
	for i := range tasks {
		job.input = fmt.Appendf(job.input, "%s line %d\n", salt, i)
	}
	testenv.Check(s.t, os.WriteFile(path, job.input, 0o600))
	var submitted struct{ Job uuid.UUID }
	testenv.Check(s.t, json.Unmarshal([]byte(s.oddci("job", "submit", "--json", "--instance", instance.String(), "--input", path)), &submitted))
	job.id = submitted.Job
	return job
}

// status fails the test if a result that was acknowledged has been lost.
func (s *station) status(job *copyJob) backend.JobStatus {
	s.t.Helper()
	status := testenv.Must(s.api().Status(s.t.Context(), job.id))
	if status.Done < job.done || status.Error != "" {
		s.t.Fatalf("%d results were durable, and now the job is %+v", job.done, status)
	}
	job.done = status.Done
	return status
}

// progress waits for more results. If a fast machine finishes the job, another takes
// its place, so that the next fault too hits running work.
func (s *station) progress(job *copyJob, more int64) {
	s.t.Helper()
	goal := s.status(job).Done + more
	eventually(s.t, fmt.Sprint(goal, " results are durable"), func() bool {
		status := s.status(job)
		if status.State == backend.Done {
			s.finish(job)
			*job, goal = *s.submit(job.instance, int(status.Tasks)), more
			s.t.Log("the job was done, and another follows")
			return false
		}
		return status.Done >= goal
	})
}

// finish checks that the output is exact, and that each task was accepted once.
func (s *station) finish(job *copyJob) {
	s.t.Helper()
	for status := s.status(job); status.State != backend.Done; {
		before := status.Done
		eventually(s.t, fmt.Sprintf("the job gets beyond %+v", status), func() bool {
			status = s.status(job)
			return status.Done > before || status.State == backend.Done
		})
	}
	if output := s.oddci("job", "results", job.id.String(), "-o", "-"); output != string(job.input) {
		s.t.Errorf("the output has %d bytes and differs from the input of %d", len(output), len(job.input))
	}
	accepted := map[int64]bool{}
	for task, err := range s.api().Log(s.t.Context(), job.id) {
		if testenv.Check(s.t, err); accepted[task.First] {
			s.t.Fatalf("task %d was accepted twice", task.First)
		}
		accepted[task.First] = true
	}
	if tasks := bytes.Count(job.input, []byte("\n")); len(accepted) != tasks {
		s.t.Errorf("%d of %d tasks are in the log", len(accepted), tasks)
	}
}
