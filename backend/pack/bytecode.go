package pack

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"regexp"
	"strings"

	"github.com/oddci/oddci/box"
)

// An image has no file times, so its .pyc files are of the unchecked-hash kind (PEP 552):
//
//	magic:32 flags:32=1 hash:64 code          where others have flags:32=0 mtime:32 size:32
const (
	pycHeader     = 16
	uncheckedHash = 1
)

var withHashedBytecode = regexp.MustCompile(`^python3\.([7-9]|\d\d)`)

// compileLoop answers each "NAME-LENGTH SOURCE-LENGTH\n" name source with "LENGTH\n" bytecode.
// A source that does not compile gets none, and fails only if it is imported.
const compileLoop = `
import importlib.util, marshal, sys
ask, answer = sys.stdin.buffer, sys.stdout.buffer
for line in ask:
    name, source = (ask.read(int(n)) for n in line.split())
    try:
        code = compile(source, name.decode(errors="replace"), "exec", dont_inherit=True)
        pyc = importlib.util.MAGIC_NUMBER + b"\1\0\0\0" + importlib.util.source_hash(source) + marshal.dumps(code)
    except (SyntaxError, ValueError, RecursionError):
        pyc = b""
    answer.write(b"%d\n" % len(pyc) + pyc)
    answer.flush()
`

// identify lets this machine's Python compile. Nothing in another root is ever run.
func (py *python) identify() error {
	if !py.executable.sys.isHost() || !withHashedBytecode.MatchString(py.stdlib.base()) {
		return nil
	}
	code, err := py.executable.read(maxText)
	py.identity = box.NewBlob(append(code, compileLoop...)).Digest.String()
	return err
}

func (py *python) bytecodePath(source string) string {
	tag := strings.NewReplacer("python", "cpython-", ".", "", "t", "").Replace(py.stdlib.base())
	return path.Join(path.Dir(source), "__pycache__", strings.TrimSuffix(path.Base(source), ".py")+"."+tag+".pyc")
}

// addSource adds a module with its bytecode. From another root, that is what the root holds and is still valid.
func (py *python) addSource(source entry) error {
	if py.identity != "" {
		source.compiler = py
		return py.put(source)
	}
	cached := source.from.sys.at(py.bytecodePath(source.from.path))
	header, _ := cached.read(pycHeader)
	if err := py.put(source); err != nil || len(header) < pycHeader || source.from.isPrivate() {
		return err
	}
	if header[4] == 0 {
		stamp := binary.LittleEndian.AppendUint32(nil, uint32(source.from.stat().ModTime().Unix()))
		if !bytes.Equal(header[8:], binary.LittleEndian.AppendUint32(stamp, uint32(source.size))) {
			return nil
		}
		header[4] = uncheckedHash
		clear(header[8:])
	}
	return py.put(entry{
		name: py.bytecodePath(source.name), layer: source.layer, mode: 0o644,
		size: cached.stat().Size(), head: header, from: cached.real(), skip: pycHeader,
	})
}

// compiler is a running compileLoop. Bytecode depends a little on what the process
// has compiled before, so each layer has processes of its own.
type compiler struct {
	cmd    *exec.Cmd
	ask    io.WriteCloser
	answer *bufio.Reader
	stderr bytes.Buffer
}

func (py *python) startCompiler(ctx context.Context) (*compiler, error) {
	c := &compiler{cmd: exec.CommandContext(ctx, py.executable.path, "-S", "-B", "-W", "ignore", "-c", compileLoop)}
	c.cmd.Dir, c.cmd.Stderr = py.stdlib.path, &c.stderr
	c.cmd.Env = []string{"PYTHONHASHSEED=0", "LD_LIBRARY_PATH=" + py.host.getenv("LD_LIBRARY_PATH")}
	ask, askErr := c.cmd.StdinPipe()
	answer, answerErr := c.cmd.StdoutPipe()
	if err := errors.Join(askErr, answerErr); err != nil {
		return nil, err
	}
	c.ask, c.answer = ask, bufio.NewReader(answer)
	return c, c.cmd.Start()
}

func (c *compiler) compile(name string, source []byte) (bytecode []byte, err error) {
	var length uint32
	if _, err = fmt.Fprintf(c.ask, "%d %d\n%s%s", len(name), len(source), name, source); err == nil {
		_, err = fmt.Fscanln(c.answer, &length)
	}
	if err == nil {
		bytecode = make([]byte, length)
		_, err = io.ReadFull(c.answer, bytecode)
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("%s failed to compile %q (%w): %s", c.cmd.Path, name, err, bytes.TrimSpace(c.stderr.Bytes()))
	}
	return bytecode, nil
}

func (c *compiler) close() {
	c.ask.Close()
	_ = c.cmd.Wait() // compile has reported what matters
}
