package dvbtext

import "testing"

func TestCharacterTables(t *testing.T) {
	for want, encodings := range map[string][]string{
		"Télé":      {"Télé", "\x15Télé", "T\xC2el\xC2e", "\x05T\xE9l\xE9", "\x10\x00\x02T\xE9l\xE9", "\x11\x00T\x00\xE9\x00l\x00\xE9"},
		"Das Erste": {"\x86Das\x87 Erste", "\x05Das\x8AErste", "\x15Das\uE08AErste\uE087", "\x07\x86Das Erste"},
		"ČT 5€ łß":  {"\xCFCT 5\xA4 \xF8\xFB"},
		"中央":        {"\x13\xD6\xD0\xD1\xEB", "\x14\x4E\x2D\x59\x2E"},
		"한":         {"\x12\xC7\xD1"},
		"Мир":       {"\x01\xBC\xD8\xE0"},
		unreadable:  {"\x1F\x01compressed", "\x10\x00\x63text", "\x10"},
	} {
		for _, encoded := range encodings {
			if got := Decode([]byte(encoded), false); got != want {
				t.Errorf("%q reads as %q, want %q", encoded, got, want)
			}
		}
	}
	if got := Decode([]byte("Educa\xE7\xE3o"), true); got != "Educação" {
		t.Errorf("ISDB-Tb's default table gives %q", got)
	}
}
