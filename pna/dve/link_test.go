package dve

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func FuzzRequest(f *testing.F) {
	f.Add(request{memory: 1, output: 2, time: 3, seed: 4, code: "/store/1", env: []string{"A=b"}, args: []string{"", "a"}}.appendTo(nil))
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if r, err := parseRequest(encoded); err == nil && !bytes.Equal(r.appendTo(nil), encoded) {
			t.Errorf("%+v has another encoding", r)
		}
	})
}

// A child that a guest had taken over could say anything. The pool then gives it
// only the task's input, and passes on no more than it was sent.
func FuzzWhatAChildSays(f *testing.F) {
	var honest bytes.Buffer
	child := newLink(nil, &honest)
	child.queue(moreFrame, nil)
	child.queue(outputFrame, []byte("out"))
	child.queue(stderrFrame, []byte("err"))
	testenv.Check(f, child.send(doneFrame, testenv.Must(binary.Append(nil, binary.LittleEndian, report{ExitCode: 7}))))
	f.Add(honest.Bytes())
	f.Add([]byte{byte(outputFrame), 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, said []byte) {
		var told, passed bytes.Buffer
		s := slot{dir: os.DevNull, engine: &engineProcess{link: newLink(bytes.NewReader(said), &told)}}
		result, err := s.exchange(box.Task{Stdin: strings.NewReader("input"), Stdout: &passed}, &passed, &checkpointSaver{})
		if passed.Len() > len(said) || cap(s.engine.body) > 2*maxFrameSize {
			t.Errorf("%d bytes became %d, in a buffer of %d", len(said), passed.Len(), cap(s.engine.body))
		}
		if bytes.Equal(said, honest.Bytes()) && (err != nil || result.ExitCode != 7 || passed.String() != "outerr") {
			t.Errorf("an honest child gives %+v and %q, %v", result, &passed, err)
		}
		if told.Len() > 0 {
			stdin := stdio{link: newLink(&told, io.Discard)}
			if input, err := io.ReadAll(&stdin); string(input) != "input" || err != nil {
				t.Errorf("it was given %q, %v", input, err)
			}
		}
	})
}
