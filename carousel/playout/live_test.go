//go:build unix

package playout

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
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

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// writeTree makes a directory of name and content pairs.
func writeTree(dir string, pairs ...string) string {
	check(os.MkdirAll(dir, 0o777))
	for pair := range slices.Chunk(pairs, 2) {
		check(os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o666))
	}
	return dir
}

// states returns each whole state of the carousel in a recording, and its last listing.
func states(path string) (history []string, _ carousel.Listing) {
	files := map[string]string{}
	receiver := carousel.NewReceiver(carousel.ReceiverConfig{
		OnFile:     func(path string, data []byte) { files[path] = string(data) },
		OnRemove:   func(path string) { delete(files, path) },
		OnComplete: func() { history = append(history, fmt.Sprint(files)) },
	})
	reader := tsmux.NewReader(bytes.NewReader(testenv.Must(os.ReadFile(path))))
	for p, err := reader.Next(); err == nil; p, err = reader.Next() {
		receiver.Feed(p)
	}
	return slices.Compact(history), receiver.Listing()
}

func hbbtvJob(t *testing.T, dir string) Job {
	return Job{
		Dir: dir, Output: filepath.Join(t.TempDir(), "out.ts"), Log: zerolog.Nop(),
		Carousel: carousel.Config{Bitrate: 100_000, Profile: carousel.HbbTV, Applications: make([]carousel.Application, 1)},
	}
}

func TestWatchAirsOnlySettledGoodTrees(t *testing.T) {
	root := t.TempDir()
	current := filepath.Join(root, "current")
	release := func(name string, pairs ...string) {
		check(os.Symlink(writeTree(filepath.Join(root, name), pairs...), current+".new"))
		check(os.Rename(current+".new", current))
	}
	release("first", "index.html", "1", "old", "x")
	var log bytes.Buffer
	job := hbbtvJob(t, current)
	job.Watch, job.Settle, job.For, job.Log = true, time.Second, 25*time.Second, zerolog.New(zerolog.SyncWriter(&log))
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
		testenv.Must(job.Play(t.Context(), carousel.ServiceConfig{}))
	})
	got, _ := states(job.Output)
	want := []string{"map[index.html:1 old:x]", "map[index.html:2 old:x]", "map[index.html:3 new:y]", "map[index.html:4]"}
	if diff := cmp.Diff(want, got); diff != "" || strings.Count(log.String(), "last good carousel stays") != 3 {
		t.Errorf("%s\n%s", diff, &log)
	}
}

func TestStateKeepsVersionsAcrossRuns(t *testing.T) {
	job := hbbtvJob(t, t.TempDir())
	job.StateDir = filepath.Join(t.TempDir(), "state")
	var versions []uint8
	for _, content := range []string{"a", "a", "b", "a"} {
		writeTree(job.Dir, "index.html", content)
		testenv.Must(job.Build(t.Context(), carousel.ServiceConfig{}, 1))
		_, listing := states(job.Output)
		versions = append(versions, listing.Modules[listing.Entries[1].Module].Version)
	}
	if first := versions[0]; !slices.Equal(versions, []uint8{first, first, first + 1, first + 2}) {
		t.Errorf("module versions %v", versions)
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
	source := Job{Dir: writeTree(t.TempDir(), "tv", "x"), Output: loopbackAddress("udp"), Carousel: carousel.Config{Bitrate: 50_000}, Log: zerolog.Nop()}
	job := hbbtvJob(t, writeTree(t.TempDir(), "index.html", "first"))
	job.Output, job.Watch, job.Carousel.PID = loopbackAddress("rtp"), true, 0x700
	job.Events, job.EventObjects = filepath.Join(t.TempDir(), "pipe"), goal
	check(syscall.Mkfifo(job.Events, 0o666))
	tuner := testenv.Must(tsio.Open(ctx, job.Output))
	defer tuner.Close()
	running.Go(func() { testenv.Must(source.Play(ctx, carousel.ServiceConfig{MuxRate: 600_000})) })
	running.Go(func() { testenv.Must(job.Insert(ctx, source.Output, tsmux.InsertConfig{}, true)) })

	var heard []string
	receiver := carousel.NewReceiver(carousel.ReceiverConfig{
		PID: 0x700,
		OnFile: func(_ string, data []byte) {
			if heard = append(heard, string(data)); len(heard) == 1 {
				check(os.WriteFile(job.Events, []byte("nonsense\n"), 0))
				check(os.WriteFile(job.Events, []byte("now goal text:1-0\n"), 0))
			}
		},
		OnEvent: func(e carousel.Event) {
			heard = append(heard, fmt.Sprintf("%d %s", e.ID, e.Data))
			check(os.Rename(filepath.Join(writeTree(t.TempDir(), "draft", "second"), "draft"), filepath.Join(job.Dir, "index.html")))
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

func TestStateServesOneRunAtATime(t *testing.T) {
	job := hbbtvJob(t, writeTree(t.TempDir(), "index.html", "a"))
	job.StateDir = t.TempDir()
	first := testenv.Must(job.prepare(false))
	if _, err := job.Build(t.Context(), carousel.ServiceConfig{}, 1); err == nil || !strings.Contains(err.Error(), "another process is using") {
		t.Errorf("the second run: %v", err)
	}
	first.close()
	if _, err := job.Build(t.Context(), carousel.ServiceConfig{MuxRate: 1}, 1); err == nil {
		t.Error("a service fits 1 bit/s")
	}
	testenv.Must(job.Build(t.Context(), carousel.ServiceConfig{}, 1))
}
