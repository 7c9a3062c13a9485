package protein

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"
)

func FuzzParseFASTA(f *testing.F) {
	f.Add([]byte("; a comment\r\n>sp|P1 first\r\n1 mkv-la*\r\n>\r>last\nXYZ"))
	f.Add([]byte("MKV\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		records, err := ParseFASTA(text)
		if err != nil {
			return
		}
		var plain []byte
		for _, r := range records {
			if bytes.ContainsFunc(r.Residues, func(c rune) bool { return c < 'A' || c > 'Z' }) {
				t.Errorf("the residues are %q", r.Residues)
			}
			plain = fmt.Appendf(plain, ">%s\n%s\n", r.ID, r.Residues)
		}
		if same, err := ParseFASTA(plain); err != nil || !reflect.DeepEqual(same, records) {
			t.Errorf("%q reads back as %q, %v", records, same, err)
		}
	})
}
