package box

// Guard keeps a station from spending its time on boxes that misbehave. Its
// methods are called for every message, so they are quick and never call back.
type Guard interface {
	// Admits reports whether the box's messages are to be read at all.
	Admits(id ID) bool
	// Charge counts a message of so many bytes against the box's allowance.
	Charge(id ID, bytes int)
}
