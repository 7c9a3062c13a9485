package scene

import "math"

// vector is a point, a direction or a colour.
//
// The conversions keep Go from fusing a multiplication with an addition, which
// would make an ARM box round differently from the others.
type vector struct{ x, y, z float64 }

func (a vector) plus(b vector) vector  { return vector{a.x + b.x, a.y + b.y, a.z + b.z} }
func (a vector) minus(b vector) vector { return vector{a.x - b.x, a.y - b.y, a.z - b.z} }

func (a vector) times(k float64) vector {
	return vector{float64(a.x * k), float64(a.y * k), float64(a.z * k)}
}

func (a vector) dot(b vector) float64 { return float64(a.x*b.x) + float64(a.y*b.y) + float64(a.z*b.z) }

func (a vector) unit() vector { return a.times(1 / math.Sqrt(a.dot(a))) }

// blend returns a, moved toward b by a share of the way.
func (a vector) blend(b vector, share float64) vector { return a.times(1 - share).plus(b.times(share)) }
