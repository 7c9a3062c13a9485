package dve

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// launchDescriptor is where a launcher reports. It closes as the guest starts.
	launchDescriptor = 3
	// untouchedMemory is allowed beyond twice the limit: runtimes map more than they use.
	untouchedMemory = 256 << 20
)

// launchReport tells the pool what is not the guest's doing. If the guest does not
// start, a byte with the errno follows.
type launchReport struct {
	CPUTime time.Duration
	// The kernel's figure for the guest's peak memory is never below this, which
	// includes the pool's own peak.
	PeakMemory int64
}

// becomeGuest confines this thread and replaces the process by a native program,
// which inherits all of that. It returns only with an error.
func becomeGuest(s setup) error {
	runtime.LockOSThread()
	syscall.CloseOnExec(launchDescriptor)
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	path, _ := syscall.BytePtrFromString(s.Program)
	args, _ := syscall.SlicePtrFromStrings(append([]string{codeName}, os.Args[2:]...))
	env, _ := syscall.SlicePtrFromStrings([]string{"PWD=" + dir, "TMPDIR=" + s.Write[0], seedVariable + "=" + seedValue(s.Seed)})

	// This execve is the only one allowed, known by secrets in arguments that it does
	// not use. With another, a guest could shed the signal that ends it with the pool.
	first, second := rand.Uint32(), rand.Uint32()
	calls := sandboxFilter(rule{unix.SYS_EXECVE, onlyIf(3, everyBit, []uint32{first}, allowIf(4, second))})
	if err := confineGuest(s, calls); err != nil {
		return err
	}

	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
	status := os.NewFile(launchDescriptor, "status")
	if err := binary.Write(status, binary.LittleEndian, launchReport{ownCPUTime(), peakMemory(usage.Maxrss)}); err != nil {
		return err
	}
	_, _, errno := unix.RawSyscall6(unix.SYS_EXECVE, uintptr(unsafe.Pointer(path)),
		uintptr(unsafe.Pointer(&args[0])), uintptr(unsafe.Pointer(&env[0])), uintptr(first), uintptr(second), 0)
	_, _ = status.Write([]byte{byte(errno)})
	return errno
}

func confineGuest(s setup, calls filter) error {
	rules, err := newRuleset(landlockVersion(), s)
	if err != nil {
		return err
	}
	var noCapabilities [2]unix.CapUserData
	err = errors.Join(
		giveWay(s),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &noCapabilities[0]),
		// The signal was set for the first thread, which this may not be.
		unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0),
		renouncePrivileges(),
		rules.restrict(0),
		lowerLimit(unix.RLIMIT_FSIZE, s.TempSize),
		lowerLimit(unix.RLIMIT_DATA, 2*min(s.Memory, 1<<60)+untouchedMemory),
		calls.install(0))
	if err != nil {
		return fmt.Errorf("confine the program: %w", err)
	}
	return nil
}

// peakMemory converts an Rusage's Maxrss, whose type follows the architecture.
func peakMemory[T int32 | int64](kibibytes T) int64 { return int64(kibibytes) << 10 }
