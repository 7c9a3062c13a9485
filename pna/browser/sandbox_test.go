package browser_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

// guest is a program with tasks, as testdata/sandbox.js runs them.
type guest struct {
	Code  []byte      `json:"code"`
	Data  []byte      `json:"data"`
	Tasks []guestTask `json:"tasks"`
}

type guestTask struct {
	Args       [][]byte   `json:"args"`
	Env        []string   `json:"env"`
	Input      []byte     `json:"input"`
	Checkpoint []byte     `json:"checkpoint"`
	Limits     box.Limits `json:"limits"`
	Seed       box.Seed   `json:"seed,string"`
	want       string     // how it ends
}

type ending struct {
	ExitCode int       `json:"exitCode"`
	Fault    box.Fault `json:"fault"`
	Output   []byte    `json:"output"`
	Stderr   []byte    `json:"stderr"`
	CPUTime  float64   `json:"cpuTime"` // in ms
	Files    []byte    `json:"files"`
	Saved    []byte    `json:"saved"`
}

const (
	succeeds = "exit status 0"
	refuses  = "exit status 3"
)

func task(args, want string) guestTask {
	return guestTask{Args: bytes.Fields([]byte(args)), Input: []byte("input " + args), Seed: ^box.Seed(len(args)), want: want}
}

func (t guestTask) with(limits box.Limits) guestTask {
	t.Limits = limits
	return t
}

func (t guestTask) setting(env ...string) guestTask {
	t.Env = env
	return t
}

func (t guestTask) reading(input []byte) guestTask {
	t.Input = input
	return t
}

func (t guestTask) continuing(checkpoint string) guestTask {
	t.Checkpoint = []byte(checkpoint)
	return t
}

func runInPool(t testing.TB, guests []guest) (endings []ending) {
	pool, err := dve.NewPool(dve.Options{Workers: 1, Dir: t.TempDir()})
	testenv.Check(t, err)
	defer pool.Close()
	for _, g := range guests {
		program := box.Program{Platform: box.WASI, Code: box.NewBlob(g.Code)}
		if g.Data != nil {
			program.Data = box.NewBlob(g.Data)
		}
		for _, task := range g.Tasks {
			var args []string
			for _, arg := range task.Args {
				args = append(args, string(arg))
			}
			var output bytes.Buffer
			var saved []byte
			outcome, err := pool.Run(t.Context(), program, box.Task{
				Args: args, Stdin: bytes.NewReader(task.Input), Stdout: &output, Limits: task.Limits, Seed: task.Seed, Env: task.Env,
				KeepFiles: true, Checkpoint: box.Checkpoint{Last: task.Checkpoint, Save: func(content []byte) { saved = content }, Every: time.Hour},
			})
			testenv.Check(t, err)
			endings = append(endings, ending{outcome.ExitCode, outcome.Fault, output.Bytes(), outcome.Stderr, outcome.CPUTime.Seconds() * 1000, outcome.Files, saved})
		}
	}
	return endings
}

func compareWithPool(t *testing.T, guests ...guest) {
	want, got := runInPool(t, guests), playInBrowser[[]ending](t, "sandbox.js", guests)
	lines := func(text []byte) []string { return strings.Split(string(text), "\n") }
	for _, g := range guests {
		for _, task := range g.Tasks {
			name, inTab, inPool := fmt.Sprintf("%.40s", task.Args), got[0], want[0]
			got, want = got[1:], want[1:]
			for where, e := range map[string]ending{"tab": inTab, "pool": inPool} {
				if cause := (box.Outcome{ExitCode: e.ExitCode, Fault: e.Fault}).Cause(); cause != task.want {
					t.Errorf("%s in the %s: %s, want %s; stderr %.300q", name, where, cause, task.want, e.Stderr)
				}
			}
			if !bytes.Equal(inTab.Files, inPool.Files) || task.want != succeeds && !bytes.Equal(inTab.Saved, inPool.Saved) {
				t.Errorf("%s: the tab has files %.99q and checkpoint %.99q, and the pool %.99q and %.99q", name, inTab.Files, inTab.Saved, inPool.Files, inPool.Saved)
			}
			if inPool.Fault == "" {
				compareLines(t, name+" stdout", lines(inTab.Output), lines(inPool.Output))
				compareLines(t, name+" stderr", lines(inTab.Stderr), lines(inPool.Stderr))
			}
		}
	}
}

func TestGoGuestsDoTheSameInATab(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("long-", 20)
	data := browsertest.Pack(t, map[string]string{
		"a.txt": "data", "B": "", "sub/é.txt": "accent", long + "/" + long[:90]: "split", "sub/" + long + long: "extended", ".task/hidden": "x",
	})
	compareWithPool(t, guest{browsertest.BuildGo(t, "pna/dve/testdata/guest").Bytes, data, []guestTask{
		task("world + sleep 20 + world + env + echo a \xff é", succeeds),
		task("world", succeeds).reading(filler(200_000)),
		task("copy", succeeds).reading(filler(300_000)),
		task("copy", succeeds).reading(nil),
		task("count 100000 + read {} + list / + list /.task", succeeds),
		task("read a.txt + read sub/é.txt + read "+long+"/"+long[:90]+" + read sub/"+long+long, succeeds),
		task("mkdir $TMPDIR/x/y + write $TMPDIR/x/f 5 + rename $TMPDIR/x $TMPDIR/z + list $TMPDIR + read $TMPDIR/z/f", succeeds),
		task(`echo {"a":{}} [{},{}] {{}} a,{},b {"f":"{}"} --in={}.txt {a:{}`, succeeds),
		task("list $TMPDIR", succeeds),
		task("mkdir /.task/out/a/e + write /.task/out/a/é 5 + write /.task/out/a.b 0 + write /.task/out/Z 70000 + echo done", succeeds),
		task("list /.task/out + write /.task/out/a 900 + echo "+strings.Repeat("x", 100), string(box.TooMuchOutput)).with(box.Limits{Output: 1000}),
		task(`write /.task/out/a\b 1`, string(box.BadOutputFile)),
		task("read /.task/checkpoint/state + list /.task/checkpoint", succeeds).continuing("so far"),
		task("read /.task/checkpoint/state", refuses),
		task("write $TMPDIR/a 1 + rename $TMPDIR/a /.task/out/a", refuses),
		task("write /.task/checkpoint/state 3 + write /.task/checkpoint/new 5 + rename /.task/checkpoint/new /.task/checkpoint/state + exit 7", "exit status 7"),
		task("write a.txt 1", refuses),
		task("write {} 1", refuses),
		task("read ../etc/passwd", refuses),
		task("read .task/hidden", refuses),
		task("symlink a.txt $TMPDIR/link", refuses),
		task("env", succeeds).setting("B=1", "A=é=", "TMPDIR=/elsewhere", "B=2"),
		task("env", string(box.Crashed)).setting("=nameless"),
		task("exit 7", "exit status 7"),
		task("shout", succeeds),
		task("flood", string(box.TooMuchOutput)).with(box.Limits{Output: 100_000}),
		task("eat 100", string(box.OutOfMemory)).with(box.Limits{Memory: 64 << 20}),
		task("eat 20", succeeds).with(box.Limits{Memory: 64 << 20}),
		task("env", string(box.OutOfMemory)).with(box.Limits{Memory: 1 << 20}),
		task("spin", string(box.TimedOut)).with(box.Limits{Time: 200 * time.Millisecond}),
		task("echo \x00", string(box.Crashed)),
		task("echo after all that", succeeds),
	}})
}

func TestCGuestsDoTheSameInATab(t *testing.T) {
	t.Parallel()
	data := browsertest.Pack(t, map[string]string{"a.txt": "some common data", "sub/b.txt": "more"})
	calls := guest{Code: browsertest.BuildC(t, "pna/browser/testdata/calls.c").Bytes, Data: data}
	for seed := range 30 {
		calls.Tasks = append(calls.Tasks, task(fmt.Sprint(seed, strings.Repeat(" {}", seed%2)), succeeds))
	}
	compareWithPool(t, calls,
		guest{Code: calls.Code, Tasks: []guestTask{task("without data", succeeds), task("fill", succeeds)}},
		guest{browsertest.BuildC(t, "pna/dve/testdata/files.c").Bytes, data, []guestTask{task("{}", succeeds)}},
		guest{Code: builtin.Blob().Bytes, Tasks: []guestTask{task("", succeeds).reading(filler(200_000))}},
		guest{Code: []byte("\x00asm\x01\x00\x00\x00"), Tasks: []guestTask{task("no start", string(box.Crashed))}},
	)
}
