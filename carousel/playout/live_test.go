//go:build unix

package playout

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

func TestWatchAirsOnlySettledGoodTrees(t *testing.T) {
	root := t.TempDir()
	current := filepath.Join(root, "current")
	release := func(name string, pairs ...string) {
		check(os.Symlink(writeTree(filepath.Join(root, name), pairs...), current+".new"))
		check(os.Rename(current+".new", current))
	}
	release("first", "index.html", "1", "old", "x", ".env", "secret")
	var log bytes.Buffer
	var stream []byte
	plan := hbbtvPlan(t, current)
	plan.Carousels[0].Watch, plan.Carousels[0].Settle = true, time.Second
	synctest.Test(t, func(t *testing.T) {
		go func() {
			for _, step := range []func(){
				func() { // a slow copy
					for _, draft := range []string{"a", "b", "c", "2"} {
						writeTree(current, "index.html", draft)
						time.Sleep(600 * time.Millisecond)
					}
				},
				func() { release("second", "index.html", "3", "new", "y") },
				func() { check(os.Symlink("nowhere", filepath.Join(current, "broken"))) },
				func() { release("headless", "new", "z") },
				func() { release("empty") },
				func() { release("third", "index.html", "4") },
			} {
				time.Sleep(3 * time.Second)
				step()
			}
		}()
		stream = testenv.Must(run(t, plan, Options{Paced: true, For: 25 * time.Second, Log: zerolog.New(zerolog.SyncWriter(&log))}))
	})
	got, _ := states(stream, 0)
	want := []string{"map[index.html:1 old:x]", "map[index.html:2 old:x]", "map[index.html:3 new:y]", "map[index.html:4]"}
	if diff := cmp.Diff(want, got); diff != "" || strings.Count(log.String(), "last good carousel stays") != 3 {
		t.Errorf("%s\n%s", diff, &log)
	}
}

func loopbackAddress(scheme string) string {
	conn := testenv.Must(net.ListenPacket("udp4", "127.0.0.1:0"))
	defer conn.Close()
	return scheme + "://" + conn.LocalAddr().String()
}

// A service is played to an inserter, which takes an update and an event on air.
func TestInsertFromUDPToRTP(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	source := hbbtvPlan(t, writeTree(t.TempDir(), "tv", "x"))
	source.To, source.MuxRate, source.Applications = []string{loopbackAddress("udp")}, 600_000, nil
	dir, events := writeTree(t.TempDir(), "index.html", "first"), filepath.Join(t.TempDir(), "pipe")
	plan := hbbtvPlan(t, dir)
	plan.From, plan.To = source.To[0], []string{loopbackAddress("rtp")}
	plan.Carousels[0].Watch, plan.Carousels[0].Config.PID, plan.Carousels[0].EventObjects = true, 0x700, goal
	check(syscall.Mkfifo(events, 0o666))
	tuner := testenv.Must(tsio.Open(ctx, plan.To[0]))
	defer tuner.Close()
	for _, e := range []*Engine{testenv.Must(New(source, Options{})), testenv.Must(New(plan, Options{Events: events}))} {
		running.Go(func() {
			defer e.Close()
			check(e.Run(ctx))
		})
	}

	var heard []string
	receiver := carousel.NewReceiver(carousel.ReceiverConfig{
		PID: 0x700,
		OnFile: func(_ string, data []byte) {
			if heard = append(heard, string(data)); len(heard) == 1 {
				check(os.WriteFile(events, []byte("nonsense\n"), 0))
				check(os.WriteFile(events, []byte("now goal text:1-0\n"), 0))
			}
		},
		OnEvent: func(e carousel.Event) {
			heard = append(heard, fmt.Sprintf("%d %s", e.ID, e.Data))
			check(os.Rename(filepath.Join(writeTree(t.TempDir(), "draft", "second"), "draft"), filepath.Join(dir, "index.html")))
		},
	})
	reader := tsmux.NewReader(tuner)
	for p, err := reader.Next(); err == nil && len(heard) < 3; p, err = reader.Next() {
		receiver.Feed(p)
	}
	if diff := cmp.Diff([]string{"first", "7 1-0", "second"}, heard); diff != "" {
		t.Error(diff)
	}
}

func TestALostInputIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		e := testenv.Must(New(Plan{From: "udp://127.0.0.1:1234"}, Options{Log: zerolog.New(zerolog.SyncWriter(&log))}))
		check(e.startBackground(true))
		silent, sender := io.Pipe()
		go func() { testenv.Must(io.Copy(io.Discard, &watchedInput{silent, &e.meter})) }()
		time.Sleep(8 * time.Second)
		sender.Close()
		time.Sleep(time.Second)
		e.Close()
		if text := log.String(); !strings.Contains(text, `"message":"the input is lost`) || !strings.Contains(text, "over after") {
			t.Errorf("the log has %s", text)
		}
	})
}
