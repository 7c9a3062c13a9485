package records

// SpoolOf returns a spool that holds data in memory, without copying it.
func SpoolOf(data []byte) Spool { return Spool{tail: data} }
