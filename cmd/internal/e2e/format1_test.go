//go:build linux

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/jobfile"
	"github.com/oddci/oddci/backend/pack"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/client"
)

// These tests open what the first version wrote. When one fails, mend the code: users have such files.
var format1 = testenv.Must(filepath.Abs(filepath.Join("testdata", "format1")))

func copyFixture(t *testing.T, name, to string) string {
	testenv.Check(t, os.CopyFS(to, os.DirFS(filepath.Join(format1, name))))
	return to
}

func fixtureText(name string) string {
	return strings.TrimSpace(string(testenv.Must(os.ReadFile(filepath.Join(format1, name)))))
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestFormat1StationAndBox(t *testing.T) {
	t.Parallel()
	tuner, ctx := "udp://"+freeAddress(), t.Context()
	s := newStation(t, "--bitrate", "4M", "--to", tuner)
	copyFixture(t, "station", s.dir)
	s.start()
	lender := testenv.Must(box.ParseID(fixtureText("box.id")))

	alice := testenv.Must(s.api().Account(ctx, "alice"))
	same(t, "alice's quota", alice.Quota.Boxes, 7)
	same(t, "alice's credit", alice.Credit, account.Credit{Spent: 8, Balance: -8})
	same(t, "lab's credit", testenv.Must(s.api().Account(ctx, "lab")).Credit, account.Credit{Earned: 8, Balance: 8})
	same(t, "the box's owner", testenv.Must(s.api().Box(ctx, lender)).Owner, "lab")
	same(t, "the ban", testenv.Must(s.api().Box(ctx, testenv.Must(box.ParseID("0123456789abcdef0123456789abcdef")))).Banned, true)
	instance := testenv.Must(s.api().Instances(ctx))[0]
	same(t, "the instance", []any{instance.Owner, instance.Size, instance.Require.String()}, []any{"alice", 3, "arch=mipsle,mem>=100000"})

	api := testenv.Must(client.New(client.Config{URL: s.URL, Token: fixtureText("alice.token"), Patience: patience}))
	jobs := testenv.Must(api.List(ctx))
	if len(jobs) != 3 {
		t.Fatalf("the jobs are %+v", jobs)
	}
	finished, failed, running := jobs[0], testenv.Must(api.Status(ctx, jobs[1].ID)), jobs[2]
	same(t, "the jobs", []backend.State{finished.State, failed.State, running.State}, []backend.State{backend.Done, backend.Failed, backend.Running})
	same(t, "the running job's tasks and results", []int64{running.Tasks, running.Done}, []int64{6, 3})
	same(t, "the instance's error", instance.Error, "")
	same(t, "the failure", failed.Error, "block main, number 1 of 1..1: exit status 7")
	output := func(job backend.JobStatus) string {
		var text bytes.Buffer
		testenv.Check(t, api.Output(ctx, job.ID, &text))
		return text.String()
	}
	same(t, "the finished job's output", output(finished), "1\n2\n3\n4\n5\n")

	// The running job waits for a box with a GPU. Only its second block is left to run and to pay for.
	stb := start(t, command(t, "pna", "--tuner", tuner, "--trust", s.file("station.pub"), "--token-file", filepath.Join(format1, "lab.token"),
		"--dir", copyFixture(t, "box", t.TempDir()), "--attribute", "gpu=1"))
	stb.await("box=" + lender.String())
	eventually(t, "the running job is done", func() bool { return testenv.Must(api.Status(ctx, running.ID)).State == backend.Done })
	same(t, "the running job's output", output(running), "red\ngreen\nblue\n")
	eventually(t, "it is paid for", func() bool { return testenv.Must(s.api().Account(ctx, "lab")).Credit.Earned >= 11 })
	same(t, "alice's spending", testenv.Must(s.api().Account(ctx, "alice")).Credit.Spent, 11)
}

func TestFormat1Recording(t *testing.T) {
	t.Parallel()
	play := func(dir string, args ...string) *process {
		p := start(t, command(t, "pna", append(args, "--tuner", filepath.Join(format1, "recording.ts"), "--trust", filepath.Join(format1, "station", "station.pub"),
			"--dir", dir, "--input", filepath.Join(format1, "jobs", "colours.txt"))...))
		same(t, "the exit status", p.wait(), 0)
		return p
	}
	same(t, "the woken image's result", play(t.TempDir()).out.String(), "red\ngreen\nblue\n")
	same(t, "the booted agent's greeting", play(t.TempDir(), "boot").out.String(), "a stand-in for the agent\n")

	kept := play(copyFixture(t, "box", t.TempDir()), "boot")
	if same(t, "the kept agent's greeting", kept.out.String(), "a stand-in for the agent\n"); kept.said("download: fetching") > 0 {
		t.Error("the agent in the box's directory was not used")
	}
}

func TestFormat1JobFiles(t *testing.T) {
	t.Parallel()
	load := func(name string) backend.JobSpec {
		return testenv.Must(testenv.Must(jobfile.Read(filepath.Join(format1, "jobs", name))).Build(t.Context(), pack.Options{})).Spec
	}
	same(t, "the running job's second block", load("running.yaml").Blocks[1].Require.String(), "gpu>=1")

	job, program := load("every-key.yaml"), box.NewBlob(testenv.Must(os.ReadFile(filepath.Join(format1, "jobs", "copy.wasm")))).Digest
	same(t, "the job", []any{job.Name, job.Size, job.Plugins["velocity"]["period"], len(job.Blocks)}, []any{"everything", 12, "30s", 4})
	records, numbers, sized, last := job.Blocks[0], job.Blocks[1], job.Blocks[2], job.Blocks[3]
	same(t, "records", []any{records.RecordStart, records.Chunk, records.Args, records.Require.String(), records.Retries, records.Quorum, records.Limits},
		[]any{"g", int64(2), []string{"-n", "{}"}, "mem>=512,arch=arm64", 5, 2, box.Limits{Time: 90 * time.Second, Memory: 256 << 20}})
	same(t, "its image", []any{records.Image.Programs[box.WASI], records.Image.Data.IsZero()}, []any{program, false})
	same(t, "numbers", []any{*numbers.Input.Range, numbers.Tasks, sized.AutoChunk}, []any{backend.Range{First: 1, Last: 100}, int64(4), true})
	same(t, "last", []any{last.After, last.Pre.Program, last.Pre.Args, last.Post.Program}, []any{[]string{"sized", "records"}, program, []string{"16"}, program})
}
