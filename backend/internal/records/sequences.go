package records

import (
	"regexp"
	"slices"
)

const sniffedLines = 100

var (
	fastaHeader = regexp.MustCompile(`^> ?\S`)
	residues    = regexp.MustCompile(`^[A-Za-z*.-]+$`)
)

// sniff returns the format of text that plainly is FASTA or FASTQ, and otherwise Lines.
func sniff(head []byte) string {
	lines := headLines(head, sniffedLines)
	for len(lines) > 0 && lines[0][0] == ';' {
		lines = lines[1:]
	}
	if len(lines) < 2 || !residues.Match(lines[1]) {
		return Lines
	}
	other := slices.IndexFunc(lines[1:], func(line []byte) bool { return line[0] != '>' && !residues.Match(line) })
	switch {
	case fastaHeader.Match(lines[0]) && other < 0:
		return FASTA
	case lines[0][0] == '@' && other < 0 && len(head) == headBytes && len(lines) == 2: // a read that fills the head
		return FASTQ
	case lines[0][0] == '@' && other > 0:
		if plus := string(lines[1+other]); plus == "+" || plus == "+"+string(lines[0][1:]) {
			return FASTQ
		}
	}
	return Lines
}

// splitFASTA makes a record of each header and its sequence. Blank lines and comments
// above the first header are dropped.
func splitFASTA(t *text, s *stored) error {
	for !t.atEnd() && !t.startsWith(">") {
		comment := t.startsWith(";") || t.startsWith("#")
		if blank := t.skipLine(); !blank && !comment {
			return lineError(t.lines, "a FASTA file starts with a > line: remove what is above that, or give another format")
		}
	}
	return splitLines(t, s, ">")
}

// splitFASTQ makes a record of each read, and drops blank lines between them.
func splitFASTQ(t *text, s *stored) error {
	for !t.atEnd() {
		if t.startsWith("@") {
			if err := copyRead(t, s); err != nil {
				return err
			}
		} else if blank := t.skipLine(); !blank {
			return lineError(t.lines, "a FASTQ read starts with an @ line: mend the file, or give another format")
		}
	}
	return nil
}

// copyRead copies a read, whose sequence and quality may be wrapped. A line of
// quality can start with @ or +, so only its length tells where it ends.
func copyRead(t *text, s *stored) error {
	if _, err := t.copyLine(s); err != nil {
		return err
	}
	header, bases := t.lines, int64(0)
	for !t.startsWith("+") {
		if t.atEnd() || t.startsWith("@") {
			return lineError(header, "this FASTQ read has no + line: check that the file is whole, or give another format")
		}
		length, err := t.copyLine(s)
		if err != nil {
			return err
		}
		bases += length
	}
	if _, err := t.copyLine(s); err != nil {
		return err
	}
	var scores int64
	for more := !t.atEnd(); more; more = scores < bases && !t.atEnd() {
		length, err := t.copyLine(s)
		if err != nil {
			return err
		}
		scores += length
	}
	if scores != bases {
		return lineError(header, "the quality of this FASTQ read is not as long as its %d bases: check that the file is whole", bases)
	}
	return s.endRecord()
}
