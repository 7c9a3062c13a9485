// Package dvbtext decodes the strings of DVB tables.
package dvbtext

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"
)

var iso8859 = map[byte]*charmap.Charmap{
	1: charmap.ISO8859_1, 2: charmap.ISO8859_2, 3: charmap.ISO8859_3, 4: charmap.ISO8859_4, 5: charmap.ISO8859_5,
	6: charmap.ISO8859_6, 7: charmap.ISO8859_7, 8: charmap.ISO8859_8, 9: charmap.ISO8859_9, 10: charmap.ISO8859_10,
	11: charmap.Windows874, 13: charmap.ISO8859_13, 14: charmap.ISO8859_14, 15: charmap.ISO8859_15,
}

var utf16 = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)

// multiByte holds the other tables by their first byte. 0x14 is the Big5 subset of Unicode.
var multiByte = map[byte]encoding.Encoding{
	0x11: utf16, 0x12: korean.EUCKR, 0x13: simplifiedchinese.GBK, 0x14: utf16, 0x15: unicode.UTF8,
}

// iso6937 is DVB's default table from 0xA0 on. Its third row holds accents, which precede their letter.
var iso6937 = []rune("" +
	"\u00A0¡¢£€¥\uFFFD§¤‘“«←↑→↓" +
	"°±²³×µ¶·÷’”»¼½¾¿" +
	"\uFFFD\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\uFFFD\u030A\u0327\uFFFD\u030B\u0328\u030C" +
	"—¹®©™♪¬¦\uFFFD\uFFFD\uFFFD\uFFFD⅛⅜⅝⅞" +
	"ΩÆĐªĦ\uFFFDĲĿŁØŒºÞŦŊŉ" +
	"ĸæđðħıĳŀłøœßþŧŋ\u00AD")

const unreadable = string(utf8.RuneError)

// Decode reads a DVB string (EN 300 468, annex A). Its first bytes may select a character table:
//
//	0x01..0x0B      ISO 8859-5 to -15
//	0x10 0x00 N     ISO 8859-N
//	0x11..0x15      see multiByte
//	0x20 and above  none: ISO 6937, or ISO 8859-15 in ISDB-Tb
func Decode(b []byte, isdb bool) string {
	var text string
	switch {
	case len(b) == 0:
	case b[0] == 0x10 && len(b) >= 3:
		text = decodeSingleByte(iso8859[b[2]], b[3:])
	case multiByte[b[0]] != nil:
		text, _ = multiByte[b[0]].NewDecoder().String(string(b[1:])) // these decoders replace what they cannot read
	case b[0] < 0x20:
		text = decodeSingleByte(iso8859[b[0]+4], b[1:])
	case utf8.Valid(b):
		// Many generators send UTF-8 unmarked, and accented text of the default tables is not valid as that.
		text = string(b)
	case isdb:
		text = decodeSingleByte(charmap.ISO8859_15, b)
	default:
		text = decodeISO6937(b)
	}
	return strings.Map(withoutControlCodes, text)
}

func isControlCode(r rune) bool { return r >= 0x80 && r <= 0x9F }

// withoutControlCodes drops emphasis marks, and makes a space of a line break.
func withoutControlCodes(r rune) rune {
	const lineBreak, twoByteCodes = 0x8A, 0xE000
	switch {
	case r == lineBreak || r == twoByteCodes+lineBreak:
		return ' '
	case isControlCode(r) || isControlCode(r-twoByteCodes):
		return -1
	}
	return r
}

func decodeSingleByte(table *charmap.Charmap, b []byte) string {
	if table == nil {
		return unreadable
	}
	text := make([]rune, len(b))
	for i, c := range b {
		text[i] = rune(c)
		if c >= 0xA0 {
			text[i] = table.DecodeByte(c)
		}
	}
	return string(text)
}

func decodeISO6937(b []byte) string {
	var text, accent []rune
	for _, c := range b {
		r := rune(c)
		if c >= 0xA0 {
			r = iso6937[c-0xA0]
		}
		if c>>4 == 0xC && r != utf8.RuneError {
			accent = []rune{r}
			continue
		}
		text, accent = append(append(text, r), accent...), nil
	}
	return norm.NFC.String(string(text))
}
