package jobcmd

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

var drawers = map[string]func([]block) string{"mermaid": drawMermaid, "dot": drawDOT}

// Four decimals tell apart the most blocks that a job can have.
func (b block) shownPriority() string { return humanize.FtoaWithDigits(b.Priority, 4) }

func drawMermaid(blocks []block) string {
	var text strings.Builder
	text.WriteString("flowchart TD\n")
	for i, b := range blocks {
		fmt.Fprintf(&text, "  b%d[\"%s<br>priority %s\"]\n", i, mermaidText(b.Name), b.shownPriority())
	}
	writeEdges(&text, blocks, "-->")
	return text.String()
}

// mermaidText writes punctuation as entities, since a label may hold HTML and Markdown.
func mermaidText(name string) string {
	var text strings.Builder
	for _, c := range name {
		if c > unicode.MaxASCII || unicode.IsLetter(c) || unicode.IsDigit(c) || c == ' ' || c == '-' {
			text.WriteRune(c)
		} else {
			fmt.Fprintf(&text, "#%d;", c)
		}
	}
	return text.String()
}

func drawDOT(blocks []block) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	var text strings.Builder
	text.WriteString("digraph job {\n  node [shape=box]\n")
	for i, b := range blocks {
		fmt.Fprintf(&text, "  b%d [label=\"%s\\npriority %s\"]\n", i, escape.Replace(b.Name), b.shownPriority())
	}
	writeEdges(&text, blocks, "->")
	return text.String() + "}\n"
}

func writeEdges(text *strings.Builder, blocks []block, arrow string) {
	for child, b := range blocks {
		for _, parent := range b.parents {
			fmt.Fprintf(text, "  b%d %s b%d\n", parent, arrow, child)
		}
	}
}
