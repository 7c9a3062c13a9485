package dve

// HasLandlock reports whether Landlock alone could confine native tasks here.
func HasLandlock() bool {
	_, err := landlockOnly()
	return err == nil
}
