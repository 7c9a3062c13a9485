package box

import "strings"

// SplitAtInput cuts an argument at each {} that names the input. {{}} stands for a
// literal {}, and so does an empty object within JSON, as in {"a":{}} or [{}].
// The browser's sandbox has the same rule.
func SplitAtInput(arg string) (pieces []string) {
	var piece []byte
	inJSON := false
	for i := 0; i < len(arg); i++ {
		switch rest := arg[i:]; {
		case strings.HasPrefix(rest, "{{}}"):
			piece = append(piece, "{}"...)
			i += 3
		case strings.HasPrefix(rest, "{}") && (!inJSON || !isJSONValue(arg[:i], rest[2:])):
			pieces, piece = append(pieces, string(piece)), nil
			i++
		default:
			piece, inJSON = append(piece, arg[i]), inJSON || arg[i] == '{' || arg[i] == '['
		}
	}
	return append(pieces, string(piece))
}

// isJSONValue reports whether JSON could have a value between two texts.
func isJSONValue(before, after string) bool {
	const space = " \t\r\n"
	before, after = strings.TrimRight(before, space), strings.TrimLeft(after, space)
	return before != "" && after != "" && strings.ContainsAny(before[len(before)-1:], ":,[") && strings.ContainsAny(after[:1], ",]}")
}
