//go:build linux

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/client"
)

var soakFor = flag.Duration("soak", 0, "how long TestSoak runs, such as 20m; give -timeout too")

const mebibyte = 1 << 20

// gauge is something that must not grow. It may rise by a tenth, and by slack for its noise.
type gauge struct {
	slack float64
	read  func() float64
}

// TestSoak keeps a station busy while boxes come and go. Whatever a round makes it also
// deletes, so the last quarter of the run should cost what the second did.
func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("give -soak 20m")
	}
	const audience = 1000
	tuners := []string{"udp://" + freeAddress(), "udp://" + freeAddress(), "udp://" + freeAddress()}
	s := newStation(t, "--bitrate", "2M", "--to", tuners[0], "--to", tuners[1], "--to", tuners[2]).start()
	fleet := start(t, command(t, "oddci", "emulate", "fleet", "--tuner", tuners[0], "--trust", s.file("station.pub"), "--token-file", s.file("fleet.token"),
		"--audience", strconv.Itoa(audience), "--churn", "0.2", "--workers", "1"))
	steady, fickle := s.box("pna", tuners[1], "--cache", "1MiB", "--attribute", "real=1"), s.box("pna", tuners[2], "--attribute", "real=1")
	steady.await("tuning in")
	token := testenv.Must(s.api().AddAccount(t.Context(), "soak", account.Settings{}))
	user := soaker{t, s, testenv.Must(client.New(client.Config{URL: s.URL, Token: token}))}

	gauges := map[string]gauge{
		"station heap goal, MiB": {2, func() float64 { return s.metric("go_memstats_next_gc_bytes") / mebibyte }},
		"station goroutines":     {5, func() float64 { return s.metric("go_goroutines") }},
		"station disk, MiB":      {8, func() float64 { return float64(diskUse(s.dir)) / mebibyte }},        // JetStream frees whole blocks
		"box disk, MiB":          {1, func() float64 { return float64(diskUse(steady.dir())) / mebibyte }}, // the fleet has the same cache, too large to fill here
	}
	for name, p := range map[string]*process{"station": s.process, "fleet": fleet, "box": steady.process} {
		pid := p.cmd.Process.Pid
		gauges[name+" resident, MiB"] = gauge{4, func() float64 { return usageOf(pid).resident / mebibyte }}
		gauges[name+" open files"] = gauge{4, func() float64 { return float64(len(testenv.Must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))))) }}
	}

	// JetStream frees space minutes late, so what it holds follows the pace, which must not vary.
	samples, rounds, pace := map[string][]float64{}, 0, time.Tick(8*time.Second)
	for end := time.Now().Add(*soakFor); time.Now().Before(end); rounds++ {
		user.round(audience/10 + rounds%5*20)
		switch rounds % 4 {
		case 1:
			fickle.kill()
		case 3:
			fickle.stop()
		default:
			if !fickle.running() {
				fickle.process = fickle.again()
			}
		}
		for name, g := range gauges {
			samples[name] = append(samples[name], g.read())
		}
		<-pace
	}
	if rounds < 4 {
		t.Fatalf("%d rounds are too few to compare: give a longer -soak", rounds)
	}
	t.Logf("%d rounds; the median of each quarter:", rounds)
	for _, name := range slices.Sorted(maps.Keys(gauges)) {
		var medians [4]float64
		for i := range medians {
			quarter := slices.Sorted(slices.Values(samples[name][i*rounds/4 : (i+1)*rounds/4]))
			medians[i] = quarter[len(quarter)/2]
		}
		t.Logf("%-24s %6.1f", name, medians)
		if medians[3] > 1.1*medians[1]+gauges[name].slack {
			t.Errorf("%s grew from %.1f to %.1f", name, medians[1], medians[3])
		}
	}
}

func (s *station) metric(name string) float64 {
	response := testenv.Must(s.http.Get(s.URL + "/metrics"))
	defer response.Body.Close()
	line := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(testenv.Must(io.ReadAll(response.Body)))
	return testenv.Must(strconv.ParseFloat(string(line[1]), 64))
}

// soaker is a client who never runs the same image or input twice.
type soaker struct {
	t       *testing.T
	station *station
	api     *client.Client
}

// round runs one job on a provisioned instance, one on the real boxes, and cancels a third.
func (u soaker) round(size int) {
	ctx, stop := context.WithTimeout(u.t.Context(), patience)
	defer stop()
	image := u.image(ctx)
	instance := testenv.Must(u.api.CreateInstance(ctx, provider.InstanceRequest{Image: image, Size: size})).ID
	shared := u.copy(ctx, backend.JobSpec{Instance: instance}, backend.BlockSpec{Image: image})
	testenv.Check(u.t, u.api.ResizeInstance(ctx, instance, size/2))
	testenv.Must(provider.Follow(ctx, u.api, instance, func(i provider.Instance) bool { return i.Busy <= size/2 }))
	testenv.Check(u.t, u.api.ReleaseInstance(ctx, instance))

	physical := testenv.Must(box.ParseRequirements("real>=1"))
	own := u.copy(ctx, backend.JobSpec{Size: 2}, backend.BlockSpec{Image: u.image(ctx), Require: physical})
	cancelled := testenv.Must(u.api.Submit(ctx, backend.JobSpec{Size: 10, Blocks: []backend.BlockSpec{
		{Name: "main", Image: u.image(ctx), Input: backend.Input{Range: &backend.Range{First: 1, Last: 1e6}}}}}))
	testenv.Must(u.api.Select(ctx, provider.Query{Count: 10}))
	testenv.Must(u.station.api().Boxes(ctx, provider.BoxQuery{}))
	testenv.Check(u.t, u.api.Cancel(ctx, cancelled))
	for _, job := range []uuid.UUID{shared, own, cancelled} {
		testenv.Check(u.t, u.api.Delete(ctx, job))
	}
}

func (u soaker) put(ctx context.Context, content []byte) box.Digest {
	digest, _, err := u.api.Put(ctx, bytes.NewReader(content))
	testenv.Check(u.t, err)
	return digest
}

// image is the built-in program with a custom section of its own, and fresh common data.
func (u soaker) image(ctx context.Context) box.Image {
	name, data, dir := rand.Text(), make([]byte, 64<<10), u.t.TempDir()
	program := slices.Concat(builtin.Blob().Bytes, []byte{0, byte(len(name) + 1), byte(len(name))}, []byte(name))
	rand.Read(data)
	testenv.Check(u.t, os.WriteFile(filepath.Join(dir, "data"), data, 0o600))
	return box.Image{Programs: map[box.Platform]box.Digest{box.WASI: u.put(ctx, program)}, Data: u.put(ctx, testenv.Must(images.LoadData(dir)).Bytes)}
}

// copy runs a job of 100 tasks to its end, and checks the output.
func (u soaker) copy(ctx context.Context, spec backend.JobSpec, block backend.BlockSpec) uuid.UUID {
	var input, output bytes.Buffer
	for range 10_000 {
		fmt.Fprintln(&input, rand.Text())
	}
	block.Name, block.Input.File, block.Chunk = "main", u.put(ctx, input.Bytes()), 100
	spec.Blocks = []backend.BlockSpec{block}
	job := testenv.Must(u.api.Submit(ctx, spec))
	if status, err := u.api.Wait(ctx, job); err != nil || status.State != backend.Done {
		u.t.Fatalf("the job is %+v: %v", status, err)
	}
	if testenv.Check(u.t, u.api.Output(ctx, job, &output)); !bytes.Equal(output.Bytes(), input.Bytes()) {
		u.t.Fatal("a job's output differs from its input")
	}
	return job
}
