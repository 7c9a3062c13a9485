package pack

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// importStatement is "import module" or "from module import names".
type importStatement struct {
	level    int      // the dots of a relative import
	module   []string // empty only in a relative import
	names    []string
	deferred bool // it does not run when its file is imported
}

var (
	importPattern = regexp.MustCompile(`(?:^|[:;])\s*(?:from\b\s*(\.*)\s*([\pL\d_.]*)\s*\bimport\b|import\s)([^;]*)`)
	importCall    = regexp.MustCompile(`\b(?:import_module|__import__)\(\s*"(\w[\w.]*)"`)
	deferredBlock = regexp.MustCompile(`^(?:(?:async\s+)?def\s|if\s+(?:\w+\.)?TYPE_CHECKING\s*:|if\s+__name__\s*==\s*"__main__")`)
	dottedName    = regexp.MustCompile(`^[\w.]{1,200}$`)
)

// parseImports finds the imports of Python source. It needs no whole grammar, and never fails.
func parseImports(source []byte) (found []importStatement) {
	deferredFrom := -1 // the indentation of the block that defers, while inside one
	for indentation, line := range logicalLines(source) {
		if indentation <= deferredFrom {
			deferredFrom = -1
		}
		if deferredFrom < 0 && deferredBlock.MatchString(line) {
			deferredFrom = indentation
		}
		if !strings.Contains(line, "import") {
			continue
		}
		for _, statement := range importsOf(line) {
			statement.deferred = deferredFrom >= 0
			found = append(found, statement)
		}
	}
	return found
}

func importsOf(line string) (found []importStatement) {
	dotted := func(name string) []string { return strings.FieldsFunc(name, func(r rune) bool { return r == '.' }) }
	var modules []string
	for _, match := range importPattern.FindAllStringSubmatch(line, -1) {
		var names []string
		for item := range strings.SplitSeq(strings.Trim(match[3], "() \t"), ",") {
			if words := strings.Fields(item); len(words) > 0 {
				names = append(names, words[0])
			}
		}
		if match[1]+match[2] == "" {
			modules = append(modules, names...)
		} else {
			found = append(found, importStatement{level: len(match[1]), module: dotted(match[2]), names: names})
		}
	}
	for _, match := range importCall.FindAllStringSubmatch(line, -1) {
		modules = append(modules, match[1])
	}
	for _, name := range modules {
		found = append(found, importStatement{module: dotted(name)})
	}
	return slices.DeleteFunc(found, func(s importStatement) bool { return s.level == 0 && len(s.module) == 0 })
}

// logicalLines yields each statement line with its indentation, without comments. Strings
// are in double quotes, and empty unless they could name a module.
func logicalLines(source []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for rest := withLinuxLineEnds(source); len(rest) > 0; {
			var line []byte
			line, rest = cutLogicalLine(rest)
			text := bytes.TrimLeft(line, " \t\f")
			if len(bytes.TrimSpace(text)) > 0 && !yield(len(line)-len(text), string(text)) {
				return
			}
		}
	}
}

func cutLogicalLine(source []byte) (line, rest []byte) {
	depth := 0
	for len(source) > 0 {
		c, n := source[0], 1
		switch c {
		case '#':
			n = bytes.IndexByte(source, '\n')
			if n < 0 {
				n = len(source)
			}
		case '"', '\'':
			var body []byte
			body, n = cutString(source)
			if !dottedName.Match(body) {
				body = nil
			}
			line = append(append(append(line, '"'), body...), '"')
		case '\\':
			line, n = append(line, ' '), min(2, len(source))
		case '\n':
			if depth <= 0 {
				return line, source[1:]
			}
			line = append(line, ' ')
		case '(', '[', '{':
			line, depth = append(line, c), depth+1
		case ')', ']', '}':
			line, depth = append(line, c), depth-1
		default:
			line = append(line, c)
		}
		source = source[n:]
	}
	return line, nil
}

// cutString returns the body and the length of the string that source starts with.
func cutString(source []byte) (body []byte, length int) {
	quote := source[:1]
	if bytes.HasPrefix(source, bytes.Repeat(quote, 3)) {
		quote = source[:3]
	}
	for i := len(quote); i < len(source); i++ {
		switch {
		case source[i] == '\\':
			i++
		case source[i] == quote[0] && bytes.HasPrefix(source[i:], quote):
			return source[len(quote):i], i + len(quote)
		case source[i] == '\n' && len(quote) == 1:
			return nil, i
		}
	}
	return nil, len(source)
}
