// Package scene reads a scene of spheres and renders it, a scanline at a time.
package scene

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const maxSide = 16384

// Scene is seen from the origin, looking along z, with y up.
type Scene struct {
	Width, Height int
	sun           vector // toward it
	spheres       []sphere
}

type sphere struct {
	centre vector
	radius float64
	colour vector
	mirror float64
}

// Parse reads a scene, whose lines are:
//
//	size WIDTH HEIGHT
//	sun X Y Z
//	sphere X Y Z RADIUS RED GREEN BLUE MIRROR
func Parse(text string) (*Scene, error) {
	s := &Scene{sun: vector{0, 1, 0}}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			if err := s.add(strings.ToLower(words[0]), words[1:]); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
		}
	}
	if s.Width == 0 {
		return nil, errors.New("there is no line like: size 640 360")
	}
	return s, nil
}

func (s *Scene) add(keyword string, words []string) error {
	if want, ok := map[string]int{"size": 2, "sun": 3, "sphere": 8}[keyword]; !ok {
		return fmt.Errorf("%.40q is not size, sun or sphere", keyword)
	} else if len(words) != want {
		return fmt.Errorf("%s takes %d numbers, not %d", keyword, want, len(words))
	}
	n := make([]float64, len(words))
	for i, word := range words {
		var err error
		n[i], err = strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(n[i]-n[i]) {
			return fmt.Errorf("%.40q is not a number like 1.5", word)
		}
	}
	switch keyword {
	case "size":
		if min(n[0], n[1]) < 1 || max(n[0], n[1]) > maxSide {
			return fmt.Errorf("a side has 1 to %d pixels", maxSide)
		}
		s.Width, s.Height = int(n[0]), int(n[1])
	case "sun":
		s.sun = (vector{n[0], n[1], n[2]}).unit()
		if !(math.Abs(s.sun.dot(s.sun)-1) < 1e-6) {
			return errors.New("the sun needs a direction")
		}
	default:
		if n[3] <= 0 || min(n[4], n[5], n[6], n[7]) < 0 || max(n[4], n[5], n[6], n[7]) > 1 {
			return errors.New("a radius is above 0, and colours and mirror are from 0 to 1")
		}
		s.spheres = append(s.spheres, sphere{vector{n[0], n[1], n[2]}, n[3], vector{n[4], n[5], n[6]}, n[7]})
	}
	return nil
}
