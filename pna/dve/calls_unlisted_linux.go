//go:build !(amd64 || arm64 || arm || mipsle)

package dve

// This architecture has no list of system calls, so it runs without seccomp, and
// without native images.
const auditArch, signalCount, setgroupsCall, setgidCall, setuidCall = 0, 0, 0, 0, 0

func singleProcessFilter(uint32, ...rule) filter { return nil }

func processTreeFilter(bool) filter { return nil }
