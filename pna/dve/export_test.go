package dve

// OwnRoot reports whether a pool with these options gives tasks a root directory of their own.
func (o Options) OwnRoot() bool {
	confined, _ := o.confinement()
	return confined.OwnRoot
}

// Confined returns the options with a kind of confinement that a lesser kernel would have.
func (o Options) Confined(kind string) Options {
	if kind == "" || kind == "best" {
		return o
	}
	if kind == "landlock-1" {
		o.maxLandlock = 1
		return o
	}
	const mountNamespace = 0x20000
	c, _ := bestConfinement()
	switch kind {
	case "without-landlock":
		c.Landlock = 0
	case "chroot-only":
		c.Landlock, c.Namespaces = 0, mountNamespace
	case "landlock-only":
		c.OwnRoot, c.Namespaces = false, 0
	}
	o.confined = &c
	return o
}
