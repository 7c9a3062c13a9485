// Package bell wakes a goroutine without waiting for it.
package bell

// Bell is received from by one goroutine. Rings that it has not yet heard count as one.
type Bell chan struct{}

// New returns a bell that has not rung.
func New() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
