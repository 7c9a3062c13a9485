package boot

import "syscall"

// childAttributes leave the terminal's Ctrl-C to the manager, and end the agent if the manager is killed.
func childAttributes() (*syscall.SysProcAttr, error) {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}, nil
}
