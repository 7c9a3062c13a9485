package dve

// confinement is what holds native tasks, besides the seccomp filter that they always have.
type confinement struct {
	// OwnRoot gives a task a root directory of its own and an unprivileged user, so that it
	// may start processes. Without it a task is one process, held by Landlock.
	OwnRoot    bool
	Namespaces uintptr // the launcher's, as flags of clone
	Landlock   int     // its version, or zero for none
}

// NativeSupport returns nil if this machine can confine native images, and
// otherwise why it cannot.
func NativeSupport() error {
	_, err := bestConfinement()
	return err
}

// OwnRootSupport reports whether native tasks get a root directory of their own on this
// machine, which programs that start others need. That takes root or user namespaces.
func OwnRootSupport() bool {
	best, _ := bestConfinement()
	return best.OwnRoot
}

// Walls names what confines tasks on this machine. Native is empty if they may not or cannot run.
func Walls(allowNative bool) (wasi, native []string) {
	wasi = append([]string{"WebAssembly"}, engineWalls()...)
	if allowNative && NativeSupport() == nil {
		best, _ := bestConfinement()
		native = best.walls()
	}
	return wasi, native
}

func (o Options) confinement() (confinement, error) {
	if o.confined != nil {
		return *o.confined, nil
	}
	return bestConfinement()
}
