package dve

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/bits"
	"reflect"
	"runtime"
	_ "unsafe" // for go:linkname

	"github.com/tetratelabs/wazero/api"

	"github.com/oddci/oddci/box"
)

// interprets reports whether wazero has only its interpreter on an architecture.
func interprets(arch string) bool { return arch != "amd64" && arch != "arm64" }

const (
	interpreterFrame    = 6400 // bytes of Go's stack for one call of a guest, on arm, where it is largest
	smallestFrame       = 16   // the same in compiled code
	minInterpreterStack = 4 << 20
	maxInterpreterStack = 256 << 20
)

// interpreterDepth is how deep the interpreter lets calls nest. wazero has 2,000, and no setting.
//
//go:linkname interpreterDepth github.com/tetratelabs/wazero/internal/engine/interpreter.callStackCeiling
var interpreterDepth int

// depthWithin returns the calls that the interpreter can nest in a task's memory. The size of Go's
// stack is a power of two, and growing leaves as much again behind.
func depthWithin(memory int64) int {
	stack := min(max(memory/2, minInterpreterStack), maxInterpreterStack)
	return 1 << (bits.Len64(uint64(stack)) - 1) / interpreterFrame
}

// compiledStackSize returns how far a call has grown the stack of compiled code, which wazero does not export.
func compiledStackSize(called api.Function) int64 {
	stack := reflect.Indirect(reflect.ValueOf(called)).FieldByName("stack")
	if !stack.IsValid() {
		return 0
	}
	return int64(stack.Len())
}

// AsOn returns the pool as it is on another architecture, for emulated boxes. Where WASI is
// interpreted, calls cannot nest as deep. To stay fast the pool still compiles, and runs a task
// again in the interpreter only if its stack has grown enough for that to matter.
func (p *Pool) AsOn(arch string) box.Runner {
	if !interprets(arch) || interprets(runtime.GOARCH) {
		return p
	}
	return interpretingPool{p}
}

type interpretingPool struct{ *Pool }

func (p interpretingPool) Run(ctx context.Context, program box.Program, task box.Task) (box.Outcome, error) {
	if program.Platform != box.WASI {
		return p.Pool.Run(ctx, program, task)
	}
	return p.runInSlot(ctx, program, task, (*slot).runInterpreting)
}

func (s *slot) runInterpreting(ctx context.Context, files installed, task box.Task) (box.Outcome, error) {
	var input, output bytes.Buffer
	stdin, stdout := cmp.Or[io.Reader](task.Stdin, &bytes.Reader{}), cmp.Or(task.Stdout, io.Discard)
	task.Stdin, task.Stdout = io.TeeReader(stdin, &input), &output
	s.stackSize = 0
	outcome, err := s.run(ctx, files, task)
	if err == nil && !outcome.Failed() && s.stackSize >= int64(smallestFrame*depthWithin(task.Limits.Memory)) {
		s.stopEngine()
		s.interpret = true
		defer func() { s.interpret = false }()
		defer s.stopEngine()
		task.Stdin, task.Stdout = io.MultiReader(&input, stdin), stdout
		return s.run(ctx, files, task)
	}
	if _, err := output.WriteTo(stdout); err != nil {
		return box.Outcome{}, fmt.Errorf("write the task's output: %w", err)
	}
	return outcome, err
}
