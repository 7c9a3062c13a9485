package cliutil

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const (
	plainEvery = 2 * time.Second
	barWidth   = 20
	clearLine  = "\r\x1b[K"
)

// Progress shows on stderr how long work stands: as one live line on a terminal,
// and elsewhere as a plain line now and then.
type Progress struct {
	out      io.Writer
	terminal bool
	start    time.Time
	shown    time.Time
	last     string
}

// NewProgress starts the clock.
func NewProgress(cmd *cobra.Command) *Progress {
	out, now := cmd.ErrOrStderr(), time.Now()
	return &Progress{out: out, terminal: IsTerminal(out), start: now, shown: now}
}

// Show says that done of total is done, and what is going on.
func (p *Progress) Show(done, total int64, format string, args ...any) {
	line, elapsed := fmt.Sprintf(format, args...), time.Since(p.start).Seconds()
	if p.terminal {
		filled := int(min(barWidth*done/max(total, 1), barWidth))
		bar := strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)
		fmt.Fprintf(p.out, "%s%.*s", clearLine, p.width()-1, fmt.Sprintf("%5.1fs %s %s", elapsed, bar, line))
	} else if line != p.last && time.Since(p.shown) >= plainEvery {
		fmt.Fprintf(p.out, "%5.0fs %s\n", elapsed, line)
		p.shown, p.last = time.Now(), line
	}
}

// Say writes a line that stays.
func (p *Progress) Say(format string, args ...any) {
	p.Clear()
	fmt.Fprintf(p.out, format+"\n", args...)
}

// Clear removes the live line.
func (p *Progress) Clear() {
	if p.terminal {
		fmt.Fprint(p.out, clearLine)
	}
}

func (p *Progress) width() int {
	const usual = 80
	if width, _, err := term.GetSize(int(p.out.(*os.File).Fd())); err == nil && width > 0 {
		return width
	}
	return usual
}
