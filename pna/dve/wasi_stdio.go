package dve

import (
	"io"
	"slices"
)

// stdio is a WASI guest's stdin and stdout, carried over the link in pieces.
type stdio struct {
	link   *link
	input  []byte // what is left of the current piece
	last   bool
	output []byte
}

// begin takes the piece of input that follows a request.
func (s *stdio) begin() error {
	kind, body, err := s.link.receive()
	s.input, s.last = body, kind == lastInputFrame
	return err
}

func (s *stdio) Read(p []byte) (int, error) {
	if len(s.input) == 0 && !s.last {
		if err := s.link.send(moreFrame, nil); err != nil {
			return 0, err
		}
		if err := s.begin(); err != nil {
			return 0, err
		}
	}
	if len(s.input) == 0 {
		return 0, io.EOF
	}
	n := copy(p, s.input)
	s.input = s.input[n:]
	return n, nil
}

func (s *stdio) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), pieceSize-len(s.output))
		s.output, rest = append(s.output, rest[:n]...), rest[n:]
		if len(s.output) == pieceSize {
			s.queueOutput()
			if err := s.link.out.Flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (s *stdio) queueOutput() {
	if len(s.output) > 0 {
		s.link.queue(outputFrame, s.output)
		s.output = s.output[:0]
	}
}

// stderrWriter sends at once, so that a task that is killed has had its say.
type stderrWriter struct{ link *link }

func (w stderrWriter) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, pieceSize) {
		w.link.queue(stderrFrame, piece)
	}
	return len(p), w.link.out.Flush()
}
