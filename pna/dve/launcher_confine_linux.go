package dve

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	// untouchedMemory is allowed beyond twice the limit: runtimes map more than they use.
	untouchedMemory = 256 << 20
	// spareThreads lets a measurement see a task go over maxThreads, before the kernel stops it.
	spareThreads = 64
)

// confine sets up what all of the launcher's tasks share, and puts its thread under their filter.
func (l *launcher) confine() (err error) {
	c := l.Confinement
	raiseOOMScore()
	if l.LowPriority {
		lowerSessionPriority()
		lowerIOPriority(0)
	}
	removeSignalHandlers()
	for _, name := range namesIn("/proc/self/fd") { // the box's process may have inherited some, and so passed them on
		if descriptor, _ := strconv.Atoi(name); descriptor > unix.Stderr {
			unix.CloseOnExec(descriptor)
		}
	}
	if c.has(unix.CLONE_NEWUTS) {
		_ = unix.Sethostname([]byte("oddci"))
	}
	if l.Role == probeRole {
		l.root, err = probeMounts(c)
	} else if c.OwnRoot {
		l.root, err = mountRoot(l.setup)
	}
	if err == nil && c.Landlock > 0 && l.Role != probeRole {
		l.rules, err = newRuleset(c.Landlock, l.grants())
	}
	err = errors.Join(err, setNoNewPrivileges(),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)) // which hides it in its tasks' /proc
	if err != nil || !c.OwnRoot {
		return err
	}

	// As root, tasks get a user that nothing else has, so they can signal nothing else.
	l.user = 1<<30 + uintptr(rand.Uint32N(1<<30))
	// With autogroups, a new session would get a full share of the processor whatever its priority.
	autogroups, _ := os.ReadFile("/proc/sys/kernel/sched_autogroup_enabled")
	if l.LowPriority && bytes.HasPrefix(autogroups, []byte("1")) {
		err = ignoring(unix.SYS_SETSID).install()
	}
	return errors.Join(err, processTreeFilter(c.has(unix.CLONE_NEWNET)).install())
}

func (l *launcher) grants() grants {
	var writable []string
	for _, dir := range writableDirs {
		writable = append(writable, filepath.Join(l.TaskDir, dir))
	}
	if l.Confinement.OwnRoot {
		return grants{runRights: {l.root}, deviceRights: {l.root + "/dev"}, scratchRights: append(writable, l.root+"/dev/shm")}
	}
	granted := grants{runRights: {l.Image}, readRights: {l.Data, l.TaskDir}, writeRights: writable}
	for device, rights := range map[string]uint64{"/dev/null": deviceRights, "/dev/zero": readRights, "/dev/random": readRights, "/dev/urandom": readRights} {
		if _, err := os.Stat(device); err == nil {
			granted[rights] = append(granted[rights], device)
		}
	}
	return granted
}

// scriptFor returns the calls that turn a fork of the launcher into a task.
func (l *launcher) scriptFor(r request, stdio []int) *script {
	s := &script{}
	for target, descriptor := range stdio {
		s.add("connect the standard streams", unix.SYS_DUP3, uintptr(descriptor), uintptr(target))
	}
	s.add("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, address(s, &[2]uint64{}), 0, signalCount/8)
	s.add("make a process group", unix.SYS_SETPGID)
	l.addLimits(s, r.memory)
	l.addIsolation(s)
	s.add("enter the working directory", unix.SYS_CHDIR, s.text(r.data))

	// Without a root this execve is the only one allowed, known by secrets in arguments that
	// it does not use. With another, a task could shed the signal that ends it with the launcher.
	first, second := rand.Uint32N(1<<30), rand.Uint32N(1<<30)
	if !l.Confinement.OwnRoot {
		s.ownFilter = singleProcessFilter(pidMark, rule{unix.SYS_EXECVE, onlyIf(3, everyBit, []uint32{first}, allowIf(4, second))})
		s.installFilter(s.ownFilter)
	}
	s.add("start the program", unix.SYS_EXECVE, s.text(r.code), s.texts(r.args), s.texts(r.env), uintptr(first), uintptr(second))
	return s
}

func (l *launcher) addLimits(s *script, memory int64) {
	s.limit(unix.RLIMIT_CORE, 0)
	s.limit(unix.RLIMIT_NICE, 0)
	s.limit(unix.RLIMIT_NOFILE, maxDescriptors)
	s.limit(unix.RLIMIT_FSIZE, l.TempSize)
	s.limit(unix.RLIMIT_DATA, 2*min(memory, 1<<60)+untouchedMemory)
	if l.Confinement.OwnRoot {
		var machine unix.Sysinfo_t
		if l.Confinement.has(unix.CLONE_NEWUSER) { // before Linux 5.14 the user's other threads count too
			_ = unix.Sysinfo(&machine)
		}
		s.limit(unix.RLIMIT_NPROC, maxThreads+spareThreads+int64(machine.Procs))
	}
	if l.LowPriority { // the launcher keeps its own, so that it can stop a task at once
		s.add("lower the priority", unix.SYS_SETPRIORITY, unix.PRIO_PROCESS, 0, lowestNice)
		s.try(unix.SYS_SCHED_SETSCHEDULER, 0, unix.SCHED_IDLE, address(s, new(int32)))
	}
}

func (l *launcher) addIsolation(s *script) {
	c := l.Confinement
	if c.OwnRoot {
		s.add("change the root directory", unix.SYS_CHROOT, s.text(l.root))
	}
	if c.changesUser() {
		s.add("leave root's groups", setgroupsCall)
		s.add("change the group", setgidCall, l.user)
		s.add("change the user", setuidCall, l.user)
	}
	s.add("drop capabilities", unix.SYS_CAPSET,
		address(s, &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}), address(s, &[2]unix.CapUserData{}))
	s.add("end with the launcher", unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
	if l.rules.version > 0 {
		s.add("enforce Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, l.rules.fd)
	}
	if c.usesGroup() {
		s.installFilter(ignoring(unix.SYS_SETSID, unix.SYS_SETPGID))
	}
}
