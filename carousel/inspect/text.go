package inspect

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

var iso8859 = map[byte]encoding.Encoding{
	1: charmap.ISO8859_1, 2: charmap.ISO8859_2, 3: charmap.ISO8859_3, 4: charmap.ISO8859_4, 5: charmap.ISO8859_5,
	6: charmap.ISO8859_6, 7: charmap.ISO8859_7, 8: charmap.ISO8859_8, 9: charmap.ISO8859_9, 10: charmap.ISO8859_10,
	11: charmap.Windows874, 13: charmap.ISO8859_13, 14: charmap.ISO8859_14, 15: charmap.ISO8859_15,
}

// decodeText reads a DVB string, whose first bytes may select its character table.
func decodeText(b []byte) string {
	var table encoding.Encoding
	switch {
	case len(b) == 0:
	case b[0] == 0x10 && len(b) >= 3:
		table, b = iso8859[b[2]], b[3:]
	case b[0] == 0x11:
		table, b = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), b[1:]
	case b[0] < 0x20:
		table, b = iso8859[b[0]+4], b[1:]
	case !utf8.Valid(b):
		table = charmap.ISO8859_15 // ISDB-Tb's default
	}
	if table != nil {
		b, _ = table.NewDecoder().Bytes(b) // these decoders replace what they cannot read
	}
	return strings.ToValidUTF8(string(b), string(utf8.RuneError))
}
