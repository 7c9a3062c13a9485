package scene

import "testing"

func FuzzParse(f *testing.F) {
	f.Add("SIZE 8 4 # small\r\nsun 1 2 -1\rsphere 0 0 5 1 1 0.5 0 0.3")
	f.Add("size 8 4\nsun 0 0 0")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		if min(s.Width, s.Height) < 1 || max(s.Width, s.Height) > maxSide || !(s.sun.dot(s.sun) > 0.5 && s.sun.dot(s.sun) < 2) {
			t.Errorf("%d by %d pixels, with the sun at %v", s.Width, s.Height, s.sun)
		}
	})
}
