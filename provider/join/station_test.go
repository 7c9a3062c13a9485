package join_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/client"
	"github.com/oddci/oddci/provider/join"
	"github.com/oddci/oddci/station/daemon"
)

const (
	patience = 3 * time.Minute
	password = "a long enough password"
)

// station is what oddci serve runs, with its operator's client.
type station struct {
	*client.Client
	t      *testing.T
	config daemon.Config
	url    string
	link   string
	stop   func()
}

func serve(t *testing.T, policy join.Policy, options ...func(*daemon.Config)) *station {
	free, err := net.ListenPacket("udp", "127.0.0.1:0")
	testenv.Check(t, err)
	testenv.Check(t, free.Close())
	s := &station{t: t, config: daemon.Config{
		Join: policy, To: []string{"udp://" + free.LocalAddr().String()},
		Network: daemon.Network{Listen: "127.0.0.1:0", NATSListen: "127.0.0.1:0"},
	}}
	s.config.Station.Dir, s.config.Station.Controller.Bitrate = t.TempDir(), 10e6
	for _, option := range options {
		option(&s.config)
	}
	s.start()
	s.Client = s.as(s.token("admin.token"))
	return s
}

// start keeps the station's address and state, if it has run before.
func (s *station) start() {
	ctx, cancel := context.WithCancel(context.Background())
	listening, ended := make(chan daemon.Addresses, 1), make(chan error, 1)
	s.config.Listening = func(addresses daemon.Addresses) error { listening <- addresses; return nil }
	go func() { ended <- daemon.Run(ctx, s.config) }()
	select {
	case addresses := <-listening:
		s.url, s.link = addresses.URL, addresses.JoinLink
	case err := <-ended:
		s.t.Fatal(err)
	}
	s.config.Network.Listen = strings.TrimPrefix(s.url, "http://")
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			s.t.Error(err)
		}
	})
	s.t.Cleanup(s.stop)
}

func (s *station) token(file string) string {
	token, err := uplink.ReadToken(filepath.Join(s.config.Station.Dir, file))
	testenv.Check(s.t, err)
	return token
}

func (s *station) as(token string) *client.Client {
	c, err := client.New(client.Config{URL: s.url, Token: token, Patience: patience})
	testenv.Check(s.t, err)
	return c
}

func (s *station) addAccount(name string, role account.Role) (token string) {
	token, err := s.AddAccount(s.t.Context(), name, account.Settings{Roles: []account.Role{role}, Password: password})
	testenv.Check(s.t, err)
	return token
}

func (s *station) credit(name string) account.Credit {
	standing, err := s.Account(s.t.Context(), name)
	testenv.Check(s.t, err)
	return standing.Credit
}

// runPNA starts the real agent, in a process of its own, as a box of the owner's.
func (s *station) runPNA(owner string) {
	t, dir := s.t, s.t.TempDir()
	if messages, err := exec.Command("go", "build", "-o", dir, filepath.Join(testenv.Root(), "cmd", "pna")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, messages)
	}
	token, err := s.EnrolmentToken(t.Context(), owner)
	testenv.Check(t, err)
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o600))
	pna := exec.CommandContext(t.Context(), filepath.Join(dir, "pna"), "--tuner", s.config.To[0],
		"--trust", filepath.Join(s.config.Station.Dir, "station.pub"), "--token-file", "token", "--dir", "box")
	pna.Dir, pna.Stderr = dir, t.Output()
	testenv.Check(t, pna.Start())
	t.Cleanup(func() { _ = pna.Wait() })
}

// provision returns an instance once so many boxes are busy in it.
func (s *station) provision(as *client.Client, code box.Blob, data []byte, size int) provider.Instance {
	image := box.Image{Programs: map[box.Platform]box.Digest{box.WASI: s.put(as, code.Bytes)}}
	if data != nil {
		image.Data = s.put(as, data)
	}
	instance, err := as.CreateInstance(s.t.Context(), provider.InstanceRequest{Image: image, Size: size})
	testenv.Check(s.t, err)
	eventually(s.t, "the instance is full", func() bool {
		instance, err = as.Instance(s.t.Context(), instance.ID)
		return err == nil && instance.Busy == size
	})
	return instance
}

func (s *station) put(as *client.Client, content []byte) box.Digest {
	digest, _, err := as.Put(s.t.Context(), bytes.NewReader(content))
	testenv.Check(s.t, err)
	return digest
}

func (s *station) submit(as *client.Client, on provider.Instance, block backend.BlockSpec) uuid.UUID {
	block.Name, block.Image = "main", on.Image
	spec := backend.JobSpec{Instance: on.ID, Blocks: []backend.BlockSpec{block}}
	if block.Quorum > 1 {
		spec.Plugins = map[string]backend.Settings{"quorum": nil}
	}
	job, err := as.Submit(s.t.Context(), spec)
	testenv.Check(s.t, err)
	return job
}

// finish returns the output of a job that succeeds.
func (s *station) finish(job uuid.UUID) (backend.JobStatus, []byte) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	status, err := s.Wait(ctx, job)
	if err != nil || status.State != backend.Done {
		s.t.Fatalf("%v: %+v", err, status)
	}
	var output bytes.Buffer
	testenv.Check(s.t, s.Output(ctx, job, &output))
	return status, output.Bytes()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// page is a tab on /join.
type page struct{ *browsertest.Tab }

func (s *station) open(browser *browsertest.Browser) page {
	return page{browser.Open(s.url + join.Path)}
}

func (p page) press(id string) {
	p.Wait(fmt.Sprintf(`document.getElementById(%q).matches(":enabled:not([hidden])")`, id))
	p.Do(chromedp.Click(chromedp.ID(id)))
}

func (p page) await(id, text string) {
	p.Wait(fmt.Sprintf(`document.getElementById(%q).innerText.includes(%q)`, id, text))
}

func (p page) signIn(name, password string) {
	p.Wait(`!document.getElementById("sign-in").hidden && !document.getElementById("sign-in").reset()`)
	p.Do(chromedp.SendKeys(chromedp.ID("name"), name), chromedp.SendKeys(chromedp.ID("password"), password+"\r"))
}

// start presses Start, and returns the box once it has a connection.
func (p page) start(t *testing.T) box.ID {
	p.press("start")
	p.Wait(`["idle", "loading", "ready", "computing"].includes(document.getElementById("box").dataset.state)`)
	id, err := box.ParseID(p.Text("#box-id"))
	testenv.Check(t, err)
	return id
}
