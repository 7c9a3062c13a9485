package scene

import "math"

const (
	raysPerSide = 3 // of a pixel
	maxBounces  = 5
	ambient     = 0.16
	selfHit     = 1e-6 // a hit this near is the surface that the ray left
)

var horizon, zenith = vector{0.9, 0.9, 1}, vector{0.15, 0.35, 0.9}

// Scanline returns the red, green and blue bytes of row y, counted from the top.
func (s *Scene) Scanline(y int) []byte {
	pixels := make([]byte, 0, 3*s.Width)
	for x := range s.Width {
		var sum vector
		for ray := range raysPerSide * raysPerSide {
			// In half steps between rays, from the picture's centre.
			right := 2*(x*raysPerSide+ray%raysPerSide) + 1 - s.Width*raysPerSide
			down := 2*(y*raysPerSide+ray/raysPerSide) + 1 - s.Height*raysPerSide
			direction := vector{float64(right), float64(-down), float64(2 * s.Width * raysPerSide)}
			sum = sum.plus(s.trace(vector{}, direction.unit(), maxBounces))
		}
		mean := sum.times(1.0 / (raysPerSide * raysPerSide))
		pixels = append(pixels, level(mean.x), level(mean.y), level(mean.z))
	}
	return pixels
}

// level encodes light with a gamma of 2.
func level(light float64) byte { return byte(math.Round(255 * math.Sqrt(min(light, 1)))) }

func (s *Scene) trace(from, direction vector, bounces int) vector {
	hit, distance := s.nearest(from, direction)
	if hit == nil {
		return horizon.blend(zenith, math.Sqrt(max(direction.y, 0)))
	}
	point := from.plus(direction.times(distance))
	normal := point.minus(hit.centre).unit()
	colour := hit.colour.times(ambient)
	if shade, _ := s.nearest(point, s.sun); shade == nil {
		colour = colour.blend(hit.colour, max(normal.dot(s.sun), 0))
	}
	if hit.mirror == 0 || bounces == 0 {
		return colour
	}
	reflected := direction.minus(normal.times(2 * direction.dot(normal)))
	return colour.blend(s.trace(point, reflected, bounces-1), hit.mirror)
}

func (s *Scene) nearest(from, direction vector) (hit *sphere, distance float64) {
	distance = math.Inf(1)
	for i := range s.spheres {
		ball := &s.spheres[i]
		toCentre := ball.centre.minus(from)
		along := toCentre.dot(direction)
		halfChordSquared := float64(along*along) + float64(ball.radius*ball.radius) - toCentre.dot(toCentre)
		if halfChordSquared < 0 {
			continue
		}
		if entry := along - math.Sqrt(halfChordSquared); entry > selfHit && entry < distance {
			hit, distance = ball, entry
		}
	}
	return hit, distance
}
