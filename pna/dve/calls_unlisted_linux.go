//go:build !(amd64 || arm64 || arm || mipsle)

package dve

// This architecture has no list of system calls, so it runs without seccomp, and
// without native images.
const auditArch = 0

func sandboxFilter(...rule) filter { return nil }
