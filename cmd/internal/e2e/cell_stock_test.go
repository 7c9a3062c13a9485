//go:build linux

package e2e

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/centre"
	celllink "github.com/oddci/oddci/controller/link"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/uplink"
)

// stockServer runs nats-server on a host, with a shipped configuration and the accounts in dir.
func stockServer(on *host, shipped, dir, cert string) {
	config := string(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "deploy", shipped))))
	config = regexp.MustCompile(`(?s)\ncluster \{.*?\n\}`).ReplaceAllString(config, "") + "\nhttp: " + on.at(8222) + "\n"
	config = strings.NewReplacer("cell1", "cell-"+on.ip.String(), "/var/lib/nats", on.t.TempDir(), "/etc/nats/cert.pem", cert, "/etc/nats/key.pem", cert).Replace(config)
	path := filepath.Join(dir, shipped)
	testenv.Check(on.t, os.WriteFile(path, []byte(config), 0o600))
	start(on.t, on.enter(command(on.t, "nats-server", "--config", path))).await("Server is ready")
}

// Each of the centre, its two cells and the boxes has a machine, and all three have certificates of their own.
func TestCellsOnStockServersInNamespaces(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 4)
	home, certs, anchor := hosts[3], map[*host]string{}, filepath.Join(t.TempDir(), "ca.pem")
	var bundle []byte
	for _, h := range hosts[:3] {
		certs[h] = certificate(t, h.ip)
		block, _ := pem.Decode(testenv.Must(os.ReadFile(certs[h])))
		bundle = append(bundle, pem.EncodeToMemory(block)...)
	}
	testenv.Check(t, os.WriteFile(anchor, bundle, 0o600))

	tuners := []string{"udp://" + home.at(5000), "udp://" + home.at(5001), "udp://" + home.at(5002)}
	s := newStation(t, "--nats", hosts[0].at(4222), "--tls-ca", anchor, "--shards", "none", "--bitrate", "20M", "--to", tuners[0], "--to", tuners[1], "--to", tuners[2])
	s.host, s.http = hosts[0], &http.Client{Transport: &http.Transport{DialContext: hosts[0].dial}}
	start(t, command(t, "oddci", "serve", "--init", "--dir", s.dir)).wait()
	stockServer(s.host, "nats.conf", s.dir, certs[s.host])
	s.start()

	var cells []*cell
	for i, shards := range []box.Shards{lowShards, highShards} {
		on := hosts[1+i]
		c := s.newCell(shards, "--centre", "tls://"+s.host.at(7422), "--centre-ca", anchor, "--nats", on.at(4222), "--tls-ca", anchor)
		start(t, command(t, "oddci", append(c.args, "--init")...)).wait()
		stockServer(on, "nats-cell.conf", c.dir, certs[on])
		c.host, cells = on, append(cells, c)
		c.start()
	}
	token := s.lenderToken()
	boxes := []*receiver{s.boxIn(lowShards, home, tuners[0], token), s.boxIn(highShards, home, tuners[1], token)}
	job := s.submit(s.provision(2), 1000)
	eventually(t, "both cells have computed", func() bool { return s.status(job).BoxesUsed == 2 })
	checkNoBoxSubscribesAt(s)
	checkACellReadsNoOther(s, cells[0], anchor, func() { s.progress(job, 50) })

	// The second cell loses its way to the centre, and its box still reaches it.
	spare := s.boxIn(lowShards, home, tuners[2], token)
	s.awaitAudience(3)
	cells[1].host.configure("route add blackhole " + s.host.ip.String())
	s.progress(job, 10)
	cells[1].awaitHealth(centre.Lost)
	boxes[1].await("no cell serves this box")
	spare.await("ticket is drawn")
	cells[0].awaitBusy(2)
	cells[1].host.configure("route del blackhole " + s.host.ip.String())
	s.finish(job)
	s.awaitAudience(3)
	if instance := testenv.Must(s.api().Instance(t.Context(), job.instance)); !instance.Full() || boxes[1].said("ticket is drawn") != 1 {
		t.Errorf("after the cell's return the instance is %+v", instance)
	}
	boxes[0].stayed()
	s.awaitCredit()
}

func checkNoBoxSubscribesAt(s *station) {
	var listed []byte
	for _, page := range []string{"/subsz", "/leafz"} { // of its clients, and of the cells
		response := testenv.Must(s.http.Get("http://" + s.host.at(8222) + page + "?subs=1"))
		listed = append(listed, testenv.Must(io.ReadAll(response.Body))...)
		response.Body.Close()
	}
	if !bytes.Contains(listed, []byte(".down.directive")) || regexp.MustCompile(`oddci\.\w+\.(lease|reset)`).Match(listed) {
		s.t.Errorf("the centre's server has these subscriptions:\n%s", listed)
	}
}

// checkACellReadsNoOther speaks the leaf protocol itself, since a stock server would keep to its permissions unasked.
func checkACellReadsNoOther(s *station, c *cell, anchor string, work func()) {
	token := testenv.Must(uplink.ReadToken(filepath.Join(c.dir, "cell.token")))
	name, _, _ := celllink.ParseToken(token)
	overhear := func(commands, awaited string) string {
		plain := testenv.Must(c.host.dial(s.t.Context(), "tcp", s.host.at(7422)))
		defer plain.Close()
		testenv.Must(bufio.NewReader(plain).ReadString('\n'))
		_, trust := trusting(anchor)
		trust.ServerName = s.host.ip.String()
		conn, heard := tls.Client(plain, trust), &transcript{}
		go func() { _, _ = io.Copy(heard, conn) }()
		fmt.Fprintf(conn, "CONNECT {\"user\":\"cell\",\"pass\":%q,\"name\":\"second\"}\r\n", token)
		eventually(s.t, "the leaf is admitted", func() bool { return strings.Contains(heard.String(), "LS+ oddci.cell."+string(name)) })
		fmt.Fprint(conn, commands)
		eventually(s.t, "the leaf hears "+awaited, func() bool { return strings.Contains(heard.String(), awaited) })
		work()
		return heard.String()
	}
	own := "LMSG oddci.cell." + string(name)
	heard := overhear("LS+ >\r\nLS+ oddci.cell.*.down.*\r\nLS+ oddci.*.*.*.*\r\nLS+ "+name.Subjects(celllink.Down)+"\r\n", own)
	for line := range strings.Lines(heard) {
		if strings.HasPrefix(line, "LMSG ") && strings.HasSuffix(line, "\n") && !strings.HasPrefix(line, own) {
			s.t.Errorf("a cell's token gave it %q", line)
		}
	}
	overhear("LMSG oddci.box.result.ff.ff 1\r\nx\r\n", "Permissions Violation for Publish")
}
