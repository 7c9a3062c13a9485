// Package notify wakes a goroutine without waiting for it.
package notify

// Signal is received from by one goroutine. Notifications that it has not yet received count as one.
type Signal chan struct{}

// New returns a signal with no notification pending.
func New() Signal { return make(Signal, 1) }

// Notify never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
