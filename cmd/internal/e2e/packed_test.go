//go:build linux

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/testenv"
)

const (
	nobody = 65534

	countScript = "#!/bin/sh\nawk 'NR % 4 == 2 { n[substr($0, 1, 2)]++ } END { for (k in n) print k, n[k] }' | sort\n"
	numpyScript = "#!/usr/bin/python3\nimport sys\nimport numpy as np\nfor line in sys.stdin:\n    print(np.arange(int(line) + 1).sum(), np.linalg.det(np.eye(2)))\n"
)

// packedJob is a command's arguments, and the output that it must give unless it is the sweep.
type packedJob struct{ args, want string }

// project is a user's directory, which also holds the cache of layers.
type project struct {
	dir string
	uid int
	env []string
}

// publicDir is a temporary directory that every user can reach and write to.
func publicDir(t *testing.T) string {
	dir := testenv.Must(os.MkdirTemp("", "oddci-public-"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	testenv.Check(t, os.Chmod(dir, 0o777))
	return dir
}

func (p project) write(t *testing.T, name, content string) {
	testenv.Check(t, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o644))
}

// here runs a program outside OddCI.
func (p project) here(t *testing.T, stdin, command string) string {
	words := strings.Fields(command)
	cmd := exec.Command(testenv.Program(t, words[0]), words[1:]...)
	cmd.Dir, cmd.Stdin = p.dir, strings.NewReader(stdin)
	return string(testenv.Must(cmd.Output()))
}

func (p project) start(t *testing.T, program string, args ...string) *process {
	cmd := command(t, program, args...)
	cmd.Dir, cmd.Env = p.dir, append([]string{"PATH=/usr/bin:/bin", "HOME=" + p.dir, "TMPDIR=" + publicDir(t)}, p.env...)
	if p.uid != os.Getuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(p.uid), Gid: uint32(p.uid)}
	}
	return start(t, cmd)
}

func (p project) run(t *testing.T, job packedJob, flags ...string) {
	t.Helper()
	run := p.start(t, agentless, slices.Concat([]string{"run", "-o", "-"}, flags, strings.Fields(job.args))...)
	if status := run.wait(); status == 0 && job.want == "" {
		p.checkSweep(t, run.out.String())
	} else if status != 0 || run.out.String() != job.want {
		t.Errorf("%s: exit status %d, and the output is\n%.300s\nwant\n%.300s", job.args, status, run.out.String(), job.want)
	}
}

func (p project) blastJob(t *testing.T) packedJob {
	globins := testenv.Data(t, "proteins/globins630.fa")
	queries := ">" + strings.Join(strings.Split(string(testenv.Must(os.ReadFile(globins))), ">")[1:5], ">")
	p.write(t, "queries.fa", queries)
	// Version 5 holds an LMDB file, which a 32-bit box cannot read if a 64-bit machine wrote it.
	p.here(t, string(testenv.Must(os.ReadFile(globins))), "makeblastdb -blastdb_version 4 -dbtype prot -title globins -out db/globins")
	hits := p.here(t, queries, "blastp -db db/globins -outfmt 6")
	if strings.Count(hits, "\n") < 100 {
		t.Fatalf("blastp finds only\n%s", hits)
	}
	return packedJob{"--image /usr/bin/blastp --data db --input queries.fa --chunk 2 -- -db globins -outfmt 6", hits}
}

func (p project) countJob(t *testing.T) packedJob {
	var reads bytes.Buffer
	compressor := gzip.NewWriter(&reads)
	for i, bases := range []string{"TTGA", "ACGT", "ACGG", "GGCA"} {
		fmt.Fprintf(compressor, "@read%d\n%s\n+\nIIII\n", i, bases)
	}
	testenv.Check(t, compressor.Close())
	p.write(t, "reads.fastq.gz", reads.String())
	p.write(t, "count.sh", countScript)
	return packedJob{"--image ./count.sh --with awk --with sort --input reads.fastq.gz --chunk 3", "AC 2\nTT 1\nGG 1\n"}
}

func needNumpy(t *testing.T) {
	if exec.Command("/usr/bin/python3", "-c", "import numpy").Run() != nil {
		testenv.Missing(t, "numpy for /usr/bin/python3")
	}
}

// sweepJob is the example of a sweep. What it prints follows from the seeds, so it has a check of its own.
func (p project) sweepJob(t *testing.T) packedJob {
	needNumpy(t)
	p.write(t, "simulate.py", string(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "examples", "simulate", "simulate.py")))))
	return packedJob{args: "--image ./simulate.py --param rate=0.1..1:0.1 --param n=10,100 --out-dir results -- {rate} {n} {seed}"}
}

// checkSweep holds the example's output to the theory of queues: at a rate of 0.5 the mean wait tends to 1.
func (p project) checkSweep(t *testing.T, table string) {
	rows := strings.Split(strings.TrimSpace(table), "\n")
	var wait float64
	if len(rows) != 20 || !strings.HasPrefix(rows[19], "1.0\t100\t") {
		t.Fatalf("the table is\n%s", table)
	}
	if _, err := fmt.Sscanf(rows[9], "0.5\t100\t%f", &wait); err != nil || wait < 0.8 || wait > 1.1 {
		t.Errorf("row 10 is %q", rows[9])
	}
	results := filepath.Join(p.dir, "results")
	for task := 1; task <= 20; task++ {
		waits := testenv.Must(os.ReadFile(filepath.Join(results, fmt.Sprint(task), "waits.txt")))
		if lines := bytes.Count(waits, []byte("\n")); lines != []int{100, 10}[task%2] {
			t.Errorf("task %d wrote %d lines", task, lines)
		}
	}
	testenv.Check(t, os.RemoveAll(results))
}

// onARealBox runs jobs through a station, on a pna process of the project's user.
func (p project) onARealBox(t *testing.T, jobs []packedJob) {
	tuner := "udp://" + freeAddress()
	s := newStation(t, "--bitrate", "64M", "--to", tuner).start()
	given := project{dir: publicDir(t)}
	for _, name := range []string{"station.pub", "enrol.token"} {
		given.write(t, name, string(testenv.Must(os.ReadFile(s.file(name)))))
	}
	p.start(t, "pna", "--allow-native", "--tuner", tuner, "--trust", given.dir+"/station.pub", "--token-file", given.dir+"/enrol.token", "--dir", given.dir+"/box")
	s.awaitAudience(1)
	p.env = []string{"ODDCI_TOKEN=" + s.token("admin")}
	for _, job := range jobs {
		p.run(t, job, "--server", s.URL)
	}
}

// TestOrdinaryPrograms shares one cache of layers, so the ordinary user goes first: root can read what that leaves.
// It runs alone, because a real box's tasks get only the CPU time that nothing else wants.
func TestOrdinaryPrograms(t *testing.T) {
	testenv.Check(t, build())
	for _, name := range []string{".", "pna", filepath.Dir(agentless)} {
		testenv.Check(t, os.Chmod(filepath.Join(programs, name), 0o755))
	}
	p, users := project{dir: publicDir(t)}, []int{os.Getuid()}
	if os.Getuid() == 0 {
		users = []int{nobody, 0}
	}
	jobs := []packedJob{p.countJob(t), p.blastJob(t), p.sweepJob(t)}
	for _, p.uid = range users {
		t.Run(fmt.Sprintf("user %d on emulated boxes", p.uid), func(t *testing.T) {
			for _, job := range jobs {
				p.run(t, job, "--bitrate", "max")
			}
		})
		t.Run(fmt.Sprintf("user %d on a real box", p.uid), func(t *testing.T) { p.onARealBox(t, jobs) })
		jobs = jobs[:2]
	}
	t.Run("a second script adds little", p.checkSecondScript)
	t.Run("a failure names what is missing", func(t *testing.T) {
		run := p.start(t, agentless, strings.Fields("run --image count.sh --with awk --input reads.fastq.gz --retries 0 --bitrate max -o counts")...)
		if run.wait() == 0 || run.said("The image lacks the program sort: add it with --with sort.") == 0 {
			t.Fail()
		}
	})
}

func (p project) checkSecondScript(t *testing.T) {
	p.write(t, "sums.py", numpyScript)
	p.write(t, "other.py", numpyScript+"import json, random\n")
	held := layered.Store{}
	var added int64
	for _, script := range []string{"sums.py", "other.py"} {
		if p.start(t, agentless, "pack", script, "-o", "image").wait() != 0 {
			t.FailNow()
		}
		file := testenv.Must(os.ReadFile(filepath.Join(p.dir, "image")))
		pieces := layered.Store{}
		manifests, err := pieces.AddFile(bytes.NewReader(file), int64(len(file)))
		testenv.Check(t, err)
		added = int64(len(manifests[0].Bytes))
		for digest, piece := range pieces {
			if held[digest] == nil {
				held[digest], added = piece, added+piece.Size()
			}
		}
	}
	if t.Logf("it adds %d bytes", added); added >= 100e3 {
		t.Fail()
	}
}
