//go:build linux

package e2e

import (
	"crypto/ed25519"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/provider/account"
)

var cellKills = flag.Int("cell-kills", 3, "how many processes TestRandomKillsWithCells kills")

var lowShards, highShards = box.Shards{First: 0, End: 128}, box.Shards{First: 128, End: 256}

// cell is oddci cell, which keeps its directory and address when it starts again.
type cell struct {
	*process
	station *station
	shards  box.Shards
	dir     string
	args    []string
	host    *host
}

func (s *station) newCell(shards box.Shards, args ...string) *cell {
	c := &cell{station: s, shards: shards, dir: s.t.TempDir()}
	token := filepath.Join(c.dir, "cell.token")
	testenv.Check(s.t, os.WriteFile(token, []byte(s.oddci("cell", "token", shards.String())), 0o600))
	c.args = append([]string{"cell", "--centre", s.URL, "--token-file", token, "--shards", shards.String(), "--dir", c.dir}, args...)
	if !strings.Contains(strings.Join(args, " "), "--nats") {
		c.args = append(c.args, "--nats-listen", freeAddress())
	}
	return c
}

func (c *cell) start() *cell {
	c.process = start(c.station.t, c.host.enter(command(c.station.t, "oddci", c.args...)))
	return c
}

func (c *cell) status() (status controller.CellStatus) {
	for _, listed := range testenv.Must(c.station.api().Overview(c.station.t.Context())).Cells {
		if listed.Shards == c.shards && !listed.Centre {
			status = listed
		}
	}
	return status
}

func (c *cell) awaitHealth(health centre.Health) {
	c.station.t.Helper()
	eventually(c.station.t, fmt.Sprintf("cell %s is %s", c.shards, health), func() bool { return c.status().Health == health })
}

func (c *cell) awaitBusy(boxes int) {
	c.station.t.Helper()
	eventually(c.station.t, fmt.Sprintf("cell %s has %d busy boxes", c.shards, boxes), func() bool {
		status := c.status()
		return status.Busy == boxes && status.SilentSeconds == 0
	})
}

func (l *link) toCentre(s *station) string {
	return "http://" + l.to(s.t, strings.TrimPrefix(s.URL, "http://"))
}

// keyIn returns the key of a box in one of the shards.
func keyIn(shards box.Shards) ed25519.PrivateKey {
	for {
		if public, key, _ := ed25519.GenerateKey(nil); shards.Has(box.KeyID(public).Shard()) {
			return key
		}
	}
}

// boxIn starts a pna in one of the shards.
func (s *station) boxIn(shards box.Shards, on *host, tuner, token string) *receiver {
	dir := s.t.TempDir()
	tokenFile := filepath.Join(dir, "enrol.token")
	testenv.Check(s.t, errors.Join(keys.WritePrivate(filepath.Join(dir, "box.key"), keyIn(shards)), os.WriteFile(tokenFile, []byte(token), 0o600)))
	again := func() *process {
		return start(s.t, on.enter(command(s.t, "pna", "--tuner", tuner, "--trust", s.file("station.pub"), "--token-file", tokenFile, "--dir", dir)))
	}
	return &receiver{again(), again}
}

func (s *station) lenderToken() string {
	s.oddci("account", "add", "lab", "--role", "host")
	return s.oddci("account", "enrolment", "lab")
}

// awaitCredit checks that the lender of all boxes has been paid once for each task.
func (s *station) awaitCredit() {
	var tasks int64
	for _, job := range testenv.Must(s.api().List(s.t.Context())) {
		tasks += job.Done
	}
	credit := func(name string) account.Credit { return testenv.Must(s.api().Account(s.t.Context(), name)).Credit }
	eventually(s.t, "the jobs are paid for", func() bool { return credit(account.Operator).Spent >= tasks })
	if spent, earned := credit(account.Operator).Spent, credit("lab").Earned; spent != tasks || earned != tasks {
		s.t.Errorf("for %d tasks the owner has paid %d, and the lender earned %d", tasks, spent, earned)
	}
}

func TestACellIsAddedAndDrainedWhileAJobRuns(t *testing.T) {
	t.Parallel()
	air := newTransmitter(t)
	s := newStation(t, "--to", air.address(), "--bitrate", "20M").start()
	token := s.lenderToken()
	staying, moving := s.boxIn(lowShards, nil, air.tuner(), token), s.boxIn(highShards, nil, air.tuner(), token)
	job := s.submit(s.provision(2), 2000)
	s.progress(job, 10)

	way := &link{}
	c := s.newCell(highShards, "--centre", way.toCentre(s)).start()
	c.awaitBusy(1)
	s.progress(job, 10)
	if listed := s.oddci("box", "list"); !regexp.MustCompile(fmt.Sprintf(`%s +busy .* lab .*\n%s +busy .* lab `, staying.id(), moving.id())).MatchString(listed) {
		t.Errorf("the boxes are\n%s", listed)
	}
	checkOnlyOwnBoxesAreAdmitted(s, c)
	s.oddci("cell", "drain", highShards.String())
	c.awaitBusy(0)
	s.awaitBusy(job.instance, 2)
	s.finish(job)
	staying.stayed()
	moving.stayed()
	s.awaitCredit()

	s.oddci("cell", "resume", highShards.String())
	c.awaitBusy(1)
	way.deaths.Add(1) // so the ban has to wait for another connection
	s.oddci("box", "ban", moving.id().String())
	c.await("dialing it again")
	c.await("it is banned")
	s.awaitAudience(1)
	s.oddci("cell", "remove", highShards.String())
	c.kill()
	c.start()
	s.await("a cell's token is void")
}

func checkOnlyOwnBoxesAreAdmitted(s *station, c *cell) {
	for _, try := range []struct {
		addresses []string
		shards    box.Shards
		want      error
	}{{c.status().Addresses, highShards, nil}, {c.status().Addresses, lowShards, uplink.ErrRefused}, {s.NATS, highShards, uplink.ErrRefused}} {
		conn, err := uplink.Connect(uplink.Config{Key: keyIn(try.shards), Token: s.token("enrol"), Addresses: try.addresses})
		if conn.Close(); !errors.Is(err, try.want) {
			s.t.Errorf("a box of the shards %s at %v: %v", try.shards, try.addresses, err)
		}
	}
}

// A kill is of a cell or the centre. Between them a cell or the centre freezes, or the links stall.
func TestRandomKillsWithCells(t *testing.T) {
	t.Parallel()
	random, air, links := rand.New(rand.NewPCG(*killSeed, 1)), newTransmitter(t), &link{}
	s := newStation(t, "--to", air.address(), "--shards", "none").start()
	token, centreURL := s.lenderToken(), links.toCentre(s)
	var cells []*cell
	for _, shards := range []box.Shards{lowShards, highShards} {
		cells = append(cells, s.newCell(shards, "--centre", centreURL).start())
		s.boxIn(shards, nil, air.tuner(), token)
	}
	job := s.submit(s.provision(len(cells)), 1000)
	faults := map[string]int{}
	for kills := 0; kills < *cellKills; {
		s.progress(job, 1+random.Int64N(30))
		c, pause := cells[random.IntN(len(cells))], time.Duration(random.IntN(2000))*time.Millisecond
		fault := []string{"cell killed", "cell killed", "centre killed", "cell killed", "centre killed", "cell frozen", "centre frozen", "links stalled"}[random.IntN(8)]
		switch faults[fault]++; fault {
		case "cell killed":
			c.kill()
			c.start().await("serving the shards")
		case "centre killed":
			s.status(job)
			s.kill()
			s.start()
		case "links stalled":
			links.Lock()
			time.Sleep(pause)
			links.Unlock()
		default:
			frozen := map[string]*process{"cell frozen": c.process, "centre frozen": s.process}[fault]
			frozen.signal(syscall.SIGSTOP)
			time.Sleep(pause)
			frozen.signal(syscall.SIGCONT)
		}
		// Half of the next faults hit a station that has not recovered.
		if kills = faults["cell killed"] + faults["centre killed"]; random.IntN(2) == 0 {
			c.awaitBusy(1)
		}
	}
	s.finish(job)
	s.awaitCredit()
	t.Log(faults)
}

func TestASmallChannelGoesDark(t *testing.T) {
	t.Parallel()
	main, north := newTransmitter(t), newTransmitter(t)
	s := newStation(t, "--to", main.address(), "--audience", "1000", "--channel", "north,200k,"+north.address()).start()
	only := s.box("pna", north.tuner())
	channel := func(i int) controller.ChannelStatus { return testenv.Must(s.api().Overview(t.Context())).Channels[i] }
	s.awaitBusy(s.provision(1001), 1001)
	if channel(0).Boxes != 1000 || channel(1).Boxes != 1 || channel(1).Dark || north.packets.Load() > main.packets.Load()/2 {
		t.Errorf("the channels are %+v and %+v, with %d and %d packets", channel(0), channel(1), main.packets.Load(), north.packets.Load())
	}

	north.silent.Store(true)
	s.await("a channel has gone dark")
	if listed := s.oddci("cell", "list"); !regexp.MustCompile(`main +heard .*\nnorth +dark +200 kbit/s +1 +1\n`).MatchString(listed) {
		t.Errorf("oddci cell list says\n%s", listed)
	}
	// The restart shows that the channel's module versions go on rising.
	serial := north.awaitSerial(s, 0)
	s.kill()
	north.awaitSerial(s.start(), serial)
	north.silent.Store(false)
	eventually(t, "the channel is heard again", func() bool { return channel(1).Boxes == 1 && !channel(1).Dark })
	only.stayed()
}
