package dve

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"

	"github.com/oddci/oddci/pna/internal/hostfault"
)

// engine is the child's end: it loads WASI modules and runs tasks on them.
type engine struct {
	setup   setup
	link    *link
	modules map[string]module // by directory

	// These are reset for each task.
	stdio  stdio
	memory linearMemory
	heap   goHeap
	files  guestFS
	clock  virtualClock

	ctx  context.Context
	bare wazero.ModuleConfig // without arguments and environment

	config wazero.ModuleConfig // of the last task
	env    []string
}

type module struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
}

func serve(s setup, l *link) error {
	e := newEngine(s, l)
	for {
		kind, body, err := l.receive()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case kind == loadFrame:
			err = e.load(string(body))
		case kind == runFrame:
			err = e.run(body)
		default:
			err = errBadFrame
		}
		if err != nil {
			return err
		}
	}
}

func newEngine(s setup, l *link) *engine {
	e := &engine{setup: s, link: l, modules: map[string]module{}, stdio: stdio{link: l}, files: guestFS{link: l}}
	e.files.mount(s)
	e.ctx = experimental.WithMemoryAllocator(context.Background(), &e.memory)
	e.ctx = experimental.WithCloseNotifier(e.ctx, experimental.CloseNotifyFunc(func(context.Context, uint32) { e.files.ending = true }))
	if s.Role == compilerRole {
		e.ctx = experimental.WithCompilationWorkers(e.ctx, min(s.Workers, runtime.GOMAXPROCS(0)))
	} else {
		// A collection cannot stop a guest, and on a second thread would spin for it.
		runtime.GOMAXPROCS(engineThreads)
	}
	debug.SetMaxStack(2 * maxInterpreterStack)
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().
		WithStdin(&e.stdio).WithStdout(&e.stdio).WithStderr(stderrWriter{l}).
		WithFSConfig(wazero.NewFSConfig().(sysfs.FSConfig).WithSysFSMount(&e.files, "/"))
	e.bare = e.clock.configure(config)
	return e
}

func (e *engine) load(dir string) error {
	m, err := e.compile(dir)
	if isHostError(err) {
		return err
	} else if err != nil {
		problem := fmt.Appendf(nil, "the program is not a WASI command that can run here: %.1000v", err)
		return e.link.send(loadedFrame, problem)
	}
	e.modules[dir] = m
	e.heap.settle()
	return e.link.send(loadedFrame, nil)
}

// isHostError tells a fault that may pass from one of the module.
func isHostError(err error) bool {
	return hostfault.Is(err) || errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError))
}

func (e *engine) compile(dir string) (m module, err error) {
	code, err := os.ReadFile(filepath.Join(dir, codeName))
	if err != nil {
		return m, err
	}
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return m, &fs.PathError{Op: "cache in", Path: dir, Err: err} // wazero keeps only the text of the disk's error
	}
	config := wazero.NewRuntimeConfig()
	if e.setup.Interpret {
		config = wazero.NewRuntimeConfigInterpreter()
	}
	m.runtime = wazero.NewRuntimeWithConfig(e.ctx, config.WithCompilationCache(cache).WithDebugInfoEnabled(false))
	if _, err := wasi_snapshot_preview1.Instantiate(e.ctx, m.runtime); err != nil {
		return m, err
	}
	m.compiled, err = m.runtime.CompileModule(e.ctx, code)
	if err != nil {
		return m, err
	}
	if _, ok := m.compiled.ExportedFunctions()["_start"]; !ok {
		return m, errors.New("it exports no _start")
	}
	return m, nil
}

func (e *engine) run(encoded []byte) error {
	r, err := parseRequest(encoded)
	if err != nil {
		return err
	}
	if err := e.stdio.begin(); err != nil {
		return err
	}
	e.memory.begin(r.memory)
	interpreterDepth = depthWithin(r.memory)
	e.files.begin(e.setup, r)
	e.clock.begin(r.seed, r.args, e.stdio.input)

	var result report
	result.StackSize, err = e.instantiate(e.modules[r.code], r)
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		result.ExitCode = exit.ExitCode()
	} else if err != nil {
		result.Trapped, result.TooDeep = true, e.setup.Interpret && strings.Contains(err.Error(), "wasm error: stack overflow")
		fmt.Fprintln(stderrWriter{e.link}, err)
	}
	result.Wrote = e.files.end()
	result.HostErrno = uint32(e.files.fault)
	result.PeakMemory, result.OutOfMemory = e.memory.end()
	result.PeakMemory += e.heap.takeExcess()
	result.CPUTime = ownCPUTime()

	e.stdio.queueOutput()
	body, err := binary.Append(nil, binary.LittleEndian, result)
	if err != nil {
		return err
	}
	return e.link.send(doneFrame, body)
}

// configure sets only the variables that differ from the last task's, since wazero copies
// its whole configuration for each. It cannot unset one, so other names start afresh.
func (e *engine) configure(r request) wazero.ModuleConfig {
	if e.config == nil || !slices.EqualFunc(r.env, e.env, sameName) {
		e.config, e.env = e.bare, make([]string, len(r.env))
	}
	for i, variable := range r.env {
		if variable != e.env[i] {
			name, value, _ := strings.Cut(variable, "=")
			e.config, e.env[i] = e.config.WithEnv(name, value), variable
		}
	}
	return e.config.WithArgs(append([]string{codeName}, withInputPath(r.args, guestTaskDir+"/"+inputName)...)...)
}

// instantiate runs a module from its start to its end.
func (e *engine) instantiate(m module, r request) (stackSize int64, err error) {
	defer func() {
		// wazero panics when it is refused a module's first pages.
		if e.memory.refused && recover() != nil {
			err = errors.New("the program needs more memory to start than the task's limit")
		}
	}()
	instance, err := m.runtime.InstantiateModule(e.ctx, m.compiled, e.configure(r))
	if err != nil {
		return 0, err
	}
	defer instance.Close(e.ctx)
	start := instance.ExportedFunction("_start")
	_, err = start.Call(e.ctx)
	return compiledStackSize(start), err
}
