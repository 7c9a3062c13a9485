package dve

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/oddci/oddci/box"
)

// A pool and its child take turns on a pair of pipes, or on a socket. A frame is a kind, a
// 32-bit length and a body. A small task costs one write each way:
//
//	pool:  run, lastInput
//	child: output, done
type frameKind byte

const (
	loadFrame      frameKind = iota // the directory of a module
	runFrame                        // a request
	inputFrame                      // a piece of stdin, after runFrame and each moreFrame
	lastInputFrame                  // its last piece
	renamedFrame                    // answers a renameFrame

	loadedFrame        // empty, or what is wrong with the module
	moreFrame          // asks for the next piece of stdin
	outputFrame        // a piece of stdout
	stderrFrame        // a piece of stderr
	doneFrame          // a report
	groupFrame         // the process group of a native task, which outlives a launcher that is killed
	checkpointFrame    // a piece of a checkpoint
	checkpointEndFrame // follows its last piece
	renameFrame        // asks the pool to move a file
)

const (
	pieceSize    = 60 << 10 // fits a pipe, with its header and a request
	maxFrameSize = 1 << 20
	headerSize   = 5
)

var errBadFrame = errors.New("malformed message between the pool and its sandbox")

type link struct {
	in   *bufio.Reader
	out  *bufio.Writer
	body []byte
}

func newLink(in io.Reader, out io.Writer) *link {
	return &link{in: bufio.NewReaderSize(in, 64<<10), out: bufio.NewWriterSize(out, 64<<10)}
}

// queue buffers a frame. An error shows at the next send.
func (l *link) queue(kind frameKind, body []byte) {
	header := append(l.out.AvailableBuffer(), byte(kind))
	_, _ = l.out.Write(binary.LittleEndian.AppendUint32(header, uint32(len(body))))
	_, _ = l.out.Write(body)
}

func (l *link) send(kind frameKind, body []byte) error {
	l.queue(kind, body)
	return l.out.Flush()
}

// receive returns the next frame, whose body is good until the next call.
func (l *link) receive() (frameKind, []byte, error) {
	header, err := l.in.Peek(headerSize)
	if err != nil {
		return 0, nil, err
	}
	kind, size := frameKind(header[0]), binary.LittleEndian.Uint32(header[1:])
	if size > maxFrameSize {
		return 0, nil, fmt.Errorf("%w: %d bytes", errBadFrame, size)
	}
	_, _ = l.in.Discard(headerSize)
	l.body = slices.Grow(l.body[:0], int(size))[:size]
	_, err = io.ReadFull(l.in, l.body)
	return kind, l.body, err
}

// request starts a task. Its strings hold no NUL, which separates them.
//
//	memory:64 output:64 time:64 seed:64 variables:64 code NUL data {NUL variable}… {NUL argument}…
type request struct {
	memory, output int64
	time           time.Duration
	seed           box.Seed
	code           string // a module's directory, or an executable
	data           string // a directory
	env, args      []string
}

func (r request) appendTo(b []byte) []byte {
	for _, number := range []int64{r.memory, r.output, int64(r.time), int64(r.seed), int64(len(r.env))} {
		b = binary.LittleEndian.AppendUint64(b, uint64(number))
	}
	b = append(b, r.code...)
	for _, word := range slices.Concat([]string{r.data}, r.env, r.args) {
		b = append(append(b, 0), word...)
	}
	return b
}

func parseRequest(b []byte) (request, error) {
	const numbersSize = 40
	number := func(i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }
	words := strings.Split(string(b[min(numbersSize, len(b)):]), "\x00")
	if len(words) < 2 || number(4) > uint64(len(words)-2) {
		return request{}, errBadFrame
	}
	firstArg := 2 + number(4)
	return request{
		memory: int64(number(0)), output: int64(number(1)), time: time.Duration(number(2)), seed: box.Seed(number(3)),
		code: words[0], data: words[1], env: words[2:firstArg], args: words[firstArg:],
	}, nil
}

// report ends a WASI task.
type report struct {
	ExitCode    uint32
	Trapped     bool
	TooDeep     bool
	OutOfMemory bool
	Wrote       bool   // it may have left files
	HostErrno   uint32 // the machine failed a call on the guest's files
	PeakMemory  int64
	StackSize   int64         // of compiled code
	CPUTime     time.Duration // of the process since its start
}
