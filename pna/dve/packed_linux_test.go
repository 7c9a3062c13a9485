package dve_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

// hostFiles collects files of this machine at their own paths, with the links that lead to them.
type hostFiles struct {
	files  []file
	seen   map[string]bool
	loader string
	dirs   []string // of libraries
}

func (h *hostFiles) add(path string) (resolved string) {
	if path == "/" {
		return path
	}
	path = filepath.Join(h.add(filepath.Dir(path)), filepath.Base(path))
	isNew := !h.seen[path]
	h.seen[path] = true
	if target, err := os.Readlink(path); err == nil {
		if isNew {
			h.files = append(h.files, symlink(path[1:], target))
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		return h.add(target)
	}
	if info, err := os.Stat(path); err == nil && isNew && !info.IsDir() {
		f := regular(path[1:], int64(info.Mode().Perm()), string(testenv.Must(os.ReadFile(path))))
		f.ModTime = info.ModTime().Truncate(time.Second)
		h.files = append(h.files, f)
	}
	return path
}

// collect takes files and directories, and the libraries that they load.
func collect(t testing.TB, paths ...string) *hostFiles {
	h, linked := &hostFiles{seen: map[string]bool{}}, paths[:1:1]
	for _, top := range paths {
		testenv.Check(t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && regexp.MustCompile(`^(tests?$|config-|idlelib$)`).MatchString(entry.Name()) && entry.IsDir() {
				return fs.SkipDir
			}
			if h.add(path); strings.HasSuffix(path, ".so") {
				linked = append(linked, path)
			}
			return err
		}))
	}
	listing, _ := exec.Command(testenv.Program(t, "ldd"), linked...).Output() // it fails on a static program
	for _, match := range regexp.MustCompile(`(=> |\t)(/\S+) \(`).FindAllStringSubmatch(string(listing), -1) {
		h.add(match[2])
		if dir := filepath.Dir(match[2]); match[1] == "\t" {
			h.loader = match[2]
		} else if !slices.Contains(h.dirs, dir) {
			h.dirs = append(h.dirs, dir)
		}
	}
	return h
}

func (h *hostFiles) program(m layered.Manifest, own ...file) box.Program {
	p := newPieces()
	m.Platform, m.Loader, m.Libraries = box.Linux(runtime.GOARCH), h.loader, h.dirs
	return box.Program{Platform: m.Platform, Code: p.manifest(m, h.files, own), Pieces: p.load}
}

func TestNativeShellScripts(t *testing.T) {
	needOwnRoot(t)
	busybox := testenv.Program(t, "busybox")
	own := []file{regular("opt/tool", 0o4700, "#!/opt/sh\necho tool $1"), regular("opt/note", 0o444, "note"), regular("tmp/packed/a", 0o644, "packed")}
	for applet := range strings.FieldsSeq("sh cat sort head wc od stat ls ln cp mkfifo awk timeout sleep") {
		own = append(own, symlink("opt/"+applet, busybox))
	}
	shell := collect(t, busybox).program(layered.Manifest{Program: busybox, Args: []string{"sh", "-c"}, Env: []string{"PATH=/opt", "A=image"}, NeedsRoot: true}, own...)
	cases := map[string]string{
		"sort | head -n 1 | awk '{print $1 + 1}'":                                             "2\n",
		"echo lost >/dev/null; head -c 2 /dev/zero | od -An; head -c 9 /dev/urandom | wc -c":  " 000000\n9\n",
		"tool $A; stat -c %a /opt/tool /opt/note":                                             "tool task\n755\n444\n",
		"cd /tmp; cp -p /opt/tool a; ln a b; ln -s b c; ./c x; mkfifo f; echo y >f & cat f":   "tool x\ny\n",
		"cat /tmp/packed/a; (echo >/tmp/packed/b || echo >/.task/tmp/packed/b) 2>&-; ls /tmp": "packedpacked\n",
		"for f in /opt/note /opt/new; do (echo >$f) 2>&- || echo no; done":                    "no\nno\n",
		"sleep 1000000 & kill $!; wait $! 2>&-; echo $?":                                      "143\n",
	}
	if os.Getenv(kindVariable) != "chroot-only" { // which has no /proc
		cases["cat /dev/stdin >/dev/stdout; echo >/dev/stderr; ls /proc/sys"] = "2\n1\n"
	}
	for script, want := range cases {
		runOn(t, shared, shell, box.Task{Args: []string{script}, Stdin: strings.NewReader("2\n1\n"), Env: []string{"A=task"}}).wantOutput(t, want)
	}
}

func TestNativeDynamicProgram(t *testing.T) {
	needNative(t)
	getconf, cat := testenv.Program(t, "getconf"), testenv.Program(t, "cat")
	program := collect(t, getconf).program(layered.Manifest{Program: getconf, Args: []string{getconf}})
	for _, name := range []string{"_PHYS_PAGES", "_NPROCESSORS_ONLN"} {
		run(t, program, name).wantOutput(t, string(testenv.Must(exec.Command(getconf, name).Output())))
	}
	program = collect(t, cat).program(layered.Manifest{Program: cat, Args: []string{"cat", "/opt/link", "/dev/null"}},
		regular("opt/note", 0o600, "note"), symlink("opt/link", "/opt/note"))
	run(t, program, "").wantOutput(t, "note")
	secret := filepath.Join(writeTree(t, map[string]string{"secret": "kept"}), "secret")
	if r := run(t, program, secret); r.ExitCode != 1 || !strings.HasPrefix(string(r.Stderr), "cat: "+secret) {
		t.Errorf("exit %d, stderr %q", r.ExitCode, r.Stderr)
	}
}

func TestNativeMissingFilesAreNamed(t *testing.T) {
	needNative(t)
	cat := testenv.Program(t, "cat")
	for want, files := range map[string][]file{
		"lacks the program /run":          nil,
		"is not executable":               {regular("run", 0o644, "")},
		"lacks the interpreter /bin/perl": {regular("run", 0o755, "#! /bin/perl -w\n")},
		"lacks the loader /lib":           {regular("run", 0o755, string(testenv.Must(os.ReadFile(cat))))},
		"exec format error":               {regular("run", 0o755, "text")},
		"/proc in the image":              {symlink("proc", "/")},
	} {
		r := run(t, new(hostFiles).program(layered.Manifest{Program: "/run", Args: []string{"run"}}, files...), "")
		if r.Fault != box.Crashed || !strings.Contains(string(r.Stderr), want) {
			t.Errorf("fault %q, stderr %q, want %q", r.Fault, r.Stderr, want)
		}
	}
}

const python = "/usr/bin/python3"

// pythonWithNumpy takes its script as an argument.
func pythonWithNumpy(t testing.TB) box.Program {
	needNative(t)
	dirs, err := exec.Command(testenv.Program(t, python), "-c", "import os, numpy; print(os.path.dirname(os.__file__), numpy.__path__[0])").Output()
	if err != nil {
		testenv.Missing(t, "numpy")
	}
	return collect(t, append([]string{python}, strings.Fields(string(dirs))...)...).program(layered.Manifest{Program: python, Args: []string{python, "-c"}})
}

const numpyScript = "import numpy; print(round(numpy.linalg.det(numpy.eye(200) * 1.01), 3))"

const processesScript = `
import multiprocessing, os, shutil, subprocess, sys, tempfile
with multiprocessing.Pool(3) as pool:
    print(sum(pool.map(abs, range(-100, 0))))
    ours, theirs = multiprocessing.Pipe()
    count = multiprocessing.Value("i")
    def child():
        count.value = 7
        theirs.send(subprocess.check_output([sys.executable, "-c", "print(42)"], text=True, start_new_session=True))
    multiprocessing.Process(target=child).start()
    print(ours.recv().strip(), count.value)
with multiprocessing.Manager() as manager:
    assert list(manager.list([1])) == [1]
with tempfile.TemporaryDirectory() as dir:
    shutil.copytree(os.path.dirname(multiprocessing.__file__), dir + "/a")
    shutil.move(dir + "/a/pool.py", "/dev/shm")
    print(shutil.disk_usage(dir).total > 0, os.listdir("/dev/shm"))
`

func TestPython(t *testing.T) {
	program := pythonWithNumpy(t)
	runOn(t, shared, program, box.Task{Args: []string{numpyScript}}).wantOutput(t, "7.316\n")
	if hasOwnRoot() {
		runOn(t, shared, program, box.Task{Args: []string{processesScript}}).wantOutput(t, "5050\n42 7\nTrue ['pool.py']\n")
	}
}

// BenchmarkAgainstNoSandbox takes the CPU time of whole tasks, with the pool's and the
// launcher's, and of the same program started directly, in turn.
func BenchmarkAgainstNoSandbox(b *testing.B) {
	tiny := compileC(b, box.Linux(runtime.GOARCH), manualsProgram(b), "-static")
	for name, c := range map[string]struct {
		program box.Program
		command []string
	}{
		"c":     {tiny, []string{saveProgram(b, tiny), ""}},
		"numpy": {pythonWithNumpy(b), []string{python, "-c", numpyScript}},
	} {
		for _, kind := range []string{"best", "landlock-only"} {
			b.Run(name+"/"+kind, func(b *testing.B) {
				pool := newPool(b, dve.Options{Workers: 1, AllowNative: true}.Confined(kind))
				testenv.Check(b, pool.Prepare(b.Context(), c.program))
				var bare time.Duration
				total := cpuOf(func() {
					for b.Loop() {
						if r := runOn(b, pool, c.program, box.Task{Args: c.command[len(c.command)-1:], Stdin: strings.NewReader("1\n")}); r.Failed() {
							b.Fatalf("%s", r.Stderr)
						}
						direct := &exec.Cmd{Path: c.command[0], Args: c.command, Env: []string{}, Stdin: strings.NewReader("1\n")}
						bare += cpuOf(func() { testenv.Must(direct.Output()) })
					}
					testenv.Check(b, pool.Close())
				})
				b.ReportMetric(float64((total-bare).Microseconds())/float64(b.N), "cpu-µs/task")
				b.ReportMetric(float64(bare.Microseconds())/float64(b.N), "bare-cpu-µs")
				b.ReportMetric(float64(total-bare)/float64(bare), "times-bare")
			})
		}
	}
}
