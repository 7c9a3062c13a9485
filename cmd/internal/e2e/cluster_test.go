//go:build linux

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

// certificate writes a self-signed one for 127.0.0.1 and any further addresses, and its key, into one file.
func certificate(t testing.TB, further ...net.IP) string {
	key := testenv.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		IPAddresses: append(further, net.IPv4(127, 0, 0, 1)), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: testenv.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testenv.Must(x509.MarshalPKCS8PrivateKey(key))})...)
	path := filepath.Join(t.TempDir(), "certificate.pem")
	testenv.Check(t, os.WriteFile(path, text, 0o600))
	return path
}

// cluster is three stock servers with the shipped configuration, and two stations on them.
type cluster struct {
	t               *testing.T
	configs         [3]string
	servers         [3]*process
	active, standby *station
	air             *transmitter

	// Only the station that starts on air has these.
	link *link // to the servers
	own  *transmitter
}

func newCluster(t *testing.T) *cluster {
	c := newServers(t)
	if c.active.start().Standby || !c.standby.start().Standby {
		t.Fatal("the first station should be on air, and the second stand by")
	}
	return c
}

// newServers leaves the stations to be started. The first gets the further flags.
func newServers(t *testing.T, flags ...string) *cluster {
	c, cert := &cluster{t: t, air: newTransmitter(t), link: &link{}, own: newTransmitter(t)}, certificate(t)
	clients, routes, webSocket := [3]string{freeAddress(), freeAddress(), freeAddress()}, [3]string{freeAddress(), freeAddress(), freeAddress()}, freeAddress()
	args := []string{"--advertise", strings.Join(clients[:], ","), "--tls-ca", cert, "--nats-websocket", "wss://" + webSocket, "--to", c.air.address()}
	linked := []string{c.link.to(t, clients[0]), c.link.to(t, clients[1]), c.link.to(t, clients[2])}
	c.active = newStation(t, slices.Concat(args, flags, []string{"--nats", strings.Join(linked, ","), "--to", c.own.address()})...)
	c.standby = newStation(t, append(args[2:], "--nats", strings.Join(clients[:], ","))...)
	if start(t, command(t, "oddci", "serve", "--init", "--dir", c.active.dir)).wait() != 0 {
		t.Fatal("serve --init failed")
	}
	for _, name := range []string{"station.key", "admin.token", "enrol.token", "fleet.token"} {
		testenv.Check(t, os.WriteFile(c.standby.file(name), testenv.Must(os.ReadFile(c.active.file(name))), 0o600))
	}
	shipped := string(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "deploy", "nats.conf"))))
	for i := range c.servers {
		dir := t.TempDir()
		config := strings.NewReplacer(
			"server_name: nats1", fmt.Sprint("server_name: nats", i+1), "/var/lib/nats", dir,
			"0.0.0.0:4222", clients[i], "0.0.0.0:6222", routes[i], "0.0.0.0:4223", webSocket, "0.0.0.0:7422", freeAddress(),
			"nats1.example.org:6222", routes[0], "nats2.example.org:6222", routes[1], "nats3.example.org:6222", routes[2],
			"/etc/nats/cert.pem", cert, "/etc/nats/key.pem", cert, "/etc/nats/ca.pem", cert,
		).Replace(shipped)
		if strings.Contains(config, "0.0.0.0") || strings.Contains(config, "example.org") || strings.Contains(config, "/etc/") {
			t.Fatalf("the configuration would reach beyond the test:\n%s", config)
		}
		c.configs[i], webSocket = filepath.Join(dir, "nats.conf"), freeAddress()
		testenv.Check(t, os.WriteFile(c.configs[i], []byte(config), 0o600))
		testenv.Check(t, os.Link(c.active.file("nats-accounts.conf"), filepath.Join(dir, "nats-accounts.conf")))
		c.startServer(i)
	}
	return c
}

func (c *cluster) startServer(i int) {
	c.servers[i] = start(c.t, command(c.t, "nats-server", "--config", c.configs[i]))
	c.servers[i].await("Server is ready")
}

// onAir waits for a healthy station, which after an election may be either.
func (c *cluster) onAir() *station {
	c.t.Helper()
	eventually(c.t, "one station is on air", func() bool {
		if c.standby.health() == http.StatusOK {
			c.active, c.standby = c.standby, c.active
		}
		return c.active.health() == http.StatusOK && c.standby.health() != http.StatusOK
	})
	return c.active
}

// failOver times the standby from a fault to its first control file on air.
func (c *cluster) failOver(what string, fault func()) {
	c.t.Helper()
	serial, began := c.air.awaitSerial(c.active, 0), time.Now()
	fault()
	c.standby.awaitHealth(http.StatusOK)
	c.active, c.standby = c.standby, c.active
	c.air.awaitSerial(c.active, serial)
	c.t.Logf("%s: the standby was on air after %.1f s", what, time.Since(began).Seconds())
}

// leader returns the server that last won the election for a stream.
func (c *cluster) leader(stream string) (leader int) {
	latest := ""
	for i, server := range c.servers {
		for line := range strings.Lines(server.log.String()) {
			_, stamped, _ := strings.Cut(line, "] ")
			if strings.Contains(line, "new stream leader for 'ODDCI_STATE > "+stream) && stamped > latest {
				leader, latest = i, stamped
			}
		}
	}
	return leader
}

func TestAStandbyTakesOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	if status := c.standby.health(); status != http.StatusServiceUnavailable {
		t.Errorf("the standby's /healthz answers %d", status)
	}
	boxes := []*receiver{c.active.box("pna", c.air.tuner()), c.active.box("pna", c.air.tuner())}
	job := c.active.submit(c.active.provision(len(boxes)), 1000)
	c.active.progress(job, 50)

	// A station that is cut off falls silent in time, and what it sent meanwhile is not stored.
	deposed, banning := c.active.impatientAPI(), make(chan error, 1)
	var sent int64
	c.link.Lock()
	reconnect := sync.OnceFunc(c.link.Unlock)
	defer reconnect()
	c.failOver("cut off", func() {
		go func() { banning <- deposed.Ban(t.Context(), box.ID{1}) }()
		c.standby.awaitHealth(http.StatusOK)
		sent = c.own.packets.Load()
	})
	c.active.progress(job, 50)
	if more := c.own.packets.Load() - sent; more > 0 {
		t.Errorf("the deposed station sent %d packets after the takeover", more)
	}
	reconnect()
	c.standby.await("standing by")
	if <-banning == nil {
		t.Error("the deposed station acknowledged a ban")
	}

	// A frozen station wakes up with a stale lease, and a few packets under way.
	c.failOver("frozen", func() { c.active.signal(syscall.SIGSTOP) })
	c.active.progress(job, 50)
	c.air.overlap(c.active, func() {
		c.standby.signal(syscall.SIGCONT)
		c.standby.await("standing by")
	})
	c.active.progress(job, 50)

	c.failOver("killed, with the lease's server", func() {
		c.servers[c.leader("oddci-lease")].kill()
		c.active.kill()
	})
	c.active.finish(job)
	if bans := testenv.Must(c.active.api().Bans(t.Context())); len(bans) > 0 {
		t.Errorf("the deposed station stored the bans %v", bans)
	}
	for _, b := range boxes {
		b.stayed()
	}
}

func TestOutagesOfNATS(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	checkWebSocket(c.active)
	only := c.active.box("pna", c.air.tuner())
	job := c.active.submit(c.active.provision(1), 1000)
	c.active.progress(job, 50)

	c.servers[c.leader("oddci-journal")].kill()
	c.onAir().progress(job, 50)

	for _, server := range c.servers {
		server.kill()
	}
	c.active.awaitHealth(http.StatusServiceUnavailable)
	c.active.await("off air until the lease is renewed")
	sent := c.air.packets.Load()
	for i := range c.servers {
		c.startServer(i)
	}
	eventually(t, "the stream goes on again", func() bool { return c.air.packets.Load() > sent+500 })
	c.onAir().finish(job)
	only.stayed()

	testenv.Check(t, c.onAir().api().Ban(t.Context(), only.id()))
	c.active.awaitAudience(0)
	c.active.await("it is banned")
	c.failOver("stopped", func() { c.active.stop() })
	c.active.await("it is banned")
}
